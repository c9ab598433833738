/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* Each takes the Content-Range of a 206 reply, which may be NULL. */

gboolean ferry_http_range_is_whole (const char *content_range);

/* Whether it is all there is, or starts where the request's @range does. @range may be NULL.
 * A server may join and reorder several ranges, so any answer to those will do. */
gboolean ferry_http_range_answers (const char *content_range, const char *range);
