/* SPDX-License-Identifier: MIT */

#include "tests/support/servers/servers.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define ECHO_MODULE "/usr/lib/nginx/modules/ngx_http_echo_module.so"
#define PYTHON "/usr/bin/python3"

static char *scratch;
static GPid children[3];
static guint n_children;
static pid_t owner;

static const char *
intern (char *text)
{
  g_autofree char *owned = text;

  return g_intern_string (owned);
}

const char *
lasting (const char *format,
         ...)
{
  const char *text;
  va_list arguments;

  va_start (arguments, format);
  text = intern (g_strdup_vprintf (format, arguments));
  va_end (arguments);
  return text;
}

/* What serves the tests' own process, such as a sanitizer's library, is not for other programs. */
static char **
dup_environment (void)
{
  return g_environ_unsetenv (g_environ_unsetenv (g_get_environ (), "LD_PRELOAD"), "LD_LIBRARY_PATH");
}

static gboolean
run (const char *command)
{
  g_auto (GStrv) environment = dup_environment ();
  const char *argv[] = { "/bin/sh", "-c", command, NULL };
  int status;

  return g_spawn_sync (scratch, (char **) argv, environment, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, NULL, NULL, &status, NULL) &&
         status == 0;
}

static void
clean_up (void)
{
  /* A test's child process may call exit() too. */
  if (getpid () != owner)
    return;

  for (guint i = 0; i < n_children; i++)
    {
      kill (children[i], SIGKILL);
      waitpid (children[i], NULL, 0);
    }

  run (lasting ("rm -rf %s", intern (g_shell_quote (scratch))));
}

const char *
scratch_file (const char *name)
{
  if (scratch == NULL)
    {
      scratch = g_dir_make_tmp ("ferry-test-XXXXXX", NULL);
      assert_non_null (scratch);
      owner = getpid ();
      assert_int_equal (atexit (clean_up), 0);
    }

  return lasting ("%s/%s", scratch, name);
}

void
require_package (gboolean is_installed,
                 const char *package)
{
  if (is_installed)
    return;

  print_error ("this test needs the package %s\n", package);
  if (g_strcmp0 (g_getenv ("FERRY_TESTS_REQUIRE_ALL"), "1") == 0)
    fail ();
  skip ();
}

static const char *
require_program (const char *name,
                 const char *package)
{
  char *path = g_find_program_in_path (name);

  if (path == NULL)
    path = g_find_program_in_path (lasting ("/usr/sbin/%s", name));
  require_package (path != NULL, package);
  return intern (path);
}

static struct sockaddr_in
loopback_address (guint16 port)
{
  return (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons (port), .sin_addr = { htonl (INADDR_LOOPBACK) } };
}

int
bind_loopback (guint16 *port)
{
  struct sockaddr_in address = loopback_address (0);
  socklen_t size = sizeof address;
  int fd = socket (AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

  g_assert_cmpint (bind (fd, (struct sockaddr *) &address, size), ==, 0);
  g_assert_cmpint (getsockname (fd, (struct sockaddr *) &address, &size), ==, 0);
  *port = ntohs (address.sin_port);
  return fd;
}

/* The socket stays bound, so the port goes to nobody but a server that asks for it by number. */
static guint16
reserve_port (void)
{
  guint16 port;

  setsockopt (bind_loopback (&port), SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof (int));
  return port;
}

const char *
refusing_url (void)
{
  static guint16 port;

  if (port == 0)
    bind_loopback (&port);

  return lasting ("http://127.0.0.1:%u", port);
}

static gboolean
is_listening (guint16 port)
{
  struct sockaddr_in address = loopback_address (port);
  int fd = socket (AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  gboolean connected = connect (fd, (struct sockaddr *) &address, sizeof address) == 0;

  close (fd);
  return connected;
}

static void
die_with_parent (gpointer data)
{
  prctl (PR_SET_PDEATHSIG, SIGKILL);
}

/* Returns FALSE if the program ends before it listens. */
static gboolean
launch (const char *const *argv,
        guint16 port)
{
  g_auto (GStrv) environment = dup_environment ();
  GPid pid;

  if (!g_spawn_async (scratch_file (""), (char **) argv, environment, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
                      die_with_parent, NULL, &pid, NULL))
    return FALSE;

  while (!is_listening (port))
    {
      if (waitpid (pid, NULL, WNOHANG) == pid)
        return FALSE;
      g_usleep (5000);
    }

  children[n_children++] = pid;
  return TRUE;
}

#define NGINX_CONFIGURATION                                                               \
  "load_module " ECHO_MODULE ";\n"                                                        \
  "daemon off; master_process off; pid nginx.pid; error_log nginx.log;\n"                 \
  "events { worker_connections 900; }\n"                                                  \
  "http {\n"                                                                              \
  "  access_log off; keepalive_requests 1000000; client_max_body_size 0;\n"               \
  "  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;\n"         \
  "  uwsgi_temp_path temp; scgi_temp_path temp;\n"                                        \
  "  ssl_certificate server.pem; ssl_certificate_key server.key;\n"                       \
  "  ssl_protocols TLSv1.2 TLSv1.3; ssl_client_certificate client.pem;\n"                 \
  "  server { listen unix:%s; listen 127.0.0.1:%u; listen 127.0.0.1:%u ssl http2; %s }\n" \
  "  server { listen 127.0.0.1:%u ssl http2; ssl_verify_client on; %s }\n"                \
  "}\n"

static const char nginx_locations[] =
    "root .;\n"
    "location = /hello { return 200 \"hello\\n\"; }\n"
    "location = /slow { echo_sleep $arg_s; echo $arg_say; }\n"
    "location = /connection { return 200 $connection; }\n"
    "location = /echo { echo_read_request_body; echo_request_body; }\n"
    "location = /small-only { client_max_body_size 1k; return 200; }\n"
    "location = /redirect { return 302 $arg_to; }\n"
    "location /files/ { dav_methods PUT; }\n"
    "location /gzip/ { alias files/; gzip on; gzip_types *; }\n";

static void
make_certificates (void)
{
  const char *command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 2";

  require_program ("openssl", "openssl");
  assert_true (run (lasting ("%s -nodes -subj /CN=server -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.pem",
                             command)));
  assert_true (run (lasting ("%s -passout 'pass:" NGINX_KEY_PASSWORD "' -subj /CN=client -keyout client.key -out client.pem",
                             command)));
}

static const guint16 *
ensure_nginx (void)
{
  static guint16 ports[3];
  const char *program;

  if (ports[0] != 0)
    return ports;

  program = require_program ("nginx", "nginx-light");
  require_package (g_file_test (ECHO_MODULE, G_FILE_TEST_EXISTS), "libnginx-mod-http-echo");
  g_mkdir_with_parents (scratch_file ("files"), 0700);
  make_certificates ();

  for (gsize i = 0; i < G_N_ELEMENTS (ports); i++)
    ports[i] = reserve_port ();
  assert_true (g_file_set_contents_full (scratch_file ("nginx.conf"),
                                         lasting (NGINX_CONFIGURATION, scratch_file ("socket"), ports[NGINX_HTTP],
                                                  ports[NGINX_HTTPS], nginx_locations, ports[NGINX_CLIENT_CERT], nginx_locations),
                                         -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));

  /* It opens its sockets in the order of the file. */
  assert_true (launch ((const char *[]){ program, "-p", scratch, "-c", "nginx.conf", NULL }, ports[NGINX_CLIENT_CERT]));
  return ports;
}

const char *
nginx_url (NginxPort port,
           const char *format,
           ...)
{
  guint16 number = ensure_nginx ()[port];
  g_autofree char *path = NULL;
  va_list arguments;

  va_start (arguments, format);
  path = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  return lasting ("%s://127.0.0.1:%u%s", port == NGINX_HTTP ? "http" : "https", number, path);
}

const char *
nginx_file (const char *name)
{
  ensure_nginx ();
  return scratch_file (name);
}

const char *
httpbin_url (const char *format,
             ...)
{
  static const char program[] = "import httpbin, logging, sys, werkzeug.serving\n"
                                "logging.disable()\n"
                                "werkzeug.serving.make_server('127.0.0.1', int(sys.argv[1]), httpbin.app, True).serve_forever()";
  static guint16 port;
  g_autofree char *path = NULL;
  va_list arguments;

  if (port == 0)
    {
      guint16 reserved = reserve_port ();

      require_package (launch ((const char *[]){ PYTHON, "-c", program, lasting ("%u", reserved), NULL }, reserved), "python3-httpbin");
      port = reserved;
    }

  va_start (arguments, format);
  path = g_strdup_vprintf (format, arguments);
  va_end (arguments);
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
      assert_true (g_file_set_contents_full (scratch_file ("tinyproxy.conf"),
                                             lasting ("Port %u\nListen 127.0.0.1\nTimeout 60\nBasicAuth user secret\n", port),
                                             -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
      assert_true (launch ((const char *[]){ program, "-d", "-c", "tinyproxy.conf", NULL }, port));
    }

  return lasting ("http://%s@127.0.0.1:%u", credentials, port);
}
