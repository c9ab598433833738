/* SPDX-License-Identifier: MIT */

/* Ferry's text domain is bound at the first message, so loading the library does nothing.
 * The locale and the default domain are the host's, and are only read. */

#include "runtime/base/ferry-i18n-private.h"

#include <errno.h>
#include <libintl.h>
#include <pthread.h>
#include <stdatomic.h>

#define DOMAIN FERRY_API_NAME

static pthread_once_t once = PTHREAD_ONCE_INIT;
static atomic_bool is_off;

/* An app that carries the catalogs elsewhere has bound the domain itself. An unbound one has libc's default folder. */
static void
bind_domain (void)
{
  if (g_strcmp0 (bindtextdomain (DOMAIN, NULL), bindtextdomain (DOMAIN "-unbound", NULL)) == 0)
    bindtextdomain (DOMAIN, FERRY_LOCALE_DIR);

  bind_textdomain_codeset (DOMAIN, "UTF-8");
}

/* GLib's functions leave a library's messages in English where the app's own are. */
static const char *
translate (const char *singular,
           const char *plural,
           gulong count)
{
  int saved_errno = errno;
  const char *text;

  if (is_off)
    return count == 1 ? singular : plural;

  pthread_once (&once, bind_domain);
  text = plural != NULL ? g_dngettext (DOMAIN, singular, plural, count) : g_dgettext (DOMAIN, singular);
  errno = saved_errno;

  return text;
}

const char *
ferry_gettext (const char *text)
{
  return translate (text, NULL, 1);
}

const char *
ferry_ngettext (const char *singular,
                const char *plural,
                gulong count)
{
  return translate (singular, plural, count);
}

char *
ferry_dup_catalog_folder (void)
{
  /* The translation of no text is the catalog's header. */
  return *translate ("", NULL, 1) != '\0' ? g_canonicalize_filename (bindtextdomain (DOMAIN, NULL), NULL) : NULL;
}

void
ferry_use_catalog_folder (const char *folder)
{
  is_off = folder == NULL;
  pthread_once (&once, bind_domain);

  if (folder != NULL)
    bindtextdomain (DOMAIN, folder);
}
