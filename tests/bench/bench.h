/* SPDX-License-Identifier: MIT */

/* Workload sizes and the measuring loop, shared by the C programs. doc/performance.md
 * defines the workloads, and peers/tokio/src/main.rs repeats these numbers. */

#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifndef BENCH_SCALE
#define BENCH_SCALE 1
#endif

enum
{
  WORKERS = 2,
  POOL_THREADS = 4,
  BATCHES = 20,
  BATCH_SIZE = 1000 * BENCH_SCALE,
  YIELD_TASKS = 100 * BENCH_SCALE,
  YIELDS_PER_TASK = 2000,
  PINGPONGS = 20000 * BENCH_SCALE,
  PRODUCERS = 4,
  MESSAGES_PER_PRODUCER = 50000 * BENCH_SCALE,
  MPSC_CAPACITY = 1024,
  MAIN_MESSAGES = 1000000 * BENCH_SCALE,
  IDLE_TASKS = 100000 * BENCH_SCALE,
  TIMERS = 100000 * BENCH_SCALE,
  HTTP_SERIAL_REQUESTS = 2000 * BENCH_SCALE,
  HTTP_CONCURRENCY = 64,
  HTTP_REQUESTS = 6400 * BENCH_SCALE,
  SMALL_BYTES = 1024,
  EXIT_UNSUPPORTED = 77,
};

#define LARGE_BYTES ((1L << 30) * BENCH_SCALE)
#define LARGE_PATH (BENCH_SCALE == 1 ? "/large" : "/larger")
#define MEASURE_NS 500000000L

/* With BENCH_GAP_US in the environment, a round is one trip, after a pause that is not timed. */
#define ROUND_TRIPS (gap_us () > 0 ? 1 : 5000L * BENCH_SCALE)

#define CHECK(condition) ((condition) ? (void) 0 : fail_check (__FILE__, __LINE__, #condition))

/* round() does one verified round and returns how many operations it held. For http_stream
 * that is bytes, for a _mem the growth of the RSS, for a latency its mean, and for a flood its longest pause. */
typedef struct
{
  const char *name;
  long (*round) (void);
} Workload;

static inline _Noreturn void
fail_check (const char *file,
            int line,
            const char *condition)
{
  fprintf (stderr, "%s:%d: check failed: %s\n", file, line, condition);
  exit (EXIT_FAILURE);
}

static inline long
now_ns (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline long
number_from_env (const char *name)
{
  const char *text = getenv (name);

  return text != NULL ? strtol (text, NULL, 10) : 0;
}

static inline long
gap_us (void)
{
  static long gap = -1;

  if (gap < 0)
    gap = number_from_env ("BENCH_GAP_US");

  return gap;
}

static inline long
sum_to (long n)
{
  return n * (n + 1) / 2;
}

static inline unsigned
timer_delay_ms (long i)
{
  return 10000 + i * 7919 % 60000;
}

static inline int
pool_threads (const char *workload)
{
  return strcmp (workload, "http_bridge") == 0 ? HTTP_CONCURRENCY : POOL_THREADS;
}

static inline int
server_port (void)
{
  int port = (int) number_from_env ("BENCH_PORT");

  CHECK (port > 0);
  return port;
}

/* A "kB" field of /proc/self/status, such as "VmRSS:", in bytes. */
static inline long
status_bytes (const char *field)
{
  FILE *status = fopen ("/proc/self/status", "r");
  char line[256];
  long kib = -1;

  CHECK (status != NULL);
  while (fgets (line, sizeof line, status))
    if (strncmp (line, field, strlen (field)) == 0)
      kib = strtol (line + strlen (field), NULL, 10);
  fclose (status);

  CHECK (kib >= 0);
  return kib * 1024;
}

static inline double
ns_per_operation (long (*round) (void))
{
  long operations = 0;
  long timed = 0;
  long end;

  round (); /* warm-up */
  end = now_ns () + MEASURE_NS;

  do
    {
      long start;

      if (gap_us () > 0)
        usleep (gap_us ());

      start = now_ns ();
      operations += round ();
      timed += now_ns () - start;
    }
  while (now_ns () < end);

  return (double) timed / (double) operations;
}

/* Measures @name from a table that ends with an empty entry, and returns the exit status. */
static inline int
bench_run (const char *name,
           const Workload *workload)
{
  int peak_rss = strcmp (name, "http_stream_rss") == 0;

  while (workload->name && strcmp (workload->name, peak_rss ? "http_stream" : name) != 0)
    workload++;
  if (!workload->name)
    return EXIT_UNSUPPORTED;

  if (peak_rss)
    {
      workload->round ();
      printf ("%s %.2f MB\n", name, (double) status_bytes ("VmHWM:") / 1e6);
    }
  else if (strcmp (name, "idle_mem") == 0)
    printf ("%s %.2f B\n", name, (double) workload->round () / IDLE_TASKS);
  else if (strcmp (name, "rest_mem") == 0)
    printf ("%s %.2f MB\n", name, (double) workload->round () / 1e6);
  else if (strncmp (name, "latency_", 8) == 0)
    printf ("%s %.2f us\n", name, (double) workload->round () / 1e3);
  else if (strncmp (name, "flood_", 6) == 0)
    printf ("%s %.2f ms\n", name, (double) workload->round () / 1e6);
  else if (strcmp (name, "http_stream") == 0)
    printf ("%s %.2f MB/s\n", name, 1e3 / ns_per_operation (workload->round));
  else if (strncmp (name, "http_", 5) == 0)
    printf ("%s %.2f us\n", name, ns_per_operation (workload->round) / 1e3);
  else
    printf ("%s %.2f ns\n", name, ns_per_operation (workload->round));

  return EXIT_SUCCESS;
}
