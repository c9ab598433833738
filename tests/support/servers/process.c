/* SPDX-License-Identifier: MIT */

/* What the servers' fixtures share: the scratch folder, ports and child processes. */

#include "tests/support/servers/process.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static char *scratch;
static GPid children[16];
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

gboolean
run_shell (const char *command)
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
    kill (children[i], SIGTERM);
  for (guint i = 0; i < n_children; i++)
    waitpid (children[i], NULL, 0);

  run_shell (lasting ("rm -rf %s", intern (g_shell_quote (scratch))));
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

const char *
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

guint16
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

int
connect_loopback (guint16 port)
{
  struct sockaddr_in address = loopback_address (port);
  int fd = socket (AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

  if (connect (fd, (struct sockaddr *) &address, sizeof address) == 0)
    return fd;

  close (fd);
  return -1;
}

/* A server stops its own workers on SIGTERM, and Apache does so by signalling its whole process group. */
static void
die_with_parent (gpointer data)
{
  setpgid (0, 0);
  prctl (PR_SET_PDEATHSIG, SIGTERM);
}

GPid
launch (const char *const *argv,
        guint16 port)
{
  g_auto (GStrv) environment = dup_environment ();
  GPid pid;
  int fd;

  assert_true (n_children < G_N_ELEMENTS (children));
  if (!g_spawn_async (scratch_file (""), (char **) argv, environment, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
                      die_with_parent, NULL, &pid, NULL))
    return 0;

  while ((fd = connect_loopback (port)) < 0)
    {
      if (waitpid (pid, NULL, WNOHANG) == pid)
        return 0;
      g_usleep (5000);
    }

  close (fd);
  return children[n_children++] = pid;
}
