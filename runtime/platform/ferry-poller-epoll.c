/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-poller-private.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "runtime/base/ferry-error-private.h"

#define MAX_EVENTS 128

/* GIOCondition and epoll share poll()'s values. */
G_STATIC_ASSERT ((int) G_IO_IN == (int) EPOLLIN && (int) G_IO_OUT == (int) EPOLLOUT &&
                 (int) G_IO_PRI == (int) EPOLLPRI && (int) G_IO_ERR == (int) EPOLLERR &&
                 (int) G_IO_HUP == (int) EPOLLHUP);

struct _FerryPoller
{
  FerryLock lock; /* keeps a wake from writing to a closed descriptor */
  int wake_fd;
  int epoll_fd;
  guint n_registered;
  int n_events; /* collected and not yet dispatched; a NULL pointer is skipped */
  struct epoll_event events[MAX_EVENTS];
};

FerryPoller *
ferry_poller_new (GError **error)
{
  FerryPoller *self = g_new0 (FerryPoller, 1);
  /* Edge-triggered, so the counter never needs reading. */
  struct epoll_event event = { .events = EPOLLIN | EPOLLET };

  self->epoll_fd = epoll_create1 (EPOLL_CLOEXEC);
  self->wake_fd = self->epoll_fd < 0 ? -1 : eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (self->wake_fd < 0 || epoll_ctl (self->epoll_fd, EPOLL_CTL_ADD, self->wake_fd, &event) < 0)
    {
      ferry_set_no_resources (error, "open a worker's descriptors", errno);
      ferry_poller_free (self);
      return NULL;
    }

  return self;
}

void
ferry_poller_close (FerryPoller *self)
{
  ferry_lock (&self->lock);
  if (self->wake_fd >= 0)
    close (self->wake_fd);
  if (self->epoll_fd >= 0)
    close (self->epoll_fd);
  self->wake_fd = -1;
  self->epoll_fd = -1;
  ferry_unlock (&self->lock);
}

void
ferry_poller_free (FerryPoller *self)
{
  ferry_poller_close (self);
  g_free (self);
}

int
ferry_poller_get_fd (FerryPoller *self)
{
  return self->epoll_fd;
}

gboolean
ferry_poller_is_in_use (FerryPoller *self)
{
  return self->n_registered > 0 || self->n_events > 0;
}

gboolean
ferry_poller_register (FerryPoller *self,
                       FerryRegistration *registration,
                       GIOCondition condition,
                       GError **error)
{
  struct epoll_event event = { .events = (condition & (G_IO_IN | G_IO_OUT | G_IO_PRI)) | (condition == G_IO_HUP ? EPOLLRDHUP : 0), .data.ptr = registration };

  if (epoll_ctl (self->epoll_fd, registration->added ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, registration->fd, &event) < 0)
    {
      int saved_errno = errno;

      if (saved_errno == ENOMEM || saved_errno == ENOSPC)
        ferry_set_no_resources (error, "watch a descriptor", saved_errno);
      else
        g_set_error (error, G_IO_ERROR, g_io_error_from_errno (saved_errno),
                     "Cannot watch descriptor %d: %s", registration->fd, g_strerror (saved_errno));
      return FALSE;
    }

  self->n_registered += !registration->added;
  registration->added = TRUE;
  return TRUE;
}

void
ferry_poller_deregister (FerryPoller *self,
                         FerryRegistration *registration)
{
  if (!registration->added)
    return;

  registration->added = FALSE;

  /* Once the worker has stopped, several threads may come here. */
  ferry_lock (&self->lock);
  self->n_registered--;
  if (self->epoll_fd >= 0)
    epoll_ctl (self->epoll_fd, EPOLL_CTL_DEL, registration->fd, NULL);
  ferry_unlock (&self->lock);

  for (int i = 0; i < self->n_events; i++)
    if (self->events[i].data.ptr == registration)
      self->events[i].data.ptr = NULL;
}

gboolean
ferry_poller_wait (FerryPoller *self,
                   gint64 timeout)
{
  int timeout_ms = timeout == FERRY_NEVER ? -1 : (int) MIN ((timeout + 999) / 1000, G_MAXINT);
  int count;

  if (self->n_events > 0)
    return TRUE;

  /* epoll_wait() cannot sleep for less than a millisecond. */
  if (timeout > 0 && timeout < 1000)
    {
      struct pollfd whole_set = { .fd = self->epoll_fd, .events = POLLIN };

      if (ppoll (&whole_set, 1, &(struct timespec){ .tv_nsec = timeout * 1000 }, NULL) == 0)
        return FALSE;
      timeout_ms = 0;
    }

  count = epoll_wait (self->epoll_fd, self->events, MAX_EVENTS, timeout_ms);
  self->n_events = count == 1 && self->events[0].data.ptr == NULL ? 0 : MAX (count, 0);

  return self->n_events > 0;
}

void
ferry_poller_dispatch (FerryPoller *self)
{
  for (int i = 0; i < self->n_events; i++)
    {
      FerryRegistration *registration = self->events[i].data.ptr;

      if (registration != NULL)
        registration->func (registration, self->events[i].events);
    }

  self->n_events = 0;
}

void
ferry_poller_wake (FerryPoller *self)
{
  ferry_lock (&self->lock);
  if (self->wake_fd >= 0)
    eventfd_write (self->wake_fd, 1);
  ferry_unlock (&self->lock);
}
