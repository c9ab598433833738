/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-threads-private.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>

#include "runtime/base/ferry-error-private.h"
#include "runtime/base/ferry-debug-private.h"
#include "runtime/platform/ferry-lock-private.h"
#include "runtime/platform/ferry-process-private.h"

#define SIGNAL_STACK_SIZE ((gsize) 64 * 1024)

/* Code that is written for Linux expects glibc's megabytes of stack, and musl gives a thread 128 KiB. */
#ifdef __GLIBC__
#define DEFAULT_STACK_SIZE 0
#else
#define DEFAULT_STACK_SIZE ((gsize) 8 * 1024 * 1024)
#endif

struct _FerryThreads
{
  atomic_uint refs;
  atomic_uint n_live; /* a futex */
  sigset_t makers_mask;
  gboolean are_detached;

  FerryLock lock;
  gboolean has_unjoined; /* under @lock, like @unjoined */
  pthread_t unjoined;
};

typedef struct
{
  FerryThreads *threads;
  void (*func) (gpointer data);
  gpointer data;
  FerrySignals signals;
  char name[16]; /* the kernel's limit */
} Start;

FerryThreads *
ferry_threads_new (void)
{
  FerryThreads *self = g_new0 (FerryThreads, 1);

  atomic_init (&self->refs, 1);

  if (ferry_signals != NULL && ferry_signals->is_blocked)
    self->makers_mask = ferry_signals->mask;
  else
    pthread_sigmask (SIG_BLOCK, NULL, &self->makers_mask);

  if (ferry_signals != NULL && ferry_signals->adds_sigpipe)
    sigdelset (&self->makers_mask, SIGPIPE);

  return self;
}

void
ferry_threads_detach (FerryThreads *self)
{
  self->are_detached = TRUE;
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

/* Without a stack of its own, the host's handler for SIGSEGV could not report an overflow. */
static void
call_with_signal_stack (Start *start)
{
  g_autofree char *memory = NULL;
  stack_t stack;

  /* A sanitizer sets its own. */
  if (sigaltstack (NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE) && (memory = g_try_malloc (SIGNAL_STACK_SIZE)) != NULL)
    sigaltstack (&(stack_t){ .ss_sp = memory, .ss_size = SIGNAL_STACK_SIZE }, NULL);

  ferry_signals = &start->signals;
  start->func (start->data);
  ferry_signals_block ();
  ferry_signals = NULL;

  if (memory != NULL)
    sigaltstack (&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
}

/* The child of a task gets the mask that it would from a job. */
static void
on_fork_in_child (void)
{
  sigset_t sigpipe;

  ferry_process_forked = TRUE;
  ferry_signals_unblock ();

  sigemptyset (&sigpipe);
  sigaddset (&sigpipe, SIGPIPE);
  if (ferry_signals != NULL && ferry_signals->adds_sigpipe)
    pthread_sigmask (SIG_UNBLOCK, &sigpipe, NULL);
}

static void
detect_forks (void)
{
  pthread_atfork (NULL, NULL, on_fork_in_child);
}

static gpointer
thread_main (gpointer data)
{
  Start start = *(Start *) data;

  g_free (data);
  pthread_setname_np (pthread_self (), start.name);

  if (ferry_debug_is_on (FERRY_DEBUG_THREADS))
    g_message ("thread “%s” starts", start.name);
  call_with_signal_stack (&start);
  if (ferry_debug_is_on (FERRY_DEBUG_THREADS))
    g_message ("thread “%s” ends", start.name);

  if (start.threads->are_detached)
    pthread_detach (pthread_self ());
  else
    join_unjoined (start.threads, TRUE);
  ferry_threads_count_out (start.threads);

  return NULL;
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
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  Start *start = g_new (Start, 1);
  sigset_t mask, own_mask;
  pthread_attr_t attributes;
  pthread_t thread;
  int failure;

  pthread_once (&once, detect_forks);

  *start = (Start){ self, func, data, { .is_blocked = TRUE, .mask = self->makers_mask } };
  g_strlcpy (start->name, name, sizeof start->name);

  start->signals.adds_sigpipe = kind == FERRY_THREAD_WORKER && !sigismember (&self->makers_mask, SIGPIPE);
  if (start->signals.adds_sigpipe)
    sigaddset (&start->signals.mask, SIGPIPE);

  ferry_signals_fill (&mask);

  pthread_attr_init (&attributes);
  stack_size = stack_size != 0 ? stack_size : DEFAULT_STACK_SIZE;
  if (stack_size != 0)
    pthread_attr_setstacksize (&attributes, MAX (stack_size, (gsize) PTHREAD_STACK_MIN));

  ferry_threads_count_in (self);

  /* A thread inherits its maker's mask. */
  pthread_sigmask (SIG_SETMASK, &mask, &own_mask);
  failure = pthread_create (&thread, &attributes, thread_main, start);
  pthread_sigmask (SIG_SETMASK, &own_mask, NULL);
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
