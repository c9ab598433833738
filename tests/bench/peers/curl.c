/* SPDX-License-Identifier: MIT */

/* Raw libcurl.  Usage: curl WORKLOAD easy|multi
 *
 * easy:  each thread calls curl_easy_perform() on a handle and a connection of
 *        its own; nothing is shared and nothing changes thread.
 * multi: one thread drives curl_multi_socket_action() from epoll; synchronous
 *        callers hand it their transfer and sleep until it is done. */
#include "tests/bench/peers/curl-transfer.h"

#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

static bool use_multi;

/* A locked FIFO.  No workload has more than HTTP_CONCURRENCY items in one. */

typedef struct
{
  pthread_mutex_t lock;
  void *items[HTTP_CONCURRENCY];
  unsigned head, tail;
} Queue;

/* Returns whether the queue was empty. */
static bool
queue_push (Queue *queue, void *item)
{
  pthread_mutex_lock (&queue->lock);
  bool was_empty = queue->head == queue->tail;
  queue->items[queue->tail++ % HTTP_CONCURRENCY] = item;
  pthread_mutex_unlock (&queue->lock);
  return was_empty;
}

static void *
queue_pop (Queue *queue)
{
  pthread_mutex_lock (&queue->lock);
  void *item = queue->head == queue->tail ? NULL : queue->items[queue->head++ % HTTP_CONCURRENCY];
  pthread_mutex_unlock (&queue->lock);
  return item;
}

/* The multi handle and its epoll loop */

static struct
{
  CURLM *multi;
  int epoll, wake;
  long deadline_ns; /* -1: none */
  Queue submitted;
} driver = { .deadline_ns = -1, .submitted.lock = PTHREAD_MUTEX_INITIALIZER };

static int
watch_socket (CURL *easy, curl_socket_t fd, int what, void *data, void *known)
{
  struct epoll_event event = {
    .events = (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0),
    .data.fd = fd
  };

  if (what == CURL_POLL_REMOVE)
    {
      epoll_ctl (driver.epoll, EPOLL_CTL_DEL, fd, NULL);
    }
  else
    {
      CHECK (epoll_ctl (driver.epoll, known ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd, &event) == 0);
      curl_multi_assign (driver.multi, fd, &driver);
    }
  return 0;
}

static int
set_timer (CURLM *multi, long timeout_ms, void *data)
{
  driver.deadline_ns = timeout_ms < 0 ? -1 : now_ns () + timeout_ms * 1000000;
  return 0;
}

static void
driver_init (void)
{
  driver.multi = curl_multi_init ();
  driver.epoll = epoll_create1 (0);
  driver.wake = eventfd (0, 0);
  /* Edge-triggered, so the counter never needs reading. */
  struct epoll_event event = { .events = EPOLLIN | EPOLLET, .data.fd = driver.wake };
  CHECK (epoll_ctl (driver.epoll, EPOLL_CTL_ADD, driver.wake, &event) == 0);
  curl_multi_setopt (driver.multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
  curl_multi_setopt (driver.multi, CURLMOPT_TIMERFUNCTION, set_timer);
  curl_multi_setopt (driver.multi, CURLMOPT_MAXCONNECTS, (long) HTTP_CONCURRENCY);
}

static void
driver_add (Transfer *transfer)
{
  CHECK (curl_multi_add_handle (driver.multi, transfer->easy) == CURLM_OK);
}

static void
driver_iterate (void (*finished) (Transfer *))
{
  struct epoll_event events[HTTP_CONCURRENCY + 1];
  int timeout_ms = -1, count = 0, unused;

  if (driver.deadline_ns >= 0)
    {
      long left = driver.deadline_ns - now_ns ();
      timeout_ms = left > 0 ? (left + 999999) / 1000000 : 0;
    }
  if (timeout_ms != 0)
    count = epoll_wait (driver.epoll, events, HTTP_CONCURRENCY + 1, timeout_ms);
  if (count == 0)
    {
      driver.deadline_ns = -1;
      curl_multi_socket_action (driver.multi, CURL_SOCKET_TIMEOUT, 0, &unused);
    }

  for (int i = 0; i < count; i++)
    {
      if (events[i].data.fd == driver.wake)
        {
          for (Transfer *transfer; (transfer = queue_pop (&driver.submitted));)
            driver_add (transfer);
        }
      else
        {
          int ready = (events[i].events & EPOLLIN ? CURL_CSELECT_IN : 0) |
                      (events[i].events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
                      (events[i].events & EPOLLERR ? CURL_CSELECT_ERR : 0);
          curl_multi_socket_action (driver.multi, events[i].data.fd, ready, &unused);
        }
    }

  for (CURLMsg *message; (message = curl_multi_info_read (driver.multi, &unused));)
    {
      Transfer *transfer;
      curl_easy_getinfo (message->easy_handle, CURLINFO_PRIVATE, &transfer);
      transfer_verify (transfer, message->data.result);
      curl_multi_remove_handle (driver.multi, transfer->easy);
      finished (transfer);
    }
}

static void
wake_caller (Transfer *transfer)
{
  sem_post (&transfer->done);
}

static void *
driver_main (void *unused)
{
  for (;;)
    driver_iterate (wake_caller);
  return NULL;
}

static void
perform (Transfer *transfer)
{
  if (use_multi)
    {
      if (queue_push (&driver.submitted, transfer))
        eventfd_write (driver.wake, 1);
      CHECK (sem_wait (&transfer->done) == 0);
    }
  else
    {
      transfer_verify (transfer, curl_easy_perform (transfer->easy));
    }
}

/* Workloads */

static Transfer *transfers[HTTP_CONCURRENCY];

static long
http_serial (void)
{
  for (long i = 0; i < HTTP_SERIAL_REQUESTS; i++)
    perform (transfers[0]);
  return HTTP_SERIAL_REQUESTS;
}

static void *
perform_share (void *transfer)
{
  for (long i = 0; i < HTTP_REQUESTS / HTTP_CONCURRENCY; i++)
    perform (transfer);
  return NULL;
}

static long
http_64_easy (void)
{
  pthread_t threads[HTTP_CONCURRENCY];

  for (int i = 0; i < HTTP_CONCURRENCY; i++)
    CHECK (pthread_create (&threads[i], NULL, perform_share, transfers[i]) == 0);
  for (int i = 0; i < HTTP_CONCURRENCY; i++)
    pthread_join (threads[i], NULL);
  return HTTP_REQUESTS;
}

static long completed;

static void
restart (Transfer *transfer)
{
  if (++completed + HTTP_CONCURRENCY <= HTTP_REQUESTS)
    driver_add (transfer);
}

static long
http_64_multi (void)
{
  completed = 0;
  for (int i = 0; i < HTTP_CONCURRENCY; i++)
    driver_add (transfers[i]);
  while (completed < HTTP_REQUESTS)
    driver_iterate (restart);
  return HTTP_REQUESTS;
}

static struct
{
  sem_t jobs;
  Queue results;
  int wake;
} pool = { .results.lock = PTHREAD_MUTEX_INITIALIZER };

static void *
pool_main (void *transfer)
{
  while (sem_wait (&pool.jobs) == 0)
    {
      perform (transfer);
      if (queue_push (&pool.results, transfer))
        eventfd_write (pool.wake, 1);
    }
  return NULL;
}

static long
http_bridge (void)
{
  struct pollfd wake = { .fd = pool.wake, .events = POLLIN };
  eventfd_t unused;

  for (int i = 0; i < HTTP_CONCURRENCY; i++)
    sem_post (&pool.jobs);
  for (completed = 0; completed < HTTP_REQUESTS;)
    {
      CHECK (poll (&wake, 1, -1) == 1 && eventfd_read (pool.wake, &unused) == 0);
      while (queue_pop (&pool.results))
        if (++completed + HTTP_CONCURRENCY <= HTTP_REQUESTS)
          sem_post (&pool.jobs);
    }
  return HTTP_REQUESTS;
}

/* The write callback is the reader, so this is for the easy variant only. */
static long
http_stream (void)
{
  perform (transfers[0]);
  return LARGE_BYTES;
}

/* The handle is kept, and with it the connection and the authorities. */
static long
get_with_new_handle (void)
{
  static Transfer *kept[1 + MORE_CLIENTS];
  static int n_kept;
  Transfer *transfer = kept[n_kept++] = transfer_new (true, COUNTED_PATH, SMALL_BYTES);

  perform (transfer);
  CHECK (transfer_get_count (transfer) == 1);
  return 1;
}

int
main (int argc, char **argv)
{
  static const Workload easy_workloads[] = {
    { "http_serial", http_serial }, { "http_64", http_64_easy }, { "http_bridge", http_bridge }, { "http_stream", http_stream }, { "https_first", get_with_new_handle }, { "https_clients", get_with_new_handle }, { 0 }
  };
  static const Workload multi_workloads[] = {
    { "http_serial", http_serial }, { "http_64", http_64_multi }, { "http_bridge", http_bridge }, { "h2_64", http_64_multi }, { 0 }
  };
  pthread_t thread;

  CHECK (argc >= 2);
  const char *name = argv[1];
  bool h2 = strcmp (name, "h2_64") == 0;
  if (strncmp (name, "http", 4) != 0 && !h2)
    return EXIT_UNSUPPORTED;
  use_multi = argc > 2 && strcmp (argv[2], "multi") == 0;
  program_stopwatch ();
  CHECK (curl_global_init (CURL_GLOBAL_DEFAULT) == CURLE_OK);

  if (strncmp (name, "http_stream", 11) == 0)
    transfers[0] = transfer_new (false, "/large", LARGE_BYTES);
  else if (strncmp (name, "https_", 6) != 0)
    for (int i = 0; i < HTTP_CONCURRENCY; i++)
      transfers[i] = transfer_new (h2, "/small", SMALL_BYTES);

  /* Transfers that start together would otherwise open a connection each. */
  for (int i = 0; h2 && i < HTTP_CONCURRENCY; i++)
    curl_easy_setopt (transfers[i]->easy, CURLOPT_PIPEWAIT, 1L);

  if (use_multi)
    {
      driver_init ();
      if (strcmp (name, "http_64") != 0 && !h2)
        CHECK (pthread_create (&thread, NULL, driver_main, NULL) == 0);
    }
  if (strcmp (name, "http_bridge") == 0)
    {
      sem_init (&pool.jobs, 0, 0);
      pool.wake = eventfd (0, 0);
      for (int i = 0; i < HTTP_CONCURRENCY; i++)
        CHECK (pthread_create (&thread, NULL, pool_main, transfers[i]) == 0);
    }

  return bench_run (name, use_multi ? multi_workloads : easy_workloads);
}
