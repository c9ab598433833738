/* SPDX-License-Identifier: MIT */

#include "bridge/http/engine/ferry-http-url-parser-private.h"

#include "bridge/http/ferry-http-error.h"

#include <curl/curl.h>

#include "runtime/ferry-runtime-private.h"

#define BREAKS "\t\r\n"

typedef char CurlString;
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CurlString, curl_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CURLU, curl_url_cleanup)

static gboolean
is_loopback (const char *host)
{
  return (g_str_has_prefix (host, "127.") && g_hostname_is_ip_address (host)) ||
         g_str_equal (host, "[::1]") ||
         g_str_equal (host, "localhost") ||
         g_str_has_suffix (host, ".localhost");
}

/* libcurl decodes the escapes in a host's name, which then goes into messages. */
static gboolean
is_printable (const char *host)
{
  for (const char *at = host; *at != '\0'; at++)
    if (g_ascii_iscntrl (*at))
      return FALSE;

  return g_utf8_validate (host, -1, NULL);
}

static const char *
describe_fault (CURLUcode code,
                const char *text)
{
  if (code == CURLUE_BAD_SCHEME || code == CURLUE_UNSUPPORTED_SCHEME)
    /* Translators: a reason why a URL is not valid */
    return _ ("it must start with http:// or https://");
  if (*text == '\0')
    /* Translators: a reason why a URL is not valid */
    return _ ("it is empty");
  if (strpbrk (text, BREAKS) != NULL)
    /* Translators: a reason why a URL is not valid */
    return _ ("it holds a tab or a line break");

  return curl_url_strerror (code);
}

/* With @normalise, the URL's text becomes libcurl's, which has no dot segments. */
static gboolean
parse (FerryHttpUrl *self,
       const char *text,
       gboolean normalise,
       GError **error)
{
  g_autoptr (CURLU) parts = curl_url ();
  g_autofree char *escaped = NULL;
  g_autoptr (CurlString) normal = NULL;
  g_autoptr (CurlString) host = NULL;
  g_autoptr (CurlString) port = NULL;
  CURLUcode code;

  *self = (FerryHttpUrl){ .is_secure = g_ascii_strncasecmp (text, "https://", 8) == 0 };

  if (!self->is_secure && g_ascii_strncasecmp (text, "http://", 7) != 0)
    code = CURLUE_BAD_SCHEME;
  else if (strpbrk (text, BREAKS) != NULL)
    code = CURLUE_MALFORMED_INPUT;
  else if ((escaped = ferry_http_url_escape (text)) == NULL)
    code = CURLUE_BAD_HOSTNAME;
  else
    code = curl_url_set (parts, CURLUPART_URL, escaped, 0);

  if (code == CURLUE_OK && normalise)
    code = curl_url_get (parts, CURLUPART_URL, &normal, 0);
  if (code == CURLUE_OK)
    code = curl_url_get (parts, CURLUPART_HOST, &host, 0);
  if (code == CURLUE_OK)
    code = curl_url_get (parts, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT);
  if (code == CURLUE_OK && host != NULL && !is_printable (host))
    code = CURLUE_MALFORMED_INPUT;

  if (code != CURLUE_OK || host == NULL)
    {
      g_set_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_URL,
                   _ ("The URL is not valid: %s"), describe_fault (code, text));
      return FALSE;
    }

  for (char *at = host; *at != '\0'; at++)
    *at = g_ascii_tolower (*at);

  self->text = g_strdup (normal != NULL ? normal : text);
  self->escaped = normal != NULL ? g_strdup (normal) : g_steal_pointer (&escaped);
  self->origin = g_strconcat (self->is_secure ? "https://" : "http://", host, ":", port, NULL);
  self->may_have_user = memchr (text, '@', strcspn (text, "?#")) != NULL;
  self->is_loopback = is_loopback (host);
  return TRUE;
}

gboolean
ferry_http_url_init (FerryHttpUrl *self,
                     const char *text,
                     GError **error)
{
  return parse (self, text, FALSE, error);
}

gboolean
ferry_http_url_init_relative (FerryHttpUrl *self,
                              const FerryHttpUrl *base,
                              const char *location)
{
  /* Servers do send spaces and bytes beyond ASCII, and browsers escape them. */
  g_autofree char *escaped = g_uri_escape_string (location, G_URI_RESERVED_CHARS_GENERIC_DELIMITERS G_URI_RESERVED_CHARS_SUBCOMPONENT_DELIMITERS "%", FALSE);
  g_autofree char *text = ferry_http_url_join (base->escaped, escaped);
  g_autofree char *with_user = NULL;

  if (!parse (self, text, TRUE, NULL))
    return FALSE;

  /* A server that names itself in full has not signed the user out. */
  if (!g_str_equal (self->origin, base->origin) || (with_user = ferry_http_url_add_user (self->escaped, base->escaped)) == NULL)
    return TRUE;

  ferry_http_url_clear (self);
  return parse (self, with_user, FALSE, NULL);
}
