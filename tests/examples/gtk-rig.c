/* SPDX-License-Identifier: MIT */

#include "tests/examples/gtk-rig.h"

#include <glib/gstdio.h>

SearchApp *app;

static char *home;
static GSocket *reservation; /* bound, and not listening, so it refuses connections */
static char port[8];
static char url[32];
static guint n_drawn;

static gboolean
count_frame (GSignalInvocationHint *hint,
             guint n_values,
             const GValue *values,
             gpointer data)
{
  n_drawn++;
  return TRUE;
}

void
rig_init (void)
{
  static const char *const variables[] = { "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME" };

  stage_require_display ();
  home = g_dir_make_tmp ("ferry-example-XXXXXX", NULL);
  g_setenv ("HOME", home, TRUE);
  for (gsize i = 0; i < G_N_ELEMENTS (variables); i++)
    g_unsetenv (variables[i]);

  /* GTK logs past the handler of the harness. */
  g_log_set_always_fatal (G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);
  gtk_init ();
  g_object_set (gtk_settings_get_default (), "gtk-enable-animations", FALSE, NULL);
  g_type_class_ref (GDK_TYPE_SURFACE);
  g_signal_add_emission_hook (g_signal_lookup ("render", GDK_TYPE_SURFACE), 0, count_frame, NULL, NULL);
}

static void
reserve_port (void)
{
  g_autoptr (GSocketAddress) wanted = g_inet_socket_address_new_from_string ("127.0.0.1", 0);
  g_autoptr (GSocketAddress) bound = NULL;

  reservation = g_socket_new (G_SOCKET_FAMILY_IPV4, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, NULL);
  assert_true (g_socket_bind (reservation, wanted, TRUE, NULL));
  bound = g_socket_get_local_address (reservation, NULL);
  g_snprintf (port, sizeof port, "%u", g_inet_socket_address_get_port (G_INET_SOCKET_ADDRESS (bound)));
  g_snprintf (url, sizeof url, "http://127.0.0.1:%s", port);
  stage.url = url;
}

/* The manifests ask for the server's usual port, and their copies for the test's. */
static void
copy_add_on (const char *name)
{
  g_autofree char *from = g_build_filename (ADD_ON_DIR, name, NULL);
  g_autofree char *folder = g_build_filename (home, "add-ons", NULL);
  g_autofree char *to = g_build_filename (folder, name, NULL);
  g_autofree char *contents = NULL;
  g_autoptr (GString) copy = NULL;
  gsize size;

  assert_true (g_file_get_contents (from, &contents, &size, NULL));
  copy = g_string_new_len (contents, size);
  if (g_str_has_suffix (name, ".plugin"))
    assert_int_equal (g_string_replace (copy, "8080", port, 0), 1);

  assert_int_equal (g_mkdir_with_parents (folder, 0700), 0);
  assert_true (g_file_set_contents_full (to, copy->str, copy->len, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

int
rig_setup (void **state)
{
  stage.home = g_strdup (home);
  reserve_port ();
  store_account ("season-ticket");
  for (const char *const *name = (const char *[]){ "seabirds.plugin", "seabirds.py", "wrecks.plugin", "libwrecks.so", NULL }; *name != NULL; name++)
    copy_add_on (*name);

  return harness_setup (state);
}

int
rig_teardown (void **state)
{
  g_autoptr (GSettings) settings = g_object_ref (search_app_get_settings (app));

  app_stop ();
  g_settings_reset (settings, "enabled-plugins");
  g_settings_reset (settings, "grants");
  g_clear_object (&reservation);

  return stage_teardown (state);
}

void
server_stop (void)
{
  g_clear_pointer (&stage.server, child_free);
}

void
server_start (const char *path_and_query)
{
  server_stop ();
  stage.server = child_start (stage_require_built ("DEMO_SERVER"), "--port", port, "--log", "--assume", path_and_query);
  child_expect (stage.server, url);
}

void
server_expect (const char *part,
               guint count)
{
  child_expect_count (stage.server, part, count);
  assert_paints (1);
}

void
store_account (const char *refresh_token)
{
  assert_true (account_store_save (url, "ada", refresh_token, NULL));
}

static gboolean
damage (GtkWidget *window,
        GdkFrameClock *clock,
        gpointer data)
{
  gtk_widget_set_opacity (gtk_window_get_titlebar (GTK_WINDOW (window)), n_drawn % 2 == 0 ? 0.9 : 1);
  return G_SOURCE_CONTINUE;
}

static void
animate (GtkApplication *application,
         GtkWidget *window)
{
  gtk_widget_add_tick_callback (window, damage, NULL, NULL);
}

void
assert_paints (guint n_frames)
{
  guint before = n_drawn;

  ITERATE_UNTIL (n_drawn - before >= n_frames);
}

void
app_start (void)
{
  g_autofree char *add_ons = g_build_filename (home, "add-ons", NULL);

  app = search_app_new (stage.url, add_ons);
  g_signal_connect (app, "window-added", G_CALLBACK (animate), NULL);
  assert_true (g_application_register (G_APPLICATION (app), NULL, NULL));
  g_application_activate (G_APPLICATION (app));
}

static int
skip_activation (GApplication *application,
                 GVariantDict *options)
{
  return 0;
}

/* With no window left, g_application_run() goes straight to the shutdown. */
void
app_stop (void)
{
  g_action_group_activate_action (G_ACTION_GROUP (app), "quit", NULL);
  g_signal_connect (app, "handle-local-options", G_CALLBACK (skip_activation), NULL);
  assert_int_equal (g_application_run (G_APPLICATION (app), 1, (char *[]){ "test", NULL }), 0);
  g_clear_object (&app);
  while (g_main_context_iteration (NULL, FALSE))
    continue;
}

GtkWindow *
app_get_window (void)
{
  return gtk_application_get_active_window (GTK_APPLICATION (app));
}

FerryPlugin *
app_get_plugin (const char *id)
{
  return ferry_plugin_host_find_plugin (search_app_get_host (app), id);
}

gpointer
find_in (gpointer parent,
         const char *id)
{
  gpointer found = NULL;

  if (g_strcmp0 (gtk_buildable_get_buildable_id (parent), id) == 0 || g_str_equal (gtk_widget_get_name (parent), id))
    return parent;

  for (GtkWidget *child = gtk_widget_get_first_child (parent); child != NULL && found == NULL; child = gtk_widget_get_next_sibling (child))
    found = find_in (child, id);

  return found;
}

gpointer
find (const char *id)
{
  return find_in (app_get_window (), id);
}

static void
collect_shown (GtkWidget *widget,
               GType wanted,
               GPtrArray *found)
{
  if (!gtk_widget_get_mapped (widget))
    return;

  if (G_TYPE_CHECK_INSTANCE_TYPE (widget, wanted))
    g_ptr_array_add (found, widget);
  for (GtkWidget *child = gtk_widget_get_first_child (widget); child != NULL; child = gtk_widget_get_next_sibling (child))
    collect_shown (child, wanted, found);
}

GPtrArray *
list_shown (gpointer parent,
            GType wanted)
{
  GPtrArray *found = g_ptr_array_new ();

  collect_shown (parent, wanted, found);
  return found;
}

gboolean
labels_are (gpointer parent,
            const char *style,
            const char *expected)
{
  g_autoptr (GPtrArray) labels = list_shown (parent, GTK_TYPE_LABEL);
  g_autoptr (GString) texts = g_string_new (NULL);

  for (guint i = 0; i < labels->len; i++)
    if (style == NULL || gtk_widget_has_css_class (labels->pdata[i], style))
      g_string_append_printf (texts, "%s;", gtk_label_get_text (labels->pdata[i]));

  return g_pattern_match_simple (expected, texts->str);
}

gboolean
label_is (const char *id,
          const char *expected)
{
  GtkWidget *label = find (id);

  return label != NULL && gtk_widget_get_mapped (label) && g_pattern_match_simple (expected, gtk_label_get_text (GTK_LABEL (label)));
}

guint
count_pictures (gpointer parent)
{
  g_autoptr (GPtrArray) images = list_shown (parent, GTK_TYPE_IMAGE);
  guint count = 0;

  for (guint i = 0; i < images->len; i++)
    count += GDK_IS_TEXTURE (gtk_image_get_paintable (images->pdata[i]));

  return count;
}

void
click (gpointer button)
{
  assert_true (gtk_widget_get_mapped (button) && gtk_widget_is_sensitive (button));
  g_signal_emit_by_name (button, "clicked");
}

void
type (const char *text)
{
  gtk_editable_set_text (find ("entry"), text);
}

void
show_page (const char *name)
{
  g_autofree char *id = g_strconcat (name, "_button", NULL);

  click (find (id));
}

void
flip_switch (const char *plugin_id)
{
  GtkSwitch *toggle = find_in (find (plugin_id), "toggle");

  gtk_switch_set_active (toggle, !gtk_switch_get_active (toggle));
}
