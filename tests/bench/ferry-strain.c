/* SPDX-License-Identifier: MIT */

/* Workloads that have no peer: what busy neighbours, many scopes and a burst cost. */

#include "tests/bench/ferry-bench.h"

#include <stdatomic.h>

enum
{
  SCOPES = 3000 * BENCH_SCALE,
  NESTED_SCOPES = 1000 * BENCH_SCALE,
  BURST_REQUESTS = 100000,
  REST_SECONDS = 5,
};

static atomic_uint n_held;

static gpointer
spin (gpointer data,
      GError **error)
{
  n_held++;
  while (!g_cancellable_is_cancelled (ferry_get_cancellable ()))
    continue;

  return NULL;
}

static gpointer
hold_a_thread (gpointer data,
               GError **error)
{
  n_held++;
  while (!g_cancellable_is_cancelled (ferry_get_cancellable ()))
    g_usleep (G_USEC_PER_SEC / 10);

  return NULL;
}

/* Its one worker leaves a core free even while it spins. */
static long
get_by_name (gboolean is_busy)
{
  g_autoptr (FerryRuntime) runtime = ferry_runtime_new (NULL, "workers", 1, "max-blocking-threads", POOL_THREADS, NULL);
  g_autofree char *url = g_strdup_printf ("http://localhost:%d/small", server_port ());
  FerryHandle *own = ferry_runtime_get_handle (runtime);
  long start;

  if (is_busy)
    {
      n_held = 0;
      ferry_future_unref (ferry_spawn (own, spin, NULL, NULL, NULL));
      for (int i = 0; i < POOL_THREADS; i++)
        ferry_future_unref (ferry_spawn_blocking (own, hold_a_thread, NULL, NULL, NULL));
      while (n_held < 1 + POOL_THREADS)
        g_usleep (100);
    }

  start = now_ns ();
  for (long i = 0; i < HTTP_SERIAL_REQUESTS; i++)
    {
      g_autoptr (FerryHttpResponse) response = ferry_block_on_timeout (own, ferry_http_get (own, url), 5000, NULL);

      CHECK (response != NULL && g_bytes_get_size (ferry_http_response_get_body (response)) == SMALL_BYTES);
    }
  start = now_ns () - start;

  CHECK (ferry_runtime_shutdown (runtime, FERRY_FOREVER, NULL));
  return start / HTTP_SERIAL_REQUESTS;
}

static long
latency_idle (void)
{
  return get_by_name (FALSE);
}

static long
latency_busy (void)
{
  return get_by_name (TRUE);
}

static void
never_called (gpointer value,
              const GError *error,
              gpointer data)
{
  CHECK (FALSE);
}

static long
shut_scopes_down (long count,
                  gboolean nested)
{
  g_autoptr (GPtrArray) scopes = g_ptr_array_new_with_free_func (g_object_unref);
  FerryHandle *parent = handle;

  for (long i = 0; i < count; i++)
    {
      FerryScope *scope = ferry_scope_new (parent);

      g_ptr_array_add (scopes, scope);
      ferry_deliver (ferry_scope_get_handle (scope), ferry_sleep (handle, 0), never_called, NULL, NULL);
      if (nested)
        parent = ferry_scope_get_handle (scope);
    }

  for (long i = count; i-- > 0;)
    CHECK (ferry_scope_shutdown (scopes->pdata[i], 0, FERRY_FOREVER, NULL));

  return count;
}

static long
shutdowns (void)
{
  return shut_scopes_down (SCOPES, FALSE);
}

static long
nesting (void)
{
  return shut_scopes_down (NESTED_SCOPES, TRUE);
}

static long
rest_mem (void)
{
  g_autofree char *url = g_strdup_printf ("http://127.0.0.1:%d/small", server_port ());
  g_autofree FerryFuture **requests = g_new (FerryFuture *, BURST_REQUESTS);
  long before;

  g_object_unref (ferry_block_on (handle, ferry_http_get (handle, url), NULL));
  before = status_bytes ("VmRSS:");

  for (long i = 0; i < BURST_REQUESTS; i++)
    requests[i] = ferry_http_get (handle, url);

  for (long i = 0; i < BURST_REQUESTS; i++)
    {
      g_autoptr (FerryHttpResponse) response = ferry_block_on (handle, requests[i], NULL);

      CHECK (response != NULL);
    }

  sleep (REST_SECONDS);
  return status_bytes ("VmRSS:") - before;
}

const Workload strain_workloads[] = {
  { "latency_idle", latency_idle },
  { "latency_busy", latency_busy },
  { "shutdowns", shutdowns },
  { "nesting", nesting },
  { "rest_mem", rest_mem },
  { NULL },
};
