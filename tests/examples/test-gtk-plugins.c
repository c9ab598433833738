/* SPDX-License-Identifier: MIT */

/* The GTK example's plugins page, and the plugins that add a widget, are in Python, or crash. */

#include "tests/examples/gtk-rig.h"

static gboolean
results_are (const char *expected)
{
  return labels_are (find ("results"), "name", expected);
}

static gboolean
is_on (const char *id)
{
  return gtk_switch_get_active (find_in (find (id), "toggle"));
}

static GtkWindow *
find_dialog (void)
{
  GListModel *windows = gtk_window_get_toplevels ();

  for (guint i = 0; i < g_list_model_get_n_items (windows); i++)
    {
      g_autoptr (GtkWindow) window = g_list_model_get_item (windows, i);

      if (gtk_window_get_transient_for (window) == app_get_window ())
        return window;
    }

  return NULL;
}

/* Skips the test unless Meson has set @variable. A sanitized build never has scripts. */
static void
require (const char *variable,
         const char *option)
{
  if (g_getenv (variable) == NULL)
    {
      print_message ("Ferry was built without the option %s\n", option);
      skip ();
    }
}

static void
allow (const char *id)
{
  require ("HAS_SANDBOX", "sandbox");
  show_page ("plugins");
  flip_switch (id);
  click (find_in (find_dialog (), "allow_button"));
  WAIT_UNTIL (ferry_plugin_get_loaded (app_get_plugin (id)) || ferry_plugin_get_error (app_get_plugin (id)) != NULL);
  assert_no_error (ferry_plugin_get_error (app_get_plugin (id)));
}

static void
test_shows_icons_and_permissions_and_asks_before_it_grants (void **state)
{
  g_autofree char *wish = g_strdup_printf ("Connect to %s, without encryption;", stage.url + strlen ("http://"));
  g_auto (GStrv) grant = NULL;

  server_start ("");
  app_start ();
  show_page ("plugins");
  WAIT_UNTIL (labels_are (find ("plugins"), "name", "Guide;Islands;Weather;Seabirds;Wrecks;"));
  assert_true (labels_are (find ("islands"), NULL, "Islands;Finds places to sail to;"));
  assert_true (labels_are (find ("wrecks"), NULL, "Wrecks;Sandboxed;Finds sunken *;Asks to: Connect to 127.0.0.1:*"));
  assert_string_equal (gtk_image_get_icon_name (find_in (find ("weather"), "icon")), "weather-few-clouds-symbolic");

  flip_switch ("wrecks");
  WAIT_UNTIL (labels_are (find_in (find_dialog (), "wishes"), NULL, wish));
  click (find_in (find_dialog (), "deny_button"));
  WAIT_UNTIL (!is_on ("wrecks"));
  assert_null (find_dialog ());
  assert_false (ferry_plugin_get_loaded (app_get_plugin ("wrecks")));
  grant = ferry_plugin_dup_grant (app_get_plugin ("wrecks"));
  assert_null (grant[0]);

  /* The question goes with the window. */
  flip_switch ("wrecks");
  WAIT_UNTIL (find_dialog () != NULL);
  gtk_window_destroy (app_get_window ());
  assert_int_equal (g_list_model_get_n_items (gtk_window_get_toplevels ()), 0);
}

static void
test_a_plugin_adds_a_card_which_goes_with_it (void **state)
{
  server_start ("");
  app_start ();
  WAIT_UNTIL (labels_are (find ("plugin_cards"), NULL, "14 °C, westerly force 4;"));

  flip_switch ("weather");
  WAIT_UNTIL (labels_are (find ("plugin_cards"), NULL, ""));

  server_start ("/weather?delay=600000");
  flip_switch ("weather");
  server_expect ("GET /weather", 1);
  assert_true (labels_are (find ("plugin_cards"), NULL, "…;"));
  flip_switch ("weather");
  server_expect ("gone /weather", 1);
}

static void
test_remembers_what_is_on_and_what_is_allowed (void **state)
{
  server_start ("");
  app_start ();
  allow ("wrecks");
  flip_switch ("islands");
  app_stop ();

  app_start ();
  type ("atlantic");
  WAIT_UNTIL (results_are ("Titanic;"));
  show_page ("plugins");
  assert_true (is_on ("wrecks") && is_on ("guide") && !is_on ("islands"));
  assert_true (labels_are (find ("wrecks"), "permissions", "Allowed: *"));

  flip_switch ("wrecks");
  app_stop ();

  app_start ();
  show_page ("plugins");
  WAIT_UNTIL (labels_are (find ("wrecks"), "permissions", "Asks to: *"));
  assert_false (is_on ("wrecks"));
}

static void
test_a_plugin_that_is_on_with_no_grant_cannot_connect (void **state)
{
  server_start ("");
  app_start ();
  require ("HAS_SANDBOX", "sandbox");
  g_settings_set_strv (search_app_get_settings (app), "enabled-plugins", (const char *[]){ "wrecks", NULL });
  type ("vasa");
  WAIT_UNTIL (labels_are (find ("results"), NULL, "Wrecks failed;*Network=*"));
}

static void
test_reports_and_survives_a_crash (void **state)
{
  server_start ("");
  app_start ();
  allow ("wrecks");

  type ("kraken");
  WAIT_UNTIL (labels_are (find ("results"), NULL, "Wrecks crashed*;*“wrecks”*SIGABRT*"));
  show_page ("plugins");
  WAIT_UNTIL (labels_are (find ("wrecks"), "problem", "*SIGABRT*") && is_on ("wrecks"));
  type ("atlantic");
  WAIT_UNTIL (results_are ("Faroe Islands;Madeira;Titanic;"));
  show_page ("plugins");
  WAIT_UNTIL (labels_are (find ("wrecks"), "name", "Wrecks;") && labels_are (find ("wrecks"), "problem", ""));
}

static void
test_a_plugin_in_python_answers (void **state)
{
  server_start ("/search/seabirds?delay=600000");
  app_start ();
  require ("HAS_SCRIPTS", "introspection");
  allow ("seabirds");
  type ("puffin");
  server_expect ("GET /search/seabirds?q=puffin", 1);

  server_start ("");
  type ("north atl");
  WAIT_UNTIL (results_are ("Faroe Islands;Razorbill;") && count_pictures (find ("results")) == 2);
}

static void
test_says_why_a_plugin_does_not_start (void **state)
{
  g_autofree char *module = g_build_filename (stage.home, "add-ons", "libwrecks.so", NULL);

  assert_true (g_file_set_contents (module, "Not a module", -1, NULL));
  server_start ("");
  app_start ();
  require ("HAS_SANDBOX", "sandbox");
  show_page ("plugins");
  flip_switch ("wrecks");
  click (find_in (find_dialog (), "allow_button"));
  WAIT_UNTIL (labels_are (find ("wrecks"), "problem", "*libwrecks.so*") && !is_on ("wrecks"));
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    APP_TEST (test_shows_icons_and_permissions_and_asks_before_it_grants),
    APP_TEST (test_a_plugin_adds_a_card_which_goes_with_it),
    APP_TEST (test_remembers_what_is_on_and_what_is_allowed),
    APP_TEST (test_a_plugin_that_is_on_with_no_grant_cannot_connect),
    APP_TEST (test_reports_and_survives_a_crash),
    APP_TEST (test_a_plugin_in_python_answers),
    APP_TEST (test_says_why_a_plugin_does_not_start),
  };

  rig_init ();
  return cmocka_run_group_tests (tests, NULL, NULL);
}
