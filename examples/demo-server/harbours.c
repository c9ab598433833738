/* SPDX-License-Identifier: MIT */

/* A long list of made-up harbours, each with a name of its own. */

#include "examples/demo-server/demo-server.h"

#define ETAG "\"harbours-1\""

static const char *const starts[] = {
  "Skar", "Bram", "Tor", "Kel", "Ald", "Fen", "Hol", "Mar", "Sand", "Ul", "Rav", "Glen", "Stor",
  "Ash", "Lang", "Dun", "Carr", "Wester", "Ink", "Brae", "Elder", "Pen", "Oster", "Quar", "Vin"
};
static const char *const ends[] = {
  "vik", "haven", "ness", "mouth", "sund", "wick", "ford", "holm", "by", "port",
  "voe", "more", "stead", "fleet", "borg", "dale", "wall", "strand", "ey", "gate"
};
static const char *const places[] = {
  "Quay", "Harbour", "Pier", "Landing", "Bay", "Wharf", "Sound", "Jetty", "Point", "Cove",
  "Slip", "Marina", "Basin", "Roads", "Creek", "Dock", "Head", "Reach", "Steps", "Lock"
};
static const char *const kinds[] = {
  "A fishing harbour", "A ferry port", "A sheltered anchorage", "A tidal harbour",
  "A deep-water port", "An old trading post", "A lifeboat station"
};

G_STATIC_ASSERT (G_N_ELEMENTS (starts) * G_N_ELEMENTS (ends) * G_N_ELEMENTS (places) == N_HARBOURS);

char *
harbour_dup_name (guint index)
{
  /* A factor that shares none with the count shuffles the names, and repeats none. */
  guint number = index % N_HARBOURS * 3571 % N_HARBOURS;
  guint rest = number / G_N_ELEMENTS (starts);

  return g_strconcat (starts[number % G_N_ELEMENTS (starts)], ends[rest % G_N_ELEMENTS (ends)], " ",
                      places[rest / G_N_ELEMENTS (ends)], NULL);
}

static char *
list_harbours (void)
{
  GString *lines = g_string_new (NULL);

  for (guint i = 0; i < N_HARBOURS; i++)
    {
      g_autofree char *name = harbour_dup_name (i);

      g_string_append_printf (lines, "%s\t%s with %u berths\t/thumbnail/%04u\n", name,
                              kinds[i % G_N_ELEMENTS (kinds)], 4 + g_str_hash (name) % 90, i);
    }

  return g_string_free (lines, FALSE);
}

void
serve_harbours (Exchange *exchange,
                const char *rest)
{
  g_autofree char *lines = NULL;

  if (!tokens_admit (exchange))
    return;

  /* A cache may keep the list, and has to ask whether it has changed. */
  exchange_add_header (exchange, "Cache-Control: private, max-age=0");
  exchange_add_header (exchange, "ETag: " ETAG);
  if (g_str_equal (exchange_get_header (exchange, "if-none-match"), ETAG))
    {
      exchange_log (exchange, "unchanged", "");
      exchange_begin (exchange, 304, TAB_SEPARATED, -1);
      return;
    }

  lines = list_harbours ();
  exchange_reply (exchange, 200, TAB_SEPARATED, lines);
}
