/* SPDX-License-Identifier: MIT */

/* Downloads that resume. As `test-http-resume URL PATH` it is a process that makes one. */

#include "tests/bridge/http/checks.h"

#include <glib/gstdio.h>
#include <utime.h>

#define TAG "ETag: \"1\"\r\n"
#define DATED "Last-Modified: Sun, 06 Nov 1994 08:49:37 GMT\r\n"
#define HALF(fields) "HTTP/1.1 200 OK\r\n" fields "Content-Length: 10\r\n\r\nhello"
#define PART(fields, range, text) "HTTP/1.1 206 Part\r\n" fields "Content-Range: bytes " range "\r\n\r\n" text
#define REST PART (TAG, "5-9/10", "world")
#define OTHER "HTTP/1.1 200 OK\r\nETag: \"2\"\r\n\r\nother file"

/* For a target called "file". */
#define STEM ".download-3b9c358f36f0a31b"

static gboolean
fetch_episode (const char *url,
               GFile *target,
               GError **error)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);
  g_autoptr (FerryHttpResponse) response = NULL;

  ferry_http_request_set_resume (request, TRUE);
  ferry_http_request_set_retries (request, 10, 200);

  response = ferry_await (ferry_http_download (NULL, NULL, request, target), error);
  return response != NULL;
}

static FerryHttpRequest *
resuming (const char *url)
{
  FerryHttpRequest *get = GET (url);

  ferry_http_request_set_resume (get, TRUE);
  return get;
}

static const char *
hidden (GFile *target,
        const char *suffix)
{
  return lasting ("%s/" STEM "%s", folder_of (target), suffix);
}

static guint
get_mode (const char *path)
{
  GStatBuf status;

  assert_int_equal (g_stat (path, &status), 0);
  return status.st_mode & 0777;
}

static gboolean
has_saved_half (GFile *target)
{
  g_autofree char *text = NULL;

  return g_file_get_contents (hidden (target, ".state"), &text, NULL, NULL) && strstr (text, "00005\n") != NULL;
}

/* Leaves "hello" beside a new target. */
static GFile *
new_cut_download (Fixture *f,
                  Script *script,
                  const char *reply)
{
  GFile *target = new_target ();

  script_add (script, reply, THEN_CLOSE);
  assert_http_error (ferry_http_download (f->handle, NULL, resuming (script_get_url (script)), target), TRUNCATED);
  return target;
}

static void
note_progress (gint64 sent,
               gint64 send_total,
               gint64 received,
               gint64 receive_total,
               gpointer latest)
{
  *(gint64 *) latest = received * 100 + receive_total;
}

static void
test_after_a_cancel (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) target = new_target ();
  FerryHttpRequest *get = resuming (script_get_url (script));
  FerryFuture *future;
  gint64 progress = 0;

  g_unlink (g_file_peek_path (target));
  script_add (script, HALF (TAG), THEN_STALL);
  future = ferry_http_download (f->handle, NULL, get, target);
  iterate_until (has_saved_half (target));
  ferry_future_cancel (future);
  assert_cancelled (future);
  assert_contains (script_get_request (script, 0), "Accept-Encoding: identity\r\n");
  assert_int_equal (get_mode (hidden (target, ".part")), 0600);
  assert_int_equal (get_mode (hidden (target, ".state")), 0600);

  script_add (script, REST, THEN_CLOSE);
  ferry_http_request_set_progress_func (get, note_progress, &progress, NULL);
  assert_int_equal (ferry_http_response_get_status (response_of (ferry_http_download (f->handle, NULL, get, target))), 206);
  assert_contains (script_get_request (script, 1), "Range: bytes=5-\r\nIf-Range: \"1\"\r\n");
  assert_only_file (target, "helloworld");
  assert_int_equal (get_mode (g_file_peek_path (target)), 0640);
  iterate_until (progress == 1010);
}

static void
test_after_a_kill (void **state)
{
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) target = new_target ();
  GPid child;

  script_add (script, HALF (TAG), THEN_STALL);
  script_add (script, REST, THEN_CLOSE);
  child = spawn_self (script_get_url (script), g_file_peek_path (target), NULL);
  iterate_until (has_saved_half (target));
  assert_true (kill_child (child));

  assert_true (fetch_episode (script_get_url (script), target, NULL));
  assert_only_file (target, "helloworld");
}

static void
test_by_itself_with_retries (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) target = new_target ();
  FerryHttpRequest *get = resuming (script_get_url (script));

  /* The size is not known at first, and then the server gives less than it is asked for. */
  script_add (script, "HTTP/1.1 200 OK\r\n" TAG "Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n", THEN_CLOSE);
  script_add (script, PART (TAG "Content-Length: 8\r\n", "2-9/10", "l"), THEN_CLOSE);
  script_add (script, PART (TAG, "3-4/10", "lo"), THEN_CLOSE);
  script_add (script, REST, THEN_CLOSE);

  ferry_http_request_set_retries (get, 1, 1);
  assert_http_error (ferry_http_download (f->handle, NULL, get, target), TRUNCATED);
  assert_int_equal (script_get_requests (script)->count, 2);
  response_of (ferry_http_download (f->handle, NULL, resuming (script_get_url (script)), target));
  assert_only_file (target, "helloworld");
}

static FerryHttpResponse *
sign (FerryHttpRequest *request,
      FerryHttpChain *next,
      gpointer data,
      GError **error)
{
  return ferry_http_request_set_bearer_auth (request, "t0ken", error) ? ferry_http_chain_send (next, request, error) : NULL;
}

static void
test_through_an_interceptor_a_jar_and_a_cache (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) target = new_target ();
  FerryHttpRequest *get = resuming (script_get_url (script));

  ferry_http_client_add_interceptor (client, sign, NULL, NULL);
  ferry_http_client_set_cookie_file (client, scratch_file ("cookies.txt"));
  ferry_http_client_set_cache (client, scratch_file ("cache"), 1000000);
  ferry_http_request_set_retries (get, 1, 1);
  script_add (script, HALF (TAG "Cache-Control: max-age=60\r\nSet-Cookie: a=1; Max-Age=60\r\n"), THEN_CLOSE);
  script_add (script, REST, THEN_CLOSE);

  response_of (ferry_http_download (f->handle, client, get, target));
  assert_only_file (target, "helloworld");
  assert_contains (script_get_request (script, 1), "Bearer t0ken");
  assert_contains (script_get_request (script, 1), "Cookie: a=1");
}

static void
test_with_real_servers (void **state)
{
  const char *urls[] = { nginx_url (NGINX_HTTP, "/files/big"), nginx_url (NGINX_HTTPS, "/gzip/big"), apache_url (TRUE, "/files/big") };
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  g_autoptr (GBytes) noise = new_noise (1500000);

  /* Apache's tag is weak for a second after a change. */
  publish_file ("big", noise);
  assert_int_equal (g_utime (nginx_file ("files/big"), &(struct utimbuf){ 1500000000, 1500000000 }), 0);

  for (gsize i = 0; i < G_N_ELEMENTS (urls); i++)
    {
      g_autoptr (GFile) target = new_target ();
      g_autoptr (GBytes) saved = NULL;
      g_autoptr (GError) error = NULL;

      limit_file_size (1000000);
      assert_null (ferry_await (ferry_http_download (f->handle, client, resuming (urls[i]), target), &error));
      limit_file_size (G_MAXUINT64);
      assert_contains (error->message, "Cannot download to");
      saved = g_file_load_bytes (target, NULL, NULL, NULL);
      assert_string_equal (g_bytes_get_data (saved, NULL), "old");
      g_clear_pointer (&saved, g_bytes_unref);

      assert_int_equal (ferry_http_response_get_status (response_of (ferry_http_download (f->handle, client, resuming (urls[i]), target))), 206);
      saved = g_file_load_bytes (target, NULL, NULL, NULL);
      assert_bytes_equal (saved, noise);
      assert_int_equal (count_files (folder_of (target)), 1);
    }
}

static void
test_two_versions_are_never_joined (void **state)
{
  static const char *const replies[] = {
    OTHER,
    PART ("ETag: \"2\"\r\n", "5-9/10", "WORLD"),
    PART ("ETag: W/\"1\"\r\n", "5-9/10", "WORLD"),
    PART ("", "5-9/10", "WORLD"),
    PART (TAG, "5-10/11", "WORLD!"),
    PART (TAG, "4-9/10", "OWORLD"),
    PART (TAG, "5-9/10", "WORLD AND MORE"),
    PART (TAG, "5-9/10", ""),
    PART (TAG "Content-Encoding: unknown\r\n", "5-9/10", "WORLD"),
    "HTTP/1.1 206 Part\r\n" TAG "\r\nWORLD",
    "HTTP/1.1 416 Too Far\r\n\r\n",
  };
  Fixture *f = *state;

  for (gsize i = 0; i < G_N_ELEMENTS (replies); i++)
    {
      g_autoptr (Script) script = script_new ();
      g_autoptr (GFile) target = new_cut_download (f, script, HALF (TAG));

      script_add (script, replies[i], THEN_CLOSE);
      script_add (script, OTHER, THEN_CLOSE);
      response_of (ferry_http_download (f->handle, NULL, resuming (script_get_url (script)), target));
      assert_only_file (target, "other file");
    }
}

static void
test_tag_holds_for_one_url (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) target = new_cut_download (f, script, HALF (TAG));

  script_add (script, "HTTP/1.1 302 Found\r\nLocation: /newer\r\n\r\n", THEN_CLOSE);
  script_add (script, REST, THEN_CLOSE);
  script_add (script, HALF (TAG), THEN_CLOSE);
  assert_http_error (ferry_http_download (f->handle, NULL, resuming (script_get_url (script)), target), TRUNCATED);
  assert_lacks (script_get_request (script, 3), "Range");

  script_add (script, OTHER, THEN_CLOSE);
  response_of (ferry_http_download (f->handle, NULL, resuming (lasting ("%s?other", script_get_url (script))), target));
  assert_lacks (script_get_request (script, 4), "Range");
}

static void
test_only_a_strong_validator_serves (void **state)
{
  static const char *const weak[] = {
    HALF (""),
    HALF ("ETag: W/\"1\"\r\n" DATED "Date: Mon, 07 Nov 1994 08:49:37 GMT\r\n"),
    HALF (DATED "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n"),
    "HTTP/1.1 200 OK\r\n" TAG "Content-Encoding: deflate\r\n\r\n\xcb\x48\xcd\xc9\xc9",
  };
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) target = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (weak); i++)
    {
      target = new_cut_download (f, script, weak[i]);
      assert_only_file (target, "old");
      g_clear_object (&target);
    }

  target = new_cut_download (f, script, HALF (DATED "Date: Mon, 07 Nov 1994 08:49:37 GMT\r\n"));
  script_add (script, PART (DATED, "5-9/10", "world"), THEN_CLOSE);
  response_of (ferry_http_download (f->handle, NULL, resuming (script_get_url (script)), target));
  assert_only_file (target, "helloworld");
}

static void
test_damage_costs_a_new_start (void **state)
{
  static const char *const damage[][2] = {
    { ".part", "hellO" },
    { ".part", "hell" },
    { ".state", "" },
    { ".state", "\xff[junk" },
    { ".state", "[Ferry Download]\nVersion=2\n" },
  };
  Fixture *f = *state;

  for (gsize i = 0; i < G_N_ELEMENTS (damage); i++)
    {
      g_autoptr (Script) script = script_new ();
      g_autoptr (GFile) target = new_cut_download (f, script, HALF (TAG));

      write_file (hidden (target, damage[i][0]), damage[i][1]);
      script_add (script, OTHER, THEN_CLOSE);
      response_of (ferry_http_download (f->handle, NULL, resuming (script_get_url (script)), target));
      assert_lacks (script_get_request (script, 1), "Range");
      assert_only_file (target, "other file");
    }
}

static void
test_sample_resumes (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (Script) proxy = script_new ();
  g_autoptr (GFile) target = new_target ();
  g_autofree char *record = NULL;
  g_autofree char *part = NULL;

  /* A kill may leave bytes that the record does not count. */
  assert_true (g_file_get_contents (SAMPLES "/download-1/" STEM ".state", &record, NULL, NULL));
  assert_true (g_file_get_contents (SAMPLES "/download-1/" STEM ".part", &part, NULL, NULL));
  write_file (hidden (target, ".state"), record);
  write_file (hidden (target, ".part"), lasting ("%s, and more than that", part));

  script_add (proxy, REST, THEN_CLOSE);
  ferry_http_client_set_proxy (client, script_get_url (proxy));
  response_of (ferry_http_download (f->handle, client, resuming ("http://files.example.test/file"), target));
  assert_only_file (target, "helloworld");
}

static void
test_what_is_kept_can_be_measured (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) target = new_cut_download (f, script, HALF (TAG));
  g_autoptr (GFile) damaged = new_cut_download (f, script, HALF (TAG));
  g_autoptr (GFile) remote = g_file_new_for_uri ("resource:///file");
  g_autoptr (GCancellable) cancelled = g_cancellable_new ();
  const char *url = script_get_url (script);
  gint64 total;

  assert_int_equal (ferry_http_measure_download (target, url, &total, NULL), 5);
  assert_int_equal (total, 10);

  g_cancellable_cancel (cancelled);
  write_file (hidden (damaged, ".part"), "jello");
  assert_int_equal (ferry_http_measure_download (target, url, NULL, cancelled), 0);
  assert_int_equal (ferry_http_measure_download (target, lasting ("%s/other", url), NULL, NULL), 0);
  assert_int_equal (ferry_http_measure_download (remote, url, NULL, NULL), 0);
  assert_int_equal (ferry_http_measure_download (damaged, url, &total, NULL), 0);
  assert_int_equal (total, -1);

  script_add (script, REST, THEN_CLOSE);
  response_of (ferry_http_download (f->handle, NULL, resuming (url), target));
  assert_only_file (target, "helloworld");
  assert_int_equal (ferry_http_measure_download (target, url, NULL, NULL), 0);
}

static void
test_what_is_kept_can_go (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) discarded = new_cut_download (f, script, HALF (TAG));
  g_autoptr (GFile) replaced = new_cut_download (f, script, HALF (TAG));

  script_add (script, "HTTP/1.1 503 Busy\r\n\r\n", THEN_CLOSE);
  assert_http_error (ferry_http_download (f->handle, NULL, resuming (script_get_url (script)), discarded), STATUS);
  assert_true (has_saved_half (discarded));
  assert_true (ferry_http_discard_download (discarded, NULL));
  assert_only_file (discarded, "old");

  script_add (script, OTHER, THEN_CLOSE);
  response_of (ferry_http_download (f->handle, NULL, GET (script_get_url (script)), replaced));
  assert_only_file (replaced, "other file");
}

static void
test_two_downloads_to_one_target (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  g_autoptr (GFile) target = new_target ();
  g_autoptr (GBytes) saved = NULL;
  g_autoptr (GError) error = NULL;
  FerryHttpRequest *get = resuming (script_get_url (script));

  script_add (script, HALF (TAG), THEN_STALL);
  ferry_future_unref (ferry_http_download (ferry_scope_get_handle (scope), NULL, get, target));
  iterate_until (has_saved_half (target));
  assert_false (ferry_http_discard_download (target, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_BUSY);

  script_add (script, REST, THEN_CLOSE);
  script_add (script, OTHER, THEN_CLOSE);
  response_of (ferry_http_download (f->handle, NULL, get, target));
  saved = g_file_load_bytes (target, NULL, NULL, NULL);
  assert_string_equal (g_bytes_get_data (saved, NULL), "other file");

  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  assert_true (has_saved_half (target));
}

int
main (int argc,
      char **argv)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (test_after_a_cancel),
    TEST_ON_BOTH (test_by_itself_with_retries),
    TEST_ON_MULTI_THREAD (test_through_an_interceptor_a_jar_and_a_cache),
    TEST_ON_MULTI_THREAD (test_with_real_servers),
    TEST_ON_MULTI_THREAD (test_two_versions_are_never_joined),
    TEST_ON_MULTI_THREAD (test_tag_holds_for_one_url),
    TEST_ON_MULTI_THREAD (test_only_a_strong_validator_serves),
    TEST_ON_MULTI_THREAD (test_damage_costs_a_new_start),
    TEST_ON_MULTI_THREAD (test_sample_resumes),
    TEST_ON_MULTI_THREAD (test_what_is_kept_can_be_measured),
    TEST_ON_MULTI_THREAD (test_what_is_kept_can_go),
    TEST_ON_MULTI_THREAD (test_two_downloads_to_one_target),
    TEST (test_after_a_kill),
  };
  g_autoptr (GFile) target = argc > 2 ? g_file_new_for_path (argv[2]) : NULL;

  if (target != NULL)
    return !fetch_episode (argv[1], target, NULL);

  umask (027);
  return cmocka_run_group_tests (tests, NULL, NULL);
}
