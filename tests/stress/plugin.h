/* SPDX-License-Identifier: MIT */

#pragma once

#include <ferry.h>

/* The static data of a plugin, which its activate function sets and a data_free clears. */
typedef struct
{
  gpointer life;
} Statics;

gboolean activate_for_stress (FerryPlugin *plugin, Statics *statics, GError **error);
