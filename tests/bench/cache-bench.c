/* SPDX-License-Identifier: MIT */

/* Ferry's disk cache and libsoup's, each used from a main loop, which is the only way that SoupCache works.
 *
 * Usage: cache-bench ferry|soup fill|hit|first FOLDER ENTRIES */

#include <ferry.h>
#include <libsoup/soup.h>

#include "tests/bench/bench.h"

#define MAX_BYTES (1 << 30)

static FerryHttpClient *client;
static SoupSession *session;
static SoupCache *soup_cache;
static double started_at;

static void
open_cache (const char *name,
            const char *folder)
{
  if (g_str_equal (name, "ferry"))
    {
      client = ferry_http_client_new (NULL);
      ferry_http_client_set_cache (client, folder, MAX_BYTES);
      return;
    }

  session = soup_session_new_with_options ("proxy-resolver", NULL, NULL);
  soup_cache = soup_cache_new (folder, SOUP_CACHE_SINGLE_USER);
  soup_cache_set_max_size (soup_cache, MAX_BYTES);
  soup_cache_load (soup_cache);
  soup_session_add_feature (session, SOUP_SESSION_FEATURE (soup_cache));
}

static void
store_result (GObject *source,
              GAsyncResult *result,
              gpointer data)
{
  *(GAsyncResult **) data = g_object_ref (result);
}

static void
wait_for (GAsyncResult **result)
{
  while (*result == NULL)
    g_main_context_iteration (NULL, TRUE);
}

/* The server stamps each reply with its time, so one that is older than this process came from the cache. */
static gboolean
is_hit (GBytes *body,
        const char *stamp)
{
  CHECK (body != NULL && g_bytes_get_size (body) == SMALL_BYTES && stamp != NULL);
  return g_ascii_strtod (stamp, NULL) < started_at;
}

static gboolean
get_with_ferry (const char *url)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);
  g_autoptr (FerryHttpResponse) response = NULL;
  g_autoptr (GAsyncResult) result = NULL;

  ferry_http_client_send_async (client, request, NULL, store_result, &result);
  wait_for (&result);
  response = ferry_http_client_send_finish (client, result, NULL);
  CHECK (response != NULL);
  return is_hit (ferry_http_response_get_body (response), ferry_http_response_get_header (response, "Stamp"));
}

static gboolean
get_with_soup (const char *url)
{
  g_autoptr (SoupMessage) message = soup_message_new ("GET", url);
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (GBytes) body = NULL;

  soup_session_send_and_read_async (session, message, G_PRIORITY_DEFAULT, NULL, store_result, &result);
  wait_for (&result);
  body = soup_session_send_and_read_finish (session, result, NULL);
  return is_hit (body, soup_message_headers_get_one (soup_message_get_response_headers (message), "Stamp"));
}

static gboolean
get (int index)
{
  g_autofree char *url = g_strdup_printf ("http://127.0.0.1:%d/cached/%d", server_port (), index);

  return client != NULL ? get_with_ferry (url) : get_with_soup (url);
}

static int n_entries;

static long
hit_some (void)
{
  for (int i = 0; i < 10; i++)
    CHECK (get (g_random_int_range (0, n_entries)));

  return 10;
}

int
main (int argc,
      char **argv)
{
  long start = now_ns ();

  CHECK (argc == 5);
  started_at = (double) g_get_real_time () / G_USEC_PER_SEC - 0.01;
  n_entries = (int) strtol (argv[4], NULL, 10);
  open_cache (argv[1], argv[3]);

  if (g_str_equal (argv[2], "fill"))
    {
      for (int i = 0; i < n_entries; i++)
        get (i);
      if (soup_cache != NULL)
        {
          soup_cache_flush (soup_cache);
          soup_cache_dump (soup_cache);
        }
    }
  else if (g_str_equal (argv[2], "hit"))
    printf ("%.1f\n", cost_per_operation (hit_some).wall / 1e3);
  else
    {
      CHECK (get (n_entries / 2));
      printf ("%.1f\n", (double) (now_ns () - start) / 1e3);
    }

  return EXIT_SUCCESS;
}
