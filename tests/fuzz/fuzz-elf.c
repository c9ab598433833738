/* SPDX-License-Identifier: MIT */

/* The check of a plugin file reads nothing outside it, and passes only what names the entry point. */

#include "plugins/loader/ferry-elf-private.h"
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput (const uint8_t *data,
                        size_t size)
{
  g_autoptr (GError) error = NULL;
  FerryElfInfo info;
  gboolean passed = ferry_elf_check (data, size, &info, &error);

  check_outcome (passed, error);
  if (passed)
    {
      g_assert_nonnull (memmem (data, size, FERRY_PLUGIN_ENTRY_SYMBOL, sizeof FERRY_PLUGIN_ENTRY_SYMBOL));
      g_assert_cmpuint (info.origin_levels, <, size);
    }

  return 0;
}
