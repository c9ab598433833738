/* SPDX-License-Identifier: MIT */

#include "plugins/loader/ferry-language-private.h"

static const FerryLanguage languages[] = {
  { "python3", "FERRY_PYTHON", "-IXutf8", "python/runner.py", ".py", "/__init__.py", "python3-gi" },
  { "gjs", "FERRY_GJS", "-m", "gjs/runner.js", ".js", NULL, "gjs" },
};

const FerryLanguage *
ferry_language_find (const char *loader)
{
  for (gsize i = 0; i < G_N_ELEMENTS (languages); i++)
    if (g_strcmp0 (languages[i].loader, loader) == 0)
      return &languages[i];

  return NULL;
}

guint
ferry_language_get_flag (const FerryLanguage *self)
{
  return 1U << (self - languages);
}

char *
ferry_language_find_script (const FerryLanguage *self,
                            const char *directory,
                            const char *id)
{
  g_autofree char *file = g_strconcat (directory, "/", id, self->suffix, NULL);
  g_autofree char *package = self->package_suffix != NULL ? g_strconcat (directory, "/", id, self->package_suffix, NULL) : NULL;

  /* Module=.. names no package. */
  if (package != NULL && *id != '.' && !g_file_test (file, G_FILE_TEST_EXISTS) && g_file_test (package, G_FILE_TEST_EXISTS))
    return g_steal_pointer (&package);

  return g_steal_pointer (&file);
}
