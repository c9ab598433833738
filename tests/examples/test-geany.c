/* SPDX-License-Identifier: MIT */

#include "tests/examples/stage.h"

#include <glib/gstdio.h>
#include <signal.h>

static const char *plugin;

/* Geany loads plugins only from its own folders. */
static char *
install (const char *path)
{
  g_autofree char *name = g_path_get_basename (path);
  g_autoptr (GFile) from = g_file_new_for_path (path);
  g_autoptr (GFile) to = g_file_new_build_filename (stage.home, "plugins", name, NULL);

  assert_true (g_file_make_symbolic_link (to, g_file_peek_path (from), NULL, NULL));
  return g_file_get_path (to);
}

static Child *
start_geany (void)
{
  g_autofree char *folder = g_build_filename (stage.home, "plugins", NULL);
  g_autofree char *path = g_build_filename (stage.home, "geany.conf", NULL);
  g_autoptr (GKeyFile) settings = g_key_file_new ();
  g_auto (GStrv) active = g_new0 (char *, 3);

  assert_int_equal (g_mkdir (folder, 0700), 0);
  active[0] = install (stage_require_built ("GEANY_REMOTE"));
  active[1] = install (plugin);
  g_key_file_set_boolean (settings, "plugins", "load_plugins", TRUE);
  g_key_file_set_string_list (settings, "plugins", "active_plugins", (const char *const *) active, 2);
  assert_true (g_key_file_save_to_file (settings, path, NULL));

  return child_start (FOREIGN ("geany"), "--new-instance", "--no-terminal", "--no-session", "--no-ctags",
                      "--config", stage.home);
}

static void
stream (Child *geany,
        const char *target)
{
  child_send (geany, "type %s%s", stage.url, target);
  child_send (geany, "tools _Stream Reply");
}

static void
stream_until_stalled (Child *geany)
{
  stream (geany, "/answer?q=skye&pace=0&stall-after=3");
  child_expect (geany, "|Skye: the largest$");
}

static void
quit (Child *geany)
{
  child_send (geany, "disown");
  child_expect (geany, "ran disown");
  child_signal (geany, SIGTERM);
  child_assert_exits (geany, 0);
}

static void
test_streams_a_reply_or_says_why_not (void **state)
{
  g_autoptr (Child) geany = start_geany ();

  stream (geany, "/status/500");
  assert_contains (child_expect (geany, "status: Stream Reply: "), "500");
  child_send (geany, "close");

  stream (geany, "/answer?q=aland&pace=0");
  child_expect (geany, "|Åland: an$");
  child_expect (geany, "|Åland: an archipelago in the Baltic, between Sweden and Finland.$");
  quit (geany);
}

static void
test_quits_in_the_middle_of_a_reply (void **state)
{
  g_autoptr (Child) geany = start_geany ();

  stream_until_stalled (geany);
  quit (geany);
}

static void
test_closing_the_document_or_unloading_ends_the_request (void **state)
{
  g_autoptr (Child) geany = start_geany ();

  /* Geany 1.38 draws criticals from GTK's layout code as this dialog opens. */
  child_send (geany, "tools _Plugin Manager");
  child_expect (geany, "ran tools");
  child_forget_lines (geany);

  stream_until_stalled (geany);
  child_send (geany, "close");
  child_expect (stage.server, "gone /answer");

  stream_until_stalled (geany);
  child_send (geany, "toggle Stream Reply");
  child_expect (stage.server, "gone /answer");
  child_send (geany, "tools _Stream Reply");
  child_expect (geany, "no tool is called");
  child_send (geany, "close");

  child_send (geany, "toggle Stream Reply");
  stream_until_stalled (geany);
  quit (geany);
  assert_int_equal (child_count_lines (geany, "status: Stream Reply: "), 0);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    STAGE_TEST (test_streams_a_reply_or_says_why_not),
    STAGE_TEST (test_quits_in_the_middle_of_a_reply),
    STAGE_TEST (test_closing_the_document_or_unloading_ends_the_request),
  };

  plugin = stage_require_built ("GEANY_PLUGIN");
  stage_require_program ("geany");
  stage_require_display ();
  return cmocka_run_group_tests (tests, NULL, NULL);
}
