/* SPDX-License-Identifier: MIT */

/* What an app shows of its plugins, in a pseudo-locale, whichever process has made the message. */

#include "tests/messages/pseudo-locale.h"

#include "tests/isolation/stage.h"

static void
assert_words (const char *permission,
              const char *expected)
{
  g_autofree char *words = ferry_permission_describe (permission);

  assert_string_equal (words, expected);
}

static void
assert_refused (Rig *rig,
                FerryPlugin *plugin,
                const char *part)
{
  g_autoptr (GError) error = NULL;

  assert_false (ferry_plugin_host_load_plugin (rig->host, plugin, &error));
  assert_contains (error->message, part);
}

static void
permissions_are_whole_sentences (void **state)
{
  pseudo_locale_require ();

  assert_words ("Network=https://example.org", "⟦Connect to example.org⟧");
  assert_words ("Network=http://*.example.org", "⟦Connect to any site below example.org, without encryption⟧");
  assert_words ("Read=xdg-music", "⟦Read everything in your Music folder⟧");
  assert_words ("Read=~/Café", "⟦Read everything in “Café” in your home folder⟧");
  assert_words ("Hooks=log", "⟦Use the app's “log” function⟧");
}

static void
a_failed_load_is_translated (void **state)
{
  FerryPlugin *plugin;

  pseudo_locale_require ();
  plugin = stage_install (*state, "subject", "diary", NULL);
  rig_write (*state, "diary/libdiary.so", "Dear diary", -1);

  assert_refused (*state, plugin, "libdiary.so”: ⟧⟦It is not a shared object⟧");
}

static void
an_error_of_a_plugins_request_is_translated (void **state)
{
  pseudo_locale_require ();

  assert_fails_with (call (stage_load (*state, "surfer", "surfer", NULL), "get", "'gopher:'"),
                     FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_URL, "⟦The URL is not valid: ⟦it must start");
}

static void
a_death_is_one_sentence (void **state)
{
  pseudo_locale_require ();

  assert_fails_with (call (stage_load (*state, "rogue", "rogue", NULL), "do-main", "'crash'"),
                     FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED, "⟦Plugin “rogue” crashed in hook “do-main” (SIGSEGV)⟧");
}

/* An interpreter is locked in before it starts, and so before it has read any locale. */
static void
a_scripts_failure_is_translated (void **state)
{
  Rig *rig = *state;
  g_autoptr (GError) error = NULL;
  FerryPlugin *plugin;

  pseudo_locale_require ();
  if (g_getenv ("FERRY_TESTS_HAVE_TYPELIB") == NULL)
    {
      print_message ("Skipped, as this build has no introspection data\n");
      skip ();
    }

  ferry_plugin_host_enable_loader (rig->host, "python3");
  plugin = stage_install (rig, "subject", "script", "Loader=python3");
  rig_write (rig, "script/script.py", "raise ValueError", -1);

  assert_false (ferry_plugin_host_load_plugin (rig->host, plugin, &error));
  require_package (!g_error_matches (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_LOADER), "python3-gi");
  assert_contains (error->message, "⟦Plugin “script” failed to activate: ");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (permissions_are_whole_sentences),
    STAGE_TEST (a_failed_load_is_translated, NONE),
    STAGE_TEST (a_failed_load_is_translated, PROCESS),
    STAGE_TEST (a_failed_load_is_translated, SANDBOX),
    STAGE_TEST (an_error_of_a_plugins_request_is_translated, PROCESS),
    STAGE_TEST (an_error_of_a_plugins_request_is_translated, SANDBOX),
    STAGE_TEST (a_death_is_one_sentence, PROCESS),
    STAGE_TEST (a_death_is_one_sentence, SANDBOX),
    STAGE_TEST (a_scripts_failure_is_translated, PROCESS),
    STAGE_TEST (a_scripts_failure_is_translated, SANDBOX),
  };

  stage_init (TRUE);
  pseudo_locale_init ();

  return cmocka_run_group_tests (tests, NULL, NULL);
}
