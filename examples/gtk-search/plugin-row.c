/* SPDX-License-Identifier: MIT */

/* A row of the plugins page. A sandboxed plugin is switched on only once the user has allowed what
 * it asks for, and switching it off takes that back. */

#include "examples/gtk-search/search.h"

G_DECLARE_FINAL_TYPE (SearchPluginRow, search_plugin_row, SEARCH, PLUGIN_ROW, GtkListBoxRow)

struct _SearchPluginRow
{
  GtkListBoxRow parent_instance;

  FerryPluginHost *host;
  GSettings *settings;
  FerryPlugin *plugin;
  GCancellable *starting; /* (nullable) of the last load */
  gboolean is_updating;   /* the switch follows the plugin, and not the user */

  GtkImage *icon;
  GtkLabel *name;
  GtkLabel *description;
  GtkWidget *sandboxed;
  GtkLabel *permissions;
  GtkLabel *problem;
  GtkSwitch *toggle;
};

G_DEFINE_FINAL_TYPE (SearchPluginRow, search_plugin_row, GTK_TYPE_LIST_BOX_ROW)

static gboolean
is_sandboxed (SearchPluginRow *self)
{
  return ferry_plugin_get_isolation (self->plugin) == FERRY_ISOLATION_SANDBOX;
}

static void
show_text (GtkLabel *label,
           const char *text)
{
  gtk_label_set_text (label, text);
  gtk_widget_set_visible (GTK_WIDGET (label), *text != '\0');
}

static void
show_permissions (SearchPluginRow *self)
{
  g_auto (GStrv) wanted = is_sandboxed (self) ? ferry_plugin_list_permissions (self->plugin, NULL) : NULL;
  g_auto (GStrv) granted = ferry_plugin_dup_grant (self->plugin);
  g_autoptr (GString) lines = g_string_new (NULL);

  for (char **permission = wanted; permission != NULL && *permission != NULL; permission++)
    {
      g_autofree char *words = ferry_permission_describe (*permission);
      gboolean is_granted = g_strv_contains ((const char *const *) granted, *permission);

      g_string_append_printf (lines, "%s%s: %s", lines->len > 0 ? "\n" : "", is_granted ? "Allowed" : "Asks to", words);
    }

  show_text (self->permissions, lines->str);
}

static void
update (SearchPluginRow *self)
{
  const GError *error = ferry_plugin_get_error (self->plugin);

  self->is_updating = TRUE;
  gtk_switch_set_active (self->toggle, ferry_plugin_get_loaded (self->plugin));
  self->is_updating = FALSE;

  show_text (self->problem, error != NULL ? error->message : "");
  show_permissions (self);
}

/* A failure shows in the plugin's error. */
static void
on_started (GObject *host,
            GAsyncResult *result,
            gpointer data)
{
  g_autoptr (SearchPluginRow) self = data;
  g_autoptr (GError) error = NULL;

  if (!ferry_plugin_host_load_plugin_finish (FERRY_PLUGIN_HOST (host), result, &error) &&
      !g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    update (self);
}

/* The window goes on painting while a plugin's process starts. */
static void
start (SearchPluginRow *self)
{
  g_clear_object (&self->starting);
  self->starting = g_cancellable_new ();
  ferry_plugin_host_load_plugin_async (self->host, self->plugin, self->starting, on_started, g_object_ref (self));
}

static void
on_answered (gpointer value,
             const GError *error,
             gpointer data)
{
  SearchPluginRow *self = data;
  g_auto (GStrv) allowed = value;

  if (allowed == NULL)
    {
      update (self);
      if (!g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        show_text (self->problem, error->message);
      return;
    }

  host_grant (self->settings, self->plugin, (const char *const *) allowed);
  start (self);
}

static void
switch_on (SearchPluginRow *self)
{
  FerryHandle *handle = ferry_handle_for_object (self);
  GtkWindow *window = GTK_WINDOW (gtk_widget_get_root (GTK_WIDGET (self)));

  if (is_sandboxed (self))
    ferry_deliver (handle, grant_dialog_ask (handle, window, self->plugin), on_answered, self, NULL);
  else
    start (self);
}

/* Unloading is safe at any moment: it cancels whatever the plugin is doing. */
static void
switch_off (SearchPluginRow *self)
{
  g_cancellable_cancel (self->starting);
  host_grant (self->settings, self->plugin, NULL);
  ferry_future_unref (ferry_plugin_host_unload (self->host, self->plugin));
  show_permissions (self);
}

static void
on_switched (SearchPluginRow *self)
{
  if (self->is_updating)
    return;

  if (gtk_switch_get_active (self->toggle))
    switch_on (self);
  else
    switch_off (self);
}

static void
search_plugin_row_finalize (GObject *object)
{
  SearchPluginRow *self = SEARCH_PLUGIN_ROW (object);

  g_clear_object (&self->starting);
  g_clear_object (&self->plugin);
  g_clear_object (&self->settings);
  g_clear_object (&self->host);

  G_OBJECT_CLASS (search_plugin_row_parent_class)->finalize (object);
}

static void
search_plugin_row_class_init (SearchPluginRowClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = search_plugin_row_finalize;

  gtk_widget_class_set_template_from_resource (widget_class, RESOURCE ("plugin-row.ui"));
  gtk_widget_class_bind_template_child (widget_class, SearchPluginRow, icon);
  gtk_widget_class_bind_template_child (widget_class, SearchPluginRow, name);
  gtk_widget_class_bind_template_child (widget_class, SearchPluginRow, description);
  gtk_widget_class_bind_template_child (widget_class, SearchPluginRow, sandboxed);
  gtk_widget_class_bind_template_child (widget_class, SearchPluginRow, permissions);
  gtk_widget_class_bind_template_child (widget_class, SearchPluginRow, problem);
  gtk_widget_class_bind_template_child (widget_class, SearchPluginRow, toggle);
  gtk_widget_class_bind_template_callback (widget_class, on_switched);
}

static void
search_plugin_row_init (SearchPluginRow *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}

GtkWidget *
plugin_row_new (gpointer plugin,
                gpointer app)
{
  SearchPluginRow *self = g_object_new (search_plugin_row_get_type (), "name", ferry_plugin_get_id (plugin), NULL);

  self->host = g_object_ref (search_app_get_host (app));
  self->settings = g_object_ref (search_app_get_settings (app));
  self->plugin = g_object_ref (plugin);

  g_object_bind_property (plugin, "icon-name", self->icon, "icon-name", G_BINDING_SYNC_CREATE);
  g_object_bind_property (plugin, "name", self->name, "label", G_BINDING_SYNC_CREATE);
  g_object_bind_property (plugin, "description", self->description, "label", G_BINDING_SYNC_CREATE);
  gtk_widget_set_visible (self->sandboxed, is_sandboxed (self));

  g_signal_connect_object (plugin, "notify::loaded", G_CALLBACK (update), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (plugin, "notify::error", G_CALLBACK (update), self, G_CONNECT_SWAPPED);
  update (self);

  return GTK_WIDGET (self);
}
