/* SPDX-License-Identifier: MIT */

/* exit() neither hangs nor crashes, whoever calls it and whatever is in flight. */

#include "tests/runtime/child.h"
#include "tests/support/servers/servers.h"

#include <unistd.h>

#define N_CHILDREN 2
#define N_FETCHERS 4

static const char *url;
static const char *ca_file;
static Event fetched;
static Place exit_place;

int __lsan_is_turned_off (void);
const char *__tsan_default_options (void);

/* From a local task's stack LeakSanitizer cannot see the main thread's own, and what cmocka keeps there. */
int
__lsan_is_turned_off (void)
{
  return exit_place == IN_LOCAL_TASK;
}

/* linger() does this, for less than ThreadSanitizer's whole second. */
const char *
__tsan_default_options (void)
{
  return "atexit_sleep_ms=0";
}

static gpointer
churn (gpointer data,
       GError **error)
{
  for (;;)
    for (const SpawnFunc *spawn = all_spawns; *spawn != NULL; spawn++)
      ferry_await ((*spawn) (NULL, return_data, SUCCESS, NULL, NULL), NULL);

  return NULL;
}

/* Each request makes a connection of its own, so that a handshake is nearly always under way. */
static gpointer
fetch_for_ever (gpointer client,
                GError **error)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);

  ferry_http_request_set_header (request, "Connection", "close", NULL);
  for (;;)
    {
      g_autoptr (FerryHttpResponse) response = ferry_await (ferry_http_send (NULL, client, request), NULL);

      if (response != NULL)
        event_signal (&fetched);
    }

  return NULL;
}

static gpointer
call_exit (gpointer data,
           GError **error)
{
  exit (CHILD_PASSED);
}

/* Runs after the libraries' own handlers, and gives other threads time to trip over what those have freed. */
static void
linger (void)
{
  g_usleep (20 * G_TIME_SPAN_MILLISECOND);
}

static void
exit_amid_work (void)
{
  FerryHttpClient *client;

  g_assert_cmpint (atexit (linger), ==, 0);
  client = ferry_http_client_new (NULL);
  ferry_http_client_set_ca_file (client, ca_file);
  ferry_http_client_set_allow_http2 (client, FALSE);

  ferry_future_unref (start_task (NULL, churn, NULL));
  for (guint i = 0; i < N_FETCHERS; i++)
    ferry_future_unref (start_task (NULL, fetch_for_ever, client));

  iterate_until (fetched.count > 0);
  run_in (exit_place, NULL, call_exit, NULL, NULL);
}

static void
fetch_too_late (void)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (ferry_await (ferry_http_get (NULL, url), &error));
  g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
}

static void
exit_at_once (void)
{
  g_assert_cmpint (atexit (linger), ==, 0);
  g_assert_cmpint (atexit (fetch_too_late), ==, 0);
  ferry_future_unref (ferry_http_get (NULL, url));
  exit (CHILD_PASSED);
}

static void
exit_right_after_the_first_request_is_clean_and_later_ones_fail (void **state)
{
  url = nginx_url (NGINX_HTTPS, "/hello");
  for (guint i = 0; i < N_CHILDREN; i++)
    assert_child_passes (exit_at_once);
}

static void
exit_from_anywhere_is_clean (void **state)
{
  url = nginx_url (NGINX_HTTPS, "/hello");
  ca_file = nginx_file ("server.pem");

  for (exit_place = IN_TASK; exit_place <= IN_MAIN_LOOP; exit_place++)
    for (guint i = 0; i < N_CHILDREN; i++)
      assert_child_passes (exit_amid_work);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (exit_from_anywhere_is_clean),
    TEST (exit_right_after_the_first_request_is_clean_and_later_ones_fail),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
