/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/cookies/ferry-http-jar-private.h"
#include "bridge/http/ferry-http-request.h"
#include "bridge/http/format/ferry-http-headers-private.h"
#include "bridge/http/format/ferry-http-url-private.h"
#include "runtime/ferry-runtime-private.h"

#define FERRY_HTTP_N_TIMEOUTS (FERRY_HTTP_TIMEOUT_TOTAL + 1)

/* Timeouts that were set are stored as 0 or more. */
#define FERRY_HTTP_TIMEOUT_UNSET (-1)

#define FERRY_HTTP_DEFAULT_CONNECT_TIMEOUT_MS 30000
#define FERRY_HTTP_DEFAULT_STALL_TIMEOUT_MS 60000
#define FERRY_HTTP_DEFAULT_CACHE_SIZE ((guint64) 64 * 1024 * 1024)

/* A client's settings. They are replaced rather than changed, so a transfer keeps those it began with. */
typedef struct
{
  atomic_uint refs;
  guint64 generation; /* counted from 1 */
  FerryHttpHeaders headers;
  gint64 timeouts[FERRY_HTTP_N_TIMEOUTS];
  FerryHttpJar *jar; /* (nullable) the copies share it, and it outlasts @keep_cookies */
  gboolean keep_cookies;
  gboolean allow_http2;
  char *ca_file;
  char *system_ca_file; /* these two are the environment's, if it names any */
  char *system_ca_directory;
  FerryHttpHeaders accepted; /* a certificate in PEM format for each host */
  char *certificate_path;
  char *key_path;
  char *key_password;
  char *unix_socket;
  char *proxy;
  char *cache_directory; /* (nullable) */
  guint64 cache_max_size;
  GProxyResolver *resolver;
} FerryHttpSettings;

FerryHttpSettings *ferry_http_settings_new (void);
FerryHttpSettings *ferry_http_settings_copy (const FerryHttpSettings *self);
void ferry_http_settings_unref (FerryHttpSettings *self);

/* Has the proxy and the trust of @model, and nothing that says who is asking. */
FerryHttpSettings *ferry_http_settings_new_with_route (const FerryHttpSettings *model);

/* The certificate that was accepted for @url's host, or NULL. */
const char *ferry_http_settings_get_accepted (const FerryHttpSettings *self, const FerryHttpUrl *url);

/* @path, which may be NULL, as it stands in the current directory. */
char *ferry_http_dup_absolute_path (const char *path);
