/* SPDX-License-Identifier: MIT */

/* Extensions hold their instance, so that it is not deactivated before the host has taken them out. */

#include "plugins/instance/ferry-instance-struct.h"

gboolean
ferry_instance_hold (FerryInstance *self)
{
  gboolean is_serving;

  ferry_lock (&ferry_instances_lock);
  is_serving = self->state == FERRY_INSTANCE_SERVING;
  if (is_serving)
    ferry_instance_ref (self)->n_holds++;
  ferry_unlock (&ferry_instances_lock);

  return is_serving;
}

void
ferry_instance_release (FerryInstance *self)
{
  ferry_lock (&ferry_instances_lock);
  self->n_holds--;
  ferry_unlock (&ferry_instances_lock);

  ferry_instance_advance (self);
}

/* An observer may add or remove others, so this works on a copy. It takes no references, since
 * a window that closes meanwhile must be able to end its set by releasing it. */
static void
tell_observers (FerryInstance *self,
                gboolean is_serving)
{
  FerryHostLink *host = ferry_instance_get_link (self);
  g_autoptr (GSList) observers = g_slist_copy (host->extension_observers);

  for (GSList *link = observers; link != NULL; link = link->next)
    {
      FerryExtensionObserver *observer = link->data;

      if (g_slist_find (host->extension_observers, observer) != NULL)
        observer->changed (observer->object, self, is_serving);
    }
}

void
ferry_instance_offer_extensions (FerryInstance *self)
{
  tell_observers (self, TRUE);
}

/* The extensions of a dependent may use those of @self, so they go first. */
static void
evict_here (FerryInstance *self)
{
  g_autoptr (GPtrArray) instances = ferry_instance_list_with_dependents (self);

  for (guint i = 0; i < instances->len; i++)
    if (ferry_instance_has_extensions (instances->pdata[i]))
      tell_observers (instances->pdata[i], FALSE);
}

static void
run_eviction (FerryRunnable *runnable)
{
  FerryInstance *self = FERRY_CONTAINER_OF (runnable, FerryInstance, eviction);

  evict_here (self);
  ferry_instance_release (self);
}

void
ferry_instance_evict (FerryInstance *self)
{
  gboolean is_here = self->root->link.thread == g_thread_self () && !ferry_thread_is_in_task ();
  gboolean is_due;

  /* Each way is taken at most once, so that no handler of an eviction sets off another inside it.
   * One that is posted holds the instance too, so a shutdown's wind-up has to run it. */
  ferry_lock (&ferry_instances_lock);
  is_due = self->state != FERRY_INSTANCE_SERVING && self->n_holds > 0 && !self->is_evicted && (is_here || self->eviction.run == NULL);
  if (is_due && is_here)
    {
      self->is_evicted = TRUE;
    }
  else if (is_due)
    {
      self->eviction = (FerryRunnable){ .run = run_eviction, .scope = self->scope };
      ferry_instance_ref (self)->n_holds++;
    }
  ferry_unlock (&ferry_instances_lock);

  if (is_due && is_here)
    evict_here (self);
  else if (is_due)
    ferry_loop_post (ferry_home_get_loop (ferry_handle_get_home (self->scope)), &self->eviction);
}
