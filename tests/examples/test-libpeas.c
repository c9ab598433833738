/* SPDX-License-Identifier: MIT */

/* Drives the example in a real libpeas engine, and has both libraries read the same manifests.
 * FERRY_PEAS_MANIFESTS may list further directories of those, such as libpeas's own tests have. */

#include <libpeas/peas.h>

#include "tests/examples/stage.h"
#include "tests/support/servers/script.h"

typedef struct
{
  PeasEngine *engine;
  PeasPluginInfo *info;
  PeasExtensionSet *extensions;
  GActionGroup *window;
  GAction *action;
} App;

static void
on_added (PeasExtensionSet *set,
          PeasPluginInfo *info,
          PeasActivatable *extension)
{
  peas_activatable_activate (extension);
}

static void
on_removed (PeasExtensionSet *set,
            PeasPluginInfo *info,
            PeasActivatable *extension)
{
  peas_activatable_deactivate (extension);
}

static void
app_start (App *app,
           const char *url)
{
  g_autofree char *directory = g_path_get_dirname (stage_require_built ("PEAS_PLUGIN"));

  app->engine = peas_engine_new ();
  app->window = G_ACTION_GROUP (g_simple_action_group_new ());
  app->extensions = peas_extension_set_new (app->engine, PEAS_TYPE_ACTIVATABLE, "object", app->window, NULL);
  g_signal_connect (app->extensions, "extension-added", G_CALLBACK (on_added), NULL);
  g_signal_connect (app->extensions, "extension-removed", G_CALLBACK (on_removed), NULL);

  peas_engine_add_search_path (app->engine, directory, NULL);
  app->info = peas_engine_get_plugin_info (app->engine, "link-check");
  assert_true (peas_engine_load_plugin (app->engine, app->info));

  app->action = g_object_ref (g_action_map_lookup_action (G_ACTION_MAP (app->window), "check-link"));
  g_action_activate (app->action, g_variant_new_string (url));
}

static void
app_clear (App *app)
{
  g_clear_object (&app->action);
  g_clear_object (&app->extensions);
  g_clear_object (&app->engine);
  g_clear_object (&app->window);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (App, app_clear)

static gboolean
has_state (App *app,
           const char *text)
{
  g_autoptr (GVariant) state = g_action_get_state (app->action);

  return g_str_equal (g_variant_get_string (state, NULL), text);
}

static void
test_answer_reaches_the_extension (void **state)
{
  g_autoptr (Script) server = script_new ();
  g_auto (App) app = { 0 };

  script_add (server, REPLY_OK, THEN_CLOSE);
  app_start (&app, script_get_url (server));
  iterate_until (!has_state (&app, ""));
  assert_true (has_state (&app, "It works"));
}

static void
test_request_ends_with_the_plugin_or_the_window (void **state)
{
  for (int closes_window = 0; closes_window < 2; closes_window++)
    {
      g_autoptr (Script) server = script_new ();
      g_auto (App) app = { 0 };

      script_add (server, "", THEN_STALL);
      app_start (&app, script_get_url (server));
      event_wait (script_get_requests (server), 1);

      if (closes_window)
        g_clear_object (&app.extensions);
      else
        assert_true (peas_engine_unload_plugin (app.engine, app.info));

      event_wait (script_get_hang_ups (server), 1);
      iterate_pending ();
      assert_true (has_state (&app, ""));
    }
}

static void
assert_same (const char *ours,
             const char *theirs)
{
  assert_string_equal (ours != NULL ? ours : "(none)", theirs != NULL ? theirs : "(none)");
}

static void
assert_same_list (const char *const *ours,
                  const char **theirs)
{
  g_autofree char *our_text = g_strjoinv ("|", (char **) ours);
  g_autofree char *their_text = g_strjoinv ("|", (char **) theirs);

  assert_string_equal (our_text, their_text);
}

static void
compare_plugin (FerryPlugin *plugin,
                PeasPluginInfo *info)
{
  const char *icon_name = ferry_plugin_get_icon_name (plugin);

  assert_no_error (ferry_plugin_get_error (plugin));
  assert_same (ferry_plugin_get_name (plugin), peas_plugin_info_get_name (info));
  assert_same (ferry_plugin_get_description (plugin), peas_plugin_info_get_description (info));
  assert_same (ferry_plugin_get_version (plugin), peas_plugin_info_get_version (info));
  assert_same (ferry_plugin_get_copyright (plugin), peas_plugin_info_get_copyright (info));
  assert_same (ferry_plugin_get_website (plugin), peas_plugin_info_get_website (info));
  assert_same (ferry_plugin_get_help_uri (plugin), peas_plugin_info_get_help_uri (info));
  assert_same (ferry_plugin_get_external_data (plugin, "X-External"), peas_plugin_info_get_external_data (info, "X-External"));
  assert_same_list (ferry_plugin_get_authors (plugin), peas_plugin_info_get_authors (info));
  assert_same_list (ferry_plugin_get_dependencies (plugin), peas_plugin_info_get_dependencies (info));
  assert_int_equal (ferry_plugin_get_hidden (plugin), peas_plugin_info_is_hidden (info));
  assert_int_equal (ferry_plugin_get_builtin (plugin), peas_plugin_info_is_builtin (info));

  /* Ferry installs no icon to fall back on. */
  assert_same (icon_name != NULL ? icon_name : "libpeas-plugin", peas_plugin_info_get_icon_name (info));
}

static void
drop_message (const char *domain,
              GLogLevelFlags level,
              const char *message,
              gpointer data)
{
}

static void
check_loader (FerryPluginHost *host,
              FerryPlugin *plugin)
{
  g_autoptr (GKeyFile) manifest = g_key_file_new ();

  if (!g_key_file_load_from_file (manifest, ferry_plugin_get_path (plugin), G_KEY_FILE_NONE, NULL) ||
      !g_key_file_has_key (manifest, "Plugin", "Loader", NULL))
    return;

  assert_no_error (ferry_plugin_get_error (plugin));
  assert_false (ferry_plugin_host_load_plugin (host, plugin, NULL));
  assert_error (ferry_plugin_get_error (plugin), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_LOADER);
}

/* Returns how many manifests libpeas accepts. It warns of each other one. */
static guint
compare_directory (const char *directory)
{
  g_autoptr (FerryPluginHost) host = ferry_plugin_host_new (NULL);
  PeasEngine *engine = peas_engine_new ();
  guint handler = g_log_set_handler ("libpeas", G_LOG_LEVEL_WARNING | G_LOG_FLAG_FATAL, drop_message, NULL);
  guint n_accepted = 0;

  ferry_plugin_host_add_search_path (host, directory);
  peas_engine_add_search_path (engine, directory, NULL);
  g_log_remove_handler ("libpeas", handler);

  for (const GList *link = peas_engine_get_plugin_list (engine); link != NULL; link = link->next, n_accepted++)
    {
      FerryPlugin *plugin = ferry_plugin_host_find_plugin (host, peas_plugin_info_get_module_name (link->data));

      assert_non_null (plugin);
      compare_plugin (plugin, link->data);

      /* The data folders differ for a plugin in a subdirectory that is not named after it. */
      if (g_str_equal (peas_plugin_info_get_module_dir (link->data), directory) ||
          g_str_equal (peas_plugin_info_get_module_dir (link->data), peas_plugin_info_get_data_dir (link->data)))
        assert_same (ferry_plugin_get_data_dir (plugin), peas_plugin_info_get_data_dir (link->data));
    }

  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (host)); i++)
    {
      g_autoptr (FerryPlugin) plugin = g_list_model_get_item (G_LIST_MODEL (host), i);

      check_loader (host, plugin);
    }

  print_message ("%s: libpeas lists %u plugins, and Ferry %u\n", directory, n_accepted, g_list_model_get_n_items (G_LIST_MODEL (host)));
  g_object_unref (engine);

  return n_accepted;
}

static void
test_manifests_give_the_same_values (void **state)
{
  static const char *const texts[] = {
    "Name=Bare",
    "Name=All\nName[fr]=Tout\nDescription=Two\\nlines\nIcon=face-smile\nIcon[fr]=face-wink\nVersion=2.1\nDepends=p0;p2;\n"
    "Authors=Zoë <z@example.org>;Al\\;Bo\nCopyright=© 2001 Zoë;© 2002 Al\nWebsite=https://example.org/a;b\n"
    "Help=help:all\nHidden=true\nBuiltin=1\nX-External=a\\tb",
    "Name=Desktop\nHelp=other\nHelp-GNOME=help:desktop\nHidden=false\nBuiltin=perhaps\nX-External=",
    "Name=Script\nLoader=lua5.1\nAuthors=Al",
  };
  g_auto (GStrv) others = g_strsplit (g_getenv ("FERRY_PEAS_MANIFESTS") != NULL ? g_getenv ("FERRY_PEAS_MANIFESTS") : "", ":", -1);

  for (guint i = 0; i < G_N_ELEMENTS (texts); i++)
    {
      g_autofree char *path = g_strdup_printf ("%s/p%u.plugin", stage.home, i);
      g_autofree char *text = g_strdup_printf ("[Plugin]\nModule=p%u\n%s\n", i, texts[i]);

      assert_true (g_file_set_contents (path, text, -1, NULL));
    }

  assert_int_equal (compare_directory (stage.home), G_N_ELEMENTS (texts));

  for (char **directory = others; *directory != NULL; directory++)
    assert_true (compare_directory (*directory) > 0);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (test_answer_reaches_the_extension),
    TEST (test_request_ends_with_the_plugin_or_the_window),
    STAGE_TEST (test_manifests_give_the_same_values),
  };

  g_setenv ("LANGUAGE", "fr", TRUE);

  return cmocka_run_group_tests (tests, NULL, NULL);
}
