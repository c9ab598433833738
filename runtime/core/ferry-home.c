/* SPDX-License-Identifier: MIT */

#include "runtime/core/ferry-core-struct.h"
#include "runtime/core/ferry-pump-private.h"
#include "runtime/platform/ferry-blocks-private.h"
#include "runtime/platform/ferry-signal-fd-private.h"
#include "runtime/platform/ferry-slice-private.h"

#include <unistd.h>

/* A context's sources keep its home, and the home does not keep the context: that is how it can tell that
 * everybody else has let go. So it is woken through a descriptor of its own, as a pollable home is. */
struct _FerryHome
{
  FerryLoop loop;
  gint64 slice_end; /* the home's thread only, like @will_trim */
  gboolean will_trim;

  int fd;                         /* or -1, and then @context is never freed */
  gboolean permanent;             /* the default context's, whose references are not counted */
  _Atomic (FerryThread *) thread; /* the last one seen to run it */
  atomic_bool is_abandoned;

  FerryLock lock;
  _Atomic (GMainContext *) context; /* (unowned) valid under @lock; NULL once freed, or if pollable */
  FerryWaker *driver;               /* (nullable) of the innermost wind-up; under @lock */
};

static FerryLock homes_lock;
static GHashTable *homes; /* GMainContext to FerryHome, both unowned; under @homes_lock */
static _Atomic (FerryHome *) default_home;

static void
home_wake (FerryLoop *loop)
{
  FerryHome *self = (FerryHome *) loop;
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;

  if (self->fd < 0)
    g_main_context_wakeup (self->context);
  else
    ferry_signal_fd_raise (self->fd);

  ferry_lock (&self->lock);
  if (self->driver != NULL)
    ferry_wakeups_add_waker (&wakeups, self->driver);
  ferry_unlock (&self->lock);
  ferry_wakeups_flush (&wakeups);
}

static void
home_free (FerryLoop *loop)
{
  FerryHome *self = (FerryHome *) loop;

  close (self->fd);

  g_free (self);
}

static FerryHome *
home_new (int fd)
{
  static const FerryLoopClass klass = { home_wake, home_free, .max_spare_fibers = 8 };
  FerryHome *self = g_new0 (FerryHome, 1);

  ferry_loop_init (&self->loop, &klass);
  self->fd = fd;

  return self;
}

static void
note_thread (FerryHome *self)
{
  if (atomic_load_explicit (&self->thread, memory_order_relaxed) != &ferry_thread)
    atomic_store_explicit (&self->thread, &ferry_thread, memory_order_relaxed);
}

static gint64
home_get_delay (FerryLoop *loop,
                gboolean about_to_sleep)
{
  note_thread ((FerryHome *) loop);

  return ferry_loop_has_work (loop) || (about_to_sleep && !ferry_loop_begin_sleep (loop)) ? 0 : FERRY_NEVER;
}

/* Only for the default context: another might be gone before its thread had trimmed. */
static gboolean
trim (gpointer data)
{
  FerryHome *self = data;
  gint64 delay = ferry_loop_trim (&self->loop);

  self->will_trim = delay != FERRY_NEVER;
  if (self->will_trim)
    g_timeout_add_full (G_PRIORITY_DEFAULT_IDLE, (delay + 999) / 1000, trim, self, NULL);

  return G_SOURCE_REMOVE;
}

/* Runs what is ready and what that makes ready. What is posted meanwhile from
 * other threads, and tasks that yield, wait until the host's loop has had its turn. */
static void
home_run (FerryLoop *loop,
          gint64 slice_end)
{
  FerryHome *self = (FerryHome *) loop;
  FerrySlice slice = { .end = slice_end };
  FerryRunnable *runnable;
  FerryLoopEntry entry;

  if (self->permanent)
    ferry_blocks_keep_bursts ();

  self->slice_end = slice_end;
  ferry_loop_collect (loop);
  ferry_run_queue_splice (&loop->ready, &loop->yielded);

  ferry_thread_enter_loop (loop, &entry);
  while ((runnable = ferry_loop_pop (loop)) != NULL)
    {
      runnable->run (runnable);
      if ((loop->ready.head != NULL || loop->backlog.length > 0) && ferry_slice_is_over (&slice))
        break;
    }
  ferry_thread_leave_loop (&entry);

  if (self->permanent && !self->will_trim)
    trim (self);
}

gint64
ferry_work_get_slice_end (FerryFuture *work)
{
  return ((FerryWork *) work)->home->slice_end;
}

static void
pump_run (FerryLoop *loop,
          gint64 slice_end)
{
  FerryHome *self = (FerryHome *) loop;

  /* A wake that this uses up has already taken away the loop's mark of sleep, so the next sleep looks for work. */
  if (self->fd >= 0)
    ferry_signal_fd_clear (self->fd);

  home_run (loop, slice_end);
}

/* GLib calls this before it frees the context's memory. */
static void
on_context_freed (gpointer data)
{
  FerryHome *self = data;

  if (ferry_process_is_forked ())
    return;

  ferry_home_abandon (self);

  ferry_lock (&homes_lock);
  ferry_lock (&self->lock);
  g_hash_table_remove (homes, atomic_exchange (&self->context, NULL));
  ferry_unlock (&self->lock);
  ferry_unlock (&homes_lock);
}

static FerryHome *
home_new_for_context (GMainContext *context)
{
  static const FerryPumpClass pump_class = { home_get_delay, pump_run, .can_recurse = TRUE };
  gboolean permanent = context == g_main_context_default ();
  FerryHome *self = home_new (permanent ? -1 : ferry_signal_fd_new (NULL));

  self->permanent = permanent;
  self->context = self->fd < 0 ? g_main_context_ref (context) : context;
  ferry_pump_leave_to_context (ferry_pump_new (&pump_class, &self->loop, context, self->fd), on_context_freed);

  return self;
}

FerryHome *
ferry_home_for_context (GMainContext *context)
{
  FerryHome *self;

  if (context == NULL && (self = atomic_load (&default_home)) != NULL)
    return self;

  if (context == NULL)
    context = g_main_context_default ();

  ferry_lock (&homes_lock);

  if (homes == NULL)
    homes = g_hash_table_new (NULL, NULL);

  self = g_hash_table_lookup (homes, context);
  if (self != NULL)
    ferry_home_ref (self);
  else
    g_hash_table_insert (homes, context, self = home_new_for_context (context));

  if (self->permanent)
    atomic_store (&default_home, self);

  ferry_unlock (&homes_lock);

  return self;
}

FerryHome *
ferry_home_new_pollable (GError **error)
{
  FerryHome *self;
  int fd;

  if (!ferry_process_check (error))
    return NULL;

  fd = ferry_signal_fd_new (error);
  if (fd < 0)
    return NULL;

  self = home_new (fd);
  self->loop.is_polled = TRUE;
  note_thread (self);
  ferry_loop_begin_sleep (&self->loop);

  return self;
}

FerryHome *
ferry_home_ref (FerryHome *self)
{
  if (!self->permanent)
    ferry_loop_ref (&self->loop);

  return self;
}

void
ferry_home_unref (FerryHome *self)
{
  if (!self->permanent && !ferry_process_is_forked ())
    ferry_loop_unref (&self->loop);
}

FerryLoop *
ferry_home_get_loop (FerryHome *self)
{
  return &self->loop;
}

void
ferry_home_abandon (FerryHome *self)
{
  atomic_store (&self->is_abandoned, TRUE);
}

gboolean
ferry_home_is_abandoned (FerryHome *self)
{
  return atomic_load (&self->is_abandoned);
}

/* Acquires the context, if there is one and the caller is the thread that runs @self. With the lock held. */
static gboolean
acquire_if_here (FerryHome *self)
{
  FerryThread *thread = atomic_load_explicit (&self->thread, memory_order_relaxed);
  GMainContext *context = self->context;

  /* Between iterations a context has no owner. Until its first, the default one is the main thread's. */
  gboolean ran_last = thread != NULL ? thread == &ferry_thread : self->permanent && ferry_process_is_main_thread ();

  if (context == NULL)
    return ran_last;

  return (ran_last || g_main_context_is_owner (context)) && g_main_context_acquire (context);
}

gboolean
ferry_home_is_here (FerryHome *self)
{
  gboolean is_here;

  ferry_lock (&self->lock);
  is_here = acquire_if_here (self);
  if (is_here && self->context != NULL)
    g_main_context_release (self->context);
  ferry_unlock (&self->lock);

  return is_here;
}

/* Leaves the descriptor readable exactly if there is work, or else ready to become so. */
static void
rearm (FerryHome *self)
{
  ferry_signal_fd_clear (self->fd);
  ferry_loop_end_sleep (&self->loop);

  if (home_get_delay (&self->loop, TRUE) == 0)
    ferry_signal_fd_raise (self->fd);
}

gboolean
ferry_home_acquire (FerryHome *self,
                    FerryWaker *driver,
                    FerryWaker **outer)
{
  gboolean acquired;

  ferry_lock (&self->lock);
  acquired = acquire_if_here (self);
  *outer = self->driver;
  if (acquired)
    self->driver = driver;
  ferry_unlock (&self->lock);

  return acquired;
}

void
ferry_home_release (FerryHome *self,
                    FerryWaker *outer)
{
  ferry_lock (&self->lock);
  self->driver = outer;
  if (self->context != NULL)
    g_main_context_release (self->context);
  ferry_unlock (&self->lock);

  if (self->loop.is_polled)
    rearm (self);
}

int
ferry_home_get_fd (FerryHome *self)
{
  return self->fd;
}

void
ferry_home_dispatch (FerryHome *self)
{
  /* A callback may release the scope. */
  ferry_home_ref (self);
  note_thread (self);
  home_run (&self->loop, g_get_monotonic_time () + FERRY_SLICE);
  rearm (self);
  ferry_home_unref (self);
}
