/* SPDX-License-Identifier: MIT */

/* The examples of doc/http.md. */

#include "tests/bridge/http/checks.h"

static char *
fetch_lyrics (FerryHttpClient *client,
              const char *url,
              GError **error)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("POST", url);
  g_autoptr (FerryHttpResponse) response = NULL;

  ferry_http_request_add_query (request, "format", "plain");
  ferry_http_request_add_form_field (request, "artist", "AC/DC");
  if (!ferry_http_request_set_bearer_auth (request, "t0ken", error))
    return NULL;

  response = ferry_await (ferry_http_send (NULL, client, request), error);
  return response != NULL ? ferry_http_response_dup_text (response, error) : NULL;
}

static gboolean
collect_answer (FerryHttpRequest *request,
                GString *answer,
                GError **error)
{
  g_autoptr (FerryReceiver) events = NULL;
  FerryFuture *listening = ferry_http_listen (NULL, NULL, request, &events);
  g_autoptr (FerryHttpResponse) response = NULL;
  gpointer event;

  while (ferry_receiver_recv (events, &event, NULL))
    {
      g_string_append (answer, ferry_http_event_get_data (event));
      ferry_http_event_unref (event);
    }

  response = ferry_await (listening, error);
  return response != NULL;
}

static void
test_manual (void **state)
{
  g_autoptr (Script) script = script_new ();
  g_autoptr (GString) answer = g_string_new (NULL);
  g_autofree char *lyrics = NULL;

  script_add (script, REPLY_OK, THEN_KEEP);
  lyrics = fetch_lyrics (NULL, script_get_url (script), NULL);
  assert_string_equal (lyrics, "ok");
  assert_contains (script_get_request (script, 0), "artist=AC%2FDC");

  script_add (script, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: a\n\ndata: b\n\n", THEN_CLOSE);
  assert_true (collect_answer (GET (script_get_url (script)), answer, NULL));
  assert_string_equal (answer->str, "ab");
}

int
main (void)
{
  const struct CMUnitTest tests[] = { TEST (test_manual) };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
