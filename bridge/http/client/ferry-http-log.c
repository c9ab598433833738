/* SPDX-License-Identifier: MIT */

/* The traffic log: an interceptor that comes after all others. */

#include "bridge/http/client/ferry-http-log-private.h"

#include "bridge/http/client/ferry-http-request-private.h"
#include "bridge/http/client/ferry-http-response-private.h"

#define LOG_DOMAIN "Ferry-HTTP"
#define HIDDEN "<hidden>"
#define MAX_SHOWN 1024

G_DEFINE_ENUM_TYPE (FerryHttpLog,
                    ferry_http_log,
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_LOG_NONE, "none"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_LOG_REDACTED, "redacted"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_LOG_SECRETS, "secrets"))

typedef struct
{
  GLogLevelFlags level;
  gboolean shows_secrets;
} Style;

/* A secret may be in a header of any name, so only these show their values. */
static const char *const harmless_headers[] = {
  "accept", "accept-encoding", "accept-language", "accept-ranges", "age", "allow", "cache-control", "connection", "content-encoding",
  "content-language", "content-length", "content-range", "content-type", "date", "etag", "expires", "host", "if-match",
  "if-modified-since", "if-none-match", "if-range", "last-modified", "range", "retry-after", "server", "transfer-encoding",
  "upgrade", "user-agent", "vary", NULL
};

/* Keeps it to one line of plain text. */
static void
append_text (GString *line,
             const char *text,
             gsize length)
{
  g_autofree char *part = g_strndup (text, MIN (length, MAX_SHOWN));
  g_autofree char *escaped = g_strescape (part, "\"");

  g_string_append (line, escaped);
  if (length > MAX_SHOWN)
    g_string_append (line, "...");
}

/* It takes any text, since an interceptor may be given a URL that is not valid. */
static void
append_url (GString *line,
            const char *url,
            const Style *style)
{
  const char *authority = strstr (url, "//") != NULL && strstr (url, "//") < url + strcspn (url, "?#") ? strstr (url, "//") + 2 : url;
  const char *user_end = g_strrstr_len (authority, (gssize) strcspn (authority, "/?#"), "@");
  const char *at = user_end != NULL ? user_end : authority;

  if (style->shows_secrets)
    {
      append_text (line, url, strlen (url));
      return;
    }

  append_text (line, url, authority - url);
  g_string_append (line, user_end != NULL ? HIDDEN : "");
  append_text (line, at, strcspn (at, "?#"));

  /* A parameter with no name may be a secret itself. */
  for (at += strcspn (at, "?#"); (*at == '?' || *at == '&') && line->len < 4 * MAX_SHOWN; at += 1 + strcspn (at + 1, "&#"))
    {
      gsize name = strcspn (at + 1, "=&#");

      append_text (line, at, at[1 + name] == '=' ? name + 2 : 1);
      g_string_append (line, HIDDEN);
    }
}

static void
append_headers (GString *line,
                const FerryHttpHeaders *headers,
                const Style *style)
{
  for (FerryHttpField field = { 0 }; ferry_http_headers_next (headers, &field);)
    {
      g_autofree char *name = g_ascii_strdown (field.name, -1);

      g_string_append_printf (line, "\n  %s: ", field.name);
      if (style->shows_secrets || g_strv_contains (harmless_headers, name))
        append_text (line, field.value, strlen (field.value));
      else if (g_str_equal (name, "location"))
        append_url (line, field.value, style);
      else
        g_string_append (line, HIDDEN);
    }
}

static FerryHttpResponse *
log_traffic (FerryHttpRequest *request,
             FerryHttpChain *next,
             gpointer data,
             GError **error)
{
  static atomic_uint last_number;
  const Style *style = data;
  const FerryHttpSpec *spec = ferry_http_request_get_spec (request);
  g_autoptr (GString) line = g_string_new (NULL);
  gint64 started_at = g_get_monotonic_time ();
  guint number = ++last_number;
  FerryHttpResponse *response;

  append_text (line, spec->method, strlen (spec->method));
  g_string_append_c (line, ' ');
  append_url (line, spec->url, style);
  append_headers (line, &spec->headers, style);
  g_log (LOG_DOMAIN, style->level, "#%u > %s", number, line->str);

  response = ferry_http_chain_send (next, request, error);
  g_string_printf (line, "%" G_GINT64_FORMAT " ms: ", (g_get_monotonic_time () - started_at) / G_TIME_SPAN_MILLISECOND);
  if (response == NULL)
    {
      append_text (line, (*error)->message, strlen ((*error)->message));
    }
  else
    {
      GBytes *body = ferry_http_response_get_body (response);

      g_string_append_printf (line, "%s %u from ", ferry_http_response_get_version (response), ferry_http_response_get_status (response));
      append_url (line, ferry_http_response_get_url (response), style);
      if (body != NULL)
        g_string_append_printf (line, ", %zu bytes", g_bytes_get_size (body));
      append_headers (line, &ferry_http_response_get_head (response)->headers, style);
    }

  g_log (LOG_DOMAIN, style->level, "#%u < %s", number, line->str);
  return response;
}

static void
add (FerryHttpInterceptors *interceptors,
     const Style *style)
{
  ferry_http_interceptors_add (interceptors, FERRY_HTTP_LOG_ID, (FerryHttpInterceptor){ .func = log_traffic, .data = (gpointer) style });
}

void
ferry_http_log_init (FerryHttpInterceptors *interceptors)
{
  static const Style debug = { G_LOG_LEVEL_DEBUG, FALSE };

  if (!g_log_writer_default_would_drop (G_LOG_LEVEL_DEBUG, LOG_DOMAIN))
    add (interceptors, &debug);
}

void
ferry_http_log_set (FerryHttpInterceptors *interceptors,
                    FerryHttpLog log)
{
  static const Style redacted = { G_LOG_LEVEL_MESSAGE, FALSE }, full = { G_LOG_LEVEL_MESSAGE, TRUE };

  if (log == FERRY_HTTP_LOG_NONE)
    ferry_http_interceptors_remove (interceptors, FERRY_HTTP_LOG_ID);
  else
    add (interceptors, log == FERRY_HTTP_LOG_SECRETS ? &full : &redacted);
}
