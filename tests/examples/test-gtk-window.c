/* SPDX-License-Identifier: MIT */

/* Opens the GTK example's window in this process, and works its widgets. */

#include "examples/gtk-search/search.h"
#include "tests/examples/stage.h"

#define ITERATE_UNTIL(condition) \
  while (!(condition))           \
  g_main_context_iteration (NULL, TRUE)

#define N_REQUESTS 500
#define N_FRAMES 20
#define N_FLOODERS 200

static FerryPluginHost *host;
static GtkWindow *window; /* cleared when it is disposed */
static guint n_frames, n_callbacks, n_freed;

static void
open_window (void)
{
  host = ferry_plugin_host_new (NULL);
  ferry_plugin_host_add_search_path (host, PLUGIN_DIR);
  for (const char *const *id = (const char *[]){ "guide", "islands", "seabirds", NULL }; *id != NULL; id++)
    assert_true (ferry_plugin_host_load_plugin (host, ferry_plugin_host_find_plugin (host, *id), NULL));

  n_callbacks = n_freed = 0;
  g_set_weak_pointer (&window, search_window_new (host, stage.url));
  gtk_window_present (window);
}

static void
close_window (void)
{
  gtk_window_close (window);
  assert_null (window);
}

static int
teardown (void **state)
{
  g_autoptr (GError) error = NULL;

  if (window != NULL)
    close_window ();

  ferry_plugin_host_shutdown (host, 20000, &error);
  assert_no_error (error);
  g_clear_object (&host);
  while (g_main_context_iteration (NULL, FALSE))
    continue;

  return stage_teardown (state);
}

static gpointer
get_widget (const char *id)
{
  return gtk_widget_get_template_child (GTK_WIDGET (window), search_window_get_type (), id);
}

static void
collect_widgets (GtkWidget *widget,
                 GType type,
                 GPtrArray *found)
{
  if (G_TYPE_CHECK_INSTANCE_TYPE (widget, type) && gtk_widget_get_child_visible (widget))
    g_ptr_array_add (found, widget);

  for (GtkWidget *child = gtk_widget_get_first_child (widget); child != NULL;
       child = gtk_widget_get_next_sibling (child))
    collect_widgets (child, type, found);
}

static GPtrArray *
find_widgets (const char *id,
              GType type)
{
  GPtrArray *found = g_ptr_array_new ();

  collect_widgets (get_widget (id), type, found);
  return found;
}

/* Whether the results have these names, each followed by a semicolon. */
static gboolean
results_are (const char *expected)
{
  g_autoptr (GPtrArray) labels = find_widgets ("results", GTK_TYPE_LABEL);
  g_autoptr (GString) names = g_string_new (NULL);

  for (guint i = 0; i < labels->len; i++)
    if (gtk_widget_has_css_class (labels->pdata[i], "name"))
      g_string_append_printf (names, "%s;", gtk_label_get_text (labels->pdata[i]));

  return g_str_equal (names->str, expected);
}

static guint
count_pictures (void)
{
  g_autoptr (GPtrArray) images = find_widgets ("results", GTK_TYPE_IMAGE);
  guint count = 0;

  for (guint i = 0; i < images->len; i++)
    count += GDK_IS_TEXTURE (gtk_image_get_paintable (images->pdata[i]));

  return count;
}

static gboolean
answer_is (const char *expected)
{
  return g_str_equal (gtk_label_get_text (get_widget ("answer")), expected);
}

static void
type (const char *text)
{
  gtk_editable_set_text (get_widget ("entry"), text);
}

static void
flip_switch (const char *id)
{
  g_autoptr (GPtrArray) switches = find_widgets ("plugins", GTK_TYPE_SWITCH);

  for (guint i = 0; i < switches->len; i++)
    if (g_str_equal (gtk_widget_get_name (switches->pdata[i]), id))
      gtk_switch_set_active (switches->pdata[i], !gtk_switch_get_active (switches->pdata[i]));
}

static void
test_shows_results_thumbnails_and_an_answer (void **state)
{
  stage_assume ("/answer?pace=0");
  open_window ();
  type ("north atl");
  ITERATE_UNTIL (results_are ("Faroe Islands;Razorbill;") && count_pictures () == 2);
  ITERATE_UNTIL (answer_is ("Faroe Islands: eighteen steep islands in the North Atlantic. "
                            "Razorbill: a black and white auk of the North Atlantic."));
  ITERATE_UNTIL (!gtk_widget_get_sensitive (get_widget ("stop_button")));
}

static void
test_each_key_supersedes_the_last_search (void **state)
{
  stage_assume ("/search?delay=600000");
  open_window ();
  type ("a");
  child_expect_count (stage.server, "GET /search/islands?q=a", 1);
  type ("a&b é");
  child_expect_count (stage.server, "gone /search/islands?q=a", 1);
  child_expect_count (stage.server, "GET /search/islands?q=a%26b%20%C3%A9", 1);
}

static void
test_thumbnails_come_a_few_at_a_time_and_go_with_their_rows (void **state)
{
  stage_assume ("/thumbnail?delay=600000");
  open_window ();
  child_expect_count (stage.server, "GET /thumbnail/", 4);

  /* A whole search later, no fifth has begun. */
  type ("nothing");
  child_expect (stage.server, "GET /search/islands?q=nothing");
  assert_int_equal (child_count_lines (stage.server, "GET /thumbnail/"), 4);

  child_expect_count (stage.server, "gone /thumbnail/", 4);
  assert_true (results_are (""));
  type ("skye");
  child_expect (stage.server, "GET /thumbnail/Skye");
}

static void
test_stop_ends_the_answer_and_keeps_its_text (void **state)
{
  stage_assume ("/answer?pace=0&stall-after=3");
  open_window ();
  type ("skye");
  ITERATE_UNTIL (answer_is ("Skye: the largest"));

  assert_true (gtk_widget_get_sensitive (get_widget ("stop_button")));
  g_signal_emit_by_name (get_widget ("stop_button"), "clicked");
  child_expect (stage.server, "gone /answer");
  assert_true (answer_is ("Skye: the largest"));
  assert_false (gtk_widget_get_sensitive (get_widget ("stop_button")));
}

static void
test_switches_unload_and_load_plugins_mid_request (void **state)
{
  stage_assume ("/answer?pace=0&stall-after=1");
  open_window ();
  type ("north atl");
  ITERATE_UNTIL (answer_is ("Faroe"));

  flip_switch ("guide");
  flip_switch ("islands");
  child_expect (stage.server, "gone /answer");
  ITERATE_UNTIL (results_are ("Razorbill;") && !gtk_widget_get_visible (get_widget ("answer_card")));

  /* Off and on again, before the unload can have finished. */
  flip_switch ("seabirds");
  flip_switch ("seabirds");
  flip_switch ("islands");
  ITERATE_UNTIL (results_are ("Faroe Islands;Razorbill;"));
}

static void
test_a_failed_plugin_gets_a_row (void **state)
{
  g_autofree char *url = g_strconcat (stage.url, "/nowhere", NULL);

  stage.url = url;
  open_window ();
  type ("skye");
  ITERATE_UNTIL (results_are ("Islands;Seabirds;"));
  ITERATE_UNTIL (strstr (gtk_label_get_text (get_widget ("answer")), "404") != NULL);
  assert_false (gtk_widget_get_sensitive (get_widget ("stop_button")));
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

  open_window ();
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
  stage_assume ("/?delay=600000");
  open_window ();
  type ("skye");
  child_expect_count (stage.server, "q=skye", 3);

  close_window ();
  child_expect_count (stage.server, "gone /answer?q=skye", 1);
  child_expect_count (stage.server, "gone /search/islands?q=skye", 1);
  child_expect_count (stage.server, "gone /search/seabirds?q=skye", 1);
}

static void
test_closing_ends_the_requests_of_a_window_that_is_kept (void **state)
{
  g_autoptr (GtkWindow) kept = NULL;

  stage_assume ("/?delay=600000");
  open_window ();
  type ("skye");
  child_expect_count (stage.server, "q=skye", 3);

  kept = g_object_ref (window);
  gtk_window_close (window);
  child_expect_count (stage.server, "gone /answer?q=skye", 1);
  child_expect_count (stage.server, "gone /search/islands?q=skye", 1);
  assert_ptr_equal (window, kept);
}

static FerryPlugin *
fetch_title (const char *path)
{
  FerryPlugin *plugin = ferry_plugin_host_load (host, PLUGIN_DIR "/libwindow-title.so", NULL);

  ferry_future_unref (ferry_plugin_call (plugin, "fetch-title", g_variant_new_printf ("%s%s", stage.url, path)));
  g_object_unref (plugin);

  return plugin;
}

static void
test_request_of_a_plugin_ends_with_it_or_the_window (void **state)
{
  FerryPlugin *plugin;

  open_window ();
  fetch_title ("/bytes/5");
  ITERATE_UNTIL (g_strcmp0 (gtk_window_get_title (window), "abcde") == 0);

  plugin = fetch_title ("/stall?n=1");
  child_expect (stage.server, "GET /stall?n=1");
  ferry_future_unref (ferry_plugin_host_unload (host, plugin));
  child_expect (stage.server, "gone /stall?n=1");

  fetch_title ("/stall?n=2");
  child_expect (stage.server, "GET /stall?n=2");
  assert_string_equal (gtk_window_get_title (window), "abcde");
  close_window ();
  child_expect (stage.server, "gone /stall?n=2");
}

static gboolean
damage (GtkWidget *widget,
        GdkFrameClock *clock,
        gpointer data)
{
  gtk_widget_set_opacity (get_widget ("plugins"), n_frames % 2 == 0 ? 0.5 : 1);
  return G_SOURCE_CONTINUE;
}

static gboolean
count_frame (GSignalInvocationHint *hint,
             guint n_values,
             const GValue *values,
             gpointer data)
{
  n_frames++;
  return TRUE;
}

/* Waits for frames that really are drawn. If none comes, the watchdog fails the test. */
static void
assert_paints (const char *circumstances)
{
  guint render = g_signal_lookup ("render", GDK_TYPE_SURFACE);
  guint tick = gtk_widget_add_tick_callback (GTK_WIDGET (window), damage, NULL, NULL);
  gulong hook = g_signal_add_emission_hook (render, 0, count_frame, NULL, NULL);
  gint64 start = g_get_monotonic_time ();

  n_frames = 0;
  ITERATE_UNTIL (n_frames >= N_FRAMES);
  print_message ("%d frames in %d ms %s\n", N_FRAMES, (int) ((g_get_monotonic_time () - start) / 1000), circumstances);

  g_signal_remove_emission_hook (render, hook);
  gtk_widget_remove_tick_callback (GTK_WIDGET (window), tick);
}

static void
test_paints_with_500_requests_in_flight (void **state)
{
  g_autofree char *url = g_strconcat (stage.url, "/stall", NULL);
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (NULL);
  FerryHandle *handle;

  open_window ();
  handle = ferry_handle_for_object (window);
  ferry_http_client_set_limits (client, N_REQUESTS, N_REQUESTS);
  for (int i = 0; i < N_REQUESTS; i++)
    ferry_deliver (handle, ferry_http_send (handle, client, request), count_callback, NULL, count_free);

  child_expect_count (stage.server, "GET /stall", N_REQUESTS);
  type ("skye");
  ITERATE_UNTIL (results_are ("Skye;") && count_pictures () == 1);
  assert_paints ("with 500 requests in flight");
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
assert_paints_under_flood (const char *circumstances)
{
  guint before;

  assert_paints (circumstances);

  /* The flood has not died down. */
  before = n_callbacks;
  ITERATE_UNTIL (n_callbacks - before > 2 * N_FLOODERS);
}

static void
test_paints_under_a_flood_of_deliveries (void **state)
{
  FerrySender *sender;
  FerryReceiver *receiver;

  open_window ();
  ferry_channel_new (FERRY_CHANNEL_UNBOUNDED, NULL, &sender, &receiver);
  ferry_future_unref (ferry_deliver_each (ferry_handle_for_object (window), receiver, send_again, sender,
                                          (GDestroyNotify) ferry_sender_unref));
  for (int i = 0; i < N_FLOODERS; i++)
    {
      deliver_again (NULL, NULL, NULL);
      send_again (NULL, sender);
    }

  assert_paints_under_flood ("under a flood of deliveries");
}

static void
test_paints_under_a_flood_of_local_tasks (void **state)
{
  FerryHandle *handle;

  open_window ();
  handle = ferry_handle_for_object (window);
  for (int i = 0; i < N_FLOODERS; i++)
    {
      ferry_future_unref (ferry_spawn_local (handle, yield_forever, NULL, count_free, NULL));
      ferry_future_unref (ferry_spawn_local (handle, spawn_again, NULL, NULL, NULL));
    }

  assert_paints_under_flood ("under a flood of local tasks");
  close_window ();
  ITERATE_UNTIL (n_freed == N_FLOODERS);
}

#define WINDOW_TEST(func) cmocka_unit_test_setup_teardown (func, stage_setup, teardown)

int
main (void)
{
  const struct CMUnitTest tests[] = {
    WINDOW_TEST (test_shows_results_thumbnails_and_an_answer),
    WINDOW_TEST (test_each_key_supersedes_the_last_search),
    WINDOW_TEST (test_thumbnails_come_a_few_at_a_time_and_go_with_their_rows),
    WINDOW_TEST (test_stop_ends_the_answer_and_keeps_its_text),
    WINDOW_TEST (test_switches_unload_and_load_plugins_mid_request),
    WINDOW_TEST (test_a_failed_plugin_gets_a_row),
    WINDOW_TEST (test_no_callback_runs_after_the_window_closes),
    WINDOW_TEST (test_closing_the_window_ends_its_own_requests),
    WINDOW_TEST (test_closing_ends_the_requests_of_a_window_that_is_kept),
    WINDOW_TEST (test_request_of_a_plugin_ends_with_it_or_the_window),
    WINDOW_TEST (test_paints_with_500_requests_in_flight),
    WINDOW_TEST (test_paints_under_a_flood_of_deliveries),
    WINDOW_TEST (test_paints_under_a_flood_of_local_tasks),
  };

  stage_require_display ();
  gtk_init ();
  return cmocka_run_group_tests (tests, NULL, NULL);
}
