/* SPDX-License-Identifier: MIT */

/* The application has the settings and the plugins, and one window at a time: the main one if
 * somebody is signed in, or else the one that asks for a password. All other work belongs to a
 * window, so signing out only has to replace that. */

#include "examples/gtk-search/search.h"

#include <string.h>

#define SHUTDOWN_TIMEOUT_MS 5000

struct _SearchApp
{
  GtkApplication parent_instance;

  char *server; /* with no slash at its end */
  char *add_on_dir;
  GSettings *settings;
  FerryPluginHost *host;
};

G_DEFINE_FINAL_TYPE (SearchApp, search_app, GTK_TYPE_APPLICATION)

static void
replace_window (SearchApp *self,
                GtkWindow *window)
{
  GtkWindow *old = gtk_application_get_active_window (GTK_APPLICATION (self));

  if (window != NULL)
    {
      gtk_application_add_window (GTK_APPLICATION (self), window);
      gtk_window_present (window);
    }

  if (old != NULL)
    gtk_window_destroy (old);
}

static void
search_app_activate (GApplication *app)
{
  SearchApp *self = SEARCH_APP (app);
  g_autoptr (SearchAccount) account = search_account_open (self->server);

  replace_window (self, account != NULL ? search_window_new (self, account) : sign_in_window_new (self->server));
}

static void
sign_out (GSimpleAction *action,
          GVariant *parameter,
          gpointer app)
{
  account_store_clear ();
  g_application_activate (app);
}

static void
quit (GSimpleAction *action,
      GVariant *parameter,
      gpointer app)
{
  replace_window (app, NULL);
}

/* An app that is installed has its schema with the system's, and calls g_settings_new(). */
static GSettings *
open_settings (void)
{
  g_autoptr (GSettingsSchemaSource) source = g_settings_schema_source_new_from_directory (SCHEMA_DIR, NULL, TRUE, NULL);
  g_autoptr (GSettingsSchema) schema = g_settings_schema_source_lookup (source, APP_ID, FALSE);

  return g_settings_new_full (schema, NULL, NULL);
}

static void
search_app_startup (GApplication *app)
{
  static const GActionEntry actions[] = { { "sign-out", sign_out }, { "quit", quit } };
  SearchApp *self = SEARCH_APP (app);
  g_autoptr (GtkCssProvider) style = NULL;

  G_APPLICATION_CLASS (search_app_parent_class)->startup (app);

  style = gtk_css_provider_new ();
  gtk_css_provider_load_from_resource (style, RESOURCE ("style.css"));
  gtk_style_context_add_provider_for_display (gdk_display_get_default (), GTK_STYLE_PROVIDER (style),
                                              GTK_STYLE_PROVIDER_PRIORITY_APPLICATION);

  g_action_map_add_action_entries (G_ACTION_MAP (app), actions, G_N_ELEMENTS (actions), app);
  gtk_application_set_accels_for_action (GTK_APPLICATION (app), "app.quit", (const char *[]){ "<Control>q", "<Control>w", NULL });

  self->settings = open_settings ();
  self->host = host_new (self->settings, self->add_on_dir);
}

static void
search_app_shutdown (GApplication *app)
{
  SearchApp *self = SEARCH_APP (app);
  g_autoptr (GError) error = NULL;

  if (!ferry_plugin_host_shutdown (self->host, SHUTDOWN_TIMEOUT_MS, &error))
    g_warning ("%s", error->message);

  g_settings_unbind (self->host, "enabled-plugins");
  G_APPLICATION_CLASS (search_app_parent_class)->shutdown (app);
}

static void
search_app_finalize (GObject *object)
{
  SearchApp *self = SEARCH_APP (object);

  g_clear_object (&self->host);
  g_clear_object (&self->settings);
  g_free (self->add_on_dir);
  g_free (self->server);

  G_OBJECT_CLASS (search_app_parent_class)->finalize (object);
}

static void
search_app_class_init (SearchAppClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = search_app_finalize;
  G_APPLICATION_CLASS (klass)->startup = search_app_startup;
  G_APPLICATION_CLASS (klass)->activate = search_app_activate;
  G_APPLICATION_CLASS (klass)->shutdown = search_app_shutdown;
}

static void
search_app_init (SearchApp *self)
{
}

SearchApp *
search_app_new (const char *server,
                const char *add_on_dir)
{
  SearchApp *self = g_object_new (search_app_get_type (), "application-id", APP_ID, "flags", G_APPLICATION_NON_UNIQUE, NULL);

  self->server = g_strndup (server, strlen (server) - g_str_has_suffix (server, "/"));
  self->add_on_dir = g_strdup (add_on_dir);
  return self;
}

GSettings *
search_app_get_settings (SearchApp *self)
{
  return self->settings;
}

FerryPluginHost *
search_app_get_host (SearchApp *self)
{
  return self->host;
}
