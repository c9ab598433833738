/* SPDX-License-Identifier: MIT */

/* What each path answers. The list for users is in main.c. */

#include "examples/demo-server/demo-server.h"

#include <string.h>

static void
serve_not_found (Exchange *exchange)
{
  exchange_reply (exchange, 404, PLAIN_TEXT, "There is no such page. See ferry-demo-server --help.\n");
}

static void
serve_page (Exchange *exchange,
            const char *number)
{
  g_autofree char *usual_title = g_strconcat ("Page ", number, NULL);
  const char *title = exchange_get_text (exchange, "title", usual_title);
  g_autofree char *html = g_markup_printf_escaped ("<!DOCTYPE html>\n"
                                                   "<html><head><title>%s</title></head>\n"
                                                   "<body><p>This is page %s.</p></body></html>\n",
                                                   title, number);

  exchange_reply (exchange, 200, "text/html; charset=utf-8", html);
}

static void
serve_json (Exchange *exchange,
            const char *number)
{
  g_autofree char *json = g_strdup_printf ("{\"title\": \"Page %" G_GUINT64_FORMAT "\"}\n", g_ascii_strtoull (number, NULL, 10));

  exchange_reply (exchange, 200, "application/json", json);
}

static void
serve_status (Exchange *exchange,
              const char *code)
{
  g_autofree char *text = g_strdup_printf ("Status %s\n", code);
  guint64 status;

  if (g_ascii_string_to_unsigned (code, 10, 200, 599, &status, NULL))
    exchange_reply (exchange, status, PLAIN_TEXT, status == 204 || status == 304 ? "" : text);
  else
    serve_not_found (exchange);
}

static void
serve_stall (Exchange *exchange,
             const char *rest)
{
  exchange_pause (exchange, EXCHANGE_FOREVER);
}

static void
serve_bytes (Exchange *exchange,
             const char *count)
{
  gint64 stall_after = exchange_get_number (exchange, "stall-after", G_MAXINT64);
  char block[26 * 1024];
  gint64 size;

  if (!g_ascii_string_to_signed (count, 10, 0, G_MAXINT64, &size, NULL))
    {
      serve_not_found (exchange);
      return;
    }

  for (gsize i = 0; i < sizeof block; i++)
    block[i] = (char) ('a' + i % 26);

  if (!exchange_begin (exchange, 200, "application/octet-stream", size))
    return;

  for (gint64 left = MIN (size, stall_after); left > 0; left -= (gint64) sizeof block)
    if (!exchange_write (exchange, block, MIN ((guint64) left, sizeof block)))
      return;

  if (stall_after < size)
    exchange_pause (exchange, EXCHANGE_FOREVER);
}

static void
serve_search (Exchange *exchange,
              const char *catalog)
{
  g_autofree char *lines = catalog_search (catalog, exchange_get_text (exchange, "q", ""));

  if (lines != NULL)
    exchange_reply (exchange, 200, TAB_SEPARATED, lines);
  else
    serve_not_found (exchange);
}

static void
serve_thumbnail (Exchange *exchange,
                 const char *name)
{
  g_autoptr (GBytes) png = thumbnail_new_png (name);

  exchange_add_header (exchange, "Cache-Control: max-age=604800");
  if (exchange_begin (exchange, 200, "image/png", (gint64) g_bytes_get_size (png)))
    exchange_write (exchange, g_bytes_get_data (png, NULL), g_bytes_get_size (png));
}

static void
serve_answer (Exchange *exchange,
              const char *rest)
{
  g_autofree char *answer = catalog_answer (exchange_get_text (exchange, "q", ""));
  g_auto (GStrv) words = g_strsplit (answer, " ", -1);
  gint64 pace = exchange_get_number (exchange, "pace", 60);
  gint64 stall_after = exchange_get_number (exchange, "stall-after", G_MAXINT64);

  if (!exchange_begin (exchange, 200, "text/event-stream", -1))
    return;

  for (gint64 i = 0; words[i] != NULL; i++)
    {
      g_autofree char *event = g_strdup_printf ("data: %s%s\n\n", i > 0 ? " " : "", words[i]);

      if (!exchange_pause (exchange, i == stall_after ? EXCHANGE_FOREVER : pace) ||
          !exchange_write (exchange, event, strlen (event)))
        return;
    }
}

static void
serve_echo (Exchange *exchange,
            const char *rest)
{
  exchange_reply (exchange, 200, PLAIN_TEXT, exchange->body);
}

static void
serve_weather (Exchange *exchange,
               const char *rest)
{
  exchange_reply (exchange, 200, PLAIN_TEXT, "14 °C, westerly force 4");
}

void
routes_serve (Exchange *exchange)
{
  static const struct
  {
    const char *prefix;
    void (*serve) (Exchange *exchange, const char *rest);
  } routes[] = {
    { "/answer", serve_answer },
    { "/bytes/", serve_bytes },
    { "/chart", serve_chart },
    { "/echo", serve_echo },
    { "/harbours", serve_harbours },
    { "/json/", serve_json },
    { "/live", serve_live },
    { "/page/", serve_page },
    { "/search/", serve_search },
    { "/sign-in", serve_sign_in },
    { "/stall", serve_stall },
    { "/status/", serve_status },
    { "/thumbnail/", serve_thumbnail },
    { "/token", serve_token },
    { "/weather", serve_weather },
  };

  if (!exchange_pause (exchange, exchange_get_number (exchange, "delay", 0)))
    return;

  for (gsize i = 0; i < G_N_ELEMENTS (routes); i++)
    if (g_str_has_prefix (exchange->path, routes[i].prefix))
      {
        routes[i].serve (exchange, exchange->path + strlen (routes[i].prefix));
        return;
      }

  serve_not_found (exchange);
}
