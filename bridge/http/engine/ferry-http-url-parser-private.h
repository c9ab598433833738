/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/format/ferry-http-url-private.h"

/* These use libcurl's parser, so that an origin is the one that libcurl will connect to. */
gboolean ferry_http_url_init (FerryHttpUrl *self, const char *text, GError **error);

/* Resolves the value of a Location header. */
gboolean ferry_http_url_init_relative (FerryHttpUrl *self, const FerryHttpUrl *base, const char *location);
