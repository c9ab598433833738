/* SPDX-License-Identifier: MIT */

/* What a plugin does in one isolation it does in all. */

#include "tests/isolation/stage.h"

#include <unistd.h>

static const char *const modes[] = { "main", "blocking", "task", "local" };

static gboolean
is_isolated (Rig *rig)
{
  return ferry_plugin_host_get_isolation (rig->host) != FERRY_ISOLATION_NONE;
}

static guint
next_number (FerryReceiver *partials)
{
  g_autoptr (GVariant) partial = NULL;

  assert_ends (ferry_receiver_ready (partials));
  assert_true (ferry_receiver_try_recv (partials, (gpointer *) &partial, NULL));

  return g_variant_get_uint32 (partial);
}

/* Returns once the hook runs. */
static FerryFuture *
start_stalling (FerryPlugin *plugin,
                const char *hook)
{
  g_autoptr (FerryReceiver) partials = NULL;
  FerryFuture *future = ferry_plugin_call_streaming (plugin, hook, NULL, 1, &partials);

  next_number (partials);

  return future;
}

static void
assert_cancels (FerryFuture *future)
{
  ferry_future_cancel (future);
  assert_cancelled (future);
}

static void
hooks_of_every_mode_answer_and_are_cancelled (void **state)
{
  FerryPlugin *plugin = stage_load (*state, "subject", "subject", NULL);
  int pid = call_for_number (plugin, "pid");

  assert_int_equal (pid != getpid (), is_isolated (*state));

  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    {
      g_autofree char *echo = g_strconcat ("echo-", modes[mode], NULL);
      g_autofree char *stall = g_strconcat ("stall-", modes[mode], NULL);
      FerryHookMode found;

      assert_true (ferry_plugin_query_hook (plugin, echo, NULL, &found));
      assert_int_equal (found, mode);
      assert_answers (call (plugin, echo, NULL), "()");
      assert_answers (call (plugin, echo, "(just 'é', @a{sv} {'a': <[1.5]>}, @mi nothing)"), "('é', {'a': <[1.5]>}, nothing)");
      assert_cancels (start_stalling (plugin, stall));
    }

  assert_int_equal (call_for_number (plugin, "pid"), pid);
}

static void
errors_and_types_are_kept (void **state)
{
  FerryPlugin *plugin = stage_load (*state, "subject", "subject", NULL);
  g_autofree char *answer_type = NULL;
  g_autofree char *partial_type = NULL;

  assert_fails_with (call (plugin, "fail", "('subject-error', -3)"), g_quark_from_static_string ("subject-error"), -3, "Failed on purpose");
  assert_fails_with (call (plugin, "nothing", NULL), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_UNKNOWN_HOOK, "echo-main, stall-main");
  assert_fails (call (plugin, "deactivate", NULL), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_UNKNOWN_HOOK);
  assert_fails (call (plugin, "count", "'three'"), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_INVALID_ARGS);
  assert_fails_with (call (plugin, "echo-string", "1"), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_WRONG_TYPE, "“echo-string” of plugin “subject”");

  assert_true (ferry_plugin_query_hook_answers (plugin, "count", &answer_type, &partial_type));
  assert_string_equal (answer_type, "s");
  assert_string_equal (partial_type, "u");
}

static void
large_and_odd_values_pass_in_order (void **state)
{
  FerryPlugin *plugin = stage_load (*state, "subject", "subject", NULL);
  g_autoptr (GPtrArray) values = g_ptr_array_new_with_free_func ((GDestroyNotify) g_variant_unref);
  g_autoptr (GPtrArray) calls = g_ptr_array_new ();
  g_autoptr (GRand) random = g_rand_new_with_seed (17);
  static const gsize sizes[] = { 0, 32767, 32768, 32769, 5, 1 << 20, 1, 40000, 40000, 40000, 40000, 40000, 40000, 40000, 40000, 40000 };

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++)
    {
      g_autofree guint8 *bytes = g_malloc (sizes[i] + 1);
      GVariant *value;

      for (gsize j = 0; j < sizes[i]; j++)
        bytes[j] = g_rand_int (random);
      value = g_variant_new_fixed_array (G_VARIANT_TYPE_BYTE, bytes, sizes[i], 1);
      g_ptr_array_add (values, g_variant_ref_sink (i < 8 ? value : g_variant_new ("(sv)", "name", value)));
    }

  for (guint i = 0; i < values->len; i++)
    g_ptr_array_add (calls, ferry_plugin_call (plugin, "echo-main", values->pdata[i]));

  for (guint i = 0; i < values->len; i++)
    {
      g_autoptr (GVariant) answer = iterate_for (calls->pdata[i], NULL);

      assert_non_null (answer);
      assert_true (g_variant_is_of_type (answer, g_variant_get_type (values->pdata[i])));
      assert_int_equal (g_variant_get_size (answer), g_variant_get_size (values->pdata[i]));
      assert_memory_equal (g_variant_get_data (answer), g_variant_get_data (values->pdata[i]), g_variant_get_size (answer));
    }

  /* It is not in normal form, and GLib reads it as empty. */
  assert_answers (ferry_plugin_call (plugin, "echo-main", g_variant_new_from_data (G_VARIANT_TYPE_STRING, "abc", 3, FALSE, NULL, NULL)), "''");
}

static void
partial_answers_come_at_the_readers_pace (void **state)
{
  FerryPlugin *plugin = stage_load (*state, "subject", "subject", NULL);
  g_autoptr (FerryReceiver) partials = NULL;
  FerryFuture *future = ferry_plugin_call_streaming (plugin, "count", g_variant_new_uint32 (500), 2, &partials);

  for (guint i = 0; i < 500; i++)
    {
      assert_int_equal (next_number (partials), i);
      if (i % 50 == 0)
        assert_in_range (call_for_number (plugin, "sent"), i, i + 40);
    }
  assert_answers (future, "'done'");
  g_clear_pointer (&partials, ferry_receiver_unref);

  /* As many as there is room for need no reader. */
  assert_answers (ferry_plugin_call_streaming (plugin, "count", g_variant_new_uint32 (64), 64, &partials), "'done'");
  for (guint i = 0; i < 64; i++)
    assert_int_equal (next_number (partials), i);
  g_clear_pointer (&partials, ferry_receiver_unref);

  future = ferry_plugin_call_streaming (plugin, "outlast-reader", NULL, 1, &partials);
  next_number (partials);
  g_clear_pointer (&partials, ferry_receiver_unref);
  assert_answers (future, "()");

  future = ferry_plugin_call_streaming (plugin, "count", g_variant_new_uint32 (G_MAXUINT32), 1, &partials);
  next_number (partials);
  ferry_future_cancel (future);
  assert_null (iterate_for (future, NULL));

  assert_fails (call (plugin, "count", "uint32 1"), G_IO_ERROR, G_IO_ERROR_CLOSED);
}

static void
blocking_hooks_take_turns (void **state)
{
  FerryPlugin *plugin = stage_load (*state, "subject", "subject", NULL);
  FerryFuture *deferred = start_stalling (plugin, "stall-later");
  FerryFuture *running = start_stalling (plugin, "stall-blocking");
  FerryFuture *dropped = call (plugin, "echo-blocking", "1");
  FerryFuture *waiting = call (plugin, "echo-blocking", "2");

  assert_cancels (dropped);
  assert_answers (call (plugin, "echo-task", "3"), "3");
  assert_false (ferry_future_is_done (waiting));

  /* That also raises the concurrency. */
  assert_answers (call (plugin, "grow", "'late'"), "()");
  assert_answers (waiting, "2");
  assert_answers (call (plugin, "late", "4"), "4");

  assert_cancels (running);
  assert_cancels (deferred);
}

static void
the_host_is_called_and_deadlocks_are_found (void **state)
{
  FerryPlugin *plugin = stage_load (*state, "subject", "eager", NULL);

  assert_answers (call (plugin, "ask", "('note', <'asked'>)"), "()");
  assert_journal ("asked");
  assert_fails_with (call (plugin, "ask", "('nothing', <1>)"), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_UNKNOWN_HOOK, "The host has no hook");
  assert_fails (call (plugin, "ask", "('note', <1>)"), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_INVALID_ARGS);
  assert_answers (call (plugin, "ask", "('bounce', <('echo-task', <1>)>)"), "1");
  assert_answers (call (plugin, "ask-later", "('bounce', <('echo-blocking', <2>)>)"), "2");

  /* Behind its own caller: in the plugin's queue, and then in the host's. */
  assert_fails_with (call (plugin, "ask", "('bounce', <('echo-blocking', <3>)>)"), FERRY_ERROR, FERRY_ERROR_DEADLOCK, "behind its own caller");
  assert_fails (call (plugin, "ask-later", "('bounce', <('ask', <('echo', <4>)>)>)"), FERRY_ERROR, FERRY_ERROR_DEADLOCK);
  assert_answers (call (plugin, "ask", "('echo', <5>)"), "5");
}

static void
dependencies_are_called_and_unloaded_last (void **state)
{
  Rig *rig = *state;
  FerryPlugin *base = stage_install (rig, "subject", "base", NULL);
  FerryPlugin *top = stage_load (rig, "subject-2", "top", "Depends=base");
  g_autoptr (FerryReceiver) partials = NULL;
  FerryFuture *future = ferry_plugin_call_streaming (top, "relay", g_variant_new_parsed ("('base', 'count', <uint32 100>)"), 1, &partials);

  for (guint i = 0; i < 100; i++)
    assert_int_equal (next_number (partials), i);
  assert_answers (future, "'done'");
  assert_answers (call (top, "relay", "('base', 'build', <()>)"), "1");
  assert_answers (call (top, "inspect", "'base'"), "('base', 'u')");
  assert_fails_with (call (top, "relay", "('base', 'nothing', <()>)"), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_UNKNOWN_HOOK, "“base” has no hook");

  rig_copy (rig, "subject-2", "base/libbase.so");
  assert_true (ferry_plugin_host_reload (rig->host, base, NULL));
  assert_answers (call (top, "relay", "('base', 'build', <()>)"), "2");

  rig_unload (rig, base);
  assert_false (ferry_plugin_get_loaded (top));
  assert_journal ("deactivated deactivated deactivated");
}

static void
an_unload_deactivates_and_cancels (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = stage_load (rig, "subject", "subject", NULL);
  int pid = call_for_number (plugin, "pid");
  FerryFuture *running = start_stalling (plugin, "stall-blocking");
  FerryFuture *waiting = call (plugin, "echo-blocking", NULL);
  g_autofree char *dump = ferry_handle_dump (ferry_plugin_get_handle (plugin));
  g_autofree char *pid_text = g_strdup_printf ("“pid %d”", pid);
  g_autofree char *log = NULL;

  assert_contains (dump, "“stall-blocking”");
  assert_int_equal (strstr (dump, pid_text) != NULL, is_isolated (rig));

  rig_unload (rig, plugin);
  assert_int_equal (is_alive (pid), !is_isolated (rig));
  assert_journal ("deactivated");
  assert_cancelled (running);
  assert_cancelled (waiting);
  assert_not_loaded (call (plugin, "build", NULL));

  log = stage_take_log ();
  assert_string_equal (log, "");
}

static void
count_reload (FerryPluginHost *host,
              FerryPlugin *plugin,
              const GError *error,
              gpointer count)
{
  *(guint *) count += error == NULL;
}

static void
a_reload_keeps_the_old_code_until_the_new_works (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = stage_load (rig, "subject", "subject", NULL);
  FerryFuture *running = start_stalling (plugin, "stall-task");
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (GError) error = NULL;
  guint n_reloads = 0;

  rig_write (rig, "subject/libsubject.so", "This is no library.", -1);
  assert_false (ferry_plugin_host_reload (rig->host, plugin, &error));
  assert_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NOT_A_PLUGIN);
  assert_contains (error->message, "libsubject.so");
  assert_int_equal (call_for_number (plugin, "build"), 1);

  rig_copy (rig, "subject-2", "subject/libsubject.so");
  ferry_plugin_host_reload_async (rig->host, plugin, NULL, keep_result, &result);
  iterate_until (result != NULL);
  assert_true (ferry_plugin_host_reload_finish (rig->host, result, NULL));
  assert_int_equal (call_for_number (plugin, "build"), 2);
  assert_cancelled (running);

  g_signal_connect (rig->host, "reloaded", G_CALLBACK (count_reload), &n_reloads);
  g_object_set (rig->host, "watch", TRUE, NULL);
  rig_copy (rig, "subject", "subject/libsubject.so");
  iterate_until (n_reloads > 0);
  g_object_set (rig->host, "watch", FALSE, NULL);
  assert_int_equal (call_for_number (plugin, "build"), 1);
}

static void
a_failed_load_says_why_and_unloads_its_dependencies (void **state)
{
  Rig *rig = *state;
  FerryPlugin *base = stage_install (rig, "subject", "base", NULL);
  FerryPlugin *unwilling = stage_install (rig, "subject", "unwilling", "Depends=base");
  FerryPlugin *misfit = stage_install (rig, "subject", "misfit", NULL);
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (GError) error = NULL;

  ferry_plugin_host_load_plugin_async (rig->host, unwilling, NULL, keep_result, &result);
  iterate_until (result != NULL);
  assert_false (ferry_plugin_host_load_plugin_finish (rig->host, result, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_BUSY);
  assert_string_equal (error->message, "Plugin “unwilling” failed to activate: Not today");
  assert_string_equal (ferry_plugin_get_error (unwilling)->message, error->message);
  assert_false (ferry_plugin_get_loaded (base));
  g_clear_error (&error);

  ferry_plugin_host_expect_hook (rig->host, "count", NULL, "i", NULL);
  assert_false (ferry_plugin_host_load_plugin (rig->host, misfit, &error));
  assert_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_WRONG_TYPE);
}

static void
extensions_need_the_hosts_process (void **state)
{
  Rig *rig = *state;
  g_autoptr (GError) error = NULL;

  assert_int_equal (ferry_plugin_host_load_plugin (rig->host, stage_install (rig, "subject", "extending", NULL), &error), !is_isolated (rig));
  if (is_isolated (rig))
    assert_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_BAD_EXTENSION);
}

static void
closing_the_hosts_scope_gives_the_grace_and_no_more (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryScope) scope = ferry_scope_new (rig->fixture->handle);
  g_autoptr (FerryPluginHost) host = ferry_plugin_host_new (ferry_scope_get_handle (scope));
  g_autoptr (FerryPlugin) plugin = NULL;
  int pid;

  ferry_plugin_host_set_isolation (host, ferry_plugin_host_get_isolation (rig->host));
  plugin = ferry_plugin_host_load (host, ferry_plugin_get_path (stage_install (rig, "subject", "subject", NULL)), NULL);
  pid = call_for_number (plugin, "pid");

  assert_ends (ferry_scope_close (scope, FERRY_FOREVER));
  assert_int_equal (is_alive (pid), !is_isolated (rig));
}

/* Its manifest is the example's, but for the server. */
static FerryPlugin *
load_example (Rig *rig,
              const char *name)
{
  const char *library = lasting ("%s/lib%s.so", name, name);
  FerryPlugin *plugin = stage_install (rig, "subject", name, lasting ("[Permissions]\nNetwork=%s", nginx_url (NGINX_HTTP, "/")));
  g_autofree char *contents = NULL;
  gsize size;

  assert_true (g_file_get_contents (lasting (MODULE_DIR "/../../../examples/plugins/lib%s.so", name), &contents, &size, NULL));
  rig_write (rig, library, contents, (gssize) size);
  assert_true (ferry_plugin_host_load_plugin (rig->host, plugin, NULL));

  return plugin;
}

static void
the_examples_fetch_and_are_cancelled (void **state)
{
  const char *url = nginx_url (NGINX_HTTP, "/hello");
  g_autofree char *digest = g_compute_checksum_for_string (G_CHECKSUM_SHA256, "hello\n", -1);
  FerryPlugin *plugin;
  FerryFuture *slow;

  require_package (HAS_EXAMPLES, "the examples, with -Dexamples=true");
  plugin = load_example (*state, "digest");
  slow = call (plugin, "sha256", lasting ("'%s'", nginx_url (NGINX_HTTP, "/slow?s=600")));
  assert_answers (call (plugin, "sha256", lasting ("'%s'", url)), lasting ("'%s'", digest));
  assert_fails (call (plugin, "sha256", lasting ("'%s'", nginx_url (NGINX_HTTP, "/files/none"))), FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_STATUS);
  assert_cancels (slow);

  plugin = load_example (*state, "survey");
  assert_answers (call (plugin, "fetch", lasting ("['%s', '%s', 'no URL']", url, url)), "{'fetched': 2, 'failed': 1}");
}

#define EVERYWHERE(func) STAGE_TEST (func, NONE), STAGE_TEST (func, PROCESS), STAGE_TEST (func, SANDBOX)

int
main (void)
{
  const struct CMUnitTest tests[] = {
    EVERYWHERE (hooks_of_every_mode_answer_and_are_cancelled),
    EVERYWHERE (errors_and_types_are_kept),
    EVERYWHERE (large_and_odd_values_pass_in_order),
    EVERYWHERE (partial_answers_come_at_the_readers_pace),
    EVERYWHERE (blocking_hooks_take_turns),
    EVERYWHERE (the_host_is_called_and_deadlocks_are_found),
    EVERYWHERE (dependencies_are_called_and_unloaded_last),
    EVERYWHERE (an_unload_deactivates_and_cancels),
    EVERYWHERE (a_reload_keeps_the_old_code_until_the_new_works),
    EVERYWHERE (a_failed_load_says_why_and_unloads_its_dependencies),
    EVERYWHERE (extensions_need_the_hosts_process),
    EVERYWHERE (closing_the_hosts_scope_gives_the_grace_and_no_more),
    EVERYWHERE (the_examples_fetch_and_are_cancelled),
    STAGE_TEST_ON_CURRENT_THREAD (the_examples_fetch_and_are_cancelled, SANDBOX),
    STAGE_TEST_ON_CURRENT_THREAD (partial_answers_come_at_the_readers_pace, PROCESS),
    STAGE_TEST_ON_CURRENT_THREAD (the_host_is_called_and_deadlocks_are_found, PROCESS),
    STAGE_TEST_ON_CURRENT_THREAD (an_unload_deactivates_and_cancels, PROCESS),
  };

  stage_init (FALSE);

  return cmocka_run_group_tests (tests, NULL, NULL);
}
