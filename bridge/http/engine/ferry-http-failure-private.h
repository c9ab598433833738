/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/engine/ferry-http-multi-private.h"

/* Turns libcurl's @code and error buffer into an error that a person can act on. */
GError *ferry_http_failure_explain (const FerryHttpExchange *exchange,
                                    const FerryHttpMember *member,
                                    gboolean is_connected,
                                    CURLcode code,
                                    const char *text);
