/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-date-private.h"

#include <string.h>

/* Each is -1 until it is found. */
typedef struct
{
  int year, month, day, hour, minute, second;
} Date;

/* Returns the end of a run of @min to @max digits, or NULL. */
static const char *
read_number (const char *at,
             gsize min,
             gsize max,
             int *number)
{
  gsize length = strspn (at, G_CSET_DIGITS);

  if (length < min || length > max)
    return NULL;

  *number = (int) g_ascii_strtoll (at, NULL, 10);
  return at + length;
}

static gboolean
read_time (const char *at,
           Date *date)
{
  int hour;

  if ((at = read_number (at, 1, 2, &hour)) == NULL || *at != ':' ||
      (at = read_number (at + 1, 1, 2, &date->minute)) == NULL || *at != ':' ||
      read_number (at + 1, 1, 2, &date->second) == NULL)
    return FALSE;

  date->hour = hour;
  return TRUE;
}

static gboolean
read_month (const char *at,
            Date *date)
{
  static const char names[][4] = { "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec" };

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    if (g_ascii_strncasecmp (at, names[i], 3) == 0)
      date->month = (int) i + 1;

  return date->month > 0;
}

gint64
ferry_http_date_parse (const char *text)
{
  g_auto (GStrv) tokens = g_strsplit_set (text, " \t!\"#$%&'()*+,-./<=>?@[\\]^_`{|}~", -1);
  g_autoptr (GDateTime) time = NULL;
  Date date = { -1, -1, -1, -1, -1, -1 };

  for (char **token = tokens; *token != NULL; token++)
    {
      gboolean is_taken = (date.hour < 0 && read_time (*token, &date)) ||
                          (date.day < 0 && read_number (*token, 1, 2, &date.day) != NULL) ||
                          (date.month < 0 && read_month (*token, &date));

      if (!is_taken && date.year < 0)
        read_number (*token, 2, 4, &date.year);
    }

  if (date.year >= 0 && date.year < 100)
    date.year += date.year < 70 ? 2000 : 1900;

  time = g_date_time_new_utc (date.year, date.month, date.day, date.hour, date.minute, date.second);
  return time != NULL ? MAX (g_date_time_to_unix (time), 1) : 0;
}
