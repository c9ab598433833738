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
  g_autofree guint8 *copy = g_memdup2 (data, size);
  FerryElfInfo info;
  gboolean passed = ferry_elf_check (data, size, &info, &error);

  g_strfreev (ferry_elf_list_strings (data, size, DT_NEEDED));
  ferry_elf_opens_files (data, size);

  check_outcome (passed, error);
  if (passed)
    {
      g_assert_nonnull (memmem (data, size, FERRY_PLUGIN_ENTRY_SYMBOL, sizeof FERRY_PLUGIN_ENTRY_SYMBOL));
      g_assert_cmpuint (info.origin_levels, <, size);
      g_assert_cmpuint (ferry_elf_edit_symbols (copy, size, overwrite, NULL).end, <=, size);
    }

  return 0;
}
