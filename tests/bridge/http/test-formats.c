/* SPDX-License-Identifier: MIT */

/* No byte is lost or changed: codings, charsets, headers, URLs and ranges as servers really send them. */

#include "tests/bridge/http/checks.h"

#include <dlfcn.h>

#define BYTES(text) g_bytes_new_static (text, sizeof (text) - 1)

/* Each is "hello". */
#define RAW_DEFLATE "\xcb\x48\xcd\xc9\xc9\x07\x00"
#define BROTLI "\x0b\x02\x80hello\x03"
#define ZSTD "\x28\xb5\x2f\xfd\x20\x05\x29\x00\x00hello"

/* Takes @body. */
static void
add_reply (Script *script,
           const char *status_and_fields,
           GBytes *body)
{
  GString *reply = g_string_new (NULL);

  g_string_printf (reply, "HTTP/1.1 %s\r\nContent-Length: %zu\r\n\r\n", status_and_fields, g_bytes_get_size (body));
  g_string_append_len (reply, g_bytes_get_data (body, NULL), (gssize) g_bytes_get_size (body));
  script_add_bytes (script, g_string_free_to_bytes (reply), THEN_KEEP);
  g_bytes_unref (body);
}

static void
add_redirect (Script *script,
              const char *location)
{
  add_reply (script, lasting ("302 Found\r\nLocation: %s", location), BYTES (""));
}

/* Takes @bytes. */
static GBytes *
gzip (GBytes *bytes)
{
  g_autoptr (GZlibCompressor) zlib = g_zlib_compressor_new (G_ZLIB_COMPRESSOR_FORMAT_GZIP, 1);
  gsize room = g_bytes_get_size (bytes) * 2 + 100;
  char *packed = g_malloc (room);
  gsize used, made;

  assert_int_equal (g_converter_convert (G_CONVERTER (zlib), g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), packed, room,
                                         G_CONVERTER_INPUT_AT_END, &used, &made, NULL),
                    G_CONVERTER_FINISHED);
  g_bytes_unref (bytes);
  return g_bytes_new_take (packed, made);
}

static GBytes *
read_all (FerryHttpResponse *response)
{
  g_autoptr (GOutputStream) memory = g_memory_output_stream_new_resizable ();
  g_autoptr (GError) error = NULL;

  g_output_stream_splice (memory, ferry_http_response_get_stream (response), G_OUTPUT_STREAM_SPLICE_CLOSE_TARGET, NULL, &error);
  assert_no_error (error);
  return g_memory_output_stream_steal_as_bytes (G_MEMORY_OUTPUT_STREAM (memory));
}

/* Takes @body and @expected. A download reads as an opened body does. */
static void
assert_decodes (Fixture *f,
                const char *coding,
                GBytes *body,
                GBytes *expected)
{
  g_autoptr (Script) script = script_new ();
  g_autoptr (GBytes) streamed = NULL;

  add_reply (script, lasting ("200 OK\r\nContent-Encoding: %s", coding), body);
  assert_bytes_equal (ferry_http_response_get_body (response_of (ferry_http_get (f->handle, script_get_url (script)))), expected);
  streamed = read_all (response_of (ferry_http_open (f->handle, NULL, GET (script_get_url (script)))));
  assert_bytes_equal (streamed, expected);
  g_bytes_unref (expected);
}

static void
test_deflate_with_no_header (void **state)
{
  assert_decodes (*state, "deflate", BYTES (RAW_DEFLATE), BYTES ("hello"));
}

static void
test_several_codings (void **state)
{
  assert_decodes (*state, "gzip, gzip", gzip (gzip (new_noise (300000))), new_noise (300000));
  assert_decodes (*state, "Deflate,identity\r\nContent-Encoding: x-gzip", gzip (BYTES (RAW_DEFLATE)), BYTES ("hello"));
}

static void
assert_cut_short (Fixture *f,
                  const char *coding,
                  GBytes *body)
{
  g_autoptr (Script) script = script_new ();

  add_reply (script, lasting ("200 OK\r\nContent-Encoding: %s", coding), body);
  assert_http_error (ferry_http_get (f->handle, script_get_url (script)), TRUNCATED);
}

static void
test_brotli (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = NULL;
  g_autoptr (GBytes) text = NULL;
  FerryHttpResponse *response;

  harness_require (HAVE_BROTLI, "a build with Brotli");

  assert_decodes (f, "br", BYTES (BROTLI), BYTES ("hello"));
  assert_cut_short (f, "br", g_bytes_new_static (BROTLI, 6));

  client = new_trusting_client (f);
  text = g_bytes_new_take (g_strnfill (2000000, 'x'), 2000000);
  publish_file ("brotli", text);
  response = response_of (ferry_http_send (f->handle, client, GET (apache_url (TRUE, "/br/brotli"))));
  assert_string_equal (ferry_http_response_get_header (response, "Content-Encoding"), "br");
  assert_bytes_equal (ferry_http_response_get_body (response), text);
}

static void
test_zstd (void **state)
{
  harness_require (HAVE_ZSTD, "a build with Zstandard");

  assert_decodes (*state, "zstd", BYTES (ZSTD ZSTD), BYTES ("hellohello"));
  assert_cut_short (*state, "zstd", g_bytes_new_static (ZSTD, 11));
}

static void
test_body_that_stays_encoded_says_so (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GBytes) brotli = BYTES (BROTLI);
  FerryHttpRequest *get = GET (script_get_url (script));
  FerryHttpResponse *response;

  add_reply (script, "200 OK\r\nContent-Encoding: unknown", BYTES ("x"));
  assert_true (ferry_http_response_is_encoded (response_of (ferry_http_send (f->handle, NULL, get))));

  ferry_http_request_set_header (get, "Accept-Encoding", "br, gzip", NULL);
  add_reply (script, "200 OK\r\nContent-Encoding: br", BYTES (BROTLI));
  response = response_of (ferry_http_send (f->handle, NULL, get));
  assert_true (ferry_http_response_is_encoded (response));
  assert_bytes_equal (ferry_http_response_get_body (response), brotli);

  add_reply (script, "200 OK\r\nContent-Encoding: gzip", gzip (BYTES ("x")));
  assert_false (ferry_http_response_is_encoded (response_of (ferry_http_send (f->handle, NULL, get))));
}

static void
test_archive_is_downloaded_as_it_is (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GFile) target = g_file_new_for_path (scratch_file ("a.tar.gz"));
  g_autoptr (GBytes) archive = gzip (BYTES ("tar"));
  FerryHttpRequest *get = GET (script_get_url (script));
  g_autoptr (GBytes) saved = NULL;

  add_reply (script, "200 OK\r\nContent-Encoding: x-gzip", g_bytes_ref (archive));
  ferry_http_request_set_header (get, "Accept-Encoding", "identity", NULL);
  response_of (ferry_http_download (f->handle, NULL, get, target));
  saved = g_file_load_bytes (target, NULL, NULL, NULL);
  assert_bytes_equal (saved, archive);
}

static void
test_part_of_a_compressed_body_is_left_alone (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *get = GET (script_get_url (script));

  add_reply (script, "206 Part\r\nContent-Encoding: gzip\r\nContent-Range: bytes 4-7/20", BYTES ("part"));
  ferry_http_request_set_header (get, "Range", "bytes=4-7", NULL);
  assert_string_equal (text_of (ferry_http_send (f->handle, NULL, get)), "part");
}

/* Stands in for zlib's, and holds up one call. */
static atomic_int n_calls_before_gate;
static Gate inflate_gate;

int inflate (void *stream, int flush);

int
inflate (void *stream,
         int flush)
{
  int (*real) (void *, int) = (int (*) (void *, int)) dlsym (RTLD_NEXT, "inflate");

  if (atomic_fetch_sub (&n_calls_before_gate, 1) == 1)
    pass_gate (&inflate_gate, NULL);

  return real (stream, flush);
}

static void
test_long_decoding_delays_no_other_request (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  gsize size = (gsize) 8 * 1024 * 1024;
  FerryFuture *large, *small;
  gboolean was_answered;
  gpointer response;

  script_add_bytes (script, new_gzip_reply (size, 0), THEN_KEEP);
  script_add (script, REPLY_OK, THEN_KEEP);
  n_calls_before_gate = 20;
  large = ferry_http_get (f->handle, script_get_url (script));
  event_wait (&inflate_gate.entered, 1);

  small = ferry_http_get (f->handle, script_get_url (script));
  response = ferry_block_on_timeout (f->handle, small, 20000, NULL);
  was_answered = response != NULL;
  g_clear_object (&response);

  event_signal (&inflate_gate.open);
  assert_int_equal (g_bytes_get_size (ferry_http_response_get_body (response_of (large))), size);
  assert_true (was_answered);
}

static void
test_charsets_mean_what_they_do_to_browsers (void **state)
{
  static const char *const cases[][3] = {
    { "iso-8859-1", "\x92\x81", "’\xc2\x81" },
    { "US-ASCII", "\x80", "€" },
    { "gb2312", "\xe9\x46", "镕" },
    { "Shift_JIS", "\x93\xfa\x96\x7b", "日本" },
    { "euc-jp", "\xc6\xfc\xcb\xdc", "日本" },
    { "ks_c_5601-1987", "\x8c\x63", "똠" },
    { "\" latin2 \"", "\xb1", "ą" },
    { "iso-8859-1", "\xef\xbb\xbf\xc3\xa9", "é" },
    { "utf-16", "\x19\x20", "’" },
  };
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      add_reply (script, lasting ("200 OK\r\nContent-Type: text/plain; charset=%s", cases[i][0]), g_bytes_new (cases[i][1], strlen (cases[i][1])));
      assert_string_equal (text_of (ferry_http_get (f->handle, script_get_url (script))), cases[i][2]);
    }
}

static void
test_shift_jis_has_the_additions_of_windows (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = NULL;

  harness_require (WITH_GLIBC, "an iconv that knows CP932");
  script = script_new ();
  add_reply (script, "200 OK\r\nContent-Type: text/plain; charset=Shift_JIS", g_bytes_new ("\\~\x87\x40", 4));
  assert_string_equal (text_of (ferry_http_get (f->handle, script_get_url (script))), "\\~①");
}

/* Returns the request that follows the redirect. */
static const char *
follow (Fixture *f,
        const char *path,
        const char *location)
{
  g_autoptr (Script) script = script_new ();

  add_redirect (script, location);
  script_add (script, REPLY_OK, THEN_KEEP);
  response_of (ferry_http_get (f->handle, lasting ("%s%s", script_get_url (script), path)));
  return lasting ("%s", script_get_request (script, 1));
}

static void
test_location_keeps_its_bytes (void **state)
{
  assert_contains (follow (*state, "/", "/caf\xe9.pdf"), "GET /caf%E9.pdf ");
  assert_contains (follow (*state, "/", "/a%2Fb?sig=%2B+"), "GET /a%2Fb?sig=%2B+ ");
}

static void
test_location_is_resolved_by_the_standard (void **state)
{
  assert_contains (follow (*state, "/a/b#/route/x", "y"), "GET /a/y ");
  assert_contains (follow (*state, "/a/b?to=/c/d", "../y"), "GET /y ");
  assert_contains (follow (*state, "/a/b?c#d", "?e"), "GET /a/b?e ");
  assert_contains (follow (*state, "/a/b?c", "#d"), "GET /a/b?c ");
  assert_contains (follow (*state, "?c", "y"), "GET /y ");
}

static void
test_header_keeps_its_bytes (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpResponse *response;

  add_reply (script, "200 OK\r\nA: \xc3\xa9\r\nETag: \"\xe9\"", BYTES (""));
  response = response_of (ferry_http_get (f->handle, script_get_url (script)));
  assert_string_equal (ferry_http_response_get_header (response, "A"), "é");
  assert_string_equal (ferry_http_response_get_header (response, "ETag"), "\"é\"");
  assert_string_equal (ferry_http_response_get_raw_header (response, "ETag"), "\"\xe9\"");
}

static void
test_redirect_to_the_same_origin_keeps_the_user (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();

  add_redirect (script, lasting ("%s/dir/", script_get_url (script)));
  script_add (script, REPLY_OK, THEN_KEEP);
  response_of (ferry_http_get (f->handle, lasting ("http://ann:pw@127.0.0.1:%u/dir", script_get_port (script))));
  assert_contains (script_get_request (script, 1), "Authorization: Basic YW5uOnB3\r\n");
}

static void
test_international_host (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  guint port = script_get_port (script);

  add_redirect (script, lasting ("http://B\xc3\x9c"
                                 "CHER.example.test:%u/",
                                 port));
  script_add (script, REPLY_OK, THEN_KEEP);
  response_of (ferry_http_get (f->handle, lasting ("http://bücher.example.test:%u/", port)));
  assert_contains (script_get_request (script, 0), "Host: xn--bcher-kva.example.test:");
  assert_contains (script_get_request (script, 1), "Host: xn--bcher-kva.example.test:");

  /* The wide solidus would become a "/". */
  assert_http_error (ferry_http_get (f->handle, lasting ("http://a.example.test／.example.test:%u/", port)), INVALID_URL);
}

static void
test_url_with_a_space (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();

  script_add (script, REPLY_OK, THEN_KEEP);
  response_of (ferry_http_get (f->handle, lasting ("%s/a b%%21?c d=é", script_get_url (script))));
  assert_contains (script_get_request (script, 0), "GET /a%20b%21?c%20d=%C3%A9 ");
}

static void
test_radio_server (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpResponse *response;

  script_add (script, "ICY 200 OK\r\nicy-name: Jazz\r\n\r\nmusic", THEN_CLOSE);
  response = response_of (ferry_http_get (f->handle, script_get_url (script)));
  assert_int_equal (ferry_http_response_get_status (response), 200);
  assert_string_equal (ferry_http_response_get_header (response, "icy-name"), "Jazz");
  assert_string_equal (g_bytes_get_data (ferry_http_response_get_body (response), NULL), "music");
}

static void
test_chunks_override_a_length (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();

  script_add (script, "HTTP/1.1 200 OK\r\nContent-Length: 999999999999\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n", THEN_CLOSE);
  assert_string_equal (text_of (ferry_http_get (f->handle, script_get_url (script))), "ok");
}

static void
test_range_keeps_its_condition_on_another_origin (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *get = GET (script_get_url (script));

  write_file (nginx_file ("files/changed"), "the new file");
  add_redirect (script, nginx_url (NGINX_HTTP, "/files/changed"));
  ferry_http_request_set_header (get, "Range", "bytes=4-", NULL);
  ferry_http_request_set_header (get, "If-Range", "\"old\"", NULL);
  assert_string_equal (text_of (ferry_http_send (f->handle, NULL, get)), "the new file");

  ferry_http_request_set_header (get, "If-Range", NULL, NULL);
  ferry_http_request_set_header (get, "If-Match", "\"old\"", NULL);
  assert_int_equal (ferry_http_response_get_status (ferry_http_error_get_response (error_of (ferry_http_send (f->handle, NULL, get)))), 412);
}

static void
store_result (GObject *source,
              GAsyncResult *result,
              gpointer slot)
{
  g_set_object ((GAsyncResult **) slot, result);
}

static void
test_read_that_is_cancelled_late_loses_nothing (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (GBytes) expected = BYTES ("AAAABBBB");
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (GBytes) rest = NULL;
  FerryHttpResponse *response;
  GInputStream *stream;

  add_reply (script, "200 OK", g_bytes_ref (expected));
  response = response_of (ferry_http_open (f->handle, NULL, GET (script_get_url (script))));
  stream = ferry_http_response_get_stream (response);
  iterate_pending ();

  g_input_stream_read_bytes_async (stream, 4, G_PRIORITY_DEFAULT, cancellable, store_result, &result);
  while (!g_main_context_pending (NULL))
    g_thread_yield ();
  g_cancellable_cancel (cancellable);
  iterate_until (result != NULL);

  assert_null (g_input_stream_read_bytes_finish (stream, result, NULL));
  rest = read_all (response);
  assert_bytes_equal (rest, expected);
}

static void
test_event_fields_that_no_event_follows (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  g_autofree char *id = NULL;
  FerryHttpResponse *response;

  add_reply (script, "200 OK\r\nContent-Type: text/event-stream", BYTES ("id: 7\n\nretry: 250\nid: 8\ndata: unfinished"));
  response = response_of (ferry_http_open (f->handle, NULL, GET (script_get_url (script))));
  assert_null (ferry_http_response_read_event (response, NULL));
  id = ferry_http_response_dup_last_event_id (response);
  assert_string_equal (id, "7");
  assert_int_equal (ferry_http_response_get_event_retry (response), 250);
}

static void
test_one_cookie_line (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *get = GET (script_get_url (script));

  script_add (script, REPLY_OK, THEN_KEEP);
  ferry_http_request_add_header (get, "Cookie", "a=1", NULL);
  ferry_http_request_add_header (get, "cookie", "b=2", NULL);
  response_of (ferry_http_send (f->handle, NULL, get));
  assert_contains (script_get_request (script, 0), "ookie: a=1; b=2\r\n");
}

int
main (int argc,
      char **argv)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_deflate_with_no_header),
    TEST_ON_BOTH (test_several_codings),
    TEST_ON_MULTI_THREAD (test_brotli),
    TEST_ON_MULTI_THREAD (test_zstd),
    TEST_ON_MULTI_THREAD (test_body_that_stays_encoded_says_so),
    TEST_ON_MULTI_THREAD (test_archive_is_downloaded_as_it_is),
    TEST_ON_MULTI_THREAD (test_part_of_a_compressed_body_is_left_alone),
    TEST_ON_MULTI_THREAD (test_long_decoding_delays_no_other_request),
    TEST_ON_MULTI_THREAD (test_charsets_mean_what_they_do_to_browsers),
    TEST_ON_MULTI_THREAD (test_shift_jis_has_the_additions_of_windows),
    TEST_ON_MULTI_THREAD (test_location_keeps_its_bytes),
    TEST_ON_MULTI_THREAD (test_location_is_resolved_by_the_standard),
    TEST_ON_MULTI_THREAD (test_header_keeps_its_bytes),
    TEST_ON_MULTI_THREAD (test_redirect_to_the_same_origin_keeps_the_user),
    TEST_ON_MULTI_THREAD (test_international_host),
    TEST_ON_MULTI_THREAD (test_url_with_a_space),
    TEST_ON_MULTI_THREAD (test_radio_server),
    TEST_ON_MULTI_THREAD (test_chunks_override_a_length),
    TEST_ON_MULTI_THREAD (test_range_keeps_its_condition_on_another_origin),
    TEST_ON_MULTI_THREAD (test_read_that_is_cancelled_late_loses_nothing),
    TEST_ON_MULTI_THREAD (test_event_fields_that_no_event_follows),
    TEST_ON_MULTI_THREAD (test_one_cookie_line),
  };

  cmocka_set_test_filter (argv[1]);
  return cmocka_run_group_tests (tests, NULL, NULL);
}
