/* SPDX-License-Identifier: MIT */

/* The future of an unload. It is in no scope and has no cancel function, so it lasts
 * until the instances have ended. */

#include "plugins/ferry-instance-private.h"
#include "runtime/scope/ferry-home-private.h"

typedef struct
{
  FerryFuture future;
  FerryWaiter waiter;
  GPtrArray *instances;
  guint n_observed;
} Unload;

static void
observe_next (FerryWaiter *waiter)
{
  Unload *self = FERRY_CONTAINER_OF (waiter, Unload, waiter);

  while (self->n_observed < self->instances->len)
    if (ferry_future_observe (self->instances->pdata[self->n_observed++], waiter, observe_next))
      return;

  ferry_future_finish (&self->future, FERRY_NO_VALUE, NULL);
}

/* Adds @instance, unless it has ended, and all that must end before it. With the lock held. */
static void
collect (FerryInstance *instance,
         GPtrArray *instances)
{
  if (instance->dependencies == NULL || g_ptr_array_find (instances, instance, NULL))
    return;

  g_ptr_array_add (instances, ferry_instance_ref (instance));
  for (guint i = 0; i < instance->dependents->len; i++)
    collect (instance->dependents->pdata[i], instances);
}

static gboolean
needs_loop (FerryInstance *instance)
{
  g_autoptr (GPtrArray) work = ferry_handle_list_work (instance->scope, TRUE);
  FerryHook *deactivate;
  gboolean needed;

  ferry_lock (&ferry_plugins_lock);
  deactivate = g_hash_table_lookup (instance->hooks_by_name, FERRY_DEACTIVATE_HOOK);
  needed = ferry_instance_needs_home (instance) ||
           (deactivate != NULL && ferry_hook_mode_is_at_home (deactivate->mode) && instance->state < FERRY_INSTANCE_CLOSING);
  ferry_unlock (&ferry_plugins_lock);

  for (guint i = 0; !needed && i < work->len; i++)
    {
      FerryWork *item = work->pdata[i];

      needed = item->future.klass->at_home && item->home == instance->work.home;
    }

  return needed;
}

static const char *
unload_find_deadlock (FerryFuture *future,
                      const FerryWait *wait)
{
  Unload *self = (Unload *) future;
  g_autoptr (GPtrArray) instances = ferry_instance_array_new ();

  ferry_lock (&ferry_plugins_lock);
  g_ptr_array_foreach (self->instances, (GFunc) collect, instances);
  ferry_unlock (&ferry_plugins_lock);

  for (guint i = 0; i < instances->len; i++)
    {
      FerryInstance *instance = instances->pdata[i];

      if (ferry_instance_is_current (instance))
        return "it waits for its own plugin to be unloaded";

      if (!wait->in_task && ferry_home_is_here (instance->work.home) && needs_loop (instance))
        return "it blocks the loop on which the plugin has to wind up; use ferry_deliver() or ferry_plugin_host_shutdown() instead";
    }

  return NULL;
}

static void
unload_finalize (FerryFuture *future)
{
  g_ptr_array_unref (((Unload *) future)->instances);
}

static const FerryFutureClass unload_class = {
  .kind = "unload",
  .size = sizeof (Unload),
  .find_deadlock = unload_find_deadlock,
  .finalize = unload_finalize,
};

FerryFuture *
ferry_unload_new (GPtrArray *instances)
{
  Unload *self = ferry_future_new (&unload_class, NULL);

  self->instances = instances;
  observe_next (&self->waiter);

  return &self->future;
}
