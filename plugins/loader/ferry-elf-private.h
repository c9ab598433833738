/* SPDX-License-Identifier: MIT */

#pragma once

#include <link.h>

#include "plugins/ferry-plugin-error.h"

#define FERRY_PLUGIN_ENTRY_SYMBOL "ferry_plugin_entry"

typedef struct
{
  /* It uses G_DEFINE_TYPE() or its kin, which work once in a process. */
  gboolean has_static_types;

  /* How many directories, from its own upwards, its $ORIGIN paths reach; 0 if it has none. */
  guint origin_levels;
} FerryElfInfo;

/* Checks that @data is a whole shared object for this machine that names the plugin
 * entry point. Any bytes are safe here, whereas the dynamic loader crashes on a file
 * that was cut short. It needs only GLib and the error domain. */
gboolean ferry_elf_check (const guint8 *data, gsize size, FerryElfInfo *info, GError **error);

typedef ElfW (Sym) FerryElfSymbol;

/* Lets @edit change each dynamic symbol of a shared object. It does nothing without a section table. */
void ferry_elf_edit_symbols (guint8 *data, gsize size, void (*edit) (const char *name, FerryElfSymbol *symbol));
