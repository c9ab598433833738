/* SPDX-License-Identifier: MIT */

/* A picture that is fetched only while it is on the screen.
 *
 * A GtkListView binds some 200 rows, and draws only those in view. So the work has a scope that
 * lasts from the first drawing until the widget is unmapped or given another path. A row that
 * scrolls away gives up its transfer or its place in the queue, and never gets another's picture. */

#include "examples/gtk-search/search.h"

struct _SearchThumbnail
{
  GtkWidget parent_instance;

  SearchAccount *account;
  char *path;
  char *next_path;
  FerryScope *scope;
  GtkWidget *image;
};

G_DEFINE_FINAL_TYPE (SearchThumbnail, search_thumbnail, GTK_TYPE_WIDGET)

static FerryFuture *
fetch (SearchThumbnail *self,
       const char *path,
       int priority)
{
  g_autoptr (FerryHttpRequest) request = search_account_new_request (self->account, path);

  ferry_http_request_set_priority (request, priority);
  return ferry_http_send (ferry_scope_get_handle (self->scope), search_account_get_picture_client (self->account), request);
}

/* On the compute pool, where it holds up neither the window nor other tasks. */
static gpointer
decode (gpointer response,
        GError **error)
{
  return gdk_texture_new_from_bytes (ferry_http_response_get_body (response), error);
}

/* A local task, which must not touch the widget once it is cancelled. */
static gpointer
load (gpointer data,
      GError **error)
{
  SearchThumbnail *self = data;
  FerryHttpResponse *response = ferry_await (fetch (self, self->path, G_PRIORITY_DEFAULT), error);
  g_autoptr (GdkPaintable) texture = NULL;

  if (response != NULL)
    texture = ferry_await (ferry_spawn_compute (NULL, decode, response, g_object_unref, g_object_unref), error);
  if (ferry_is_cancelled ())
    return NULL;

  gtk_image_set_from_paintable (GTK_IMAGE (self->image), texture);

  /* This one only fills the cache, and waits behind every picture that is in view. */
  if (self->next_path != NULL)
    return ferry_await (fetch (self, self->next_path, G_PRIORITY_LOW), NULL);

  return NULL;
}

static void
search_thumbnail_snapshot (GtkWidget *widget,
                           GtkSnapshot *snapshot)
{
  SearchThumbnail *self = SEARCH_THUMBNAIL (widget);

  if (self->scope == NULL && self->path != NULL && gtk_image_get_paintable (GTK_IMAGE (self->image)) == NULL)
    {
      self->scope = ferry_scope_new (ferry_handle_for_object (self));
      ferry_future_unref (ferry_spawn_local (ferry_scope_get_handle (self->scope), load, self, NULL, g_object_unref));
    }

  GTK_WIDGET_CLASS (search_thumbnail_parent_class)->snapshot (widget, snapshot);
}

static void
search_thumbnail_unmap (GtkWidget *widget)
{
  g_clear_object (&SEARCH_THUMBNAIL (widget)->scope);

  GTK_WIDGET_CLASS (search_thumbnail_parent_class)->unmap (widget);
}

/* A path may come from a sandboxed plugin. Without its slash, it could add to the server's name. */
static char *
dup_path (const char *path)
{
  return path != NULL && *path == '/' ? g_strdup (path) : NULL;
}

void
search_thumbnail_set_path (SearchThumbnail *self,
                           const char *path,
                           const char *next_path)
{
  g_clear_object (&self->scope);
  g_free (self->path);
  g_free (self->next_path);
  self->path = dup_path (path);
  self->next_path = dup_path (next_path);

  gtk_image_clear (GTK_IMAGE (self->image));
  gtk_widget_queue_draw (GTK_WIDGET (self));
}

static void
search_thumbnail_dispose (GObject *object)
{
  SearchThumbnail *self = SEARCH_THUMBNAIL (object);

  g_clear_object (&self->scope);
  g_clear_object (&self->account);
  g_clear_pointer (&self->path, g_free);
  g_clear_pointer (&self->next_path, g_free);
  g_clear_pointer (&self->image, gtk_widget_unparent);

  G_OBJECT_CLASS (search_thumbnail_parent_class)->dispose (object);
}

static void
search_thumbnail_class_init (SearchThumbnailClass *klass)
{
  G_OBJECT_CLASS (klass)->dispose = search_thumbnail_dispose;
  GTK_WIDGET_CLASS (klass)->snapshot = search_thumbnail_snapshot;
  GTK_WIDGET_CLASS (klass)->unmap = search_thumbnail_unmap;
  gtk_widget_class_set_layout_manager_type (GTK_WIDGET_CLASS (klass), GTK_TYPE_BIN_LAYOUT);
  gtk_widget_class_set_css_name (GTK_WIDGET_CLASS (klass), "thumbnail");
}

static void
search_thumbnail_init (SearchThumbnail *self)
{
  self->image = g_object_new (GTK_TYPE_IMAGE, "pixel-size", 48, NULL);
  gtk_widget_set_parent (self->image, GTK_WIDGET (self));
  gtk_widget_set_overflow (GTK_WIDGET (self), GTK_OVERFLOW_HIDDEN);
}

GtkWidget *
search_thumbnail_new (SearchAccount *account)
{
  SearchThumbnail *self = g_object_new (search_thumbnail_get_type (), NULL);

  self->account = g_object_ref (account);
  return GTK_WIDGET (self);
}
