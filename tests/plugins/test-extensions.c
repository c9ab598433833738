/* SPDX-License-Identifier: MIT */

/* Extension sets: what they hold, when they say so, and the scopes and types of their extensions. */

#include "tests/plugins/panel.h"

#include <stdio.h>
#include <sys/stat.h>

static GListStore *
new_window (void)
{
  return g_list_store_new (G_TYPE_OBJECT);
}

static FerryPlugin *
load_clock (Rig *rig,
            const char *id,
            const char *depends)
{
  on_activate (add_clock);

  return rig_load (rig, id, depends);
}

static gboolean
is_open (gpointer extension)
{
  Event ran = { 0 };

  return iterate_for (ferry_spawn (ferry_handle_for_object (extension), signal_event, &ran, NULL, NULL), NULL) != NULL;
}

static void
test_sets_follow_loads_and_unloads (void **state)
{
  Rig *rig = *state;
  g_autoptr (GListStore) window = new_window ();
  g_autoptr (FerryExtensionSet) early = new_panels (rig, window);
  g_autoptr (FerryExtensionSet) late = NULL;
  g_autoptr (FerryExtensionSet) other = ferry_extension_set_new (rig->host, G_TYPE_ACTION, NULL);
  FerryPlugin *plain = rig_load (rig, "plain", NULL);
  FerryPlugin *a = load_clock (rig, "a", NULL);
  FerryPlugin *b = load_clock (rig, "b", "a");
  g_autofree GType *types = ferry_plugin_list_extensions (a, NULL);

  assert_true (ferry_plugin_host_reload (rig->host, a, NULL));
  assert_journal ("+a +b -a +a");
  assert_true (types[0] == test_panel_get_type () && types[1] == G_TYPE_INVALID);
  assert_int_equal (g_list_model_get_item_type (G_LIST_MODEL (early)), test_panel_get_type ());
  assert_length (other, 0);

  late = new_panels (rig, NULL);
  assert_length (late, 2);
  assert_ptr_equal (get_clock (late, 0)->plugin, a);
  assert_ptr_equal (ferry_extension_set_get_extension (late, b), get_clock (late, 1));
  assert_null (ferry_extension_set_get_extension (late, plain));
  assert_null (ferry_extension_set_get_plugin (late, get_clock (early, 0)));
  assert_ptr_equal (get_clock (early, 0)->window, window);
  assert_int_equal (get_clock (early, 0)->rows, 3);

  load_clock (rig, "c", "a");
  ferry_future_unref (ferry_plugin_host_unload (rig->host, a));
  assert_journal ("+c +c -c -c -b -b -a -a");
  assert_length (early, 0);
}

static gboolean
add_clock_and_fail (FerryPlugin *plugin,
                    GError **error)
{
  return !add_clock (plugin, error);
}

static void
test_failed_reload_keeps_the_extension (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = load_clock (rig, "a", NULL);
  g_autoptr (FerryExtensionSet) set = new_panels (rig, NULL);
  TestClock *clock = get_clock (set, 0);

  on_activate (add_clock_and_fail);
  assert_false (ferry_plugin_host_reload (rig->host, plugin, NULL));
  assert_journal ("");
  assert_true (is_open (clock));
}

static void
note_delivery (gpointer value,
               const GError *error,
               gpointer data)
{
  journal_add ("late");
}

static void
test_scope_is_the_plugins_and_closes_on_leaving (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = load_clock (rig, "a", NULL);
  FerryExtensionSet *first = new_panels (rig, NULL);
  g_autoptr (FerryExtensionSet) second = new_panels (rig, NULL);
  g_autoptr (TestClock) closed = g_object_ref (get_clock (first, 0));
  g_autoptr (TestClock) kept = g_object_ref (get_clock (second, 0));
  FerryHandle *handle = ferry_handle_for_object (closed);
  FerryFuture *unload;
  Gate gate = { 0 };

  for (gsize i = 0; i < G_N_ELEMENTS (closed->scopes); i++)
    assert_ptr_equal (closed->scopes[i], handle);
  assert_ptr_equal (ferry_plugin_get_handle_for_object (plugin, closed), handle);

  ferry_deliver (handle, ferry_sleep (handle, 0), note_delivery, NULL, NULL);
  g_object_unref (first);
  assert_false (is_open (closed));
  assert_true (is_open (kept));

  ferry_future_unref (ferry_spawn_blocking (ferry_handle_for_object (kept), pass_gate, &gate, NULL, NULL));
  iterate_until (gate.entered.count == 1);
  unload = ferry_plugin_host_unload (rig->host, plugin);
  assert_false (is_open (kept));
  assert_false (ferry_future_is_done (unload));

  event_signal (&gate.open);
  assert_ends (unload);
  assert_journal ("-a -a");
}

static gpointer
unload_polite (gpointer host,
               GError **error)
{
  return ferry_plugin_host_unload (host, g_object_get_data (host, "polite"));
}

static gpointer
load_twice (gpointer host,
            GError **error)
{
  FerryPlugin *plugin = g_object_get_data (host, "polite");

  return ferry_plugin_host_load_plugin (host, plugin, error) && ferry_plugin_host_reload (host, plugin, error) ? host : NULL;
}

static FerryPlugin *
load_polite (Rig *rig)
{
  FerryPlugin *plugin = load_clock (rig, "polite", NULL);

  g_object_set_data (G_OBJECT (rig->host), "polite", plugin);

  return plugin;
}

static void
test_signals_come_at_home_and_before_deactivate (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryExtensionSet) set = new_panels (rig, NULL);
  FerryPlugin *plugin;

  for (Place place = IN_TASK; place <= IN_MAIN_LOOP; place++)
    {
      load_polite (rig);
      assert_ends (run_in (place, rig->fixture->handle, unload_polite, rig->host, NULL));
      assert_journal ("+polite -polite ~polite");
    }

  plugin = g_object_get_data (G_OBJECT (rig->host), "polite");
  assert_non_null (run_in (IN_LOCAL_TASK, rig->fixture->handle, load_twice, rig->host, NULL));
  iterate_until (ferry_extension_set_get_extension (set, plugin) != NULL);
  assert_true (is_open (get_clock (set, 0)));
  rig_unload (rig, plugin);
  assert_length (set, 0);
}

static gpointer
unload_in_thread (gpointer host)
{
  return unload_polite (host, NULL);
}

static void
test_shutdown_removes_what_another_thread_unloaded (void **state)
{
  Rig *rig = *state;
  G_GNUC_UNUSED g_autoptr (FerryExtensionSet) set = new_panels (rig, NULL);
  g_autoptr (GError) error = NULL;

  load_polite (rig);
  assert_null (ferry_block_on (NULL, g_thread_join (g_thread_new (NULL, unload_in_thread, rig->host)), &error));
  assert_error (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK);
  assert_journal ("+polite");

  assert_true (ferry_plugin_host_shutdown (rig->host, FERRY_FOREVER, NULL));
  assert_journal ("-polite ~polite");
  iterate_pending ();
}

static gpointer
close_scope (gpointer scope)
{
  return ferry_scope_close (scope, 0);
}

static void
test_set_empties_when_its_host_goes (void **state)
{
  Rig *rig = *state;

  for (int way = 0; way < 3; way++)
    {
      g_autoptr (FerryScope) scope = ferry_scope_new (rig->fixture->handle);
      g_autoptr (FerryExtensionSet) set = NULL;

      g_clear_object (&rig->host);
      rig->host = ferry_plugin_host_new (ferry_scope_get_handle (scope));
      load_clock (rig, "a", NULL);
      set = new_panels (rig, NULL);

      if (way == 0)
        g_clear_object (&rig->host);
      else if (way == 1)
        ferry_future_unref (g_thread_join (g_thread_new (NULL, close_scope, scope)));

      assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
      assert_journal ("-a");
      assert_length (set, 0);
      iterate_pending ();
    }
}

static gpointer
release (gpointer object)
{
  g_object_unref (object);

  return NULL;
}

static void
test_objects_are_held_weakly (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = load_clock (rig, "a", NULL);

  for (int way = 0; way < 3; way++)
    {
      GListStore *window = new_window ();
      g_autoptr (FerryExtensionSet) set = new_panels (rig, window);
      g_autoptr (TestClock) clock = g_object_ref (get_clock (set, 0));

      if (way == 0)
        g_object_run_dispose (G_OBJECT (window));
      if (way == 2)
        g_thread_join (g_thread_new (NULL, release, window));
      else
        g_object_unref (window);

      iterate_until (ferry_extension_set_get_extension (set, plugin) == NULL);
      assert_false (is_open (clock));
      assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
      assert_journal ("-a");
    }
}

static void
test_set_may_go_with_its_window_or_on_another_thread (void **state)
{
  Rig *rig = *state;
  GListStore *window = new_window ();
  g_autoptr (FerryExtensionSet) set = NULL;
  gpointer clock;

  load_clock (rig, "a", NULL);

  /* The store drops its items as it is disposed. */
  set = new_panels (rig, window);
  g_list_store_append (window, set);
  g_clear_object (&set);
  g_object_unref (window);
  assert_journal ("-a");

  set = new_panels (rig, NULL);
  clock = get_clock (set, 0);
  g_object_add_weak_pointer (clock, &clock);
  g_thread_join (g_thread_new (NULL, release, g_steal_pointer (&set)));
  iterate_until (clock == NULL);
  assert_journal ("-a");
}

static Rig *current_rig;

static void
unload_a (void)
{
  ferry_future_unref (ferry_plugin_host_unload (current_rig->host, ferry_plugin_host_find_plugin (current_rig->host, "a")));
}

static void
unload_from_constructor (TestClock *clock)
{
  on_clock_constructed = NULL;
  unload_a ();
}

static void
test_handlers_and_constructors_may_undo_the_load (void **state)
{
  static const struct
  {
    const char *signal;
    GCallback handler;
    const char *journal;
  } cases[] = {
    { "extension-added", unload_a, "+a -a" },
    { "items-changed", unload_a, "" },
    { "extension-added", G_CALLBACK (g_object_run_dispose), "+a -a +a -a" },
    { "extension-removed", G_CALLBACK (g_object_run_dispose), "+a +a -a -a" },
    { "extension-removed", unload_a, "+a +a -a -a" },
    { NULL, NULL, "" },
  };
  Rig *rig = current_rig = *state;
  FerryPlugin *plugin = load_clock (rig, "a", NULL);

  rig_unload (rig, plugin);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (FerryExtensionSet) first = new_panels (rig, NULL);
      g_autoptr (FerryExtensionSet) second = new_panels (rig, NULL);

      if (cases[i].signal != NULL)
        g_signal_connect (first, cases[i].signal, cases[i].handler, NULL);
      else
        on_clock_constructed = unload_from_constructor;

      ferry_plugin_host_load_plugin (rig->host, plugin, NULL);
      rig_unload (rig, plugin);
      assert_journal (cases[i].journal);
      assert_length (first, 0);
      assert_length (second, 0);
    }
}

static GListStore *doomed_window;

static void
close_doomed_window (void)
{
  g_clear_object (&doomed_window);
}

static void
close_from_constructor (TestClock *clock)
{
  close_doomed_window ();
}

/* Keeps a set as a window does, and notes when the window goes on to dispose of its widgets. */
static void
drop_set (gpointer set,
          GObject *owner)
{
  g_object_unref (set);
  journal_add ("widgets");
}

static void
test_window_that_a_handler_closes_outlasts_its_extensions (void **state)
{
  static const struct
  {
    const char *signal; /* or NULL for a constructor */
    gboolean is_own;    /* the handler is on the window's set, and not on an earlier one */
    const char *journal;
  } cases[] = {
    { "extension-added", FALSE, "+a -b widgets -a" },
    { "extension-added", TRUE, "+a +a -a -b widgets -a" },
    { "items-changed", TRUE, "+a +a -a -b widgets -a" },
    { "extension-removed", FALSE, "+a +a -a -a -b widgets" },
    { "extension-removed", TRUE, "+a +a -a -a -b widgets" },
    { NULL, FALSE, "-b widgets +a -a" },
  };
  Rig *rig = *state;
  FerryPlugin *plugin = load_clock (rig, "a", NULL);

  load_clock (rig, "b", NULL);
  rig_unload (rig, plugin);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (FerryExtensionSet) earlier = new_panels (rig, NULL);
      GObject *owner = g_object_new (G_TYPE_OBJECT, NULL);
      FerryExtensionSet *set;

      doomed_window = new_window ();
      set = new_panels (rig, doomed_window);
      g_object_weak_ref (owner, drop_set, set);
      g_list_store_append (doomed_window, owner);
      g_object_unref (owner);

      if (cases[i].signal != NULL)
        g_signal_connect (cases[i].is_own ? set : earlier, cases[i].signal, close_doomed_window, NULL);
      else
        on_clock_constructed = close_from_constructor;

      assert_true (ferry_plugin_host_load_plugin (rig->host, plugin, NULL));
      on_clock_constructed = NULL;
      rig_unload (rig, plugin);
      assert_journal (cases[i].journal);

      g_clear_object (&earlier);
      assert_journal ("-b");
    }
}

static void
load_b (void)
{
  assert_true (ferry_plugin_host_load_plugin (current_rig->host, ferry_plugin_host_find_plugin (current_rig->host, "b"), NULL));
}

static void
load_from_constructor (TestClock *clock)
{
  journal_add ("new");
  load_b ();
}

static void
test_dependent_that_a_handler_loads_comes_second (void **state)
{
  static const char *const journals[] = { "+a +b +a +b", "+a +b +a +b", "new new +a new +b +a new +b" };
  Rig *rig = current_rig = *state;
  FerryPlugin *plugin = load_clock (rig, "a", NULL);

  load_clock (rig, "b", "a");

  for (gsize way = 0; way < G_N_ELEMENTS (journals); way++)
    {
      g_autoptr (FerryExtensionSet) first = NULL;
      g_autoptr (FerryExtensionSet) second = NULL;

      rig_unload (rig, plugin);
      first = new_panels (rig, NULL);
      second = new_panels (rig, NULL);

      if (way == 0)
        g_signal_connect (first, "extension-added", load_b, NULL);
      else if (way == 1)
        g_signal_connect (plugin, "notify::loaded", load_b, NULL);
      else
        on_clock_constructed = load_from_constructor;

      assert_true (ferry_plugin_host_load_plugin (rig->host, plugin, NULL));
      on_clock_constructed = NULL;
      g_signal_handlers_disconnect_by_func (plugin, load_b, NULL);
      assert_journal (journals[way]);

      g_clear_object (&first);
      g_clear_object (&second);
      assert_journal ("-b -a -b -a");
    }
}

static void
test_dependent_may_be_loaded_as_a_reload_removes (void **state)
{
  Rig *rig = current_rig = *state;
  FerryPlugin *plugin = load_clock (rig, "a", NULL);
  g_autoptr (FerryExtensionSet) set = NULL;

  rig_unload (rig, load_clock (rig, "b", "a"));
  set = new_panels (rig, NULL);

  g_signal_connect (set, "extension-removed", load_b, NULL);
  assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
  g_signal_handlers_disconnect_by_func (set, load_b, NULL);
  assert_journal ("-a +a +b");

  g_clear_object (&set);
  assert_journal ("-b -a");
}

static void
release_host (Rig *rig)
{
  g_clear_object (&rig->host);
}

static void
test_handler_may_release_the_host (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) plugin = g_object_ref (load_clock (rig, "a", NULL));
  g_autoptr (FerryExtensionSet) set = new_panels (rig, NULL);
  gpointer host = rig->host;

  g_object_add_weak_pointer (host, &host);
  g_signal_connect_swapped (set, "extension-removed", G_CALLBACK (release_host), rig);
  assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
  assert_null (host);
  assert_journal ("-a +a -a");
}

static void
try_shutdown (FerryPluginHost *host)
{
  g_autoptr (GError) error = NULL;

  assert_false (ferry_plugin_host_shutdown (host, 100, &error));
  assert_error (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK);
  journal_add ("refused");
}

static void
test_shutdown_during_a_removal_is_refused (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = load_clock (rig, "a", NULL);
  FerryExtensionSet *set = new_panels (rig, NULL);

  g_signal_connect_swapped (set, "extension-removed", G_CALLBACK (try_shutdown), rig->host);
  g_object_unref (set);
  assert_journal ("-a refused");
  assert_true (ferry_plugin_get_loaded (plugin));
}

static GObject *adopted;

/* As a widget does that puts itself in its window, and as a GtkWindow does. */
static void
adopt (GTypeInstance *instance,
       gpointer klass)
{
  adopted = g_object_ref_sink (G_OBJECT (instance));
}

static gboolean
add_adopted (FerryPlugin *plugin,
             GError **error)
{
  ferry_plugin_add_extension (plugin, G_TYPE_INITIALLY_UNOWNED,
                              g_type_register_static_simple (G_TYPE_INITIALLY_UNOWNED, "TestAdopted", sizeof (GObjectClass), NULL, sizeof (GObject), adopt, 0));

  return TRUE;
}

static void
test_widget_may_take_a_parent_as_it_is_made (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryExtensionSet) set = NULL;

  on_activate (add_adopted);
  rig_load (rig, "a", NULL);
  set = ferry_extension_set_new (rig->host, G_TYPE_INITIALLY_UNOWNED, NULL);

  assert_length (set, 1);
  assert_int_equal (adopted->ref_count, 2);
  g_object_unref (adopted);
}

static GType offered[2];

static gboolean
add_offered (FerryPlugin *plugin,
             GError **error)
{
  add_clock (plugin, error);
  ferry_plugin_add_extension (plugin, offered[0], offered[1]);

  return TRUE;
}

static void
test_type_that_does_not_fit_fails_the_load (void **state)
{
  Rig *rig = *state;
  G_GNUC_UNUSED g_autoptr (FerryExtensionSet) set = new_panels (rig, NULL);
  const struct
  {
    GType types[2];
    const char *cause;
  } cases[] = {
    { { G_TYPE_ACTION, G_TYPE_MENU }, "GMenu as an extension of GAction: it does not implement" },
    { { G_TYPE_MENU_MODEL, G_TYPE_MENU_MODEL }, "GMenuModel: it is not a class of which" },
    { { G_TYPE_STRING, G_TYPE_MENU }, "gchararray: that is neither" },
    { { G_TYPE_ACTION, G_TYPE_INVALID }, "FERRY_PLUGIN_DEFINE_TYPES" },
    { { test_panel_get_type (), test_clock_get_type () }, "TestPanel: the plugin has an extension of that kind" },
  };

  rig_install (rig, "a", NULL);
  on_activate (add_offered);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GError) error = NULL;

      memcpy (offered, cases[i].types, sizeof offered);
      assert_null (rig_try_load (rig, "a.plugin", &error));
      assert_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_BAD_EXTENSION);
      assert_contains (error->message, "Plugin “a”");
      assert_contains (error->message, cases[i].cause);
      assert_length (rig->host, 0);
      assert_journal ("");
    }
}

static void
test_extension_outside_activate_is_refused (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  g_autoptr (FerryExtensionSet) set = NULL;

  harness_expect_log ("Plugin “a” cannot add TestClock as an extension of TestPanel outside its activate function");
  add_clock (plugin, NULL);
  set = new_panels (rig, NULL);
  assert_length (set, 0);
  assert_true (ferry_plugin_get_loaded (plugin));
}

static void
test_bad_property_makes_no_set (void **state)
{
  static const char *const cases[][3] = {
    { "rows", "colour", "“colour”: there is no such property" },
    { "rows", "height", "“height”: it is not writable" },
    { "rows", "rows", "“rows”: it is given twice" },
    { "rows", "window", "“window”: the value is not a GListModel" },
    { "window", "rows", "“window”: the value is not a GListModel" },
  };
  Rig *rig = *state;
  GValue values[2] = { G_VALUE_INIT, G_VALUE_INIT };

  load_clock (rig, "a", NULL);
  g_value_set_int (g_value_init (&values[0], G_TYPE_INT), 3);
  g_value_set_object (g_value_init (&values[1], G_TYPE_OBJECT), rig->fixture->runtime);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GError) error = NULL;

      assert_null (ferry_extension_set_new_with_properties (rig->host, test_panel_get_type (), 2, (const char **) cases[i], values, &error));
      assert_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_BAD_EXTENSION);
      assert_contains (error->message, cases[i][2]);
    }
  g_value_unset (&values[1]);

  harness_expect_log ("TestPanel with the property “colour”");
  assert_null (ferry_extension_set_new (rig->host, test_panel_get_type (), "window", rig->host, "colour", "red", NULL));
  harness_expect_log ("“rows”: the value is not a guint, or is out of range");
  assert_null (ferry_extension_set_new (rig->host, test_panel_get_type (), "rows", 10, NULL));
}

static void
assert_reports (gpointer extension,
                const char *text)
{
  g_autoptr (GError) error = NULL;

  assert_false (g_initable_init (extension, NULL, &error));
  assert_string_equal (error->message, text);
}

static void
install_extender (Rig *rig,
                  const char *module)
{
  g_autofree char *path = rig_path (rig, "libextender.so");

  remove (path);
  rig_copy (rig, module, "libextender.so");
  assert_int_equal (chmod (path, 0400), 0);
}

static void
test_dynamic_types_are_reloaded (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryExtensionSet) set = ferry_extension_set_new (rig->host, G_TYPE_INITABLE, NULL);
  g_autoptr (FerryPlugin) plugin = NULL;
  g_autoptr (FerryPlugin) twin = NULL;
  g_autoptr (GObject) old = NULL;

  rig_require_type_renaming ();
  install_extender (rig, "extender-1");
  plugin = rig_try_load (rig, "libextender.so", NULL);

  for (int i = 0; i < 2; i++)
    {
      assert_reports (ferry_extension_set_get_extension (set, plugin), "builds 1 1 1 1, classes 1");
      rig_unload (rig, plugin);
      assert_true (ferry_plugin_host_load_plugin (rig->host, plugin, NULL));
    }

  old = g_object_ref (ferry_extension_set_get_extension (set, plugin));
  assert_string_equal (G_OBJECT_TYPE_NAME (old), "Extender");

  install_extender (rig, "extender-2");
  assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
  assert_reports (ferry_extension_set_get_extension (set, plugin), "builds 2 2 2 2, classes 1");
  assert_reports (old, "builds 1 1 1 1, classes 1");

  rig_copy (rig, "extender-1", "libtwin.so");
  twin = rig_try_load (rig, "libtwin.so", NULL);
  assert_reports (ferry_extension_set_get_extension (set, twin), "builds 1 1 1 1, classes 1");
}

static void
test_extension_fails_an_isolated_load (void **state)
{
  Rig *rig = *state;
  g_autoptr (GError) error = NULL;

  ferry_plugin_host_set_isolation (rig->host, FERRY_ISOLATION_PROCESS);
  install_extender (rig, "extender-1");
  assert_null (rig_try_load (rig, "libextender.so", &error));
  assert_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_BAD_EXTENSION);
  assert_contains (error->message, "cannot be isolated");
}

static gpointer
reload (gpointer host,
        GError **error)
{
  return ferry_plugin_host_reload (host, g_object_get_data (host, "typed"), error) ? host : NULL;
}

/* Its new run is activated only when the old one has ended. */
static void
test_plugin_with_static_types_comes_back_later (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryExtensionSet) set = new_panels (rig, NULL);
  g_autoptr (FerryPlugin) plugin = NULL;
  Gate gate = { 0 };

  on_activate (add_clock);
  rig_copy (rig, "typed", "libtyped.so");
  plugin = rig_try_load (rig, "libtyped.so", NULL);
  g_object_set_data (G_OBJECT (rig->host), "typed", plugin);
  ferry_future_unref (ferry_spawn_blocking (ferry_handle_for_object (get_clock (set, 0)), pass_gate, &gate, NULL, NULL));
  iterate_until (gate.entered.count == 1);

  assert_non_null (run_in (IN_MAIN_LOOP, rig->fixture->handle, reload, rig->host, NULL));
  assert_journal ("+typed -typed");

  event_signal (&gate.open);
  iterate_until (ferry_extension_set_get_extension (set, plugin) != NULL);
  assert_journal ("+typed");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST (test_sets_follow_loads_and_unloads),
    RIG_TEST (test_failed_reload_keeps_the_extension),
    RIG_TEST_ON_BOTH (test_scope_is_the_plugins_and_closes_on_leaving),
    RIG_TEST_ON_BOTH (test_signals_come_at_home_and_before_deactivate),
    RIG_TEST_ON_BOTH (test_shutdown_removes_what_another_thread_unloaded),
    RIG_TEST_ON_BOTH (test_set_empties_when_its_host_goes),
    RIG_TEST (test_objects_are_held_weakly),
    RIG_TEST (test_set_may_go_with_its_window_or_on_another_thread),
    RIG_TEST (test_handlers_and_constructors_may_undo_the_load),
    RIG_TEST (test_window_that_a_handler_closes_outlasts_its_extensions),
    RIG_TEST (test_dependent_that_a_handler_loads_comes_second),
    RIG_TEST (test_dependent_may_be_loaded_as_a_reload_removes),
    RIG_TEST (test_handler_may_release_the_host),
    RIG_TEST (test_shutdown_during_a_removal_is_refused),
    RIG_TEST (test_widget_may_take_a_parent_as_it_is_made),
    RIG_TEST (test_type_that_does_not_fit_fails_the_load),
    RIG_TEST (test_extension_outside_activate_is_refused),
    RIG_TEST (test_bad_property_makes_no_set),
    RIG_TEST (test_dynamic_types_are_reloaded),
    RIG_TEST (test_extension_fails_an_isolated_load),
    RIG_TEST (test_plugin_with_static_types_comes_back_later),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
