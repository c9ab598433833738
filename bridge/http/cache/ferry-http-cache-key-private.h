/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/transport/ferry-http-transport-private.h"

/* SHA-256. No URL, credential or cookie of a request reaches the disk in any other form. */
typedef struct
{
  guint8 bytes[32];
} FerryHttpHash;

/* Says which stored replies a request may see. */
typedef struct
{
  FerryHttpHash resource;   /* what is asked for */
  FerryHttpHash owner;      /* that, who asks, and whom they trust */
  FerryHttpHeaders headers; /* the request's, for Vary */
  char *files[2];           /* (nullable) that @owner has yet to cover */
} FerryHttpCacheKey;

/* @account, which may be NULL, stands in for the Authorization field. */
void ferry_http_cache_key_init (FerryHttpCacheKey *self, const FerryHttpExchange *exchange, const char *account);
void ferry_http_cache_key_clear (FerryHttpCacheKey *self);

/* Call it, in a chore, before using @owner or a variant. It looks at the files of certificates. */
void ferry_http_cache_key_complete (FerryHttpCacheKey *self);

/* @owner, and the request's fields that a reply with @reply_headers varies by. */
FerryHttpHash ferry_http_cache_key_get_variant (const FerryHttpCacheKey *self, const FerryHttpHeaders *reply_headers);

/* The resource that @exchange would ask for if it had @url. */
FerryHttpHash ferry_http_hash_resource (const FerryHttpExchange *exchange, const FerryHttpUrl *url);

static inline gboolean
ferry_http_hash_equal (const FerryHttpHash *a,
                       const FerryHttpHash *b)
{
  return memcmp (a->bytes, b->bytes, sizeof a->bytes) == 0;
}
