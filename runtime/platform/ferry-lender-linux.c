/* SPDX-License-Identifier: MIT */

/* The owner sleeps on an outer epoll set, which holds the poller's own set. A loan mutes that member. */

#include "runtime/platform/ferry-lender-private.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "runtime/base/ferry-error-private.h"
#include "runtime/platform/ferry-signals-private.h"

/* The kernel's first struct sched_attr, which C libraries do not declare. */
typedef struct
{
  guint32 size;
  guint32 policy;
  guint64 flags;
  gint32 nice;
  guint32 priority;
  guint64 deadline_fields[3];
} Scheduling;

struct _FerryLender
{
  FerryPoller *poller;
  int outer_fd;

  FerryLock lock;        /* the member is muted and unmuted under it, so the owner never spins on a loan's events */
  atomic_bool on_offer;  /* written under @lock */
  Scheduling scheduling; /* the owner's, fixed before the first offer */

  /* Whoever has the poller */
  gboolean refuses;
  FerryRegistration alarm; /* a sleep's own timeout could not be changed without ending the sleep */
  gint64 alarm_deadline;
  int signal_fd;
  sigset_t signal_fd_ignores;
};

static void
set_alarm (FerryLender *self,
           gint64 deadline)
{
  struct itimerspec when = { 0 };

  /* An early alarm does no harm, so it is put back only when there is nothing to wait for. */
  if (deadline == self->alarm_deadline || (deadline > self->alarm_deadline && deadline != FERRY_NEVER))
    return;

  /* A time of 0 would disarm it. */
  if (deadline != FERRY_NEVER)
    when.it_value = (struct timespec){ MAX (deadline, 1) / G_USEC_PER_SEC, MAX (deadline, 1) % G_USEC_PER_SEC * 1000 };

  timerfd_settime (self->alarm.fd, TFD_TIMER_ABSTIME, &when, NULL);
  self->alarm_deadline = deadline;
}

static void
on_alarm (FerryRegistration *registration,
          GIOCondition ready)
{
  set_alarm (FERRY_CONTAINER_OF (registration, FerryLender, alarm), FERRY_NEVER);
}

static int
listen_for (FerryLender *self,
            int operation,
            guint32 events)
{
  return epoll_ctl (self->outer_fd, operation, ferry_poller_get_fd (self->poller), &(struct epoll_event){ .events = events });
}

FerryLender *
ferry_lender_new (FerryPoller *poller,
                  GError **error)
{
  FerryLender *self = g_new0 (FerryLender, 1);
  sigset_t none;

  sigemptyset (&none);
  sigfillset (&self->signal_fd_ignores);
  self->poller = poller;
  self->alarm_deadline = FERRY_NEVER;
  self->alarm.func = on_alarm;
  self->outer_fd = epoll_create1 (EPOLL_CLOEXEC);
  self->alarm.fd = self->outer_fd < 0 ? -1 : timerfd_create (CLOCK_MONOTONIC, TFD_CLOEXEC);
  self->signal_fd = self->alarm.fd < 0 ? -1 : signalfd (-1, &none, SFD_CLOEXEC);

  if (self->signal_fd < 0 || listen_for (self, EPOLL_CTL_ADD, EPOLLIN) < 0 ||
      epoll_ctl (self->outer_fd, EPOLL_CTL_ADD, self->alarm.fd, &(struct epoll_event){ .events = EPOLLIN | EPOLLET }) < 0)
    ferry_set_no_resources (error, "open a worker's descriptors", errno);
  else if (ferry_poller_register (poller, &self->alarm, G_IO_IN, error))
    return self;

  ferry_lender_free (self);
  return NULL;
}

void
ferry_lender_refuse (FerryLender *self)
{
  self->refuses = TRUE;
}

void
ferry_lender_close (FerryLender *self)
{
  int *fds[] = { &self->outer_fd, &self->alarm.fd, &self->signal_fd };

  ferry_poller_deregister (self->poller, &self->alarm);
  for (gsize i = 0; i < G_N_ELEMENTS (fds); i++)
    {
      if (*fds[i] >= 0)
        close (*fds[i]);
      *fds[i] = -1;
    }
}

void
ferry_lender_free (FerryLender *self)
{
  ferry_lender_close (self);
  g_free (self);
}

static gboolean
get_scheduling (Scheduling *scheduling)
{
  return syscall (SYS_sched_getattr, 0, scheduling, sizeof *scheduling, 0) == 0;
}

gboolean
ferry_lender_sleep (FerryLender *self,
                    gint64 deadline)
{
  gboolean has_poller = FALSE;

  if (self->scheduling.size == 0 && !self->refuses)
    self->refuses = !get_scheduling (&self->scheduling);

  set_alarm (self, deadline);
  if (self->refuses)
    return ferry_poller_wait (self->poller, FERRY_NEVER);

  ferry_lock (&self->lock);
  self->on_offer = TRUE;
  while (!has_poller)
    {
      ferry_unlock (&self->lock);
      epoll_wait (self->outer_fd, &(struct epoll_event){ 0 }, 1, -1);
      ferry_lock (&self->lock);
      has_poller = atomic_exchange (&self->on_offer, FALSE);
    }
  ferry_unlock (&self->lock);

  return ferry_poller_wait (self->poller, 0);
}

static void
restore_thread (FerryLoan *loan)
{
  pthread_setcancelstate (loan->cancel_state, NULL);
  if (ferry_signals == NULL)
    pthread_sigmask (SIG_SETMASK, &loan->mask, NULL);
  else if (loan->was_unblocked)
    ferry_signals_unblock ();
}

gboolean
ferry_lender_try_borrow (FerryLender *self,
                         FerryLoan *loan)
{
  Scheduling own = { 0 };
  gboolean is_lent;
  sigset_t all;

  if (!self->on_offer || !get_scheduling (&own))
    return FALSE;

  loan->must_end = FALSE;
  pthread_setcancelstate (PTHREAD_CANCEL_DISABLE, &loan->cancel_state);
  loan->was_unblocked = ferry_signals_block ();
  if (ferry_signals == NULL)
    {
      sigemptyset (&loan->mask);
      ferry_signals_fill (&all);
      pthread_sigmask (SIG_BLOCK, &all, &loan->mask);
    }

  ferry_lock (&self->lock);
  is_lent = self->on_offer && own.policy == self->scheduling.policy && own.nice == self->scheduling.nice &&
            own.priority == self->scheduling.priority && listen_for (self, EPOLL_CTL_MOD, 0) == 0;
  if (is_lent)
    self->on_offer = FALSE;
  ferry_unlock (&self->lock);

  if (!is_lent)
    restore_thread (loan);

  return is_lent;
}

/* Has @signal_fd become readable for the signals that @mask lets through. It is never read, so they stay pending. */
static gboolean
watch_signals (FerryLender *self,
               const sigset_t *mask)
{
  sigset_t wanted;

  if (memcmp (mask, &self->signal_fd_ignores, NSIG / 8) == 0)
    return TRUE;

  ferry_signals_fill (&wanted);
  for (int number = 1; number < NSIG; number++)
    if (sigismember (mask, number) == 1)
      sigdelset (&wanted, number);

  if (signalfd (self->signal_fd, &wanted, 0) < 0)
    return FALSE;

  self->signal_fd_ignores = *mask;
  return TRUE;
}

gboolean
ferry_lender_wait (FerryLender *self,
                   FerryLoan *loan,
                   gint64 deadline)
{
  struct pollfd fds[] = { { ferry_poller_get_fd (self->poller), POLLIN }, { self->signal_fd, POLLIN } };

  if (deadline != 0)
    set_alarm (self, deadline);

  /* Ferry's own threads take no signal while they sleep, but the host's must. */
  if (ferry_signals != NULL)
    return ferry_poller_wait (self->poller, deadline != 0 ? FERRY_NEVER : 0);

  loan->must_end |= !watch_signals (self, &loan->mask) || poll (fds, G_N_ELEMENTS (fds), deadline != 0 ? -1 : 0) < 0 || fds[1].revents != 0;
  return fds[0].revents != 0 && ferry_poller_wait (self->poller, 0);
}

void
ferry_lender_give_back (FerryLender *self,
                        FerryLoan *loan,
                        gint64 deadline)
{
  set_alarm (self, deadline);

  ferry_lock (&self->lock);
  if (listen_for (self, EPOLL_CTL_MOD, EPOLLIN) < 0)
    {
      /* The alarm is in the outer set too, so it still reaches the owner, who then sleeps without that. */
      self->refuses = TRUE;
      set_alarm (self, FERRY_NEVER);
      set_alarm (self, 0);
    }
  self->on_offer = TRUE;
  ferry_unlock (&self->lock);

  restore_thread (loan);
}
