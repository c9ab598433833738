/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-error.h"
#include "bridge/http/ferry-http-request.h"

/* The first takes @response. @origin is NULL if an interceptor has a URL that is not valid.
 * @advice is for the programmer, and follows the translated sentence as it is. */
GError *ferry_http_error_new_status (FerryHttpResponse *response, guint status, const char *origin);
GError *ferry_http_error_new_timeout (const char *origin, FerryHttpTimeout which, gint64 ms, const char *advice);
GError *ferry_http_error_new_download_too_large (guint64 limit);

/* For a new FERRY_HTTP_ERROR_TLS. Takes @host and @certificate. */
void ferry_http_error_set_certificate (GError *error, char *host, char *certificate, GTlsCertificateFlags faults);
