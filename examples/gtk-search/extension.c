/* SPDX-License-Identifier: MIT */

#include "examples/gtk-search/extension.h"

G_DEFINE_INTERFACE (SearchExtension, search_extension, G_TYPE_OBJECT)

static void
search_extension_default_init (SearchExtensionInterface *iface)
{
}
