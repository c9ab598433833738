/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/engine/ferry-http-multi-private.h"

/* Turns libcurl's @code and error buffer into an error that a person can act on. */
GError *ferry_http_failure_explain (const FerryHttpExchange *exchange,
                                    const FerryHttpMember *member,
                                    gboolean is_connected,
                                    CURLcode code,
                                    const char *text);

/* An error if the head is the proxy's refusal, and no reply of the server's. */
GError *ferry_http_failure_check_head (const FerryHttpExchange *exchange);

/* Whether the server's certificate was not verified. */
gboolean ferry_http_failure_is_distrust (const FerryHttpExchange *exchange, const FerryHttpMember *member, CURLcode code);

/* Whether a connection or a stream ended early. */
gboolean ferry_http_failure_is_loss (CURLcode code, const char *text);
