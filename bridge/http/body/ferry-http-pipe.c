/* SPDX-License-Identifier: MIT */

#include "bridge/http/body/ferry-http-pipe-private.h"

/* The @size bytes from @start on are the reader's, and the rest of the ring is the writer's.
 * The writer starts again at the front when the ring is empty, so a trickle touches few pages.
 * A writer that found no room is held until half of the ring is free. */
struct _FerryHttpPipe
{
  atomic_uint refs;
  guint8 *ring;
  gsize capacity;
  GBytes *filling; /* what @ring points into, if it is not the pipe's own */
  FerryHttpResumeFunc resume;
  gpointer resume_data;

  FerryLock lock; /* guards all below */
  gsize start;
  gsize size;
  FerryList waiters;
  gboolean worker_needs_room;
  gboolean worker_needs_data;
  gboolean ended;
  gboolean aborted;
  GError *error;
};

FerryHttpPipe *
ferry_http_pipe_new (gsize capacity,
                     FerryHttpResumeFunc resume,
                     gpointer data)
{
  FerryHttpPipe *self = g_new0 (FerryHttpPipe, 1);

  atomic_init (&self->refs, 1);
  self->ring = g_malloc (capacity);
  self->capacity = capacity;
  self->resume = resume;
  self->resume_data = data;
  ferry_list_init (&self->waiters);
  return self;
}

FerryHttpPipe *
ferry_http_pipe_new_filled (GBytes *bytes)
{
  FerryHttpPipe *self = ferry_http_pipe_new (0, NULL, NULL);

  self->filling = g_bytes_ref (bytes);
  self->ring = (guint8 *) g_bytes_get_data (bytes, &self->size);
  self->capacity = self->size;
  self->ended = TRUE;
  return self;
}

FerryHttpPipe *
ferry_http_pipe_ref (FerryHttpPipe *self)
{
  ferry_refs_acquire (&self->refs);
  return self;
}

void
ferry_http_pipe_unref (FerryHttpPipe *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  if (self->filling != NULL)
    g_bytes_unref (self->filling);
  else
    g_free (self->ring);
  g_clear_error (&self->error);
  g_free (self);
}

static gboolean
is_half_free (FerryHttpPipe *self)
{
  return self->size <= self->capacity / 2;
}

/* Releases the lock, and wakes whoever can go on. */
static void
unlock_and_wake (FerryHttpPipe *self,
                 gboolean wake_waiters)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;
  gboolean resume = (self->worker_needs_room && is_half_free (self)) ||
                    (self->worker_needs_data && (self->size > 0 || self->ended));

  if (resume)
    self->worker_needs_room = self->worker_needs_data = FALSE;
  if (wake_waiters)
    ferry_wakeups_add_all (&wakeups, &self->waiters);
  ferry_unlock (&self->lock);

  ferry_wakeups_flush (&wakeups);
  if (resume)
    self->resume (self->resume_data);
}

static gsize
wrap (FerryHttpPipe *self,
      gsize position)
{
  return position < self->capacity ? position : position - self->capacity;
}

static gsize
find_write_position (FerryHttpPipe *self)
{
  if (self->size == 0)
    self->start = 0;

  return wrap (self, self->start + self->size);
}

gboolean
ferry_http_pipe_try_write (FerryHttpPipe *self,
                           const guint8 *data,
                           gsize size)
{
  gsize position, before_wrap;
  gboolean fits;

  ferry_lock (&self->lock);
  fits = size <= self->capacity - self->size;
  self->worker_needs_room = !fits;
  position = find_write_position (self);
  ferry_unlock (&self->lock);

  if (!fits)
    return FALSE;

  before_wrap = MIN (size, self->capacity - position);
  memcpy (self->ring + position, data, before_wrap);
  memcpy (self->ring, data + before_wrap, size - before_wrap);

  ferry_http_pipe_commit (self, size);
  return TRUE;
}

void
ferry_http_pipe_flush (FerryHttpPipe *self)
{
  ferry_lock (&self->lock);
  unlock_and_wake (self, self->size > 0);
}

/* With the lock held. */
static gboolean
check_error (FerryHttpPipe *self,
             FerryWait *wait,
             gboolean applies,
             GError **error)
{
  if (wait != NULL && wait->outcome != FERRY_WAIT_NOTIFIED)
    return ferry_wait_fail (wait, error);

  if (!applies || self->error == NULL)
    return TRUE;

  g_propagate_error (error, g_error_copy (self->error));
  return FALSE;
}

guint8 *
ferry_http_pipe_reserve (FerryHttpPipe *self,
                         FerryWait *wait,
                         gsize *size,
                         GError **error)
{
  guint8 *room = NULL;

  ferry_lock (&self->lock);
  while (self->size == self->capacity && !self->aborted && ferry_wait_on (wait, &self->lock, &self->waiters))
    continue;

  if (check_error (self, wait, self->aborted, error))
    {
      gsize position = find_write_position (self);

      room = self->ring + position;
      *size = MIN (self->capacity - self->size, self->capacity - position);
    }
  ferry_unlock (&self->lock);

  return room;
}

void
ferry_http_pipe_commit (FerryHttpPipe *self,
                        gsize size)
{
  ferry_lock (&self->lock);
  self->size += size;
  unlock_and_wake (self, FALSE);
}

static void
close_pipe (FerryHttpPipe *self,
            const GError *error,
            gboolean abort)
{
  ferry_lock (&self->lock);
  if (self->error == NULL && error != NULL)
    self->error = g_error_copy (error);
  self->ended = TRUE;
  self->aborted |= abort;
  self->worker_needs_room = FALSE;
  unlock_and_wake (self, TRUE);
}

void
ferry_http_pipe_end (FerryHttpPipe *self,
                     const GError *error)
{
  close_pipe (self, error, FALSE);
}

void
ferry_http_pipe_abort (FerryHttpPipe *self,
                       const GError *error)
{
  close_pipe (self, error, TRUE);
}

gboolean
ferry_http_pipe_peek (FerryHttpPipe *self,
                      FerryWait *wait,
                      const guint8 **data,
                      gsize *size,
                      GError **error)
{
  gboolean has_nothing, ok;

  ferry_lock (&self->lock);
  do
    has_nothing = self->size == 0 && !self->ended;
  while (has_nothing && wait != NULL && ferry_wait_on (wait, &self->lock, &self->waiters));

  self->worker_needs_data = has_nothing && wait == NULL;
  ok = check_error (self, wait, self->aborted || self->size == 0, error) && !has_nothing;
  *data = self->ring + self->start;
  *size = MIN (self->size, self->capacity - self->start);
  ferry_unlock (&self->lock);

  return ok;
}

void
ferry_http_pipe_consume (FerryHttpPipe *self,
                         gsize size)
{
  if (size == 0)
    return;

  ferry_lock (&self->lock);
  self->start = wrap (self, self->start + size);
  self->size -= size;
  unlock_and_wake (self, is_half_free (self));
}
