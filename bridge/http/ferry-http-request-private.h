/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/body/ferry-http-body-private.h"
#include "bridge/http/ferry-http-progress-private.h"
#include "bridge/http/format/ferry-http-headers-private.h"

#define FERRY_HTTP_N_TIMEOUTS (FERRY_HTTP_TIMEOUT_TOTAL + 1)

/* Timeouts that were set are stored as 0 or more. */
#define FERRY_HTTP_TIMEOUT_UNSET (-1)

typedef struct
{
  gint64 timeouts[FERRY_HTTP_N_TIMEOUTS];
  guint retries;
  gint64 first_retry_delay;
  gboolean repeatable;
  gboolean follow_redirects;
  gboolean check_status;
  gsize max_body_size;
  gsize max_event_size;
} FerryHttpOptions;

extern const FerryHttpOptions ferry_http_default_options;

/* What a transfer is made from. A plain GET has one on the stack, and needs no object. */
typedef struct
{
  char *method;
  char *url;
  FerryHttpHeaders headers;
  FerryHttpBody body;
  FerryHttpOptions options;
  FerryHttpObserver *observer; /* (nullable) */
} FerryHttpSpec;

const FerryHttpSpec *ferry_http_request_get_spec (FerryHttpRequest *self);
