/* SPDX-License-Identifier: MIT */

/* The GTK example as a whole program. The tests on gtk-rig.h work its widgets. */

#include "tests/examples/stage.h"

#include <signal.h>

static const char *program;

static void
quit_while_stalled (const char *assumption,
                    const char *request,
                    guint n_requests)
{
  g_autofree char *path = g_build_filename (stage.home, "org.example.FerrySearch.account", NULL);
  g_autofree char *state = g_strconcat ("XDG_STATE_HOME=", stage.home, NULL);
  g_autofree char *cache = g_strconcat ("XDG_CACHE_HOME=", stage.home, NULL);
  g_autofree char *account = NULL;
  g_autoptr (Child) app = NULL;

  stage_assume (assumption);
  account = g_strdup_printf ("[Account]\nServer=%s\nUser=ada\nRefreshToken=season-ticket\n", stage.url);
  assert_true (g_file_set_contents (path, account, -1, NULL));

  app = child_start ("env", state, cache, program, stage.url);
  child_expect_count (stage.server, request, n_requests);
  child_signal (app, SIGTERM);
  child_assert_exits (app, 0);
}

static void
test_quits_while_plugins_block_on_a_search (void **state)
{
  quit_while_stalled ("/search?delay=600000", "GET /search/", 1);
}

static void
test_quits_while_thumbnails_stall (void **state)
{
  quit_while_stalled ("/thumbnail?delay=600000", "GET /thumbnail/", 4);
}

static void
test_quits_while_a_renewal_stalls (void **state)
{
  quit_while_stalled ("/token?delay=600000", "POST /token", 1);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    STAGE_TEST (test_quits_while_plugins_block_on_a_search),
    STAGE_TEST (test_quits_while_thumbnails_stall),
    STAGE_TEST (test_quits_while_a_renewal_stalls),
  };

  program = stage_require_built ("GTK_SEARCH");
  stage_require_display ();
  return cmocka_run_group_tests (tests, NULL, NULL);
}
