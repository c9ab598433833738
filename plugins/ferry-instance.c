/* SPDX-License-Identifier: MIT */

#include "plugins/ferry-instance-private.h"

#include "plugins/ferry-call-private.h"
#include "plugins/ferry-plugin-private.h"
#include "runtime/ferry-runtime-private.h"
#include "runtime/time/ferry-time.h"

FerryLock ferry_plugins_lock;

static void advance (FerryInstance *self);

gboolean
ferry_instance_is_current (FerryInstance *self)
{
  return ferry_handle_contains (self->scope, ferry_get_running_scope ());
}

gboolean
ferry_instance_is_at_home (FerryInstance *self)
{
  return (self->host != NULL ? self->host : self)->thread == g_thread_self ();
}

gboolean
ferry_instance_needs_home (FerryInstance *self)
{
  for (guint i = 0; i < self->hooks->len; i++)
    {
      FerryHook *hook = self->hooks->pdata[i];

      if (hook->data_free != NULL && ferry_hook_mode_is_at_home (hook->mode))
        return TRUE;
    }

  return FALSE;
}

/* With the lock held. */
static void
add_dependency (FerryInstance *self,
                FerryInstance *dependency)
{
  g_ptr_array_add (self->dependencies, ferry_instance_ref (dependency));
  g_ptr_array_add (dependency->dependents, self);
}

static void
free_hooks (FerryInstance *self)
{
  FerryFrame frame;
  GPtrArray *hooks;

  ferry_lock (&ferry_plugins_lock);
  g_hash_table_remove_all (self->hooks_by_name);
  hooks = self->hooks;
  self->hooks = g_ptr_array_new ();
  ferry_unlock (&ferry_plugins_lock);

  ferry_frame_enter (&frame, self->scope);
  for (guint i = hooks->len; i > 0; i--)
    ferry_hook_free (hooks->pdata[i - 1]);
  ferry_frame_leave (&frame);

  g_ptr_array_unref (hooks);
}

static void
end (FerryRunnable *runnable)
{
  FerryInstance *self = FERRY_CONTAINER_OF (runnable, FerryInstance, runnable);
  g_autoptr (GPtrArray) dependencies = NULL;
  FerryPlugin *plugin;

  free_hooks (self);
  g_clear_pointer (&self->module, ferry_module_release);

  ferry_lock (&ferry_plugins_lock);
  dependencies = g_steal_pointer (&self->dependencies);
  for (guint i = 0; i < dependencies->len; i++)
    g_ptr_array_remove (((FerryInstance *) dependencies->pdata[i])->dependents, self);

  plugin = g_steal_pointer (&self->plugin);
  if (plugin != NULL)
    g_ptr_array_remove (plugin->instances, self);
  ferry_unlock (&ferry_plugins_lock);

  g_clear_object (&plugin);
  ferry_future_finish (self->future, FERRY_NO_VALUE, NULL);

  for (guint i = 0; i < dependencies->len; i++)
    advance (dependencies->pdata[i]);
}

static void
on_closed (FerryWaiter *waiter)
{
  g_autoptr (FerryInstance) self = FERRY_CONTAINER_OF (waiter, FerryInstance, closed);

  ferry_lock (&ferry_plugins_lock);
  self->state = FERRY_INSTANCE_CLOSED;
  ferry_unlock (&ferry_plugins_lock);

  advance (self);
}

/* Returns the plugin, if @self was serving it. With the lock held. */
static FerryPlugin *
withdraw (FerryInstance *self,
          FerryInstanceState state)
{
  self->state = state;

  if (self->plugin == NULL || self->plugin->serving != self)
    return NULL;

  self->plugin->serving = NULL;

  return g_object_ref (self->plugin);
}

static void
close_scope (FerryInstance *self,
             FerryScopeState how)
{
  g_autoptr (FerryPlugin) plugin = NULL;
  gboolean first;

  ferry_lock (&ferry_plugins_lock);
  first = self->state < FERRY_INSTANCE_CLOSING;
  if (first)
    plugin = withdraw (self, FERRY_INSTANCE_CLOSING);
  ferry_unlock (&ferry_plugins_lock);

  ferry_handle_begin_close (self->scope, how);

  if (first && !ferry_handle_observe_close (ferry_instance_ref (self)->scope, &self->closed, on_closed))
    on_closed (&self->closed);

  if (plugin != NULL)
    ferry_plugin_announce (plugin);
}

static void
on_deactivated (FerryWaiter *waiter)
{
  g_autoptr (FerryInstance) self = FERRY_CONTAINER_OF (waiter, FerryInstance, deactivated);
  g_autoptr (FerryFuture) deactivation = g_steal_pointer (&self->deactivation);
  g_autoptr (GError) error = NULL;
  g_autoptr (GVariant) answer = ferry_future_take (deactivation, &error);

  /* Nobody can act on this, and the unload goes on. */
  if (answer == NULL && !g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    g_message ("%s did not deactivate: %s", self->label, error->message);

  close_scope (self, FERRY_SCOPE_CANCELLED);
}

static void
deactivate (FerryInstance *self)
{
  FerryFuture *call = self->host != NULL ? ferry_call_deactivate (self) : NULL;

  if (call == NULL)
    {
      close_scope (self, FERRY_SCOPE_CANCELLED);
      return;
    }

  self->deactivation = ferry_timeout (self->scope, call, atomic_load (&self->host->deactivate_timeout_ms));
  if (!ferry_future_observe (ferry_instance_ref (self)->deactivation, &self->deactivated, on_deactivated))
    on_deactivated (&self->deactivated);
}

/* Takes the next step, if the dependents are no longer in its way. */
static void
advance (FerryInstance *self)
{
  FerryInstanceState step = FERRY_INSTANCE_SERVING;
  gboolean needs_home = FALSE;

  ferry_lock (&ferry_plugins_lock);
  if (self->dependents->len == 0 && !self->activating)
    {
      if (self->state == FERRY_INSTANCE_DRAINING)
        step = self->state = FERRY_INSTANCE_DEACTIVATING;
      else if (self->state == FERRY_INSTANCE_CLOSED)
        step = self->state = FERRY_INSTANCE_ENDED;

      needs_home = ferry_instance_needs_home (self);
    }
  ferry_unlock (&ferry_plugins_lock);

  if (step == FERRY_INSTANCE_DEACTIVATING)
    deactivate (self);
  else if (step == FERRY_INSTANCE_ENDED && needs_home && !ferry_instance_is_at_home (self))
    ferry_loop_post (ferry_home_get_loop (ferry_work_get_home (self->future)), &self->runnable);
  else if (step == FERRY_INSTANCE_ENDED)
    end (&self->runnable);
}

/* Dependents come first in the arrays, the newest first. With the lock held. */
static void
begin_draining (FerryInstance *self,
                GPtrArray *instances,
                GPtrArray *plugins)
{
  FerryPlugin *plugin;

  if (self->state != FERRY_INSTANCE_SERVING)
    return;

  plugin = withdraw (self, FERRY_INSTANCE_DRAINING);

  for (guint i = self->dependents->len; i > 0; i--)
    begin_draining (self->dependents->pdata[i - 1], instances, plugins);

  g_ptr_array_add (instances, ferry_instance_ref (self));
  if (plugin != NULL)
    g_ptr_array_add (plugins, plugin);
}

static void
stop_and_unlock (gpointer *first,
                 guint n_first)
{
  g_autoptr (GPtrArray) instances = ferry_instance_array_new ();
  g_autoptr (GPtrArray) plugins = g_ptr_array_new_with_free_func (g_object_unref);

  for (guint i = 0; i < n_first; i++)
    begin_draining (first[i], instances, plugins);
  ferry_unlock (&ferry_plugins_lock);

  for (guint i = 0; i < instances->len; i++)
    advance (instances->pdata[i]);

  for (guint i = 0; i < plugins->len; i++)
    ferry_plugin_announce (plugins->pdata[i]);
}

void
ferry_instance_stop (FerryInstance *self)
{
  ferry_lock (&ferry_plugins_lock);
  stop_and_unlock ((gpointer[]){ self }, 1);
}

GPtrArray *
ferry_instance_stop_all (FerryPlugin *plugin)
{
  GPtrArray *instances = ferry_instance_array_new ();

  ferry_lock (&ferry_plugins_lock);
  g_ptr_array_extend (instances, plugin->instances, (GCopyFunc) ferry_instance_ref, NULL);
  stop_and_unlock (instances->pdata, instances->len);

  return instances;
}

/* The outer scope is closing, and decides how much grace the work gets. */
static void
instance_cancel (FerryFuture *future)
{
  close_scope ((FerryInstance *) ferry_future_get_private (future), FERRY_SCOPE_CLOSING);
}

static void
instance_finalize (FerryFuture *future)
{
  FerryInstance *self = ferry_future_get_private (future);

  g_clear_pointer (&self->host, ferry_instance_unref);
  g_clear_pointer (&self->thread, g_thread_unref);
  g_weak_ref_clear (&self->object);
  g_ptr_array_unref (self->hooks);
  g_ptr_array_unref (self->dependents);
  g_hash_table_unref (self->hooks_by_name);
  ferry_handle_unref (self->scope);
  g_free (self->label);
}

static const FerryFutureClass instance_class = {
  .kind = "plugin",
  .size = sizeof (FerryInstance),
  .cancel = instance_cancel,
  .finalize = instance_finalize,
  .at_home = TRUE,
};

/* Takes @label. */
static FerryInstance *
instance_new (FerryHandle *parent,
              const char *name,
              char *label)
{
  FerryInstance *self = ferry_future_get_private (ferry_work_new (&instance_class, parent, NULL, NULL, NULL, NULL));

  self->scope = ferry_handle_new_child (parent, NULL);
  self->label = label;
  self->runnable = (FerryRunnable){ .run = end, .scope = self->scope };
  self->hooks = g_ptr_array_new ();
  self->hooks_by_name = g_hash_table_new (g_str_hash, g_str_equal);
  self->dependencies = ferry_instance_array_new ();
  self->dependents = g_ptr_array_new ();
  self->queue.concurrency = 1;
  g_weak_ref_init (&self->object, NULL);

  ferry_handle_set_name (self->scope, name);
  ferry_future_set_name (self->future, name);

  return self;
}

static void
enter (FerryInstance *self,
       FerryHandle *parent)
{
  if (!ferry_future_enter (self->future, parent, NULL))
    close_scope (self, FERRY_SCOPE_CANCELLED);
}

FerryInstance *
ferry_instance_new_for_host (FerryHandle *parent)
{
  FerryInstance *self = instance_new (parent, "plugin host", g_strdup ("The host"));

  self->thread = g_thread_ref (g_thread_self ());
  enter (self, parent);

  return self;
}

FerryInstance *
ferry_instance_new_for_plugin (FerryInstance *host,
                               FerryPlugin *plugin,
                               FerryModule *module,
                               GPtrArray *dependencies,
                               gboolean is_reload)
{
  const char *id = ferry_plugin_get_id (plugin);
  FerryInstance *self = instance_new (host->scope, id, g_strdup_printf ("Plugin “%s”", id));
  gboolean can_serve;

  self->plugin = g_object_ref (plugin);
  self->host = ferry_instance_ref (host);
  self->module = module;
  self->activating = TRUE;
  self->suspect.instance = self;
  ferry_handle_set_monitor (self->scope, (FerryMonitor){ ferry_watchdog_run, &self->suspect });

  ferry_lock (&ferry_plugins_lock);
  g_ptr_array_add (plugin->instances, self);

  /* A reload must not bring back what another thread has unloaded meanwhile. */
  can_serve = !is_reload || plugin->serving != NULL;

  for (guint i = 0; i <= dependencies->len; i++)
    {
      FerryInstance *dependency = i < dependencies->len ? dependencies->pdata[i] : host;

      can_serve = can_serve && dependency->state == FERRY_INSTANCE_SERVING;
      add_dependency (self, dependency);
    }
  ferry_unlock (&ferry_plugins_lock);

  enter (self, host->scope);
  if (!can_serve)
    close_scope (self, FERRY_SCOPE_CANCELLED);

  return self;
}

/* What depended on @old carries on with @self. With the lock held. */
static void
inherit_dependents (FerryInstance *self,
                    FerryInstance *old)
{
  while (old->dependents->len > 0)
    {
      FerryInstance *dependent = g_ptr_array_steal_index (old->dependents, 0);

      g_ptr_array_remove (dependent->dependencies, old);
      add_dependency (dependent, self);
    }
}

static gboolean
run_activate (FerryInstance *self,
              GError **error)
{
  FerryFrame frame;
  gboolean activated;

  if (ferry_handle_get_state (self->scope) != FERRY_SCOPE_OPEN)
    return FALSE;

  ferry_frame_enter (&frame, self->scope);
  activated = ferry_module_get_activate (self->module) (self->plugin, error);
  ferry_frame_leave (&frame);

  if (!activated && *error == NULL)
    g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_FAILED, "It gave no reason");

  g_prefix_error (error, "%s failed to activate: ", self->label);

  return *error == NULL;
}

gboolean
ferry_instance_activate (FerryInstance *self,
                         GError **error)
{
  g_autoptr (FerryInstance) old = NULL;
  g_autoptr (FerryHandle) old_scope = NULL;
  GError *local_error = NULL;
  gboolean serving = run_activate (self, &local_error);

  /* A plugin that never started is not asked to deactivate. */
  if (!serving)
    close_scope (self, FERRY_SCOPE_CANCELLED);

  ferry_lock (&ferry_plugins_lock);
  self->activating = FALSE;
  serving = self->state == FERRY_INSTANCE_SERVING;
  if (serving)
    {
      old = ferry_instance_ref (self->plugin->serving);
      old_scope = self->plugin->scope;
      self->plugin->serving = self;
      self->plugin->scope = ferry_handle_ref (self->scope);
      if (old != NULL)
        inherit_dependents (self, old);
    }
  ferry_unlock (&ferry_plugins_lock);

  if (old != NULL)
    ferry_instance_stop (old);

  if (serving)
    return TRUE;

  advance (self);

  if (local_error != NULL)
    g_propagate_error (error, local_error);
  else
    g_set_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED,
                 "%s was not loaded: it, its host or a dependency is being unloaded", self->label);

  return FALSE;
}
