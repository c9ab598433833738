/* SPDX-License-Identifier: MIT */

/* An ordinary host with one plugin. The network thread starts the app's calls, so
 * a hook that holds the main loop delays no more here than it would in the app. */

#include "plugins/runner/ferry-runner-private.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "plugins/process/ferry-child-private.h"
#include "plugins/sandbox/ferry-exchange-private.h"
#include "plugins/sandbox/ferry-sandbox-private.h"
#include "plugins/wire/ferry-socket-private.h"
#include "runtime/scope/ferry-scope.h"

#define EXIT_USAGE 2

/* It is never freed, since the network thread runs until the exit. */
static struct
{
  FerryScope *scope; /* around the host */
  FerryPluginHost *host;
  GPtrArray *dependencies;
  FerryPlugin *plugin;
  FerryWorker *worker;
  FerryPeer *app;
  gboolean is_sandboxed;
  FerryRunnable connect;
  FerryWaiter closed;
  atomic_bool has_closed;
  GCancellable *running;              /* tells a script's runner the same */
  _Atomic (FerryInstance *) instance; /* once it is active */
  FerryLock announcing;               /* so that the app's last news of a hook is the newest */
} runner;

static void
tell (FerryMessage message)
{
  ferry_connection_send (ferry_peer_get_connection (runner.app), message);
}

/* Tells the app of a hook, or for NULL of the concurrency. */
static void
announce (const char *name)
{
  FerryEndpoint *endpoint = ferry_instance_get_endpoint (runner.instance);
  FerryHook *hook = NULL;

  ferry_lock (&runner.announcing);
  if (name == NULL)
    tell ((FerryMessage){ FERRY_MESSAGE_CONCURRENCY, 0, endpoint->queue.concurrency });
  else
    hook = g_str_equal (name, FERRY_DEACTIVATE_HOOK) ? ferry_endpoint_find_deactivate (endpoint) : ferry_endpoint_find_hook (endpoint, name);

  if (hook != NULL)
    tell ((FerryMessage){ FERRY_MESSAGE_HOOK, 0, hook->mode, name, g_variant_new ("(sss)", hook->types.args, hook->types.answer, hook->types.partial) });
  ferry_unlock (&runner.announcing);
}

static FerryFuture *
on_call (const FerryPeerCall *call,
         gpointer data)
{
  FerryEndpoint *endpoint = ferry_instance_get_endpoint (runner.instance);
  FerryFuture *deactivation;

  if (!g_str_equal (call->hook, FERRY_DEACTIVATE_HOOK))
    return ferry_call_start (endpoint, endpoint, G_MAXUINT, call->hook, call->args, call->sender, call->observer);

  deactivation = ferry_call_deactivate (endpoint);

  return deactivation != NULL ? deactivation : ferry_future_new_resolved (ferry_sink_args (NULL), (GDestroyNotify) g_variant_unref);
}

static gboolean
on_received (const FerryMessage *message,
             gpointer data,
             GError **error)
{
  if (ferry_message_is_of_exchange (message))
    ferry_remote_transport_receive (message);
  else if (message->kind == FERRY_MESSAGE_QUIT)
    ferry_handle_begin_close (ferry_scope_get_handle (runner.scope), message->number ? FERRY_SCOPE_CLOSING : FERRY_SCOPE_CANCELLED);
  else
    return ferry_message_reject (error, "a message is out of place");

  return TRUE;
}

/* Takes @error. */
G_GNUC_NORETURN static void
give_up (GError *error,
         gpointer data)
{
  if (error != NULL)
    (void) fprintf (stderr, "The runner cannot go on: %s\n", error->message);

  _exit (error != NULL ? EXIT_FAILURE : FERRY_RUNNER_EXIT_DISCONNECTED);
}

static void
connect_to_app (FerryRunnable *runnable)
{
  FerryConnection *connection = ferry_peer_get_connection (runner.app);
  GError *error = NULL;

  if (!ferry_vitals_watch (runner.worker, connection, &error))
    give_up (error, NULL);

  ferry_connection_open (connection, FERRY_RUNNER_FD);
}

static void
end_script (gpointer data)
{
  g_cancellable_cancel (runner.running);
}

static void
on_closed (FerryWaiter *waiter)
{
  runner.has_closed = TRUE;
  if (runner.running != NULL)
    g_idle_add_once (end_script, NULL);
  g_main_context_wakeup (NULL);
}

static GVariant *
receive_start (gboolean leave_it)
{
  g_autoptr (GBytes) frame = NULL;
  g_autoptr (GBytes) contents = NULL;
  FerryMessage message;
  GError *error = NULL;
  int file;

  if ((leave_it ? ferry_socket_peek (FERRY_RUNNER_FD, &frame, &file, &error) : ferry_socket_receive (FERRY_RUNNER_FD, TRUE, &frame, &file, &error)) != FERRY_SOCKET_DONE ||
      (file >= 0 && (contents = ferry_sealed_file_map (file, &error)) == NULL) ||
      !ferry_message_decode (&message, frame, contents, NULL, &error) || message.kind != FERRY_MESSAGE_START)
    give_up (error, NULL);

  return message.value;
}

/* It goes straight to the socket, which the connection may not have yet, or have no time to write to. */
static void
refuse (const GError *error)
{
  FerryMessage message = ferry_message_for_error (FERRY_MESSAGE_REFUSED, 0, error);
  G_GNUC_UNUSED g_autoptr (GVariant) value = g_variant_ref_sink (message.value);
  g_autoptr (GBytes) frame = ferry_message_encode (&message);

  G_GNUC_UNUSED gssize written = write (FERRY_RUNNER_FD, g_bytes_get_data (frame, NULL), g_bytes_get_size (frame));
}

static gboolean
enter_sandbox (GVariant *start,
               gboolean (*enter) (GVariant *plan, GError **error),
               const char *plugin_id,
               GError **error)
{
  g_autoptr (GVariant) plan = g_variant_lookup_value (start, "sandbox", NULL);

  runner.is_sandboxed = plan != NULL;
  if (plan == NULL || enter (plan, error))
    return TRUE;

  g_prefix_error (error, _ ("Plugin “%s” cannot have a sandbox: "), plugin_id);

  return FALSE;
}

static gboolean
make_host (GVariant *start,
           GError **error)
{
  static const FerryPeerFuncs funcs = { { on_received, give_up }, on_call };
  g_autoptr (GVariant) dependencies = g_variant_lookup_value (start, "dependencies", NULL);
  FerryHandle *root = ferry_handle_get_current ();

  runner.worker = ferry_handle_get_network_worker (root, error);
  if (runner.worker == NULL)
    return FALSE;

  runner.scope = ferry_scope_new (NULL);
  runner.host = ferry_plugin_host_new (ferry_scope_get_handle (runner.scope));
  ferry_instance_get_link (ferry_plugin_host_get_root (runner.host))->refuses_extensions = TRUE;
  runner.app = ferry_peer_new (root, runner.worker, FALSE, &funcs, NULL);
  runner.dependencies = ferry_stand_in (ferry_plugin_host_get_root (runner.host), dependencies, runner.app);
  ferry_handle_observe_close (ferry_scope_get_handle (runner.scope), &runner.closed, on_closed);

  if (runner.is_sandboxed)
    ferry_remote_transport_install (ferry_peer_get_connection (runner.app));

  /* The loop is the plugin's own. */
  g_object_set (runner.host, "stall-threshold-ms", (gint64) FERRY_FOREVER, NULL);

  runner.connect.run = connect_to_app;
  ferry_loop_post (ferry_worker_get_loop (runner.worker), &runner.connect);

  return TRUE;
}

static gboolean
load_plugin (GVariant *start,
             GError **error)
{
  g_autoptr (GPtrArray) starting = g_ptr_array_new ();
  const char *path;
  FerryLoad load;
  gboolean loaded;

  g_variant_lookup (start, "path", "^&ay", &path);
  runner.plugin = ferry_plugin_new (ferry_plugin_host_get_root (runner.host), path, NULL);
  if (g_variant_lookup (start, "data-root", "^&ay", &path))
    ferry_plugin_set_data_root (runner.plugin, path);

  /* The app keeps the limit. */
  ferry_plugin_set_queue_limit (runner.plugin, G_MAXUINT);

  ferry_load_init (&load, runner.plugin, FALSE);
  loaded = ferry_load_advance (&load, runner.dependencies, starting, error);
  ferry_load_clear (&load);

  return loaded;
}

static void
announce_plugin (void)
{
  g_auto (GStrv) names = NULL;
  FerryEndpoint *endpoint;

  runner.instance = ferry_instance_set_find (ferry_plugin_get_instances (runner.plugin), FERRY_INSTANCE_ROLE_SERVING);
  endpoint = ferry_instance_get_endpoint (runner.instance);
  if (endpoint == NULL)
    return;

  endpoint->changed = announce;

  names = ferry_endpoint_list_hooks (endpoint);
  for (char **name = names; *name != NULL; name++)
    announce (*name);
  announce (FERRY_DEACTIVATE_HOOK);
  announce (NULL);
  tell ((FerryMessage){ FERRY_MESSAGE_READY });
}

static void
refuse_and_close (const GError *error)
{
  refuse (error);
  ferry_handle_begin_close (ferry_scope_get_handle (runner.scope), FERRY_SCOPE_CANCELLED);
}

/* Returns 0, or the status to exit with. */
static int
check_caller (const char *version)
{
  if (version == NULL || fcntl (FERRY_RUNNER_FD, F_GETFD) < 0)
    {
      (void) fputs ("ferry-runner is started by a program that isolates its plugins. To run one by hand, use: ferry-host --isolate=process\n", stderr);
      return EXIT_USAGE;
    }

  return g_str_equal (version, FERRY_PROTOCOL_VERSION) ? 0 : FERRY_RUNNER_EXIT_WRONG_VERSION;
}

/* The process is Ferry's own, and its messages reach the app's user. */
static void
adopt_language (GVariant *start)
{
  const char *catalogs = NULL;
  const char *locale = NULL;

  g_variant_lookup (start, "locale", "^&ay", &locale);
  g_variant_lookup (start, "catalogs", "^&ay", &catalogs);
  (void) setlocale (LC_ALL, locale);
  ferry_use_catalog_folder (catalogs);
}

/* Returns the start message, or NULL once the app has been told why not. */
static GVariant *
set_up (const char *plugin_id)
{
  g_autoptr (GVariant) start = NULL;
  g_autoptr (GError) error = NULL;

  (void) fcntl (FERRY_RUNNER_FD, F_SETFD, FD_CLOEXEC);
  (void) setvbuf (stdout, NULL, _IOLBF, 0);
  (void) signal (SIGPIPE, SIG_IGN);
  ferry_vitals_report_end ();

  start = receive_start (FALSE);
  adopt_language (start);

  if (enter_sandbox (start, ferry_sandbox_enter, plugin_id, &error) && make_host (start, &error))
    return g_steal_pointer (&start);

  refuse (error);

  return NULL;
}

/* Returns only if it fails. The interpreter receives the start message again. */
static int
execute_interpreter (const char *plugin_id,
                     char **argv)
{
  g_autoptr (GVariant) start = receive_start (TRUE);
  g_autoptr (GError) error = NULL;
  g_autofree char *name = g_filename_display_name (argv[0]);

  adopt_language (start);

  if (enter_sandbox (start, ferry_sandbox_enter_before_exec, plugin_id, &error))
    {
      execv (argv[0], argv);
      g_set_error (&error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_ISOLATION, _ ("Plugin “%s” cannot run “%s” in a sandbox: %s"), plugin_id, name, g_strerror (errno));
    }

  refuse (error);

  return EXIT_FAILURE;
}

/**
 * ferry_runner_main: (skip)
 * @argc: the number of arguments
 * @argv: (array length=argc) (transfer none): the arguments of `main()`
 *
 * The whole of `ferry-runner`, the program that a host starts for each plugin that it isolates. Only
 * that program has a use for it, on its main thread. It returns once the host has unloaded
 * the plugin, and cannot be cancelled.
 *
 * Returns: the exit status
 * Since: 0.2
 */
int
ferry_runner_main (int argc,
                   char **argv)
{
  g_autoptr (GVariant) start = NULL;
  g_autoptr (GError) error = NULL;
  int status = check_caller (argc < 3 ? NULL : argv[1]);

  if (status != 0)
    return status;

  ferry_child_close_inherited ();
  if (argc > 3)
    return execute_interpreter (argv[2], argv + 3);

  start = set_up (argv[2]);
  if (start == NULL)
    return EXIT_FAILURE;

  if (load_plugin (start, &error))
    announce_plugin ();
  else
    refuse_and_close (error);

  while (!runner.has_closed)
    g_main_context_iteration (NULL, TRUE);

  return EXIT_SUCCESS;
}

static FerryModule *open_script (const char *path, GError **error);

/* The script's own runner adds the hooks, between ferry_runner_start() and ferry_runner_report(). */
static gboolean
activate_script (FerryModule *module,
                 FerryPlugin *plugin,
                 GError **error)
{
  return TRUE;
}

static const FerryLoader script_loader = { open_script, activate_script, (void (*) (FerryModule *)) g_free };

static FerryModule *
open_script (const char *path,
             GError **error)
{
  return g_memdup2 (&(FerryModule){ &script_loader }, sizeof (FerryModule));
}

/**
 * ferry_runner_start:
 * @version: the first argument of the process
 * @plugin_id: the second
 * @running: is cancelled, on the main loop, once the process should end
 * @script: (out) (transfer full) (type filename): the plugin's main file
 *
 * Joins an interpreter to the host that started it, and enters the sandbox if there is one. If that
 * fails, the process exits. Only Ferry's own runners for Python and JavaScript have a use for it. They
 * call it once on the main thread, run @script, call [func@Ferry.runner_report] and run the main loop.
 *
 * Returns: (transfer none): the plugin, which has no hooks yet
 * Since: 0.2
 */
FerryPlugin *
ferry_runner_start (const char *version,
                    const char *plugin_id,
                    GCancellable *running,
                    char **script)
{
  g_autoptr (GVariant) start = NULL;
  g_autoptr (GError) error = NULL;
  int status;

  g_return_val_if_fail (runner.scope == NULL && plugin_id != NULL, NULL);
  g_return_val_if_fail (G_IS_CANCELLABLE (running) && script != NULL, NULL);

  status = check_caller (version);
  if (status != 0)
    _exit (status);

  runner.running = g_object_ref (running);
  start = set_up (plugin_id);
  if (start == NULL)
    _exit (EXIT_FAILURE);

  ferry_instance_get_link (ferry_plugin_host_get_root (runner.host))->script_loader = &script_loader;
  if (!load_plugin (start, &error))
    {
      refuse (error);
      _exit (EXIT_FAILURE);
    }

  *script = ferry_manifest_find_module (ferry_plugin_get_manifest (runner.plugin), ferry_plugin_get_path (runner.plugin));

  return runner.plugin;
}

/**
 * ferry_runner_report:
 * @failure: (nullable): why the script cannot serve, or `NULL` if it has added its hooks
 *
 * Ends the start that [func@Ferry.runner_start] began. Call it once, on the main thread.
 *
 * Since: 0.2
 */
void
ferry_runner_report (const char *failure)
{
  g_autoptr (GError) error = NULL;

  g_return_if_fail (runner.running != NULL && runner.instance == NULL);

  if (failure == NULL)
    {
      announce_plugin ();
      return;
    }

  error = g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_FAILED, _ ("Plugin “%s” failed to activate: %s"), ferry_plugin_get_id (runner.plugin), failure);
  refuse_and_close (error);
}
