/* SPDX-License-Identifier: MIT */

#include "bridge/http/engine/ferry-http-failure-private.h"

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
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_SSL_ISSUER_ERROR:
      return TRUE;

    /* An unusable client key, and with TLS 1.3 a refused certificate, have no code of their own. */
    case CURLE_BAD_FUNCTION_ARGUMENT:
      return exchange->settings->certificate_path != NULL && !is_connected;
    default:
      return exchange->url->is_secure && strstr (text, " alert ") != NULL;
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
new_proxy_error (CURL *easy,
                 const char *origin,
                 CURLcode code)
{
  long status = 0;

  curl_easy_getinfo (easy, CURLINFO_HTTP_CONNECTCODE, &status);
  if (status >= 300)
    return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROXY,
                        "The proxy refused a tunnel to %s with HTTP status %ld", origin, status);

  return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROXY, "Cannot use the proxy for %s: %s",
                      origin, describe_connect_failure (easy, code));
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

  if (is_tls_failure (exchange, is_connected, code, text))
    return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TLS, "Cannot make a secure connection to %s: %s", origin, detail);

  if (!is_connected && exchange->proxy != NULL)
    return new_proxy_error (member->easy, origin, code);

  if (code == CURLE_COULDNT_RESOLVE_HOST)
    return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_DNS,
                        "Cannot find the address of %s; check its name and the network", origin);

  if (code == CURLE_URL_MALFORMAT)
    return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_URL, "The URL of %s is not valid", origin);

  if (!is_connected || code == CURLE_COULDNT_CONNECT)
    return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_CONNECT, "Cannot connect to %s: %s",
                        origin, describe_connect_failure (member->easy, code));

  /* This is how libcurl reports a line of more than 100 KiB. Newer versions have CURLE_TOO_LARGE, which is 100. */
  if (code == CURLE_OUT_OF_MEMORY || (int) code == 100)
    return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TOO_LARGE,
                        "A header exchanged with %s is too large to hold", origin);

  /* Bad chunking shares its code with a lost connection. */
  if ((code == CURLE_RECV_ERROR && strstr (detail, "chunk") == NULL && strstr (detail, "hex") == NULL) ||
      code == CURLE_PARTIAL_FILE || code == CURLE_GOT_NOTHING || code == CURLE_SEND_ERROR ||
      code == CURLE_SEND_FAIL_REWIND || code == CURLE_HTTP2_STREAM || code == CURLE_OPERATION_TIMEDOUT)
    return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED,
                        "The connection to %s ended before the reply was complete: %s", origin, detail);

  return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROTOCOL, "The reply from %s is not valid HTTP: %s", origin, detail);
}
