/* SPDX-License-Identifier: MIT */

/* Adds a card with the weather to each window's side bar. */

#include "examples/gtk-search/extension.h"

G_DECLARE_FINAL_TYPE (WeatherCard, weather_card, WEATHER, CARD, GObject)

struct _WeatherCard
{
  GObject parent_instance;
};

static void extension_init (SearchExtensionInterface *iface);

G_DEFINE_DYNAMIC_TYPE_EXTENDED (WeatherCard, weather_card, G_TYPE_OBJECT, 0, G_IMPLEMENT_INTERFACE_DYNAMIC (SEARCH_TYPE_EXTENSION, extension_init))

static void
show_weather (gpointer value,
              const GError *error,
              gpointer label)
{
  g_autoptr (FerryHttpResponse) response = value;
  g_autofree char *text = response != NULL ? ferry_http_response_dup_text (response, NULL) : NULL;

  gtk_label_set_text (label, text != NULL ? text : "No forecast");
}

static GtkWidget *
create_card (SearchExtension *self,
             const char *server)
{
  g_autofree char *url = g_strconcat (server, "/weather", NULL);
  GtkWidget *card = g_object_new (GTK_TYPE_BOX, "spacing", 10, NULL);
  GtkWidget *label = g_object_new (GTK_TYPE_LABEL, "label", "…", "ellipsize", PANGO_ELLIPSIZE_END, NULL);
  FerryHandle *handle = ferry_handle_for_object (self);

  gtk_box_append (GTK_BOX (card), gtk_image_new_from_icon_name ("weather-few-clouds-symbolic"));
  gtk_box_append (GTK_BOX (card), label);

  /* The extension's scope closes as its card goes, so the callback never meets a label that has gone. */
  ferry_deliver (handle, ferry_http_get (handle, url), show_weather, label, NULL);
  return card;
}

static void
extension_init (SearchExtensionInterface *iface)
{
  iface->create_card = create_card;
}

static void
weather_card_class_init (WeatherCardClass *klass)
{
}

static void
weather_card_class_finalize (WeatherCardClass *klass)
{
}

static void
weather_card_init (WeatherCard *self)
{
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_extension (plugin, SEARCH_TYPE_EXTENSION, weather_card_get_type ());
  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
FERRY_PLUGIN_DEFINE_TYPES (weather_card_register_type);
