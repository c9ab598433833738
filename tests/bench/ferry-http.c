/* SPDX-License-Identifier: MIT */

/* The HTTP workloads, through the runtime's shared client. */

#include "tests/bench/ferry-bench.h"

/* Of the call of run_fetchers() that is under way. */
static const char *fetched_url;
static CheckFunc check_fetched;

static char *
make_url (const char *path)
{
  return g_strdup_printf ("http://127.0.0.1:%d%s", server_port (), path);
}

static const char *
get_small_url (void)
{
  static char *url;

  if (g_once_init_enter (&url))
    g_once_init_leave (&url, make_url ("/small"));

  return url;
}

static void
check_small (FerryHttpResponse *response)
{
  CHECK (response != NULL && ferry_http_response_get_status (response) == 200);
  CHECK (g_bytes_get_size (ferry_http_response_get_body (response)) == SMALL_BYTES);
}

static gpointer
block_on_small (gpointer data,
                GError **error)
{
  g_autoptr (FerryHttpResponse) response = ferry_block_on (handle, ferry_http_get (handle, get_small_url ()), error);

  check_small (response);
  return data;
}

static long
http_serial (void)
{
  for (long i = 0; i < HTTP_SERIAL_REQUESTS; i++)
    block_on_small (NULL, NULL);

  return HTTP_SERIAL_REQUESTS;
}

static gpointer
fetch_share (gpointer data,
             GError **error)
{
  long count = 0;

  for (; count < HTTP_REQUESTS / HTTP_CONCURRENCY; count++)
    {
      g_autoptr (FerryHttpResponse) response = ferry_await (ferry_http_get (handle, fetched_url), error);

      check_fetched (response);
    }

  return TO_POINTER (count);
}

static gpointer
spawn_fetchers (gpointer data,
                GError **error)
{
  return TO_POINTER (spawn_and_sum (fetch_share, HTTP_CONCURRENCY));
}

long
run_fetchers (const char *url,
              CheckFunc check)
{
  fetched_url = url;
  check_fetched = check;
  CHECK (run_task (spawn_fetchers, 0) == HTTP_REQUESTS);
  return HTTP_REQUESTS;
}

static long
http_64 (void)
{
  return run_fetchers (get_small_url (), check_small);
}

static long
http_bridge (void)
{
  return run_jobs (block_on_small, HTTP_REQUESTS, HTTP_CONCURRENCY);
}

static long
http_stream (void)
{
  g_autofree char *url = make_url (LARGE_PATH);
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);
  g_autoptr (FerryHttpResponse) response = ferry_block_on (handle, ferry_http_open (handle, NULL, request), NULL);
  GError *error = NULL;
  GBytes *chunk;
  long total = 0;

  CHECK (response != NULL);
  while ((chunk = ferry_http_response_read (response, &error)) != NULL)
    {
      total += (long) g_bytes_get_size (chunk);
      g_bytes_unref (chunk);
    }

  CHECK (error == NULL && total == LARGE_BYTES);
  return total;
}

const Workload http_workloads[] = {
  { "http_serial", http_serial },
  { "http_64", http_64 },
  { "http_bridge", http_bridge },
  { "http_stream", http_stream },
  { NULL },
};
