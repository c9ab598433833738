/* SPDX-License-Identifier: MIT */

#include "runtime/compose/ferry-select.h"

#include "runtime/sync/ferry-group-private.h"
#include "runtime/time/ferry-time.h"

/* clang-format off */
G_DEFINE_FLAGS_TYPE (FerrySelectFlags, ferry_select_flags,
                     G_DEFINE_ENUM_VALUE (FERRY_SELECT_NONE, "none"),
                     G_DEFINE_ENUM_VALUE (FERRY_SELECT_BIASED, "biased"))
/* clang-format on */

static gboolean
are_futures (FerryFuture **futures,
             gsize n_futures)
{
  if (n_futures > G_MAXINT || (futures == NULL && n_futures > 0))
    return FALSE;

  for (gsize i = 0; i < n_futures; i++)
    if (futures[i] == NULL)
      return FALSE;

  return TRUE;
}

/* Returns -1 if none is done. Otherwise each that is done has the same chance, unless biased. */
static int
pick_done (FerryFuture **futures,
           gsize n_futures,
           FerrySelectFlags flags)
{
  int picked = -1;
  int n_done = 0;

  for (gsize i = 0; i < n_futures; i++)
    {
      if (!ferry_future_is_done (futures[i]))
        continue;

      if (++n_done == 1 || g_random_int_range (0, n_done) == 0)
        picked = (int) i;

      if (flags & FERRY_SELECT_BIASED)
        break;
    }

  return picked;
}

/* A future that is done when one of @futures is. It only borrows them. */
static FerryFuture *
observe_any (FerryFuture **futures,
             gsize n_futures)
{
  if (pick_done (futures, n_futures, FERRY_SELECT_BIASED) >= 0)
    return ferry_future_new_resolved (FERRY_NO_VALUE, NULL);

  for (gsize i = 0; i < n_futures; i++)
    ferry_future_ref (futures[i]);

  return ferry_group_new (FERRY_GROUP_SELECT, NULL, futures, n_futures, 0, NULL);
}

/**
 * ferry_select:
 * @futures: (array length=n_futures) (transfer none): the futures; the reference to each is
 *   taken, and the array stays the caller's
 * @n_futures: how many there are
 * @flags: how to choose among several that are done
 * @error: return location for an error
 *
 * Waits until one of @futures is done, whether it succeeded or failed, and says which.
 *
 * No result is taken and the others are not cancelled. Pass a new reference to each future
 * that you will collect or select again. A channel, an interval or a join set takes part
 * through its `ready()` future, which can be passed as it is.
 *
 * It waits as [func@Ferry.await] does: it suspends a task, blocks a job or a plain thread and
 * is refused in a main-loop callback. If it fails, it cancels all of @futures. With none, or
 * none that could ever end, it fails with `FERRY_ERROR_DEADLOCK`.
 *
 * It fails with `G_IO_ERROR_CANCELLED` if the caller is cancelled.
 *
 * Returns: an index into @futures, or -1 with @error set
 * Since: 0.1
 */
int
ferry_select (FerryFuture **futures,
              gsize n_futures,
              FerrySelectFlags flags,
              GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_select()", NULL, "ferry_deliver() with ferry_race()" };
  int picked = -1;

  g_return_val_if_fail (are_futures (futures, n_futures), -1);
  g_return_val_if_fail (error == NULL || *error == NULL, -1);

  if (ferry_wait_and_take (&site, observe_any (futures, n_futures), NULL, FERRY_FOREVER, error) != NULL)
    picked = pick_done (futures, n_futures, flags);

  for (gsize i = 0; i < n_futures; i++)
    {
      if (picked < 0)
        ferry_future_give_up (futures[i]);
      else
        ferry_future_unref (futures[i]);
    }

  return picked;
}

/**
 * ferry_race:
 * @handle: (nullable): the scope that owns the race
 * @futures: (array length=n_futures) (transfer none): the futures; the reference to each is
 *   taken, and the array stays the caller's
 * @n_futures: how many there are
 *
 * Makes a future with the outcome of whichever of @futures is done first, be that a value or
 * an error. The losers are cancelled but not waited for, and their values are freed. Of
 * futures that are done already, the first in the array wins. With none, the race fails with
 * `FERRY_ERROR_DEADLOCK`.
 *
 * It may be called from any thread. Cancelling the race cancels all of @futures.
 *
 * Returns: (transfer full): the race
 * Since: 0.1
 */
FerryFuture *
ferry_race (FerryHandle *handle,
            FerryFuture **futures,
            gsize n_futures)
{
  g_return_val_if_fail (are_futures (futures, n_futures), NULL);

  return ferry_group_new (FERRY_GROUP_RACE, handle, futures, n_futures, 0, NULL);
}

/**
 * ferry_all:
 * @handle: (nullable): the scope that owns the new future
 * @futures: (array length=n_futures) (transfer none): the futures; the reference to each is
 *   taken, and the array stays the caller's
 * @n_futures: how many there are
 *
 * Makes a future that is done when all of @futures have succeeded. It yields a `GPtrArray` that
 * owns them, in the order given and with their results still to be taken. Take none before then.
 *
 * The first failure fails it with the same error. The rest are then cancelled but not waited
 * for, and their values are freed.
 *
 * It may be called from any thread. Cancelling it cancels all of @futures.
 *
 * Returns: (transfer full): the new future
 * Since: 0.1
 */
FerryFuture *
ferry_all (FerryHandle *handle,
           FerryFuture **futures,
           gsize n_futures)
{
  g_return_val_if_fail (are_futures (futures, n_futures), NULL);

  return ferry_group_new (FERRY_GROUP_ALL, handle, futures, n_futures, 0, NULL);
}

/**
 * ferry_timeout:
 * @handle: (nullable): the scope that the timer belongs to
 * @future: (transfer full): the future to limit
 * @ms: the limit
 *
 * Limits how long @future may take, from any thread. Past the limit, @future is
 * cancelled and the new one fails with `G_IO_ERROR_TIMED_OUT`, without waiting
 * for the work to stop. A result that is there beats a limit that has passed.
 * Cancelling the new future cancels @future.
 *
 * Returns: (transfer full): a future with the outcome of @future
 * Since: 0.1
 */
FerryFuture *
ferry_timeout (FerryHandle *handle,
               FerryFuture *future,
               gint64 ms)
{
  g_return_val_if_fail (future != NULL, NULL);

  return ferry_future_is_done (future) ? future : ferry_group_new (FERRY_GROUP_TIMEOUT, handle, &future, 1, ms, NULL);
}
