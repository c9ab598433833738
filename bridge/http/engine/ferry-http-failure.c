/* SPDX-License-Identifier: MIT */

#include "bridge/http/engine/ferry-http-failure-private.h"

#include "bridge/http/engine/ferry-http-quirks-private.h"
#include "bridge/http/format/ferry-http-error-private.h"

static gboolean
is_tls_failure (const FerryHttpExchange *exchange,
                gboolean is_connected,
                CURLcode code,
                const char *text)
{
  switch (code)
    {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CIPHER:
    case CURLE_SSL_CLIENTCERT:
    case CURLE_SSL_ISSUER_ERROR:
      return TRUE;
    case CURLE_SSL_CONNECT_ERROR:
      return !ferry_http_quirks_is_lost_handshake (text);

    /* An unusable client key, and with TLS 1.3 a refused certificate, have no code of their own. */
    case CURLE_BAD_FUNCTION_ARGUMENT:
      return exchange->settings->certificate_path != NULL && !is_connected;
    default:
      return exchange->url->is_secure && ferry_http_quirks_is_alert (text);
    }
}

static const char *
describe_connect_failure (CURL *easy,
                          CURLcode code)
{
  long system_error = 0;

  curl_easy_getinfo (easy, CURLINFO_OS_ERRNO, &system_error);
  return code == CURLE_COULDNT_CONNECT && system_error != 0 ? g_strerror ((int) system_error) : curl_easy_strerror (code);
}

/* libcurl's own text is left out, since it may quote the proxy's URL with its password. */
static GError *
new_proxy_error (const FerryHttpExchange *exchange,
                 const char *cause)
{
  const char *proxy = exchange->proxy;
  const char *scheme_end = strstr (proxy, "://");
  const char *start = scheme_end != NULL ? scheme_end + 3 : proxy;
  const char *host = strrchr (start, '@') != NULL ? strrchr (start, '@') + 1 : start;
  g_autofree char *address = g_strndup (host, strcspn (host, "/?#"));
  g_autofree char *name = g_strescape (address, NULL);

  /* Translators: the proxy, the server, and the reason */
  return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROXY, _ ("Cannot use the proxy %s for %s: %s"), name, exchange->url->origin, cause);
}

static long
get_tunnel_status (CURL *easy)
{
  long status = 0;

  curl_easy_getinfo (easy, CURLINFO_HTTP_CONNECTCODE, &status);
  return status;
}

static gboolean
has_proxy_scheme (const FerryHttpExchange *exchange,
                  const char *prefix)
{
  return exchange->proxy != NULL && g_ascii_strncasecmp (exchange->proxy, prefix, strlen (prefix)) == 0;
}

/* Until there is a tunnel, any handshake is the proxy's. */
static gboolean
is_at_secure_proxy (const FerryHttpExchange *exchange,
                    CURL *easy)
{
  return has_proxy_scheme (exchange, "https://") && get_tunnel_status (easy) / 100 != 2;
}

static GError *
explain_proxy (const FerryHttpExchange *exchange,
               CURL *easy,
               CURLcode code)
{
  long status = get_tunnel_status (easy);
  /* Translators: a reason why a proxy cannot be used */
  g_autofree char *refusal = g_strdup_printf (_ ("it refused a tunnel with HTTP status %ld"), status);

  if (code == CURLE_PEER_FAILED_VERIFICATION)
    /* Translators: a reason why a proxy cannot be used */
    return new_proxy_error (exchange, _ ("its certificate is not trusted"));

  return new_proxy_error (exchange, status >= 300 ? refusal : describe_connect_failure (easy, code));
}

GError *
ferry_http_failure_check_head (const FerryHttpExchange *exchange)
{
  if (exchange->head->status != 407 || exchange->proxy == NULL || exchange->url->is_secure || has_proxy_scheme (exchange, "socks"))
    return NULL;

  /* Translators: a reason why a proxy cannot be used */
  return new_proxy_error (exchange, _ ("it asks for a user name and password, with HTTP status 407"));
}

gboolean
ferry_http_failure_is_distrust (const FerryHttpExchange *exchange,
                                const FerryHttpMember *member,
                                CURLcode code)
{
  return (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) && !is_at_secure_proxy (exchange, member->easy);
}

gboolean
ferry_http_failure_is_loss (CURLcode code,
                            const char *text)
{
  return (code == CURLE_RECV_ERROR && !ferry_http_quirks_is_bad_chunk (text)) || code == CURLE_PARTIAL_FILE ||
         code == CURLE_GOT_NOTHING || code == CURLE_SEND_ERROR || code == CURLE_SEND_FAIL_REWIND ||
         code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM || code == CURLE_OPERATION_TIMEDOUT;
}

GError *
ferry_http_failure_explain (const FerryHttpExchange *exchange,
                            const FerryHttpMember *member,
                            gboolean is_connected,
                            CURLcode code,
                            const char *text)
{
  const char *origin = exchange->url->origin;
  g_autofree char *detail = g_utf8_make_valid (*text != '\0' ? text : curl_easy_strerror (code), -1);

  if (code == CURLE_COULDNT_CONNECT && member->shortage != NULL)
    return g_error_copy (member->shortage);

  if (code == CURLE_OPERATION_TIMEDOUT && !is_connected)
    return ferry_http_error_new_timeout (origin, FERRY_HTTP_TIMEOUT_CONNECT, exchange->connect_timeout_ms, "");

  if (!is_connected && is_at_secure_proxy (exchange, member->easy))
    return explain_proxy (exchange, member->easy, code);

  if (is_tls_failure (exchange, is_connected, code, text))
    return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TLS, _ ("Cannot make a secure connection to %s: %s"), origin, detail);

  if (code == CURLE_SSL_CONNECT_ERROR)
    return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_CONNECT, _ ("Cannot connect to %s: the connection ended during the handshake"), origin);

  if (!is_connected && exchange->proxy != NULL && get_tunnel_status (member->easy) / 100 != 2)
    return explain_proxy (exchange, member->easy, code);

  if (code == CURLE_COULDNT_RESOLVE_HOST)
    return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_DNS,
                        _ ("Cannot find the address of %s; check its name and the network"), origin);

  if (code == CURLE_URL_MALFORMAT)
    return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_URL, _ ("The URL of %s is not valid"), origin);

  if (!is_connected || code == CURLE_COULDNT_CONNECT)
    return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_CONNECT, _ ("Cannot connect to %s: %s"),
                        origin, describe_connect_failure (member->easy, code));

  /* libcurl holds no line of more than 100 KiB. */
  if (ferry_http_quirks_is_too_large (code))
    return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TOO_LARGE,
                        _ ("A header exchanged with %s is too large to hold"), origin);

  if (ferry_http_failure_is_loss (code, text))
    return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED,
                        _ ("The connection to %s ended before the reply was complete: %s"), origin, detail);

  return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROTOCOL, _ ("The reply from %s is not valid HTTP: %s"), origin, detail);
}
