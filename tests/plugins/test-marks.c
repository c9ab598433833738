/* SPDX-License-Identifier: MIT */

/* This program runs itself again under Sysprof's library, to do one piece of work of each kind. */

#include "tests/support/servers/script.h"
#include "tests/support/servers/servers.h"

#include <sysprof.h>
#include <unistd.h>

#define TASK_MS 20
#define WATCHDOG_S 50

const char *__lsan_default_suppressions (void);

/* The recorder keeps its writer and the child's buffers. */
const char *
__lsan_default_suppressions (void)
{
  return "leak:libsysprof-4.so";
}

static gpointer
sleep_briefly (gpointer data,
               GError **error)
{
  return ferry_await (ferry_sleep (NULL, TASK_MS), error);
}

static void
on_answer (GObject *plugin,
           GAsyncResult *result,
           gpointer answer)
{
  *(GVariant **) answer = ferry_plugin_call_finish (FERRY_PLUGIN (plugin), result, NULL);
  g_assert_nonnull (*(GVariant **) answer);
}

static int
work (const char *url)
{
  g_autoptr (FerryPluginHost) host = ferry_plugin_host_new (NULL);
  g_autoptr (GVariant) answer = NULL;
  FerryFuture *task = ferry_spawn (NULL, sleep_briefly, NULL, NULL, NULL);
  FerryPlugin *plugin;

  alarm (WATCHDOG_S);
  ferry_plugin_host_add_search_path (host, EXAMPLE_DIR);
  plugin = ferry_plugin_host_find_plugin (host, "digest");
  g_assert_true (ferry_plugin_host_load_plugin (host, plugin, NULL));

  ferry_future_set_name (task, "nap");
  g_assert_nonnull (ferry_await (task, NULL));

  ferry_plugin_call_async (plugin, "sha256", g_variant_new_string (url), FERRY_FOREVER, NULL, on_answer, &answer);
  while (answer == NULL)
    g_main_context_iteration (NULL, TRUE);

  return ferry_plugin_host_shutdown (host, FERRY_FOREVER, NULL) ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* A line of "NAME: MESSAGE" for each of Ferry's marks. */
static char *
read_marks (const char *path,
            gint64 *nap_ns)
{
  SysprofCaptureReader *reader = sysprof_capture_reader_new (path);
  GString *text = g_string_new ("\n");
  SysprofCaptureFrameType type;

  assert_non_null (reader);
  while (sysprof_capture_reader_peek_type (reader, &type))
    {
      const SysprofCaptureMark *mark = type == SYSPROF_CAPTURE_FRAME_MARK ? sysprof_capture_reader_read_mark (reader) : NULL;

      if (mark == NULL)
        assert_true (sysprof_capture_reader_skip (reader));
      else if (g_str_equal (mark->group, "Ferry"))
        g_string_append_printf (text, "%s: %s\n", mark->name, mark->message);

      if (mark != NULL && strstr (mark->message, "“nap”") != NULL)
        *nap_ns = mark->duration;
    }

  sysprof_capture_reader_unref (reader);
  return g_string_free (text, FALSE);
}

static void
keep_result (GObject *source,
             GAsyncResult *result,
             gpointer location)
{
  *(GAsyncResult **) location = g_object_ref (result);
}

/* Uses the part of Sysprof that collects marks. The rest needs its system service. */
static void
record (const char *url,
        const char *capture)
{
  g_autofree char *program = g_file_read_link ("/proc/self/exe", NULL);
  g_autoptr (SysprofSource) source = SYSPROF_SOURCE (sysprof_control_source_new ());
  g_autoptr (SysprofSpawnable) spawnable = sysprof_spawnable_new ();
  SysprofCaptureWriter *writer = sysprof_capture_writer_new (capture, 0);
  g_auto (GStrv) environment = g_get_environ ();
  g_autoptr (GSubprocess) child = NULL;
  g_autoptr (GAsyncResult) result = NULL;

  sysprof_spawnable_append_args (spawnable, (const char *[]){ program, url, NULL });
  sysprof_spawnable_set_environ (spawnable, (const char *const *) environment);
  sysprof_source_set_writer (source, writer);
  sysprof_source_modify_spawn (source, spawnable);
  child = sysprof_spawnable_spawn (spawnable, NULL);
  assert_non_null (child);

  g_subprocess_wait_check_async (child, NULL, keep_result, &result);
  iterate_until (result != NULL);
  assert_true (g_subprocess_wait_check_finish (child, result, NULL));

  /* The source reads the child's buffers as the main loop turns. */
  iterate_pending ();
  sysprof_source_stop (source);
  assert_true (sysprof_capture_writer_flush (writer));
  sysprof_capture_writer_unref (writer);
}

static void
each_kind_of_work_is_a_mark (void **state)
{
  g_autoptr (Script) server = script_new ();
  g_autofree char *marks = NULL;
  const char *capture = scratch_file ("capture");
  gint64 nap_ns = 0;

  script_add (server, REPLY_OK, THEN_KEEP);
  record (lasting ("%s/?key=secret", script_get_url (server)), capture);

  marks = read_marks (capture, &nap_ns);
  assert_contains (marks, "\ntask: ");
  assert_contains (marks, "\njob: ");
  assert_contains (marks, "\nhook call: ");
  assert_contains (marks, "\nHTTP transfer: ");
  assert_contains (marks, lasting ("“GET %s”", script_get_url (server)));
  assert_null (strstr (marks, "secret"));
  assert_true (nap_ns >= (gint64) TASK_MS * 1000000);
}

int
main (int argc,
      char **argv)
{
  const struct CMUnitTest tests[] = {
    TEST (each_kind_of_work_is_a_mark),
  };

  return argc > 1 ? work (argv[1]) : cmocka_run_group_tests (tests, NULL, NULL);
}
