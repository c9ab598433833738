/* SPDX-License-Identifier: MIT */

/* A plugin's private copy may differ from its file in three ways: its types get free names (ferry-type-names.c),
 * its C++ statics are its own (ferry-unique-symbols.c), and it does not name Ferry as a library that it needs. */

#include "plugins/loader/ferry-edits-private.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "plugins/loader/ferry-type-names-private.h"
#include "plugins/loader/ferry-unique-symbols-private.h"
#include "runtime/ferry-error.h"
#include "runtime/ferry-runtime-private.h"

/* Any symbol that only Ferry defines would do. */
#define OWN_SYMBOL "ferry_plugin_host_new"

static void
edit_symbol (const char *name,
             FerryElfSymbol *symbol,
             gpointer libraries)
{
  ferry_type_names_redirect (name, symbol);
  ferry_unique_symbols_localize (name, symbol, libraries);
}

/* A NULL @library is the global scope. */
static gpointer
find_own_symbol (const char *library)
{
  void *handle = dlopen (library, RTLD_LAZY | RTLD_NOLOAD);
  gpointer symbol = handle != NULL ? dlsym (handle, OWN_SYMBOL) : NULL;

  if (handle != NULL)
    dlclose (handle);

  return symbol;
}

/* It is not if a module that was opened with RTLD_LOCAL brought it in. Once it is, it stays, as it is never unloaded. */
static gboolean
ferry_is_global (void)
{
  static atomic_bool is_global;

  if (!is_global)
    {
      gpointer symbol = find_own_symbol (NULL);

      is_global = symbol != NULL && symbol == find_own_symbol (FERRY_SONAME);
    }

  return is_global;
}

/* At each dlopen(), glibc finds every library below the new one by comparing names, and libcurl has some thirty:
 * that is a quarter of a load. A relocation looks in the global scope first, so it binds to the same symbols if the
 * plugin does not name Ferry. What changes is what dlsym() finds from the plugin, and when its destructors run.
 *
 * No other library is treated so. It may not be initialized yet, and glibc can abort over its symbols' versions. */
static gboolean
need_not_name_ferry (const FerryElfInfo *info)
{
  return !info->looks_up_symbols && !info->has_destructors && ferry_is_global ();
}

GArray *
ferry_edits_plan (GMappedFile *contents,
                  const FerryElfInfo *info,
                  gboolean has_copy)
{
  const guint8 *data = (const guint8 *) g_mapped_file_get_contents (contents);
  gsize size = g_mapped_file_get_length (contents);
  g_auto (GStrv) libraries = ferry_elf_list_strings (data, size, DT_NEEDED);
  GArray *edits = g_array_new (FALSE, FALSE, sizeof (FerryElfEdit));

  ferry_elf_edit_symbols (data, size, edit_symbol, libraries, edits);

  if ((has_copy || edits->len > 0) && need_not_name_ferry (info))
    ferry_elf_drop_needed (data, size, FERRY_SONAME, edits);

  return edits;
}

gboolean
ferry_edits_write (GArray *edits,
                   int fd,
                   GError **error)
{
  for (guint i = 0; i < edits->len; i++)
    {
      const FerryElfEdit *edit = &g_array_index (edits, FerryElfEdit, i);

      if (pwrite (fd, edit->after, edit->size, (off_t) edit->offset) != (gssize) edit->size)
        {
          g_set_error_literal (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES, _ ("Its private copy cannot be written"));
          return FALSE;
        }
    }

  return TRUE;
}

void
ferry_edits_undo (GArray *edits,
                  char *contents)
{
  for (guint i = 0; i < edits->len; i++)
    {
      const FerryElfEdit *edit = &g_array_index (edits, FerryElfEdit, i);

      memcpy (contents + edit->offset, edit->before, edit->size);
    }
}
