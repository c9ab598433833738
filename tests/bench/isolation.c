/* SPDX-License-Identifier: MIT */

/* What a plugin costs in a process of its own, beside peer-to-peer GDBus and the start of a bare program.
 * It is also those two other programs. Its argument is the module that is built from isolation-plugin.c. */

#include <ferry.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "tests/bench/bench.h"

#define ROUNDS 15
#define CALLS 500
#define STARTS 40
#define LARGE_SIZE (64 * 1024 * 1024)
#define PEER_FD 3

static const char *module_path;

static int
compare (const void *a,
         const void *b)
{
  return (*(const long *) a > *(const long *) b) - (*(const long *) a < *(const long *) b);
}

static double
median (long *values,
        gsize count)
{
  gsize middle = count / 2;

  qsort (values, count, sizeof *values, compare);

  return (double) values[middle];
}

static pid_t
spawn_self (const char *role,
            int fd)
{
  posix_spawn_file_actions_t actions;
  pid_t pid;

  posix_spawn_file_actions_init (&actions);
  posix_spawn_file_actions_adddup2 (&actions, fd, PEER_FD);
  CHECK (posix_spawn (&pid, "/proc/self/exe", &actions, NULL, (char *[]){ "isolation", (char *) role, NULL }, environ) == 0);
  posix_spawn_file_actions_destroy (&actions);
  close (fd);

  return pid;
}

static GDBusConnection *
connect_dbus (int fd,
              GDBusConnectionFlags flags)
{
  g_autoptr (GSocket) socket = g_socket_new_from_fd (fd, NULL);
  g_autoptr (GSocketConnection) stream = g_socket_connection_factory_create_connection (socket);

  return g_dbus_connection_new_sync (G_IO_STREAM (stream), NULL, flags, NULL, NULL, NULL);
}

static void
echo_method (GDBusConnection *connection,
             const char *sender,
             const char *path,
             const char *interface,
             const char *method,
             GVariant *args,
             GDBusMethodInvocation *invocation,
             gpointer data)
{
  g_dbus_method_invocation_return_value (invocation, args);
}

static int
serve_dbus (void)
{
  g_autoptr (GDBusNodeInfo) node = g_dbus_node_info_new_for_xml ("<node><interface name='a.B'><method name='Echo'>"
                                                                 "<arg type='s'/><arg type='u'/><arg type='s'/>"
                                                                 "<arg type='s' direction='out'/><arg type='u' direction='out'/>"
                                                                 "<arg type='s' direction='out'/></method></interface></node>",
                                                                 NULL);
  g_autoptr (GDBusConnection) connection = connect_dbus (PEER_FD, G_DBUS_CONNECTION_FLAGS_DELAY_MESSAGE_PROCESSING);
  static const GDBusInterfaceVTable methods = { echo_method };

  g_dbus_connection_register_object (connection, "/", node->interfaces[0], &methods, NULL, NULL, NULL);
  g_dbus_connection_start_message_processing (connection);
  while (!g_dbus_connection_is_closed (connection))
    g_main_context_iteration (NULL, TRUE);

  return 0;
}

static GVariant *
new_args (void)
{
  return g_variant_new ("(sus)", "a name", 7, "a little text");
}

static GVariant *
call (FerryPlugin *plugin,
      const char *hook,
      GVariant *args)
{
  GVariant *answer = ferry_await (ferry_plugin_call (plugin, hook, args), NULL);

  CHECK (answer != NULL);

  return answer;
}

/* One caller that blocks for each answer, from a method or a hook that runs on the other side's main loop. */
static void
measure_calls (FerryPlugin *plugin)
{
  g_autoptr (GDBusConnection) connection = NULL;
  long ours[ROUNDS], theirs[ROUNDS];
  int sockets[2];
  pid_t server;

  CHECK (socketpair (AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0);
  server = spawn_self ("--dbus", sockets[1]);
  connection = connect_dbus (sockets[0], G_DBUS_CONNECTION_FLAGS_NONE);

  for (int round = 0; round < ROUNDS; round++)
    {
      long start = now_ns ();

      for (int i = 0; i < CALLS; i++)
        g_variant_unref (call (plugin, "echo", new_args ()));
      ours[round] = now_ns () - start;

      start = now_ns ();
      for (int i = 0; i < CALLS; i++)
        {
          g_autoptr (GVariant) answer = g_dbus_connection_call_sync (connection, NULL, "/", "a.B", "Echo", new_args (), NULL, 0, -1, NULL, NULL);

          CHECK (answer != NULL);
        }
      theirs[round] = now_ns () - start;
    }

  g_dbus_connection_close_sync (connection, NULL, NULL);
  waitpid (server, NULL, 0);
  printf ("  call:   %.1f us, GDBus %.1f us, ratio %.2f\n", median (ours, ROUNDS) / CALLS / 1000, median (theirs, ROUNDS) / CALLS / 1000,
          median (ours, ROUNDS) / median (theirs, ROUNDS));
}

/* Until the plugin is loaded, and until the bare program's main() has written a byte. */
static void
measure_starts (FerryPluginHost *host)
{
  long ours[STARTS], bare[STARTS];

  for (int i = 0; i < STARTS; i++)
    {
      long start = now_ns ();
      g_autoptr (FerryPlugin) plugin = ferry_plugin_host_load (host, module_path, NULL);
      int sockets[2];
      pid_t program;
      char byte;

      ours[i] = now_ns () - start;
      CHECK (plugin != NULL && ferry_await (ferry_plugin_host_unload (host, plugin), NULL));

      start = now_ns ();
      CHECK (socketpair (AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0);
      program = spawn_self ("--bare", sockets[1]);
      CHECK (read (sockets[0], &byte, 1) == 1);
      bare[i] = now_ns () - start;
      close (sockets[0]);
      waitpid (program, NULL, 0);
    }

  printf ("  start:  %.2f ms, bare program %.2f ms, ratio %.2f\n", median (ours, STARTS) / 1e6, median (bare, STARTS) / 1e6,
          median (ours, STARTS) / median (bare, STARTS));
}

static long
read_field (const char *path,
            const char *label)
{
  g_autofree char *text = NULL;

  CHECK (g_file_get_contents (path, &text, NULL, NULL) && strstr (text, label) != NULL);

  return strtol (strstr (text, label) + strlen (label), NULL, 10);
}

static long
count_wake_ups (int pid)
{
  g_autofree char *tasks = g_strdup_printf ("/proc/%d/task", pid);
  g_autoptr (GDir) dir = g_dir_open (tasks, 0, NULL);
  long count = 0;

  for (const char *name; (name = g_dir_read_name (dir)) != NULL;)
    {
      g_autofree char *status = g_build_filename (tasks, name, "status", NULL);

      count += read_field (status, "\nvoluntary_ctxt_switches:");
    }

  return count;
}

static void
measure_idling (FerryPlugin *plugin)
{
  g_autoptr (GVariant) answer = call (plugin, "pid", NULL);
  int pid = g_variant_get_int32 (answer);
  g_autofree char *rollup = g_strdup_printf ("/proc/%d/smaps_rollup", pid);
  long in_plugin, in_app;

  g_usleep (G_USEC_PER_SEC / 4);
  in_plugin = count_wake_ups (pid);
  in_app = count_wake_ups (getpid ());
  g_usleep (G_USEC_PER_SEC);

  /* The app's own sleep is one. */
  printf ("  idle:   %ld KiB private and dirty; in a second %ld wake-ups of the plugin, and %ld of the app\n",
          read_field (rollup, "Private_Dirty:"), count_wake_ups (pid) - in_plugin, count_wake_ups (getpid ()) - in_app - 1);
}

static void
measure_large_answer (FerryPlugin *plugin)
{
  long times[5];
  gboolean is_mapped = TRUE;

  for (gsize i = 0; i < G_N_ELEMENTS (times); i++)
    {
      long start = now_ns ();
      g_autoptr (GVariant) answer = call (plugin, "bytes", g_variant_new_uint32 (LARGE_SIZE));
      const guint8 *bytes = g_variant_get_data (answer);
      g_autofree char *place = g_strdup_printf ("/proc/self/map_files/%lx-%lx", (gulong) bytes, (gulong) bytes + LARGE_SIZE);
      g_autofree char *file = g_file_read_link (place, NULL);

      for (gsize at = 0; at < LARGE_SIZE; at += 4096)
        CHECK (bytes[at] == 1);
      times[i] = now_ns () - start;
      is_mapped &= file != NULL && g_str_has_prefix (file, "/memfd:ferry-value");
    }

  printf ("  64 MiB: %.0f ms with every page read, %s\n", median (times, G_N_ELEMENTS (times)) / 1e6, is_mapped ? "mapped from a sealed file" : "COPIED");
}

int
main (int argc,
      char **argv)
{
  g_autoptr (GEnumClass) isolations = NULL;

  CHECK (argc == 2);
  if (g_str_equal (argv[1], "--bare"))
    return write (PEER_FD, "", 1) != 1;
  if (g_str_equal (argv[1], "--dbus"))
    return serve_dbus ();

  module_path = argv[1];
  isolations = g_type_class_ref (FERRY_TYPE_ISOLATION);

  for (int isolation = FERRY_ISOLATION_PROCESS; isolation <= isolations->maximum; isolation++)
    {
      g_autoptr (FerryPluginHost) host = ferry_plugin_host_new (NULL);
      g_autoptr (FerryPlugin) plugin = NULL;

      printf ("%s\n", g_enum_get_value (isolations, isolation)->value_nick);
      ferry_plugin_host_set_isolation (host, isolation);
      measure_starts (host);

      plugin = ferry_plugin_host_load (host, module_path, NULL);
      measure_calls (plugin);
      measure_idling (plugin);
      measure_large_answer (plugin);
      CHECK (ferry_plugin_host_shutdown (host, FERRY_FOREVER, NULL));
    }

  return 0;
}
