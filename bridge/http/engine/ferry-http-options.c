/* SPDX-License-Identifier: MIT */

/* Tells an easy handle what to send, where, and whom to trust. */

#include "bridge/http/engine/ferry-http-options-private.h"

#define STREAM_BUFFER_SIZE (256L * 1024)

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

static gboolean
has_system_bundle (CURL *easy)
{
  char *bundle = NULL;

  curl_easy_getinfo (easy, CURLINFO_CAINFO, &bundle);
  return bundle != NULL && g_file_test (bundle, G_FILE_TEST_IS_REGULAR);
}

static void
set_tls (CURL *easy,
         const FerryHttpExchange *exchange)
{
  const FerryHttpSettings *settings = exchange->settings;

  /* The system's directory would stay trusted beside a file, and makes every connection load the file again. */
  if (settings->ca_file != NULL || has_system_bundle (easy))
    curl_easy_setopt (easy, CURLOPT_CAPATH, NULL);
  if (settings->ca_file != NULL)
    curl_easy_setopt (easy, CURLOPT_CAINFO, settings->ca_file);

  if (settings->certificate_path != NULL && exchange->shows_certificate)
    {
      curl_easy_setopt (easy, CURLOPT_SSLCERT, settings->certificate_path);
      curl_easy_setopt (easy, CURLOPT_SSLKEY, settings->key_path);
      /* Without a password, OpenSSL would ask for one on the terminal. */
      curl_easy_setopt (easy, CURLOPT_KEYPASSWD, settings->key_password != NULL ? settings->key_password : "");
    }

  if (!settings->allow_http2)
    curl_easy_setopt (easy, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
}

static void
set_route (CURL *easy,
           const FerryHttpExchange *exchange)
{
  /* The empty strings keep libcurl from reading the environment. */
  curl_easy_setopt (easy, CURLOPT_PROXY, exchange->proxy != NULL ? exchange->proxy : "");
  curl_easy_setopt (easy, CURLOPT_NOPROXY, "");
  if (exchange->proxy != NULL)
    curl_easy_setopt (easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  if (exchange->settings->unix_socket != NULL)
    curl_easy_setopt (easy, CURLOPT_UNIX_SOCKET_PATH, exchange->settings->unix_socket);

  /* libcurl shares the timeout out among a name's addresses. */
  curl_easy_setopt (easy, CURLOPT_CONNECTTIMEOUT_MS, (long) CLAMP (exchange->connect_timeout_ms, 1, G_MAXINT));

  /* A burst then shares one HTTP/2 connection, rather than making one each. */
  curl_easy_setopt (easy, CURLOPT_PIPEWAIT, (long) (exchange->url->is_secure && exchange->settings->allow_http2));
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
  if (exchange->url->is_secure)
    set_tls (easy, exchange);
  set_route (easy, exchange);

  return headers;
}

guint64
ferry_http_options_get_reuse_key (const FerryHttpExchange *exchange)
{
  gboolean is_plain = is_plain_get (exchange) && !exchange->is_streamed && exchange->shows_certificate &&
                      !exchange->url->may_have_user && !exchange->settings->keep_cookies && exchange->proxy == NULL;

  return is_plain ? exchange->settings->generation : 0;
}
