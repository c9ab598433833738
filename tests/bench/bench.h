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
  MORE_CLIENTS = 20 * BENCH_SCALE,
  HOOK_GAP_US = 20000,
  SMALL_BYTES = 1024,
  EXIT_UNSUPPORTED = 77,
};

#define LARGE_BYTES ((1L << 30) * BENCH_SCALE)
#define LARGE_PATH (BENCH_SCALE == 1 ? "/large" : "/larger")
#define MEASURE_NS 300000000L
#define LONG_ROUND_NS 1000000000L
#define HOOK_MEASURE_NS 1000000000L

/* As /small, with a header that numbers the requests of its connection from 1. */
#define COUNTED_PATH "/counted"
#define COUNT_HEADER "Request-Number"

/* With BENCH_GAP_US in the environment, a round is one trip, after a pause that is not timed. */
#define ROUND_TRIPS (gap_us () > 0 ? 1 : 5000L * BENCH_SCALE)

#define CHECK(condition) ((condition) ? (void) 0 : fail_check (__FILE__, __LINE__, #condition))

/* round() does one verified round and returns how many operations it held. For http_stream
 * that is bytes, for idle_mem and rest_mem the growth of the RSS, for a latency its mean, and for a flood its
 * longest pause. A round of https_clients is the first request of one new client, which it keeps. */
typedef struct
{
  const char *name;
  long (*round) (void);
} Workload;

/* Nanoseconds of wall time, and of all the process's threads on a CPU. */
typedef struct
{
  double wall;
  double cpu;
} Cost;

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

/* The kernel may not have counted the last tick of a thread that runs on another core, so this lets threads fall asleep. */
static inline long
settled_cpu_ns (void)
{
  struct timespec used;

  usleep (5000);
  clock_gettime (CLOCK_PROCESS_CPUTIME_ID, &used);
  return used.tv_sec * 1000000000L + used.tv_nsec;
}

typedef struct
{
  long wall;
  long cpu;
} Stopwatch;

static inline Stopwatch
stopwatch_start (void)
{
  long cpu = settled_cpu_ns ();

  return (Stopwatch){ now_ns (), cpu };
}

static inline Cost
stopwatch_read (Stopwatch start,
                long operations)
{
  long wall = now_ns () - start.wall;

  return (Cost){ (double) wall / (double) operations, (double) (settled_cpu_ns () - start.cpu) / (double) operations };
}

/* The first call starts it. A program with https_first makes that call before it sets anything up. */
static inline Stopwatch
program_stopwatch (void)
{
  static Stopwatch start;

  if (start.wall == 0)
    start = stopwatch_start ();

  return start;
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

static inline int
server_tls_port (void)
{
  int port = (int) number_from_env ("BENCH_TLS_PORT");

  CHECK (port > 0);
  return port;
}

static inline long
parse_count (const char *header)
{
  CHECK (header != NULL);
  return strtol (header, NULL, 10);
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

/* Repeats @round for @duration_ns after one round to warm up. The pauses count towards the CPU time alone. */
static inline Cost
repeat_rounds (long (*round) (void),
               long pause_us,
               long duration_ns)
{
  Stopwatch start = stopwatch_start ();
  long operations = round ();
  long timed = 0;

  /* Warming up is lost in so long a round. */
  if (pause_us == 0 && now_ns () - start.wall > LONG_ROUND_NS)
    return stopwatch_read (start, operations);

  start = stopwatch_start ();
  operations = 0;

  do
    {
      long before;

      if (pause_us > 0)
        usleep (pause_us);

      before = now_ns ();
      operations += round ();
      timed += now_ns () - before;
    }
  while (now_ns () < start.wall + duration_ns);

  return (Cost){ (double) timed / (double) operations, stopwatch_read (start, operations).cpu };
}

static inline Cost
cost_per_operation (long (*round) (void))
{
  return repeat_rounds (round, gap_us (), MEASURE_NS);
}

/* What each client after the first costs. */
static inline Cost
add_clients (long (*round) (void),
             double *resident_bytes)
{
  Stopwatch start;
  long resident;
  Cost cost;

  round ();
  resident = status_bytes ("VmRSS:");
  start = stopwatch_start ();
  for (int i = 0; i < MORE_CLIENTS; i++)
    round ();
  cost = stopwatch_read (start, MORE_CLIENTS);

  *resident_bytes = (double) (status_bytes ("VmRSS:") - resident) / MORE_CLIENTS;
  return cost;
}

static inline void
print_cost (const char *name,
            Cost cost,
            double unit_ns,
            const char *unit)
{
  printf ("%s %.2f %s, CPU %.2f\n", name, cost.wall / unit_ns, unit, cost.cpu / unit_ns);
}

/* A workload that measures the memory of another has no entry of its own. */
static inline const char *
entry_name (const char *name)
{
  if (strcmp (name, "http_stream_rss") == 0)
    return "http_stream";

  return strcmp (name, "https_clients_mem") == 0 ? "https_clients" : name;
}

/* Measures @name from a table that ends with an empty entry, and returns the exit status. */
static inline int
bench_run (const char *name,
           const Workload *workload)
{
  double resident;

  while (workload->name && strcmp (workload->name, entry_name (name)) != 0)
    workload++;
  if (!workload->name)
    return EXIT_UNSUPPORTED;

  if (strcmp (name, "http_stream_rss") == 0)
    {
      workload->round ();
      printf ("%s %.2f MB\n", name, (double) status_bytes ("VmHWM:") / 1e6);
    }
  else if (strcmp (name, "https_clients_mem") == 0)
    {
      add_clients (workload->round, &resident);
      printf ("%s %.2f KiB\n", name, resident / 1024);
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
    printf ("%s %.2f MB/s\n", name, 1e3 / cost_per_operation (workload->round).wall);
  else if (strcmp (name, "https_first") == 0)
    {
      Stopwatch start = program_stopwatch ();

      print_cost (name, stopwatch_read (start, workload->round ()), 1e6, "ms");
    }
  else if (strcmp (name, "https_clients") == 0)
    print_cost (name, add_clients (workload->round, &resident), 1e6, "ms");
  else if (strcmp (name, "https_hook") == 0)
    print_cost (name, repeat_rounds (workload->round, HOOK_GAP_US, HOOK_MEASURE_NS), 1e3, "us");
  else if (strncmp (name, "http_", 5) == 0 || strcmp (name, "h2_64") == 0)
    print_cost (name, cost_per_operation (workload->round), 1e3, "us");
  else
    print_cost (name, cost_per_operation (workload->round), 1, "ns");

  return EXIT_SUCCESS;
}
