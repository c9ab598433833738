/* SPDX-License-Identifier: MIT */

/* Whom a client trusts, and what it says when it does not. */

#include "tests/bridge/http/checks.h"
#include "tests/support/servers/process.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define NEW_KEY "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"

enum
{
  EXIT_DISTRUSTED = 10,
  EXIT_OTHER,
};

static const char *
secure_url (void)
{
  return nginx_url (NGINX_HTTPS, "/hello");
}

static const char *
by_name (const char *host,
         const char *url)
{
  return lasting ("https://%s%s", host, strrchr (url, ':'));
}

static FerryFuture *
get (Fixture *f,
     FerryHttpClient *client,
     const char *url)
{
  return ferry_http_send (f->handle, client, GET (url));
}

static const char *
read_scratch (const char *name)
{
  g_autofree char *text = NULL;

  assert_true (g_file_get_contents (scratch_file (name), &text, NULL, NULL));
  return lasting ("%s", text);
}

/* A folder like /etc/ssl/certs, with one authority in its bundle and one under its hash. */
static const char *
make_store (const char *name,
            const char *bundled,
            const char *hashed)
{
  secure_url ();
  assert_true (run_shell (lasting ("mkdir -p %s && cp %s %s/ca-certificates.crt && cp %s %s/$(openssl x509 -hash -noout -in %s).0",
                                   name, bundled, name, hashed, name, hashed)));
  return scratch_file (name);
}

static int
fetch (const char *url,
       const char *ca_file)
{
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (NULL);
  g_autoptr (FerryHttpRequest) one = ferry_http_request_new ("GET", url);
  g_autoptr (FerryHttpResponse) response = NULL;
  g_autoptr (GError) error = NULL;

  ferry_http_client_set_ca_file (client, ca_file);
  response = ferry_block_on (NULL, ferry_http_send (NULL, client, one), &error);
  if (response != NULL)
    return 0;

  return g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TLS) ? EXIT_DISTRUSTED : EXIT_OTHER;
}

/* In a process that sees @store as the system's. */
static int
fetch_with_store (const char *store,
                  const char *ca_file)
{
  g_autofree char *program = g_file_read_link ("/proc/self/exe", NULL);
  const char *argv[] = { "unshare", "--map-root-user", "--mount", "sh", "-c", "mount --bind \"$0\" /etc/ssl/certs && exec \"$@\"",
                         store, program, secure_url (), ca_file, NULL };
  int status;

  if (!run_shell ("unshare --map-root-user --mount mount --bind . /etc/ssl/certs"))
    {
      print_message ("Skipped, as this system gives its users no namespaces\n");
      skip ();
    }

  assert_true (g_spawn_sync (NULL, (char **) argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &status, NULL));
  assert_true (WIFEXITED (status));
  return WEXITSTATUS (status);
}

static void
a_file_replaces_the_systems_authorities (void **state)
{
  const char *store = make_store ("both", "server.pem", "server.pem");

  assert_int_equal (fetch_with_store (store, scratch_file ("client.pem")), EXIT_DISTRUSTED);
  assert_int_equal (fetch_with_store (store, scratch_file ("server.pem")), 0);
}

static void
the_systems_file_and_folder_both_count (void **state)
{
  int expected = libcurl_trusts ("/etc/ssl/certs") ? 0 : EXIT_DISTRUSTED;

  assert_int_equal (fetch_with_store (make_store ("hashed", "client.pem", "server.pem"), NULL), expected);
  assert_int_equal (fetch_with_store (make_store ("bundled", "server.pem", "client.pem"), NULL), expected);
  assert_int_equal (fetch_with_store (make_store ("neither", "client.pem", "client.pem"), NULL), EXIT_DISTRUSTED);
}

static FerryHttpClient *
new_client_with_variable (Fixture *f,
                          const char *name,
                          const char *value)
{
  FerryHttpClient *client;

  g_setenv (name, value, TRUE);
  client = ferry_http_client_new (f->handle);
  g_unsetenv (name);
  return client;
}

static void
the_environment_names_authorities (void **state)
{
  Fixture *f = *state;
  const char *store = make_store ("variable", "client.pem", "server.pem");
  g_autoptr (FerryHttpClient) by_file = new_client_with_variable (f, "SSL_CERT_FILE", scratch_file ("server.pem"));
  g_autoptr (FerryHttpClient) by_folder = new_client_with_variable (f, "SSL_CERT_DIR", store);
  g_autoptr (FerryHttpClient) by_nothing = new_client_with_variable (f, "SSL_CERT_FILE", scratch_file ("missing.pem"));

  assert_string_equal (text_of (get (f, by_file, secure_url ())), "hello\n");
  assert_string_equal (text_of (get (f, by_folder, secure_url ())), "hello\n");
  assert_http_error (get (f, by_nothing, secure_url ()), TLS);

  ferry_http_client_set_ca_file (by_folder, scratch_file ("client.pem"));
  assert_http_error (get (f, by_folder, secure_url ()), TLS);
}

static gboolean
resumes (Fixture *f,
         FerryHttpClient *client)
{
  return g_str_equal (text_of (get (f, client, nginx_url (NGINX_HTTPS, "/resumed"))), "r");
}

static void
clients_share_sessions_only_where_the_trust_is_the_same (void **state)
{
  Fixture *f = *state;
  const char *store = make_store ("shared", "server.pem", "client.pem");
  const char *bundle = lasting ("%s/ca-certificates.crt", store);
  g_autoptr (GPtrArray) clients = g_ptr_array_new_with_free_func (g_object_unref);
  FerryHttpClient *first, *second, *proxied, *identified, *by_own_file, *latecomer;
  FerryHttpClient **each[] = { &first, &second, &proxied, &identified, &by_own_file, &latecomer };

  g_setenv ("SSL_CERT_DIR", scratch_file ("missing"), TRUE);
  for (gsize i = 0; i < G_N_ELEMENTS (each); i++)
    g_ptr_array_add (clients, *each[i] = new_client_with_variable (f, "SSL_CERT_FILE", bundle));
  g_unsetenv ("SSL_CERT_DIR");

  ferry_http_client_set_proxy (proxied, tinyproxy_url ("user:secret"));
  ferry_http_client_set_certificate (identified, scratch_file ("client.pem"), scratch_file ("client.key"), NGINX_KEY_PASSWORD);
  ferry_http_client_set_ca_file (by_own_file, bundle);

  assert_false (resumes (f, first));
  assert_false (resumes (f, proxied));
  assert_false (resumes (f, identified));
  assert_false (resumes (f, by_own_file));

  /* With GnuTLS, libcurl may keep a session before the ticket of TLS 1.3 has come. */
  assert_true (resumes (f, second) || libcurl_has_gnutls ());

  write_file (bundle, read_scratch ("client.pem"));
  assert_http_error (get (f, latecomer, secure_url ()), TLS);
}

static void
a_path_means_what_it_meant (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (FerryHttpClient) local = ferry_http_client_new (f->handle);
  g_autofree char *before = g_get_current_dir ();
  const char *url = nginx_url (NGINX_CLIENT_CERT, "/hello");

  assert_int_equal (chdir (scratch_file ("")), 0);
  ferry_http_client_set_ca_file (client, "server.pem");
  ferry_http_client_set_certificate (client, "client.pem", "./client.key", NGINX_KEY_PASSWORD);
  ferry_http_client_set_unix_socket (local, "socket");
  assert_int_equal (chdir (before), 0);

  assert_string_equal (text_of (get (f, client, url)), "hello\n");
  assert_string_equal (text_of (get (f, local, "http://nowhere.test/hello")), "hello\n");
}

static void
a_key_needs_no_password (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  const char *url = nginx_url (NGINX_CLIENT_CERT, "/hello");

  assert_true (run_shell ("openssl pkey -in client.key -passin 'pass:" NGINX_KEY_PASSWORD "' -out plain.key"));
  ferry_http_client_set_certificate (client, scratch_file ("client.pem"), scratch_file ("plain.key"), NULL);
  assert_string_equal (text_of (get (f, client, url)), "hello\n");
}

static void
a_lost_handshake_is_retried (void **state)
{
  Fixture *f = *state;

  for (RelayMode mode = RELAY_CLOSE; mode <= RELAY_RESET; mode++)
    {
      g_autoptr (Relay) relay = relay_new (secure_url ());
      g_autoptr (FerryHttpClient) client = new_trusting_client (f);
      FerryHttpRequest *post = request ("POST", lasting ("%s/hello", relay_get_url (relay)));

      relay_treat_new (relay, RELAY_DOWN, mode);
      ferry_http_request_set_retries (post, 2, 1);
      assert_http_error (ferry_http_send (f->handle, client, post), CONNECT);
      assert_int_equal (relay_get_connections (relay)->count, 3);
    }
}

/* It trusts no client, and hangs up at once after a handshake, with whatever is still unread. If that succeeded, it first says goodbye. */
static const char *
start_python (const char *name,
              gboolean wants_certificate)
{
  static const char program[] = "import contextlib, socket, ssl, sys\n"
                                "tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)\n"
                                "tls.load_cert_chain(sys.argv[2] + '.pem', sys.argv[2] + '.key')\n"
                                "tls.verify_mode = ssl.CERT_REQUIRED if sys.argv[3] else ssl.CERT_NONE\n"
                                "server = socket.create_server(('127.0.0.1', int(sys.argv[1])))\n"
                                "while True:\n"
                                "    with contextlib.suppress(OSError):\n"
                                "        with tls.wrap_socket(server.accept()[0], server_side=True) as peer:\n"
                                "            peer.setblocking(False)\n"
                                "            peer.unwrap()\n";
  guint16 port = reserve_port ();

  assert_true (launch ((const char *[]){ "/usr/bin/python3", "-c", program, lasting ("%u", port), name, wants_certificate ? "yes" : "", NULL }, port));
  return lasting ("https://127.0.0.1:%u/", port);
}

static void
a_refused_client_certificate_is_a_tls_error (void **state)
{
  Fixture *f = *state;
  const char *url = (secure_url (), start_python ("server", TRUE));
  g_autoptr (GBytes) body = new_noise ((gsize) 4 * 1024 * 1024);

  for (int i = 0; i < 40; i++)
    {
      g_autoptr (FerryHttpClient) client = new_trusting_client (f);
      FerryHttpRequest *one = request ("POST", url);
      const GError *error;

      if (i % 2 == 0)
        ferry_http_client_set_certificate (client, scratch_file ("client.pem"), scratch_file ("client.key"), NGINX_KEY_PASSWORD);
      if (i % 4 < 2)
        ferry_http_request_set_body (one, NULL, body);

      /* GnuTLS ends its handshake in several writes, and reads no alert once one has failed. */
      error = error_of (ferry_http_send (f->handle, client, one));
      if (libcurl_has_gnutls () && error->code == FERRY_HTTP_ERROR_CONNECT)
        assert_contains (error->message, "ended during the handshake");
      else
        assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TLS);
    }
}

/* A goodbye is an alert too, and of the same size as a refusal. */
static void
a_goodbye_after_the_handshake_is_no_tls_error (void **state)
{
  Fixture *f = *state;
  const char *url;

  harness_require (!harness_is_emulated (), "TCP_INFO, which qemu-user cuts short");
  url = (secure_url (), start_python ("server", FALSE));

  for (int i = 0; i < 40; i++)
    {
      g_autoptr (FerryHttpClient) client = new_trusting_client (f);

      assert_http_error (get (f, client, url), TRUNCATED);
    }
}

static void
assert_proxy_error (FerryFuture *future,
                    const char *proxy,
                    const char *cause)
{
  const GError *error = error_of (future);

  assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROXY);
  assert_contains (error->message, lasting ("proxy 127.0.0.1%s ", strrchr (proxy, ':')));
  assert_contains (error->message, cause);
  assert_lacks (error->message, "wrong");
}

static void
a_proxy_is_blamed_for_its_own_faults (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  const char *urls[] = { nginx_url (NGINX_HTTP, "/hello"), secure_url () };
  const char *untrusted = lasting ("https://user:wrong@%s", nginx_url (NGINX_HTTPS_SERIAL, "%s", "") + strlen ("https://"));

  for (gsize i = 0; i < G_N_ELEMENTS (urls); i++)
    {
      ferry_http_client_set_proxy (client, lasting ("http://%s", strchr (tinyproxy_url (""), '@') + 1));
      assert_proxy_error (get (f, client, urls[i]), tinyproxy_url (""), "407");
      ferry_http_client_set_proxy (client, untrusted);
      assert_proxy_error (get (f, client, urls[i]), untrusted, "certificate");
    }
}

static void
socks_means_version_5 (void **state)
{
  Fixture *f = *state;
  guint16 port;
  int listener = bind_loopback (&port);
  const char *proxy = lasting ("socks://127.0.0.1:%u", port);
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  FerryFuture *future;
  char version = 0;
  int fd;

  assert_int_equal (listen (listener, 1), 0);
  ferry_http_client_set_proxy (client, proxy);
  future = get (f, client, "http://www.example.test/");
  fd = accept4 (listener, NULL, NULL, SOCK_CLOEXEC);
  assert_int_equal (recv (fd, &version, 1, 0), 1);
  close (fd);
  close (listener);

  assert_int_equal (version, 5);
  assert_proxy_error (future, proxy, "");
}

static void
assert_rejected (FerryFuture *future,
                 const char *expected_host,
                 const char *name,
                 GTlsCertificateFlags fault)
{
  g_autoptr (GError) copy = g_error_copy (error_of (future));
  GTlsCertificateFlags faults;
  const char *host;
  const char *pem = ferry_http_error_get_certificate (copy, &host, &faults);

  assert_error (copy, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TLS);
  assert_non_null (pem);
  assert_string_equal (pem, read_scratch (name));
  assert_string_equal (host, expected_host);
  assert_int_equal (faults, fault);
}

static void
an_error_gives_the_certificate_and_its_fault (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);

  assert_rejected (get (f, NULL, secure_url ()), "127.0.0.1", "server.pem", G_TLS_CERTIFICATE_UNKNOWN_CA);
  assert_rejected (get (f, client, by_name ("www.example.test", secure_url ())), "www.example.test", "server.pem", G_TLS_CERTIFICATE_BAD_IDENTITY);

  assert_true (run_shell ("openssl req " NEW_KEY " -subj /CN=old -addext subjectAltName=IP:127.0.0.1 -keyout old.key | "
                          "openssl x509 -req -days -1 -copy_extensions copy -CA server.pem -CAkey server.key -out old.pem"));
  assert_rejected (get (f, client, start_python ("old", FALSE)), "127.0.0.1", "old.pem", G_TLS_CERTIFICATE_EXPIRED);

  assert_null (ferry_http_error_get_certificate (error_of (get (f, client, refusing_url ())), NULL, NULL));
  assert_null (ferry_http_error_get_certificate (NULL, NULL, NULL));
}

static void
one_certificate_is_accepted_for_one_host (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  const char *url = by_name ("www.example.test", nginx_url (NGINX_HTTPS, "/hello?log=1"));
  g_autofree char *log = NULL;
  g_auto (GStrv) lines = g_strsplit (read_scratch ("server.pem"), "\n", -1);
  g_autofree char *as_on_windows = g_strjoinv ("\r\n", lines);
  g_autoptr (GError) error = NULL;
  FerryFuture *burst[8];

  /* With no other authorities, each refusal is quick. */
  ferry_http_client_set_ca_file (client, scratch_file ("client.pem"));
  assert_false (ferry_http_client_accept_certificate (client, "www.example.test", "no certificate", &error));
  assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TLS);

  /* Another certificate of the same key is another certificate. */
  assert_true (run_shell ("openssl req -x509 -key server.key -subj /CN=twin -out twin.pem"));
  assert_true (ferry_http_client_accept_certificate (client, "www.example.test", read_scratch ("twin.pem"), NULL));
  for (gsize i = 0; i < G_N_ELEMENTS (burst); i++)
    burst[i] = get (f, client, url);
  for (gsize i = 0; i < G_N_ELEMENTS (burst); i++)
    assert_http_error (burst[i], TLS);
  log = nginx_dup_log ();
  assert_string_equal (log, "");

  assert_true (ferry_http_client_accept_certificate (client, "WWW.example.test", as_on_windows, NULL));
  for (gsize i = 0; i < G_N_ELEMENTS (burst); i++)
    burst[i] = get (f, client, url);
  for (gsize i = 0; i < G_N_ELEMENTS (burst); i++)
    assert_string_equal (text_of (burst[i]), "hello\n");
  assert_string_equal (text_of (get (f, client, by_name ("www.example.test", nginx_url (NGINX_HTTPS_SERIAL, "/hello")))), "hello\n");
  assert_http_error (get (f, client, by_name ("other.example.test", url)), TLS);

  /* The connection that is open must not outlast the acceptance. */
  assert_true (ferry_http_client_accept_certificate (client, "www.example.test", NULL, NULL));
  assert_http_error (get (f, client, url), TLS);
}

int
main (int argc,
      char **argv)
{
  const struct CMUnitTest tests[] = {
    TEST (a_file_replaces_the_systems_authorities),
    TEST (the_systems_file_and_folder_both_count),
    TEST_ON_MULTI_THREAD (the_environment_names_authorities),
    TEST_ON_MULTI_THREAD (clients_share_sessions_only_where_the_trust_is_the_same),
    TEST_ON_MULTI_THREAD (a_path_means_what_it_meant),
    TEST_ON_MULTI_THREAD (a_key_needs_no_password),
    TEST_ON_MULTI_THREAD (a_lost_handshake_is_retried),
    TEST_ON_MULTI_THREAD (a_refused_client_certificate_is_a_tls_error),
    TEST_ON_MULTI_THREAD (a_goodbye_after_the_handshake_is_no_tls_error),
    TEST_ON_MULTI_THREAD (a_proxy_is_blamed_for_its_own_faults),
    TEST_ON_MULTI_THREAD (socks_means_version_5),
    TEST_ON_MULTI_THREAD (an_error_gives_the_certificate_and_its_fault),
    TEST_ON_MULTI_THREAD (one_certificate_is_accepted_for_one_host),
  };

  if (argc > 1)
    return fetch (argv[1], argv[2]);

  g_unsetenv ("SSL_CERT_FILE");
  g_unsetenv ("SSL_CERT_DIR");
  return cmocka_run_group_tests (tests, NULL, NULL);
}
