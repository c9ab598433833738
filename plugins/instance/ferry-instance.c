/* SPDX-License-Identifier: MIT */

#include "plugins/instance/ferry-instance-struct.h"

#include "runtime/time/ferry-time.h"
#include "plugins/loader/ferry-escape-private.h"

FerryLock ferry_instances_lock;

static void advance_all (GPtrArray *instances);

FerryInstance *
ferry_instance_ref (FerryInstance *self)
{
  if (self != NULL)
    ferry_future_ref (self->future);

  return self;
}

void
ferry_instance_unref (FerryInstance *self)
{
  ferry_future_unref (self->future);
}

FerryHostLink *
ferry_instance_get_link (FerryInstance *self)
{
  return &self->root->link;
}

FerryEndpoint *
ferry_instance_get_endpoint (FerryInstance *self)
{
  return self != NULL ? &self->endpoint : NULL;
}

gboolean
ferry_instance_has_ended (FerryInstance *self)
{
  return ferry_future_is_done (self->future);
}

gboolean
ferry_instance_is_stopped (FerryInstance *self)
{
  gboolean is_stopped;

  ferry_lock (&ferry_instances_lock);
  is_stopped = self->state != FERRY_INSTANCE_SERVING;
  ferry_unlock (&ferry_instances_lock);

  return is_stopped;
}

FerryIsolation
ferry_instance_get_isolation (FerryInstance *self)
{
  return self->isolation;
}

FerryFuture *
ferry_instance_get_preparation (FerryInstance *self)
{
  return self->preparation;
}

gboolean
ferry_instance_is_serving (FerryInstance *self)
{
  return !ferry_instance_is_stopped (self) && ferry_handle_get_state (self->scope) == FERRY_SCOPE_OPEN;
}

gboolean
ferry_instance_is_wanted (FerryInstance *self)
{
  return self->is_wanted;
}

void
ferry_instance_mark_wanted (FerryInstance *self)
{
  self->is_wanted = TRUE;
}

gboolean
ferry_instance_is_current (FerryInstance *self)
{
  return ferry_handle_contains (self->scope, ferry_get_running_scope ());
}

FerryPlugin *
ferry_instance_find_dependency (FerryInstance *self,
                                const char *id)
{
  FerryPlugin *found = NULL;

  ferry_lock (&ferry_instances_lock);
  for (guint i = 0; self->dependencies != NULL && i < self->dependencies->len; i++)
    {
      FerryInstance *dependency = self->dependencies->pdata[i];

      if (g_strcmp0 (dependency->id, id) == 0)
        found = dependency->set->plugin;
    }
  ferry_unlock (&ferry_instances_lock);

  return found;
}

GPtrArray *
ferry_instances_list_with_dependents (gpointer *instances,
                                      guint n_instances)
{
  g_autoptr (GHashTable) entered = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) listed = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) stack = g_ptr_array_new ();
  GPtrArray *list = ferry_instance_array_new ();

  while (n_instances > 0)
    g_ptr_array_add (stack, instances[--n_instances]);

  /* An instance stays on the stack until its dependents, the newest first, have been listed. */
  while (stack->len > 0)
    {
      FerryInstance *top = stack->pdata[stack->len - 1];

      if (g_hash_table_add (entered, top))
        g_ptr_array_extend (stack, top->dependents, NULL, NULL);
      else if (g_hash_table_add (listed, g_ptr_array_steal_index (stack, stack->len - 1)))
        g_ptr_array_add (list, ferry_instance_ref (top));
    }

  return list;
}

GPtrArray *
ferry_instance_list_with_dependents (FerryInstance *self)
{
  GPtrArray *list;

  ferry_lock (&ferry_instances_lock);
  list = ferry_instances_list_with_dependents ((gpointer[]){ self }, 1);
  ferry_unlock (&ferry_instances_lock);

  return list;
}

/* Returns the dependencies of @self, which may have been waiting for this. */
static GPtrArray *
end (FerryInstance *self)
{
  GPtrArray *dependencies;
  FerryFrame frame;

  ferry_frame_enter (&frame, self->scope);
  ferry_endpoint_close (&self->endpoint);
  ferry_frame_leave (&frame);

  ferry_lock (&ferry_instances_lock);
  dependencies = g_steal_pointer (&self->dependencies);
  for (guint i = 0; i < dependencies->len; i++)
    g_ptr_array_remove (((FerryInstance *) dependencies->pdata[i])->dependents, self);
  if (self->set != NULL)
    {
      g_ptr_array_remove (self->set->instances, self);
      self->module->instances = g_slist_remove (self->module->instances, self);
    }
  ferry_unlock (&ferry_instances_lock);

  if (self->set != NULL)
    {
      self->module->loader->close (self->module);
      g_object_unref (self->set->plugin);
    }

  ferry_future_finish (self->future, FERRY_NO_VALUE, NULL);

  return dependencies;
}

static void
end_at_home (FerryRunnable *runnable)
{
  advance_all (end (FERRY_CONTAINER_OF (runnable, FerryInstance, end_at_home)));
}

void
ferry_instance_advance (FerryInstance *self)
{
  GPtrArray *instances = ferry_instance_array_new ();

  g_ptr_array_add (instances, self);
  advance_all (instances);
}

/* Returns whether @self was serving its plugin, and then with a reference to that. With the lock held. */
static gboolean
withdraw (FerryInstance *self,
          FerryInstanceState state)
{
  self->state = state;

  if (self->set == NULL || self->set->serving != self)
    return FALSE;

  self->set->serving = NULL;
  g_object_ref (self->set->plugin);

  return TRUE;
}

static void
report_withdrawal (FerryInstanceSet *set)
{
  set->funcs->withdrawn (set->plugin);
  g_object_unref (set->plugin);
}

static void
on_closed (FerryWaiter *waiter)
{
  ferry_instance_advance (FERRY_CONTAINER_OF (waiter, FerryInstance, closed));
}

/* The scope may close at once, so the caller must advance @self afterwards. */
static void
close_scope (FerryInstance *self,
             FerryScopeState how)
{
  gboolean first;
  gboolean withdrawn;
  gboolean stops_module;

  ferry_lock (&ferry_instances_lock);
  first = self->state < FERRY_INSTANCE_CLOSING;
  withdrawn = first && withdraw (self, FERRY_INSTANCE_CLOSING);
  stops_module = first && self->set != NULL && self->module->loader->stop != NULL;
  self->stops_module |= stops_module;
  ferry_unlock (&ferry_instances_lock);

  if (stops_module)
    {
      self->module->loader->stop (self->module);
      ferry_lock (&ferry_instances_lock);
      self->stops_module = FALSE;
      ferry_unlock (&ferry_instances_lock);
    }

  ferry_handle_begin_close (self->scope, how);

  if (first && !ferry_handle_observe_close (ferry_instance_ref (self)->scope, &self->closed, on_closed))
    ferry_instance_unref (self);

  if (withdrawn)
    report_withdrawal (self->set);
}

void
ferry_instance_close (FerryInstance *self,
                      FerryScopeState how)
{
  close_scope (self, how);
  ferry_instance_advance (ferry_instance_ref (self));
}

static void
on_deactivated (FerryWaiter *waiter)
{
  g_autoptr (FerryInstance) self = FERRY_CONTAINER_OF (waiter, FerryInstance, deactivated);
  g_autoptr (FerryFuture) deactivation = g_steal_pointer (&self->deactivation);
  g_autoptr (GError) error = NULL;
  g_autoptr (GVariant) answer = ferry_future_take (deactivation, &error);

  /* The unload goes on, and has no caller who could act on the error. */
  if (answer == NULL && !g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    {
      g_autofree char *reason = ferry_escape_text (error->message, strlen (error->message));

      g_message ("Plugin “%s” did not deactivate: %s", self->id, reason);
    }

  ferry_instance_close (self, FERRY_SCOPE_CANCELLED);
}

static void
deactivate (FerryInstance *self)
{
  FerryFuture *call = ferry_call_deactivate (&self->endpoint);

  if (call == NULL)
    {
      close_scope (self, FERRY_SCOPE_CANCELLED);
      return;
    }

  self->deactivation = ferry_timeout (self->scope, call, self->root->link.deactivate_timeout_ms);
  if (!ferry_future_observe (ferry_instance_ref (self)->deactivation, &self->deactivated, on_deactivated))
    on_deactivated (&self->deactivated);
}

/* Moves @self from @state to the next, unless it is in another or something is in its way. */
static gboolean
leave_state (FerryInstance *self,
             FerryInstanceState state)
{
  gboolean leaves;

  ferry_lock (&ferry_instances_lock);
  leaves = self->state == state && self->dependents->len == 0 && self->n_holds == 0 && !self->activating && !self->stops_module;
  if (leaves)
    self->state++;
  ferry_unlock (&ferry_instances_lock);

  return leaves;
}

/* Moves each of @instances, which it takes, as far as it can go, and then those that it held up. */
static void
advance_all (GPtrArray *instances)
{
  for (guint i = 0; i < instances->len; i++)
    {
      FerryInstance *self = instances->pdata[i];

      ferry_instance_evict (self);

      if (leave_state (self, FERRY_INSTANCE_DRAINING))
        deactivate (self);

      if (ferry_handle_get_state (self->scope) != FERRY_SCOPE_CLOSED || !leave_state (self, FERRY_INSTANCE_CLOSING))
        continue;

      if ((self->root->link.thread != g_thread_self () || (self->endpoint.has_handlers && ferry_thread_is_in_task ())) &&
          ferry_endpoint_closes_at_home (&self->endpoint))
        ferry_loop_post (ferry_home_get_loop (ferry_handle_get_home (self->scope)), &self->end_at_home);
      else
        g_ptr_array_extend_and_steal (instances, end (self));
    }

  g_ptr_array_unref (instances);
}

void
ferry_instances_stop_and_unlock (gpointer *instances,
                                 guint n_instances)
{
  GPtrArray *all = ferry_instances_list_with_dependents (instances, n_instances);
  g_autoptr (GPtrArray) withdrawn = g_ptr_array_new ();

  for (guint i = 0; i < all->len; i++)
    {
      FerryInstance *instance = all->pdata[i];

      if (instance->state == FERRY_INSTANCE_SERVING && withdraw (instance, FERRY_INSTANCE_DRAINING))
        g_ptr_array_add (withdrawn, instance->set);
    }
  ferry_unlock (&ferry_instances_lock);

  advance_all (all);
  g_ptr_array_foreach (withdrawn, (GFunc) report_withdrawal, NULL);
}

FerryFuture *
ferry_instance_stop (FerryInstance *self)
{
  ferry_lock (&ferry_instances_lock);
  ferry_instances_stop_and_unlock ((gpointer[]){ self }, 1);

  return self->future;
}

/* Whether @self cannot end while the caller blocks. */
static gboolean
needs_this_thread (FerryInstance *self)
{
  g_autoptr (GPtrArray) homes = ferry_handle_list_homes_here (self->scope);
  FerryHook *hook = ferry_endpoint_find_deactivate (&self->endpoint);
  gboolean is_held;

  ferry_lock (&ferry_instances_lock);
  is_held = self->n_holds > 0;
  ferry_unlock (&ferry_instances_lock);

  return ferry_home_is_here (ferry_handle_get_home (self->scope)) &&
         (is_held || homes->len > 0 || ferry_endpoint_closes_at_home (&self->endpoint) ||
          (hook != NULL && ferry_hook_runs_at_home (hook) && ferry_handle_get_state (self->scope) == FERRY_SCOPE_OPEN));
}

static const char *
instance_find_deadlock (FerryFuture *future,
                        FerryWait *wait)
{
  g_autoptr (GPtrArray) instances = ferry_instance_list_with_dependents (ferry_future_get_private (future));

  for (guint i = 0; i < instances->len; i++)
    {
      if (ferry_instance_is_current (instances->pdata[i]))
        return "it waits for its own plugin to be unloaded";

      if (ferry_wait_is_blocking (wait) && needs_this_thread (instances->pdata[i]))
        return "it blocks the loop on which the plugin has to wind up; use ferry_deliver() or ferry_plugin_host_shutdown() instead";
    }

  return NULL;
}

/* The outer scope is closing, and decides how much grace the work gets. */
static void
instance_cancel (FerryFuture *future)
{
  ferry_instance_close (ferry_future_get_private (future), FERRY_SCOPE_CLOSING);
}

static void
instance_finalize (FerryFuture *future)
{
  FerryInstance *self = ferry_future_get_private (future);

  if (self->root != self)
    ferry_instance_unref (self->root);
  g_clear_pointer (&self->link.thread, g_thread_unref);
  g_weak_ref_clear (&self->link.host);
  g_datalist_clear (&self->link.isolations);
  g_clear_pointer (&self->preparation, ferry_future_unref);
  g_ptr_array_unref (self->dependents);
  g_clear_pointer (&self->extensions, g_array_unref);
  ferry_endpoint_clear (&self->endpoint);
  ferry_handle_unref (self->scope);
  g_free (self->id);
}

static const FerryFutureClass instance_class = {
  .kind = "plugin",
  .size = sizeof (FerryInstance),
  .cancel = instance_cancel,
  .find_deadlock = instance_find_deadlock,
  .finalize = instance_finalize,
  .at_home = TRUE,
};

FerryInstance *
ferry_instance_new (FerryHandle *parent,
                    FerryInstanceSet *set,
                    const char *id)
{
  FerryInstance *self = ferry_future_get_private (ferry_work_new (&instance_class, parent, NULL, NULL, NULL, NULL));
  FerryPlugin *plugin = set != NULL ? g_object_ref (set->plugin) : NULL;

  self->root = set != NULL ? ferry_instance_ref (set->root) : self;
  self->set = set;
  self->id = g_strdup (id);
  self->scope = ferry_handle_new_child (parent, NULL);
  if (set != NULL)
    ferry_handle_mark_owner (self->scope);
  ferry_endpoint_init (&self->endpoint, set != NULL ? &set->root->endpoint : NULL, self->scope, (FerryAttribution){ self, plugin, self->id });
  self->end_at_home = (FerryRunnable){ .run = end_at_home, .scope = self->scope };
  self->dependencies = ferry_instance_array_new ();
  self->dependents = g_ptr_array_new ();

  ferry_handle_set_name (self->scope, id != NULL ? id : "plugin host");
  ferry_future_set_name (self->future, id != NULL ? id : "plugin host");

  return self;
}

FerryInstance *
ferry_instance_new_root (FerryHandle *parent)
{
  FerryInstance *self = ferry_instance_new (parent, NULL, NULL);

  self->link.scope = self->scope;
  self->link.thread = g_thread_ref (g_thread_self ());

  if (!ferry_future_enter (self->future, parent, NULL))
    ferry_instance_close (self, FERRY_SCOPE_CANCELLED);

  return self;
}
