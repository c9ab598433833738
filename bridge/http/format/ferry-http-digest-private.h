/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/format/ferry-http-headers-private.h"

/* A challenge of Digest authentication (RFC 7616), with MD5 or SHA-256. */
typedef struct _FerryHttpDigest FerryHttpDigest;

/* The strongest in @headers that can be answered, or NULL. */
FerryHttpDigest *ferry_http_digest_parse (const FerryHttpHeaders *headers);
void ferry_http_digest_free (FerryHttpDigest *self);

/* Whether the server says that only the nonce was wrong. */
gboolean ferry_http_digest_is_stale (FerryHttpDigest *self);

/* The value of Authorization for one more request. @target is the path with the query. */
char *ferry_http_digest_answer (FerryHttpDigest *self, const char *user, const char *password, const char *method, const char *target, const char *client_nonce);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryHttpDigest, ferry_http_digest_free)
