/* SPDX-License-Identifier: MIT */

#include "tests/messages/pseudo-locale.h"

#include <libintl.h>
#include <locale.h>
#include <unistd.h>

/* For gettext any locale but C will do, so the pseudo-locale is this one by another name. */
#define MODEL "/usr/lib/locale/C.utf8"
#define NAME "xx_XX.UTF-8"

static gboolean has_catalog;
static gboolean has_locale;

void
pseudo_locale_init (void)
{
  g_autoptr (GFile) built = NULL;
  g_autoptr (GFile) installed = NULL;

  g_unsetenv ("LC_ALL");
  g_setenv ("LANG", "C", TRUE);
  g_setenv ("LC_CTYPE", "C", TRUE);
  g_setenv ("LC_MESSAGES", NAME, TRUE);
  g_setenv ("LANGUAGE", "xx:de", TRUE);
  g_setenv ("LOCPATH", scratch_file ("locales"), TRUE);

  /* Before GIO is used, since GLib decides at its first message whether libraries translate. */
  g_mkdir_with_parents (scratch_file ("locales"), 0700);
  has_locale = symlink (MODEL, scratch_file ("locales/" NAME)) == 0 && setlocale (LC_MESSAGES, "") != NULL;

  g_mkdir_with_parents (scratch_file ("catalogs/xx/LC_MESSAGES"), 0700);
  built = g_file_new_for_path (CATALOG);
  installed = g_file_new_for_path (scratch_file ("catalogs/xx/LC_MESSAGES/" TEXT_DOMAIN ".mo"));
  has_catalog = g_file_copy (built, installed, G_FILE_COPY_NONE, NULL, NULL, NULL, NULL);

  bindtextdomain (TEXT_DOMAIN, scratch_file ("catalogs"));
}

void
pseudo_locale_require (void)
{
  require_package (has_catalog, "gettext");
  require_package (has_locale, "the locale " MODEL);
}
