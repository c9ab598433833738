/* SPDX-License-Identifier: MIT */

#include "plugins/instance/ferry-instance-struct.h"

#include "plugins/ferry-plugin-error.h"

FerryInstanceSet *
ferry_instance_set_new (FerryInstance *root,
                        FerryPlugin *plugin,
                        void (*on_withdrawn) (FerryPlugin *plugin))
{
  FerryInstanceSet *self = g_new (FerryInstanceSet, 1);

  *self = (FerryInstanceSet){ root, plugin, on_withdrawn, g_ptr_array_new (), NULL, ferry_handle_new_child (root->scope, NULL) };
  ferry_handle_begin_close (self->scope, FERRY_SCOPE_CANCELLED);

  return self;
}

void
ferry_instance_set_free (FerryInstanceSet *self)
{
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
find (FerryInstanceSet *self,
      FerryInstanceRole role)
{
  FerryInstance *current = role != FERRY_INSTANCE_ROLE_SERVING ? find_current (self->instances) : NULL;

  if (current != NULL && (role != FERRY_INSTANCE_ROLE_CALLEE || current->activating))
    return current;

  if (self->serving != NULL || role == FERRY_INSTANCE_ROLE_SERVING)
    return self->serving;

  /* A dependency unloads last so that its dependents can call it to the end. */
  for (guint i = self->instances->len; i > 0; i--)
    {
      FerryInstance *instance = self->instances->pdata[i - 1];

      if (role != FERRY_INSTANCE_ROLE_CALLEE || find_current (instance->dependents) != NULL)
        return instance;
    }

  return NULL;
}

FerryInstance *
ferry_instance_set_find (FerryInstanceSet *self,
                         FerryInstanceRole role)
{
  FerryInstance *found;

  ferry_lock (&ferry_instances_lock);
  found = find (self, role);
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

  ferry_frame_enter (&frame, instance->scope);
  activated = instance->module->loader->activate (instance->module, instance->set->plugin, error);
  ferry_frame_leave (&frame);

  if (!activated && *error == NULL)
    g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_FAILED, "It gave no reason");

  g_prefix_error (error, "Plugin “%s” failed to activate: ", instance->id);

  return *error == NULL;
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

  old = self->serving;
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

FerryInstance *
ferry_instance_set_start (FerryInstanceSet *self,
                          const char *id,
                          FerryModule *module,
                          GPtrArray *dependencies,
                          gboolean is_reload,
                          GError **error)
{
  g_autoptr (FerryInstance) instance = ferry_instance_new (self->root->scope, self, id);

  instance->module = module;

  /* A plugin that never started is not asked to deactivate. */
  if (!add_instance (self, instance, dependencies, is_reload) || !activate (instance, error))
    ferry_instance_close (instance, FERRY_SCOPE_CANCELLED);

  if (end_activation (self, instance))
    return g_steal_pointer (&instance);

  if (*error == NULL)
    g_set_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED,
                 "Plugin “%s” was not loaded: it, its host or a dependency is being unloaded", instance->id);

  return NULL;
}
