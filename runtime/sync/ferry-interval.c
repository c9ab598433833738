/* SPDX-License-Identifier: MIT */

#include "runtime/compose/ferry-interval.h"

#include "runtime/exec/ferry-executor-private.h"
#include "runtime/time/ferry-time.h"

/* Timers are never exact, so a tick that is no later than this was not missed. */
#define TOLERANCE_MS 5

/**
 * FerryInterval: (skip)
 *
 * Ticks at a fixed period on its runtime's clock, without drifting. No timer runs while nobody
 * waits for it. Any thread may use it, and each tick goes to one taker.
 *
 * Since: 0.1
 */
struct _FerryInterval
{
  atomic_uint refs;
  FerryHandle *handle; /* (owned) */
  gint64 period_ms;
  FerryMissedTicks missed_ticks;
  _Atomic gint64 next; /* when the next tick is due; whoever moves it on has taken that tick */
};

/* clang-format off */
G_DEFINE_ENUM_TYPE (FerryMissedTicks, ferry_missed_ticks,
                    G_DEFINE_ENUM_VALUE (FERRY_MISSED_TICKS_BURST, "burst"),
                    G_DEFINE_ENUM_VALUE (FERRY_MISSED_TICKS_DELAY, "delay"),
                    G_DEFINE_ENUM_VALUE (FERRY_MISSED_TICKS_SKIP, "skip"))
/* clang-format on */

G_DEFINE_BOXED_TYPE (FerryInterval, ferry_interval, ferry_interval_ref, ferry_interval_unref)

static gint64
tick_after (FerryInterval *self,
            gint64 due,
            gint64 now)
{
  gint64 from = due;

  if (now - due > TOLERANCE_MS && self->missed_ticks == FERRY_MISSED_TICKS_DELAY)
    from = now;
  else if (now - due > TOLERANCE_MS && self->missed_ticks == FERRY_MISSED_TICKS_SKIP)
    from = now - (now - due) % self->period_ms;

  return from < FERRY_FOREVER - self->period_ms ? from + self->period_ms : FERRY_FOREVER;
}

static gboolean
try_take_tick (FerryInterval *self,
               gint64 *scheduled)
{
  gint64 now = ferry_handle_get_time (self->handle);
  gint64 due = atomic_load (&self->next);

  while (due <= now)
    if (atomic_compare_exchange_weak (&self->next, &due, tick_after (self, due, now)))
      {
        if (scheduled != NULL)
          *scheduled = due;
        return TRUE;
      }

  return FALSE;
}

/**
 * ferry_interval_new: (constructor)
 * @handle: (nullable): the scope whose clock and timers it uses
 * @period_ms: the time between ticks; at least 1
 * @missed_ticks: what to do after a late tick
 *
 * Makes an interval, on any thread. Its first tick is due at once.
 *
 * Returns: (transfer full): the interval
 * Since: 0.1
 */
FerryInterval *
ferry_interval_new (FerryHandle *handle,
                    gint64 period_ms,
                    FerryMissedTicks missed_ticks)
{
  FerryInterval *self;

  g_return_val_if_fail (period_ms > 0, NULL);
  g_return_val_if_fail (missed_ticks <= FERRY_MISSED_TICKS_SKIP, NULL);

  self = g_new0 (FerryInterval, 1);
  atomic_init (&self->refs, 1);
  self->handle = ferry_handle_ref (ferry_handle_resolve (handle));
  self->period_ms = period_ms;
  self->missed_ticks = missed_ticks;
  atomic_init (&self->next, ferry_handle_get_time (self->handle));
  return self;
}

/**
 * ferry_interval_ref:
 * @self: an interval
 *
 * Adds a reference, on any thread.
 *
 * Returns: (transfer full): @self
 * Since: 0.1
 */
FerryInterval *
ferry_interval_ref (FerryInterval *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  ferry_refs_acquire (&self->refs);
  return self;
}

/**
 * ferry_interval_unref:
 * @self: (transfer full): an interval
 *
 * Drops a reference, on any thread.
 *
 * Since: 0.1
 */
void
ferry_interval_unref (FerryInterval *self)
{
  g_return_if_fail (self != NULL);

  if (!ferry_refs_release (&self->refs))
    return;

  ferry_handle_unref (self->handle);
  g_free (self);
}

/**
 * ferry_interval_tick:
 * @self: an interval
 * @scheduled: (out) (optional): when the tick was due, on the clock of [method@Ferry.Handle.get_time]
 * @error: return location for an error
 *
 * Takes the next tick, waiting until it is due.
 *
 * It waits as [func@Ferry.await] does: it suspends a task, blocks a job or a plain thread and
 * is refused in a main-loop callback. It fails as cancelled when the caller is, or once the
 * interval's scope has closed. A call that fails takes no tick.
 *
 * Returns: whether a tick was taken
 * Since: 0.1
 */
gboolean
ferry_interval_tick (FerryInterval *self,
                     gint64 *scheduled,
                     GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_interval_tick()", NULL, "ferry_spawn_local()" };

  g_return_val_if_fail (self != NULL, FALSE);
  g_return_val_if_fail (error == NULL || *error == NULL, FALSE);

  while (ferry_wait_and_take (&site, ferry_interval_ready (self), NULL, FERRY_FOREVER, error) != NULL)
    if (try_take_tick (self, scheduled))
      return TRUE;

  return FALSE;
}

/**
 * ferry_interval_ready:
 * @self: an interval
 *
 * Makes a future, for [func@Ferry.select], that is done when a tick is due. It takes no tick,
 * so none is lost if the future is cancelled or released: call [method@Ferry.Interval.tick]
 * afterwards. It may be called from any thread.
 *
 * Returns: (transfer full): a future with no value
 * Since: 0.1
 */
FerryFuture *
ferry_interval_ready (FerryInterval *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return ferry_sleep (self->handle, atomic_load (&self->next) - ferry_handle_get_time (self->handle));
}
