/* SPDX-License-Identifier: MIT */

/* What a runner tells of its own health. None of it is needed for the app to be safe, since a plugin can undo it all. */

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "plugins/ferry-call.h"
#include "plugins/runner/ferry-crash-private.h"
#include "plugins/runner/ferry-runner-private.h"
#include "runtime/debug/ferry-dump.h"

#define BUSY_INTERVAL_NS (50L * 1000 * 1000)

/* It goes only to the network thread, which blocks it, so that it interrupts none of the plugin's system calls. */
#define OWN_SIGNAL (SIGRTMAX - 2)

/* glibc lacks the kernel's name for this field. */
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static struct
{
  pid_t pid;
  pid_t network_thread;
  FerryConnection *connection;
  FerryRegistration registration;
} vitals;

/* Safe in a signal handler: a frame is sent whole or not at all, whatever other threads are sending. */
static void
say_last_words (int signal,
                const char *signal_name,
                gboolean overflowed)
{
  struct
  {
    FerryFrameHeader header;
    char name[FERRY_MAX_NAME_LENGTH + 2];
  } frame = { { FERRY_MESSAGE_LAST_WORDS, overflowed, signal } };
  const char *hook;

  if (ferry_get_running_hook (NULL, &hook) && hook != NULL && strlen (hook) <= FERRY_MAX_NAME_LENGTH)
    memcpy (frame.name, hook, strlen (hook));

  /* A child of the plugin's has the handlers and the socket too. */
  if (getpid () == vitals.pid)
    send (FERRY_RUNNER_FD, &frame, sizeof frame, MSG_NOSIGNAL);
}

static void
on_exit_called (void)
{
  say_last_words (0, NULL, FALSE);
}

void
ferry_vitals_report_end (void)
{
  vitals.pid = getpid ();
  ferry_catch_crashes (say_last_words);
  (void) atexit (on_exit_called);
}

static void
print_dump (gpointer data)
{
  g_autofree char *text = ferry_handle_dump (ferry_handle_get_root (ferry_handle_get_current ()));

  (void) fputs (text, stderr);
}

static void
on_signalled (FerryRegistration *registration,
              GIOCondition ready)
{
  struct signalfd_siginfo info;

  if (read (registration->fd, &info, sizeof info) != sizeof info)
    return;

  if (info.ssi_code == SI_TIMER)
    ferry_connection_send (vitals.connection, (FerryMessage){ FERRY_MESSAGE_BUSY });
  else
    ferry_hand_off (NULL, print_dump, NULL);
}

static void
on_dump_requested (int signal)
{
  int saved_errno = errno;

  /* musl's pthread_kill() uses a call that a sandbox may refuse. */
  syscall (SYS_tgkill, getpid (), vitals.network_thread, OWN_SIGNAL);
  errno = saved_errno;
}

gboolean
ferry_vitals_watch (FerryWorker *worker,
                    FerryConnection *connection,
                    GError **error)
{
  struct itimerspec interval = { { 0, BUSY_INTERVAL_NS }, { 0, BUSY_INTERVAL_NS } };
  struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = OWN_SIGNAL };
  sigset_t signals;
  timer_t timer;

  event.sigev_notify_thread_id = gettid ();
  sigemptyset (&signals);
  sigaddset (&signals, OWN_SIGNAL);

  ferry_network_pin (worker);
  vitals.network_thread = gettid ();
  vitals.connection = connection;
  vitals.registration = (FerryRegistration){ signalfd (-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), on_signalled };

  if (vitals.registration.fd < 0 || timer_create (CLOCK_PROCESS_CPUTIME_ID, &event, &timer) != 0 || timer_settime (timer, 0, &interval, NULL) != 0)
    {
      ferry_set_no_resources (error, "watch the use of CPU time", errno);
      return FALSE;
    }

  sigaction (SIGUSR1, &(struct sigaction){ .sa_handler = on_dump_requested, .sa_flags = SA_RESTART }, NULL);

  return ferry_poller_register (ferry_worker_get_poller (worker), &vitals.registration, G_IO_IN, error);
}
