/* SPDX-License-Identifier: MIT */

#include "tests/stress/trace.h"

#include "tests/stress/rounds.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define ROOM 65536

struct _Trace
{
  Trace *cause;
  const char *role;
  const char *step;
  pthread_t thread;
  atomic_uint is_open;
};

static Trace traces[ROOM];
static atomic_uint n_traces;
static char round_description[200];
static FerryHandle *round_handle;

void
trace_open (const char *description,
            FerryHandle *handle)
{
  g_strlcpy (round_description, description, sizeof round_description);
  round_handle = ferry_handle_ref (handle);
  n_traces = 0;
}

void
trace_close (void)
{
  g_clear_pointer (&round_handle, ferry_handle_unref);
}

Trace *
trace_begin (Trace *cause,
             const char *role,
             const char *step)
{
  guint index = tally (&n_traces);

  g_assert_cmpuint (index, <, ROOM);
  traces[index] = (Trace){ cause, role, step, pthread_self (), TRUE };
  return &traces[index];
}

void
trace_end (Trace *self)
{
  atomic_store_explicit (&self->is_open, FALSE, memory_order_relaxed);
}

/* The other threads go on meanwhile, which is no race worth a report. */
__attribute__ ((no_sanitize ("thread"))) void
trace_report (void)
{
  dprintf (STDERR_FILENO, "%s\nThe steps under way, with * for those on the failing thread:\n", round_description);

  for (Trace *trace = traces; trace < traces + MIN (peek (&n_traces), ROOM); trace++)
    if (peek (&trace->is_open))
      {
        dprintf (STDERR_FILENO, "%s", pthread_equal (trace->thread, pthread_self ()) ? "* " : "  ");
        for (Trace *link = trace; link != NULL; link = link->cause)
          dprintf (STDERR_FILENO, "%s #%d in %s%s", link->step, (int) (link - traces), link->role, link->cause != NULL ? " < " : "\n");
      }

  if (round_handle != NULL)
    {
      g_autofree char *dump = ferry_handle_dump (round_handle);

      dprintf (STDERR_FILENO, "%s\n", dump);
    }
}
