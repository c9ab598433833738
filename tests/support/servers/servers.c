/* SPDX-License-Identifier: MIT */

#include "tests/support/servers/process.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define APACHE_MODULES "/usr/lib/apache2/modules"
#define ECHO_MODULE "/usr/lib/nginx/modules/ngx_http_echo_module.so"
#define PYTHON "/usr/bin/python3"

static void
write_scratch_file (const char *name,
                    const char *text)
{
  assert_true (g_file_set_contents_full (scratch_file (name), text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

void
ensure_site (void)
{
  const char *command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 2";

  if (g_file_test (scratch_file ("client.pem"), G_FILE_TEST_EXISTS))
    return;

  require_program ("openssl", "openssl");
  assert_true (run_shell ("mkdir -p files && chmod 755 files"));
  assert_true (run_shell (lasting ("%s -nodes -subj /CN=server -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.pem",
                                   command)));
  assert_true (run_shell (lasting ("%s -passout 'pass:" NGINX_KEY_PASSWORD "' -subj /CN=client -keyout client.key -out client.pem",
                                   command)));
}

void
publish_file (const char *name,
              GBytes *contents)
{
  const char *path = scratch_file (lasting ("files/%s", name));

  ensure_site ();
  assert_true (g_file_set_contents_full (path, g_bytes_get_data (contents, NULL), (gssize) g_bytes_get_size (contents),
                                         G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  assert_int_equal (chmod (path, 0644), 0);
}

/* Beside paths and ports, these are the settings of Debian's nginx.conf. */
#define NGINX_CONFIGURATION                                                                                        \
  "load_module " ECHO_MODULE ";\n"                                                                                 \
  "%s daemon off; pid nginx.pid; error_log nginx.log notice;\n"                                                    \
  "events { worker_connections 768; }\n"                                                                           \
  "http {\n"                                                                                                       \
  "  sendfile on; tcp_nopush on; gzip on; ssl_protocols TLSv1.2 TLSv1.3;\n"                                        \
  "  log_format brief '$request_method $request_uri $status';\n"                                                   \
  "  access_log access.log brief if=$arg_log;\n"                                                                   \
  "  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;\n"                                  \
  "  uwsgi_temp_path temp; scgi_temp_path temp;\n"                                                                 \
  "  ssl_certificate server.pem; ssl_certificate_key server.key;\n"                                                \
  "  ssl_client_certificate client.pem;\n"                                                                         \
  "  server { listen unix:%s; listen 127.0.0.1:%u; listen 127.0.0.1:%u ssl http2; listen 127.0.0.1:%u ssl; %s }\n" \
  "  server { listen 127.0.0.1:%u ssl http2; ssl_verify_client on; %s }\n"                                         \
  "}\n"

static const char nginx_locations[] =
    "root .;\n"
    "location = /hello { return 200 \"hello\\n\"; }\n"
    "location = /slow { echo_sleep $arg_s; echo $arg_say; }\n"
    "location = /stuck { limit_rate 1; return 200 \"$request $request $request\"; }\n"
    "location = /connection { return 200 $connection; }\n"
    "location = /resumed { return 200 $ssl_session_reused; }\n"
    "location = /echo { client_max_body_size 0; echo_read_request_body; echo_request_body; }\n"
    "location = /late { client_max_body_size 0; echo_sleep $arg_s; echo_read_request_body; echo read; }\n"
    "location = /small-only { client_max_body_size 1k; return 200; }\n"
    "location = /cookie { add_header Set-Cookie \"$args; Max-Age=86400\"; return 204; }\n"
    "location = /redirect { return 302 $arg_to; }\n"
    "location /files/ { client_max_body_size 0; dav_methods PUT; }\n"
    "location /trickle/ { alias files/; limit_rate 100k; }\n"
    "location /gzip/ { alias files/; gzip_types *; }\n";

static GPid nginx_pid;

static char *
dup_scratch_text (const char *name)
{
  char *text = NULL;

  assert_true (g_file_get_contents (scratch_file (name), &text, NULL, NULL));
  return text;
}

static guint
count_in_scratch_file (const char *name,
                       const char *part)
{
  g_autofree char *text = dup_scratch_text (name);
  g_auto (GStrv) pieces = g_strsplit (text, part, -1);

  return MAX (g_strv_length (pieces), 1) - 1;
}

static void
wait_for_scratch_file (const char *name,
                       const char *part,
                       guint count)
{
  while (!g_file_test (scratch_file (name), G_FILE_TEST_EXISTS) || count_in_scratch_file (name, part) < count)
    g_usleep (5000);
}

#define WORKER_STARTED "start worker process "
#define WORKER_EXITED " exited with code 0"

static const guint16 *
ensure_nginx (void)
{
  static guint16 ports[4];
  const char *program;

  if (nginx_pid != 0)
    return ports;

  program = require_program ("nginx", "nginx-light");
  require_package (g_file_test (ECHO_MODULE, G_FILE_TEST_EXISTS), "libnginx-mod-http-echo");
  ensure_site ();

  for (gsize i = 0; i < G_N_ELEMENTS (ports); i++)
    ports[i] = reserve_port ();
  write_scratch_file ("nginx.conf", lasting (NGINX_CONFIGURATION, geteuid () == 0 ? "user root;" : "", scratch_file ("socket"),
                                             ports[NGINX_HTTP], ports[NGINX_HTTPS], ports[NGINX_HTTPS_SERIAL], nginx_locations,
                                             ports[NGINX_CLIENT_CERT], nginx_locations));

  nginx_pid = launch ((const char *[]){ program, "-p", scratch_file (""), "-c", "nginx.conf", NULL }, ports[NGINX_HTTP]);
  assert_true (nginx_pid != 0);
  wait_for_scratch_file ("nginx.log", WORKER_STARTED, 1);
  return ports;
}

const char *
get_nginx_url (NginxPort port,
               const char *path)
{
  return lasting ("%s://127.0.0.1:%u%s", port == NGINX_HTTP ? "http" : "https", ensure_nginx ()[port], path);
}

const char *
nginx_file (const char *name)
{
  ensure_nginx ();
  return scratch_file (name);
}

void
nginx_reload (void)
{
  guint n_started;

  ensure_nginx ();
  n_started = count_in_scratch_file ("nginx.log", WORKER_STARTED);
  assert_int_equal (kill (nginx_pid, SIGHUP), 0);
  wait_for_scratch_file ("nginx.log", WORKER_STARTED, n_started + 1);
}

void
nginx_wait_for_log (const char *part)
{
  wait_for_scratch_file ("access.log", part, 1);
}

char *
nginx_dup_log (void)
{
  nginx_reload ();
  wait_for_scratch_file ("nginx.log", WORKER_EXITED, count_in_scratch_file ("nginx.log", WORKER_STARTED) - 1);
  return dup_scratch_text ("access.log");
}

/* Apache's workers refuse to run as root. */
#define APACHE_CONFIGURATION                                                                                 \
  "ServerName 127.0.0.1\nPidFile apache.pid\nErrorLog apache.log\nDefaultRuntimeDir .\n"                     \
  "User #65534\nGroup #65534\nDocumentRoot files\nAlias /files \"${root}/files\"\n"                          \
  "Protocols h2 http/1.1\nListen 127.0.0.1:%u\nListen 127.0.0.1:%u\n"                                        \
  "<VirtualHost 127.0.0.1:%u>\n"                                                                             \
  "  SSLEngine on\n  SSLCertificateFile server.pem\n  SSLCertificateKeyFile server.key\n"                    \
  "</VirtualHost>\n"                                                                                         \
  "Alias /gzip \"${root}/files\"\n<Location /gzip>\n  SetOutputFilter DEFLATE\n</Location>\n"                \
  "Alias /br \"${root}/files\"\n<Location /br>\n  SetOutputFilter BROTLI_COMPRESS\n</Location>\n"            \
  "ScriptAlias /echo \"${root}/echo\"\nScriptAlias /small-only \"${root}/echo\"\n"                           \
  "<Location /small-only>\n  LimitRequestBody 1024\n</Location>\n"                                           \
  "Redirect 401 /private\nRedirect 303 /to-digest /digest/echo\nScriptAlias /digest/echo \"${root}/echo\"\n" \
  "<Location /by-certificate>\n  SSLVerifyClient optional_no_ca\n</Location>\n"                              \
  "<Location /digest>\n  AuthType Digest\n  AuthName test\n  AuthUserFile users\n  Require valid-user\n</Location>\n"

const char *
get_apache_url (gboolean is_secure,
                const char *path)
{
  static const char *const modules[] = { "mpm_event", "alias", "auth_digest", "authn_core", "authn_file", "authz_core", "authz_user", "brotli", "cgid", "deflate", "http2", "ssl" };
  static guint16 ports[2];

  if (ports[0] == 0)
    {
      const char *program = require_program ("apache2", "apache2-bin");
      g_autoptr (GString) text = g_string_new (lasting ("Define root \"%s\"\n", scratch_file (".")));

      ensure_site ();
      assert_int_equal (chmod (scratch_file (""), 0711), 0);
      write_scratch_file ("echo", "#!/bin/sh\nprintf 'Content-Type: application/octet-stream\\n\\n'\nexec cat\n");
      assert_int_equal (chmod (scratch_file ("echo"), 0755), 0);
      assert_true (run_shell ("echo ann:test:$(printf 'ann:test:" APACHE_PASSWORD "' | md5sum | cut -c -32) >users && chmod 644 users"));
      ports[0] = reserve_port ();
      ports[1] = reserve_port ();

      for (gsize i = 0; i < G_N_ELEMENTS (modules); i++)
        g_string_append_printf (text, "LoadModule %s_module " APACHE_MODULES "/mod_%s.so\n", modules[i], modules[i]);
      g_string_append_printf (text, APACHE_CONFIGURATION, ports[0], ports[1], ports[1]);
      write_scratch_file ("apache.conf", text->str);

      assert_true (launch ((const char *[]){ program, "-d", scratch_file (""), "-f", "apache.conf", "-DFOREGROUND", NULL }, ports[0]));

      /* It listens before it has set up its signal handlers. */
      wait_for_scratch_file ("apache.log", "resuming normal operations", 1);
    }

  return lasting ("%s://127.0.0.1:%u%s", is_secure ? "https" : "http", ports[is_secure != FALSE], path);
}

const char *
get_nghttpd_url (const char *option,
                 const char *path)
{
  static GData *ports;
  const char *key = option != NULL ? option : "stock";
  guint16 port = GPOINTER_TO_UINT (g_datalist_get_data (&ports, key));

  if (port == 0)
    {
      const char *program = require_program ("nghttpd", "nghttp2-server");

      ensure_site ();
      port = reserve_port ();
      assert_true (launch ((const char *[]){ program, "--address=127.0.0.1", lasting ("%u", port), "server.key", "server.pem", option, NULL },
                           port));
      g_datalist_set_data (&ports, key, GUINT_TO_POINTER (port));
    }

  return lasting ("https://127.0.0.1:%u%s", port, path);
}

const char *
get_httpbin_url (const char *path)
{
  static const char program[] = "import httpbin, logging, sys, werkzeug.serving\n"
                                "logging.disable()\n"
                                "werkzeug.serving.make_server('127.0.0.1', int(sys.argv[1]), httpbin.app, True).serve_forever()";
  static guint16 port;

  if (port == 0)
    {
      guint16 reserved = reserve_port ();

      require_package (launch ((const char *[]){ PYTHON, "-c", program, lasting ("%u", reserved), NULL }, reserved) != 0, "python3-httpbin");
      port = reserved;
    }

  return lasting ("http://127.0.0.1:%u%s", port, path);
}

const char *
tinyproxy_url (const char *credentials)
{
  static guint16 port;

  if (port == 0)
    {
      const char *program = require_program ("tinyproxy", "tinyproxy-bin");

      port = reserve_port ();
      write_scratch_file ("tinyproxy.conf", lasting ("Port %u\nListen 127.0.0.1\nTimeout 600\nBasicAuth user secret\n", port));
      assert_true (launch ((const char *[]){ program, "-d", "-c", "tinyproxy.conf", NULL }, port));
    }

  return lasting ("http://%s@127.0.0.1:%u", credentials, port);
}
