/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/body/ferry-http-body-private.h"
#include "bridge/http/client/ferry-http-priority-private.h"
#include "bridge/http/client/ferry-http-progress-private.h"
#include "bridge/http/transport/ferry-http-settings-private.h"

typedef struct
{
  gint64 timeouts[FERRY_HTTP_N_TIMEOUTS];
  guint retries;
  gint64 first_retry_delay;
  gboolean repeatable;
  gboolean follow_redirects;
  gboolean check_status;
  gboolean reconnect;
  gboolean resume;
  gint64 resume_offset; /* how much of the file a download has, and progress counts */
  gsize max_body_size;
  guint64 max_download_size;
  gsize max_event_size;
  char *account;      /* (owned) (nullable) whose the Authorization field is, so that the cache outlasts a token */
  gint64 deadline;    /* of the chain that sends it, or 0 */
  gboolean signs_url; /* its Authorization field is good for no other URL */

  /* For a WebSocket */
  gsize max_message_size;
  gint64 ping_interval; /* 0 for none */
  gboolean compress_messages;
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
  FerryHttpPriority *priority; /* (nullable) */
} FerryHttpSpec;

/* The copy shares its priority and its progress function with @self. */
FerryHttpRequest *ferry_http_request_copy (FerryHttpRequest *self);

const FerryHttpSpec *ferry_http_request_get_spec (FerryHttpRequest *self);
FerryHttpSpec *ferry_http_request_edit_spec (FerryHttpRequest *self);

/* Its priority follows that of @spec until it is set. */
FerryHttpRequest *ferry_http_request_new_from_spec (const FerryHttpSpec *spec);

void ferry_http_request_install_properties (GObjectClass *klass);

void ferry_http_request_set_account (FerryHttpRequest *self, const char *account);
