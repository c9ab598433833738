/* SPDX-License-Identifier: MIT */

#include "bridge/http/cache/ferry-http-cache-fields-private.h"

#include "bridge/http/format/ferry-http-date-private.h"

static const char *
find_member_end (const char *at)
{
  gboolean is_quoted = FALSE;

  for (; *at != '\0' && (is_quoted || *at != ','); at++)
    if (*at == '"')
      is_quoted = !is_quoted;
    else if (is_quoted && *at == '\\' && at[1] != '\0')
      at++;

  return at;
}

char **
ferry_http_split_list (const FerryHttpHeaders *headers,
                       const char *name)
{
  GPtrArray *members = g_ptr_array_new ();

  for (FerryHttpField field = { 0 }; ferry_http_headers_next (headers, &field);)
    if (g_ascii_strcasecmp (field.name, name) == 0)
      for (const char *at = field.value, *end; *(at += strspn (at, ", \t")) != '\0'; at = end)
        {
          end = find_member_end (at);
          g_ptr_array_add (members, g_strchomp (g_strndup (at, end - at)));
        }

  g_ptr_array_add (members, NULL);
  return (char **) g_ptr_array_free (members, FALSE);
}

/* @ending is all that may follow the digits. */
static GTimeSpan
parse_seconds (const char *text,
               const char *ending)
{
  gsize n_digits = strspn (text, G_CSET_DIGITS);
  guint64 seconds = g_ascii_strtoull (text, NULL, 10);

  if (n_digits == 0 || !g_str_equal (text + n_digits, ending))
    return FERRY_HTTP_ABSENT;

  return (GTimeSpan) MIN (seconds, FERRY_HTTP_MAX_DELTA / G_TIME_SPAN_SECOND) * G_TIME_SPAN_SECOND;
}

/* The first of a repeated directive counts. */
static void
set_span (GTimeSpan *span,
          const char *argument,
          GTimeSpan without_argument)
{
  if (*span != FERRY_HTTP_ABSENT)
    return;

  if (argument == NULL)
    *span = without_argument;
  else
    *span = *argument == '"' ? parse_seconds (argument + 1, "\"") : parse_seconds (argument, "");
  *span = MAX (*span, 0);
}

static void
apply_directive (FerryHttpCacheControl *self,
                 char *name)
{
  char *argument = strchr (name, '=');

  if (argument != NULL)
    *argument++ = '\0';
  for (char *at = g_strchomp (name); *at != '\0'; at++)
    *at = g_ascii_tolower (*at);

  if (g_str_equal (name, "max-age"))
    set_span (&self->max_age, argument, 0);
  else if (g_str_equal (name, "max-stale"))
    set_span (&self->max_stale, argument, G_MAXINT64);
  else if (g_str_equal (name, "min-fresh"))
    set_span (&self->min_fresh, argument, 0);
  else if (g_str_equal (name, "stale-if-error"))
    set_span (&self->stale_if_error, argument, 0);

  /* A no-cache that names fields is taken for the whole reply, as section 5.2.2.4 allows. */
  self->no_cache |= g_str_equal (name, "no-cache");
  self->no_store |= g_str_equal (name, "no-store");
  self->must_revalidate |= g_str_equal (name, "must-revalidate");
  self->must_understand |= g_str_equal (name, "must-understand");
  self->only_if_cached |= g_str_equal (name, "only-if-cached");
  self->look_ahead |= g_str_equal (name, FERRY_HTTP_DIRECTIVE_LOOK_AHEAD);
  self->server_failed |= g_str_equal (name, FERRY_HTTP_DIRECTIVE_SERVER_FAILED);
  self->is_cacheable |= g_str_equal (name, "public") || g_str_equal (name, "private");
}

FerryHttpCacheControl
ferry_http_parse_cache_control (const FerryHttpHeaders *headers)
{
  FerryHttpCacheControl control = { FERRY_HTTP_ABSENT, FERRY_HTTP_ABSENT, FERRY_HTTP_ABSENT, FERRY_HTTP_ABSENT };
  g_auto (GStrv) directives = ferry_http_split_list (headers, "Cache-Control");
  const char *pragma = *directives == NULL ? ferry_http_headers_get (headers, "Pragma") : NULL;

  for (char **directive = directives; *directive != NULL; directive++)
    apply_directive (&control, *directive);

  /* HTTP/1.0's way to say it. */
  control.no_cache |= pragma != NULL && g_ascii_strcasecmp (pragma, "no-cache") == 0;
  return control;
}

GTimeSpan
ferry_http_parse_age (const FerryHttpHeaders *headers)
{
  g_auto (GStrv) ages = ferry_http_split_list (headers, "Age");

  return *ages != NULL ? parse_seconds (*ages, "") : FERRY_HTTP_ABSENT;
}

/* RFC 9111, section 4.2, makes a date in another zone invalid. Only the form of asctime(), which has no comma, names none. */
gint64
ferry_http_parse_date (const char *value)
{
  const char *zone = value != NULL ? strrchr (value, ' ') : NULL;
  gboolean is_utc = zone != NULL && (g_ascii_strcasecmp (zone, " GMT") == 0 || strchr (value, ',') == NULL);
  gint64 seconds = is_utc ? ferry_http_date_parse (value) : 0;

  return seconds != 0 ? seconds * G_TIME_SPAN_SECOND : FERRY_HTTP_ABSENT;
}

char *
ferry_http_format_date (gint64 time)
{
  static const char months[][4] = { "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec" };
  static const char days[][4] = { "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun" };
  g_autoptr (GDateTime) date = g_date_time_new_from_unix_utc (time / G_TIME_SPAN_SECOND);

  return g_strdup_printf ("%s, %02d %s %04d %02d:%02d:%02d GMT", days[g_date_time_get_day_of_week (date) - 1],
                          g_date_time_get_day_of_month (date), months[g_date_time_get_month (date) - 1], g_date_time_get_year (date),
                          g_date_time_get_hour (date), g_date_time_get_minute (date), g_date_time_get_second (date));
}

gboolean
ferry_http_parse_range (const char *value,
                        guint64 size,
                        guint64 *start,
                        guint64 *end)
{
  g_auto (GStrv) parts = g_ascii_strncasecmp (value, "bytes=", 6) == 0 ? g_strsplit (value + 6, "-", 2) : NULL;
  guint64 numbers[2] = { 0, G_MAXINT64 };

  if (parts == NULL || g_strv_length (parts) != 2 || (*parts[0] == '\0' && *parts[1] == '\0'))
    return FALSE;

  for (int i = 0; i < 2; i++)
    if (*parts[i] != '\0' && !g_ascii_string_to_unsigned (parts[i], 10, 0, G_MAXINT64, &numbers[i], NULL))
      return FALSE;

  /* "-N" asks for the last N bytes. */
  *start = *parts[0] != '\0' ? numbers[0] : size - MIN (numbers[1], size);
  *end = *parts[0] != '\0' ? MIN (numbers[1] + 1, size) : size;
  return *start < *end;
}
