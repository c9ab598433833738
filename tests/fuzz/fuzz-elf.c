/* SPDX-License-Identifier: MIT */

/* The check and the edit of a plugin file touch nothing outside it. The check passes only what names the entry point. */

#include "plugins/loader/ferry-elf-private.h"
#include "tests/fuzz/fuzz.h"

static void
overwrite (const char *name,
           FerryElfSymbol *symbol,
           gpointer data)
{
  memset (symbol, (int) strlen (name) | 1, sizeof *symbol);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data,
                        size_t size)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GArray) edits = g_array_new (FALSE, FALSE, sizeof (FerryElfEdit));
  g_auto (GStrv) libraries = ferry_elf_list_strings (data, size, DT_NEEDED);
  FerryElfInfo info;
  gboolean passed = ferry_elf_check (data, size, &info, &error);

  ferry_elf_opens_files (data, size);

  check_outcome (passed, error);
  if (passed)
    {
      g_assert_nonnull (memmem (data, size, FERRY_PLUGIN_ENTRY_SYMBOL, sizeof FERRY_PLUGIN_ENTRY_SYMBOL));
      g_assert_cmpuint (info.origin_levels, <, size);
    }

  ferry_elf_edit_symbols (data, size, overwrite, NULL, edits);
  ferry_elf_drop_needed (data, size, libraries[0] != NULL ? libraries[0] : "", edits);

  for (guint i = 0; i < edits->len; i++)
    {
      const FerryElfEdit *edit = &g_array_index (edits, FerryElfEdit, i);

      g_assert_cmpuint (edit->offset + edit->size, <=, size);
      g_assert_cmpmem (data + edit->offset, edit->size, edit->before, edit->size);
    }

  return 0;
}
