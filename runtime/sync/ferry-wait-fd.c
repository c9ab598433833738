/* SPDX-License-Identifier: MIT */

#include "runtime/compose/ferry-wait-fd.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "runtime/exec/ferry-executor-private.h"

/* It polls a duplicate of the descriptor. A poller takes each number only once, and the
 * caller may close and reuse its own before a cancelled registration has been removed.
 *
 *  1. Only the worker touches the registration, and once that is posted only the worker finishes.
 *  2. Cancellation and readiness each try to claim the future.
 *  3. Of a cancellation that claimed it and the start of the registration, the later one ends it. */
typedef struct
{
  FerryFuture *future;
  FerryRunnable runnable;
  FerryRegistration registration;
  FerryWorker *worker;
  GIOCondition condition;
  atomic_bool half_done; /* the first of the two events of step 3 has happened */
} FdWait;

static void
end_wait (FdWait *self,
          GIOCondition ready,
          GError *error)
{
  ferry_poller_deregister (ferry_worker_get_poller (self->worker), &self->registration);
  close (self->registration.fd);
  ferry_future_finish (self->future, GUINT_TO_POINTER (ready), error);
}

static void
run_cancel (FerryRunnable *runnable)
{
  FdWait *self = FERRY_CONTAINER_OF (runnable, FdWait, runnable);

  end_wait (self, 0, ferry_future_new_cancelled_error (self->future));
}

static void
on_ready (FerryRegistration *registration,
          GIOCondition ready)
{
  FdWait *self = FERRY_CONTAINER_OF (registration, FdWait, registration);

  if (ferry_future_claim (self->future))
    end_wait (self, ready, NULL);
}

static void
run_start (FerryRunnable *runnable)
{
  FdWait *self = FERRY_CONTAINER_OF (runnable, FdWait, runnable);
  GError *error = NULL;

  runnable->run = run_cancel;
  if (!ferry_poller_register (ferry_worker_get_poller (self->worker), &self->registration, self->condition, &error))
    end_wait (self, 0, error);
  else if (atomic_exchange (&self->half_done, TRUE))
    run_cancel (runnable);
}

static void
fd_wait_cancel (FerryFuture *future)
{
  FdWait *self = ferry_future_get_private (future);

  if (ferry_future_claim (future) && atomic_exchange (&self->half_done, TRUE))
    ferry_loop_post (ferry_worker_get_loop (self->worker), &self->runnable);
}

static const FerryFutureClass fd_wait_class = {
  .kind = "wait for a descriptor",
  .size = sizeof (FdWait),
  .cancel = fd_wait_cancel,
  .passive = TRUE,
  .is_internal = TRUE,
};

/* Returns TRUE if the worker has taken over. Otherwise it sets @ready or @error. */
static gboolean
start (FdWait *self,
       int fd,
       GIOCondition *ready,
       GError **error)
{
  GPollFD probe = { .fd = fd, .events = self->condition };

  /* This also answers for regular files, which are always ready and which epoll refuses. */
  while (g_poll (&probe, 1, 0) < 0 && errno == EINTR)
    continue;

  if (fd < 0 || (probe.revents & G_IO_NVAL))
    {
      g_set_error (error, G_IO_ERROR, G_IO_ERROR_INVALID_ARGUMENT, "Cannot wait for descriptor %d: it is not open", fd);
      return FALSE;
    }

  *ready = probe.revents;
  if (*ready != 0)
    return FALSE;

  self->worker = ferry_handle_get_worker (ferry_future_get_scope (self->future), TRUE, error);
  if (self->worker == NULL)
    return FALSE;

  self->registration.fd = fcntl (fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (self->registration.fd < 0)
    {
      ferry_set_no_resources (error, "watch a descriptor", errno);
      return FALSE;
    }

  self->registration.func = on_ready;
  self->runnable.run = run_start;
  ferry_loop_post (ferry_worker_get_loop (self->worker), &self->runnable);
  return TRUE;
}

/**
 * ferry_wait_fd:
 * @handle: (nullable): the scope that owns the wait
 * @fd: an open descriptor, which stays the caller's
 * @condition: what to wait for; `G_IO_ERR` and `G_IO_HUP` are always included
 *
 * Makes a future that is done when @fd is ready. It yields the conditions that hold, as
 * `GUINT_TO_POINTER (GIOCondition)`. Another reader or writer may get there first, so make @fd
 * non-blocking and wait again after `EAGAIN`.
 *
 * Any number of futures may wait for one descriptor. A regular file is always ready, and a
 * descriptor that is not open fails with `G_IO_ERROR_INVALID_ARGUMENT`. Until it is done, the
 * future holds a duplicate of @fd, so closing @fd neither ends the wait nor closes the file.
 *
 * It may be called from any thread. Cancelling or releasing the future ends the wait.
 *
 * Returns: (transfer full): the future
 * Since: 0.1
 */
FerryFuture *
ferry_wait_fd (FerryHandle *handle,
               int fd,
               GIOCondition condition)
{
  FdWait *self = ferry_future_new (&fd_wait_class, NULL);
  GIOCondition ready = 0;
  GError *error = NULL;

  self->condition = condition;
  if (!ferry_future_enter (self->future, ferry_handle_resolve (handle), &error) || !start (self, fd, &ready, &error))
    ferry_future_finish (self->future, GUINT_TO_POINTER (ready), error);

  return self->future;
}
