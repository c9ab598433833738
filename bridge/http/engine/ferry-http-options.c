/* SPDX-License-Identifier: MIT */

/* Tells an easy handle what to send, and where. */

#include "bridge/http/engine/ferry-http-options-private.h"

#define STREAM_BUFFER_SIZE (256L * 1024)

/* Below the minute after which many routers forget a silent connection. */
#define KEEP_ALIVE_S 45L
#define KEEP_ALIVE_INTERVAL_S 5L

static gboolean
is_plain_get (const FerryHttpExchange *exchange)
{
  return exchange->body == NULL && !exchange->reads_body && g_str_equal (exchange->method, "GET");
}

static struct curl_slist *
list_headers (const FerryHttpExchange *exchange)
{
  struct curl_slist *list = NULL;

  /* To libcurl, "Name;" is an empty header, and "Name:" keeps it from adding one of its own. */
  for (FerryHttpField field = { 0 }; ferry_http_headers_next (&exchange->headers, &field);)
    {
      gboolean is_empty = field.value[strspn (field.value, " \t")] == '\0';
      g_autofree char *line = g_strconcat (field.name, is_empty ? ";" : ": ", is_empty ? "" : field.value, NULL);

      list = curl_slist_append (list, line);
    }

  if (!is_plain_get (exchange) && ferry_http_headers_get (&exchange->headers, "Content-Type") == NULL)
    list = curl_slist_append (list, "Content-Type:");
  if (!is_plain_get (exchange) && ferry_http_headers_get (&exchange->headers, "Expect") == NULL)
    list = curl_slist_append (list, "Expect:");

  return list;
}

static void
set_method_and_body (CURL *easy,
                     const FerryHttpExchange *exchange)
{
  static const char *const methods_with_body[] = { "POST", "PUT", "PATCH", NULL };

  if (exchange->reads_body)
    {
      curl_easy_setopt (easy, CURLOPT_UPLOAD, 1L);
      curl_easy_setopt (easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t) exchange->body_size);
    }
  else if (exchange->body != NULL || g_strv_contains (methods_with_body, exchange->method))
    {
      curl_easy_setopt (easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t) exchange->body_size);
      curl_easy_setopt (easy, CURLOPT_POSTFIELDS, exchange->body_size > 0 ? g_bytes_get_data (exchange->body, NULL) : "");
    }
  else if (g_str_equal (exchange->method, "HEAD"))
    curl_easy_setopt (easy, CURLOPT_NOBODY, 1L);

  curl_easy_setopt (easy, CURLOPT_CUSTOMREQUEST, exchange->method);
  curl_easy_setopt (easy, CURLOPT_NOPROGRESS, 0L);
}

static void
set_proxy (CURL *easy,
           const FerryHttpExchange *exchange)
{
  const FerryHttpSettings *settings = exchange->settings;

  /* To libcurl "socks" is version 4. To GIO and the desktop it is 5, with the names resolved by the proxy. */
  g_autofree char *socks = g_ascii_strncasecmp (exchange->proxy, "socks://", 8) == 0 ? g_strconcat ("socks5h://", exchange->proxy + 8, NULL) : NULL;

  curl_easy_setopt (easy, CURLOPT_PROXY, socks != NULL ? socks : exchange->proxy);
  curl_easy_setopt (easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  if (settings->system_ca_file != NULL)
    curl_easy_setopt (easy, CURLOPT_PROXY_CAINFO, settings->system_ca_file);
  if (settings->system_ca_directory != NULL)
    curl_easy_setopt (easy, CURLOPT_PROXY_CAPATH, settings->system_ca_directory);
}

static void
set_route (CURL *easy,
           const FerryHttpExchange *exchange)
{
  /* The empty strings keep libcurl from reading the environment. */
  curl_easy_setopt (easy, CURLOPT_NOPROXY, "");
  if (exchange->proxy != NULL)
    set_proxy (easy, exchange);
  else
    curl_easy_setopt (easy, CURLOPT_PROXY, "");

  if (exchange->settings->unix_socket != NULL)
    curl_easy_setopt (easy, CURLOPT_UNIX_SOCKET_PATH, exchange->settings->unix_socket);

  /* libcurl shares the timeout out among a name's addresses. */
  curl_easy_setopt (easy, CURLOPT_CONNECTTIMEOUT_MS, (long) CLAMP (exchange->connect_timeout_ms, 1, G_MAXINT));

  curl_easy_setopt (easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt (easy, CURLOPT_TCP_KEEPIDLE, KEEP_ALIVE_S);
  curl_easy_setopt (easy, CURLOPT_TCP_KEEPINTVL, KEEP_ALIVE_INTERVAL_S);
}

struct curl_slist *
ferry_http_options_apply (CURL *easy,
                          const FerryHttpExchange *exchange)
{
  static struct curl_slist radio_status = { (char *) "ICY 200" };
  struct curl_slist *headers = list_headers (exchange);

  /* The URL is known to be http or https, and libcurl neither follows redirects nor decodes unless asked. */
  curl_easy_setopt (easy, CURLOPT_URL, exchange->url->escaped);
  curl_easy_setopt (easy, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt (easy, CURLOPT_HTTP200ALIASES, &radio_status);
  if (exchange->is_streamed)
    curl_easy_setopt (easy, CURLOPT_BUFFERSIZE, STREAM_BUFFER_SIZE);

  if (!is_plain_get (exchange))
    set_method_and_body (easy, exchange);

  set_route (easy, exchange);

  return headers;
}

guint64
ferry_http_options_get_reuse_key (const FerryHttpExchange *exchange)
{
  gboolean is_plain = is_plain_get (exchange) && !exchange->is_streamed && exchange->shows_certificate &&
                      !exchange->url->may_have_user && exchange->proxy == NULL;

  return is_plain ? exchange->settings->generation : 0;
}
