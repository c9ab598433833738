/* SPDX-License-Identifier: MIT */

/* Ferry's entrant in the peer benchmarks. Usage: ferry-bench WORKLOAD */

#include "tests/bench/ferry-bench.h"

FerryHandle *handle;

gpointer
return_argument (gpointer data,
                 GError **error)
{
  return data;
}

long
run_task (FerryFunc func,
          long argument)
{
  GError *error = NULL;
  gpointer result = ferry_block_on (handle, ferry_spawn (handle, func, TO_POINTER (argument), NULL, NULL), &error);

  CHECK (error == NULL);
  return TO_LONG (result);
}

long
spawn_and_sum (FerryFunc func,
               long count)
{
  g_autofree FerryFuture **tasks = g_new (FerryFuture *, count);
  long sum = 0;

  for (long i = 0; i < count; i++)
    tasks[i] = ferry_spawn (NULL, func, TO_POINTER (i + 1), NULL, NULL);
  for (long i = 0; i < count; i++)
    sum += TO_LONG (ferry_await (tasks[i], NULL));

  return sum;
}

int
main (int argc,
      char **argv)
{
  const Workload *tables[] = { task_workloads, bridge_workloads, http_workloads, https_workloads, flood_workloads, strain_workloads };
  g_autoptr (FerryRuntime) runtime = NULL;
  int status = EXIT_UNSUPPORTED;

  if (argc != 2)
    {
      g_printerr ("Usage: %s WORKLOAD\n", argv[0]);
      return EXIT_FAILURE;
    }

  program_stopwatch ();
  runtime = ferry_runtime_new (NULL, "workers", WORKERS, "max-blocking-threads", pool_threads (argv[1]), NULL);
  CHECK (runtime != NULL);
  handle = ferry_runtime_get_handle (runtime);

  for (gsize i = 0; i < G_N_ELEMENTS (tables) && status == EXIT_UNSUPPORTED; i++)
    status = bench_run (argv[1], tables[i]);

  release_https ();
  CHECK (ferry_runtime_shutdown (runtime, FERRY_FOREVER, NULL));
  return status;
}
