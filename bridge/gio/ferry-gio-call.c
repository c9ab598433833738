/* SPDX-License-Identifier: MIT */

#include "bridge/gio/ferry-gio.h"

#include <errno.h>
#include <glib-unix.h>

#include "runtime/ferry-runtime-private.h"

/* Once it is queued, the GIO thread claims it in order to start it, and cancellation in order to
 * end it unstarted. After the start only the operation's callback ends it. */
typedef struct
{
  FerryFuture *future;
  FerryGioStartFunc start;
  FerryGioFinishFunc finish;
  gpointer data;
  GDestroyNotify data_free;
  GCancellable *cancellable;
  FerryLock lock;
  GMainContext *context; /* (unowned) under @lock; set from queueing to the end */
} GioCall;

/* Unlike g_main_context_invoke(), this never calls @func itself. */
static void
post (GMainContext *context,
      GSourceFunc func,
      gpointer data,
      GDestroyNotify data_free)
{
  g_autoptr (GSource) source = g_idle_source_new ();

  g_source_set_static_name (source, "[ferry] GIO call");
  g_source_set_priority (source, G_PRIORITY_DEFAULT);
  g_source_set_callback (source, func, data, data_free);
  g_source_attach (source, context);
}

static int
poll_without_signals (GPollFD *fds,
                      guint n_fds,
                      int timeout_ms)
{
  int result, saved_errno;

  ferry_signals_block ();
  result = g_poll (fds, n_fds, timeout_ms);
  saved_errno = errno;
  ferry_signals_unblock ();
  errno = saved_errno;

  return result;
}

static void
run_thread (gpointer data)
{
  g_autoptr (GMainLoop) loop = data;
  GMainContext *context = g_main_loop_get_context (loop);

  g_main_context_set_poll_func (context, poll_without_signals);
  g_main_context_push_thread_default (context);
  g_main_loop_run (loop);
  g_main_context_pop_thread_default (context);
}

/* The service is the GMainLoop, which belongs to its thread. */
static gpointer
start_thread (FerryHandle *root,
              GError **error)
{
  g_autoptr (GMainContext) context = NULL;
  GMainLoop *loop;
  int spare[2];

  /* GLib aborts if it cannot open a descriptor for a new context, so see that there is room. */
  if (!g_unix_open_pipe (spare, FD_CLOEXEC, NULL))
    {
      ferry_set_no_resources (error, "make a main context for GIO calls", errno);
      return NULL;
    }

  close (spare[0]);
  close (spare[1]);
  context = g_main_context_new ();
  loop = g_main_loop_new (context, FALSE);

  if (!ferry_handle_start_thread (root, "ferry-gio", run_thread, loop, error))
    g_clear_pointer (&loop, g_main_loop_unref);

  return loop;
}

static gboolean
quit_loop (gpointer loop)
{
  g_main_loop_quit (loop);
  return G_SOURCE_REMOVE;
}

/* Through a source, because a loop forgets a quit that comes before it runs. */
static void
stop_thread (gpointer loop)
{
  g_autoptr (GMainContext) context = g_main_context_ref (g_main_loop_get_context (loop));

  post (context, quit_loop, loop, NULL);
}

static const FerryServiceClass gio_thread_class = { start_thread, stop_thread };

/* With a NULL @result the operation never started, and @error says why. */
static void
end_call (GioCall *self,
          GAsyncResult *result,
          GError *error)
{
  FerryFrame frame;
  gpointer value = NULL;

  ferry_lock (&self->lock);
  self->context = NULL;
  ferry_unlock (&self->lock);

  if (result != NULL)
    {
      ferry_frame_enter (&frame, ferry_future_get_scope (self->future));
      value = self->finish (self->data, result, &error);
      ferry_frame_leave (&frame);
    }

  if (self->data_free != NULL)
    self->data_free (self->data);

  ferry_future_finish (self->future, value, error);
}

static void
on_ready (GObject *source,
          GAsyncResult *result,
          gpointer data)
{
  end_call (data, result, NULL);
}

static gboolean
start_call (gpointer future)
{
  GioCall *self = ferry_future_get_private (future);
  FerryFrame frame;

  if (!ferry_future_claim (self->future))
    return G_SOURCE_REMOVE;

  if (ferry_future_is_cancelled (self->future))
    {
      end_call (self, NULL, ferry_future_new_cancelled_error (self->future));
      return G_SOURCE_REMOVE;
    }

  ferry_frame_enter (&frame, ferry_future_get_scope (self->future));
  self->start (self->data, self->cancellable, on_ready, self);
  ferry_frame_leave (&frame);
  return G_SOURCE_REMOVE;
}

static gboolean
cancel_operation (gpointer cancellable)
{
  g_cancellable_cancel (cancellable);
  return G_SOURCE_REMOVE;
}

/* The operation hears of it on its own thread, since not every library's handlers are thread-safe. */
static void
gio_call_cancel (FerryFuture *future)
{
  GioCall *self = ferry_future_get_private (future);
  gboolean unstarted = FALSE;

  ferry_lock (&self->lock);
  if (self->context != NULL)
    {
      unstarted = ferry_future_claim (future);
      if (!unstarted)
        post (self->context, cancel_operation, g_object_ref (self->cancellable), g_object_unref);
    }
  ferry_unlock (&self->lock);

  if (unstarted)
    end_call (self, NULL, ferry_future_new_cancelled_error (future));
}

static void
gio_call_finalize (FerryFuture *future)
{
  g_object_unref (((GioCall *) ferry_future_get_private (future))->cancellable);
}

static const FerryFutureClass gio_call_class = {
  .kind = "GIO call",
  .size = sizeof (GioCall),
  .cancel = gio_call_cancel,
  .finalize = gio_call_finalize,
};

/**
 * ferry_spawn_gio: (skip)
 * @handle: (nullable): the scope that owns the operation
 * @start: calls the `_async` function
 * @finish: calls the `_finish` function
 * @data: (transfer full): passed to both
 * @data_free: (nullable): frees @data, exactly once and before the future is done
 * @result_free: (nullable): frees a result that nobody takes
 *
 * Runs a GIO-style operation as a future. It may be called from any thread, and the program
 * needs no main loop.
 *
 * Both functions run on a thread that the runtime keeps for the purpose, whose thread-default
 * main context is always being iterated. They share it with all other such operations, so they
 * count as main-loop callbacks and must not block. They must not use objects that belong to
 * another thread, such as widgets: wrap those operations in a promise instead.
 *
 * A future that is cancelled before @start has run ends at once. After that, its `GCancellable`
 * is cancelled and it reports what @finish returns. Its scope waits for that.
 *
 * Returns: (transfer full): a future for the result of @finish
 * Since: 0.1
 */
FerryFuture *
ferry_spawn_gio (FerryHandle *handle,
                 FerryGioStartFunc start,
                 FerryGioFinishFunc finish,
                 gpointer data,
                 GDestroyNotify data_free,
                 GDestroyNotify result_free)
{
  GMainLoop *loop = NULL;
  GError *error = NULL;
  GioCall *self;

  g_return_val_if_fail (start != NULL, NULL);
  g_return_val_if_fail (finish != NULL, NULL);

  ferry_pin (start);
  ferry_pin (finish);
  ferry_pin (data_free);

  self = ferry_future_new (&gio_call_class, result_free);
  self->start = start;
  self->finish = finish;
  self->data = data;
  self->data_free = data_free;
  self->cancellable = g_cancellable_new ();

  handle = ferry_handle_resolve (handle);
  if (ferry_future_enter (self->future, handle, &error))
    loop = ferry_handle_get_service (handle, &gio_thread_class, &error);

  if (loop == NULL)
    {
      end_call (self, NULL, error);
      return self->future;
    }

  /* The call cannot end, nor the thread with it, until the lock is released. */
  ferry_lock (&self->lock);
  self->context = g_main_loop_get_context (loop);
  post (self->context, start_call, ferry_future_ref (self->future), (GDestroyNotify) ferry_future_unref);
  ferry_unlock (&self->lock);

  return self->future;
}
