/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-response.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_HTTP_ERROR (ferry_http_error_quark ())
#define FERRY_TYPE_HTTP_ERROR (ferry_http_error_get_type ())

/**
 * FerryHttpError:
 * @FERRY_HTTP_ERROR_INVALID_URL: the URL is malformed, or is neither http nor https
 * @FERRY_HTTP_ERROR_INVALID_REQUEST: a method, header or body cannot be sent as it is
 * @FERRY_HTTP_ERROR_DNS: the server's name could not be resolved
 * @FERRY_HTTP_ERROR_CONNECT: the server could not be reached
 * @FERRY_HTTP_ERROR_PROXY: the proxy could not be found, reached or trusted, or refused the request
 * @FERRY_HTTP_ERROR_TLS: the handshake failed, or a certificate was not accepted
 * @FERRY_HTTP_ERROR_STATUS: the status was 400 or more; the error carries the response
 * @FERRY_HTTP_ERROR_REDIRECT: a redirect was one too many, or not safe to follow
 * @FERRY_HTTP_ERROR_TRUNCATED: the connection ended before the reply was complete
 * @FERRY_HTTP_ERROR_TOO_LARGE: the headers, the body or an event passed its limit
 * @FERRY_HTTP_ERROR_PROTOCOL: the reply is malformed, or not of the kind that was asked for
 *
 * Errors of HTTP transfers. A timeout is `G_IO_ERROR_TIMED_OUT` and a cancellation
 * `G_IO_ERROR_CANCELLED`. A message names the server, and never a password, path or query.
 *
 * Since: 0.1
 */
typedef enum
{
  FERRY_HTTP_ERROR_INVALID_URL,
  FERRY_HTTP_ERROR_INVALID_REQUEST,
  FERRY_HTTP_ERROR_DNS,
  FERRY_HTTP_ERROR_CONNECT,
  FERRY_HTTP_ERROR_PROXY,
  FERRY_HTTP_ERROR_TLS,
  FERRY_HTTP_ERROR_STATUS,
  FERRY_HTTP_ERROR_REDIRECT,
  FERRY_HTTP_ERROR_TRUNCATED,
  FERRY_HTTP_ERROR_TOO_LARGE,
  FERRY_HTTP_ERROR_PROTOCOL,
} FerryHttpError;

FERRY_AVAILABLE_IN_ALL
GQuark             ferry_http_error_quark        (void);
FERRY_AVAILABLE_IN_ALL
GType              ferry_http_error_get_type     (void);
FERRY_AVAILABLE_IN_ALL
FerryHttpResponse *ferry_http_error_get_response (const GError *error);

FERRY_AVAILABLE_IN_0_2
const char        *ferry_http_error_get_certificate (const GError          *error,
                                                     const char           **host,
                                                     GTlsCertificateFlags  *faults);

G_END_DECLS
