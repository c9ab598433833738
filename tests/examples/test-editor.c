/* SPDX-License-Identifier: MIT */

/* Opens the editor's windows in this process, with its own plugin and with drivers/editor-probe.c.
 * FERRY_EDITOR_CYCLES sets the length of the long test. In a run of many hundreds, LeakSanitizer
 * reports the quark tables that GLib has outgrown, which it leaks on purpose: 16 KiB, 32 KiB and so on. */

#include "tests/examples/drivers/editor-probe.h"
#include "tests/examples/stage.h"
#include "tests/support/servers/script.h"

#define DEFAULT_CYCLES 10

/* Painting takes most of the time, so only two in this many cycles show their windows. */
#define SHOWN_EVERY 20

ProbeTally probe_tally;

static FerryPluginHost *host;
static Script *stalling;
static guint n_stalled; /* requests that the extensions have made of that server */
static guint n_alive;   /* widgets and extensions that plugins have made */
static GPtrArray *kept; /* references to extensions, as a careless host would have */

static int
setup (void **state)
{
  host = ferry_plugin_host_new (NULL);
  g_object_set (host, "stall-threshold-ms", (gint64) FERRY_FOREVER, NULL);
  ferry_plugin_host_add_search_path (host, EDITOR_PLUGIN_DIR);

  return stage_setup (state);
}

static int
teardown (void **state)
{
  g_autoptr (GError) error = NULL;

  ferry_plugin_host_shutdown (host, 20000, &error);
  assert_no_error (error);
  g_clear_object (&host);

  return stage_teardown (state);
}

static GtkWidget *
get_first_widget (EditorWindow *window)
{
  return gtk_widget_get_first_child (GTK_WIDGET (editor_window_get_status_bar (window)));
}

static void
test_plugin_shows_the_size (void **state)
{
  g_autofree char *url = g_strconcat (stage.url, "/bytes/42", NULL);
  EditorWindow *window;

  g_object_set (host, "enabled-plugins", (const char *[]){ "page-size", NULL }, NULL);
  window = editor_window_new (host, url);
  gtk_window_present (GTK_WINDOW (window));
  iterate_until (g_str_has_prefix (gtk_label_get_text (GTK_LABEL (get_first_widget (window))), "42"));

  g_object_set (host, "enabled-plugins", NULL, NULL);
  assert_null (get_first_widget (window));
  gtk_window_destroy (GTK_WINDOW (window));
}

static void
test_program_fetches_for_each_window (void **state)
{
  g_autofree char *url = g_strconcat (stage.url, "/stall", NULL);
  G_GNUC_UNUSED g_autoptr (Child) program = child_start (stage_require_built ("EDITOR"), url, url);

  child_expect_count (stage.server, "GET /stall", 2);
}

static void
on_gone (gpointer data)
{
  n_alive--;
}

static gboolean
track (gpointer object)
{
  if (g_object_get_data (object, "tracked") != NULL)
    return FALSE;

  n_alive++;
  g_object_set_data_full (object, "tracked", object, on_gone);

  return TRUE;
}

/* Each plugin gives a window one widget, and has one request that stalls. The probe's widget has its build's name. */
static void
assert_shows (EditorWindow *window,
              guint n_plugins,
              const char *build)
{
  GListModel *extensions = G_LIST_MODEL (editor_window_get_extensions (window));
  guint n_widgets = 0;

  for (guint i = 0; i < g_list_model_get_n_items (extensions); i++)
    {
      g_autoptr (GObject) extension = g_list_model_get_item (extensions, i);

      n_stalled += track (extension);
      if (kept != NULL)
        g_ptr_array_add (kept, g_object_ref (extension));
    }

  for (GtkWidget *widget = get_first_widget (window); widget != NULL; widget = gtk_widget_get_next_sibling (widget), n_widgets++)
    {
      track (widget);
      if (!GTK_IS_LABEL (widget))
        assert_string_equal (gtk_widget_get_name (widget), build);
    }

  assert_int_equal (n_widgets, n_plugins);
  assert_int_equal (g_list_model_get_n_items (extensions), n_plugins);
}

/* Waits until just @n requests are stalled at the server, and the probes' other requests are going round. */
static void
await_in_flight (guint n,
                 gboolean has_probes)
{
  guint n_callbacks = probe_tally.n_callbacks;

  iterate_until (script_get_requests (stalling)->count == n_stalled && script_get_hang_ups (stalling)->count == n_stalled - n);
  iterate_until (!has_probes || probe_tally.n_callbacks > n_callbacks);
}

static void
install_probe (const char *path,
               const char *variable)
{
  g_autofree char *contents = NULL;
  gsize size;

  assert_true (g_file_get_contents (stage_require_built (variable), &contents, &size, NULL));
  assert_true (g_file_set_contents_full (path, contents, (gssize) size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static EditorWindow *
open_window (gboolean is_shown)
{
  EditorWindow *window = editor_window_new (host, script_get_url (stalling));

  gtk_widget_set_visible (GTK_WIDGET (window), is_shown);

  return window;
}

static void
run_cycle (const char *path,
           gboolean is_shown)
{
  FerryPlugin *page_size = ferry_plugin_host_find_plugin (host, "page-size");
  EditorWindow *first = open_window (is_shown);
  g_autoptr (FerryPlugin) probe = NULL;
  EditorWindow *second;

  install_probe (path, "EDITOR_PROBE_A");
  probe = ferry_plugin_host_load (host, path, NULL);
  second = open_window (is_shown);
  assert_true (ferry_plugin_host_load_plugin (host, page_size, NULL));
  assert_shows (first, 2, "a");
  assert_shows (second, 2, "a");
  await_in_flight (4, TRUE);

  install_probe (path, "EDITOR_PROBE_B");
  assert_true (ferry_plugin_host_reload (host, probe, NULL));
  assert_shows (first, 2, "b");
  assert_shows (second, 2, "b");
  await_in_flight (4, TRUE);

  ferry_future_unref (ferry_plugin_host_unload (host, page_size));
  assert_shows (first, 1, "b");
  assert_shows (second, 1, "b");
  await_in_flight (2, TRUE);

  gtk_window_destroy (GTK_WINDOW (second));
  await_in_flight (1, TRUE);

  assert_yields (ferry_plugin_host_unload (host, probe), GINT_TO_POINTER (TRUE));
  assert_shows (first, 0, NULL);
  await_in_flight (0, FALSE);
  gtk_window_destroy (GTK_WINDOW (first));
}

static void
test_plugins_and_windows_come_and_go_mid_request (void **state)
{
  const char *cycles = g_getenv ("FERRY_EDITOR_CYCLES");
  guint64 n_cycles = cycles != NULL ? g_ascii_strtoull (cycles, NULL, 10) : DEFAULT_CYCLES;
  g_autofree char *path = g_build_filename (stage.home, "libprobe.so", NULL);

  for (guint64 i = 0; i < n_cycles; i++)
    {
      g_autoptr (Script) prompt = script_new ();

      /* The watchdog is for each cycle. */
      harness_setup (state);
      stalling = script_new ();
      n_stalled = 0;
      script_add (stalling, "", THEN_STALL);
      script_add (prompt, REPLY_OK, THEN_KEEP);
      probe_tally.prompt_url = script_get_url (prompt);

      kept = i % 2 == 1 ? g_ptr_array_new_with_free_func (g_object_unref) : NULL;
      run_cycle (path, i % SHOWN_EVERY < 2);
      g_clear_pointer (&kept, g_ptr_array_unref);
      script_free (stalling);

      assert_int_equal (probe_tally.n_late_callbacks, 0);
      assert_int_equal (n_alive, 0);
    }

  print_message ("%u callbacks came, all in time\n", probe_tally.n_callbacks);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    cmocka_unit_test_setup_teardown (test_plugin_shows_the_size, setup, teardown),
    STAGE_TEST (test_program_fetches_for_each_window),
    cmocka_unit_test_setup_teardown (test_plugins_and_windows_come_and_go_mid_request, setup, teardown),
  };

  stage_require_display ();
  gtk_init ();

  return cmocka_run_group_tests (tests, NULL, NULL);
}
