/* SPDX-License-Identifier: MIT */

#include "plugins/loader/ferry-escape-private.h"

char *
ferry_escape_text (const char *text,
                   gsize size)
{
  GString *escaped = g_string_sized_new (size);

  for (const char *at = text, *end = text + size; at < end;)
    {
      gunichar c = g_utf8_get_char_validated (at, end - at);

      if (g_unichar_validate (c) && (c == '\t' || g_unichar_isgraph (c) || g_unichar_type (c) == G_UNICODE_SPACE_SEPARATOR) &&
          g_unichar_type (c) != G_UNICODE_LINE_SEPARATOR && g_unichar_type (c) != G_UNICODE_PARAGRAPH_SEPARATOR)
        {
          g_string_append_unichar (escaped, c);
          at = g_utf8_next_char (at);
        }
      else
        {
          g_string_append_printf (escaped, "\\x%02x", (guchar) *at++);
        }
    }

  return g_string_free (escaped, FALSE);
}
