/* SPDX-License-Identifier: MIT */

/* Downloads a large file. To pause is to cancel, and to resume is to ask again: Ferry keeps what
 * it has, also if the server goes away or the app quits. */

#include "examples/gtk-search/search.h"

#define PATH "/chart"
#define FILE_NAME "ferry-sea-chart.bin"

struct _SearchChartCard
{
  GtkBox parent_instance;

  FerryHandle *handle;
  SearchAccount *account;
  FerryScope *scope;     /* while a download runs */
  FerryScope *measuring; /* looks for what an earlier run has kept, until the first download */

  GtkLabel *chart_state;
  GtkButton *chart_button;
  GtkProgressBar *chart_progress;
};

typedef struct
{
  gint64 size;
  gint64 total;
} Part;

G_DEFINE_FINAL_TYPE (SearchChartCard, search_chart_card, GTK_TYPE_BOX)

static void
set_button (SearchChartCard *self,
            const char *icon,
            const char *words)
{
  gtk_button_set_icon_name (self->chart_button, icon);
  gtk_widget_set_tooltip_text (GTK_WIDGET (self->chart_button), words);
}

static void
interrupt (SearchChartCard *self,
           const char *state)
{
  g_clear_object (&self->scope);
  gtk_label_set_text (self->chart_state, state);
  set_button (self, "media-playback-start-symbolic", "Resume");
}

static void
show_progress (gint64 sent,
               gint64 send_total,
               gint64 received,
               gint64 total,
               gpointer data)
{
  SearchChartCard *self = data;
  g_autofree char *so_far = g_format_size (received);
  g_autofree char *whole = g_format_size (total);
  g_autofree char *state = g_strdup_printf ("%s of %s", so_far, whole);

  if (total <= 0)
    return;

  gtk_progress_bar_set_fraction (self->chart_progress, (double) received / total);
  gtk_label_set_text (self->chart_state, state);
}

static void
on_ended (gpointer response,
          const GError *error,
          gpointer data)
{
  SearchChartCard *self = data;

  g_clear_object (&response);
  if (search_account_is_refusal (error))
    gtk_widget_activate_action (GTK_WIDGET (self), "app.sign-out", NULL);
  else if (error != NULL)
    {
      interrupt (self, "Interrupted");
      gtk_widget_set_tooltip_text (GTK_WIDGET (self->chart_state), error->message);
    }
  else
    {
      g_clear_object (&self->scope);
      gtk_progress_bar_set_fraction (self->chart_progress, 1);
      gtk_label_set_text (self->chart_state, "Saved");
      set_button (self, "view-refresh-symbolic", "Download Again");
    }
}

static GFile *
new_target (void)
{
  const char *folder = g_get_user_special_dir (G_USER_DIRECTORY_DOWNLOAD);

  return g_file_new_build_filename (folder != NULL ? folder : g_get_home_dir (), FILE_NAME, NULL);
}

/* A job, since it reads the disk. */
static gpointer
measure_part (gpointer request,
              GError **error)
{
  g_autoptr (GFile) target = new_target ();
  Part *part = g_new (Part, 1);

  part->size = (gint64) ferry_http_measure_download (target, ferry_http_request_get_url (request), &part->total, ferry_get_cancellable ());
  return part;
}

static void
on_measured (gpointer value,
             const GError *error,
             gpointer data)
{
  g_autofree Part *part = value;

  if (part == NULL || part->size == 0)
    return;

  interrupt (data, "Paused");
  show_progress (0, 0, part->size, part->total, data);
}

static void
download (SearchChartCard *self)
{
  g_autoptr (FerryHttpRequest) request = search_account_new_request (self->account, PATH);
  g_autoptr (GFile) target = new_target ();
  FerryHttpClient *client = search_account_get_client (self->account);
  FerryHandle *handle;

  g_clear_object (&self->measuring);
  gtk_label_set_text (self->chart_state, "Connecting…");
  gtk_widget_set_tooltip_text (GTK_WIDGET (self->chart_state), g_file_peek_path (target));
  set_button (self, "media-playback-pause-symbolic", "Pause");

  ferry_http_request_set_resume (request, TRUE);
  ferry_http_request_set_retries (request, 2, 200);
  ferry_http_request_set_progress_func (request, show_progress, self, NULL);

  self->scope = ferry_scope_new (self->handle);
  handle = ferry_scope_get_handle (self->scope);
  ferry_deliver (handle, ferry_http_download (handle, client, request, target), on_ended, self, NULL);
}

static void
on_clicked (SearchChartCard *self)
{
  if (self->scope != NULL)
    interrupt (self, "Paused");
  else
    download (self);
}

static void
search_chart_card_finalize (GObject *object)
{
  g_clear_object (&SEARCH_CHART_CARD (object)->scope);
  g_clear_object (&SEARCH_CHART_CARD (object)->measuring);

  G_OBJECT_CLASS (search_chart_card_parent_class)->finalize (object);
}

static void
search_chart_card_class_init (SearchChartCardClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = search_chart_card_finalize;

  gtk_widget_class_set_template_from_resource (widget_class, RESOURCE ("chart-card.ui"));
  gtk_widget_class_bind_template_child (widget_class, SearchChartCard, chart_state);
  gtk_widget_class_bind_template_child (widget_class, SearchChartCard, chart_button);
  gtk_widget_class_bind_template_child (widget_class, SearchChartCard, chart_progress);
  gtk_widget_class_bind_template_callback (widget_class, on_clicked);
}

static void
search_chart_card_init (SearchChartCard *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}

void
search_chart_card_start (SearchChartCard *self,
                         FerryHandle *handle,
                         SearchAccount *account)
{
  FerryHttpRequest *request = search_account_new_request (account, PATH);
  FerryHandle *measuring;

  self->handle = handle;
  self->account = account;
  self->measuring = ferry_scope_new (handle);
  measuring = ferry_scope_get_handle (self->measuring);
  ferry_deliver (measuring, ferry_spawn_blocking (measuring, measure_part, request, g_object_unref, g_free), on_measured, self, NULL);
}
