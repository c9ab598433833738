/* SPDX-License-Identifier: MIT */

#pragma once

#include <ferry.h>

/* The test program defines this, and the stub calls it from its activate function. */
__attribute__ ((visibility ("default"))) gboolean stub_activate (FerryPlugin *plugin, GError **error);
