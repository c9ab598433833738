/* SPDX-License-Identifier: MIT */

/* A plugin for any GTK app. Its hook takes a URL, and shows that page's text as the title of a window.
 * The request ends with the window or with the plugin, whichever goes first. */

#include <ferry.h>
#include <gtk/gtk.h>

static void
show_title (gpointer value,
            const GError *error,
            gpointer window)
{
  g_autoptr (FerryHttpResponse) response = value;
  g_autofree char *text = response != NULL ? ferry_http_response_dup_text (response, NULL) : NULL;

  gtk_window_set_title (window, text != NULL ? text : "No title");
}

static GVariant *
fetch_title (FerryCall *call,
             GVariant *url,
             gpointer data,
             GError **error)
{
  g_autoptr (GtkWindow) window = g_list_model_get_item (gtk_window_get_toplevels (), 0);
  FerryHandle *handle;

  if (window == NULL)
    return NULL;

  handle = ferry_plugin_get_handle_for_object (ferry_call_get_plugin (call), window);
  ferry_deliver (handle, ferry_http_get (handle, g_variant_get_string (url, NULL)), show_title, window, NULL);

  return NULL;
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_hook (plugin, "fetch-title", "s", FERRY_HOOK_MODE_MAIN, fetch_title, NULL, NULL);
  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
