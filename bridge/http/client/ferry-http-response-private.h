/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/body/ferry-http-stream-private.h"
#include "bridge/http/client/ferry-http-tunnel-private.h"
#include "bridge/http/ferry-http-response.h"
#include "bridge/http/format/ferry-http-head-private.h"

/* Takes the fields of @head, and @body or @stream. */
FerryHttpResponse *ferry_http_response_new_from_head (FerryHttpHead *head,
                                                      const char *url,
                                                      GBytes *body,
                                                      FerryHttpStream *stream,
                                                      gboolean is_encoded,
                                                      gsize max_event_size);

const FerryHttpHead *ferry_http_response_get_head (FerryHttpResponse *self);
gsize ferry_http_response_get_max_event_size (FerryHttpResponse *self);

/* Gives an opened response, which nobody else is using, an empty body in place of its stream. Any other stays as it is. */
void ferry_http_response_drop_stream (FerryHttpResponse *self);

/* Reads the rest of an opened body, which nobody else has seen, into memory. It waits as a receive does. */
gboolean ferry_http_response_buffer (FerryHttpResponse *self, gsize limit, GError **error);

/* What redirects did to its request. */
typedef struct
{
  gboolean became_get;
  gboolean left_origin;
} FerryHttpDetour;

FerryHttpDetour *ferry_http_response_get_detour (FerryHttpResponse *self);

/* Of a response with status 101, or NULL. Setting takes it, and is for a response that nobody else has seen. */
FerryHttpTunnel *ferry_http_response_get_tunnel (FerryHttpResponse *self);
void ferry_http_response_set_tunnel (FerryHttpResponse *self, FerryHttpTunnel *tunnel);
