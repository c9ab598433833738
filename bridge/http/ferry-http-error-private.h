/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-error.h"

/* Takes @response. */
GError *ferry_http_error_new_status (FerryHttpResponse *response, const char *origin);
