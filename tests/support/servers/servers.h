/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/support/harness.h"

/* Debian's servers, on loopback. Each starts when a test first asks for it, which must be on the
 * test's own thread, and stops when the program ends. If one is not installed the test is
 * skipped, or fails under FERRY_TESTS_REQUIRE_ALL=1. Strings last as long as the program. */

typedef enum
{
  NGINX_HTTP,
  NGINX_HTTPS,       /* HTTP/2 and 1.1; trust nginx_file ("server.pem") */
  NGINX_CLIENT_CERT, /* the same, and demands "client.pem" with "client.key" */
} NginxPort;

#define NGINX_KEY_PASSWORD "open sesame"

/* These paths are served, also on the Unix socket nginx_file ("socket"):
 *
 *   /hello             "hello\n"
 *   /slow?s=0.2&say=x  "x\n", after that many seconds
 *   /connection        the connection's serial number
 *   /echo              the request's body
 *   /small-only        status 413 for a body of more than 1 KiB
 *   /redirect?to=URL   status 302
 *   /files/NAME        nginx_file ("files/NAME"), which PUT writes
 *   /gzip/NAME         the same file, compressed */
const char *nginx_url (NginxPort port, const char *format, ...) G_GNUC_PRINTF (2, 3);
const char *nginx_file (const char *name);

const char *httpbin_url (const char *format, ...) G_GNUC_PRINTF (1, 2);

/* It asks for the user "user" with the password "secret", which @credentials puts in the URL. */
const char *tinyproxy_url (const char *credentials);

/* Skips or fails the test, as above. */
void require_package (gboolean is_installed, const char *package);

/* The URL of a port that refuses connections. */
const char *refusing_url (void);

/* A socket bound to a free loopback port. */
int bind_loopback (guint16 *port);

/* A folder that is removed when the program ends. */
const char *scratch_file (const char *name);

/* Formats a string that lasts as long as the program. */
const char *lasting (const char *format, ...) G_GNUC_PRINTF (1, 2);
