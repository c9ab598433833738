/* SPDX-License-Identifier: MIT */

/* What there is to find. */

#include "examples/demo-server/demo-server.h"

typedef struct
{
  const char *catalog;
  const char *name;
  const char *note;
} Entry;

static const Entry entries[] = {
  { "islands", "Åland", "An archipelago in the Baltic, between Sweden and Finland" },
  { "islands", "Arran", "A mountainous island in the Firth of Clyde" },
  { "islands", "Bornholm", "A Danish island in the Baltic, known for its round churches" },
  { "islands", "Corsica", "A French island in the Mediterranean, north of Sardinia" },
  { "islands", "Faroe Islands", "Eighteen steep islands in the North Atlantic" },
  { "islands", "Gotland", "The largest island of Sweden, in the Baltic" },
  { "islands", "Lofoten", "A chain of Norwegian peaks north of the Arctic Circle" },
  { "islands", "Madeira", "A volcanic Portuguese island in the Atlantic" },
  { "islands", "Naxos", "The largest of the Cyclades, in the Aegean" },
  { "islands", "Orkney", "Low green islands off the north coast of Scotland" },
  { "islands", "Shetland", "The northernmost islands of Scotland" },
  { "islands", "Skye", "The largest island of the Inner Hebrides" },
  { "islands", "Tasmania", "An Australian state, a night's crossing from the mainland" },
  { "islands", "Texel", "The largest of the Dutch Wadden Islands" },
  { "seabirds", "Arctic tern", "A slender bird that migrates from the Arctic to the Antarctic" },
  { "seabirds", "Atlantic puffin", "A small auk with a bright bill, which nests in burrows" },
  { "seabirds", "Common eider", "A heavy sea duck that lines its nest with down" },
  { "seabirds", "Great cormorant", "A dark diver that spreads its wings to dry" },
  { "seabirds", "Kittiwake", "A gull of the open sea, which nests on narrow ledges" },
  { "seabirds", "Manx shearwater", "A long-lived glider that comes ashore only at night" },
  { "seabirds", "Northern fulmar", "A stiff-winged relative of the albatrosses" },
  { "seabirds", "Northern gannet", "A large white bird that dives for fish from a height" },
  { "seabirds", "Razorbill", "A black and white auk of the North Atlantic" },
  { "seabirds", "Storm petrel", "A bird the size of a sparrow that patters over the waves" },
  { "wrecks", "Endurance", "Shackleton's ship, crushed by the ice of the Weddell Sea" },
  { "wrecks", "Mary Rose", "A Tudor warship, raised from the Solent in 1982" },
  { "wrecks", "Titanic", "A liner that lies deep in the Atlantic, off Newfoundland" },
  { "wrecks", "Vasa", "A Swedish warship that sank in the Baltic on her first voyage" },
};

static gboolean
entry_matches (const Entry *entry,
               const char *query)
{
  g_autofree char *text = g_strjoin (" ", entry->name, entry->note, entry->catalog, NULL);

  return g_str_match_string (query, text, TRUE);
}

/* Returns a line for each match, or NULL if there is no such catalog. */
char *
catalog_search (const char *catalog,
                const char *query)
{
  GString *lines = g_string_new (NULL);
  gboolean known = FALSE;

  for (const Entry *entry = entries; entry < entries + G_N_ELEMENTS (entries); entry++)
    {
      if (!g_str_equal (entry->catalog, catalog))
        continue;

      known = TRUE;
      if (entry_matches (entry, query))
        {
          g_string_append_printf (lines, "%s\t%s\t/thumbnail/", entry->name, entry->note);
          g_string_append_uri_escaped (lines, entry->name, NULL, FALSE);
          g_string_append_c (lines, '\n');
        }
    }

  return g_string_free (lines, !known);
}

/* Returns a few sentences on the first matches. */
char *
catalog_answer (const char *query)
{
  GString *answer = g_string_new (NULL);
  guint n_told = 0;

  for (const Entry *entry = entries; entry < entries + G_N_ELEMENTS (entries) && n_told < 3; entry++)
    if (entry_matches (entry, query))
      g_string_append_printf (answer, "%s%s: %c%s.", n_told++ > 0 ? " " : "", entry->name,
                              g_ascii_tolower (entry->note[0]), entry->note + 1);

  if (n_told == 0)
    g_string_append (answer, "Nothing here matches that.");

  return g_string_free (answer, FALSE);
}
