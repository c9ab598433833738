/* SPDX-License-Identifier: MIT */

#include "runtime/core/ferry-core-struct.h"
#include "runtime/core/ferry-pump-private.h"
#include "runtime/platform/ferry-blocks-private.h"
#include "runtime/platform/ferry-signal-fd-private.h"
#include "runtime/platform/ferry-slice-private.h"

#include <unistd.h>

/* Scopes and work count in @users, and together hold one reference to @loop. The pump holds another. */
struct _FerryHome
{
  FerryLoop loop;
  gint64 slice_end; /* the home's thread only, like @will_trim */
  gboolean will_trim;

  GMainContext *context; /* (owned) or NULL, and then there is @fd */
  FerryPump *pump;
  int fd;
  gboolean permanent;             /* the default context's, whose users are not counted */
  _Atomic (FerryThread *) thread; /* the last one seen to run it */
  atomic_uint users;

  FerryLock driver_lock;
  FerryWaker *driver;
};

static FerryLock homes_lock;
static GHashTable *homes; /* GMainContext to FerryHome, both unowned; under @homes_lock */
static _Atomic (FerryHome *) default_home;

static void
home_wake (FerryLoop *loop)
{
  FerryHome *self = (FerryHome *) loop;
  FerryWakeups wakeups = FERRY_WAKEUPS_INIT;

  if (self->context != NULL)
    g_main_context_wakeup (self->context);
  else
    ferry_signal_fd_raise (self->fd);

  ferry_lock (&self->driver_lock);
  if (self->driver != NULL)
    ferry_wakeups_add_waker (&wakeups, self->driver);
  ferry_unlock (&self->driver_lock);
  ferry_wakeups_flush (&wakeups);
}

static void
home_free (FerryLoop *loop)
{
  FerryHome *self = (FerryHome *) loop;

  if (self->context != NULL)
    g_main_context_unref (self->context);
  else
    close (self->fd);

  g_free (self);
}

static FerryHome *
home_new (void)
{
  static const FerryLoopClass klass = { home_wake, home_free };
  FerryHome *self = g_new0 (FerryHome, 1);

  ferry_loop_init (&self->loop, &klass);
  atomic_init (&self->users, 1);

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

static gboolean on_trim_due (gpointer data);

/* Only for the default context: another might be gone before its thread had trimmed. */
static void
trim_blocks (FerryHome *self)
{
  gint64 delay = ferry_blocks_trim ();

  self->will_trim = delay != FERRY_NEVER;
  if (self->will_trim)
    g_timeout_add_full (G_PRIORITY_DEFAULT_IDLE, (delay + 999) / 1000, on_trim_due, self, NULL);
}

static gboolean
on_trim_due (gpointer data)
{
  trim_blocks (data);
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
  while ((runnable = ferry_run_queue_pop (&loop->ready)) != NULL)
    {
      runnable->run (runnable);
      if (loop->ready.head != NULL && ferry_slice_is_over (&slice))
        break;
    }
  ferry_thread_leave_loop (&entry);

  if (self->permanent && !self->will_trim)
    trim_blocks (self);
}

gint64
ferry_home_get_slice_end (FerryHome *self)
{
  return self->slice_end;
}

FerryHome *
ferry_home_for_context (GMainContext *context)
{
  static const FerryPumpClass pump_class = { home_get_delay, home_run, .can_recurse = TRUE };
  FerryHome *self;

  if (context == NULL && (self = atomic_load (&default_home)) != NULL)
    return self;

  if (context == NULL)
    context = g_main_context_default ();

  ferry_lock (&homes_lock);
  if (homes == NULL)
    homes = g_hash_table_new (NULL, NULL);

  self = g_hash_table_lookup (homes, context);
  if (self == NULL || !(self->permanent || ferry_refs_try_acquire (&self->users)))
    {
      self = home_new ();
      self->context = g_main_context_ref (context);
      self->permanent = context == g_main_context_default ();
      self->pump = ferry_pump_new (&pump_class, &self->loop, context, -1);

      g_hash_table_insert (homes, context, self);
      if (self->permanent)
        atomic_store (&default_home, self);
    }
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

  self = home_new ();
  self->fd = fd;
  note_thread (self);
  ferry_loop_begin_sleep (&self->loop);

  return self;
}

FerryHome *
ferry_home_ref (FerryHome *self)
{
  if (!self->permanent)
    ferry_refs_acquire (&self->users);

  return self;
}

void
ferry_home_unref (FerryHome *self)
{
  if (self->permanent || !ferry_refs_release (&self->users) || ferry_process_is_forked ())
    return;

  if (self->context != NULL)
    {
      ferry_lock (&homes_lock);
      if (g_hash_table_lookup (homes, self->context) == self)
        g_hash_table_remove (homes, self->context);
      ferry_unlock (&homes_lock);

      ferry_pump_free (self->pump);
    }

  ferry_loop_unref (&self->loop);
}

FerryLoop *
ferry_home_get_loop (FerryHome *self)
{
  return &self->loop;
}

gboolean
ferry_home_is_here (FerryHome *self)
{
  FerryThread *thread = atomic_load_explicit (&self->thread, memory_order_relaxed);

  if (self->context == NULL)
    return thread == &ferry_thread;

  if (g_main_context_is_owner (self->context))
    return TRUE;

  /* Between iterations a context has no owner. Until its first, the default one is the main thread's. */
  if (thread != NULL ? thread != &ferry_thread : !(self->permanent && ferry_process_is_main_thread ()))
    return FALSE;

  if (!g_main_context_acquire (self->context))
    return FALSE;

  g_main_context_release (self->context);
  return TRUE;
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
                    FerryWaker *driver)
{
  gboolean vacant;

  if (self->context != NULL && !g_main_context_acquire (self->context))
    return FALSE;

  ferry_lock (&self->driver_lock);
  vacant = self->driver == NULL;
  if (vacant)
    self->driver = driver;
  ferry_unlock (&self->driver_lock);

  if (!vacant && self->context != NULL)
    g_main_context_release (self->context);

  return vacant;
}

void
ferry_home_release (FerryHome *self)
{
  ferry_lock (&self->driver_lock);
  self->driver = NULL;
  ferry_unlock (&self->driver_lock);

  if (self->context != NULL)
    g_main_context_release (self->context);
  else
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
