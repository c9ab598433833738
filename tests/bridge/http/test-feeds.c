/* SPDX-License-Identifier: MIT */

/* Lists that come in pages, and event streams that reconnect. */

#include "tests/bridge/http/checks.h"

#define EVENTS "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
#define NO_MORE "HTTP/1.1 204 No Content\r\n\r\n"

static gboolean
fetch_all_pages (FerryHttpClient *client,
                 const char *first_url,
                 GPtrArray *pages,
                 GError **error)
{
  g_autofree char *url = g_strdup (first_url);

  while (url != NULL)
    {
      g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);
      g_autoptr (FerryHttpResponse) response = ferry_await (ferry_http_send (NULL, client, request), error);

      if (response == NULL)
        return FALSE;

      g_ptr_array_add (pages, g_bytes_ref (ferry_http_response_get_body (response)));
      g_free (url);
      url = ferry_http_response_dup_link (response, "next");
    }

  return TRUE;
}

static FerryFuture *
follow_timeline (FerryHandle *handle,
                 const char *url,
                 FerryItemFunc show_event,
                 gpointer window)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);
  FerryReceiver *events;
  FerryFuture *listening;

  ferry_http_request_set_reconnect (request, TRUE);
  listening = ferry_http_listen (handle, NULL, request, &events);
  ferry_future_unref (ferry_deliver_each (handle, events, show_event, window, NULL));
  return listening;
}

static void
test_paging (void **state)
{
  g_autoptr (Script) script = script_new ();
  g_autoptr (GPtrArray) pages = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);

  script_add (script, "HTTP/1.1 200 OK\r\nLink: <?page=2>; rel=next\r\n\r\none", THEN_CLOSE);
  script_add (script, "HTTP/1.1 200 OK\r\nLink: <?page=1>; rel=prev\r\n\r\ntwo", THEN_CLOSE);
  assert_true (fetch_all_pages (NULL, lasting ("%s/list", script_get_url (script)), pages, NULL));
  assert_int_equal (pages->len, 2);
  assert_contains (script_get_request (script, 1), "GET /list?page=2 ");
}

static void
test_links (void **state)
{
  static const char *const cases[][2] = {
    { "<http://a.test/1>; rel=\"prev\", <http://a.test/2?x=1,2;3>; rel=\"next\"", "http://a.test/2?x=1,2;3" },
    { "<//a.test/1>; rel=prev\r\nlink: <//a.test/2>;REL = \"last  NEXT\"", "http://a.test/2" },
    { "<//a.test/1>; title=\"\\\", <x>; rel=next\"; rel=up,<//a.test/\xe9>;rel=next", "http://a.test/%E9" },
    { "<//a.test/1>; rel=up; rel=next", NULL },
    { "<//a.test/1>; rel=next-archive", NULL },
    { "<//a.test/1>; rel=next; anchor=\"#other\"", NULL },
    { "<file:///etc/hosts>; rel=next", NULL },
    { "<//a.test/1; rel=next", NULL },
  };
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autofree char *link = NULL;

      script_add (script, lasting ("HTTP/1.1 204 OK\r\nLink: %s\r\n\r\n", cases[i][0]), THEN_KEEP);
      link = ferry_http_response_dup_link (response_of (ferry_http_get (f->handle, script_get_url (script))), "next");
      assert_string_equal (link != NULL ? link : "none", cases[i][1] != NULL ? cases[i][1] : "none");
    }
}

static void
note_event (gpointer item,
            gpointer text)
{
  g_autoptr (FerryHttpEvent) event = item;

  g_string_append_printf (text, "[%s|%s]", ferry_http_event_get_data (event), ferry_http_event_get_id (event));
}

static void
test_reconnects_with_the_last_id (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GString) seen = g_string_new (NULL);

  script_add (script, EVENTS "retry: 1\nid: 1\ndata: a\n\nid: 2\n\nid: 3\ndata: cut", THEN_CLOSE);
  script_add (script, "", THEN_RESET);
  script_add (script, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: 99\r\n\r\ndata: b\n\n", THEN_CLOSE);
  script_add (script, EVENTS "id\ndata: c\n\n", THEN_CLOSE);
  script_add (script, NO_MORE, THEN_CLOSE);

  assert_int_equal (ferry_http_response_get_status (response_of (follow_timeline (f->handle, script_get_url (script), note_event, seen))), 204);
  iterate_until (strchr (seen->str, 'c') != NULL);
  assert_string_equal (seen->str, "[a|1][b|2][c|]");

  assert_lacks (script_get_request (script, 0), "Last-Event-ID");
  for (guint i = 1; i <= 3; i++)
    assert_contains (script_get_request (script, i), "Last-Event-ID: 2\r\n");
  assert_lacks (script_get_request (script, 4), "Last-Event-ID");
}

static void
test_lasting_fault_ends_it (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();

  script_add (script, EVENTS "retry: 1\n\n", THEN_CLOSE);
  script_add (script, "HTTP/1.1 401 No\r\n\r\n", THEN_CLOSE);
  assert_http_error (follow_timeline (f->handle, script_get_url (script), note_event, NULL), STATUS);

  script_add (script, REPLY_OK, THEN_CLOSE);
  assert_http_error (follow_timeline (f->handle, script_get_url (script), note_event, NULL), PROTOCOL);
}

static void
test_post_reconnects_only_if_repeatable (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *post = request ("POST", script_get_url (script));

  script_add (script, EVENTS "retry: 1\n\n", THEN_CLOSE);
  script_add (script, EVENTS "retry: 1\n\n", THEN_CLOSE);
  script_add (script, NO_MORE, THEN_CLOSE);
  ferry_http_request_set_reconnect (post, TRUE);

  for (guint repeatable = 0; repeatable <= 1; repeatable++)
    {
      g_autoptr (FerryReceiver) events = NULL;
      FerryFuture *listening;

      ferry_http_request_set_repeatable (post, (gboolean) repeatable);
      ferry_http_request_add_form_field (post, "a", "1");
      listening = ferry_http_listen (f->handle, NULL, post, &events);
      ferry_http_request_add_form_field (post, "b", "2");
      assert_int_equal (ferry_http_response_get_status (response_of (listening)), repeatable ? 204 : 200);
    }

  assert_true (g_str_has_suffix (script_get_request (script, 2), "\r\n\r\na=1&b=2&a=1"));
}

static void
test_wait_to_reconnect_can_be_ended (void **state)
{
  Fixture *f = *state;

  for (int by_scope = 0; by_scope <= 1; by_scope++)
    {
      g_autoptr (Script) script = script_new ();
      g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
      FerryHttpRequest *get = GET (script_get_url (script));
      g_autoptr (FerryReceiver) events = NULL;
      FerryFuture *listening;
      gpointer event;

      script_add (script, EVENTS "retry: 99999999999999999999\ndata: a\n\n", THEN_CLOSE);
      ferry_http_request_set_reconnect (get, TRUE);
      listening = ferry_http_listen (ferry_scope_get_handle (scope), NULL, get, &events);
      assert_true (ferry_receiver_recv (events, &event, NULL));
      ferry_http_event_unref (event);
      event_wait (script_get_hang_ups (script), 1);

      if (by_scope)
        assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
      else
        g_clear_pointer (&events, ferry_receiver_unref);
      assert_cancelled (listening);
      assert_int_equal (script_get_requests (script)->count, 1);
    }
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_links),
    TEST_ON_BOTH (test_reconnects_with_the_last_id),
    TEST_ON_MULTI_THREAD (test_lasting_fault_ends_it),
    TEST_ON_MULTI_THREAD (test_post_reconnects_only_if_repeatable),
    TEST_ON_BOTH (test_wait_to_reconnect_can_be_ended),
    TEST (test_paging),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
