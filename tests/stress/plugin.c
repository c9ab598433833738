/* SPDX-License-Identifier: MIT */

#include <ferry.h>

/* In test-unload.c, beside the books that its hooks keep. */
gboolean activate_for_stress (FerryPlugin *plugin, GError **error);

FERRY_PLUGIN_DEFINE (activate_for_stress);
