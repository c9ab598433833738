/* SPDX-License-Identifier: MIT */

/* GLib and libsoup.  Usage: glib WORKLOAD [tuned]
 *
 * By default this uses what applications use: GTask and
 * g_main_context_invoke().  "tuned" uses a GThreadPool and one long-lived
 * GSource per context instead, as a careful author would by hand. */
#include "tests/bench/bench.h"

#include <libsoup/soup.h>
#include <stdatomic.h>

#define TO_POINTER(n) ((gpointer) (gintptr) (n))
#define TO_LONG(p) ((long) (gintptr) (p))

static gboolean tuned;

/* Posting a callback to a context */

typedef struct
{
  GSourceFunc func;
  gpointer data;
} Message;

typedef struct
{
  GSource source;
  GMainContext *context;
  GMutex lock;
  GArray *incoming, *running;
  atomic_bool pending;
} Loop;

static Loop *main_loop, *workers[WORKERS];

static gboolean
loop_check (GSource *source)
{
  return ((Loop *) source)->pending;
}

static gboolean
loop_prepare (GSource *source, int *timeout)
{
  *timeout = -1;
  return loop_check (source);
}

static gboolean
loop_dispatch (GSource *source, GSourceFunc func, gpointer data)
{
  Loop *loop = (Loop *) source;

  g_mutex_lock (&loop->lock);
  GArray *batch = loop->incoming;
  loop->incoming = loop->running;
  loop->running = batch;
  loop->pending = FALSE;
  g_mutex_unlock (&loop->lock);

  for (guint i = 0; i < batch->len; i++)
    {
      Message *message = &g_array_index (batch, Message, i);
      message->func (message->data);
    }
  g_array_set_size (batch, 0);
  return G_SOURCE_CONTINUE;
}

static Loop *
loop_new (GMainContext *context)
{
  static GSourceFuncs funcs = {
    .prepare = loop_prepare, .check = loop_check, .dispatch = loop_dispatch
  };
  Loop *loop = (Loop *) g_source_new (&funcs, sizeof *loop);

  loop->context = context;
  loop->incoming = g_array_new (FALSE, FALSE, sizeof (Message));
  loop->running = g_array_new (FALSE, FALSE, sizeof (Message));
  if (tuned)
    g_source_attach (&loop->source, context);
  return loop;
}

static void
post (Loop *loop, GSourceFunc func, gpointer data)
{
  if (!tuned)
    {
      g_main_context_invoke (loop->context, func, data);
      return;
    }

  Message message = { func, data };
  g_mutex_lock (&loop->lock);
  g_array_append_val (loop->incoming, message);
  gboolean first = loop->incoming->len == 1;
  if (first)
    loop->pending = TRUE;
  g_mutex_unlock (&loop->lock);
  if (first)
    g_main_context_wakeup (loop->context);
}

static gpointer
worker_main (gpointer data)
{
  Loop *loop = data;

  g_main_context_push_thread_default (loop->context);
  g_main_loop_run (g_main_loop_new (loop->context, FALSE));
  return NULL;
}

/* Waiting for the workers from a plain thread; one waiter at a time */

static struct
{
  GMutex lock;
  GCond cond;
  gboolean open;
  atomic_long remaining, sum;
} latch;

static void
latch_reset (long count)
{
  latch.open = FALSE;
  latch.remaining = count;
  latch.sum = 0;
}

static gboolean
latch_add (gpointer value)
{
  latch.sum += TO_LONG (value);
  if (--latch.remaining == 0)
    {
      g_mutex_lock (&latch.lock);
      latch.open = TRUE;
      g_mutex_unlock (&latch.lock);
      g_cond_signal (&latch.cond);
    }
  return G_SOURCE_REMOVE;
}

static long
latch_wait (void)
{
  g_mutex_lock (&latch.lock);
  while (!latch.open)
    g_cond_wait (&latch.cond, &latch.lock);
  g_mutex_unlock (&latch.lock);
  return latch.sum;
}

/* Blocking jobs whose results return to the main loop */

static GThreadPool *pool;
static struct
{
  long (*func) (long);
  long total, started, finished, sum;
} jobs;

static void start_job (void);

static gboolean
job_finished (gpointer result)
{
  jobs.sum += TO_LONG (result);
  jobs.finished++;
  if (jobs.started < jobs.total)
    start_job ();
  return G_SOURCE_REMOVE;
}

static void
pool_job (gpointer data, gpointer unused)
{
  post (main_loop, job_finished, TO_POINTER (jobs.func (TO_LONG (data))));
}

static void
task_job (GTask *task, gpointer source, gpointer data, GCancellable *cancellable)
{
  g_task_return_int (task, jobs.func (TO_LONG (data)));
}

static void
task_finished (GObject *source, GAsyncResult *result, gpointer unused)
{
  job_finished (TO_POINTER (g_task_propagate_int (G_TASK (result), NULL)));
}

static void
start_job (void)
{
  gpointer data = TO_POINTER (++jobs.started);

  if (pool)
    {
      g_thread_pool_push (pool, data, NULL);
    }
  else
    {
      g_autoptr (GTask) task = g_task_new (NULL, NULL, task_finished, NULL);
      g_task_set_task_data (task, data, NULL);
      g_task_run_in_thread (task, task_job);
    }
}

static long
run_jobs (long (*func) (long), long total, long in_flight)
{
  jobs.func = func;
  jobs.total = total;
  jobs.started = jobs.finished = jobs.sum = 0;
  while (jobs.started < in_flight)
    start_job ();
  while (jobs.finished < total)
    g_main_context_iteration (NULL, TRUE);
  CHECK (jobs.sum == sum_to (total));
  return total;
}

/* Runtime workloads */

static long
spawn (void)
{
  for (int batch = 0; batch < BATCHES; batch++)
    {
      latch_reset (BATCH_SIZE);
      for (long i = 1; i <= BATCH_SIZE; i++)
        post (workers[i % WORKERS], latch_add, TO_POINTER (i));
      CHECK (latch_wait () == sum_to (BATCH_SIZE));
    }
  return BATCHES * BATCH_SIZE;
}

static gboolean
yield_step (gpointer data)
{
  long *count = data;
  return ++*count < YIELDS_PER_TASK ? G_SOURCE_CONTINUE : latch_add (TO_POINTER (*count));
}

static gboolean
start_yielders (gpointer unused)
{
  for (int i = 0; i < YIELD_TASKS / WORKERS; i++)
    {
      g_autoptr (GSource) idle = g_idle_source_new ();
      g_source_set_callback (idle, yield_step, g_new0 (long, 1), g_free);
      g_source_attach (idle, g_main_context_get_thread_default ());
    }
  return G_SOURCE_REMOVE;
}

static long
yield (void)
{
  latch_reset (YIELD_TASKS);
  for (int i = 0; i < WORKERS; i++)
    post (workers[i], start_yielders, NULL);
  CHECK (latch_wait () == YIELD_TASKS * YIELDS_PER_TASK);
  return YIELD_TASKS * YIELDS_PER_TASK;
}

static gpointer
echo (gpointer data)
{
  GAsyncQueue **queues = data;

  for (long i = 0; i < PINGPONGS; i++)
    g_async_queue_push (queues[1], g_async_queue_pop (queues[0]));
  return NULL;
}

static long
pingpong (void)
{
  g_autoptr (GAsyncQueue) ping = g_async_queue_new ();
  g_autoptr (GAsyncQueue) pong = g_async_queue_new ();
  GAsyncQueue *queues[] = { ping, pong };
  GThread *thread = g_thread_new ("echo", echo, queues);

  for (long i = 1; i <= PINGPONGS; i++)
    {
      g_async_queue_push (ping, TO_POINTER (i));
      CHECK (TO_LONG (g_async_queue_pop (pong)) == i);
    }
  g_thread_join (thread);
  return PINGPONGS;
}

/* GAsyncQueue has no bound, so mpsc uses a ring under a GMutex. */
static struct
{
  GMutex lock;
  GCond readable, writable;
  long slots[MPSC_CAPACITY];
  gulong head, tail;
} ring;

static gpointer
produce (gpointer unused)
{
  for (long i = 1; i <= MESSAGES_PER_PRODUCER; i++)
    {
      g_mutex_lock (&ring.lock);
      while (ring.tail - ring.head == MPSC_CAPACITY)
        g_cond_wait (&ring.writable, &ring.lock);
      gboolean was_empty = ring.tail == ring.head;
      ring.slots[ring.tail++ % MPSC_CAPACITY] = i;
      g_mutex_unlock (&ring.lock);
      if (was_empty)
        g_cond_signal (&ring.readable);
    }
  return NULL;
}

static long
mpsc (void)
{
  GThread *threads[PRODUCERS];
  long sum = 0;

  for (int i = 0; i < PRODUCERS; i++)
    threads[i] = g_thread_new ("producer", produce, NULL);
  for (long i = 0; i < PRODUCERS * MESSAGES_PER_PRODUCER; i++)
    {
      g_mutex_lock (&ring.lock);
      while (ring.tail == ring.head)
        g_cond_wait (&ring.readable, &ring.lock);
      sum += ring.slots[ring.head++ % MPSC_CAPACITY];
      gboolean half_empty = ring.tail - ring.head == MPSC_CAPACITY / 2;
      g_mutex_unlock (&ring.lock);
      if (half_empty)
        g_cond_broadcast (&ring.writable);
    }
  for (int i = 0; i < PRODUCERS; i++)
    g_thread_join (threads[i]);
  CHECK (sum == PRODUCERS * sum_to (MESSAGES_PER_PRODUCER));
  return PRODUCERS * MESSAGES_PER_PRODUCER;
}

static long
identity (long value)
{
  return value;
}

static long
call_worker (long value)
{
  latch_reset (1);
  post (workers[0], latch_add, TO_POINTER (value));
  return latch_wait ();
}

static long
blocking_rt (void)
{
  return run_jobs (identity, ROUND_TRIPS, 1);
}

static long
blocking_batch (void)
{
  for (int batch = 0; batch < BATCHES; batch++)
    run_jobs (identity, BATCH_SIZE, BATCH_SIZE);
  return BATCHES * BATCH_SIZE;
}

static long
block_on (void)
{
  for (long i = 1; i <= ROUND_TRIPS; i++)
    CHECK (call_worker (i) == i);
  return ROUND_TRIPS;
}

static long
bridge (void)
{
  return run_jobs (call_worker, ROUND_TRIPS, 1);
}

static long received;

static gboolean
receive (gpointer value)
{
  CHECK (TO_LONG (value) == ++received);
  return G_SOURCE_REMOVE;
}

static gpointer
post_messages (gpointer unused)
{
  for (long i = 1; i <= MAIN_MESSAGES; i++)
    post (main_loop, receive, TO_POINTER (i));
  return NULL;
}

static long
to_main (void)
{
  received = 0;
  GThread *thread = g_thread_new ("sender", post_messages, NULL);
  while (received < MAIN_MESSAGES)
    g_main_context_iteration (NULL, TRUE);
  g_thread_join (thread);
  return MAIN_MESSAGES;
}

static long
idle_mem (void)
{
  static GTask *tasks[IDLE_TASKS];
  long before = status_bytes ("VmRSS:");

  for (long i = 0; i < IDLE_TASKS; i++)
    tasks[i] = g_task_new (NULL, NULL, task_finished, NULL);
  long growth = status_bytes ("VmRSS:") - before;

  for (long i = 0; i < IDLE_TASKS; i++)
    {
      g_task_return_int (tasks[i], i + 1);
      g_object_unref (tasks[i]);
    }
  while (jobs.finished < IDLE_TASKS)
    g_main_context_iteration (NULL, TRUE);
  CHECK (jobs.sum == sum_to (IDLE_TASKS));
  return growth;
}

static gboolean
timer_fired (gpointer unused)
{
  CHECK (!"a cancelled timer fired");
  return G_SOURCE_REMOVE;
}

static void
timer_freed (gpointer count)
{
  ++*(long *) count;
}

static long
timers (void)
{
  static GSource *sources[TIMERS];
  long freed = 0;

  for (long i = 0; i < TIMERS; i++)
    {
      sources[i] = g_timeout_source_new (timer_delay_ms (i));
      g_source_set_callback (sources[i], timer_fired, &freed, timer_freed);
      g_source_attach (sources[i], NULL);
    }
  for (long i = 0; i < TIMERS; i++)
    {
      g_source_destroy (sources[i]);
      g_source_unref (sources[i]);
    }
  CHECK (freed == TIMERS);
  return TIMERS;
}

/* HTTP workloads */

static SoupSession *client;
static GUri *small_uri, *large_uri, *counted_uri;

static void
http_init (void)
{
  client = soup_session_new_with_options ("max-conns", HTTP_CONCURRENCY,
                                          "max-conns-per-host", HTTP_CONCURRENCY,
                                          "proxy-resolver", NULL, NULL);
  small_uri = g_uri_build (SOUP_HTTP_URI_FLAGS, "http", NULL, "127.0.0.1", server_port (),
                           "/small", NULL, NULL);
  large_uri = g_uri_parse_relative (small_uri, "/large", SOUP_HTTP_URI_FLAGS, NULL);
  counted_uri = g_uri_build (SOUP_HTTP_URI_FLAGS, "https", NULL, "127.0.0.1", server_tls_port (),
                             COUNTED_PATH, NULL, NULL);
}

static void
check_small (SoupMessage *message, GBytes *body)
{
  CHECK (body && g_bytes_get_size (body) == SMALL_BYTES);
  CHECK (soup_message_get_status (message) == SOUP_STATUS_OK);
}

static long
get_small (long value)
{
  g_autoptr (SoupMessage) message = soup_message_new_from_uri ("GET", small_uri);
  g_autoptr (GBytes) body = soup_session_send_and_read (client, message, NULL, NULL);

  check_small (message, body);
  return value;
}

static long
http_serial (void)
{
  for (long i = 0; i < HTTP_SERIAL_REQUESTS; i++)
    get_small (i);
  return HTTP_SERIAL_REQUESTS;
}

static void start_get (void);

static void
get_finished (GObject *source, GAsyncResult *result, gpointer data)
{
  g_autoptr (SoupMessage) message = data;
  g_autoptr (GBytes) body = soup_session_send_and_read_finish (client, result, NULL);

  check_small (message, body);
  jobs.finished++;
  if (jobs.started < HTTP_REQUESTS)
    start_get ();
}

static void
start_get (void)
{
  SoupMessage *message = soup_message_new_from_uri ("GET", small_uri);

  jobs.started++;
  soup_session_send_and_read_async (client, message, G_PRIORITY_DEFAULT, NULL, get_finished,
                                    message);
}

static long
http_64 (void)
{
  jobs.started = jobs.finished = 0;
  while (jobs.started < HTTP_CONCURRENCY)
    start_get ();
  while (jobs.finished < HTTP_REQUESTS)
    g_main_context_iteration (NULL, TRUE);
  return HTTP_REQUESTS;
}

static long
http_bridge (void)
{
  return run_jobs (get_small, HTTP_REQUESTS, HTTP_CONCURRENCY);
}

static long
http_stream (void)
{
  static char buffer[256 * 1024];
  g_autoptr (SoupMessage) message = soup_message_new_from_uri ("GET", large_uri);
  g_autoptr (GInputStream) body = soup_session_send (client, message, NULL, NULL);
  long total = 0;
  gssize count;

  CHECK (body && soup_message_get_status (message) == SOUP_STATUS_OK);
  while ((count = g_input_stream_read (body, buffer, sizeof buffer, NULL, NULL)) > 0)
    total += count;
  CHECK (count == 0 && total == LARGE_BYTES);
  return total;
}

static long
get_on_kept_connection (long value)
{
  static long n_requests;
  g_autoptr (SoupMessage) message = soup_message_new_from_uri ("GET", counted_uri);
  g_autoptr (GBytes) body = soup_session_send_and_read (client, message, NULL, NULL);
  SoupMessageHeaders *headers = soup_message_get_response_headers (message);

  check_small (message, body);
  CHECK (soup_message_get_http_version (message) == SOUP_HTTP_2_0);
  CHECK (parse_count (soup_message_headers_get_one (headers, COUNT_HEADER)) == ++n_requests);
  return value;
}

static long
https_hook (void)
{
  return run_jobs (get_on_kept_connection, 1, 1);
}

int
main (int argc, char **argv)
{
  static const Workload plain_workloads[] = {
    { "spawn", spawn }, { "yield", yield }, { "pingpong", pingpong }, { "mpsc", mpsc }, { "blocking_rt", blocking_rt }, { "blocking_batch", blocking_batch }, { "block_on", block_on }, { "bridge", bridge }, { "to_main", to_main }, { "idle_mem", idle_mem }, { "timers", timers }, { "http_serial", http_serial }, { "http_64", http_64 }, { "http_bridge", http_bridge }, { "http_stream", http_stream }, { "https_hook", https_hook }, { 0 }
  };
  static const Workload tuned_workloads[] = {
    { "spawn", spawn }, { "blocking_rt", blocking_rt }, { "blocking_batch", blocking_batch }, { "block_on", block_on }, { "bridge", bridge }, { "to_main", to_main }, { 0 }
  };

  CHECK (argc >= 2);
  tuned = argc > 2 && g_str_equal (argv[2], "tuned");

  /* Owning the context stops g_main_context_invoke() from running callbacks
   * on the calling thread between iterations. */
  CHECK (g_main_context_acquire (NULL));
  main_loop = loop_new (g_main_context_default ());
  for (int i = 0; i < WORKERS; i++)
    {
      workers[i] = loop_new (g_main_context_new ());
      g_thread_unref (g_thread_new ("worker", worker_main, workers[i]));
    }
  /* GTask's own pool cannot be sized, and starts with too few for http_bridge. */
  if (tuned || g_str_equal (argv[1], "http_bridge"))
    pool = g_thread_pool_new (pool_job, NULL, pool_threads (argv[1]), TRUE, NULL);
  if (g_str_has_prefix (argv[1], "http"))
    http_init ();

  return bench_run (argv[1], tuned ? tuned_workloads : plain_workloads);
}
