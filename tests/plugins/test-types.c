/* SPDX-License-Identifier: MIT */

/* Hooks that declare their types, hosts that expect them, and the call that waits for its answer. */

#include "tests/plugins/rig.h"

#define assert_wrong_type(future, part) assert_fails_with (future, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_WRONG_TYPE, part)

static FerryFuture *
call (FerryPlugin *plugin,
      const char *hook,
      const char *args)
{
  return ferry_plugin_call (plugin, hook, g_variant_new_parsed (args, NULL));
}

static gpointer
ref_variant (gpointer variant,
             GError **error)
{
  return g_variant_ref (variant);
}

static GVariant *
echo_later (FerryCall *hook_call,
            GVariant *args,
            gpointer data,
            GError **error)
{
  GDestroyNotify unref = (GDestroyNotify) g_variant_unref;

  return ferry_call_defer (hook_call, ferry_spawn (NULL, ref_variant, g_variant_ref (args), unref, unref));
}

static void
test_wrong_answer_is_an_error (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  Event ran = { 0 };

  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    {
      ferry_plugin_add_typed_hook (plugin, "echo", NULL, "a*", NULL, mode, hook_echo, NULL, NULL);
      ferry_plugin_add_typed_hook (plugin, "later", NULL, "s", NULL, mode, echo_later, NULL, NULL);
      ferry_plugin_add_typed_hook (plugin, "nothing", NULL, "s", NULL, mode, hook_signal, &ran, NULL);

      assert_answers (call (plugin, "echo", "[1]"), "[1]");
      assert_answers (call (plugin, "later", "'x'"), "'x'");
      assert_wrong_type (call (plugin, "echo", "1"), "Hook “echo” of plugin “a” gave an answer of type “i”, but must give “a*”");
      assert_wrong_type (call (plugin, "later", "true"), "“later” of plugin “a” gave an answer of type “b”");
      assert_wrong_type (call (plugin, "nothing", "1"), "of type “()”");
    }

  ferry_plugin_host_add_typed_hook (rig->host, "echo", NULL, "s", FERRY_HOOK_MODE_MAIN, hook_echo, NULL, NULL);
  assert_answers (ferry_plugin_call_host (plugin, "echo", g_variant_new_string ("x")), "'x'");
  assert_wrong_type (ferry_plugin_call_host (plugin, "echo", NULL), "Hook “echo” of the host");
}

/* Sends each member of @args, through a slot if @with_slots is set, and pays no heed to a failure. */
static GVariant *
send_each (FerryCall *hook_call,
           GVariant *args,
           gpointer with_slots,
           GError **error)
{
  FerrySender *sender = ferry_call_get_sender (hook_call);

  for (gsize i = 0; i < g_variant_n_children (args); i++)
    {
      GVariant *partial = g_variant_get_child_value (args, i);
      FerrySlot *slot = with_slots != NULL ? ferry_sender_reserve (sender, NULL) : NULL;

      if (slot != NULL)
        ferry_slot_send (slot, partial);
      else if (!ferry_sender_send (sender, partial, NULL))
        g_variant_unref (partial);
    }

  return NULL;
}

static void
note_partials (FerryReceiver *partials)
{
  gpointer item;

  while (ferry_receiver_try_recv (partials, &item, NULL))
    {
      g_autoptr (GVariant) partial = item;
      g_autofree char *text = g_variant_print (partial, FALSE);

      journal_add ("%s", text);
    }

  ferry_receiver_unref (partials);
}

static void
test_wrong_partial_answer_fails_the_call (void **state)
{
  FerryPlugin *plugin = rig_load (*state, "a", NULL);
  FerryReceiver *partials;

  for (int with_slots = 0; with_slots < 2; with_slots++)
    {
      ferry_plugin_add_typed_hook (plugin, "send", "r", "()", "s", FERRY_HOOK_MODE_TASK, send_each, with_slots ? plugin : NULL, NULL);

      assert_answers (ferry_plugin_call_streaming (plugin, "send", g_variant_new_parsed ("('x', 'y')"), 8, &partials), "()");
      note_partials (partials);
      assert_journal ("'x' 'y'");

      assert_wrong_type (ferry_plugin_call_streaming (plugin, "send", g_variant_new_parsed ("('x', 1, 'y')"), 8, &partials),
                         "Hook “send” of plugin “a” gave a partial answer of type “i”, but must give “s”");
      note_partials (partials);
      assert_journal ("'x'");

      assert_wrong_type (call (plugin, "send", "(1,)"), "a partial answer");
    }
}

static const char *const *declared;

static gboolean
add_declared_hook (FerryPlugin *plugin,
                   GError **error)
{
  ferry_plugin_add_typed_hook (plugin, "find", declared[0], declared[1], declared[2], FERRY_HOOK_MODE_MAIN, hook_echo, NULL, NULL);

  return TRUE;
}

static void
test_plugin_that_does_not_fit_is_refused (void **state)
{
  Rig *rig = *state;
  static const char *const cases[][4] = {
    { "s", "as", "(su)", NULL },
    { NULL, NULL, NULL, NULL },
    { "?", "a*", "(s?)", NULL },
    { "u", "as", "(su)", "takes arguments of type “u”, but the host expects “s”" },
    { "s", "ai", "(su)", "gives an answer of type “ai”, but the host expects “as”" },
    { "s", "as", "s", "gives partial answers of type “s”, but the host expects “(s*)”" },
  };

  ferry_plugin_host_expect_hook (rig->host, "find", "s", "as", "(s*)");
  ferry_plugin_host_expect_hook (rig->host, "absent", "s", "s", NULL);
  rig_install (rig, "a", NULL);
  on_activate (add_declared_hook);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GError) error = NULL;
      g_autoptr (FerryPlugin) plugin = NULL;

      declared = cases[i];
      plugin = rig_try_load (rig, "a.plugin", &error);
      if (cases[i][3] == NULL)
        {
          assert_no_error (error);
          assert_wrong_type (call (plugin, "find", "'x'"), "gave an answer of type “s”, but must give “as”");
          rig_unload (rig, plugin);
          continue;
        }

      assert_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_WRONG_TYPE);
      assert_contains (error->message, "Hook “find” of plugin “a”");
      assert_contains (error->message, cases[i][3]);
      assert_int_equal (g_list_model_get_n_items (G_LIST_MODEL (rig->host)), 0);
    }
}

static void
test_misfit_after_the_load (void **state)
{
  Rig *rig = *state;
  g_autofree char *answer_type = NULL;
  g_autofree char *partial_type = NULL;
  FerryPlugin *plugin;

  on_activate (add_declared_hook);
  declared = (const char *const[]){ "s", "s", NULL };
  plugin = rig_load (rig, "a", NULL);
  ferry_plugin_host_expect_hook (rig->host, "find", NULL, "s", NULL);

  declared = (const char *const[]){ "s", "u", NULL };
  assert_false (ferry_plugin_host_reload (rig->host, plugin, NULL));
  assert_answers (call (plugin, "find", "'old'"), "'old'");

  add_declared_hook (plugin, NULL);
  assert_wrong_type (call (plugin, "find", "'x'"), "but the host expects “s”");

  assert_true (ferry_plugin_query_hook_answers (plugin, "find", &answer_type, &partial_type));
  assert_string_equal (answer_type, "u");
  assert_string_equal (partial_type, "*");
  assert_false (ferry_plugin_query_hook_answers (plugin, "absent", NULL, NULL));
}

static void
answer_nothing (FerryInvocation *invocation,
                GVariant *args,
                gpointer data)
{
  ferry_invocation_return_value (invocation, NULL);
}

static void
test_bad_type_string_is_named (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);

  harness_expect_log ("Hook “find” of plugin “a” is not added: “string” is not a GVariant type string");
  ferry_plugin_add_typed_hook (plugin, "find", "s", "string", NULL, FERRY_HOOK_MODE_MAIN, hook_echo, NULL, NULL);
  harness_expect_log ("Hook “find” of plugin “a” is not added: “su”");
  ferry_plugin_add_handler (plugin, "find", NULL, NULL, "su", FERRY_HOOK_MODE_MAIN, answer_nothing, NULL, NULL);
  harness_expect_log ("Hook “log” of the host is not added: “”");
  ferry_plugin_host_add_hook (rig->host, "log", "", FERRY_HOOK_MODE_MAIN, hook_echo, NULL, NULL);
  assert_false (ferry_plugin_query_hook (plugin, "find", NULL, NULL));
}

static gpointer
call_echo (gpointer plugin,
           GError **error)
{
  g_autoptr (GVariant) answer = ferry_plugin_call_sync (plugin, "echo", g_variant_new_int32 (7), FERRY_FOREVER, NULL, error);

  return answer != NULL && g_variant_get_int32 (answer) == 7 ? plugin : NULL;
}

static void
test_sync_call_waits_as_await_does (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (GError) error = NULL;
  Event ran = { 0 };

  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    for (Place place = IN_TASK; place < IN_MAIN_LOOP; place++)
      {
        ferry_plugin_add_hook (plugin, "echo", NULL, mode, hook_echo, NULL, NULL);
        assert_ptr_equal (run_in (place, rig->fixture->handle, call_echo, plugin, NULL), plugin);
      }

  assert_null (call_echo (plugin, &error));
  assert_error (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK);
  g_clear_error (&error);

  ferry_plugin_add_hook (plugin, "echo", NULL, FERRY_HOOK_MODE_TASK, hook_signal, &ran, NULL);
  assert_null (run_in (IN_MAIN_LOOP, rig->fixture->handle, call_echo, plugin, &error));
  assert_error (error, FERRY_ERROR, FERRY_ERROR_BLOCKING_REFUSED);
  assert_contains (error->message, "ferry_plugin_call_async()");
  rig_unload (rig, plugin);
  assert_int_equal (ran.count, 0);
}

static GVariant *
cancel_and_stall (FerryCall *hook_call,
                  GVariant *args,
                  gpointer cancellable,
                  GError **error)
{
  journal_add ("ran");
  g_cancellable_cancel (cancellable);
  sleep_until_cancelled (NULL, error);

  return NULL;
}

static void
test_sync_call_gives_up (void **state)
{
  FerryPlugin *plugin = rig_load (*state, "a", NULL);
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (GError) error = NULL;

  ferry_plugin_add_hook (plugin, "cancel", NULL, FERRY_HOOK_MODE_BLOCKING, cancel_and_stall, cancellable, NULL);
  ferry_plugin_add_hook (plugin, "echo", NULL, FERRY_HOOK_MODE_BLOCKING, hook_echo, NULL, NULL);
  add_stalling_hook (plugin, "stall", FERRY_HOOK_MODE_BLOCKING, NULL);

  for (int i = 0; i < 2; i++)
    {
      assert_null (ferry_plugin_call_sync (plugin, "cancel", NULL, FERRY_FOREVER, cancellable, &error));
      assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
      g_clear_error (&error);
    }

  assert_null (ferry_plugin_call_sync (plugin, "stall", NULL, 5, NULL, &error));
  assert_error (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);

  /* This one is queued behind the others, so they have been cancelled. */
  assert_ptr_equal (call_echo (plugin, NULL), plugin);
  assert_journal ("ran");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST_ON_BOTH (test_wrong_answer_is_an_error),
    RIG_TEST_ON_BOTH (test_wrong_partial_answer_fails_the_call),
    RIG_TEST (test_plugin_that_does_not_fit_is_refused),
    RIG_TEST (test_misfit_after_the_load),
    RIG_TEST (test_bad_type_string_is_named),
    RIG_TEST_ON_BOTH (test_sync_call_waits_as_await_does),
    RIG_TEST_ON_BOTH (test_sync_call_gives_up),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
