/* SPDX-License-Identifier: MIT */

/* A sandboxed plugin's HTTP, against servers on loopback. No name server is asked: see resolver.h. */

#include "tests/isolation/stage.h"

#include "plugins/wire/ferry-message-private.h"
#include "tests/bridge/http/websocket/servers.h"
#include "tests/support/servers/script.h"

#define LARGE_SIZE (3 * 1024 * 1024 + 17)

#define assert_denied(future, part) assert_fails_with (future, G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED, part)

static FerryPlugin *
load_surfer (Rig *rig,
             const char *origins)
{
  return stage_load (rig, "surfer", "surfer", lasting ("[Permissions]\nNetwork=%s", origins));
}

static FerryFuture *
get (FerryPlugin *surfer,
     const char *url)
{
  return ferry_plugin_call (surfer, "get", g_variant_new_string (url));
}

static FerryFuture *
send_request (FerryPlugin *surfer,
              const char *method,
              const char *url,
              const char *header,
              GBytes *body)
{
  return ferry_plugin_call (surfer, "send", g_variant_new ("(ssss@ay)", method, url, header, "value", body != NULL ? g_variant_new_from_bytes (G_VARIANT_TYPE_BYTESTRING, body, TRUE) : g_variant_new_array (G_VARIANT_TYPE_BYTE, NULL, 0)));
}

static guint
count_requests (Script *script)
{
  return script_get_requests (script)->count;
}

static GBytes *
new_letters (gsize size)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (17);
  guint8 *bytes = g_malloc (size);

  for (gsize i = 0; i < size; i++)
    bytes[i] = 'a' + g_rand_int (random) % 4;

  return g_bytes_new_take (bytes, size);
}

static void
bodies_pass_whole_both_ways (void **state)
{
  FerryPlugin *surfer = load_surfer (*state, nginx_url (NGINX_HTTP, "/"));
  g_autoptr (GBytes) small = g_bytes_new_static ("small", 5);
  g_autoptr (GBytes) large = new_letters (LARGE_SIZE);
  g_autofree char *digest = g_compute_checksum_for_bytes (G_CHECKSUM_MD5, large);
  const char *same = lasting ("'%s'", digest);
  FerryFuture *burst[200];

  publish_file ("large", large);
  assert_answers (get (surfer, nginx_url (NGINX_HTTP, "/files/large")), same);
  assert_answers (get (surfer, nginx_url (NGINX_HTTP, "/gzip/large")), same);

  assert_answers (send_request (surfer, "POST", nginx_url (NGINX_HTTP, "/echo"), "X-Own", small), "'small'");
  assert_answers (send_request (surfer, "PUT", nginx_url (NGINX_HTTP, "/files/put"), "X-Own", large), "''");
  assert_answers (get (surfer, nginx_url (NGINX_HTTP, "/files/put")), same);
  assert_answers (send_request (surfer, "HEAD", nginx_url (NGINX_HTTP, "/files/put"), "X-Own", NULL), "''");
  assert_fails (send_request (surfer, "POST", nginx_url (NGINX_HTTP, "/small-only"), "X-Own", large), FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_STATUS);

  assert_answers (call (surfer, "copy", lasting ("('%s', '%s')", nginx_url (NGINX_HTTP, "/files/large"), nginx_url (NGINX_HTTP, "/files/copy"))), "''");
  assert_answers (get (surfer, nginx_url (NGINX_HTTP, "/files/copy")), same);

  for (gsize i = 0; i < G_N_ELEMENTS (burst); i++)
    burst[i] = get (surfer, nginx_url (NGINX_HTTP, "/hello"));
  for (gsize i = 0; i < G_N_ELEMENTS (burst); i++)
    assert_answers (burst[i], "'hello\\n'");
}

static void
only_granted_origins_are_reached (void **state)
{
  g_autoptr (Script) granted = script_new ();
  g_autoptr (Script) other = script_new ();
  const char *name = lasting ("http://api.example.test:%u", script_get_port (other));
  const char *local = lasting ("http://localhost:%u", script_get_port (granted));
  FerryPlugin *surfer = load_surfer (*state, lasting ("%s;%s;%s;%s", script_get_url (granted), local, name, refusing_url ()));
  const char *lack = lasting ("its manifest lacks “Network=%s” in [Permissions]", script_get_url (other));

  script_add (other, REPLY_OK, THEN_KEEP);
  script_add (granted, lasting ("HTTP/1.1 302 Found\r\nLocation: %s/\r\nContent-Length: 0\r\n\r\n", script_get_url (other)), THEN_KEEP);
  script_add (granted, lasting ("HTTP/1.1 302 Found\r\nLocation: %s/\r\nContent-Length: 0\r\n\r\n", local), THEN_KEEP);
  script_add (granted, REPLY_OK, THEN_KEEP);

  assert_denied (get (surfer, script_get_url (other)), lack);
  assert_denied (get (surfer, script_get_url (granted)), lack);
  assert_answers (get (surfer, script_get_url (granted)), "'ok'");
  assert_fails_with (get (surfer, lasting ("%s/%0300000d", local, 0)), FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_REQUEST, "256 KiB");
  assert_fails (get (surfer, refusing_url ()), FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_CONNECT);

  /* A look-up of this name would never end. */
  assert_denied (get (surfer, "http://stuck.test/"), "lacks “Network=http://stuck.test”");

  assert_denied (get (surfer, name), "is at an address that is not public");
  assert_int_equal (count_requests (other), 0);
  assert_int_equal (script_get_hang_ups (other)->count, 0);
}

static void
it_cannot_choose_the_route_or_name_the_apps_files (void **state)
{
  Rig *rig = *state;
  g_autoptr (Script) granted = script_new ();
  g_autoptr (Script) proxy = script_new ();
  const char *url = script_get_url (granted);
  FerryPlugin *surfer = load_surfer (rig, url);

  script_add (granted, "HTTP/1.1 200 OK\r\nSet-Cookie: own=1; Max-Age=600\r\nContent-Length: 2\r\n\r\nok", THEN_KEEP);
  script_add (proxy, REPLY_OK, THEN_KEEP);

  assert_denied (send_request (surfer, "GET", url, "hOST", NULL), "no manifest can allow the header Host");
  assert_denied (send_request (surfer, "connect", url, "X-Own", NULL), "the method CONNECT");
  assert_denied (send_request (surfer, "TRACE", url, "X-Own", NULL), "the method TRACE");

  assert_denied (send_request (surfer, "GET", url, "Proxy-Authorization", NULL), "the header Proxy-Authorization");

  rig_write (rig, "secret", "secret", -1);
  assert_denied (call (surfer, "upload", lasting ("('%s', '%s/secret')", url, rig->directory)), "secret");
  assert_int_equal (count_requests (granted), 0);

  assert_answers (call (surfer, "get-own-way", lasting ("('%s', '%s', '')", url, script_get_url (proxy))), "'ok'");
  assert_answers (call (surfer, "get-own-way", lasting ("('%s', '', '%s')", url, nginx_file ("socket"))), "'ok'");
  assert_int_equal (count_requests (proxy), 0);
  assert_contains (script_get_request (granted, 1), "Cookie: own=1");
}

static FerryHttpResponse *
refuse_all (FerryHttpRequest *request,
            FerryHttpChain *next,
            gpointer data,
            GError **error)
{
  g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_FAILED, "The app's interceptor has run");

  return NULL;
}

static void
it_has_the_apps_route_and_trust_and_not_its_identity (void **state)
{
  Rig *rig = *state;
  g_autoptr (Script) server = script_new ();
  g_autoptr (Script) proxy = script_new ();
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (rig->fixture->handle);
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", script_get_url (server));
  const char *secure = nginx_url (NGINX_HTTPS, "/");
  const char *demanding = nginx_url (NGINX_CLIENT_CERT, "/");
  FerryPlugin *surfer = load_surfer (rig, lasting ("%s;%s;%s;http://api.example.test", script_get_url (server), secure, demanding));

  script_add (server, "HTTP/1.1 200 OK\r\nSet-Cookie: private=1\r\nCache-Control: max-age=600\r\nContent-Length: 3\r\n\r\napp", THEN_KEEP);
  script_add (server, REPLY_OK, THEN_KEEP);
  script_add (proxy, REPLY_OK, THEN_KEEP);

  assert_fails (get (surfer, lasting ("%shello", secure)), FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TLS);

  ferry_http_client_set_header (client, "X-Key", "private", NULL);
  ferry_http_client_set_keep_cookies (client, TRUE);
  ferry_http_client_set_cache (client, lasting ("%s/cache", rig->directory), 1 << 20);
  ferry_http_client_set_ca_file (client, nginx_file ("server.pem"));
  ferry_http_client_set_certificate (client, nginx_file ("client.pem"), nginx_file ("client.key"), NGINX_KEY_PASSWORD);
  g_object_unref (iterate_for (ferry_http_send (rig->fixture->handle, client, request), NULL));
  ferry_http_client_set_unix_socket (client, nginx_file ("socket"));
  ferry_http_client_add_interceptor (client, refuse_all, NULL, NULL);
  ferry_plugin_set_http_client (surfer, client);

  assert_answers (get (surfer, script_get_url (server)), "'ok'");
  assert_null (strstr (script_get_request (server, 1), "private"));
  assert_answers (get (surfer, lasting ("%shello", secure)), "'hello\\n'");
  assert_null (iterate_for (get (surfer, lasting ("%shello", demanding)), NULL));

  ferry_http_client_set_proxy (client, script_get_url (proxy));
  assert_answers (get (surfer, "http://api.example.test/"), "'ok'");
  assert_denied (get (surfer, "http://other.example.test/"), "lacks");
  assert_int_equal (count_requests (proxy), 1);
}

static void
it_has_the_apps_limits (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (rig->fixture->handle);
  FerryPlugin *surfer = load_surfer (rig, nginx_url (NGINX_HTTP, "/"));
  g_autoptr (GVariant) first = NULL;
  FerryFuture *burst[20];

  ferry_http_client_set_limits (client, 1, 1);
  ferry_plugin_set_http_client (surfer, client);
  for (gsize i = 0; i < G_N_ELEMENTS (burst); i++)
    burst[i] = get (surfer, nginx_url (NGINX_HTTP, "/connection"));

  first = iterate_for (burst[0], NULL);
  for (gsize i = 1; i < G_N_ELEMENTS (burst); i++)
    assert_answers (burst[i], lasting ("'%s'", g_variant_get_string (first, NULL)));
}

static void
its_requests_are_bounded (void **state)
{
  g_autoptr (Script) server = script_new ();
  FerryPlugin *surfer = load_surfer (*state, script_get_url (server));

  script_add (server, "", THEN_STALL);
  assert_fails_with (call (surfer, "swarm", lasting ("'%s'", script_get_url (server))), G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK, "1024 requests");
}

static void
it_keeps_a_cache_of_its_own (void **state)
{
  g_autoptr (Script) server = script_new ();
  FerryPlugin *surfer = load_surfer (*state, script_get_url (server));

  script_add (server, "HTTP/1.1 200 OK\r\nCache-Control: max-age=600\r\nContent-Length: 2\r\n\r\nok", THEN_KEEP);
  assert_answers (call (surfer, "get-cached", lasting ("'%s'", script_get_url (server))), "'ok'");
  assert_int_equal (count_requests (server), 1);
}

static ScriptEnding
send_for_ever (int fd,
               gpointer n_sent)
{
  static const char block[64 * 1024];

  script_say (fd, "HTTP/1.1 200 OK\r\n\r\n");
  while (script_send (fd, block, sizeof block))
    event_signal (n_sent);

  return THEN_CLOSE;
}

static FerryFuture *
hold (FerryPlugin *surfer,
      const char *hook,
      const char *url)
{
  g_autoptr (FerryReceiver) partials = NULL;
  FerryFuture *future = ferry_plugin_call_streaming (surfer, hook, g_variant_new_string (url), 1, &partials);

  assert_ends (ferry_receiver_ready (partials));

  return future;
}

static void
a_request_ends_with_its_call_its_process_or_its_plugin (void **state)
{
  g_autoptr (Script) server = script_new ();
  const char *url = script_get_url (server);
  FerryPlugin *surfer = load_surfer (*state, lasting ("%s;%s", url, nginx_url (NGINX_HTTP, "/")));
  Event n_sent = { 0 };
  FerryFuture *held;

  script_add_func (server, send_for_ever, &n_sent);

  /* A body that is not read holds up no other, and fills only the buffers on its way. */
  held = hold (surfer, "hold", url);
  for (guint i = 0; i < 50; i++)
    assert_answers (get (surfer, nginx_url (NGINX_HTTP, "/hello")), "'hello\\n'");
  assert_in_range (n_sent.count, 1, 1024);
  ferry_future_cancel (held);
  assert_cancelled (held);
  event_wait (script_get_hang_ups (server), 1);

  held = hold (surfer, "hold", url);
  assert_fails (call (surfer, "crash", NULL), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED);
  assert_fails (held, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED);
  event_wait (script_get_hang_ups (server), 2);

  held = hold (surfer, "hold", url);
  rig_unload (*state, surfer);
  assert_cancelled (held);
  event_wait (script_get_hang_ups (server), 3);
}

#define socket_url(...) web_socket_url (SERVER_PYTHON, FALSE, __VA_ARGS__)

static FerryFuture *
converse (FerryPlugin *surfer,
          const char *url,
          gsize size)
{
  g_autoptr (GBytes) letters = new_letters (size);

  return ferry_plugin_call (surfer, "converse", g_variant_new ("(s@ay)", url, g_variant_new_from_bytes (G_VARIANT_TYPE_BYTESTRING, letters, TRUE)));
}

static void
assert_farewell (Rig *rig,
                 const char *name,
                 const char *farewell)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", socket_url ("/farewell?%s", name));
  g_autoptr (FerryWebSocket) socket = socket_of (ferry_http_connect_web_socket (rig->fixture->handle, NULL, request));

  assert_receives (socket, farewell);
}

static void
web_sockets_pass_and_end_with_their_owner (void **state)
{
  Rig *rig = *state;
  const char *secure = web_socket_url (SERVER_PYTHON, TRUE, "/");
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (rig->fixture->handle);
  FerryPlugin *surfer = load_surfer (rig, lasting ("%s;%s", socket_url ("/"), secure));
  FerryFuture *held[32];

  ferry_http_client_set_ca_file (client, scratch_file ("server.pem"));
  ferry_plugin_set_http_client (surfer, client);

  assert_answers (converse (surfer, socket_url ("/echo?closed"), 1000000), "true");
  assert_farewell (rig, "closed", "4321 done");
  assert_answers (converse (surfer, lasting ("%secho", secure), 100000), "true");
  assert_fails (converse (surfer, socket_url ("/private"), 1), FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_STATUS);
  assert_denied (converse (surfer, socket_url ("/redirect?%s", refusing_url ()), 1), "its manifest lacks");

  held[0] = hold (surfer, "hold-socket", socket_url ("/echo?cancelled"));
  ferry_future_cancel (held[0]);
  assert_cancelled (held[0]);
  assert_farewell (rig, "cancelled", "1001 ");

  held[0] = hold (surfer, "hold-socket", socket_url ("/echo?crashed"));
  assert_fails (call (surfer, "crash", NULL), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED);
  assert_fails (held[0], FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED);
  assert_farewell (rig, "crashed", "1006 ");

  for (guint i = 0; i < G_N_ELEMENTS (held); i++)
    held[i] = hold (surfer, "hold-socket", socket_url ("/echo?unloaded-%u", i));
  assert_fails_with (converse (surfer, socket_url ("/echo"), 1), G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK, "32 WebSockets");

  rig_unload (rig, surfer);
  for (guint i = 0; i < G_N_ELEMENTS (held); i++)
    {
      assert_cancelled (held[i]);
      assert_farewell (rig, lasting ("unloaded-%u", i), "1001 ");
    }
}

/* Has the rogue send a message of its own making. Takes @value. */
static FerryFuture *
forge (FerryPlugin *rogue,
       FerryMessageKind kind,
       guint32 id,
       guint32 number,
       GVariant *value)
{
  g_autoptr (GVariant) sunk = g_variant_ref_sink (value);
  g_autoptr (GByteArray) frame = g_byte_array_new ();
  const char *type = g_variant_get_type_string (sunk);

  g_byte_array_append (frame, (guint8 *) &(FerryFrameHeader){ kind, id, number }, sizeof (FerryFrameHeader));
  g_byte_array_append (frame, (const guint8 *) "", 1);
  g_byte_array_append (frame, (const guint8 *) type, strlen (type) + 1);
  g_byte_array_append (frame, (const guint8[8]){ 0 }, -frame->len % 8);
  g_byte_array_append (frame, g_variant_get_data (sunk), g_variant_get_size (sunk));

  return ferry_plugin_call (rogue, "forge", g_variant_new ("(@ayuuu)", g_variant_new_fixed_array (G_VARIANT_TYPE_BYTE, frame->data, frame->len, 1), 1, 0, 0));
}

static GVariant *
new_request (const char *method,
             const char *url,
             const char *fields,
             gint64 body_size)
{
  g_autoptr (GVariant) parsed = g_variant_parse (G_VARIANT_TYPE ("a(ayay)"), fields, NULL, NULL, NULL);

  return g_variant_new ("(^ay^ay@a(ayay)m@ayxx)", method, url, parsed, NULL, body_size, (gint64) 60000);
}

static ScriptEnding
read_until_closed (int fd,
                   gpointer data)
{
  return THEN_STALL;
}

static void
forged_requests_smuggle_nothing (void **state)
{
  g_autoptr (Script) server = script_new ();
  const char *url = script_get_url (server);
  FerryPlugin *rogue = stage_load (*state, "rogue", "rogue", lasting ("[Permissions]\nNetwork=%s", url));
  GVariant *requests[] = {
    new_request ("GET / HTTP/1.1\r\n\r\nGET", url, "[]", 0),
    new_request ("GET", lasting ("%s/\r\nHost: other", url), "[]", 0),
    new_request ("GET", "file:///dev/null", "[]", 0),
    new_request ("GET", url, "[(b'A', b'b\\r\\nHost: other')]", 0),
    new_request ("GET", url, "[(b'Host ', b'other')]", 0),
    new_request ("GET", url, "[(b'Upgrade', b'h2c')]", 0),
    new_request ("GET", url, "[(b'Content-Length', b'0')]", 0),
    new_request ("GET", url, "[(b'Transfer-Encoding', b'chunked')]", 0),
  };
  guint32 reads_body = 1 << 3;

  script_add_func (server, read_until_closed, NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (requests); i++)
    assert_answers (forge (rogue, FERRY_MESSAGE_HTTP_REQUEST, i, 0, requests[i]), "()");

  assert_answers (forge (rogue, FERRY_MESSAGE_HTTP_REQUEST, 99, reads_body, new_request ("PUT", url, "[]", 2)), "()");
  event_wait (script_get_requests (server), 1);
  assert_fails_with (forge (rogue, FERRY_MESSAGE_HTTP_DATA, 99, 0, g_variant_new_bytestring ("okGET / HTTP/1.1\r\n\r\n")),
                     FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED, "a request's body is longer than it said");

  event_wait (script_get_hang_ups (server), 1);
  assert_int_equal (count_requests (server), 1);
  assert_true (g_str_has_prefix (script_get_request (server, 0), "PUT / "));

  assert_answers (forge (rogue, FERRY_MESSAGE_HTTP_REQUEST, 99, reads_body, new_request ("PUT", url, "[]", 2)), "()");
  event_wait (script_get_requests (server), 2);
  assert_fails_with (forge (rogue, FERRY_MESSAGE_HTTP_DATA, 99, 0, g_variant_new_array (G_VARIANT_TYPE_BYTE, NULL, 0)),
                     FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED, "a request's body is shorter than it said");
  event_wait (script_get_hang_ups (server), 2);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    STAGE_TEST (bodies_pass_whole_both_ways, SANDBOX),
    STAGE_TEST (only_granted_origins_are_reached, SANDBOX),
    STAGE_TEST (it_cannot_choose_the_route_or_name_the_apps_files, SANDBOX),
    STAGE_TEST (it_has_the_apps_route_and_trust_and_not_its_identity, SANDBOX),
    STAGE_TEST (it_has_the_apps_limits, SANDBOX),
    STAGE_TEST (its_requests_are_bounded, SANDBOX),
    STAGE_TEST (it_keeps_a_cache_of_its_own, SANDBOX),
    STAGE_TEST (a_request_ends_with_its_call_its_process_or_its_plugin, SANDBOX),
    STAGE_TEST (web_sockets_pass_and_end_with_their_owner, SANDBOX),
    STAGE_TEST (forged_requests_smuggle_nothing, SANDBOX),
  };

  stage_init (FALSE);

  return cmocka_run_group_tests (tests, NULL, NULL);
}
