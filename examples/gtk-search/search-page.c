/* SPDX-License-Identifier: MIT */

/* Search as you type, through the plugins.
 *
 * Each search and each answer has a scope of its own, inside the window's.
 * Releasing a scope cancels its work, down to the transfers inside the plugins,
 * and none of its callbacks runs again. That is all that superseding a search,
 * stopping an answer and closing the window take. */

#include "examples/gtk-search/search.h"

#define TYPING_PAUSE_MS 80
#define SEARCH_DEADLINE_MS 30000

struct _SearchPage
{
  GtkBox parent_instance;

  FerryHandle *handle; /* (owned), since a plugin may notify after the window has gone */
  SearchAccount *account;
  FerryPluginHost *host;
  char *query;
  FerryScope *search_scope;
  FerryScope *answer_scope;

  GtkSpinner *spinner;
  GtkListBox *results;
  GtkWidget *answer_card;
  GtkLabel *answer;
  GtkWidget *stop_button;
};

G_DEFINE_FINAL_TYPE (SearchPage, search_page, GTK_TYPE_BOX)

static GVariant *
get_hook_args (SearchPage *self)
{
  return g_variant_new ("(ss)", search_account_get_server (self->account), self->query);
}

static void
append_to_answer (gpointer item,
                  gpointer data)
{
  SearchPage *self = data;
  g_autoptr (GVariant) piece = item;
  g_autofree char *text = g_strconcat (gtk_label_get_text (self->answer), g_variant_get_string (piece, NULL), NULL);

  gtk_label_set_text (self->answer, text);
}

static void
stop_answer (SearchPage *self)
{
  g_clear_object (&self->answer_scope);
  gtk_widget_set_sensitive (self->stop_button, FALSE);
}

static void
finish_answer (gpointer value,
               const GError *error,
               gpointer data)
{
  SearchPage *self = data;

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
start_answer (SearchPage *self)
{
  FerryPlugin *guide = ferry_plugin_host_find_plugin (self->host, "guide");
  gboolean wanted = guide != NULL && ferry_plugin_get_loaded (guide) && *self->query != '\0';
  FerryReceiver *pieces;
  FerryFuture *call;
  FerryHandle *handle;

  gtk_widget_set_visible (self->answer_card, wanted);
  if (!wanted)
    return;

  gtk_label_set_text (self->answer, "");
  gtk_widget_set_sensitive (self->stop_button, TRUE);

  self->answer_scope = ferry_scope_new (self->handle);
  handle = ferry_scope_get_handle (self->answer_scope);
  call = ferry_plugin_call_streaming (guide, "answer", get_hook_args (self), 16, &pieces);
  ferry_future_unref (ferry_deliver_each (handle, pieces, append_to_answer, self, NULL));
  ferry_deliver (handle, call, finish_answer, self, NULL);
}

static SearchRow *
add_row (SearchPage *self,
         GtkWidget *picture,
         const char *name,
         const char *note)
{
  SearchRow *row = search_row_new (picture);

  search_row_set_text (row, name, note);
  gtk_list_box_append (self->results, g_object_new (GTK_TYPE_LIST_BOX_ROW, "child", row, "activatable", FALSE, NULL));
  return row;
}

static void
show_problem (SearchPage *self,
              const char *source,
              const GError *error)
{
  gboolean has_died = g_error_matches (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED);
  g_autofree char *title = g_strdup_printf (has_died ? "%s crashed, and will start again at the next search" : "%s failed", source);
  GtkWidget *row = GTK_WIDGET (add_row (self, gtk_image_new_from_icon_name ("dialog-warning-symbolic"), title, error->message));

  gtk_widget_add_css_class (row, "failure");
  gtk_widget_set_tooltip_text (row, error->message);
}

static void
show_outcome (SearchPage *self,
              FerryHookOutcome *outcome)
{
  const char *source = ferry_plugin_get_name (ferry_hook_outcome_get_plugin (outcome));
  g_autoptr (GError) error = NULL;
  GVariant *results = ferry_hook_outcome_get_answer (outcome, &error);
  const char *name, *note, *path;
  GVariantIter iter;

  /* One plugin's failure, even a crash in its sandbox, does not hide the others' results. */
  if (results == NULL)
    {
      show_problem (self, source, error);
      return;
    }

  /* The host has checked the type, since it expects this hook. */
  g_variant_iter_init (&iter, results);
  while (g_variant_iter_next (&iter, "(&s&s&s)", &name, &note, &path))
    {
      GtkWidget *thumbnail = search_thumbnail_new (self->account);
      GtkWidget *tag = g_object_new (GTK_TYPE_LABEL, "label", source, "valign", GTK_ALIGN_CENTER, NULL);

      search_thumbnail_set_path (SEARCH_THUMBNAIL (thumbnail), path, NULL);
      gtk_widget_add_css_class (tag, "tag");
      gtk_box_append (GTK_BOX (add_row (self, thumbnail, name, note)), tag);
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
  SearchPage *self = data;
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
    show_problem (self, "The search", *error);
  else
    for (guint i = 0; i < outcomes->len; i++)
      show_outcome (self, outcomes->pdata[i]);

  return NULL;
}

static void
restart_search (SearchPage *self)
{
  stop_answer (self);
  gtk_spinner_start (self->spinner);

  g_clear_object (&self->search_scope);
  self->search_scope = ferry_scope_new (self->handle);
  ferry_future_unref (ferry_spawn_local (ferry_scope_get_handle (self->search_scope), search, self, NULL, NULL));
}

void
search_page_set_query (SearchPage *self,
                       const char *query)
{
  g_free (self->query);
  self->query = g_strdup (query);
  restart_search (self);
}

static void
search_page_finalize (GObject *object)
{
  SearchPage *self = SEARCH_PAGE (object);

  g_clear_object (&self->answer_scope);
  g_clear_object (&self->search_scope);
  g_clear_pointer (&self->handle, ferry_handle_unref);
  g_free (self->query);

  G_OBJECT_CLASS (search_page_parent_class)->finalize (object);
}

static void
search_page_class_init (SearchPageClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = search_page_finalize;

  gtk_widget_class_set_template_from_resource (widget_class, RESOURCE ("search-page.ui"));
  gtk_widget_class_bind_template_child (widget_class, SearchPage, spinner);
  gtk_widget_class_bind_template_child (widget_class, SearchPage, results);
  gtk_widget_class_bind_template_child (widget_class, SearchPage, answer_card);
  gtk_widget_class_bind_template_child (widget_class, SearchPage, answer);
  gtk_widget_class_bind_template_child (widget_class, SearchPage, stop_button);
  gtk_widget_class_bind_template_callback (widget_class, stop_answer);
}

static void
search_page_init (SearchPage *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}

void
search_page_start (SearchPage *self,
                   FerryHandle *handle,
                   SearchAccount *account,
                   FerryPluginHost *host)
{
  self->handle = ferry_handle_ref (handle);
  self->account = account;
  self->host = host;

  for (guint i = 0; i < g_list_model_get_n_items (G_LIST_MODEL (host)); i++)
    {
      g_autoptr (FerryPlugin) plugin = g_list_model_get_item (G_LIST_MODEL (host), i);

      g_signal_connect_object (plugin, "notify::loaded", G_CALLBACK (restart_search), self, G_CONNECT_SWAPPED);
    }

  search_page_set_query (self, "");
}
