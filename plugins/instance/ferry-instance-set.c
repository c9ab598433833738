/* SPDX-License-Identifier: MIT */

#include "plugins/instance/ferry-instance-struct.h"

#include "plugins/ferry-plugin-error.h"
#include "plugins/instance/ferry-plugin-private.h"

/* For how long a load outside any main loop waits for a predecessor, before it leaves the rest to the loop. */
#define PREDECESSOR_WAIT_MS 1000

FerryInstanceSet *
ferry_instance_set_new (FerryInstance *root,
                        FerryPlugin *plugin,
                        const FerryInstanceSetFuncs *funcs)
{
  FerryInstanceSet *self = g_new (FerryInstanceSet, 1);

  *self = (FerryInstanceSet){ root, plugin, funcs, NULL, g_ptr_array_new (), NULL, ferry_handle_new_child (root->scope, NULL) };
  ferry_handle_begin_close (self->scope, FERRY_SCOPE_CANCELLED);

  return self;
}

void
ferry_instance_set_free (FerryInstanceSet *self)
{
  g_clear_pointer (&self->prepared, ferry_instance_unref);
  ferry_handle_unref (self->scope);
  g_ptr_array_unref (self->instances);
  g_free (self);
}

/* The one of @instances whose code is calling, or NULL. With the lock held. */
static FerryInstance *
find_current (GPtrArray *instances)
{
  for (guint i = 0; i < instances->len; i++)
    if (ferry_instance_is_current (instances->pdata[i]))
      return instances->pdata[i];

  return NULL;
}

/* With the lock held. */
static FerryInstance *
find_callee (FerryInstanceSet *self)
{
  FerryInstance *current = find_current (self->instances);

  /* A predecessor must not wait for its successor, which waits for it. */
  if (current != NULL && (current->activating || (self->serving != NULL && self->serving->module == current->module)))
    return current;

  /* A dependency unloads last so that its dependents can call it to the end. */
  for (guint i = 0; i < self->instances->len; i++)
    {
      FerryInstance *instance = self->instances->pdata[i];

      if (instance != self->serving && find_current (instance->dependents) != NULL)
        return instance;
    }

  return self->serving;
}

/* With the lock held. */
static FerryInstance *
find_own (FerryInstanceSet *self)
{
  FerryInstance *found = find_current (self->instances);

  if (found == NULL)
    found = self->serving;
  if (found == NULL && self->instances->len > 0)
    found = self->instances->pdata[self->instances->len - 1];

  return found;
}

FerryInstance *
ferry_instance_set_find (FerryInstanceSet *self,
                         FerryInstanceRole role)
{
  FerryInstance *found;

  ferry_lock (&ferry_instances_lock);
  if (role == FERRY_INSTANCE_ROLE_SERVING)
    found = self->serving;
  else
    found = role == FERRY_INSTANCE_ROLE_CALLEE ? find_callee (self) : find_own (self);

  if (found != NULL && found->state >= FERRY_INSTANCE_CLOSING && role != FERRY_INSTANCE_ROLE_OWN)
    found = NULL;
  ferry_instance_ref (found);
  ferry_unlock (&ferry_instances_lock);

  return found;
}

FerryHandle *
ferry_instance_set_get_scope (FerryInstanceSet *self)
{
  FerryInstance *current;
  FerryHandle *scope;

  ferry_lock (&ferry_instances_lock);
  current = find_current (self->instances);
  scope = current != NULL ? current->scope : self->scope;
  ferry_unlock (&ferry_instances_lock);

  return scope;
}

gboolean
ferry_instance_set_is_needed_by (FerryInstanceSet *self,
                                 FerryInstance *instance)
{
  g_autoptr (GPtrArray) dependents = NULL;

  ferry_lock (&ferry_instances_lock);
  dependents = ferry_instances_list_with_dependents (self->instances->pdata, self->instances->len);
  ferry_unlock (&ferry_instances_lock);

  return g_ptr_array_find (dependents, instance, NULL);
}

GPtrArray *
ferry_instance_set_stop (FerryInstanceSet *self)
{
  GPtrArray *futures = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_future_unref);

  ferry_lock (&ferry_instances_lock);
  for (guint i = 0; i < self->instances->len; i++)
    g_ptr_array_add (futures, ferry_future_ref (((FerryInstance *) self->instances->pdata[i])->future));
  ferry_instances_stop_and_unlock (self->instances->pdata, self->instances->len);

  return futures;
}

/* Returns whether @dependency is serving. With the lock held. */
static gboolean
add_dependency (FerryInstance *instance,
                FerryInstance *dependency)
{
  g_ptr_array_add (instance->dependencies, ferry_instance_ref (dependency));
  g_ptr_array_add (dependency->dependents, instance);

  return dependency->state == FERRY_INSTANCE_SERVING;
}

/* Returns whether @instance may go on to serve. */
static gboolean
add_instance (FerryInstanceSet *self,
              FerryInstance *instance,
              GPtrArray *dependencies,
              gboolean is_reload)
{
  gboolean can_serve;

  ferry_lock (&ferry_instances_lock);
  instance->activating = TRUE;
  g_ptr_array_add (self->instances, instance);
  instance->module->instances = g_slist_prepend (instance->module->instances, instance);

  /* A reload must not bring back what another thread has unloaded meanwhile. */
  can_serve = !is_reload || self->serving != NULL;
  for (guint i = 0; i < dependencies->len; i++)
    can_serve &= add_dependency (instance, dependencies->pdata[i]);
  can_serve &= add_dependency (instance, self->root);
  ferry_unlock (&ferry_instances_lock);

  return ferry_future_enter (instance->future, self->root->scope, NULL) && can_serve;
}

static gboolean
activate (FerryInstance *instance,
          GError **error)
{
  FerryFrame frame;
  gboolean activated;

  if (ferry_handle_get_state (instance->scope) != FERRY_SCOPE_OPEN)
    return FALSE;

  instance->is_in_activate = TRUE;
  ferry_frame_enter (&frame, instance->scope);
  activated = instance->module->loader->activate (instance->module, instance->set->plugin, error);
  ferry_frame_leave (&frame);
  instance->is_in_activate = FALSE;

  if (*error == NULL)
    *error = g_steal_pointer (&instance->extension_error);
  g_clear_error (&instance->extension_error);

  if (!activated && *error == NULL)
    g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_FAILED, _ ("It gave no reason"));

  /* Another process has done this already. */
  if (instance->preparation == NULL)
    g_prefix_error (error, _ ("Plugin “%s” failed to activate: "), instance->id);

  return *error == NULL && ferry_endpoint_check_hooks (&instance->endpoint, error);
}

/* Has @instance serve, unless it has been stopped. What depended on the one that served carries on with it. */
static gboolean
end_activation (FerryInstanceSet *self,
                FerryInstance *instance)
{
  g_autoptr (FerryHandle) old_scope = NULL;
  FerryInstance *old;

  ferry_lock (&ferry_instances_lock);
  instance->activating = FALSE;

  if (instance->state != FERRY_INSTANCE_SERVING)
    {
      ferry_instances_stop_and_unlock ((gpointer[]){ instance }, 1);
      return FALSE;
    }

  old = self->serving != instance ? self->serving : NULL;
  old_scope = self->scope;
  self->serving = instance;
  self->scope = ferry_handle_ref (instance->scope);

  while (old != NULL && old->dependents->len > 0)
    {
      FerryInstance *dependent = g_ptr_array_steal_index (old->dependents, 0);

      g_ptr_array_remove (dependent->dependencies, old);
      add_dependency (dependent, instance);
    }

  ferry_instances_stop_and_unlock ((gpointer[]){ old }, old != NULL);

  return TRUE;
}

/* A plugin that never started is not asked to deactivate. */
static gboolean
activate_or_close (FerryInstance *instance,
                   GError **error)
{
  if (!activate (instance, error))
    ferry_instance_close (instance, FERRY_SCOPE_CANCELLED);

  ferry_endpoint_release (&instance->endpoint);

  return end_activation (instance->set, instance);
}

/* A predecessor has the same static variables as @instance, and is ending or is about to be replaced by it. Its
 * last hooks and its data_free would undo what an activate function set up, so that has to wait for them. */
static FerryInstance *
ref_predecessor (FerryInstance *instance)
{
  FerryInstance *found = NULL;
  GSList *link = NULL;

  /* An instance that has been stopped waits for nothing, and may have closed its module. */
  ferry_lock (&ferry_instances_lock);
  if (instance->activating || instance->state == FERRY_INSTANCE_SERVING)
    link = instance->module->instances;

  for (; found == NULL && link != NULL; link = link->next)
    {
      FerryInstance *other = link->data;

      if (other != instance && (other->state != FERRY_INSTANCE_SERVING || other == instance->set->serving))
        found = ferry_instance_ref (other);
    }
  ferry_unlock (&ferry_instances_lock);

  return found;
}

/* Activates @instance, which has been serving with placeholders, unless it has been stopped. */
static gboolean
activate_successor (FerryInstance *instance,
                    GError **error)
{
  gboolean is_serving;

  ferry_lock (&ferry_instances_lock);
  is_serving = instance->activating = instance->state == FERRY_INSTANCE_SERVING;
  ferry_unlock (&ferry_instances_lock);

  return is_serving && activate_or_close (instance, error);
}

static gpointer
activate_from_loop (gpointer data,
                    GError **error)
{
  FerryInstance *instance = data;

  if (activate_successor (instance, error))
    instance->set->funcs->activated (instance->set->plugin);
  else if (*error != NULL)
    instance->set->funcs->failed (instance->set->plugin, *error);

  return NULL;
}

static void on_predecessor_ended (FerryWaiter *waiter);

/* Returns FALSE if no predecessor is left. */
static gboolean
observe_predecessor (FerryInstance *instance)
{
  g_autoptr (FerryInstance) predecessor = ref_predecessor (instance);

  if (predecessor == NULL)
    return FALSE;

  if (!ferry_future_observe (predecessor->future, &ferry_instance_ref (instance)->predecessor_ended, on_predecessor_ended))
    on_predecessor_ended (&instance->predecessor_ended);

  return TRUE;
}

static void
on_predecessor_ended (FerryWaiter *waiter)
{
  g_autoptr (FerryInstance) instance = FERRY_CONTAINER_OF (waiter, FerryInstance, predecessor_ended);
  g_autoptr (FerryFuture) work = NULL;

  if (observe_predecessor (instance))
    return;

  work = ferry_work_new (&ferry_callback_class, instance->scope, activate_from_loop, ferry_instance_ref (instance),
                         (GDestroyNotify) ferry_instance_unref, NULL);
  ferry_work_enter (work);
  ferry_work_submit (work);
}

/* Has @instance serve at once, with its calls held, and activates it once its predecessors have ended. */
static gboolean
succeed (FerryInstance *instance,
         FerryInstance *predecessor,
         GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_BLOCK, "A load", "", "" };
  FerryWait wait;

  ferry_endpoint_hold (&instance->endpoint, &predecessor->endpoint);
  if (!end_activation (instance->set, instance))
    return FALSE;

  /* A caller that may block may have no loop to leave the activation to. */
  if (ferry_wait_begin (&wait, &site, NULL))
    ferry_handle_wind_up (predecessor->scope, predecessor->future, ferry_deadline_after (g_get_monotonic_time (), PREDECESSOR_WAIT_MS));

  return observe_predecessor (instance) || activate_successor (instance, error);
}

static FerryInstance *
new_instance (FerryInstanceSet *self,
              const char *id,
              FerryModule *module,
              GPtrArray *dependencies,
              gboolean is_reload)
{
  FerryInstance *instance = ferry_instance_new (self->root->scope, self, id);

  ferry_plugin_lend_http_client (self->plugin, instance->scope);
  instance->module = module;
  instance->isolation = module->isolation;
  if (!add_instance (self, instance, dependencies, is_reload))
    ferry_instance_close (instance, FERRY_SCOPE_CANCELLED);

  return instance;
}

/* Returns NULL. */
static FerryInstance *
fail_start (FerryInstance *instance,
            GError **error)
{
  if (*error == NULL)
    g_set_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED,
                 _ ("Plugin “%s” was not loaded: it, its host or a dependency is being unloaded"), instance->id);

  return NULL;
}

FerryInstance *
ferry_instance_set_start (FerryInstanceSet *self,
                          const char *id,
                          FerryModule *module,
                          GPtrArray *dependencies,
                          gboolean is_reload,
                          GError **error)
{
  g_autoptr (FerryInstance) instance = new_instance (self, id, module, dependencies, is_reload);
  g_autoptr (FerryInstance) predecessor = ref_predecessor (instance);

  if (predecessor != NULL ? succeed (instance, predecessor, error) : activate_or_close (instance, error))
    return g_steal_pointer (&instance);

  return fail_start (instance, error);
}

FerryInstance *
ferry_instance_set_prepare (FerryInstanceSet *self,
                            const char *id,
                            FerryModule *module,
                            GPtrArray *dependencies,
                            gboolean is_reload)
{
  g_autoptr (FerryInstance) superseded = self->prepared;
  FerryInstance *instance = self->prepared = new_instance (self, id, module, dependencies, is_reload);
  FerryFrame frame;

  ferry_frame_enter (&frame, instance->scope);
  instance->preparation = module->loader->prepare (module, self->plugin);
  ferry_frame_leave (&frame);

  /* An unload need not wait for the loop that is to activate it. */
  ferry_lock (&ferry_instances_lock);
  instance->activating = FALSE;
  ferry_instances_stop_and_unlock ((gpointer[]){ instance }, instance->state != FERRY_INSTANCE_SERVING);

  if (superseded != NULL)
    ferry_instance_stop (superseded);

  return instance;
}

FerryInstance *
ferry_instance_set_get_prepared (FerryInstanceSet *self)
{
  return self->prepared;
}

FerryInstance *
ferry_instance_set_activate_prepared (FerryInstanceSet *self,
                                      GError **error)
{
  g_autoptr (FerryInstance) instance = g_steal_pointer (&self->prepared);

  if (!ferry_future_is_done (instance->preparation) || ferry_future_is_cancelled (instance->preparation))
    ferry_instance_stop (instance);

  return activate_successor (instance, error) ? g_steal_pointer (&instance) : fail_start (instance, error);
}
