/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/client/ferry-http-interceptors-private.h"

/* Turns the log on if G_MESSAGES_DEBUG asks for it. */
void ferry_http_log_init (FerryHttpInterceptors *interceptors);
void ferry_http_log_set (FerryHttpInterceptors *interceptors, FerryHttpLog log);
