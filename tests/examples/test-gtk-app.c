/* SPDX-License-Identifier: MIT */

/* The GTK example as a whole program. test-gtk-window.c works its widgets. */

#include "tests/examples/stage.h"

#include <signal.h>

static const char *program;

static void
quit_while_stalled (const char *assumption,
                    const char *request,
                    guint n_requests)
{
  g_autoptr (Child) app = NULL;

  stage_assume (assumption);
  app = child_start (program, stage.url);
  child_expect_count (stage.server, request, n_requests);
  child_signal (app, SIGTERM);
  child_assert_exits (app, 0);
}

static void
test_quits_while_plugins_block_on_a_search (void **state)
{
  quit_while_stalled ("/search?delay=600000", "GET /search/", 2);
}

static void
test_quits_while_thumbnails_stall (void **state)
{
  quit_while_stalled ("/thumbnail?delay=600000", "GET /thumbnail/", 4);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    STAGE_TEST (test_quits_while_plugins_block_on_a_search),
    STAGE_TEST (test_quits_while_thumbnails_stall),
  };

  program = stage_require_built ("GTK_SEARCH");
  stage_require_display ();
  return cmocka_run_group_tests (tests, NULL, NULL);
}
