/* SPDX-License-Identifier: MIT */

/* The GTK example's search, the end of its window, and its painting under load. */

#include "tests/examples/gtk-rig.h"

#define N_REQUESTS 500
#define N_FRAMES 20
#define N_FLOODERS 200

static GtkWindow *window; /* cleared when it is disposed */
static guint n_callbacks, n_freed;

static void
open_window (const char *assumption)
{
  server_start (assumption);
  app_start ();
  show_page ("search");
  n_callbacks = n_freed = 0;
  g_set_weak_pointer (&window, app_get_window ());
}

static void
close_window (void)
{
  gtk_window_close (window);
  assert_null (window);
}

static gboolean
results_are (const char *expected)
{
  return labels_are (find ("results"), "name", expected);
}

static gboolean
answer_is (const char *expected)
{
  return label_is ("answer", expected);
}

static void
test_shows_results_thumbnails_and_an_answer (void **state)
{
  open_window ("/answer?pace=0");
  type ("north atl");
  WAIT_UNTIL (results_are ("Faroe Islands;") && count_pictures (find ("results")) == 1);
  WAIT_UNTIL (answer_is ("Faroe Islands: eighteen steep islands in the North Atlantic. "
                         "Razorbill: a black and white auk of the North Atlantic."));
  WAIT_UNTIL (!gtk_widget_get_sensitive (find ("stop_button")));
}

static void
test_each_key_supersedes_the_last_search (void **state)
{
  open_window ("/search?delay=600000");
  type ("a");
  child_expect_count (stage.server, "GET /search/islands?q=a", 1);
  type ("a&b é");
  child_expect_count (stage.server, "gone /search/islands?q=a", 1);
  child_expect_count (stage.server, "GET /search/islands?q=a%26b%20%C3%A9", 1);
}

static void
test_thumbnails_come_a_few_at_a_time_and_go_with_their_rows (void **state)
{
  open_window ("/thumbnail?delay=600000");
  server_expect ("GET /thumbnail/", 4);

  /* A whole search later, no fifth has begun. */
  type ("nothing");
  child_expect (stage.server, "GET /search/islands?q=nothing");
  assert_int_equal (child_count_lines (stage.server, "GET /thumbnail/"), 4);

  server_expect ("gone /thumbnail/", 4);
  assert_true (results_are (""));
  type ("skye");
  child_expect (stage.server, "GET /thumbnail/Skye");
}

static void
test_stop_ends_the_answer_and_keeps_its_text (void **state)
{
  open_window ("/answer?pace=0&stall-after=3");
  type ("skye");
  WAIT_UNTIL (answer_is ("Skye: the largest"));

  assert_true (gtk_widget_get_sensitive (find ("stop_button")));
  click (find ("stop_button"));
  child_expect (stage.server, "gone /answer");
  assert_true (answer_is ("Skye: the largest"));
  assert_false (gtk_widget_get_sensitive (find ("stop_button")));
}

static void
test_switches_unload_and_load_plugins_mid_request (void **state)
{
  open_window ("/answer?pace=0&stall-after=1");
  type ("north atl");
  WAIT_UNTIL (answer_is ("Faroe") && results_are ("Faroe Islands;"));

  flip_switch ("guide");
  flip_switch ("islands");
  child_expect (stage.server, "gone /answer");
  WAIT_UNTIL (results_are ("") && !gtk_widget_get_visible (find ("answer_card")));

  /* Off and on again, before the unload can have finished. */
  flip_switch ("islands");
  flip_switch ("islands");
  flip_switch ("islands");
  WAIT_UNTIL (results_are ("Faroe Islands;"));
}

static void
test_a_failed_plugin_gets_a_row (void **state)
{
  open_window ("");
  server_stop ();
  type ("skye");
  WAIT_UNTIL (results_are ("Islands failed;") && answer_is ("*127.0.0.1*"));
  assert_false (gtk_widget_get_sensitive (find ("stop_button")));
}

static void
count_callback (gpointer value,
                const GError *error,
                gpointer data)
{
  n_callbacks++;
  g_clear_object (&value);
}

static void
count_free (gpointer data)
{
  n_freed++;
}

static void
test_no_callback_runs_after_the_window_closes (void **state)
{
  g_autofree char *page = g_strconcat (stage.url, "/page/1", NULL);
  g_autofree char *stall = g_strconcat (stage.url, "/stall", NULL);
  g_autoptr (FerryFuture) arrived = NULL;
  FerryHandle *handle;

  open_window ("");
  handle = ferry_handle_for_object (window);
  ferry_deliver (handle, ferry_http_get (handle, page), count_callback, NULL, count_free);
  ferry_deliver (handle, ferry_http_get (handle, stall), count_callback, NULL, count_free);
  child_expect (stage.server, "GET /stall");
  ITERATE_UNTIL (n_callbacks == 1);

  /* One request stalls, and another has arrived but is not yet delivered. */
  arrived = ferry_http_get (handle, page);
  ferry_deliver (handle, ferry_future_ref (arrived), count_callback, NULL, count_free);
  while (!ferry_future_is_done (arrived))
    g_thread_yield ();

  close_window ();
  child_expect (stage.server, "gone /stall");
  ITERATE_UNTIL (n_freed == 3);
  assert_int_equal (n_callbacks, 1);
}

static void
test_closing_the_window_ends_its_own_requests (void **state)
{
  open_window ("/?delay=600000");
  type ("skye");
  child_expect_count (stage.server, "q=skye", 2);

  close_window ();
  child_expect_count (stage.server, "gone /answer?q=skye", 1);
  child_expect_count (stage.server, "gone /search/islands?q=skye", 1);
}

static void
test_closing_ends_the_requests_of_a_window_that_is_kept (void **state)
{
  g_autoptr (GtkWindow) kept = NULL;

  /* The account gets its token before the server begins to stall. */
  open_window ("");
  WAIT_UNTIL (label_is ("live_state", "Live"));
  flip_switch ("weather");
  WAIT_UNTIL (labels_are (find ("plugin_cards"), NULL, ""));
  server_start ("/?delay=600000");

  flip_switch ("weather");
  click (find ("chart_button"));
  type ("skye");
  child_expect_count (stage.server, "q=skye", 2);
  child_expect_count (stage.server, "GET /chart", 1);
  child_expect_count (stage.server, "GET /weather", 1);

  kept = g_object_ref (window);
  gtk_window_close (window);
  child_expect_count (stage.server, "gone /answer?q=skye", 1);
  child_expect_count (stage.server, "gone /search/islands?q=skye", 1);
  child_expect_count (stage.server, "gone /chart", 1);
  child_expect_count (stage.server, "gone /weather", 1);
  assert_ptr_equal (window, kept);
}

static FerryPlugin *
fetch_title (const char *path)
{
  FerryPluginHost *host = search_app_get_host (app);
  FerryPlugin *plugin = ferry_plugin_host_open (host, PLUGIN_DIR "/libwindow-title.so", NULL);

  ferry_plugin_set_isolation (plugin, FERRY_ISOLATION_NONE);
  assert_true (ferry_plugin_host_load_plugin (host, plugin, NULL));
  ferry_future_unref (ferry_plugin_call (plugin, "fetch-title", g_variant_new_printf ("%s%s", stage.url, path)));
  g_object_unref (plugin);

  return plugin;
}

static void
test_request_of_a_plugin_ends_with_it_or_the_window (void **state)
{
  FerryPlugin *plugin;

  open_window ("");
  fetch_title ("/bytes/5");
  WAIT_UNTIL (g_strcmp0 (gtk_window_get_title (window), "abcde") == 0);

  plugin = fetch_title ("/stall?n=1");
  child_expect (stage.server, "GET /stall?n=1");
  ferry_future_unref (ferry_plugin_host_unload (search_app_get_host (app), plugin));
  child_expect (stage.server, "gone /stall?n=1");

  fetch_title ("/stall?n=2");
  child_expect (stage.server, "GET /stall?n=2");
  assert_string_equal (gtk_window_get_title (window), "abcde");
  close_window ();
  child_expect (stage.server, "gone /stall?n=2");
}

static void
test_paints_with_500_requests_in_flight (void **state)
{
  g_autofree char *url = g_strconcat (stage.url, "/stall", NULL);
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (NULL);
  FerryHandle *handle;

  open_window ("");
  handle = ferry_handle_for_object (window);
  ferry_http_client_set_limits (client, N_REQUESTS, N_REQUESTS);
  for (int i = 0; i < N_REQUESTS; i++)
    ferry_deliver (handle, ferry_http_send (handle, client, request), count_callback, NULL, count_free);

  child_expect_count (stage.server, "GET /stall", N_REQUESTS);
  type ("skye");
  WAIT_UNTIL (results_are ("Skye;") && count_pictures (find ("results")) == 1);
  assert_paints (N_FRAMES);
  assert_int_equal (ferry_http_get_counter (NULL, client, FERRY_HTTP_COUNTER_IN_FLIGHT), N_REQUESTS);

  close_window ();
  child_expect_count (stage.server, "gone /stall", N_REQUESTS);
  ITERATE_UNTIL (n_freed == N_REQUESTS);
  assert_int_equal (n_callbacks, 0);
}

/* Each flood feeds itself on the main thread, so it has no gap and ends only with the window. */

static void
deliver_again (gpointer value,
               const GError *error,
               gpointer data)
{
  FerryFuture *future;

  n_callbacks++;
  ferry_promise_resolve (ferry_promise_new (NULL, NULL, &future), NULL);
  ferry_deliver (ferry_handle_for_object (window), future, deliver_again, NULL, NULL);
}

static void
send_again (gpointer item,
            gpointer sender)
{
  n_callbacks++;
  g_assert_true (ferry_sender_try_send (sender, item, NULL));
}

static gpointer
yield_forever (gpointer data,
               GError **error)
{
  while (ferry_yield (error))
    n_callbacks++;

  return NULL;
}

static gpointer
spawn_again (gpointer data,
             GError **error)
{
  n_callbacks++;
  ferry_future_unref (ferry_spawn_local (NULL, spawn_again, NULL, NULL, NULL));
  return NULL;
}

static void
assert_paints_under_flood (void)
{
  guint before;

  assert_paints (N_FRAMES);

  /* The flood has not died down. */
  before = n_callbacks;
  ITERATE_UNTIL (n_callbacks - before > 2 * N_FLOODERS);
}

static void
test_paints_under_a_flood_of_deliveries (void **state)
{
  FerrySender *sender;
  FerryReceiver *receiver;

  open_window ("");
  ferry_channel_new (FERRY_CHANNEL_UNBOUNDED, NULL, &sender, &receiver);
  ferry_future_unref (ferry_deliver_each (ferry_handle_for_object (window), receiver, send_again, sender,
                                          (GDestroyNotify) ferry_sender_unref));
  for (int i = 0; i < N_FLOODERS; i++)
    {
      deliver_again (NULL, NULL, NULL);
      send_again (NULL, sender);
    }

  assert_paints_under_flood ();
}

static void
test_paints_under_a_flood_of_local_tasks (void **state)
{
  FerryHandle *handle;

  open_window ("");
  handle = ferry_handle_for_object (window);
  for (int i = 0; i < N_FLOODERS; i++)
    {
      ferry_future_unref (ferry_spawn_local (handle, yield_forever, NULL, count_free, NULL));
      ferry_future_unref (ferry_spawn_local (handle, spawn_again, NULL, NULL, NULL));
    }

  assert_paints_under_flood ();
  close_window ();
  ITERATE_UNTIL (n_freed == N_FLOODERS);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    APP_TEST (test_shows_results_thumbnails_and_an_answer),
    APP_TEST (test_each_key_supersedes_the_last_search),
    APP_TEST (test_thumbnails_come_a_few_at_a_time_and_go_with_their_rows),
    APP_TEST (test_stop_ends_the_answer_and_keeps_its_text),
    APP_TEST (test_switches_unload_and_load_plugins_mid_request),
    APP_TEST (test_a_failed_plugin_gets_a_row),
    APP_TEST (test_no_callback_runs_after_the_window_closes),
    APP_TEST (test_closing_the_window_ends_its_own_requests),
    APP_TEST (test_closing_ends_the_requests_of_a_window_that_is_kept),
    APP_TEST (test_request_of_a_plugin_ends_with_it_or_the_window),
    APP_TEST (test_paints_with_500_requests_in_flight),
    APP_TEST (test_paints_under_a_flood_of_deliveries),
    APP_TEST (test_paints_under_a_flood_of_local_tasks),
  };

  rig_init ();
  return cmocka_run_group_tests (tests, NULL, NULL);
}
