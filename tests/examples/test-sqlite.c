/* SPDX-License-Identifier: MIT */

#include "tests/examples/stage.h"

#include <signal.h>

static const char *extension;

static void
sync_with (Child *sqlite)
{
  child_send (sqlite, "select 'in' || ' step';");
  child_expect (sqlite, "in step");
}

/* Interactive, as at a terminal: each answer is flushed, and an error does not end the shell. */
static Child *
start_sqlite (void)
{
  Child *sqlite = child_start (FOREIGN ("sqlite3"), "-interactive", "-init", "/dev/null");

  child_send (sqlite, ".load '%s'", extension);
  sync_with (sqlite);
  return sqlite;
}

static void
test_returns_the_body (void **state)
{
  g_autoptr (Child) sqlite = start_sqlite ();

  child_send (sqlite, "select http_get ('%s/bytes/' || value) from generate_series (2, 3);", stage.url);
  assert_true (g_str_has_suffix (child_expect (sqlite, "ab"), "ab"));
  assert_string_equal (child_expect (sqlite, "ab"), "abc");
  child_send (sqlite, "select 'is', quote (http_get (null)), quote (http_get ('%s/bytes/0'));", stage.url);
  assert_contains (child_expect (sqlite, "is|"), "is|NULL|X''");
  child_send (sqlite, "select 'is', substr (hex (http_get ('%s/thumbnail/a')), 1, 20);", stage.url);
  assert_contains (child_expect (sqlite, "is|"), "89504E470D0A1A0A0000");

  /* Longer than one look for an interrupt. */
  child_send (sqlite, "select http_get ('%s/page/5?delay=200');", stage.url);
  child_expect (sqlite, "<title>Page 5</title>");
  child_send (sqlite, ".quit");
  child_assert_exits (sqlite, 0);
}

static void
test_failure_is_an_sql_error (void **state)
{
  g_autoptr (Child) sqlite = start_sqlite ();

  child_send (sqlite, "select http_get ('%s/status/503');", stage.url);
  assert_contains (child_expect (sqlite, "Runtime error"), "503");
  child_send (sqlite, "create view v as select http_get ('%s/page/1'); select * from v;", stage.url);
  child_expect (sqlite, "unsafe use of http_get");
}

static void
test_interrupt_ends_a_stalled_request (void **state)
{
  g_autoptr (Child) sqlite = start_sqlite ();

  child_send (sqlite, "select http_get ('%s/stall');", stage.url);
  child_expect (stage.server, "GET /stall");
  child_signal (sqlite, SIGINT);
  child_expect (sqlite, "interrupted");
  child_expect (stage.server, "gone /stall");

  /* A new connection closes the old one, which unloads the extension. */
  child_send (sqlite, ".open :memory:");
  sync_with (sqlite);
  assert_false (child_has_mapped (sqlite, extension));

  /* The shell's status is 1 after any statement that failed, an interrupted one included. */
  child_send (sqlite, ".quit");
  child_assert_exits (sqlite, 1);
}

static void
test_unused_extension_starts_no_thread (void **state)
{
  g_autoptr (Child) sqlite = start_sqlite ();

  assert_true (child_has_mapped (sqlite, extension));
  assert_int_equal (child_count_threads (sqlite), 1);
  child_send (sqlite, ".open :memory:");
  sync_with (sqlite);
  assert_false (child_has_mapped (sqlite, extension));
  assert_int_equal (child_count_threads (sqlite), 1);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    STAGE_TEST (test_returns_the_body),
    STAGE_TEST (test_failure_is_an_sql_error),
    STAGE_TEST (test_interrupt_ends_a_stalled_request),
    STAGE_TEST (test_unused_extension_starts_no_thread),
  };

  extension = stage_require_built ("SQLITE_EXTENSION");
  stage_require_program ("sqlite3");
  return cmocka_run_group_tests (tests, NULL, NULL);
}
