/* SPDX-License-Identifier: MIT */

#include "bridge/http/body/ferry-http-pipe-private.h"

#define CAPACITY ((gsize) 1024 * 1024)
#define BLOCK_SIZE ((gsize) 256 * 1024)
#define MAX_SPARES (CAPACITY / BLOCK_SIZE)

/* The bytes from @start to @end are the reader's, and those after them the writer's. */
typedef struct
{
  GList link;
  FerryHttpPipe *lender; /* (owned) while a GBytes has it */
  guint8 *data;
  gsize start;
  gsize end;
} Block;

/* Only the last of @blocks can be empty or have room. Blocks are reused, so a trickle touches few
 * pages. A writer that found no room is held until the pipe is half empty. */
struct _FerryHttpPipe
{
  atomic_uint refs;
  GBytes *filling; /* what the only block points into, if not into itself */
  FerryHttpResumeFunc resume;
  gpointer resume_data;

  FerryLock lock; /* guards all below */
  GQueue blocks;
  GQueue spares;
  gsize size;
  gboolean is_writing; /* in the last block */
  FerryList waiters;
  gboolean loop_needs_room;
  gboolean loop_needs_data;
  gboolean ended;
  gboolean aborted;
  GError *error;
};

static Block *
block_new (gsize size)
{
  Block *block = g_malloc (sizeof (Block) + size);

  *block = (Block){ .link.data = block, .data = (guint8 *) (block + 1) };
  return block;
}

static void
free_blocks (GQueue *blocks)
{
  while (!g_queue_is_empty (blocks))
    g_free (g_queue_pop_head_link (blocks)->data);
}

FerryHttpPipe *
ferry_http_pipe_new (FerryHttpResumeFunc resume,
                     gpointer data)
{
  FerryHttpPipe *self = g_new0 (FerryHttpPipe, 1);

  atomic_init (&self->refs, 1);
  self->resume = resume;
  self->resume_data = data;
  ferry_list_init (&self->waiters);
  return self;
}

FerryHttpPipe *
ferry_http_pipe_new_filled (GBytes *bytes)
{
  FerryHttpPipe *self = ferry_http_pipe_new (NULL, NULL);
  Block *block = block_new (0);

  self->filling = g_bytes_ref (bytes);
  block->data = (guint8 *) g_bytes_get_data (bytes, &block->end);
  g_queue_push_tail_link (&self->blocks, &block->link);
  self->size = block->end;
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

  free_blocks (&self->blocks);
  free_blocks (&self->spares);
  g_clear_pointer (&self->filling, g_bytes_unref);
  g_clear_error (&self->error);
  g_free (self);
}

static gboolean
is_half_free (FerryHttpPipe *self)
{
  return self->size <= CAPACITY / 2;
}

/* Releases the lock, and wakes whoever can go on. */
static void
unlock_and_wake (FerryHttpPipe *self,
                 gboolean wake_waiters)
{
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;
  gboolean resume = (self->loop_needs_room && is_half_free (self)) ||
                    (self->loop_needs_data && (self->size > 0 || self->ended));

  if (resume)
    self->loop_needs_room = self->loop_needs_data = FALSE;
  if (wake_waiters)
    ferry_wakeups_add_all (&wakeups, &self->waiters);
  ferry_unlock (&self->lock);

  ferry_wakeups_flush (&wakeups);
  if (resume)
    self->resume (self->resume_data);
}

/* These two are called with the lock held. */
static guint8 *
begin_write (FerryHttpPipe *self,
             gsize *room)
{
  Block *last = g_queue_peek_tail (&self->blocks);

  if (last == NULL || last->end == BLOCK_SIZE)
    {
      last = g_queue_is_empty (&self->spares) ? block_new (BLOCK_SIZE) : g_queue_pop_head_link (&self->spares)->data;
      last->start = last->end = 0;
      g_queue_push_tail_link (&self->blocks, &last->link);
    }

  self->is_writing = TRUE;
  *room = MIN (BLOCK_SIZE - last->end, CAPACITY - self->size);
  return last->data + last->end;
}

static void
recycle (FerryHttpPipe *self,
         Block *block)
{
  if (self->ended || self->spares.length >= MAX_SPARES)
    g_free (block);
  else
    g_queue_push_head_link (&self->spares, &block->link);
}

gboolean
ferry_http_pipe_try_write (FerryHttpPipe *self,
                           const guint8 *data,
                           gsize size)
{
  while (size > 0)
    {
      guint8 *destination = NULL;
      gsize room = 0;

      /* Room only grows, so what fits at first goes in whole. */
      ferry_lock (&self->lock);
      self->loop_needs_room = size > CAPACITY - self->size;
      if (!self->loop_needs_room)
        destination = begin_write (self, &room);
      ferry_unlock (&self->lock);

      if (destination == NULL)
        return FALSE;

      room = MIN (room, size);
      memcpy (destination, data, room);
      ferry_http_pipe_commit (self, room);
      data += room;
      size -= room;
    }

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
  if (wait != NULL && ferry_wait_has_failed (wait))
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
  while (self->size == CAPACITY && !self->aborted && ferry_wait_on (wait, &self->lock, &self->waiters))
    continue;

  if (check_error (self, wait, self->aborted, error))
    room = begin_write (self, size);
  ferry_unlock (&self->lock);

  return room;
}

void
ferry_http_pipe_commit (FerryHttpPipe *self,
                        gsize size)
{
  ferry_lock (&self->lock);
  ((Block *) g_queue_peek_tail (&self->blocks))->end += size;
  self->size += size;
  self->is_writing = FALSE;
  unlock_and_wake (self, !is_half_free (self));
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
  self->loop_needs_room = FALSE;
  free_blocks (&self->spares);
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
  Block *first;

  ferry_lock (&self->lock);
  do
    has_nothing = self->size == 0 && !self->ended;
  while (has_nothing && wait != NULL && ferry_wait_on (wait, &self->lock, &self->waiters));

  self->loop_needs_data = has_nothing && wait == NULL;
  ok = check_error (self, wait, self->aborted || self->size == 0, error) && !has_nothing;
  first = g_queue_peek_head (&self->blocks);
  *data = self->size > 0 ? first->data + first->start : (const guint8 *) "";
  *size = self->size > 0 ? first->end - first->start : 0;
  ferry_unlock (&self->lock);

  return ok;
}

/* Whether the writer is at work in the first block. */
static gboolean
is_first_in_use (FerryHttpPipe *self)
{
  return self->is_writing && self->blocks.length == 1;
}

void
ferry_http_pipe_consume (FerryHttpPipe *self,
                         gsize size)
{
  Block *first;

  if (size == 0)
    return;

  ferry_lock (&self->lock);
  first = g_queue_peek_head (&self->blocks);
  first->start += size;
  self->size -= size;
  if (first->start == first->end && !is_first_in_use (self))
    recycle (self, g_queue_pop_head_link (&self->blocks)->data);
  unlock_and_wake (self, is_half_free (self));
}

static void
take_back (gpointer data)
{
  Block *block = data;
  g_autoptr (FerryHttpPipe) self = block->lender;

  ferry_lock (&self->lock);
  recycle (self, block);
  ferry_unlock (&self->lock);
}

GBytes *
ferry_http_pipe_try_take (FerryHttpPipe *self)
{
  Block *first;

  ferry_lock (&self->lock);
  first = g_queue_peek_head (&self->blocks);
  if (first == NULL || first->end - first->start < BLOCK_SIZE / 2 || is_first_in_use (self) || self->filling != NULL)
    {
      ferry_unlock (&self->lock);
      return NULL;
    }

  g_queue_pop_head_link (&self->blocks);
  self->size -= first->end - first->start;
  unlock_and_wake (self, is_half_free (self));

  first->lender = ferry_http_pipe_ref (self);
  return g_bytes_new_with_free_func (first->data + first->start, first->end - first->start, take_back, first);
}
