/* SPDX-License-Identifier: MIT */

#include "tests/examples/stage.h"

#include <signal.h>

static const char *plugin;

/* Writes what @target serves to the file "body". */
static Child *
launch (const char *target)
{
  g_autofree char *source = g_strconcat ("location=", stage.url, target, NULL);
  g_autofree char *sink = g_strconcat ("location=", stage.home, "/body", NULL);
  g_autofree char *plugins = g_strconcat (stage_require_built ("GSTREAMER_CORE"), ",", plugin, NULL);

  return child_start (FOREIGN ("gst-launch-1.0"), "--gst-plugin-load", plugins, "ferryhttpsrc", source,
                      "!", "identity", "silent=false", "!", "filesink", "async=false", sink, "--verbose");
}

static void
test_passes_the_body_on_unchanged (void **state)
{
  g_autoptr (Child) pipeline = launch ("/bytes/1000003");
  g_autofree char *path = g_build_filename (stage.home, "body", NULL);
  g_autofree char *body = NULL;
  gsize size;

  child_assert_exits (pipeline, 0);
  assert_true (g_file_get_contents (path, &body, &size, NULL));
  assert_int_equal (size, 1000003);
  for (gsize i = 0; i < size; i++)
    assert_int_equal (body[i], 'a' + i % 26);
}

static void
test_failure_is_an_error_on_the_bus (void **state)
{
  g_autoptr (Child) pipeline = launch ("/status/404");

  assert_contains (child_expect (pipeline, "ERROR: from element"), "404");
  child_assert_exits (pipeline, 1);
}

static void
interrupt (Child *pipeline)
{
  child_signal (pipeline, SIGINT);
  child_assert_exits (pipeline, 0);
  assert_int_equal (child_count_lines (pipeline, "Freeing pipeline"), 1);
  assert_int_equal (child_count_lines (pipeline, "ERROR"), 0);
}

static void
test_stops_while_it_waits_for_headers (void **state)
{
  g_autoptr (Child) pipeline = launch ("/stall");

  child_expect (stage.server, "GET /stall");
  child_expect (pipeline, "New clock");
  interrupt (pipeline);
}

static void
test_stops_in_the_middle_of_the_body (void **state)
{
  g_autoptr (Child) pipeline = launch ("/bytes/100?stall-after=10");

  child_expect (pipeline, "New clock");
  child_expect_count (pipeline, "(10 bytes", 1);
  interrupt (pipeline);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    STAGE_TEST (test_passes_the_body_on_unchanged),
    STAGE_TEST (test_failure_is_an_error_on_the_bus),
    STAGE_TEST (test_stops_while_it_waits_for_headers),
    STAGE_TEST (test_stops_in_the_middle_of_the_body),
  };

  plugin = stage_require_built ("GSTREAMER_PLUGIN");
  stage_require_program ("gst-launch-1.0");
  return cmocka_run_group_tests (tests, NULL, NULL);
}
