/* SPDX-License-Identifier: MIT */

/* Search as you type.
 *
 * Each search and each answer has a scope of its own, inside the window's.
 * Releasing a scope cancels its work, down to the transfers inside the plugins,
 * and none of its callbacks runs again. That is all that superseding a search,
 * stopping an answer and closing the window take. */

#include "examples/gtk-search/search.h"

#define TYPING_PAUSE_MS 80
#define SEARCH_DEADLINE_MS 30000
#define THUMBNAILS_AT_ONCE 4

struct _SearchWindow
{
  GtkWindow parent_instance;

  FerryPluginHost *host;
  char *server;
  FerrySemaphore *downloads;
  FerryScope *scope; /* the window's, around the next two */
  FerryScope *search_scope;
  FerryScope *answer_scope;

  GtkEditable *entry;
  GtkSpinner *spinner;
  GtkListBox *plugins;
  GtkListBox *results;
  GtkWidget *answer_card;
  GtkLabel *answer;
  GtkWidget *stop_button;
};

G_DEFINE_FINAL_TYPE (SearchWindow, search_window, GTK_TYPE_WINDOW)

static GVariant *
get_hook_args (SearchWindow *self)
{
  return g_variant_new ("(ss)", self->server, gtk_editable_get_text (self->entry));
}

static void
append_to_answer (gpointer item,
                  gpointer data)
{
  SearchWindow *self = data;
  g_autoptr (GVariant) piece = item;
  g_autofree char *text = g_strconcat (gtk_label_get_text (self->answer), g_variant_get_string (piece, NULL), NULL);

  gtk_label_set_text (self->answer, text);
}

static void
stop_answer (SearchWindow *self)
{
  g_clear_object (&self->answer_scope);
  gtk_widget_set_sensitive (self->stop_button, FALSE);
}

static void
finish_answer (gpointer value,
               const GError *error,
               gpointer data)
{
  SearchWindow *self = data;

  if (error != NULL)
    {
      stop_answer (self);
      gtk_label_set_text (self->answer, error->message);
      return;
    }

  /* The scope stays open, since the last pieces may still be on their way. */
  gtk_widget_set_sensitive (self->stop_button, FALSE);
  g_variant_unref (value);
}

static void
start_answer (SearchWindow *self)
{
  FerryPlugin *guide = ferry_plugin_host_find_plugin (self->host, "guide");
  gboolean wanted = guide != NULL && ferry_plugin_get_loaded (guide) && *gtk_editable_get_text (self->entry) != '\0';
  FerryReceiver *pieces;
  FerryFuture *call;
  FerryHandle *handle;

  gtk_widget_set_visible (self->answer_card, wanted);
  if (!wanted)
    return;

  gtk_label_set_text (self->answer, "");
  gtk_widget_set_sensitive (self->stop_button, TRUE);

  self->answer_scope = ferry_scope_new (ferry_scope_get_handle (self->scope));
  handle = ferry_scope_get_handle (self->answer_scope);
  call = ferry_plugin_call_streaming (guide, "answer", get_hook_args (self), 16, &pieces);
  ferry_future_unref (ferry_deliver_each (handle, pieces, append_to_answer, self, NULL));
  ferry_deliver (handle, call, finish_answer, self, NULL);
}

static void
show_problem (SearchWindow *self,
              const char *title,
              const char *message)
{
  GtkWidget *icon = gtk_image_new_from_icon_name ("dialog-warning-symbolic");

  gtk_list_box_append (self->results, row_new (icon, title, message, NULL));
}

static void
show_outcome (SearchWindow *self,
              FerryHookOutcome *outcome)
{
  const char *source = ferry_plugin_get_name (ferry_hook_outcome_get_plugin (outcome));
  g_autoptr (GError) error = NULL;
  GVariant *results = ferry_hook_outcome_get_answer (outcome, &error);
  const char *name, *note, *url;
  GVariantIter iter;

  /* One plugin's failure does not hide the others' results. */
  if (results == NULL || !g_variant_is_of_type (results, G_VARIANT_TYPE ("a(sss)")))
    {
      show_problem (self, source, error != NULL ? error->message : "The answer is not a list of results");
      return;
    }

  g_variant_iter_init (&iter, results);
  while (g_variant_iter_next (&iter, "(&s&s&s)", &name, &note, &url))
    {
      GtkWidget *tag = gtk_label_new (source);

      gtk_widget_add_css_class (tag, "tag");
      gtk_widget_set_valign (tag, GTK_ALIGN_CENTER);
      gtk_list_box_append (self->results, row_new (thumbnail_new (url, self->downloads), name, note, tag));
    }
}

/* A local task: it runs on the main loop, so it may touch widgets, and the
 * window goes on painting while it awaits.
 *
 * It holds no reference to the window. Once the task is cancelled the window
 * may be gone, and the task must not touch it. If only what it awaited was
 * cancelled, or after any other outcome, the window is still there. */
static gpointer
search (gpointer data,
        GError **error)
{
  SearchWindow *self = data;
  g_autoptr (GPtrArray) outcomes = NULL;
  GtkListBoxRow *row;

  if (!ferry_await (ferry_sleep (NULL, TYPING_PAUSE_MS), error))
    return NULL;

  start_answer (self);
  outcomes = ferry_await (ferry_plugin_host_emit (self->host, "search", get_hook_args (self), SEARCH_DEADLINE_MS), error);
  if (ferry_is_cancelled ())
    return NULL;

  gtk_spinner_stop (self->spinner);
  while ((row = gtk_list_box_get_row_at_index (self->results, 0)) != NULL)
    gtk_list_box_remove (self->results, GTK_WIDGET (row));

  if (outcomes == NULL)
    show_problem (self, "The search failed", (*error)->message);
  else
    for (guint i = 0; i < outcomes->len; i++)
      show_outcome (self, outcomes->pdata[i]);

  return NULL;
}

static void
restart_search (SearchWindow *self)
{
  stop_answer (self);
  gtk_spinner_start (self->spinner);

  g_clear_object (&self->search_scope);
  self->search_scope = ferry_scope_new (ferry_scope_get_handle (self->scope));
  ferry_future_unref (ferry_spawn_local (ferry_scope_get_handle (self->search_scope), search, self, NULL, NULL));
}

static GtkWidget *
create_plugin_row (gpointer plugin,
                   gpointer data)
{
  SearchWindow *self = data;

  g_signal_connect_object (plugin, "notify::loaded", G_CALLBACK (restart_search), self, G_CONNECT_SWAPPED);
  return plugin_row_new (self->host, plugin);
}

static void
search_window_finalize (GObject *object)
{
  SearchWindow *self = SEARCH_WINDOW (object);

  g_clear_object (&self->answer_scope);
  g_clear_object (&self->search_scope);
  g_clear_object (&self->scope);
  ferry_semaphore_unref (self->downloads);
  g_clear_object (&self->host);
  g_free (self->server);

  G_OBJECT_CLASS (search_window_parent_class)->finalize (object);
}

static void
search_window_class_init (SearchWindowClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (klass);
  g_autoptr (GtkCssProvider) style = gtk_css_provider_new ();

  G_OBJECT_CLASS (klass)->finalize = search_window_finalize;

  gtk_css_provider_load_from_resource (style, "/org/example/FerrySearch/style.css");
  gtk_style_context_add_provider_for_display (gdk_display_get_default (), GTK_STYLE_PROVIDER (style),
                                              GTK_STYLE_PROVIDER_PRIORITY_APPLICATION);

  gtk_widget_class_set_template_from_resource (widget_class, "/org/example/FerrySearch/search-window.ui");
  gtk_widget_class_bind_template_child (widget_class, SearchWindow, entry);
  gtk_widget_class_bind_template_child (widget_class, SearchWindow, spinner);
  gtk_widget_class_bind_template_child (widget_class, SearchWindow, plugins);
  gtk_widget_class_bind_template_child (widget_class, SearchWindow, results);
  gtk_widget_class_bind_template_child (widget_class, SearchWindow, answer_card);
  gtk_widget_class_bind_template_child (widget_class, SearchWindow, answer);
  gtk_widget_class_bind_template_child (widget_class, SearchWindow, stop_button);
  gtk_widget_class_bind_template_callback (widget_class, restart_search);
  gtk_widget_class_bind_template_callback (widget_class, stop_answer);
  gtk_widget_class_add_binding_action (widget_class, GDK_KEY_w, GDK_CONTROL_MASK, "window.close", NULL);
}

static void
search_window_init (SearchWindow *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
  self->downloads = ferry_semaphore_new (THUMBNAILS_AT_ONCE);

  /* A window that is closed is unrealized, even if a reference keeps it from being disposed. */
  self->scope = ferry_scope_new (ferry_handle_for_object (self));
  ferry_scope_close_on_signal (self->scope, self, "unrealize");
}

GtkWindow *
search_window_new (FerryPluginHost *host,
                   const char *server)
{
  SearchWindow *self = g_object_new (search_window_get_type (), NULL);

  self->host = g_object_ref (host);
  self->server = g_strdup (server);
  gtk_list_box_bind_model (self->plugins, G_LIST_MODEL (host), create_plugin_row, self, NULL);
  gtk_widget_grab_focus (GTK_WIDGET (self->entry));
  restart_search (self);

  return GTK_WINDOW (self);
}
