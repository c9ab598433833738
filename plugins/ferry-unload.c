/* SPDX-License-Identifier: MIT */

/* The future of an unload. It is in no scope and has no cancel function, so it lasts
 * until the instances have ended. */

#include "plugins/ferry-instance-private.h"
#include "runtime/ferry-runtime-private.h"

typedef struct
{
  FerryFuture *future;
  FerryWaiter waiter;
  GPtrArray *instances;
  GPtrArray *futures; /* theirs */
} Unload;

static void
observe_next (FerryWaiter *waiter)
{
  Unload *self = FERRY_CONTAINER_OF (waiter, Unload, waiter);

  if (!ferry_future_observe_next (self->futures, waiter, observe_next))
    ferry_future_finish (self->future, FERRY_NO_VALUE, NULL);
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
  g_autoptr (GPtrArray) homes = ferry_handle_list_homes_here (instance->scope);
  FerryHook *deactivate;
  gboolean needed;

  ferry_lock (&ferry_plugins_lock);
  deactivate = g_hash_table_lookup (instance->hooks_by_name, FERRY_DEACTIVATE_HOOK);
  needed = ferry_instance_needs_home (instance) ||
           (deactivate != NULL && ferry_hook_mode_is_at_home (deactivate->mode) && instance->state < FERRY_INSTANCE_CLOSING);
  ferry_unlock (&ferry_plugins_lock);

  return needed || homes->len > 0;
}

static const char *
unload_find_deadlock (FerryFuture *future,
                      FerryWait *wait)
{
  Unload *self = ferry_future_get_private (future);
  g_autoptr (GPtrArray) instances = ferry_instance_array_new ();

  ferry_lock (&ferry_plugins_lock);
  g_ptr_array_foreach (self->instances, (GFunc) collect, instances);
  ferry_unlock (&ferry_plugins_lock);

  for (guint i = 0; i < instances->len; i++)
    {
      FerryInstance *instance = instances->pdata[i];

      if (ferry_instance_is_current (instance))
        return "it waits for its own plugin to be unloaded";

      if (ferry_wait_is_blocking (wait) && ferry_home_is_here (ferry_work_get_home (instance->future)) && needs_loop (instance))
        return "it blocks the loop on which the plugin has to wind up; use ferry_deliver() or ferry_plugin_host_shutdown() instead";
    }

  return NULL;
}

static void
unload_finalize (FerryFuture *future)
{
  Unload *self = ferry_future_get_private (future);

  g_ptr_array_unref (self->futures);
  g_ptr_array_unref (self->instances);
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
  self->futures = g_ptr_array_new ();
  for (guint i = 0; i < instances->len; i++)
    g_ptr_array_add (self->futures, ((FerryInstance *) instances->pdata[i])->future);

  observe_next (&self->waiter);

  return self->future;
}
