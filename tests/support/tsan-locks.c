/* SPDX-License-Identifier: MIT */

/* Locks, one-time initialisation, queues and thread pools. */

#include "tests/support/tsan-glib.h"

typedef struct
{
  GThreadFunc func;
  gpointer data;
  GOnce *once;
} OnceCall;

typedef struct
{
  GFunc func;
  gpointer data;
} PoolCall;

/* clang-format off */
ACQUIRES (g_mutex_lock, GMutex *)
MAY_ACQUIRE (g_mutex_trylock, GMutex *)
RELEASES (g_mutex_unlock, GMutex *)
ACQUIRES (g_rec_mutex_lock, GRecMutex *)
MAY_ACQUIRE (g_rec_mutex_trylock, GRecMutex *)
RELEASES (g_rec_mutex_unlock, GRecMutex *)
ACQUIRES (g_rw_lock_reader_lock, GRWLock *)
RELEASES (g_rw_lock_reader_unlock, GRWLock *)
ACQUIRES (g_rw_lock_writer_lock, GRWLock *)
RELEASES (g_rw_lock_writer_unlock, GRWLock *)
RELEASES (g_cancellable_cancel, GCancellable *)
MAY_ACQUIRE (g_cancellable_is_cancelled, GCancellable *)

#undef g_once_init_enter
#undef g_once_init_leave
/* clang-format on */

gboolean
g_cancellable_set_error_if_cancelled (GCancellable *cancellable,
                                      GError **error)
{
  return acquire_if (REAL (g_cancellable_set_error_if_cancelled) (cancellable, error), cancellable);
}

void
g_cond_wait (GCond *cond,
             GMutex *mutex)
{
  release (mutex);
  REAL (g_cond_wait)
  (cond, mutex);
  acquire (mutex);
}

gboolean
g_cond_wait_until (GCond *cond,
                   GMutex *mutex,
                   gint64 end_time)
{
  gboolean signalled;

  release (mutex);
  signalled = REAL (g_cond_wait_until) (cond, mutex, end_time);
  acquire (mutex);
  return signalled;
}

gboolean
g_once_init_enter (volatile void *location)
{
  gboolean first = REAL (g_once_init_enter) (location);

  acquire (location);
  return first;
}

void
g_once_init_leave (volatile void *location,
                   gsize result)
{
  release (location);
  REAL (g_once_init_leave)
  (location, result);
}

static gpointer
call_once (gpointer data)
{
  OnceCall *call = data;
  gpointer result = call->func (call->data);

  release (&call->once->status);
  return result;
}

gpointer
g_once_impl (GOnce *once,
             GThreadFunc func,
             gpointer arg)
{
  OnceCall call = { func, arg, once };
  gpointer result = REAL (g_once_impl) (once, call_once, &call);

  acquire (&once->status);
  return result;
}

static gpointer
popped (GAsyncQueue *queue,
        gpointer item)
{
  acquire_if (item != NULL, queue);
  return item;
}

void
g_async_queue_push (GAsyncQueue *queue,
                    gpointer data)
{
  release (queue);
  REAL (g_async_queue_push)
  (queue, data);
}

gpointer
g_async_queue_pop (GAsyncQueue *queue)
{
  return popped (queue, REAL (g_async_queue_pop) (queue));
}

gpointer
g_async_queue_try_pop (GAsyncQueue *queue)
{
  return popped (queue, REAL (g_async_queue_try_pop) (queue));
}

gpointer
g_async_queue_timeout_pop (GAsyncQueue *queue,
                           guint64 timeout)
{
  return popped (queue, REAL (g_async_queue_timeout_pop) (queue, timeout));
}

static void
call_in_pool (gpointer item,
              gpointer data)
{
  PoolCall *call = data;

  acquire (item);
  call->func (item, call->data);
  release (call);
}

/* This is how g_task_run_in_thread() reaches its thread. The PoolCall is never freed. */
GThreadPool *
g_thread_pool_new (GFunc func,
                   gpointer user_data,
                   gint max_threads,
                   gboolean exclusive,
                   GError **error)
{
  PoolCall *call = g_new (PoolCall, 1);

  *call = (PoolCall){ func, user_data };
  return REAL (g_thread_pool_new) (call_in_pool, call, max_threads, exclusive, error);
}

gboolean
g_thread_pool_push (GThreadPool *pool,
                    gpointer data,
                    GError **error)
{
  release (data);
  return REAL (g_thread_pool_push) (pool, data, error);
}

void
g_thread_pool_free (GThreadPool *pool,
                    gboolean immediate,
                    gboolean wait_)
{
  gpointer call = pool->user_data;

  REAL (g_thread_pool_free)
  (pool, immediate, wait_);
  acquire_if (wait_, call);
}
