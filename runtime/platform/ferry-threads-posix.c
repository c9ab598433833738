/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-threads-private.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>

#include "runtime/base/ferry-error-private.h"
#include "runtime/base/ferry-debug-private.h"
#include "runtime/platform/ferry-lock-private.h"

struct _FerryThreads
{
  atomic_uint refs;
  atomic_uint n_live; /* a futex */
  sigset_t makers_mask;

  FerryLock lock;
  gboolean has_unjoined; /* under @lock, like @unjoined */
  pthread_t unjoined;
};

typedef struct
{
  FerryThreads *threads;
  void (*func) (gpointer data);
  gpointer data;
  char name[16]; /* the kernel's limit */
} Start;

FerryThreads *
ferry_threads_new (void)
{
  FerryThreads *self = g_new0 (FerryThreads, 1);

  atomic_init (&self->refs, 1);
  pthread_sigmask (SIG_BLOCK, NULL, &self->makers_mask);

  return self;
}

void
ferry_threads_unref (FerryThreads *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  if (self->has_unjoined)
    pthread_detach (self->unjoined);
  g_free (self);
}

/* Joins the last thread that ended. An @ending caller takes its place. */
static void
join_unjoined (FerryThreads *self,
               gboolean ending)
{
  gboolean had_unjoined;
  pthread_t previous;

  ferry_lock (&self->lock);
  had_unjoined = self->has_unjoined;
  previous = self->unjoined;
  self->has_unjoined = ending;
  self->unjoined = pthread_self ();
  ferry_unlock (&self->lock);

  if (had_unjoined)
    pthread_join (previous, NULL);
}

void
ferry_threads_count_in (FerryThreads *self)
{
  ferry_refs_acquire (&self->refs);
  atomic_fetch_add (&self->n_live, 1);
}

void
ferry_threads_count_out (FerryThreads *self)
{
  if (atomic_fetch_sub (&self->n_live, 1) == 1)
    ferry_futex_wake (&self->n_live, INT_MAX);
  ferry_threads_unref (self);
}

static gpointer
thread_main (gpointer data)
{
  Start start = *(Start *) data;

  g_free (data);
  pthread_setname_np (pthread_self (), start.name);

  if (ferry_debug_is_on (FERRY_DEBUG_THREADS))
    g_message ("thread “%s” starts", start.name);
  start.func (start.data);
  if (ferry_debug_is_on (FERRY_DEBUG_THREADS))
    g_message ("thread “%s” ends", start.name);

  join_unjoined (start.threads, TRUE);
  ferry_threads_count_out (start.threads);

  return NULL;
}

static void
fill_with_asynchronous_signals (sigset_t *mask)
{
  /* A fault that is blocked kills the process without running the host's handler. */
  static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT };

  sigfillset (mask);
  for (gsize i = 0; i < G_N_ELEMENTS (faults); i++)
    sigdelset (mask, faults[i]);
}

gboolean
ferry_threads_start (FerryThreads *self,
                     FerryThreadKind kind,
                     const char *name,
                     gsize stack_size,
                     void (*func) (gpointer data),
                     gpointer data,
                     GError **error)
{
  Start *start = g_new (Start, 1);
  sigset_t mask = self->makers_mask;
  pthread_attr_t attributes;
  pthread_t thread;
  int failure;

  *start = (Start){ self, func, data };
  g_strlcpy (start->name, name, sizeof start->name);

  if (kind == FERRY_THREAD_OWN_CODE)
    fill_with_asynchronous_signals (&mask);

  pthread_attr_init (&attributes);
  pthread_attr_setsigmask_np (&attributes, &mask);
  if (stack_size != 0)
    pthread_attr_setstacksize (&attributes, MAX (stack_size, (gsize) PTHREAD_STACK_MIN));

  ferry_threads_count_in (self);
  failure = pthread_create (&thread, &attributes, thread_main, start);
  pthread_attr_destroy (&attributes);

  if (failure != 0)
    {
      ferry_set_no_resources (error, "start a thread", failure);
      g_free (start);
      ferry_threads_count_out (self);
    }

  return failure == 0;
}

gboolean
ferry_threads_join (FerryThreads *self,
                    gint64 deadline)
{
  guint n_live;

  while ((n_live = atomic_load (&self->n_live)) != 0)
    if (!ferry_futex_wait (&self->n_live, n_live, deadline))
      return FALSE;

  join_unjoined (self, FALSE);
  return TRUE;
}
