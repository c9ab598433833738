/* SPDX-License-Identifier: MIT */

/* Runs a fuzz target on its corpus with no fuzzer, so that past findings stay fixed. */

#include "tests/fuzz/fuzz.h"
#include "tests/support/harness.h"

static void
the_corpus_and_its_prefixes_break_no_rule (void **state)
{
  g_autoptr (GDir) dir = g_dir_open (CORPUS, 0, NULL);
  guint n_files = 0;

  assert_non_null (dir);
  for (const char *name; (name = g_dir_read_name (dir)) != NULL; n_files++)
    {
      g_autofree char *path = g_build_filename (CORPUS, name, NULL);
      g_autofree char *contents = NULL;
      gsize size;

      assert_true (g_file_get_contents (path, &contents, &size, NULL));
      for (; size > 0; size--)
        {
          g_autofree uint8_t *prefix = g_memdup2 (contents, size);

          LLVMFuzzerTestOneInput (prefix, size);
        }
    }

  assert_true (n_files > 0);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (the_corpus_and_its_prefixes_break_no_rule),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
