/* SPDX-License-Identifier: MIT */

/* Signals are taken on a thread of their own, so that they work while a plugin holds the main loop. */

#include <glib-unix.h>
#include <stdio.h>
#include <unistd.h>

#include "plugins/cli/cli.h"

/* How long the main loop has to act on a signal or a timeout. */
#define PATIENCE_MS 3000

static struct
{
  Session *session;
  GThread *thread;
  GMainContext *context;
  GSource *last_resort;
  _Atomic Status status; /* with which it exits */
  atomic_bool stopping;
} supervisor;

static gboolean
print_dump (gpointer data)
{
  g_autofree char *text = ferry_handle_dump (NULL);

  (void) fputs (text, stderr);

  return G_SOURCE_CONTINUE;
}

static gboolean
give_up (GSource *source,
         GSourceFunc callback,
         gpointer data)
{
  (void) fputs ("\nferry-host: The main loop does not answer, so nothing can be unloaded\n", stderr);
  print_dump (NULL);
  _exit (supervisor.status);
}

static void
arm (gint64 ms,
     Status status)
{
  gint64 present = g_source_get_ready_time (supervisor.last_resort);
  gint64 wanted = g_get_monotonic_time () + (MIN (ms, G_MAXINT64 / 2000) + PATIENCE_MS) * G_TIME_SPAN_MILLISECOND;

  if (present == -1 || wanted < present)
    {
      supervisor.status = status;
      g_source_set_ready_time (supervisor.last_resort, wanted);
    }
}

static gboolean
on_interrupt (gpointer data)
{
  arm (0, STATUS_INTERRUPTED);
  supervisor.session->interrupted = TRUE;
  g_main_context_wakeup (NULL);

  return G_SOURCE_CONTINUE;
}

static gboolean
on_terminate (gpointer data)
{
  supervisor.session->terminated = TRUE;

  return on_interrupt (data);
}

static gpointer
supervise (gpointer data)
{
  while (!supervisor.stopping)
    g_main_context_iteration (supervisor.context, TRUE);

  return NULL;
}

static GSource *
add_source (GSource *source,
            GSourceFunc func)
{
  g_source_set_callback (source, func, NULL, NULL);
  g_source_attach (source, supervisor.context);
  g_source_unref (source);

  return source;
}

void
supervisor_start (Session *session)
{
  static GSourceFuncs last_resort_funcs = { .dispatch = give_up };

  supervisor.session = session;
  supervisor.context = g_main_context_new ();
  supervisor.last_resort = add_source (g_source_new (&last_resort_funcs, sizeof (GSource)), NULL);
  add_source (g_unix_signal_source_new (SIGINT), on_interrupt);
  add_source (g_unix_signal_source_new (SIGTERM), on_terminate);
  add_source (g_unix_signal_source_new (SIGUSR1), print_dump);
  supervisor.thread = g_thread_new ("supervisor", supervise, NULL);
}

void
supervisor_stop (void)
{
  supervisor.stopping = TRUE;
  g_main_context_wakeup (supervisor.context);
  g_thread_join (supervisor.thread);
  g_main_context_unref (supervisor.context);
}

void
supervisor_expect_answer (gint64 ms)
{
  if (ms != FERRY_FOREVER)
    arm (ms, STATUS_TIMED_OUT);
}

void
supervisor_note_answer (void)
{
  g_source_set_ready_time (supervisor.last_resort, -1);
}
