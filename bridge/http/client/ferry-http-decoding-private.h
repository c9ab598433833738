/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/client/ferry-http-dispatcher-private.h"
#include "bridge/http/format/ferry-http-decoder-private.h"

/* Decodes a buffered body as it arrives. A kilobyte can stand for a gigabyte, so the network
 * loop takes only the first few steps, and chores take the rest. Call it on that loop. */
typedef struct _FerryHttpDecoding FerryHttpDecoding;

/* Takes @decoder. It notifies @operation when it should be polled. */
FerryHttpDecoding *ferry_http_decoding_new (FerryHttpOperation *operation, FerryHttpDecoder *decoder, gsize limit);
void ferry_http_decoding_free (FerryHttpDecoding *self);

/* Takes all or nothing. After nothing, it resumes the operation once there is room. */
gboolean ferry_http_decoding_try_write (FerryHttpDecoding *self, const guint8 *bytes, gsize size);

/* Returns whether some of what was written has yet to be decoded. An error ends that. */
gboolean ferry_http_decoding_poll (FerryHttpDecoding *self, GError **error);

/* Once all is decoded: fails if the body may not end here. */
gboolean ferry_http_decoding_check_end (FerryHttpDecoding *self, GError **error);

/* What has been decoded, or nothing while a chore has it. */
GBytes *ferry_http_decoding_steal (FerryHttpDecoding *self);
