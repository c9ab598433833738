/* SPDX-License-Identifier: MIT */

/* An image that fetches its own picture. The work belongs to the image, so it
 * stops when the image's row is removed. */

#include "examples/gtk-search/search.h"

typedef struct
{
  char *url;
  FerrySemaphore *downloads;
} Order;

static void
order_free (gpointer data)
{
  Order *order = data;

  g_free (order->url);
  ferry_semaphore_unref (order->downloads);
  g_free (order);
}

/* On the compute pool, where it holds up neither the window nor other tasks. */
static gpointer
decode (gpointer response,
        GError **error)
{
  return gdk_texture_new_from_bytes (ferry_http_response_get_body (response), error);
}

/* A task on a worker. It must not touch widgets. */
static gpointer
fetch (gpointer data,
       GError **error)
{
  Order *order = data;
  g_autoptr (FerryPermit) permit = ferry_semaphore_acquire (order->downloads, 1, error);
  FerryHttpResponse *response;

  if (permit == NULL)
    return NULL;

  response = ferry_await (ferry_http_get (NULL, order->url), error);
  if (response == NULL)
    return NULL;

  return ferry_await (ferry_spawn_compute (NULL, decode, response, g_object_unref, g_object_unref), error);
}

/* On the main loop, and only if the image is still there. */
static void
show (gpointer value,
      const GError *error,
      gpointer image)
{
  g_autoptr (GdkPaintable) texture = value;

  if (error != NULL)
    gtk_image_set_from_icon_name (image, "image-missing");
  else
    gtk_image_set_from_paintable (image, texture);
}

GtkWidget *
thumbnail_new (const char *url,
               FerrySemaphore *downloads)
{
  GtkWidget *image = g_object_new (GTK_TYPE_IMAGE, "pixel-size", 48, "overflow", GTK_OVERFLOW_HIDDEN, NULL);
  FerryHandle *handle = ferry_handle_for_object (image);
  Order *order = g_new (Order, 1);

  order->url = g_strdup (url);
  order->downloads = ferry_semaphore_ref (downloads);
  ferry_deliver (handle, ferry_spawn (handle, fetch, order, order_free, g_object_unref), show, image, NULL);

  return image;
}
