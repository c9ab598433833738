/* SPDX-License-Identifier: MIT */

#include "bridge/http/engine/ferry-http-curl-private.h"

#include "runtime/ferry-runtime-private.h"

#include <curl/curl.h>
#include <stdlib.h>

/* No call waits for the network. The slowest loads the certificates of the authorities. */
#define MAX_EXIT_DELAY_MS 2000

#define ENDED (1u << 31)

static CURLcode init_result;
static atomic_uint state; /* ENDED, and the number of calls under way; a futex */

static FerryLock abandoned_lock;
static GSList *abandoned;

static void
end_at_exit (void)
{
  gint64 deadline = ferry_deadline_after (g_get_monotonic_time (), MAX_EXIT_DELAY_MS);
  guint seen = atomic_fetch_or (&state, ENDED) | ENDED;

  while (seen != ENDED && !ferry_process_is_forked () && ferry_futex_wait (&state, seen, deadline))
    seen = atomic_load (&state);
}

/* It is never undone: the host may use libcurl too, and resolver threads may still run. */
static void
init_once (void)
{
  init_result = curl_global_init (CURL_GLOBAL_DEFAULT);
  if (init_result == CURLE_OK && atexit (end_at_exit) != 0)
    init_result = CURLE_OUT_OF_MEMORY;
}

gboolean
ferry_http_curl_init (GError **error)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;

  pthread_once (&once, init_once);
  if (init_result != CURLE_OK)
    g_set_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES, _ ("Cannot start libcurl: %s"), curl_easy_strerror (init_result));

  return init_result == CURLE_OK;
}

gboolean
ferry_http_curl_enter (void)
{
  if ((atomic_fetch_add (&state, 1) & ENDED) == 0)
    return TRUE;

  ferry_http_curl_leave ();
  return FALSE;
}

void
ferry_http_curl_leave (void)
{
  if (atomic_fetch_sub (&state, 1) == ENDED + 1)
    ferry_futex_wake (&state, 1);
}

gboolean
ferry_http_curl_has_ended (void)
{
  return (atomic_load (&state) & ENDED) != 0;
}

void
ferry_http_curl_free (GDestroyNotify cleanup,
                      gpointer handle)
{
  if (ferry_http_curl_enter ())
    {
      cleanup (handle);
      ferry_http_curl_leave ();
      return;
    }

  ferry_lock (&abandoned_lock);
  abandoned = g_slist_prepend (abandoned, handle);
  ferry_unlock (&abandoned_lock);
}
