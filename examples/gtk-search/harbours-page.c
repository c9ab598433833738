/* SPDX-License-Identifier: MIT */

/* A list of 10,000 rows, which comes from the cache when the server is down. */

#include "examples/gtk-search/search.h"

/* Each row also fetches the picture of the one that is this far below it. */
#define ROWS_AHEAD 10

/* A line of the list has these fields, with tabs between them. */
enum
{
  FIELD_NAME,
  FIELD_NOTE,
  FIELD_PICTURE,
  N_FIELDS
};

struct _SearchHarboursPage
{
  GtkBox parent_instance;

  FerryHandle *handle;
  SearchAccount *account;
  gboolean is_loading;
  gboolean should_reload; /* the server has come back during a load, which may still fail */

  GtkStringList *lines;
  GtkLabel *count;
  GtkWidget *banner;
  GtkLabel *banner_text;
};

G_DEFINE_FINAL_TYPE (SearchHarboursPage, search_harbours_page, GTK_TYPE_BOX)

/* Returns NULL if there is no such line, or it is malformed. */
static GStrv
dup_fields (SearchHarboursPage *self,
            guint position)
{
  const char *line = gtk_string_list_get_string (self->lines, position);
  g_auto (GStrv) fields = g_strsplit (line != NULL ? line : "", "\t", -1);

  return g_strv_length (fields) == N_FIELDS ? g_steal_pointer (&fields) : NULL;
}

static void
set_up_row (SearchHarboursPage *self,
            GtkListItem *item)
{
  gtk_list_item_set_activatable (item, FALSE);
  gtk_list_item_set_child (item, GTK_WIDGET (search_row_new (search_thumbnail_new (self->account))));
}

static void
bind_row (SearchHarboursPage *self,
          GtkListItem *item)
{
  SearchRow *row = SEARCH_ROW (gtk_list_item_get_child (item));
  SearchThumbnail *thumbnail = SEARCH_THUMBNAIL (search_row_get_picture (row));
  g_auto (GStrv) fields = dup_fields (self, gtk_list_item_get_position (item));
  g_auto (GStrv) ahead = dup_fields (self, gtk_list_item_get_position (item) + ROWS_AHEAD);

  search_row_set_text (row, fields != NULL ? fields[FIELD_NAME] : "", fields != NULL ? fields[FIELD_NOTE] : "");
  search_thumbnail_set_path (thumbnail, fields != NULL ? fields[FIELD_PICTURE] : NULL, ahead != NULL ? ahead[FIELD_PICTURE] : NULL);
}

static void
show_lines (SearchHarboursPage *self,
            char *text)
{
  g_auto (GStrv) lines = g_strsplit (g_strchomp (text), "\n", -1);
  g_autofree char *count = g_strdup_printf ("%'u places", g_strv_length (lines));

  gtk_string_list_splice (self->lines, 0, g_list_model_get_n_items (G_LIST_MODEL (self->lines)), (const char *const *) lines);
  gtk_label_set_text (self->count, count);
}

static void
show_banner (SearchHarboursPage *self,
             const char *text)
{
  gtk_label_set_text (self->banner_text, text != NULL ? text : "");
  gtk_widget_set_visible (self->banner, text != NULL);
}

static void
on_loaded (gpointer value,
           const GError *error,
           gpointer data)
{
  SearchHarboursPage *self = data;
  g_autoptr (FerryHttpResponse) response = value;
  g_autofree char *text = response != NULL ? ferry_http_response_dup_text (response, NULL) : NULL;

  if (search_account_is_refusal (error))
    {
      gtk_widget_activate_action (GTK_WIDGET (self), "app.sign-out", NULL);
      return;
    }

  if (text == NULL)
    show_banner (self, error != NULL ? error->message : "The list is not text.");
  else if (ferry_http_response_get_source (response) == FERRY_HTTP_SOURCE_CACHE_STALE)
    show_banner (self, "You are offline. This list is from your last visit.");
  else
    show_banner (self, NULL);

  if (text != NULL)
    show_lines (self, text);

  self->is_loading = FALSE;
  if (self->should_reload)
    search_harbours_page_catch_up (self);
}

static void
load (SearchHarboursPage *self)
{
  g_autoptr (FerryHttpRequest) request = search_account_new_request (self->account, "/harbours");
  FerryHttpClient *client = search_account_get_client (self->account);

  self->is_loading = TRUE;

  /* If the server fails, a list that is up to 30 days old will do. */
  ferry_http_request_set_header (request, "Cache-Control", "stale-if-error=2592000", NULL);
  ferry_deliver (self->handle, ferry_http_send (self->handle, client, request), on_loaded, self, NULL);
}

/* Loads the list again, unless it is up to date. */
void
search_harbours_page_catch_up (SearchHarboursPage *self)
{
  self->should_reload = self->is_loading;
  if (!self->is_loading && gtk_widget_get_visible (self->banner))
    load (self);
}

static void
search_harbours_page_class_init (SearchHarboursPageClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (klass);

  gtk_widget_class_set_template_from_resource (widget_class, RESOURCE ("harbours-page.ui"));
  gtk_widget_class_bind_template_child (widget_class, SearchHarboursPage, lines);
  gtk_widget_class_bind_template_child (widget_class, SearchHarboursPage, count);
  gtk_widget_class_bind_template_child (widget_class, SearchHarboursPage, banner);
  gtk_widget_class_bind_template_child (widget_class, SearchHarboursPage, banner_text);
  gtk_widget_class_bind_template_callback (widget_class, set_up_row);
  gtk_widget_class_bind_template_callback (widget_class, bind_row);
  gtk_widget_class_bind_template_callback (widget_class, search_harbours_page_catch_up);
}

static void
search_harbours_page_init (SearchHarboursPage *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}

void
search_harbours_page_start (SearchHarboursPage *self,
                            FerryHandle *handle,
                            SearchAccount *account)
{
  self->handle = handle;
  self->account = account;
  load (self);
}
