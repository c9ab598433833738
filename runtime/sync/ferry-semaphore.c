/* SPDX-License-Identifier: MIT */

#include "runtime/compose/ferry-semaphore.h"

#include "runtime/core/ferry-core-private.h"

/**
 * FerrySemaphore: (skip)
 *
 * Limits how much happens at once. Permits go out strictly in the order in which they were
 * asked for, so a large request holds back smaller ones behind it.
 *
 * It belongs to no runtime, and any thread may use it.
 *
 * Since: 0.1
 */
struct _FerrySemaphore
{
  atomic_uint refs;
  FerryLock lock; /* guards all below */
  guint total;
  guint available; /* too few for the first request, if there is one */
  gboolean closed;
  FerryList requests;
};

/**
 * FerryPermit: (skip)
 *
 * One or more permits of a [struct@Ferry.Semaphore], which it keeps alive.
 *
 * Since: 0.1
 */
struct _FerryPermit
{
  FerrySemaphore *semaphore; /* (owned) */
  guint count;
};

typedef struct
{
  FerryWait wait;
  guint count;
  gboolean granted;
} Request;

G_DEFINE_BOXED_TYPE (FerrySemaphore, ferry_semaphore, ferry_semaphore_ref, ferry_semaphore_unref)

static void
serve_and_unlock (FerrySemaphore *self)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;

  FERRY_LIST_FOREACH (link, &self->requests)
    {
      Request *request = FERRY_CONTAINER_OF (link, Request, wait.waiter.link);

      if (!self->closed && !ferry_wait_is_cancelled (&request->wait))
        {
          if (request->count > self->available)
            break;

          self->available -= request->count;
          request->granted = TRUE;
        }

      ferry_wakeups_add (&wakeups, &request->wait.waiter);
    }

  ferry_unlock (&self->lock);
  ferry_wakeups_flush (&wakeups);
}

static void
set_too_many (GError **error)
{
  g_set_error (error, G_IO_ERROR, G_IO_ERROR_INVALID_ARGUMENT,
               "A semaphore cannot have more than %d permits", FERRY_SEMAPHORE_MAX_PERMITS);
}

/* A NULL @site gives the try form. */
static FerryPermit *
acquire (FerrySemaphore *self,
         guint n_permits,
         const FerryWaitSite *site,
         GError **error)
{
  Request request = { .count = n_permits };
  FerryPermit *permit;
  gboolean closed;

  g_return_val_if_fail (self != NULL, NULL);
  g_return_val_if_fail (error == NULL || *error == NULL, NULL);

  if (n_permits > FERRY_SEMAPHORE_MAX_PERMITS)
    {
      set_too_many (error);
      return NULL;
    }

  if (site != NULL && !ferry_wait_begin (&request.wait, site, error))
    return NULL;

  ferry_lock (&self->lock);
  if (!self->closed && ferry_list_is_empty (&self->requests) && n_permits <= self->available)
    {
      self->available -= n_permits;
      request.granted = TRUE;
    }

  while (site != NULL && !request.granted && !self->closed)
    if (!ferry_wait_on (&request.wait, &self->lock, &self->requests))
      {
        /* It may have been granted just before it was cancelled, or have held others back. */
        if (request.granted)
          self->available += n_permits;

        serve_and_unlock (self);
        ferry_wait_fail (&request.wait, error);
        return NULL;
      }

  closed = self->closed;
  ferry_unlock (&self->lock);

  if (!request.granted)
    {
      if (closed)
        g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_CLOSED, "The semaphore is closed");
      else
        g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK, "The semaphore has too few permits to spare");
      return NULL;
    }

  permit = g_new (FerryPermit, 1);
  permit->semaphore = ferry_semaphore_ref (self);
  permit->count = n_permits;
  return permit;
}

/**
 * ferry_semaphore_new: (constructor)
 * @n_permits: from 0 to [const@Ferry.SEMAPHORE_MAX_PERMITS]
 *
 * Makes a semaphore.
 *
 * Any thread may call it.
 *
 * Returns: (transfer full): the semaphore
 * Since: 0.1
 */
FerrySemaphore *
ferry_semaphore_new (guint n_permits)
{
  FerrySemaphore *self;

  g_return_val_if_fail (n_permits <= FERRY_SEMAPHORE_MAX_PERMITS, NULL);

  self = g_new0 (FerrySemaphore, 1);
  atomic_init (&self->refs, 1);
  self->total = n_permits;
  self->available = n_permits;
  ferry_list_init (&self->requests);
  return self;
}

/**
 * ferry_semaphore_ref:
 * @self: a semaphore
 *
 * Adds a reference, on any thread.
 *
 * Returns: (transfer full): @self
 * Since: 0.1
 */
FerrySemaphore *
ferry_semaphore_ref (FerrySemaphore *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  ferry_refs_acquire (&self->refs);
  return self;
}

/**
 * ferry_semaphore_unref:
 * @self: (transfer full): a semaphore
 *
 * Drops a reference, on any thread. Whoever waits for permits must hold one.
 *
 * Since: 0.1
 */
void
ferry_semaphore_unref (FerrySemaphore *self)
{
  g_return_if_fail (self != NULL);

  if (ferry_refs_release (&self->refs))
    g_free (self);
}

/**
 * ferry_semaphore_acquire: (skip)
 * @self: a semaphore
 * @n_permits: how many to take; more than it has at present wait until some are added
 * @error: return location for an error
 *
 * Takes permits, after everyone who asked earlier.
 *
 * It waits as [func@Ferry.await] does: it suspends a task, blocks a job or a plain thread and
 * is refused in a main-loop callback. If it fails, as when the caller is cancelled or the
 * semaphore is closed (`G_IO_ERROR_CLOSED`), it has taken nothing.
 *
 * Returns: (transfer full): the permits, or `NULL` with @error set
 * Since: 0.1
 */
FerryPermit *
ferry_semaphore_acquire (FerrySemaphore *self,
                         guint n_permits,
                         GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_semaphore_acquire()", NULL, "ferry_semaphore_try_acquire()" };

  return acquire (self, n_permits, &site, error);
}

/**
 * ferry_semaphore_blocking_acquire: (skip)
 * @self: a semaphore
 * @n_permits: how many to take
 * @error: return location for an error
 *
 * As [method@Ferry.Semaphore.acquire], for code that must have its thread to itself. It is
 * refused in a task too, even if it would not have waited.
 *
 * If the calling job is cancelled, it fails and has taken nothing.
 *
 * Returns: (transfer full): the permits, or `NULL` with @error set
 * Since: 0.1
 */
FerryPermit *
ferry_semaphore_blocking_acquire (FerrySemaphore *self,
                                  guint n_permits,
                                  GError **error)
{
  static const FerryWaitSite site = {
    FERRY_WAIT_BLOCK,
    "ferry_semaphore_blocking_acquire()",
    "ferry_semaphore_acquire()",
    "ferry_semaphore_try_acquire()",
  };

  return acquire (self, n_permits, &site, error);
}

/**
 * ferry_semaphore_try_acquire: (skip)
 * @self: a semaphore
 * @n_permits: how many to take
 * @error: return location for an error
 *
 * Takes permits without waiting, anywhere. It fails with `G_IO_ERROR_WOULD_BLOCK` if there are
 * too few or someone else is waiting, and with `G_IO_ERROR_CLOSED` if @self is closed.
 *
 * Any thread may call it. It ignores cancellation.
 *
 * Returns: (transfer full): the permits, or `NULL` with @error set
 * Since: 0.1
 */
FerryPermit *
ferry_semaphore_try_acquire (FerrySemaphore *self,
                             guint n_permits,
                             GError **error)
{
  return acquire (self, n_permits, NULL, error);
}

/**
 * ferry_semaphore_add_permits:
 * @self: a semaphore
 * @n_permits: how many to add
 * @error: return location for an error
 *
 * Raises the total, from any thread. Going over [const@Ferry.SEMAPHORE_MAX_PERMITS] fails with
 * `G_IO_ERROR_INVALID_ARGUMENT` and adds none.
 *
 * Returns: whether they were added
 * Since: 0.1
 */
gboolean
ferry_semaphore_add_permits (FerrySemaphore *self,
                             guint n_permits,
                             GError **error)
{
  g_return_val_if_fail (self != NULL, FALSE);
  g_return_val_if_fail (error == NULL || *error == NULL, FALSE);

  ferry_lock (&self->lock);
  if (n_permits > FERRY_SEMAPHORE_MAX_PERMITS - self->total)
    {
      ferry_unlock (&self->lock);
      set_too_many (error);
      return FALSE;
    }

  self->total += n_permits;
  self->available += n_permits;
  serve_and_unlock (self);
  return TRUE;
}

/**
 * ferry_semaphore_get_available:
 * @self: a semaphore
 *
 * Counts the permits that nobody holds, from any thread.
 *
 * Returns: the number at this moment
 * Since: 0.1
 */
guint
ferry_semaphore_get_available (FerrySemaphore *self)
{
  guint available;

  g_return_val_if_fail (self != NULL, 0);

  ferry_lock (&self->lock);
  available = self->available;
  ferry_unlock (&self->lock);
  return available;
}

/**
 * ferry_semaphore_close:
 * @self: a semaphore
 *
 * Fails every waiting and later acquire with `G_IO_ERROR_CLOSED`. Permits that are held can
 * still be released. It may be called from any thread, any number of times.
 *
 * Since: 0.1
 */
void
ferry_semaphore_close (FerrySemaphore *self)
{
  g_return_if_fail (self != NULL);

  ferry_lock (&self->lock);
  self->closed = TRUE;
  serve_and_unlock (self);
}

static void
permit_free (FerryPermit *self,
             gboolean give_back)
{
  FerrySemaphore *semaphore = self->semaphore;

  ferry_lock (&semaphore->lock);
  if (give_back)
    semaphore->available += self->count;
  else
    semaphore->total -= self->count;
  serve_and_unlock (semaphore);

  ferry_semaphore_unref (semaphore);
  g_free (self);
}

/**
 * ferry_permit_release: (skip)
 * @self: (transfer full): permits
 *
 * Gives the permits back, from any thread.
 *
 * It consumes @self.
 *
 * Since: 0.1
 */
void
ferry_permit_release (FerryPermit *self)
{
  g_return_if_fail (self != NULL);

  permit_free (self, TRUE);
}

/**
 * ferry_permit_forget: (skip)
 * @self: (transfer full): permits
 *
 * Frees the permits without giving them back, which lowers their semaphore's total. It may be
 * called from any thread.
 *
 * It consumes @self.
 *
 * Since: 0.1
 */
void
ferry_permit_forget (FerryPermit *self)
{
  g_return_if_fail (self != NULL);

  permit_free (self, FALSE);
}
