/* SPDX-License-Identifier: MIT */

/* The app's side of a plugin in a process of its own. Its instance has a forwarded hook for each
 * of the plugin's, and lasts through any number of processes: one that dies is replaced for the next call. */

#include "plugins/process/ferry-process-loader-private.h"

#include <locale.h>

#include "plugins/instance/ferry-plugin-private.h"
#include "plugins/loader/ferry-read-file-private.h"
#include "plugins/process/ferry-supervisor-private.h"
#include "plugins/sandbox/ferry-exchange-private.h"
#include "plugins/sandbox/ferry-sandbox-private.h"
#include "plugins/loader/ferry-escape-private.h"

#define MAX_HOOKS 1024

/* The second quick death in a row is followed by the shortest wait, and each later one by twice the last. */
#define MAX_QUICK_DEATHS 5
#define FIRST_BACK_OFF_MS 50

/* Done when the first process is ready or has ended. */
typedef struct
{
  FerryFuture *future;
  FerryFuture *supervisor; /* (owned) */
} Preparation;

typedef struct
{
  FerryModule module;

  /* Set as it is prepared. The instance outlives all that uses them. */
  FerryPlugin *plugin;
  FerryInstance *instance;
  FerryEndpoint *endpoint;
  FerrySupervisorSpec spec;
  GVariant *start;
  FerryGrant *grant;   /* NULL outside a sandbox */
  FerryBroker *broker; /* likewise */
  guint n_hooks;       /* the network loop's */

  FerryLock lock;              /* guards the rest */
  FerryFuture *preparation;    /* until it is finished */
  FerrySupervisor *supervisor; /* (owned) NULL between processes */
  guint n_quick_deaths;
  gint64 died_at;
  gboolean is_stopping;
  GError *death; /* (nullable) of the last process, until another is ready */
  GError *error; /* why no process will be started again */
} Module;

typedef enum
{
  NEWS_DIED,
  NEWS_RESTARTED, /* after the death that the error tells of */
  NEWS_SWITCHED_OFF,
} News;

/* A change of the plugin's error, on its way to the host's thread. */
typedef struct
{
  FerryRunnable runnable;
  News news;
  FerryPlugin *plugin;
  FerryInstance *instance;
  GError *error;
} Notice;

/* With the lock held. */
static gboolean
ensure_process (Module *self,
                GError **error)
{
  gint64 back_off_ms = self->n_quick_deaths > 1 ? (gint64) FIRST_BACK_OFF_MS << (self->n_quick_deaths - 2) : 0;

  if (self->supervisor != NULL)
    return TRUE;

  if (self->error != NULL)
    g_propagate_error (error, g_error_copy (self->error));
  else if (self->is_stopping)
    g_propagate_error (error, ferry_handle_new_closed_error (self->spec.scope));
  else
    self->supervisor = ferry_supervisor_new (&self->spec, self->start, back_off_ms - (g_get_monotonic_time () - self->died_at) / 1000, error);

  return self->supervisor != NULL;
}

static FerryPeer *
choose_peer (const char *hook,
             gpointer data,
             GError **error)
{
  Module *self = data;
  FerryPeer *peer = NULL;

  /* A plugin whose process has died has nothing to deactivate. */
  ferry_lock (&self->lock);
  if (g_str_equal (hook, FERRY_DEACTIVATE_HOOK) ? self->supervisor != NULL : ensure_process (self, error))
    peer = ferry_peer_ref (ferry_supervisor_get_peer (self->supervisor));
  ferry_unlock (&self->lock);

  return peer;
}

static FerryFuture *
forward (const FerryForwardedCall *call,
         gpointer data)
{
  return ferry_peer_new_call (call, "", choose_peer, data);
}

static gboolean
add_hook (Module *self,
          const FerryMessage *message,
          GError **error)
{
  gboolean is_deactivate = g_str_equal (message->name, FERRY_DEACTIVATE_HOOK);
  FerryHook *known = is_deactivate ? ferry_endpoint_find_deactivate (self->endpoint) : ferry_endpoint_find_hook (self->endpoint, message->name);
  FerryHookTypes types;

  g_variant_get (message->value, "(&s&s&s)", &types.args, &types.answer, &types.partial);
  if (*message->name == '\0' || message->number > FERRY_HOOK_MODE_LOCAL || g_variant_get_size (message->value) > 4 * FERRY_MAX_TYPE_LENGTH ||
      !ferry_hook_types_are_valid (types))
    return ferry_message_reject (error, "a hook is malformed");

  /* Each process tells of the hooks again, and none is freed before the unload. */
  if (known != NULL && known->mode == message->number && g_str_equal (known->types.args, types.args) &&
      g_str_equal (known->types.answer, types.answer) && g_str_equal (known->types.partial, types.partial))
    return TRUE;

  if (++self->n_hooks > MAX_HOOKS)
    return ferry_message_reject (error, "it has added more than " G_STRINGIFY (MAX_HOOKS) " hooks");

  ferry_endpoint_add_forwarded (self->endpoint, message->name, types, message->number, forward, self);

  return TRUE;
}

static gboolean
on_received (FerryConnection *connection,
             const FerryMessage *message,
             gpointer data,
             GError **error)
{
  Module *self = data;

  if (message->kind == FERRY_MESSAGE_HOOK)
    return add_hook (self, message, error);

  if (ferry_message_is_of_exchange (message) && self->broker != NULL)
    return ferry_broker_receive (self->broker, connection, message, error);

  if (message->kind != FERRY_MESSAGE_CONCURRENCY || message->number == 0)
    return ferry_message_reject (error, "a message is out of place");

  ferry_endpoint_set_concurrency (self->endpoint, message->number);

  return TRUE;
}

static void
on_disconnected (gpointer data)
{
  Module *self = data;

  if (self->broker != NULL)
    ferry_broker_reset (self->broker);
}

static FerryFuture *
call_dependency (Module *self,
                 const FerryPeerCall *call)
{
  FerryPlugin *dependency = ferry_instance_find_dependency (self->instance, call->target);
  g_autoptr (FerryInstance) callee = NULL;
  FerryEndpoint *endpoint;

  if (dependency == NULL)
    return ferry_future_new_rejected (g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DEPENDENCY, "Plugin “%s” does not depend on “%s”",
                                                   self->spec.plugin_id, call->target));

  callee = ferry_instance_set_find (ferry_plugin_get_instances (dependency), FERRY_INSTANCE_ROLE_CALLEE);
  if (callee == NULL)
    return ferry_future_new_rejected (ferry_plugin_new_not_loaded_error (dependency));

  endpoint = ferry_instance_get_endpoint (callee);

  return ferry_call_start (endpoint, endpoint, ferry_plugin_get_queue_limit (dependency), call->hook, call->args, call->sender, NULL);
}

static FerryFuture *
on_call (const FerryPeerCall *call,
         gpointer data)
{
  Module *self = data;
  gboolean is_of_host = *call->target == '\0';
  GError *error = NULL;
  FerryFuture *future;
  FerryFrame frame;

  if (self->grant != NULL && !ferry_grant_check (self->grant, is_of_host ? "Hooks" : "Depends", is_of_host ? call->hook : call->target, &error))
    return ferry_future_new_rejected (error);

  /* The current scope tells which of the plugin's instances is calling. */
  ferry_frame_enter (&frame, self->spec.scope);
  future = is_of_host ? ferry_plugin_call_host (self->plugin, call->hook, call->args) : call_dependency (self, call);
  ferry_frame_leave (&frame);

  return future;
}

/* A load or a reload may have come between, and has then set the error itself. */
static void
show_notice (FerryRunnable *runnable)
{
  g_autofree Notice *notice = (Notice *) runnable;
  g_autoptr (FerryPlugin) plugin = notice->plugin;
  g_autoptr (FerryInstance) instance = notice->instance;
  g_autoptr (FerryInstance) serving = ferry_instance_set_find (ferry_plugin_get_instances (plugin), FERRY_INSTANCE_ROLE_SERVING);
  g_autoptr (GError) error = notice->error;
  const GError *shown = ferry_plugin_get_error (plugin);

  if (serving != (notice->news == NEWS_SWITCHED_OFF ? NULL : instance))
    return;

  if (notice->news != NEWS_RESTARTED)
    ferry_plugin_set_error (plugin, error);
  else if (shown != NULL && g_str_equal (shown->message, error->message))
    ferry_plugin_set_error (plugin, NULL);
}

static void
post_notice (Module *self,
             News news,
             const GError *error)
{
  Notice notice = { { .run = show_notice }, news, g_object_ref (self->plugin), ferry_instance_ref (self->instance), g_error_copy (error) };

  ferry_loop_post (ferry_home_get_loop (ferry_handle_get_home (self->spec.scope)), g_memdup2 (&notice, sizeof notice));
}

static void
end_preparation (Module *self)
{
  FerryFuture *preparation;

  ferry_lock (&self->lock);
  preparation = g_steal_pointer (&self->preparation);
  ferry_unlock (&self->lock);

  if (preparation != NULL)
    ferry_future_finish (preparation, FERRY_NO_VALUE, NULL);
}

static void
on_ready (gpointer data)
{
  Module *self = data;
  g_autoptr (GError) death = NULL;

  ferry_lock (&self->lock);
  death = g_steal_pointer (&self->death);
  ferry_unlock (&self->lock);

  if (death != NULL)
    post_notice (self, NEWS_RESTARTED, death);
  end_preparation (self);
}

static void
switch_off (Module *self)
{
  g_autofree char *text = ferry_escape_text (self->error->message, strlen (self->error->message));

  g_message ("%s", text);
  ferry_instance_stop (self->instance);
  post_notice (self, NEWS_SWITCHED_OFF, self->error);
}

static void
on_ended (FerryEnding ending,
          const GError *error,
          gpointer data)
{
  Module *self = data;
  FerryFuture *supervisor;
  gboolean is_off;

  ferry_lock (&self->lock);
  supervisor = ferry_supervisor_get_future (g_steal_pointer (&self->supervisor));
  self->died_at = g_get_monotonic_time ();
  if (ending != FERRY_ENDING_STOPPED)
    self->n_quick_deaths = ending == FERRY_ENDING_DIED_QUICKLY ? self->n_quick_deaths + 1 : 0;

  /* A death at the first start is the load's to report. The lock keeps the news of the next start behind this. */
  if (ending != FERRY_ENDING_STOPPED && self->preparation == NULL)
    {
      g_clear_error (&self->death);
      self->death = g_error_copy (error);
      post_notice (self, NEWS_DIED, error);
    }

  is_off = self->n_quick_deaths == MAX_QUICK_DEATHS;
  if (self->preparation != NULL)
    self->error = g_error_copy (error);
  else if (is_off)
    self->error = g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED,
                               ferry_ngettext ("Plugin “%s” is switched off after %d quick death. The last: %s",
                                               "Plugin “%s” is switched off after %d quick deaths. The last: %s", MAX_QUICK_DEATHS),
                               self->spec.plugin_id, MAX_QUICK_DEATHS, error->message);
  ferry_unlock (&self->lock);

  if (is_off)
    switch_off (self);
  end_preparation (self);
  ferry_future_unref (supervisor);
}

/* What the runner's stand-in for @dependency shows: (id, path, name, version, [(hook, mode, args, answer, partial)]). */
static GVariant *
describe_dependency (FerryPlugin *dependency,
                     gboolean shows_hooks)
{
  g_autoptr (FerryInstance) instance = ferry_instance_set_find (ferry_plugin_get_instances (dependency), FERRY_INSTANCE_ROLE_CALLEE);
  FerryEndpoint *endpoint = ferry_instance_get_endpoint (instance);
  g_auto (GStrv) names = endpoint != NULL && shows_hooks ? ferry_endpoint_list_hooks (endpoint) : NULL;
  FerryManifest *manifest = ferry_plugin_get_manifest (dependency);
  GVariantBuilder hooks;

  g_variant_builder_init (&hooks, G_VARIANT_TYPE ("a(susss)"));
  for (char **name = names; name != NULL && *name != NULL; name++)
    {
      FerryHook *hook = ferry_endpoint_find_hook (endpoint, *name);

      if (hook != NULL)
        g_variant_builder_add (&hooks, "(susss)", *name, hook->mode, hook->types.args, hook->types.answer, hook->types.partial);
    }

  return g_variant_new ("(s^aysmsa(susss))", manifest->id, ferry_plugin_get_path (dependency), manifest->name, manifest->version, &hooks);
}

static GVariant *
new_start_message (Module *self,
                   GVariant *sandbox)
{
  g_autofree char *catalogs = ferry_dup_catalog_folder ();
  GVariantBuilder dependencies;
  GVariantDict start;

  g_variant_builder_init (&dependencies, G_VARIANT_TYPE ("a(saysmsa(susss))"));
  for (const char *const *id = ferry_plugin_get_dependencies (self->plugin); *id != NULL; id++)
    {
      FerryPlugin *dependency = ferry_instance_find_dependency (self->instance, *id);

      if (dependency != NULL)
        g_variant_builder_add_value (&dependencies, describe_dependency (dependency, self->grant == NULL || ferry_grant_check (self->grant, "Depends", *id, NULL)));
    }

  g_variant_dict_init (&start, NULL);
  g_variant_dict_insert (&start, "path", "^ay", ferry_plugin_get_path (self->plugin));
  g_variant_dict_insert (&start, "locale", "^ay", setlocale (LC_ALL, NULL));
  g_variant_dict_insert_value (&start, "dependencies", g_variant_builder_end (&dependencies));
  if (catalogs != NULL)
    g_variant_dict_insert (&start, "catalogs", "^ay", catalogs);
  if (ferry_plugin_get_data_root (self->plugin) != NULL)
    g_variant_dict_insert (&start, "data-root", "^ay", ferry_plugin_get_data_root (self->plugin));
  if (sandbox != NULL)
    g_variant_dict_insert_value (&start, "sandbox", sandbox);

  return g_variant_ref_sink (g_variant_dict_end (&start));
}

/* Fixes all that each of the module's processes is started with, so that no restart can widen it. */
static gboolean
plan (Module *self,
      GError **error)
{
  const FerryLanguage *language = ferry_language_find (ferry_plugin_get_manifest (self->plugin)->loader);
  gboolean is_sandboxed = self->module.isolation == FERRY_ISOLATION_SANDBOX;
  GVariant *sandbox = NULL;

  if (language != NULL && (self->spec.interpreter = ferry_interpreter_new (language, self->spec.plugin_id, is_sandboxed, error)) == NULL)
    {
      ferry_prefix_load_error (error, ferry_plugin_get_path (self->plugin));
      return FALSE;
    }

  if (is_sandboxed)
    {
      self->grant = ferry_grant_new (ferry_plugin_get_manifest (self->plugin), (const char *const *) ferry_plugin_get_trust (self->plugin)->grant, error);
      if (self->grant == NULL)
        {
          ferry_prefix_load_error (error, ferry_plugin_get_path (self->plugin));
          return FALSE;
        }

      self->broker = ferry_broker_new (self->spec.scope, self->grant);
      sandbox = ferry_sandbox_plan (self->plugin, self->grant, language != NULL ? self->spec.interpreter->files : NULL, &self->spec.environment);
    }
  else
    {
      self->spec.environment = g_environ_unsetenv (g_get_environ (), FERRY_SYSPROF_VARIABLE);
    }

  if (language != NULL)
    self->spec.environment = ferry_interpreter_extend_environment (self->spec.interpreter, self->spec.environment);

  self->start = new_start_message (self, sandbox);

  return TRUE;
}

static void
preparation_cancel (FerryFuture *future)
{
  ferry_future_cancel (((Preparation *) ferry_future_get_private (future))->supervisor);
}

static void
preparation_finalize (FerryFuture *future)
{
  ferry_future_unref (((Preparation *) ferry_future_get_private (future))->supervisor);
}

static FerryFuture *
process_prepare (FerryModule *module,
                 FerryPlugin *plugin)
{
  static const FerrySupervisorFuncs funcs = { on_received, on_call, on_ready, on_disconnected, on_ended };
  static const FerryFutureClass preparation_class = {
    .kind = "start of a plugin",
    .size = sizeof (Preparation),
    .cancel = preparation_cancel,
    .finalize = preparation_finalize,
    .is_internal = TRUE,
  };
  Module *self = (Module *) module;
  g_autoptr (FerryInstance) instance = ferry_instance_set_find (ferry_plugin_get_instances (plugin), FERRY_INSTANCE_ROLE_OWN);
  Preparation *preparation = NULL;

  self->plugin = plugin;
  self->instance = instance;
  self->endpoint = ferry_instance_get_endpoint (instance);
  self->spec = (FerrySupervisorSpec){
    self->endpoint->attribution.plugin_id, self->endpoint->scope, ferry_instance_get_link (instance), NULL, &funcs, self
  };
  if (!plan (self, &self->error))
    return ferry_future_new_resolved (FERRY_NO_VALUE, NULL);

  ferry_lock (&self->lock);
  if (ensure_process (self, &self->error))
    {
      preparation = ferry_future_new (&preparation_class, NULL);
      preparation->supervisor = ferry_future_ref (ferry_supervisor_get_future (self->supervisor));
      self->preparation = preparation->future;
    }
  ferry_unlock (&self->lock);

  return preparation != NULL ? preparation->future : ferry_future_new_resolved (FERRY_NO_VALUE, NULL);
}

static gboolean
process_activate (FerryModule *module,
                  FerryPlugin *plugin,
                  GError **error)
{
  Module *self = (Module *) module;

  ferry_lock (&self->lock);
  if (self->error != NULL)
    *error = g_error_copy (self->error);
  ferry_unlock (&self->lock);

  return *error == NULL;
}

static void
process_stop (FerryModule *module)
{
  Module *self = (Module *) module;

  ferry_lock (&self->lock);
  self->is_stopping = TRUE;
  if (self->supervisor != NULL)
    ferry_supervisor_retire (self->supervisor);
  ferry_unlock (&self->lock);
}

static void
process_close (FerryModule *module)
{
  g_autofree Module *self = (Module *) module;

  g_strfreev (self->spec.environment);
  g_clear_pointer (&self->spec.interpreter, ferry_interpreter_free);
  g_clear_pointer (&self->start, g_variant_unref);
  g_clear_pointer (&self->broker, ferry_broker_free);
  g_clear_pointer (&self->grant, ferry_grant_free);
  g_clear_error (&self->death);
  g_clear_error (&self->error);
}

FerryModule *
ferry_process_module_new (FerryIsolation isolation)
{
  static const FerryLoader loader = { NULL, process_activate, process_close, process_prepare, process_stop };

  return g_memdup2 (&(Module){ { &loader, isolation } }, sizeof (Module));
}
