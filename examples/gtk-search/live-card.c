/* SPDX-License-Identifier: MIT */

/* The latest news from a WebSocket, which is connected again whenever it ends. */

#include "examples/gtk-search/search.h"

#define N_LINES 3
#define FIRST_DELAY_MS 250

struct _SearchLiveCard
{
  GtkBox parent_instance;

  SearchAccount *account;
  guint n_lines;

  GtkLabel *live_state;
  GtkBox *news;
};

G_DEFINE_FINAL_TYPE (SearchLiveCard, search_live_card, GTK_TYPE_BOX)

static guint connected_signal;

static void
set_connected (SearchLiveCard *self,
               gboolean is_connected)
{
  gtk_label_set_text (self->live_state, is_connected ? "Live" : "Offline");
  gtk_widget_set_css_classes (GTK_WIDGET (self->live_state), (const char *[]){ "tag", is_connected ? "good" : NULL, NULL });
  if (is_connected)
    g_signal_emit (self, connected_signal, 0);
}

static void
show_news (FerryWebSocketMessageType type,
           GBytes *message,
           gpointer data)
{
  SearchLiveCard *self = data;

  if (type != FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT)
    return;

  gtk_box_prepend (self->news, g_object_new (GTK_TYPE_LABEL, "label", g_bytes_get_data (message, NULL), "xalign", 0.0,
                                             "ellipsize", PANGO_ELLIPSIZE_END, "max-width-chars", 1, NULL));
  if (self->n_lines == N_LINES)
    gtk_box_remove (self->news, gtk_widget_get_last_child (GTK_WIDGET (self->news)));
  else
    self->n_lines++;
}

/* A local task, which ends with the window. Each handshake is signed in like any other request. */
static gpointer
stay_connected (gpointer data,
                GError **error)
{
  SearchLiveCard *self = data;
  g_autoptr (FerryHttpRequest) request = search_account_new_request (self->account, "/live");
  FerryHttpClient *client = search_account_get_client (self->account);
  FerryWebSocket *socket;

  ferry_http_request_set_reconnect (request, TRUE);
  ferry_http_request_set_retries (request, 0, FIRST_DELAY_MS);
  socket = ferry_await (ferry_http_connect_web_socket (NULL, client, request), error);
  while (socket != NULL)
    {
      g_autoptr (FerryWebSocket) current = socket;

      set_connected (self, TRUE);
      ferry_await (ferry_deliver_messages (NULL, current, show_news, self, NULL), NULL);
      if (ferry_is_cancelled ())
        return NULL;

      set_connected (self, FALSE);
      socket = ferry_await (ferry_web_socket_reconnect (current, NULL), error);
    }

  if (ferry_is_cancelled ())
    return NULL;

  set_connected (self, FALSE);
  gtk_widget_set_tooltip_text (GTK_WIDGET (self->live_state), (*error)->message);
  if (search_account_is_refusal (*error))
    gtk_widget_activate_action (GTK_WIDGET (self), "app.sign-out", NULL);

  g_clear_error (error);
  return NULL;
}

static void
search_live_card_class_init (SearchLiveCardClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (klass);

  connected_signal = g_signal_new ("connected", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);

  gtk_widget_class_set_template_from_resource (widget_class, RESOURCE ("live-card.ui"));
  gtk_widget_class_bind_template_child (widget_class, SearchLiveCard, live_state);
  gtk_widget_class_bind_template_child (widget_class, SearchLiveCard, news);
}

static void
search_live_card_init (SearchLiveCard *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}

void
search_live_card_start (SearchLiveCard *self,
                        FerryHandle *handle,
                        SearchAccount *account)
{
  self->account = account;
  ferry_future_unref (ferry_spawn_local (handle, stay_connected, self, NULL, NULL));
}
