/* SPDX-License-Identifier: MIT */

/* Ferry in an app that has a text domain of its own, and no translation for the user's language. */

#include "tests/messages/pseudo-locale.h"

#include <libintl.h>
#include <locale.h>

#include "tests/isolation/stage.h"

#define APP_DOMAIN "untranslated-app"

static gboolean was_bound_by_loading;

/* It must be the first test, since it makes the first message. */
static void
only_ferrys_own_domain_is_touched (void **state)
{
  g_autofree char *locale = g_strdup (setlocale (LC_ALL, NULL));

  pseudo_locale_require ();
  assert_false (was_bound_by_loading);

  g_free (ferry_permission_describe ("Hooks=log"));

  /* musl has no other codeset, and does not tell. */
  if (WITH_GLIBC)
    assert_string_equal (bind_textdomain_codeset (TEXT_DOMAIN, NULL), "UTF-8");
  assert_string_equal (bindtextdomain (TEXT_DOMAIN, NULL), scratch_file ("catalogs"));
  assert_string_equal (textdomain (NULL), APP_DOMAIN);
  assert_string_equal (setlocale (LC_ALL, NULL), locale);
}

static void
messages_stay_in_the_apps_language (void **state)
{
  g_autoptr (GError) error = NULL;

  pseudo_locale_require ();

  assert_null (iterate_for (call (stage_load (*state, "surfer", "surfer", NULL), "get", "'gopher:'"), &error));
  assert_string_equal (error->message, "The URL is not valid: it must start with http:// or https://");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (only_ferrys_own_domain_is_touched),
    STAGE_TEST (messages_stay_in_the_apps_language, NONE),
    STAGE_TEST (messages_stay_in_the_apps_language, PROCESS),
    STAGE_TEST (messages_stay_in_the_apps_language, SANDBOX),
  };

  was_bound_by_loading = g_strcmp0 (bindtextdomain (TEXT_DOMAIN, NULL), bindtextdomain (APP_DOMAIN, NULL)) != 0;

  textdomain (APP_DOMAIN);

  /* This also ends the search for leaks in plugins, where glibc's setlocale() leaks its copy of LOCPATH. */
  stage_init (TRUE);
  pseudo_locale_init ();

  return cmocka_run_group_tests (tests, NULL, NULL);
}
