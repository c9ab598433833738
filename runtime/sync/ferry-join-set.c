/* SPDX-License-Identifier: MIT */

#include "runtime/compose/ferry-join-set.h"

#include "runtime/sync/ferry-notified-private.h"

/**
 * FerryJoinSet: (skip)
 *
 * A changing set of futures, which are handed back in the order in which they finish.
 * Releasing the set cancels them. It belongs to no runtime, and any thread may use it.
 *
 * Since: 0.1
 */
struct _FerryJoinSet
{
  atomic_uint users;       /* public references */
  atomic_uint refs;        /* one for all users, and one for each member and ready future */
  atomic_uint n_shutdowns; /* under way; they cancel whatever is added. Raised before they list the members. */
  FerryLock lock;          /* taken before a member's; guards all below */
  FerryList running;
  FerryList finished;
  FerryList waiters;
  atomic_size_t size; /* may be read without the lock */
};

/* One that is detached while its callback is on its way is in no list, and the callback frees it. */
typedef struct
{
  FerryLink link;
  FerryWaiter waiter;
  FerryJoinSet *set;   /* (owned) */
  FerryFuture *future; /* (owned) */
} Member;

#define MEMBER(member_link) FERRY_CONTAINER_OF (member_link, Member, link)

G_DEFINE_BOXED_TYPE (FerryJoinSet, ferry_join_set, ferry_join_set_ref, ferry_join_set_unref)

static void
set_release (gpointer data)
{
  FerryJoinSet *self = data;

  if (ferry_refs_release (&self->refs))
    g_free (self);
}

static FerryFuture *
member_free_to_future (Member *member)
{
  FerryFuture *future = member->future;

  set_release (member->set);
  g_free (member);
  return future;
}

static void
on_member_done (FerryWaiter *waiter)
{
  Member *member = FERRY_CONTAINER_OF (waiter, Member, waiter);
  FerryJoinSet *self = member->set;

  ferry_lock (&self->lock);
  if (!ferry_link_try_remove (&member->link))
    {
      ferry_unlock (&self->lock);
      ferry_future_unref (member_free_to_future (member));
      return;
    }

  /* Once the member is among the finished, its reference may go at any moment. */
  ferry_refs_acquire (&self->refs);
  ferry_list_append (&self->finished, &member->link);
  ferry_notify_all_and_unlock (&self->waiters, &self->lock);
  set_release (self);
}

/* With the lock held. */
static gboolean
must_wait (FerryJoinSet *self)
{
  return self->size > 0 && ferry_list_is_empty (&self->finished);
}

static GPtrArray *
list_running (FerryJoinSet *self,
              gsize limit)
{
  GPtrArray *futures = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_future_unref);

  ferry_lock (&self->lock);
  FERRY_LIST_FOREACH (link, &self->running)
    {
      if (futures->len == limit)
        break;

      g_ptr_array_add (futures, ferry_future_ref (MEMBER (link)->future));
    }
  ferry_unlock (&self->lock);

  return futures;
}

/* Why none of the first @limit running members could end, or NULL. */
static const char *
find_deadlock (FerryJoinSet *self,
               FerryWait *wait,
               gsize limit)
{
  g_autoptr (GPtrArray) futures = list_running (self, limit);
  const char *reason = NULL;

  for (guint i = 0; i < futures->len; i++)
    {
      reason = ferry_future_find_deadlock (futures->pdata[i], wait);
      if (reason == NULL)
        break;
    }

  return reason;
}

/* Sets @future to NULL if the set is empty. */
static gboolean
take_next (FerryJoinSet *self,
           const FerryWaitSite *site,
           FerryFuture **future,
           GError **error)
{
  const char *deadlock = NULL;
  FerryLink *link = NULL;
  FerryWait wait;

  if (!ferry_wait_begin (&wait, site, error))
    return FALSE;

  ferry_lock (&self->lock);
  if (must_wait (self))
    {
      /* The first member nearly always settles it, which keeps draining a set linear. */
      ferry_unlock (&self->lock);
      if (find_deadlock (self, &wait, 1) != NULL)
        deadlock = find_deadlock (self, &wait, G_MAXSIZE);
      ferry_lock (&self->lock);
    }

  if (!must_wait (self))
    deadlock = NULL;

  while (deadlock == NULL && must_wait (self) && ferry_wait_on (&wait, &self->lock, &self->waiters))
    continue;

  if (!ferry_wait_has_failed (&wait) && (link = ferry_list_first (&self->finished)) != NULL)
    {
      ferry_link_remove (link);
      self->size--;
    }
  ferry_unlock (&self->lock);
  ferry_wait_end (&wait);

  if (ferry_wait_has_failed (&wait))
    return ferry_wait_fail (&wait, error);

  if (deadlock != NULL)
    {
      g_set_error (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK, "%s would never return: %s", site->call, deadlock);
      return FALSE;
    }

  *future = link != NULL ? member_free_to_future (MEMBER (link)) : NULL;
  return TRUE;
}

/**
 * ferry_join_set_new: (constructor)
 *
 * Makes an empty set.
 *
 * Any thread may call it.
 *
 * Returns: (transfer full): the set
 * Since: 0.1
 */
FerryJoinSet *
ferry_join_set_new (void)
{
  FerryJoinSet *self = g_new0 (FerryJoinSet, 1);

  atomic_init (&self->users, 1);
  atomic_init (&self->refs, 1);
  ferry_list_init (&self->running);
  ferry_list_init (&self->finished);
  ferry_list_init (&self->waiters);
  return self;
}

/**
 * ferry_join_set_ref:
 * @self: a join set
 *
 * Adds a reference, on any thread.
 *
 * Returns: (transfer full): @self
 * Since: 0.1
 */
FerryJoinSet *
ferry_join_set_ref (FerryJoinSet *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  ferry_refs_acquire (&self->users);
  return self;
}

/**
 * ferry_join_set_unref:
 * @self: (transfer full): a join set
 *
 * Drops a reference, on any thread. The last one cancels the members without waiting for them.
 *
 * Since: 0.1
 */
void
ferry_join_set_unref (FerryJoinSet *self)
{
  g_return_if_fail (self != NULL);

  if (!ferry_refs_release (&self->users))
    return;

  ferry_join_set_cancel_all (self);
  ferry_join_set_detach_all (self);
  set_release (self);
}

/**
 * ferry_join_set_add:
 * @self: a join set
 * @future: (transfer full): a future of any kind, done or not
 *
 * Adds a member, from any thread. Its work stays in its own scope.
 *
 * Releasing the last reference to the set cancels it.
 *
 * Since: 0.1
 */
void
ferry_join_set_add (FerryJoinSet *self,
                    FerryFuture *future)
{
  g_autoptr (FerryFuture) doomed = NULL;
  Member *member;
  gboolean running;

  g_return_if_fail (self != NULL);
  g_return_if_fail (future != NULL);

  member = g_new0 (Member, 1);
  member->waiter.is_internal = TRUE;
  member->set = self;
  member->future = future;
  ferry_refs_acquire (&self->refs);

  ferry_lock (&self->lock);
  running = ferry_future_observe (future, &member->waiter, on_member_done);
  ferry_list_append (running ? &self->running : &self->finished, &member->link);
  self->size++;
  if (self->n_shutdowns > 0)
    doomed = ferry_future_ref (future);

  if (running)
    ferry_unlock (&self->lock);
  else
    ferry_notify_all_and_unlock (&self->waiters, &self->lock);

  if (doomed != NULL)
    ferry_future_cancel (doomed);
}

/**
 * ferry_join_set_get_size:
 * @self: a join set
 *
 * Counts the members, from any thread. One that has finished counts until it is handed back.
 *
 * Returns: the number of members
 * Since: 0.1
 */
gsize
ferry_join_set_get_size (FerryJoinSet *self)
{
  g_return_val_if_fail (self != NULL, 0);

  return atomic_load (&self->size);
}

/**
 * ferry_join_set_next:
 * @self: a join set
 * @error: return location for an error
 *
 * Removes the member that finished first, waiting for one if need be. Pass it to
 * [func@Ferry.await] for its outcome.
 *
 * It waits as [func@Ferry.await] does: it suspends a task, blocks a job or a plain thread and
 * is refused in a main-loop callback. If it fails, the set and its members are as they were.
 *
 * It fails with `G_IO_ERROR_CANCELLED` if the caller is cancelled.
 *
 * Returns: (transfer full) (nullable): a future that is done; `NULL` with no error, at once,
 *   if the set is empty
 * Since: 0.1
 */
FerryFuture *
ferry_join_set_next (FerryJoinSet *self,
                     GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_join_set_next()", NULL, "ferry_spawn_local()" };
  FerryFuture *future = NULL;

  g_return_val_if_fail (self != NULL, NULL);
  g_return_val_if_fail (error == NULL || *error == NULL, NULL);

  take_next (self, &site, &future, error);
  return future;
}

/**
 * ferry_join_set_ready:
 * @self: a join set
 *
 * Makes a future, for [func@Ferry.select], that is done when [method@Ferry.JoinSet.next] need
 * not wait: a member has finished or the set is empty. It may be called from any thread.
 * Cancelling or releasing the future leaves the set alone.
 *
 * Returns: (transfer full): a future with no value
 * Since: 0.1
 */
FerryFuture *
ferry_join_set_ready (FerryJoinSet *self)
{
  FerryFuture *future = NULL;

  g_return_val_if_fail (self != NULL, NULL);

  ferry_lock (&self->lock);
  if (must_wait (self))
    {
      ferry_refs_acquire (&self->refs);
      future = ferry_future_new_notified (&self->lock, &self->waiters, self, set_release);
    }
  ferry_unlock (&self->lock);

  return future != NULL ? future : ferry_future_new_resolved (FERRY_NO_VALUE, NULL);
}

/**
 * ferry_join_set_cancel_all:
 * @self: a join set
 *
 * Cancels every member, from any thread and without waiting. They stay in the set, so their
 * outcomes can still be collected.
 *
 * Since: 0.1
 */
void
ferry_join_set_cancel_all (FerryJoinSet *self)
{
  g_autoptr (GPtrArray) futures = NULL;

  g_return_if_fail (self != NULL);

  futures = list_running (self, G_MAXSIZE);
  for (guint i = 0; i < futures->len; i++)
    ferry_future_cancel (futures->pdata[i]);
}

/**
 * ferry_join_set_detach_all:
 * @self: a join set
 *
 * Empties the set, from any thread. Its members are released, so their work runs on.
 *
 * Since: 0.1
 */
void
ferry_join_set_detach_all (FerryJoinSet *self)
{
  FerryList detached;

  g_return_if_fail (self != NULL);

  ferry_list_init (&detached);

  ferry_lock (&self->lock);
  FERRY_LIST_FOREACH (link, &self->running)
    {
      ferry_link_remove (link);
      if (ferry_future_unobserve (MEMBER (link)->future, &MEMBER (link)->waiter))
        ferry_list_append (&detached, link);
    }
  FERRY_LIST_FOREACH (link, &self->finished)
    {
      ferry_link_remove (link);
      ferry_list_append (&detached, link);
    }
  self->size = 0;
  ferry_notify_all_and_unlock (&self->waiters, &self->lock);

  FERRY_LIST_FOREACH (link, &detached)
    ferry_future_unref (member_free_to_future (MEMBER (link)));
}

/**
 * ferry_join_set_shutdown:
 * @self: a join set
 * @error: return location for an error
 *
 * Cancels every member, waits until all have ended and discards their outcomes. That
 * includes members that are added while it waits.
 *
 * It waits as [method@Ferry.JoinSet.next] does. If it fails, those that it did not get to stay
 * in the set. In a task that has itself been cancelled, call it inside [func@Ferry.run_shielded].
 *
 * It suspends a task, blocks a job or a plain thread, and is refused in a
 * main-loop callback.
 *
 * Returns: `TRUE` once the set is empty
 * Since: 0.1
 */
gboolean
ferry_join_set_shutdown (FerryJoinSet *self,
                         GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_join_set_shutdown()", NULL, "ferry_join_set_cancel_all()" };
  FerryFuture *future = NULL;
  gboolean succeeded;

  g_return_val_if_fail (self != NULL, FALSE);
  g_return_val_if_fail (error == NULL || *error == NULL, FALSE);

  atomic_fetch_add (&self->n_shutdowns, 1);
  ferry_join_set_cancel_all (self);
  while ((succeeded = take_next (self, &site, &future, error)) && future != NULL)
    ferry_future_unref (future);
  atomic_fetch_sub (&self->n_shutdowns, 1);

  return succeeded;
}
