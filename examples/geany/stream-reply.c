/* SPDX-License-Identifier: MIT */

/* Tools > Stream Reply opens the URL on the current line, and appends its
 * server-sent events to the document as they arrive.
 *
 * Geany runs a GLib loop, so deliveries need no setting up. It calls dlclose()
 * straight after cleanup(), so that is where the plugin's scope is shut down. */

#include <ferry.h>
#include <geanyplugin.h>

static FerryScope *plugin_scope;
static FerryScope *reply_scope; /* inside plugin_scope; releasing it stops the reply */
static GeanyDocument *reply_document;
static GtkWidget *menu_item;

static void
append_text (GeanyDocument *document,
             const char *text)
{
  ScintillaObject *editor = document->editor->sci;

  sci_insert_text (editor, sci_get_length (editor), text);
}

static void
show_event (gpointer item,
            gpointer document)
{
  g_autoptr (FerryHttpEvent) event = item;

  append_text (document, ferry_http_event_get_data (event));
}

static void
show_outcome (gpointer response,
              const GError *error,
              gpointer data)
{
  if (error != NULL)
    ui_set_statusbar (TRUE, "Stream Reply: %s", error->message);
  else
    g_object_unref (response);
}

static void
stream_reply (GeanyDocument *document,
              const char *url)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);
  FerryReceiver *events;
  FerryHandle *handle;

  /* One reply at a time. */
  g_clear_object (&reply_scope);
  reply_scope = ferry_scope_new (ferry_scope_get_handle (plugin_scope));
  reply_document = document;

  handle = ferry_scope_get_handle (reply_scope);
  ferry_deliver (handle, ferry_http_listen (handle, NULL, request, &events), show_outcome, NULL, NULL);
  ferry_future_unref (ferry_deliver_each (handle, events, show_event, document, NULL));
}

static void
on_menu_item_activate (GtkMenuItem *item,
                       gpointer data)
{
  GeanyDocument *document = document_get_current ();
  ScintillaObject *editor = document->editor->sci;
  g_autofree char *line = sci_get_line (editor, sci_get_current_line (editor));

  append_text (document, editor_get_eol_char (document->editor));
  stream_reply (document, g_strstrip (line));
}

static void
on_document_close (GObject *object,
                   GeanyDocument *document,
                   gpointer data)
{
  /* From here on no callback runs, so none can see a closed document. */
  if (document == reply_document)
    g_clear_object (&reply_scope);
}

static gboolean
init (GeanyPlugin *plugin,
      gpointer data)
{
  plugin_scope = ferry_scope_new (NULL);

  menu_item = gtk_menu_item_new_with_mnemonic ("_Stream Reply");
  g_signal_connect (menu_item, "activate", G_CALLBACK (on_menu_item_activate), NULL);
  gtk_container_add (GTK_CONTAINER (plugin->geany_data->main_widgets->tools_menu), menu_item);
  gtk_widget_show (menu_item);
  ui_add_document_sensitive (menu_item);

  plugin_signal_connect (plugin, NULL, "document-close", FALSE, G_CALLBACK (on_document_close), NULL);
  return TRUE;
}

static void
cleanup (GeanyPlugin *plugin,
         gpointer data)
{
  g_autoptr (GError) error = NULL;

  gtk_widget_destroy (menu_item);

  if (!ferry_scope_shutdown (plugin_scope, 0, 2000, &error))
    g_warning ("Stream Reply: %s", error->message);

  g_clear_object (&reply_scope);
  g_clear_object (&plugin_scope);
}

G_MODULE_EXPORT void
geany_load_module (GeanyPlugin *plugin)
{
  plugin->info->name = "Stream Reply";
  plugin->info->description = "Streams server-sent events into the document";
  plugin->info->version = "1.0";
  plugin->info->author = "The Ferry project";
  plugin->funcs->init = init;
  plugin->funcs->cleanup = cleanup;

  GEANY_PLUGIN_REGISTER (plugin, 225);
}
