/* SPDX-License-Identifier: MIT */

#include "runtime/sync/ferry-group-private.h"

typedef struct _Group Group;

typedef struct
{
  FerryWaiter waiter;
  Group *group;
  FerryFuture *future; /* (owned) a select's caller has a reference of its own too */
} Member;

/*  1. Whoever claims the future decides how it ends.
 *  2. Of the decision and the end of set-up, the later one stops observing the members.
 *  3. The group finishes when that is over and no callback is on its way. So the work's
 *     reference covers the callbacks, and the group can be passive. It keeps no member after that. */
struct _Group
{
  FerryFuture *future;
  FerryGroupKind kind;
  GError *timed_out; /* (nullable) */
  Member *members;
  gsize n_members;
  FerryTimer timer;
  atomic_uint n_unfinished;
  atomic_uint n_holds;   /* one for each callback that may come or search under way, and one for step 2 */
  atomic_bool half_done; /* the first of the two events of step 2 has happened */

  /* The decision. With neither, every member succeeded. */
  FerryFuture *decider;
  GError *error;
};

static GPtrArray *
list_members (Group *self)
{
  GPtrArray *futures = g_ptr_array_new_full (self->n_members, (GDestroyNotify) ferry_future_unref);

  for (gsize i = 0; i < self->n_members; i++)
    g_ptr_array_add (futures, ferry_future_ref (self->members[i].future));

  return futures;
}

static void
drop_holds (Group *self,
            guint n_holds)
{
  gpointer value = FERRY_NO_VALUE;
  g_autoptr (FerryFuture) decider = NULL;

  if (atomic_fetch_sub (&self->n_holds, n_holds) != n_holds)
    return;

  if (self->decider != NULL && self->kind != FERRY_GROUP_SELECT)
    decider = ferry_future_ref (self->decider);
  else if (self->kind == FERRY_GROUP_ALL)
    value = self->error == NULL ? list_members (self) : NULL;

  /* Before the caller wakes, so that a passive member goes as soon as the caller releases it. */
  for (gsize i = 0; i < self->n_members; i++)
    ferry_future_unref (self->members[i].future);
  g_free (self->members);
  g_clear_error (&self->timed_out);

  if (decider != NULL)
    ferry_future_finish_from (self->future, decider);
  else
    ferry_future_finish (self->future, value, self->error);
}

static void
stop_observing_if_second (Group *self)
{
  guint n_holds = 1;

  if (!atomic_exchange (&self->half_done, TRUE))
    return;

  if (ferry_timer_stop (&self->timer))
    n_holds++;

  for (gsize i = 0; i < self->n_members; i++)
    {
      FerryFuture *future = self->members[i].future;

      if (ferry_future_unobserve (future, &self->members[i].waiter))
        n_holds++;

      if (self->kind == FERRY_GROUP_SELECT || ferry_future_is_done (future))
        continue;

      /* A wait that gives up on the group must not cancel the waiter's own future. */
      if (self->error != NULL)
        ferry_future_give_up (ferry_future_ref (future));
      else
        ferry_future_cancel (future);
    }

  drop_holds (self, n_holds);
}

/* Takes @error. */
static void
decide (Group *self,
        FerryFuture *decider,
        GError *error)
{
  if (!ferry_future_claim (self->future))
    {
      g_clear_error (&error);
      return;
    }

  self->decider = decider;
  self->error = error;
  stop_observing_if_second (self);
}

static void
on_member_done (FerryWaiter *waiter)
{
  Member *member = FERRY_CONTAINER_OF (waiter, Member, waiter);
  Group *self = member->group;

  if (self->kind != FERRY_GROUP_ALL || ferry_future_has_failed (member->future))
    decide (self, member->future, NULL);
  else if (atomic_fetch_sub (&self->n_unfinished, 1) == 1)
    decide (self, NULL, NULL);

  drop_holds (self, 1);
}

static GError *
take_timed_out (Group *self)
{
  return self->timed_out != NULL ? g_steal_pointer (&self->timed_out) : ferry_error_new_timed_out ();
}

/* A result that is there beats a limit that has passed. */
static void
on_due (FerryWaiter *waiter)
{
  Group *self = FERRY_CONTAINER_OF (waiter, Group, timer.waiter);

  if (!ferry_future_is_done (self->members[0].future))
    decide (self, NULL, take_timed_out (self));

  drop_holds (self, 1);
}

static void
start_timer (Group *self,
             FerryHandle *scope,
             gint64 timeout_ms)
{
  GError *error = NULL;
  FerryTimers *timers = timeout_ms > 0 ? ferry_handle_get_timers (scope, FALSE, &error) : NULL;

  if (timers == NULL)
    {
      decide (self, NULL, error != NULL ? error : take_timed_out (self));
      return;
    }

  atomic_fetch_add (&self->n_holds, 1);
  self->timer.waiter.func = on_due;
  ferry_timer_start (&self->timer, timers, ferry_deadline_after (ferry_timers_now (timers), timeout_ms));
}

static void
group_cancel (FerryFuture *future)
{
  decide ((Group *) ferry_future_get_private (future), NULL, ferry_future_new_cancelled_error (future));
}

/* One stuck member is enough to hold up an "all". The others need just one that can end. */
static const char *
group_find_deadlock (FerryFuture *future,
                     FerryWait *wait)
{
  Group *self = ferry_future_get_private (future);
  const char *reason = NULL;

  if (!ferry_refs_try_acquire (&self->n_holds))
    return NULL;

  for (gsize i = 0; i < self->n_members; i++)
    {
      reason = ferry_future_find_deadlock (self->members[i].future, wait);
      if ((reason != NULL) == (self->kind == FERRY_GROUP_ALL))
        break;
    }

  drop_holds (self, 1);
  return reason;
}

#define GROUP_CLASS(noun, is_passive)                                                  \
  {                                                                                    \
    .kind = (noun), .size = sizeof (Group), .cancel = group_cancel,                    \
    .find_deadlock = group_find_deadlock, .passive = (is_passive), .is_internal = TRUE \
  }

static const FerryFutureClass group_class = GROUP_CLASS ("group of futures", FALSE);
static const FerryFutureClass passive_group_class = GROUP_CLASS ("group of futures", TRUE);
static const FerryFutureClass timeout_class = GROUP_CLASS ("timeout", FALSE);

/* Releasing a group may cancel it only if releasing each member would have cancelled that. */
static gboolean
are_passive (FerryFuture **futures,
             gsize n_futures)
{
  for (gsize i = 0; i < n_futures; i++)
    if (!ferry_future_is_cancelled_by_release (futures[i]))
      return FALSE;

  return TRUE;
}

FerryFuture *
ferry_group_new (FerryGroupKind kind,
                 FerryHandle *handle,
                 FerryFuture **futures,
                 gsize n_futures,
                 gint64 timeout_ms,
                 GError *timed_out)
{
  const FerryFutureClass *klass = are_passive (futures, n_futures) ? &passive_group_class : &group_class;
  Group *self = ferry_future_new (kind == FERRY_GROUP_TIMEOUT ? &timeout_class : klass,
                                  kind == FERRY_GROUP_ALL ? (GDestroyNotify) g_ptr_array_unref : NULL);
  GError *error = NULL;

  self->kind = kind;
  self->timed_out = timed_out;
  self->members = g_new0 (Member, n_futures);
  self->n_members = n_futures;
  atomic_init (&self->n_unfinished, n_futures);
  atomic_init (&self->n_holds, n_futures + 1);

  for (gsize i = 0; i < n_futures; i++)
    {
      self->members[i].waiter.is_internal = TRUE;
      self->members[i].group = self;
      self->members[i].future = futures[i];
    }

  if (kind != FERRY_GROUP_SELECT && !ferry_future_enter (self->future, ferry_handle_resolve (handle), &error))
    decide (self, NULL, error);
  else if (kind == FERRY_GROUP_TIMEOUT)
    start_timer (self, ferry_future_get_scope (self->future), timeout_ms);
  else if (n_futures == 0 && kind == FERRY_GROUP_ALL)
    decide (self, NULL, NULL);
  else if (n_futures == 0)
    decide (self, NULL, g_error_new_literal (FERRY_ERROR, FERRY_ERROR_DEADLOCK, "There is no future to wait for"));

  for (gsize i = 0; i < n_futures; i++)
    if (!ferry_future_observe (futures[i], &self->members[i].waiter, on_member_done))
      on_member_done (&self->members[i].waiter);

  stop_observing_if_second (self);
  return self->future;
}
