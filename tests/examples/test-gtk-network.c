/* SPDX-License-Identifier: MIT */

/* The GTK example's own requests: signing in, the long list, the cache, the download and the news. */

#include "tests/examples/gtk-rig.h"

#include <glib/gstdio.h>

#define HOLD "delay=600000"
#define PICTURES_AT_ONCE 4
#define ROWS_AHEAD 10
#define CHART_SIZE 8000000
#define CHART_BLOCK_SIZE 50000

static gboolean
has_list (void)
{
  return label_is ("count", "10*000 places") && labels_are (find ("harbours"), "name", "Skarvik Quay;*");
}

static void
sign_in (const char *password)
{
  gtk_editable_set_text (find ("user"), "Åsa & co");
  gtk_editable_set_text (find ("password"), password);
  click (find ("sign_in_button"));
}

static void
test_signs_in_remembers_it_and_signs_out (void **state)
{
  g_autofree char *file = g_build_filename (g_get_user_state_dir (), APP_ID ".account", NULL);
  GStatBuf status;

  account_store_clear ();
  server_start ("");
  app_start ();
  sign_in ("avast");
  WAIT_UNTIL (label_is ("problem", "That password is wrong"));
  sign_in ("ahoy");
  WAIT_UNTIL (has_list ());
  assert_int_equal (g_stat (file, &status), 0);
  assert_int_equal (status.st_mode & 0777, 0600);

  app_stop ();
  app_start ();
  WAIT_UNTIL (has_list () && label_is ("user", "Åsa & co"));
  server_expect ("unchanged /harbours", 1);
  assert_int_equal (child_count_lines (stage.server, "POST /sign-in"), 2);

  click (find ("sign_out_button"));
  WAIT_UNTIL (find ("password") != NULL);
  assert_false (g_file_test (file, G_FILE_TEST_EXISTS));
}

static void
test_paints_while_a_sign_in_waits_and_gives_it_up (void **state)
{
  account_store_clear ();
  server_start ("/sign-in?" HOLD);
  app_start ();
  sign_in ("ahoy");
  server_expect ("POST /sign-in", 1);
  gtk_window_close (app_get_window ());
  child_expect (stage.server, "gone /sign-in");
}

static void
test_gets_a_token_once_for_all_requests (void **state)
{
  server_start ("");
  app_start ();
  WAIT_UNTIL (has_list () && label_is ("live_state", "Live"));

  server_expect ("GET /harbours", 1);
  server_expect ("POST /token refresh_token=season-ticket", 1);
  click (find ("chart_button"));
  server_expect ("GET /chart", 1);
  assert_int_equal (child_count_lines (stage.server, "POST /token"), 1);
}

static void
test_paints_while_a_renewal_waits_and_gives_it_up (void **state)
{
  server_start ("/token?" HOLD);
  app_start ();
  server_expect ("POST /token", 1);
  assert_false (has_list ());

  click (find ("sign_out_button"));
  server_expect ("gone /token", 1);
}

static void
test_asks_for_the_password_when_a_renewal_is_refused (void **state)
{
  store_account ("revoked");
  server_start ("");
  app_start ();
  server_expect ("refused /token", 1);
  WAIT_UNTIL (find ("password") != NULL);
}

/* Scrolls to @pixels past the top of a row. */
static void
scroll_to (guint row,
           int pixels)
{
  GtkAdjustment *adjustment = gtk_scrollable_get_vadjustment (find ("harbours"));

  gtk_adjustment_set_value (adjustment, gtk_adjustment_get_upper (adjustment) / 10000 * row + pixels);
  assert_paints (2);
}

static guint
count_rows_in_view (void)
{
  g_autoptr (GPtrArray) rows = list_shown (find ("harbours"), search_row_get_type ());

  return rows->len;
}

static FerryHttpClient *
get_picture_client (void)
{
  return search_account_get_picture_client (search_window_get_account (app_get_window ()));
}

static gboolean
pictures_are (guint n_running,
              guint n_queued)
{
  return ferry_http_get_counter (NULL, get_picture_client (), FERRY_HTTP_COUNTER_IN_FLIGHT) == n_running &&
         ferry_http_get_counter (NULL, get_picture_client (), FERRY_HTTP_COUNTER_QUEUED) == n_queued;
}

static void
test_fetches_only_what_is_in_view_and_cancels_what_scrolls_away (void **state)
{
  server_start ("/thumbnail/0?" HOLD);
  app_start ();
  WAIT_UNTIL (has_list ());
  assert_in_range (count_rows_in_view (), PICTURES_AT_ONCE + 1, ROWS_AHEAD - 1);
  server_expect ("GET /thumbnail/000", PICTURES_AT_ONCE);
  WAIT_UNTIL (pictures_are (PICTURES_AT_ONCE, count_rows_in_view () - PICTURES_AT_ONCE));

  /* A short way leaves the first rows bound, and a long way binds them again. */
  scroll_to (30, 10);
  server_expect ("gone /thumbnail/000", PICTURES_AT_ONCE);
  server_expect ("GET /thumbnail/003", PICTURES_AT_ONCE);
  scroll_to (5000, 10);
  server_expect ("gone /thumbnail/003", PICTURES_AT_ONCE);
  WAIT_UNTIL (count_pictures (find ("harbours")) == count_rows_in_view ());
  server_expect ("GET /thumbnail/501", count_rows_in_view ());
  WAIT_UNTIL (pictures_are (0, 0));

  /* None of the other rows that the list has bound was asked for. */
  assert_int_equal (child_count_lines (stage.server, "GET /thumbnail/50"), 2 * count_rows_in_view ());
  assert_int_equal (child_count_lines (stage.server, "GET /thumbnail/4"), 0);
}

/* It runs on a worker. */
static FerryHttpResponse *
check_priority (FerryHttpRequest *request,
                FerryHttpChain *next,
                gpointer n_checked,
                GError **error)
{
  gboolean is_ahead = strstr (ferry_http_request_get_url (request), "/thumbnail/001") != NULL;
  int priority;

  g_object_get (request, "priority", &priority, NULL);
  g_assert_cmpint (priority, ==, is_ahead ? G_PRIORITY_LOW : G_PRIORITY_DEFAULT);
  g_atomic_int_inc ((int *) n_checked);
  return ferry_http_chain_send (next, request, error);
}

static void
test_fetches_the_next_rows_into_the_cache_at_a_low_priority (void **state)
{
  static int n_checked;
  guint id, n_rows;

  server_start ("");
  app_start ();
  id = ferry_http_client_add_interceptor (get_picture_client (), check_priority, &n_checked, NULL);
  WAIT_UNTIL (has_list ());
  n_rows = count_rows_in_view ();
  server_expect ("GET /thumbnail/001", n_rows);
  WAIT_UNTIL (pictures_are (0, 0));
  assert_int_equal (g_atomic_int_get (&n_checked), 2 * n_rows);
  ferry_http_client_remove_interceptor (get_picture_client (), id);

  server_stop ();
  scroll_to (ROWS_AHEAD, 1);
  WAIT_UNTIL (count_pictures (find ("harbours")) >= n_rows);
}

static void
test_starts_from_the_cache_and_catches_up (void **state)
{
  server_start ("");
  app_start ();
  WAIT_UNTIL (has_list () && count_pictures (find ("harbours")) == count_rows_in_view ());
  assert_false (gtk_widget_get_visible (find ("banner")));
  app_stop ();

  server_stop ();
  app_start ();
  WAIT_UNTIL (has_list () && count_pictures (find ("harbours")) == count_rows_in_view ());
  WAIT_UNTIL (label_is ("banner_text", "You are offline.*") && label_is ("live_state", "Connecting"));

  server_start ("");
  server_expect ("unchanged /harbours", 1);
  WAIT_UNTIL (!gtk_widget_get_visible (find ("banner")) && label_is ("live_state", "Live"));
}

static void
test_says_why_there_is_no_list_and_tries_again (void **state)
{
  app_start ();
  WAIT_UNTIL (label_is ("banner_text", "*127.0.0.1*"));

  server_start ("/live?" HOLD);
  click (find ("retry_button"));
  WAIT_UNTIL (has_list () && !gtk_widget_get_visible (find ("banner")));
}

static void
download_half (void)
{
  server_start ("/chart?pace=0&stall-after=4000000");
  app_start ();
  click (find ("chart_button"));
  WAIT_UNTIL (label_is ("chart_state", "4.0*MB of 8.0*MB"));
}

static void
assert_resumes (void)
{
  g_autofree char *path = g_build_filename (stage.home, "ferry-sea-chart.bin", NULL);
  g_autofree char *chart = NULL;
  gsize size;

  assert_false (g_file_test (path, G_FILE_TEST_EXISTS));
  click (find ("chart_button"));
  server_expect ("resumed /chart", 1);
  WAIT_UNTIL (label_is ("chart_state", "Saved"));

  assert_true (g_file_get_contents (path, &chart, &size, NULL));
  assert_int_equal (size, CHART_SIZE);
  for (gsize at = 0; at < size; at += CHART_BLOCK_SIZE)
    {
      char block[CHART_BLOCK_SIZE];

      memset (block, (int) (at / CHART_BLOCK_SIZE), sizeof block);
      assert_true (memcmp (chart + at, block, sizeof block) == 0);
    }
}

static void
test_resumes_a_download_after_a_pause (void **state)
{
  download_half ();
  click (find ("chart_button"));
  server_expect ("gone /chart", 1);
  assert_true (label_is ("chart_state", "Paused"));
  assert_resumes ();
}

static void
test_resumes_a_download_after_an_outage_and_a_restart (void **state)
{
  download_half ();
  server_stop ();
  WAIT_UNTIL (label_is ("chart_state", "Interrupted"));
  app_stop ();

  server_start ("/chart?pace=0");
  app_start ();
  WAIT_UNTIL (label_is ("chart_state", "4.0*MB of 8.0*MB"));
  assert_string_equal (gtk_widget_get_tooltip_text (find ("chart_button")), "Resume");
  assert_resumes ();
}

static void
test_shows_the_latest_news_and_reconnects (void **state)
{
  server_start ("/live?first=0&pace=0&stall-after=5");
  app_start ();
  WAIT_UNTIL (labels_are (find ("news"), NULL, "Tern left *;Eider reached *;Skua is near *;"));
  assert_false (labels_are (find ("news"), NULL, "*;*;*;*;"));

  server_stop ();
  WAIT_UNTIL (label_is ("live_state", "Offline"));
  server_start ("/live?first=0&stall-after=1");
  WAIT_UNTIL (labels_are (find ("news"), NULL, "Petrel reached Skarvik Quay;Tern left *") && label_is ("live_state", "Live"));

  gtk_window_close (app_get_window ());
  child_expect (stage.server, "gone /live");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    APP_TEST (test_signs_in_remembers_it_and_signs_out),
    APP_TEST (test_paints_while_a_sign_in_waits_and_gives_it_up),
    APP_TEST (test_gets_a_token_once_for_all_requests),
    APP_TEST (test_paints_while_a_renewal_waits_and_gives_it_up),
    APP_TEST (test_asks_for_the_password_when_a_renewal_is_refused),
    APP_TEST (test_fetches_only_what_is_in_view_and_cancels_what_scrolls_away),
    APP_TEST (test_fetches_the_next_rows_into_the_cache_at_a_low_priority),
    APP_TEST (test_starts_from_the_cache_and_catches_up),
    APP_TEST (test_says_why_there_is_no_list_and_tries_again),
    APP_TEST (test_resumes_a_download_after_a_pause),
    APP_TEST (test_resumes_a_download_after_an_outage_and_a_restart),
    APP_TEST (test_shows_the_latest_news_and_reconnects),
  };

  rig_init ();
  return cmocka_run_group_tests (tests, NULL, NULL);
}
