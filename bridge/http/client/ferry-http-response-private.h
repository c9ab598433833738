/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/body/ferry-http-stream-private.h"
#include "bridge/http/ferry-http-response.h"
#include "bridge/http/format/ferry-http-head-private.h"

/* Takes the fields of @head, and @body or @stream. */
FerryHttpResponse *ferry_http_response_new (FerryHttpHead *head,
                                            const char *url,
                                            GBytes *body,
                                            FerryHttpStream *stream,
                                            gboolean is_encoded,
                                            gsize max_event_size);

/* Gives an opened response, which nobody else has seen, an empty body in place of its stream. */
void ferry_http_response_drop_stream (FerryHttpResponse *self);
