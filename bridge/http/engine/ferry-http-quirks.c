/* SPDX-License-Identifier: MIT */

#include "bridge/http/engine/ferry-http-quirks-private.h"

#include <libintl.h>
#include <pthread.h>

/* A library that is older than these ignores them. */
#if !CURL_AT_LEAST_VERSION(8, 20, 0)
#define CURLMOPT_RESOLVE_THREADS_MAX ((CURLMoption) (CURLOPTTYPE_LONG + 20))
#define CURLMOPT_QUICK_EXIT ((CURLMoption) (CURLOPTTYPE_LONG + 21))
#endif
#if !CURL_AT_LEAST_VERSION(8, 6, 0)
#define CURLE_TOO_LARGE ((CURLcode) 100)
#endif

/* Enough that stuck look-ups hold up no other. */
#define MAX_RESOLVER_THREADS 512L

/* From <openssl/x509_vfy.h> */
enum
{
  X509_OK = 0,
  X509_UNSPECIFIED = 1,
  X509_NO_ISSUER = 2,
  X509_NOT_YET_VALID = 9,
  X509_EXPIRED = 10,
  X509_SELF_SIGNED = 18,
  X509_LEAF_NOT_VERIFIED = 21,
  X509_REVOKED = 23,
  X509_KEY_TOO_SMALL = 66,
  X509_DIGEST_TOO_WEAK = 68,
};

/* From <gnutls/gnutls.h> */
enum
{
  GNUTLS_REVOKED = 1 << 5,
  GNUTLS_NO_SIGNER = 1 << 6,
  GNUTLS_INSECURE = 1 << 8,
  GNUTLS_NOT_ACTIVATED = 1 << 9,
  GNUTLS_EXPIRED = 1 << 10,
};

static FerryHttpQuirks quirks;

static gboolean
has_any (const char *text,
         const char *const *parts)
{
  while (*parts != NULL && strstr (text, *parts) == NULL)
    parts++;

  return *parts != NULL;
}

/* libcurl's words and OpenSSL's are always English, but libcurl quotes GnuTLS's, which are in the app's language.
 * Debian gives GnuTLS's text domain a number. */
static gboolean
quotes_gnutls (const char *text,
               const char *message)
{
  return has_any (text, (const char *[]){ message, dgettext ("gnutls", message), dgettext ("gnutls30", message), NULL });
}

static void
init_quirks (void)
{
  const curl_version_info_data *info = curl_version_info (CURLVERSION_NOW);
  const char *tls = info->ssl_version != NULL ? info->ssl_version : "";

  quirks.is_openssl = has_any (tls, (const char *[]){ "OpenSSL", "LibreSSL", "BoringSSL", "AWS-LC", "quictls", NULL });
  quirks.leaks_pairs = info->version_num < CURL_VERSION_BITS (8, 9, 0);
  quirks.holds_back_resets = info->version_num < CURL_VERSION_BITS (8, 15, 0);
  quirks.mishandles_uploads = info->version_num < CURL_VERSION_BITS (8, 1, 0);
  quirks.hides_refusals = info->version_num < CURL_VERSION_BITS (8, 19, 0);

  /* From 8.21, NULL brings back the folder that libcurl was built with. Before, any other value costs its cache of authorities. */
  if (info->version_num >= CURL_VERSION_BITS (8, 21, 0) && info->capath != NULL)
    quirks.no_ca_directory = "/dev/null";
}

const FerryHttpQuirks *
ferry_http_quirks_get (void)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;

  pthread_once (&once, init_quirks);
  return &quirks;
}

void
ferry_http_quirks_set_up_multi (CURLM *multi)
{
  curl_multi_setopt (multi, CURLMOPT_RESOLVE_THREADS_MAX, MAX_RESOLVER_THREADS);
  curl_multi_setopt (multi, CURLMOPT_QUICK_EXIT, 1L);
}

void
ferry_http_quirks_allow_http2 (CURL *easy,
                               gboolean allow)
{
  curl_easy_setopt (easy, CURLOPT_HTTP_VERSION, (long) (allow ? CURL_HTTP_VERSION_2TLS : CURL_HTTP_VERSION_1_1));

  /* 7.88 would put a stream on a busy HTTP/1.1 connection. This option, which only Windows heeds, keeps the two kinds apart. */
  curl_easy_setopt (easy, CURLOPT_SSL_OPTIONS, allow ? 0L : (long) CURLSSLOPT_REVOKE_BEST_EFFORT);
}

FerryHttpNote
ferry_http_quirks_parse_note (const char *line,
                              gsize length,
                              guint32 *stream)
{
  static const struct
  {
    const char *pattern;
    const char *before_number;
    FerryHttpNote note;
  } forms[] = {
    { "Using Stream ID: *", ": ", FERRY_HTTP_NOTE_STREAM },
    { "[HTTP/2] [*] OPENED stream *", "] [", FERRY_HTTP_NOTE_STREAM },
    { "HTTP/2 stream * refused by server*", "stream ", FERRY_HTTP_NOTE_REFUSED },
    { "REFUSED_STREAM, *", "", FERRY_HTTP_NOTE_REFUSED },
    { "Connection died, *", "", FERRY_HTTP_NOTE_RETRY },
    { "Downgrades to HTTP/1.1*", "", FERRY_HTTP_NOTE_HTTP1 },
    { "ALPN: server did not agree*", "", FERRY_HTTP_NOTE_NO_ALPN },
    { "rec* GOAWAY, error=*, last_stream=*", "last_stream=", FERRY_HTTP_NOTE_GOAWAY },
  };
  char text[80] = { 0 };

  memcpy (text, line, MIN (length, sizeof text - 1));
  for (gsize i = 0; i < G_N_ELEMENTS (forms); i++)
    if (*text == *forms[i].pattern && g_str_is_ascii (text) && g_pattern_match_simple (forms[i].pattern, text))
      {
        *stream = (guint32) g_ascii_strtoull (strstr (text, forms[i].before_number) + strlen (forms[i].before_number), NULL, 10);
        return forms[i].note;
      }

  return FERRY_HTTP_NOTE_NONE;
}

gboolean
ferry_http_quirks_is_lost_handshake (const char *text)
{
  static const char *const parts[] = {
    "Recv failure", "Send failure", "SSL_ERROR_SYSCALL", "unexpected eof", " in connection to ", "lib(0)", NULL /* OpenSSL */
  };

  return has_any (text, parts) || quotes_gnutls (text, "Error in the pull function.") || quotes_gnutls (text, "Error in the push function.") ||
         quotes_gnutls (text, "The TLS connection was non-properly terminated.");
}

/* Before 8.1, sending on a stream that has ended well is the one stream error that has no text. */
gboolean
ferry_http_quirks_is_clean_close (CURLcode code,
                                  const char *text)
{
  return ferry_http_quirks_get ()->mishandles_uploads && code == CURLE_HTTP2_STREAM && *text == '\0';
}

gboolean
ferry_http_quirks_is_http1_required (const char *text)
{
  return strstr (text, "HTTP_1_1_REQUIRED") != NULL;
}

gboolean
ferry_http_quirks_is_alert (const char *text)
{
  return strstr (text, " alert") != NULL || quotes_gnutls (text, "A TLS fatal alert has been received.");
}

gboolean
ferry_http_quirks_is_bad_chunk (const char *text)
{
  return has_any (text, (const char *[]){ "chunk", "hex", NULL });
}

gboolean
ferry_http_quirks_is_too_large (CURLcode code)
{
  return code == CURLE_TOO_LARGE || code == CURLE_OUT_OF_MEMORY;
}

static GTlsCertificateFlags
translate_openssl (long result)
{
  if (result == X509_NO_ISSUER || (result >= X509_SELF_SIGNED && result <= X509_LEAF_NOT_VERIFIED))
    return G_TLS_CERTIFICATE_UNKNOWN_CA;
  if (result >= X509_KEY_TOO_SMALL && result <= X509_DIGEST_TOO_WEAK)
    return G_TLS_CERTIFICATE_INSECURE;

  switch (result)
    {
    case X509_NOT_YET_VALID:
      return G_TLS_CERTIFICATE_NOT_ACTIVATED;
    case X509_EXPIRED:
      return G_TLS_CERTIFICATE_EXPIRED;
    case X509_REVOKED:
      return G_TLS_CERTIFICATE_REVOKED;
    default:
      return G_TLS_CERTIFICATE_GENERIC_ERROR;
    }
}

static GTlsCertificateFlags
translate_gnutls (long result)
{
  GTlsCertificateFlags faults = (result & GNUTLS_NO_SIGNER ? G_TLS_CERTIFICATE_UNKNOWN_CA : 0) |
                                (result & GNUTLS_NOT_ACTIVATED ? G_TLS_CERTIFICATE_NOT_ACTIVATED : 0) |
                                (result & GNUTLS_EXPIRED ? G_TLS_CERTIFICATE_EXPIRED : 0) |
                                (result & GNUTLS_REVOKED ? G_TLS_CERTIFICATE_REVOKED : 0) |
                                (result & GNUTLS_INSECURE ? G_TLS_CERTIFICATE_INSECURE : 0);

  return result > 0 && faults != 0 ? faults : G_TLS_CERTIFICATE_GENERIC_ERROR;
}

GTlsCertificateFlags
ferry_http_quirks_get_faults (CURL *easy)
{
  long result = 0;

  /* libcurl checks the name itself, once the TLS library has found nothing wrong. */
  curl_easy_getinfo (easy, CURLINFO_SSL_VERIFYRESULT, &result);
  if (result == X509_OK || result == X509_UNSPECIFIED)
    return G_TLS_CERTIFICATE_BAD_IDENTITY;

  return ferry_http_quirks_get ()->is_openssl ? translate_openssl (result) : translate_gnutls (result);
}
