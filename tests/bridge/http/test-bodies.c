/* SPDX-License-Identifier: MIT */

/* Opened bodies, events, uploads, downloads, progress and the asynchronous forms. */

#include "tests/bridge/http/checks.h"

#include <glib/gstdio.h>

#define EVENT_HEAD "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream; charset=utf-8\r\n\r\n"
#define HALF_A_REPLY "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhello"

/* Sends the second half of its reply when the Event happens. */
static ScriptEnding
reply_in_halves (int fd,
                 gpointer event)
{
  script_say (fd, HALF_A_REPLY);
  event_wait (event, 1);
  script_say (fd, "world");
  return THEN_CLOSE;
}

static gpointer
read_chunk (gpointer response,
            GError **error)
{
  return ferry_http_response_read (response, error);
}

static gpointer
read_stream (gpointer response,
             GError **error)
{
  return g_input_stream_read_bytes (ferry_http_response_get_stream (response), 100, NULL, error);
}

static void
assert_chunk (GBytes *chunk,
              const char *text)
{
  assert_non_null (chunk);
  assert_int_equal (g_bytes_get_size (chunk), strlen (text));
  assert_memory_equal (g_bytes_get_data (chunk, NULL), text, strlen (text));
  g_bytes_unref (chunk);
}

static void
assert_refused (Fixture *f,
                Place place,
                FerryFunc func,
                FerryHttpResponse *response)
{
  g_autoptr (GError) error = NULL;

  assert_null (run_in (place, f->handle, func, response, &error));
  assert_error (error, FERRY_ERROR, FERRY_ERROR_BLOCKING_REFUSED);
}

static void
test_body_is_read_as_it_arrives (void **state)
{
  Fixture *f = *state;
  Event go_on = { 0 };
  g_autoptr (Script) script = script_new ();
  g_autoptr (GError) error = NULL;
  FerryHttpResponse *response;

  script_add_func (script, reply_in_halves, &go_on);
  response = response_of (ferry_http_open (f->handle, NULL, GET (script_get_url (script))));
  assert_null (ferry_http_response_get_body (response));
  assert_refused (f, IN_MAIN_LOOP, read_chunk, response);
  assert_refused (f, IN_TASK, read_stream, response);
  assert_chunk (run_in (IN_TASK, f->handle, read_chunk, response, NULL), "hello");

  event_signal (&go_on);
  assert_chunk (run_in (IN_JOB, f->handle, read_stream, response, NULL), "world");
  assert_null (ferry_http_response_read (response, &error));
  assert_no_error (error);
}

static void
test_chunks_outlast_their_response (void **state)
{
  Fixture *f = *state;
  g_autoptr (GBytes) noise = new_noise (5000000);
  g_autoptr (GPtrArray) kept = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_autoptr (GByteArray) whole = g_byte_array_new ();
  g_autoptr (GError) error = NULL;
  FerryHttpResponse *response;
  GBytes *chunk;

  assert_true (g_file_set_contents (nginx_file ("files/chunks"), g_bytes_get_data (noise, NULL), 5000000, NULL));
  response = ferry_await (ferry_http_open (f->handle, NULL, GET (nginx_url (NGINX_HTTP, "/files/chunks"))), NULL);
  assert_non_null (response);

  /* Every other chunk is given back at once, so that its memory serves for later ones. */
  while ((chunk = ferry_http_response_read (response, &error)) != NULL)
    {
      g_ptr_array_add (kept, kept->len % 2 ? g_bytes_ref (chunk) : g_bytes_new (g_bytes_get_data (chunk, NULL), g_bytes_get_size (chunk)));
      g_bytes_unref (chunk);
    }
  g_object_unref (response);
  assert_no_error (error);

  for (guint i = 0; i < kept->len; i++)
    g_byte_array_append (whole, g_bytes_get_data (kept->pdata[i], NULL), g_bytes_get_size (kept->pdata[i]));
  assert_int_equal (whole->len, 5000000);
  assert_int_equal (memcmp (whole->data, g_bytes_get_data (noise, NULL), whole->len), 0);
}

static void
store_result (GObject *source,
              GAsyncResult *result,
              gpointer slot)
{
  g_set_object ((GAsyncResult **) slot, result);
}

static GAsyncResult *
wait_for_result (GAsyncResult **slot)
{
  iterate_until (*slot != NULL);
  return *slot;
}

static void
test_async_forms (void **state)
{
  Fixture *f = *state;
  Event go_on = { 0 };
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (FerryHttpResponse) response = NULL;
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (GError) error = NULL;
  GInputStream *stream;

  script_add_func (script, reply_in_halves, &go_on);
  ferry_http_client_open_async (client, GET (script_get_url (script)), NULL, store_result, &result);
  response = ferry_http_client_open_finish (client, wait_for_result (&result), NULL);
  g_clear_object (&result);

  ferry_http_response_read_async (response, NULL, store_result, &result);
  assert_chunk (ferry_http_response_read_finish (response, wait_for_result (&result), NULL), "hello");
  g_clear_object (&result);

  /* A cancelled read loses nothing. */
  ferry_http_response_read_async (response, cancellable, store_result, &result);
  g_cancellable_cancel (cancellable);
  assert_null (ferry_http_response_read_finish (response, wait_for_result (&result), &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  g_clear_object (&result);

  event_signal (&go_on);
  stream = ferry_http_response_get_stream (response);
  g_input_stream_read_bytes_async (stream, 100, G_PRIORITY_DEFAULT, NULL, store_result, &result);
  assert_chunk (g_input_stream_read_bytes_finish (stream, wait_for_result (&result), NULL), "world");
  g_clear_object (&result);
  g_clear_object (&response);

  script_add (script, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: x\n\n", THEN_CLOSE);
  ferry_http_client_send_async (client, request ("GET", script_get_url (script)), NULL, store_result, &result);
  response = ferry_http_client_send_finish (client, wait_for_result (&result), NULL);
  g_clear_object (&result);

  ferry_http_response_read_event_async (response, NULL, store_result, &result);
  {
    g_autoptr (FerryHttpEvent) event = ferry_http_response_read_event_finish (response, wait_for_result (&result), NULL);

    assert_string_equal (ferry_http_event_get_data (event), "x");
  }
}

static void
test_releasing_or_closing_ends_the_transfer (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  FerryHttpRequest *get = GET (script_get_url (script));
  g_autoptr (GError) error = NULL;
  FerryHttpResponse *response;

  script_add (script, HALF_A_REPLY, THEN_STALL);
  g_object_unref (ferry_await (ferry_http_open (f->handle, NULL, get), NULL));
  event_wait (script_get_hang_ups (script), 1);

  ferry_future_unref (ferry_http_open (f->handle, NULL, get));
  event_wait (script_get_hang_ups (script), 2);

  g_input_stream_close (ferry_http_response_get_stream (response_of (ferry_http_open (f->handle, NULL, get))), NULL, NULL);
  event_wait (script_get_hang_ups (script), 3);

  response = response_of (ferry_http_open (ferry_scope_get_handle (scope), NULL, get));
  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  event_wait (script_get_hang_ups (script), 4);
  assert_int_equal (drain (response, &error), 0);
  assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
}

static void
test_slow_reader_is_no_stall (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autofree char *text = g_strnfill (3000000, 'x');
  g_autofree char *reply = g_strconcat ("HTTP/1.1 200 OK\r\n\r\n", text, NULL);
  FerryHttpRequest *get = GET (script_get_url (script));
  guint64 size = 0;

  /* On a slow machine the server itself may stall, but not for every limit. */
  script_add (script, reply, THEN_CLOSE);
  for (gint64 ms = 50; size != 3000000 && ms < 10000; ms *= 4)
    {
      g_autoptr (FerryHttpResponse) response = NULL;

      ferry_http_request_set_timeout (get, FERRY_HTTP_TIMEOUT_STALL, ms);
      response = ferry_await (ferry_http_open (f->handle, NULL, get), NULL);
      ferry_await (ferry_sleep (f->handle, 2 * ms), NULL);
      size = response != NULL ? drain (response, NULL) : 0;
    }

  assert_int_equal (size, 3000000);
}

static void
test_events (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GString) reply = g_string_new (EVENT_HEAD);
  g_autoptr (FerryReceiver) events = NULL;
  FerryFuture *listening;
  gpointer event;
  int count = 0;

  for (int i = 0; i < 100; i++)
    g_string_append_printf (reply, "event: tick\ndata: %d\n\n", i);
  script_add (script, reply->str, THEN_CLOSE);

  listening = ferry_http_listen (f->handle, NULL, GET (script_get_url (script)), &events);
  for (; ferry_receiver_recv (events, &event, NULL); count++)
    {
      assert_string_equal (ferry_http_event_get_name (event), "tick");
      assert_string_equal (ferry_http_event_get_data (event), lasting ("%d", count));
      ferry_http_event_unref (event);
    }

  assert_int_equal (count, 100);
  assert_int_equal (ferry_http_response_get_status (response_of (listening)), 200);
  assert_contains (script_get_request (script, 0), "Accept: text/event-stream");
}

static void
test_events_end_with_the_receiver (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryReceiver *events;
  FerryFuture *listening;
  gpointer event;

  script_add (script, EVENT_HEAD "data: one\n\n", THEN_STALL);
  listening = ferry_http_listen (f->handle, NULL, GET (script_get_url (script)), &events);
  assert_true (ferry_receiver_recv (events, &event, NULL));
  ferry_http_event_unref (event);

  ferry_receiver_unref (events);
  assert_cancelled (listening);
  event_wait (script_get_hang_ups (script), 1);
}

static void
test_bad_event_streams (void **state)
{
  static const FerryHttpError codes[] = { FERRY_HTTP_ERROR_PROTOCOL, FERRY_HTTP_ERROR_TOO_LARGE, FERRY_HTTP_ERROR_STATUS };
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *get = GET (script_get_url (script));

  script_add (script, HALF_A_REPLY, THEN_STALL);
  script_add (script, EVENT_HEAD "data: a line that has no end", THEN_STALL);
  script_add (script, "HTTP/1.1 401 No\r\n\r\n", THEN_CLOSE);
  ferry_http_request_set_max_event_size (get, 8);

  for (gsize i = 0; i < G_N_ELEMENTS (codes); i++)
    {
      g_autoptr (FerryReceiver) events = NULL;
      gpointer event;

      assert_error (error_of (ferry_http_listen (f->handle, NULL, get, &events)), FERRY_HTTP_ERROR, codes[i]);
      assert_false (ferry_receiver_recv (events, &event, NULL));
    }
}

static void
test_download (void **state)
{
  Fixture *f = *state;
  const char *folder = scratch_file (lasting ("downloads-%d", f->current_thread));
  g_autoptr (GFile) target = g_file_new_build_filename (folder, "target", NULL);
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *get = GET (script_get_url (script));
  g_autoptr (GAsyncResult) result = NULL;
  FerryFuture *stalled;
  GStatBuf status;

  script_add (script, HALF_A_REPLY, THEN_STALL);
  assert_error (error_of (ferry_http_download (f->handle, NULL, get, target)), G_IO_ERROR, G_IO_ERROR_NOT_FOUND);

  g_mkdir (folder, 0700);
  script_add (script, HALF_A_REPLY, THEN_CLOSE);
  assert_http_error (ferry_http_download (f->handle, NULL, get, target), TRUNCATED);
  assert_int_equal (count_files (folder), 0);

  script_add (script, "HTTP/1.1 200 OK\r\n\r\nfirst", THEN_CLOSE);
  assert_string_equal (text_of (ferry_http_download (f->handle, NULL, get, target)), "");
  assert_only_file (target, "first");

  script_add (script, HALF_A_REPLY, THEN_STALL);
  stalled = ferry_http_download (f->handle, NULL, get, target);
  iterate_until (is_writing_in (getpid (), folder));
  ferry_future_cancel (stalled);
  assert_cancelled (stalled);
  assert_only_file (target, "first");

  script_add (script, "HTTP/1.1 404 No\r\n\r\nmissing", THEN_CLOSE);
  ferry_http_request_set_check_status (get, FALSE);
  assert_string_equal (text_of (ferry_http_download (f->handle, NULL, get, target)), "missing");
  assert_only_file (target, "first");

  g_chmod (g_file_peek_path (target), 0750);
  script_add (script, REPLY_OK, THEN_CLOSE);
  ferry_http_client_download_async (client, get, target, NULL, store_result, &result);
  g_object_unref (ferry_http_client_download_finish (client, wait_for_result (&result), NULL));
  assert_only_file (target, "ok");
  assert_int_equal (g_stat (g_file_peek_path (target), &status), 0);
  assert_int_equal (status.st_mode & 0777, 0750);
}

static void
test_download_that_is_cancelled_too_late (void **state)
{
  Fixture *f = *state;
  g_autoptr (GFile) target = g_file_new_for_path (scratch_file (lasting ("late-%d", f->current_thread)));
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryHttpResponse) response = NULL;
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (GError) error = NULL;

  script_add (script, REPLY_OK, THEN_CLOSE);
  ferry_http_client_download_async (client, GET (script_get_url (script)), target, cancellable, store_result, &result);
  iterate_until (g_file_query_exists (target, NULL));

  /* An error would say that the target is as it was. */
  g_cancellable_cancel (cancellable);
  response = ferry_http_client_download_finish (client, wait_for_result (&result), &error);
  assert_no_error (error);
  assert_non_null (response);
}

static void
test_upload_sources (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) file = g_file_new_for_path (scratch_file ("upload"));
  g_autoptr (GInputStream) stream = g_memory_input_stream_new_from_data ("short", 5, NULL);
  FerryHttpRequest *put = request ("PUT", script_get_url (script));

  script_add (script, REPLY_OK, THEN_KEEP);
  ferry_http_request_set_body_file (put, NULL, file);
  assert_error (error_of (ferry_http_send (f->handle, NULL, put)), G_IO_ERROR, G_IO_ERROR_NOT_FOUND);

  write_file (g_file_peek_path (file), "");
  response_of (ferry_http_send (f->handle, NULL, put));
  assert_contains (script_get_request (script, 0), "Content-Length: 0\r\n");

  ferry_http_request_set_body_stream (put, NULL, stream, 6);
  assert_http_error (ferry_http_send (f->handle, NULL, put), INVALID_REQUEST);
}

static void
test_upload_that_waits_for_its_source (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);

  for (NginxPort port = NGINX_HTTP; port <= NGINX_HTTPS; port++)
    for (int is_cancelled = 0; is_cancelled <= 1; is_cancelled++)
      {
        FerryHttpRequest *post = request ("POST", nginx_url (port, "/echo"));
        g_autoptr (GInputStream) stream = NULL;
        g_autoptr (FerrySender) sender = NULL;
        FerryReceiver *receiver;
        FerryFuture *future;

        ferry_channel_new (1, (GDestroyNotify) g_bytes_unref, &sender, &receiver);
        stream = ferry_input_stream_new (f->handle, receiver);
        ferry_http_request_set_body_stream (post, NULL, stream, -1);
        future = ferry_http_send (f->handle, client, post);

        for (int i = 0; i < 3; i++)
          {
            assert_true (ferry_sender_send (sender, g_bytes_new_static ("ab", 2), NULL));
            ferry_await (ferry_sleep (f->handle, 5), NULL);
          }

        if (is_cancelled)
          {
            ferry_future_cancel (future);
            assert_cancelled (future);
            continue;
          }

        g_clear_pointer (&sender, ferry_sender_unref);
        assert_string_equal (text_of (future), "ababab");
      }
}

static gpointer
block_on_upload (gpointer put,
                 GError **error)
{
  return ferry_block_on (NULL, ferry_http_send (NULL, NULL, put), error);
}

static void
test_upload_from_a_full_pool (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) file = g_file_new_for_path (scratch_file ("full-pool"));
  FerryHttpRequest *put = request ("PUT", script_get_url (script));

  fixture_configure (f, "max-blocking-threads", 1);
  script_add (script, REPLY_OK, THEN_KEEP);
  write_file (g_file_peek_path (file), "content");
  ferry_http_request_set_body_file (put, NULL, file);
  assert_string_equal (text_of (ferry_spawn_blocking (f->handle, block_on_upload, put, NULL, g_object_unref)), "ok");
}

typedef struct
{
  Event freed;
  guint n_reports;
  gint64 latest[4];
} Progress;

static void
on_progress (gint64 sent,
             gint64 send_total,
             gint64 received,
             gint64 receive_total,
             gpointer data)
{
  Progress *self = data;

  g_assert_true (g_main_context_is_owner (NULL));
  self->n_reports++;
  memcpy (self->latest, (gint64[]){ sent, send_total, received, receive_total }, sizeof self->latest);
}

static void
test_progress (void **state)
{
  Fixture *f = *state;
  Event go_on = { 0 };
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *post = ferry_http_request_new ("POST", script_get_url (script));
  Progress progress = { 0 };
  FerryFuture *future;
  guint n_reports;

  script_add_func (script, reply_in_halves, &go_on);
  ferry_http_request_set_progress_func (post, on_progress, &progress, event_signal);
  future = ferry_http_open (f->handle, NULL, post);
  iterate_until (progress.latest[2] == 5);
  assert_int_equal (progress.latest[3], 10);
  event_signal (&go_on);
  iterate_until (progress.latest[2] == 10);
  ferry_future_unref (future);
  event_wait (script_get_hang_ups (script), 1);

  /* While the home does not run, reports replace each other. */
  n_reports = progress.n_reports;
  script_add (script, REPLY_OK, THEN_CLOSE);
  set_text_body (post, NULL, "payload");
  response_of (ferry_http_send (f->handle, NULL, post));
  g_object_unref (post);
  iterate_until (progress.freed.count == 1);

  assert_memory_equal (progress.latest, ((gint64[]){ 7, 7, 2, 2 }), sizeof progress.latest);
  if (!f->current_thread)
    assert_int_equal (progress.n_reports, n_reports + 1);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (test_body_is_read_as_it_arrives),
    TEST_ON_BOTH (test_chunks_outlast_their_response),
    TEST_ON_BOTH (test_async_forms),
    TEST_ON_BOTH (test_releasing_or_closing_ends_the_transfer),
    TEST_ON_MULTI_THREAD (test_slow_reader_is_no_stall),
    TEST_ON_BOTH (test_events),
    TEST_ON_BOTH (test_events_end_with_the_receiver),
    TEST_ON_MULTI_THREAD (test_bad_event_streams),
    TEST_ON_BOTH (test_download),
    TEST_ON_BOTH (test_download_that_is_cancelled_too_late),
    TEST_ON_MULTI_THREAD (test_upload_sources),
    TEST_ON_MULTI_THREAD (test_upload_that_waits_for_its_source),
    TEST_ON_MULTI_THREAD (test_upload_from_a_full_pool),
    TEST_ON_BOTH (test_progress),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
