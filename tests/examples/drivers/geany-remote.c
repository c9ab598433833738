/* SPDX-License-Identifier: MIT */

/* Works Geany's own widgets as the commands on stdin say, and reports on stdout
 * what the document and the status bar show. It does not use Ferry, nor
 * g_print(), which Geany makes buffer.
 *
 *   type TEXT     opens a new document with that text
 *   tools LABEL   chooses an item of the Tools menu
 *   toggle NAME   ticks or unticks a plugin in the open Plugin Manager
 *   close         closes the document, unsaved
 *   disown        marks the document as unchanged, so that quitting asks nothing */

#include <geanyplugin.h>
#include <glib-unix.h>

static GeanyData *geany_data;
static guint stdin_watch;

static void
choose_tool (const char *label)
{
  g_autoptr (GList) items = gtk_container_get_children (GTK_CONTAINER (geany_data->main_widgets->tools_menu));

  for (GList *item = items; item != NULL; item = item->next)
    if (!GTK_IS_SEPARATOR_MENU_ITEM (item->data) &&
        g_strcmp0 (gtk_menu_item_get_label (item->data), label) == 0)
      {
        gtk_menu_item_activate (item->data);
        return;
      }

  dprintf (STDOUT_FILENO, "no tool is called %s\n", label);
}

static void
find_tree_view (GtkWidget *widget,
                gpointer location)
{
  if (GTK_IS_TREE_VIEW (widget))
    *(GtkWidget **) location = widget;
  else if (GTK_IS_CONTAINER (widget))
    gtk_container_foreach (GTK_CONTAINER (widget), find_tree_view, location);
}

static void
toggle_row (GtkTreeView *view,
            const char *name)
{
  GtkTreeModel *model = gtk_tree_view_get_model (view);
  GtkTreeViewColumn *labels = gtk_tree_view_get_column (view, 1);
  g_autoptr (GList) ticks = gtk_cell_layout_get_cells (GTK_CELL_LAYOUT (gtk_tree_view_get_column (view, 0)));
  g_autoptr (GList) texts = gtk_cell_layout_get_cells (GTK_CELL_LAYOUT (labels));
  GtkTreeIter row;

  for (gboolean more = gtk_tree_model_get_iter_first (model, &row); more;
       more = gtk_tree_model_iter_next (model, &row))
    {
      g_autofree char *path = gtk_tree_model_get_string_from_iter (model, &row);
      g_autofree char *text = NULL;

      gtk_tree_view_column_cell_set_cell_data (labels, model, &row, FALSE, FALSE);
      g_object_get (texts->data, "text", &text, NULL);
      if (g_str_has_prefix (text, name))
        {
          g_signal_emit_by_name (ticks->data, "toggled", path);
          return;
        }
    }

  g_critical ("The Plugin Manager does not list %s", name);
}

static void
toggle_plugin (const char *name)
{
  g_autoptr (GList) windows = gtk_window_list_toplevels ();

  for (GList *window = windows; window != NULL; window = window->next)
    if (g_strcmp0 (gtk_window_get_title (window->data), "Plugins") == 0)
      {
        GtkTreeView *view = NULL;

        find_tree_view (window->data, &view);
        toggle_row (view, name);
        return;
      }

  g_critical ("The Plugin Manager is not open");
}

static gboolean
run_command (int fd,
             GIOCondition condition,
             gpointer data)
{
  char line[4096];
  g_auto (GStrv) words = NULL;

  if (fgets (line, sizeof line, stdin) == NULL)
    {
      stdin_watch = 0;
      return G_SOURCE_REMOVE;
    }

  words = g_strsplit (g_strchomp (line), " ", 2);
  if (g_str_equal (words[0], "type"))
    document_new_file (NULL, NULL, words[1]);
  else if (g_str_equal (words[0], "tools"))
    choose_tool (words[1]);
  else if (g_str_equal (words[0], "toggle"))
    toggle_plugin (words[1]);
  else
    document_set_text_changed (document_get_current (), FALSE);

  if (g_str_equal (words[0], "close"))
    document_close (document_get_current ());

  dprintf (STDOUT_FILENO, "ran %s\n", line);
  return G_SOURCE_CONTINUE;
}

static gboolean
show_document (GObject *object,
               GeanyEditor *editor,
               SCNotification *notification,
               gpointer data)
{
  if (notification->nmhdr.code == SCN_MODIFIED && notification->modificationType & SC_MOD_INSERTTEXT)
    {
      g_autofree char *text = sci_get_contents (editor->sci, -1);

      dprintf (STDOUT_FILENO, "document: %s$\n", g_strdelimit (text, "\n", '|'));
    }

  return FALSE;
}

static void
show_status (GtkStatusbar *bar,
             guint context,
             const char *text,
             gpointer data)
{
  dprintf (STDOUT_FILENO, "status: %s\n", text);
}

static void
start_listening (GObject *object,
                 gpointer data)
{
  /* A buffer would hide the next command from poll(). */
  setvbuf (stdin, NULL, _IONBF, 0);
  stdin_watch = g_unix_fd_add (STDIN_FILENO, G_IO_IN | G_IO_HUP, run_command, NULL);
}

static gboolean
remote_init (GeanyPlugin *plugin,
             gpointer data)
{
  geany_data = plugin->geany_data;
  plugin_signal_connect (plugin, NULL, "geany-startup-complete", TRUE, G_CALLBACK (start_listening), NULL);
  plugin_signal_connect (plugin, NULL, "editor-notify", TRUE, G_CALLBACK (show_document), NULL);
  plugin_signal_connect (plugin, G_OBJECT (ui_lookup_widget (geany_data->main_widgets->window, "statusbar")),
                         "text-pushed", TRUE, G_CALLBACK (show_status), NULL);
  return TRUE;
}

static void
remote_cleanup (GeanyPlugin *plugin,
                gpointer data)
{
  g_clear_handle_id (&stdin_watch, g_source_remove);
}

G_MODULE_EXPORT void
geany_load_module (GeanyPlugin *plugin)
{
  plugin->info->name = "Remote";
  plugin->info->description = "Runs the commands on stdin";
  plugin->funcs->init = remote_init;
  plugin->funcs->cleanup = remote_cleanup;
  GEANY_PLUGIN_REGISTER (plugin, 225);
}
