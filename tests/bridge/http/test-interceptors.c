/* SPDX-License-Identifier: MIT */

/* Interceptors, the log, and the client that a scope carries. */

#include "tests/bridge/http/checks.h"

#define REPLY(status, body) "HTTP/1.1 " status "\r\nContent-Length: 2\r\n\r\n" body

static FerryHttpResponse *
answer (FerryHttpRequest *request,
        guint status,
        const char *type,
        const char *text)
{
  g_autoptr (GBytes) body = g_bytes_new (text, strlen (text));

  return ferry_http_response_new (request, status, (const char *[]){ "Content-Type", type, NULL }, body);
}

/* Adds its name to the request's trail. */
static FerryHttpResponse *
sign (FerryHttpRequest *request,
      FerryHttpChain *next,
      gpointer name,
      GError **error)
{
  g_autofree char *trail = g_strconcat (name, ferry_http_request_get_header (request, "Trail"), NULL);

  return ferry_http_request_set_header (request, "Trail", trail, error) ? ferry_http_chain_send (next, request, error) : NULL;
}

static FerryHttpResponse *
echo_trail (FerryHttpRequest *request,
            FerryHttpChain *next,
            gpointer data,
            GError **error)
{
  const char *trail = ferry_http_request_get_header (request, "Trail");

  return answer (request, 200, "text/plain", trail != NULL ? trail : "");
}

static FerryHttpResponse *
send_twice (FerryHttpRequest *request,
            FerryHttpChain *next,
            gpointer first,
            GError **error)
{
  FerryHttpResponse **kept = first;

  *kept = ferry_http_chain_send (next, request, error);
  return *kept != NULL ? ferry_http_chain_send (next, request, error) : NULL;
}

static FerryHttpClient *
new_client (Fixture *f,
            FerryHttpInterceptorFunc func,
            gpointer data)
{
  FerryHttpClient *client = ferry_http_client_new (f->handle);

  ferry_http_client_add_interceptor (client, func, data, NULL);
  return client;
}

#define NOWHERE "http://nowhere.test/"

static void
the_first_is_outermost_and_changes_only_its_copy (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_client (f, sign, "a");
  guint second = ferry_http_client_add_interceptor (client, sign, "b", NULL);
  FerryHttpRequest *one = GET (NOWHERE);

  ferry_http_client_add_interceptor (client, sign, "c", NULL);
  ferry_http_client_add_interceptor (client, echo_trail, NULL, NULL);
  assert_string_equal (text_of (ferry_http_send (f->handle, client, one)), "cba");
  assert_null (ferry_http_request_get_header (one, "Trail"));

  ferry_http_client_remove_interceptor (client, second);
  assert_string_equal (text_of (ferry_http_send (f->handle, client, one)), "ca");
}

static void
it_sees_every_status_and_the_check_comes_last (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryHttpResponse) first = NULL;
  g_autoptr (FerryHttpClient) client = new_client (f, send_twice, &first);
  const GError *error;

  script_add (script, REPLY ("401 No", "no"), THEN_KEEP);
  script_add (script, REPLY ("404 Gone", "go"), THEN_KEEP);
  error = error_of (ferry_http_open (f->handle, client, GET (script_get_url (script))));

  assert_int_equal (ferry_http_response_get_status (first), 401);
  assert_int_equal (g_bytes_get_size (ferry_http_response_get_body (first)), 2);
  assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_STATUS);
  assert_contains (error->message, script_get_url (script));
  assert_int_equal (ferry_http_response_get_status (ferry_http_error_get_response (error)), 404);
}

static void
it_runs_once_outside_redirects (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) from = script_new ();
  g_autoptr (Script) to = script_new ();
  g_autoptr (FerryHttpClient) client = new_client (f, sign, "secret");

  script_add (from, lasting ("HTTP/1.1 302 Found\r\nLocation: %s/\r\nContent-Length: 0\r\n\r\n", script_get_url (to)), THEN_KEEP);
  script_add (to, REPLY_OK, THEN_KEEP);
  assert_string_equal (text_of (ferry_http_send (f->handle, client, GET (script_get_url (from)))), "ok");
  assert_contains (script_get_request (from, 0), "Trail: secret\r\n");
  assert_lacks (script_get_request (to, 0), "secret");
}

static void
sending_again_closes_the_last_body (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryHttpResponse) first = NULL;
  g_autoptr (FerryHttpClient) client = new_client (f, send_twice, &first);
  g_autoptr (GError) error = NULL;

  ferry_http_client_set_limits (client, 1, 1);
  script_add (script, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", THEN_STALL);
  script_add (script, REPLY_OK, THEN_KEEP);

  /* The second body outlives the task that opened it. */
  assert_int_equal (drain (response_of (ferry_http_open (f->handle, client, GET (script_get_url (script)))), NULL), 2);
  assert_null (ferry_http_response_read (first, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_CLOSED);
}

static void
a_stream_is_sent_once (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpResponse) first = NULL;
  g_autoptr (FerryHttpClient) client = new_client (f, send_twice, &first);
  g_autoptr (GInputStream) stream = g_memory_input_stream_new_from_data ("abc", 3, NULL);
  FerryHttpRequest *post = request ("POST", nginx_url (NGINX_HTTP, "/echo"));

  ferry_http_request_set_body_stream (post, NULL, stream, -1);
  assert_http_error (ferry_http_send (f->handle, client, post), INVALID_REQUEST);
  assert_int_equal (g_bytes_get_size (ferry_http_response_get_body (first)), 3);
}

static FerryHttpResponse *
answer_with_event (FerryHttpRequest *request,
                   FerryHttpChain *next,
                   gpointer data,
                   GError **error)
{
  return answer (request, 200, "text/event-stream", "data: hi\n\n");
}

static void
an_answer_serves_every_kind_of_call (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_client (f, answer_with_event, NULL);
  g_autofree char *folder = g_mkdtemp (g_strdup (scratch_file ("answer-XXXXXX")));
  g_autoptr (GFile) target = g_file_new_build_filename (folder, "file", NULL);
  g_autoptr (FerryReceiver) events = NULL;
  gpointer event;

  assert_int_equal (drain (response_of (ferry_http_open (f->handle, client, GET (NOWHERE))), NULL), 10);

  response_of (ferry_http_download (f->handle, client, GET (NOWHERE), target));
  assert_only_file (target, "data: hi\n\n");

  response_of (ferry_http_listen (f->handle, client, GET (NOWHERE), &events));
  assert_true (ferry_receiver_try_recv (events, &event, NULL));
  assert_string_equal (ferry_http_event_get_data (event), "hi");
  ferry_http_event_unref (event);
  assert_int_equal (ferry_http_get_counter (NULL, client, FERRY_HTTP_COUNTER_COMPLETED), 0);
}

static gpointer
send_nowhere (gpointer client,
              GError **error)
{
  g_autoptr (FerryHttpRequest) one = ferry_http_request_new ("GET", NOWHERE);

  return ferry_await (ferry_http_send (NULL, client, one), error);
}

typedef struct
{
  FerryHttpClient *client;
  FerryHandle *elsewhere;
} Nested;

static FerryHttpResponse *
send_from_a_job (FerryHttpRequest *request,
                 FerryHttpChain *next,
                 gpointer data,
                 GError **error)
{
  Nested *nested = data;

  return ferry_await (ferry_spawn_blocking (nested->elsewhere, send_nowhere, nested->client, NULL, g_object_unref), error);
}

static void
a_nested_request_enters_after_its_interceptor (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_client (f, sign, "a");
  g_autoptr (FerryScope) elsewhere = ferry_scope_new (f->handle);
  Nested nested = { client, ferry_scope_get_handle (elsewhere) };

  ferry_http_client_add_interceptor (client, send_from_a_job, &nested, NULL);
  ferry_http_client_add_interceptor (client, sign, "b", NULL);
  ferry_http_client_add_interceptor (client, echo_trail, NULL, NULL);
  assert_string_equal (text_of (ferry_http_send (f->handle, client, GET (NOWHERE))), "b");
}

static FerryHttpResponse *
open_elsewhere (FerryHttpRequest *request,
                FerryHttpChain *next,
                gpointer data,
                GError **error)
{
  return ferry_await (ferry_http_open (NULL, NULL, request), error);
}

static FerryHttpResponse *
give_nothing (FerryHttpRequest *request,
              FerryHttpChain *next,
              gpointer data,
              GError **error)
{
  return NULL;
}

static void
an_odd_answer_is_put_right (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) opener = new_client (f, open_elsewhere, NULL);
  g_autoptr (FerryHttpClient) mute = new_client (f, give_nothing, NULL);

  assert_string_equal (text_of (ferry_http_send (f->handle, opener, GET (nginx_url (NGINX_HTTP, "/hello")))), "hello\n");
  assert_fails (ferry_http_send (f->handle, mute, GET (NOWHERE)), G_IO_ERROR, G_IO_ERROR_FAILED);
}

static FerryHttpResponse *
wait_for_ever (FerryHttpRequest *request,
               FerryHttpChain *next,
               gpointer started,
               GError **error)
{
  return sleep_until_cancelled (started, error);
}

static void
limits_and_scopes_reach_into_the_chain (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  static Event started;
  guint n_started = started.count;
  guint id = ferry_http_client_add_interceptor (client, wait_for_ever, &started, event_signal);
  FerryFuture *future = ferry_http_send (ferry_scope_get_handle (scope), client, GET (NOWHERE));

  /* Its data lasts as long as a request is in it. */
  iterate_until (started.count == n_started + 1);
  ferry_http_client_remove_interceptor (client, id);
  assert_int_equal (started.count, n_started + 1);
  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_int_equal (started.count, n_started + 2);
  assert_cancelled (future);

  ferry_http_client_add_interceptor (client, wait_for_ever, NULL, NULL);
  ferry_http_client_set_timeout (client, FERRY_HTTP_TIMEOUT_TOTAL, 10);
  assert_timed_out (ferry_http_send (f->handle, client, GET (NOWHERE)), "total");
}

static void
a_request_can_be_read_back (void **state)
{
  g_autoptr (FerryHttpRequest) one = g_object_new (FERRY_TYPE_HTTP_REQUEST, "method", "PUT", "url", NOWHERE, "priority", -3,
                                                   "stall-timeout", (gint64) 7, "max-body-size", (gulong) 9, NULL);
  g_autoptr (GFile) file = g_file_new_for_path ("missing");
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) body = NULL;
  g_autofree char *type = NULL;
  g_auto (GStrv) names = NULL;
  g_auto (GStrv) values = NULL;
  gint64 stall, total;
  gboolean checks;
  guint retries;
  gulong size;
  int priority;

  ferry_http_request_add_query (one, "q", "a b");
  ferry_http_request_add_header (one, "X-A", "1", NULL);
  ferry_http_request_add_header (one, "x-a", "2", NULL);
  ferry_http_request_add_form_field (one, "k", "v&");
  ferry_http_request_set_retries (one, 4, 1);

  g_object_get (one, "stall-timeout", &stall, "total-timeout", &total, "check-status", &checks, "retries", &retries,
                "max-body-size", &size, "priority", &priority, NULL);
  assert_true (stall == 7 && total == -1 && checks && retries == 4 && size == 9 && priority == -3);
  assert_string_equal (ferry_http_request_get_method (one), "PUT");
  assert_string_equal (ferry_http_request_get_url (one), NOWHERE "?q=a%20b");
  names = ferry_http_request_dup_header_names (one);
  values = ferry_http_request_dup_header_values (one, "X-a");
  assert_true (g_strv_equal ((const char **) names, (const char *[]){ "x-a", NULL }));
  assert_true (g_strv_equal ((const char **) values, (const char *[]){ "1", "2", NULL }));

  body = ferry_http_request_dup_body (one, &type, NULL);
  assert_memory_equal (g_bytes_get_data (body, NULL), "k=v%26", 6);
  assert_string_equal (type, "application/x-www-form-urlencoded");
  ferry_http_request_set_body_file (one, NULL, file);
  assert_null (ferry_http_request_dup_body (one, NULL, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED);
}

static void
a_priority_reaches_through_the_chain (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryHttpClient) client = new_client (f, sign, "a");
  g_autoptr (FerryHttpRequest) urgent = ferry_http_request_new ("GET", lasting ("%s/urgent", script_get_url (script)));
  FerryFuture *blocker, *first, *second;

  script_add (script, "", THEN_STALL);
  script_add (script, REPLY_OK, THEN_KEEP);
  ferry_http_client_set_limits (client, 1, 1);
  blocker = ferry_http_send (f->handle, client, GET (script_get_url (script)));
  event_wait (script_get_requests (script), 1);
  first = ferry_http_send (f->handle, client, GET (script_get_url (script)));
  wait_for_counter (client, FERRY_HTTP_COUNTER_QUEUED, 1);
  second = ferry_http_send (f->handle, client, urgent);
  wait_for_counter (client, FERRY_HTTP_COUNTER_QUEUED, 2);

  ferry_http_request_set_priority (urgent, -1);
  ferry_future_cancel (blocker);
  assert_cancelled (blocker);
  response_of (first);
  response_of (second);
  assert_contains (script_get_request (script, 1), "/urgent");
}

static void
keep_log (const char *domain,
          GLogLevelFlags level,
          const char *message,
          gpointer log)
{
  g_string_append_printf (log, "%s\n", message);
}

static char *
dup_log (Fixture *f,
         FerryHttpClient *client)
{
  g_autoptr (Script) script = script_new ();
  GString *log = g_string_new (NULL);
  guint handler = g_log_set_handler ("Ferry-HTTP", G_LOG_LEVEL_MASK, keep_log, log);
  FerryHttpRequest *one = GET (lasting ("http://ann:SECRET@127.0.0.1:%u/path?key=SECRET&SECRET#SECRET", script_get_port (script)));

  script_add (script, "HTTP/1.1 201 OK\r\nSet-Cookie: a=SECRET\r\nLocation: /next?k=SECRET\r\nServer: \033[2J\r\nContent-Length: 4\r\n\r\nBODY", THEN_KEEP);
  ferry_http_request_set_header (one, "X-Api-Key", "SECRET", NULL);
  ferry_http_request_set_header (one, "Accept", "text/plain", NULL);
  response_of (ferry_http_send (f->handle, client, one));
  assert_http_error (ferry_http_send (f->handle, client, GET ("bad\nurl?SECRET")), INVALID_URL);

  g_log_remove_handler ("Ferry-HTTP", handler);
  return g_string_free (log, FALSE);
}

static void
the_log_hides_secrets_unless_asked (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autofree char *off = dup_log (f, client);
  g_autofree char *redacted = (ferry_http_client_set_log (client, FERRY_HTTP_LOG_REDACTED), dup_log (f, client));
  g_autofree char *full = NULL;

  assert_string_equal (off, "");
  assert_contains (redacted, "GET http://<hidden>@127.0.0.1:");
  assert_contains (redacted, "/path?key=<hidden>&<hidden>\n  X-Api-Key: <hidden>\n  Accept: text/plain\n");
  assert_contains (redacted, "HTTP/1.1 201 from ");
  assert_contains (redacted, "Location: /next?k=<hidden>\n");
  assert_contains (redacted, "GET bad\\nurl");
  assert_lacks (redacted, "SECRET");
  assert_lacks (redacted, "\033");

  /* It stays innermost. */
  ferry_http_client_add_interceptor (client, sign, "late", NULL);
  ferry_http_client_set_log (client, FERRY_HTTP_LOG_SECRETS);
  full = dup_log (f, client);
  assert_contains (full, "Set-Cookie: a=SECRET\n");
  assert_contains (full, "Trail: late\n");
  assert_lacks (full, "BODY");
}

static void
debug_messages_turn_the_log_on (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = NULL;
  g_autofree char *log = NULL;

  g_log_set_debug_enabled (TRUE);
  client = ferry_http_client_new (f->handle);
  g_log_set_debug_enabled (FALSE);

  log = dup_log (f, client);
  assert_contains (log, "HTTP/1.1 201 from ");
  assert_lacks (log, "SECRET");
}

static FerryHttpClient *
new_named_client (FerryHandle *handle,
                  const char *name)
{
  FerryHttpClient *client = ferry_http_client_new (handle);

  ferry_http_client_add_interceptor (client, sign, (gpointer) name, NULL);
  ferry_http_client_add_interceptor (client, echo_trail, NULL, NULL);
  return client;
}

static void
a_scope_carries_a_client_until_it_closes (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) outer = ferry_scope_new (f->handle);
  g_autoptr (FerryScope) inner = ferry_scope_new (ferry_scope_get_handle (outer));
  FerryHandle *handle = ferry_scope_get_handle (inner);
  g_autoptr (FerryHttpClient) shared = ferry_http_dup_default_client (handle);
  g_autoptr (FerryHttpClient) again = ferry_http_dup_default_client (f->handle);
  g_autoptr (FerryHttpClient) near = new_named_client (handle, "near");
  FerryHttpClient *far = new_named_client (ferry_scope_get_handle (outer), "far");

  assert_ptr_equal (shared, again);
  ferry_http_set_default_client (ferry_scope_get_handle (outer), far);
  g_object_add_weak_pointer (G_OBJECT (far), (gpointer *) &far);
  g_object_unref (far);

  assert_string_equal (text_of (ferry_http_get (handle, NOWHERE)), "far");
  ferry_http_set_default_client (handle, near);
  assert_string_equal (text_of (ferry_http_get (handle, NOWHERE)), "near");
  ferry_http_set_default_client (handle, NULL);
  assert_string_equal (text_of (ferry_http_get (handle, NOWHERE)), "far");
  assert_string_equal (text_of (ferry_http_get (f->handle, nginx_url (NGINX_HTTP, "/hello"))), "hello\n");

  assert_true (ferry_scope_shutdown (outer, 0, FERRY_FOREVER, NULL));
  assert_null (far);
  assert_cancelled (ferry_http_get (handle, NOWHERE));
}

static gpointer
send_typed (gpointer client,
            GError **error)
{
  g_autoptr (FerryHttpRequest) one = ferry_http_request_new ("GET", NOWHERE);

  return ferry_http_client_send (client, one, NULL, error);
}

static void
a_typed_send_waits_where_it_may (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  g_autoptr (FerryHttpClient) client = new_named_client (f->handle, "x");
  g_autoptr (FerryHttpClient) stuck = ferry_http_client_new (ferry_scope_get_handle (scope));
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (GError) error = NULL;
  Event started = { 0 };
  FerryFuture *future;

  for (Place place = IN_TASK; place <= IN_THREAD; place++)
    g_object_unref (FERRY_HTTP_RESPONSE (run_in (place, f->handle, send_typed, client, NULL)));

  ferry_http_client_add_interceptor (stuck, wait_for_ever, &started, NULL);
  assert_null (run_in (IN_MAIN_LOOP, f->handle, send_typed, stuck, &error));
  assert_error (error, FERRY_ERROR, FERRY_ERROR_BLOCKING_REFUSED);
  assert_contains (error->message, "ferry_http_client_send_async()");
  g_clear_error (&error);

  g_cancellable_cancel (cancellable);
  assert_null (ferry_http_client_send (stuck, GET (NOWHERE), cancellable, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);

  /* The client's scope ends a send of another scope's. */
  future = ferry_spawn (f->handle, send_typed, stuck, NULL, g_object_unref);
  iterate_until (started.count == 1);
  ferry_future_unref (ferry_scope_close (scope, 0));
  assert_cancelled (future);
  assert_true (ferry_runtime_shutdown (f->runtime, FERRY_FOREVER, NULL));
  assert_int_equal (started.count, 1);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (the_first_is_outermost_and_changes_only_its_copy),
    TEST_ON_BOTH (it_sees_every_status_and_the_check_comes_last),
    TEST_ON_BOTH (it_runs_once_outside_redirects),
    TEST_ON_MULTI_THREAD (sending_again_closes_the_last_body),
    TEST_ON_BOTH (a_stream_is_sent_once),
    TEST_ON_BOTH (an_answer_serves_every_kind_of_call),
    TEST_ON_BOTH (a_nested_request_enters_after_its_interceptor),
    TEST_ON_BOTH (an_odd_answer_is_put_right),
    TEST_ON_BOTH (limits_and_scopes_reach_into_the_chain),
    TEST (a_request_can_be_read_back),
    TEST_ON_MULTI_THREAD (a_priority_reaches_through_the_chain),
    TEST_ON_MULTI_THREAD (the_log_hides_secrets_unless_asked),
    TEST_ON_MULTI_THREAD (debug_messages_turn_the_log_on),
    TEST_ON_BOTH (a_scope_carries_a_client_until_it_closes),
    TEST_ON_BOTH (a_typed_send_waits_where_it_may),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
