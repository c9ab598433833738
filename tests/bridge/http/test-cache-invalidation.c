/* SPDX-License-Identifier: MIT */

/* What removes stored replies: a request that changes something, and clearing. */

#include "tests/bridge/http/cache-checks.h"

static void
test_changes_invalidate (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  g_autoptr (Script) other = script_new ();
  const char *elsewhere = script_get_url (other);

  script_add (other, "HTTP/1.1 200 OK\r\n" FRESH "Content-Length: 1\r\n\r\nx", THEN_KEEP);
  response_of (ferry_http_send (rig->handle, rig->client, GET (elsewhere)));
  for (int i = 0; i < 3; i++)
    add_reply (rig, 200, FRESH, "old");
  add_reply (rig, 409, "", "");
  add_reply (rig, 201, lasting ("Location: ../b\r\nContent-Location: %s\r\n", elsewhere), "");
  add_reply (rig, 200, FRESH, "old");
  add_reply (rig, 303, "Location: /b\r\n", "");
  add_reply (rig, 200, FRESH, "new");
  script_add (rig->script, "", THEN_CLOSE);

  assert_gets (rig, "/x/a", "", "200 server old");
  assert_gets (rig, "/x/a", "Authorization: x", "200 server old");
  assert_gets (rig, "/b", "", "200 server old");
  response_of (ferry_http_send (rig->handle, rig->client, prepare (rig, "PUT", "/x/a", "")));
  assert_int_equal (count_entries (rig->folder), 4);
  response_of (ferry_http_open (rig->handle, rig->client, prepare (rig, "PUT", "/x/a", "")));
  assert_int_equal (count_entries (rig->folder), 1);
  assert_string_equal (describe (ferry_http_send (rig->handle, rig->client, GET (elsewhere))), "200 cache x");

  assert_gets (rig, "/b", "", "200 server old");
  assert_string_equal (describe (ferry_http_send (rig->handle, rig->client, prepare (rig, "POST", "/form", ""))), "200 server new");

  /* It got no reply, but the server may have carried it out. */
  assert_http_error (ferry_http_send (rig->handle, rig->client, prepare (rig, "DELETE", "/b", "")), TRUNCATED);
  assert_gets (rig, "/b", OFFLINE, "504 cache ");
}

static void
test_cancelled_change_invalidates (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  g_autoptr (FerryScope) scope = ferry_scope_new (rig->handle);
  g_autoptr (FerryFuture) change = NULL;

  add_reply (rig, 200, FRESH, "old");
  script_add (rig->script, "", THEN_STALL);
  assert_gets (rig, "/", "", "200 server old");
  change = ferry_http_send (ferry_scope_get_handle (scope), rig->client, prepare (rig, "DELETE", "/", ""));
  event_wait (script_get_requests (rig->script), 2);
  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_int_equal (count_entries (rig->folder), 0);
}

static void
test_reply_that_was_overtaken_is_not_stored (void **state)
{
  for (int by_clearing = 0; by_clearing < 2; by_clearing++)
    {
      g_autoptr (Rig) rig = rig_new (*state, MIB);
      FerryFuture *slow;
      Gate gate = { 0 };

      script_add_func (rig->script, reply_after_gate, &gate);
      add_reply (rig, 200, "", "");
      slow = fetch (rig, "/", "");
      event_wait (&gate.entered, 1);
      if (by_clearing)
        assert_yields (ferry_http_clear_cache (rig->handle, rig->client), GINT_TO_POINTER (TRUE));
      else
        response_of (ferry_http_send (rig->handle, rig->client, prepare (rig, "PUT", "/", "")));

      event_signal (&gate.open);
      assert_string_equal (describe (slow), "200 server late");
      assert_int_equal (count_entries (rig->folder) + count_drafts (rig->folder), 0);
    }
}

static void
store_result (GObject *client,
              GAsyncResult *result,
              gpointer data)
{
  *(GAsyncResult **) data = g_object_ref (result);
}

static void
test_clearing_from_the_main_loop (void **state)
{
  g_autoptr (Rig) rig = rig_new (*state, MIB);
  g_autoptr (GAsyncResult) result = NULL;

  add_reply (rig, 200, FRESH, "one");
  assert_gets (rig, "/", "", "200 server one");
  ferry_http_client_clear_cache_async (rig->client, NULL, store_result, &result);
  iterate_until (result != NULL);
  assert_true (ferry_http_client_clear_cache_finish (rig->client, result, NULL));
  assert_gets (rig, "/", "", "200 server one");
  assert_gets (rig, "/", "", "200 cache one");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (test_changes_invalidate),
    TEST_ON_BOTH (test_cancelled_change_invalidates),
    TEST_ON_BOTH (test_reply_that_was_overtaken_is_not_stored),
    TEST_ON_BOTH (test_clearing_from_the_main_loop),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
