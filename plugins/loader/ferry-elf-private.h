/* SPDX-License-Identifier: MIT */

#pragma once

#include <link.h>

#include "plugins/ferry-plugin-error.h"

#define FERRY_PLUGIN_ENTRY_SYMBOL "ferry_plugin_entry"
#define FERRY_PLUGIN_TYPES_SYMBOL "ferry_plugin_register_types"

typedef struct
{
  /* It uses FERRY_PLUGIN_DEFINE_TYPES(). */
  gboolean has_type_module;

  /* It does not, and uses G_DEFINE_TYPE() or its kin, which work once in a process. */
  gboolean has_static_types;

  /* It may look up symbols through a handle of its own, or by RTLD_NEXT. */
  gboolean looks_up_symbols;

  /* Besides the one that the compiler gives every shared object. Those of C++ objects do not count, as exit() runs them. */
  gboolean has_destructors;

  /* How many directories, from its own upwards, its $ORIGIN paths reach; 0 if it has none. */
  guint origin_levels;
} FerryElfInfo;

/* Checks that @data is a whole shared object for this machine that names the plugin
 * entry point. Any bytes are safe here, whereas the dynamic loader crashes on a file
 * that was cut short. It needs only GLib and the error domain. */
gboolean ferry_elf_check (const guint8 *data, gsize size, FerryElfInfo *info, GError **error);

/* Any bytes are safe in the rest too. */

/* The strings that have @tag, such as DT_NEEDED, in the dynamic section. */
char **ferry_elf_list_strings (const guint8 *data, gsize size, gint64 tag);

/* Whether it opens libraries as it runs, or asks where it lies itself. */
gboolean ferry_elf_opens_files (const guint8 *data, gsize size);

typedef ElfW (Sym) FerryElfSymbol;
typedef void (*FerryElfEditFunc) (const char *name, FerryElfSymbol *symbol, gpointer data);

/* A change to one entry of a table, for the caller to make in a copy of the file. */
typedef struct
{
  gsize offset;
  gsize size;
  guint8 before[sizeof (FerryElfSymbol)];
  guint8 after[sizeof (FerryElfSymbol)];
} FerryElfEdit;

/* Lets @edit change each dynamic symbol, if there is a section table, and appends its changes to @edits. */
void ferry_elf_edit_symbols (const guint8 *data, gsize size, FerryElfEditFunc edit, gpointer edit_data, GArray *edits);

/* Appends the edit that takes @library from those that the file needs, if it is one of them. */
void ferry_elf_drop_needed (const guint8 *data, gsize size, const char *library, GArray *edits);
