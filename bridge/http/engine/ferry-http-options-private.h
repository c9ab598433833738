/* SPDX-License-Identifier: MIT */

#pragma once

#include <curl/curl.h>

#include "bridge/http/transport/ferry-http-transport-private.h"

/* Sets the options that describe @exchange. Returns its header list, which must outlast the transfer. */
struct curl_slist *ferry_http_options_apply (CURL *easy, const FerryHttpExchange *exchange);

/* Exchanges with the same key, other than 0, set the same options. So one can take over another's handle as it is. */
guint64 ferry_http_options_get_reuse_key (const FerryHttpExchange *exchange);
