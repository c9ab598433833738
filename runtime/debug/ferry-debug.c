/* SPDX-License-Identifier: MIT */

#include "runtime/debug/ferry-debug-private.h"

#include <pthread.h>

#include "runtime/future/ferry-work-private.h"
#include "runtime/platform/ferry-process-private.h"
#include "runtime/scope/ferry-handle-private.h"

#define SLOW_TURN_MS 100

atomic_uint ferry_debug_flags;

/* Root handles, for ferry-gdb.py. Their bits are inverted, or a leak checker would take them to be in use. */
static GSList *ferry_hidden_roots;
static FerryLock roots_lock;

#define HIDE(pointer) GSIZE_TO_POINTER (~GPOINTER_TO_SIZE (pointer))

static void
read_flags (void)
{
  static const GDebugKey keys[] = {
    { "work", FERRY_DEBUG_WORK },
    { "scopes", FERRY_DEBUG_SCOPES },
    { "threads", FERRY_DEBUG_THREADS },
    { "slow-tasks", FERRY_DEBUG_SLOW_TASKS },
  };
  const char *value = g_getenv ("FERRY_DEBUG");
  guint flags = g_parse_debug_string (value, keys, G_N_ELEMENTS (keys));

  /* Apart from the keys, since "all" must not change what a program can do. */
  if (value != NULL && strstr (value, "mprotect-guards") != NULL)
    flags |= FERRY_DEBUG_MPROTECT_GUARDS;

  atomic_store (&ferry_debug_flags, flags);
}

void
ferry_debug_add_runtime (FerryHandle *root)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;

  pthread_once (&once, read_flags);

  if (ferry_process_is_forked ())
    return;

  ferry_lock (&roots_lock);
  ferry_hidden_roots = g_slist_prepend (ferry_hidden_roots, HIDE (root));
  ferry_unlock (&roots_lock);
}

void
ferry_debug_remove_runtime (FerryHandle *root)
{
  ferry_lock (&roots_lock);
  ferry_hidden_roots = g_slist_remove (ferry_hidden_roots, HIDE (root));
  ferry_unlock (&roots_lock);
}

void
ferry_debug_log_start (FerryFuture *future)
{
  g_autofree char *work = ferry_future_describe (future);
  g_autofree char *scope = ferry_handle_describe (future->scope);

  g_message ("%s begins in %s", work, scope);
}

void
ferry_debug_log_cancel (FerryFuture *future)
{
  g_autofree char *work = ferry_future_describe (future);

  g_message ("%s is cancelled", work);
}

void
ferry_debug_log_end (FerryFuture *future,
                     const GError *error)
{
  g_autofree char *work = NULL;

  if (future->scope == NULL)
    return;

  work = ferry_future_describe (future);
  if (error != NULL)
    g_message ("%s fails: %s", work, error->message);
  else
    g_message ("%s ends", work);
}

void
ferry_debug_log_close (FerryHandle *scope,
                       gboolean with_grace)
{
  g_autofree char *description = ferry_handle_describe (scope);

  g_message ("%s %s", description, with_grace ? "begins its grace period" : "cancels its work");
}

static void
warn_of_slow_turn (FerryFuture *future,
                   gint64 turn_ms)
{
  g_autofree char *work = ferry_future_describe (future);
  g_autofree char *scope = ferry_handle_describe (future->scope);

  g_warning ("%s in %s held its %s for %" G_GINT64_FORMAT " ms; move what blocks to ferry_spawn_blocking()",
             work, scope, future->klass->at_home ? "home loop" : "worker", turn_ms);
}

void
ferry_debug_run_timed (FerryRunnable *runnable)
{
  FerryFuture *future = ferry_future_ref (&FERRY_CONTAINER_OF (runnable, FerryWork, waker.runnable)->future);
  FerryHandle *scope = future->scope;
  gint64 start = g_get_monotonic_time ();
  gint64 turn_ms;

  /* This reference may be the last, and the scope must wait for the result to be freed. */
  gboolean lingers = ferry_handle_linger_if_member (scope, future);

  ((const FerryWorkClass *) future->klass)->run (runnable);

  turn_ms = (g_get_monotonic_time () - start) / 1000;
  if (turn_ms >= SLOW_TURN_MS)
    warn_of_slow_turn (future, turn_ms);

  ferry_future_unref (future);
  if (lingers)
    ferry_handle_end_linger (scope);
}
