/* SPDX-License-Identifier: MIT */

/* A plugin's private copy differs from its file in three ways, each explained in the file that decides it: its
 * types get free names, its C++ statics are its own, and it does not name the program's libraries. */

#include "plugins/loader/ferry-edits-private.h"

#include <string.h>
#include <unistd.h>

#include "plugins/loader/ferry-startup-libraries-private.h"
#include "plugins/loader/ferry-type-names-private.h"
#include "plugins/loader/ferry-unique-symbols-private.h"
#include "runtime/ferry-error.h"
#include "runtime/ferry-runtime-private.h"

static void
edit_symbol (const char *name,
             FerryElfSymbol *symbol,
             gpointer libraries)
{
  ferry_type_names_redirect (name, symbol);
  ferry_unique_symbols_localize (name, symbol, libraries);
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

  if ((has_copy || edits->len > 0) && !info->has_destructors && !info->looks_up_symbols)
    ferry_elf_drop_needed (data, size, ferry_is_startup_library, edits);

  return edits;
}

/* Neighbouring entries are written together. */
gboolean
ferry_edits_write (GArray *edits,
                   int fd,
                   GError **error)
{
  g_autoptr (GByteArray) run = g_byte_array_new ();

  for (guint i = 0; i < edits->len; i++)
    {
      const FerryElfEdit *edit = &g_array_index (edits, FerryElfEdit, i);
      gsize end = edit->offset + edit->size;

      g_byte_array_append (run, edit->after, edit->size);
      if (i + 1 < edits->len && edit[1].offset == end)
        continue;

      if (pwrite (fd, run->data, run->len, (off_t) (end - run->len)) != (gssize) run->len)
        {
          g_set_error_literal (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES, _ ("Its private copy cannot be written"));
          return FALSE;
        }

      g_byte_array_set_size (run, 0);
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
