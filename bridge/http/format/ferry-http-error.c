/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-error-private.h"

#include "runtime/ferry-runtime-private.h"

typedef struct
{
  FerryHttpResponse *response;
  char *host;
  char *certificate;
  GTlsCertificateFlags faults;
} FerryHttpErrorPrivate;

static void
ferry_http_error_private_init (FerryHttpErrorPrivate *self)
{
  *self = (FerryHttpErrorPrivate){ NULL };
}

static void
ferry_http_error_private_copy (const FerryHttpErrorPrivate *self,
                               FerryHttpErrorPrivate *copy)
{
  g_set_object (&copy->response, self->response);
  copy->host = g_strdup (self->host);
  copy->certificate = g_strdup (self->certificate);
  copy->faults = self->faults;
}

static void
ferry_http_error_private_clear (FerryHttpErrorPrivate *self)
{
  g_clear_object (&self->response);
  g_free (self->host);
  g_free (self->certificate);
}

/* clang-format off */

/**
 * ferry_http_error_quark:
 *
 * Gets the domain of [error@Ferry.HttpError], from any thread.
 *
 * Returns: the quark
 * Since: 0.1
 */
G_DEFINE_EXTENDED_ERROR (FerryHttpError, ferry_http_error)

G_DEFINE_ENUM_TYPE (FerryHttpError, ferry_http_error,
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_ERROR_INVALID_URL, "invalid-url"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_ERROR_INVALID_REQUEST, "invalid-request"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_ERROR_DNS, "dns"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_ERROR_CONNECT, "connect"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_ERROR_PROXY, "proxy"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_ERROR_TLS, "tls"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_ERROR_STATUS, "status"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_ERROR_REDIRECT, "redirect"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_ERROR_TRUNCATED, "truncated"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_ERROR_TOO_LARGE, "too-large"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_ERROR_PROTOCOL, "protocol"))
/* clang-format on */

GError *
ferry_http_error_new_status (FerryHttpResponse *response,
                             guint status,
                             const char *origin)
{
  /* Translators: %s is a server, such as https://example.org:443. */
  GError *error = origin != NULL ? g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_STATUS, _ ("%s answered with HTTP status %u"), origin, status)
                                 : g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_STATUS, _ ("The server answered with HTTP status %u"), status);
  FerryHttpErrorPrivate *extra = ferry_http_error_get_private (error);

  if (extra != NULL)
    extra->response = response;

  return error;
}

GError *
ferry_http_error_new_timeout (const char *origin,
                              FerryHttpTimeout which,
                              gint64 ms,
                              const char *advice)
{
  g_autofree char *text = NULL;

  if (origin == NULL)
    return ferry_error_new_timed_out ();

  if (which == FERRY_HTTP_TIMEOUT_CONNECT)
    text = g_strdup_printf (_ ("The request to %s timed out: no connection was made within the connect timeout of %lld ms"), origin, (long long) ms);
  else if (which == FERRY_HTTP_TIMEOUT_STALL)
    text = g_strdup_printf (_ ("The request to %s timed out: nothing moved within the stall timeout of %lld ms"), origin, (long long) ms);
  else
    text = g_strdup_printf (_ ("The request to %s timed out: it did not finish within the total timeout of %lld ms"), origin, (long long) ms);

  return g_error_new (G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "%s%s", text, advice);
}

/**
 * ferry_http_error_get_response:
 * @error: (nullable): any error
 *
 * Gets the response behind `FERRY_HTTP_ERROR_STATUS`, from any thread. Its body is
 * buffered, also if the request was opened. Copies of the error carry it too.
 *
 * Returns: (transfer none) (nullable): the response, or `NULL` for any other error
 * Since: 0.1
 */
FerryHttpResponse *
ferry_http_error_get_response (const GError *error)
{
  FerryHttpErrorPrivate *extra;

  if (!g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_STATUS))
    return NULL;

  extra = ferry_http_error_get_private (error);
  return extra != NULL ? extra->response : NULL;
}

GError *
ferry_http_error_new_download_too_large (guint64 limit)
{
  g_autofree char *size = g_format_size_full (limit, G_FORMAT_SIZE_IEC_UNITS);

  return g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TOO_LARGE,
                      _ ("The download is larger than the limit of %s, which ferry_http_request_set_max_download_size() sets"), size);
}

void
ferry_http_error_set_certificate (GError *error,
                                  char *host,
                                  char *certificate,
                                  GTlsCertificateFlags faults)
{
  FerryHttpErrorPrivate *extra = ferry_http_error_get_private (error);

  if (extra != NULL)
    *extra = (FerryHttpErrorPrivate){ .host = host, .certificate = certificate, .faults = faults };
}

/**
 * ferry_http_error_get_certificate:
 * @error: (nullable): any error
 * @host: (out) (optional) (nullable) (transfer none): the host that showed it, which a redirect may have led to
 * @faults: (out) (optional): at least one thing that is wrong with it
 *
 * Gets the certificate behind a `FERRY_HTTP_ERROR_TLS`, from any thread, for
 * [ctor@Gio.TlsCertificate.new_from_pem] and [method@Ferry.HttpClient.accept_certificate].
 * Copies of the error carry it too.
 *
 * Returns: (transfer none) (nullable): the server's certificate in PEM format, or `NULL` if none was rejected
 * Since: 0.2
 */
const char *
ferry_http_error_get_certificate (const GError *error,
                                  const char **host,
                                  GTlsCertificateFlags *faults)
{
  FerryHttpErrorPrivate *extra = g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TLS) ? ferry_http_error_get_private (error) : NULL;

  if (host != NULL)
    *host = extra != NULL ? extra->host : NULL;
  if (faults != NULL)
    *faults = extra != NULL ? extra->faults : 0;

  return extra != NULL ? extra->certificate : NULL;
}
