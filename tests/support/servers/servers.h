/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/support/harness.h"

/* Debian's servers, on loopback and with their stock settings. Each starts when a test first asks for it,
 * which must be on the test's own thread, and stops when the program ends. If one is not installed the
 * test is skipped, or fails under FERRY_TESTS_REQUIRE_ALL=1. Strings last as long as the program. */

typedef enum
{
  NGINX_HTTP,
  NGINX_HTTPS,        /* HTTP/2 and 1.1; trust nginx_file ("server.pem") */
  NGINX_CLIENT_CERT,  /* the same, and demands "client.pem" with "client.key" */
  NGINX_HTTPS_SERIAL, /* as NGINX_HTTPS, but with no HTTP/2 */
} NginxPort;

#define NGINX_KEY_PASSWORD "open sesame"

/* These paths are served, also on the Unix socket nginx_file ("socket"):
 *
 *   /hello             "hello\n"
 *   /slow?s=0.2&say=x  "x\n", after that many seconds
 *   /stuck             a byte a second; unlike /slow, it notices a client that gives up
 *   /connection        the connection's serial number
 *   /resumed           "r" if the connection resumed a TLS session, else "."
 *   /echo              the request's body
 *   /late?s=0.2        reads the body after that many seconds
 *   /small-only        status 413 for a body of more than 1 KiB
 *   /cookie?NAME=VALUE sets that cookie for a day
 *   /redirect?to=URL   status 302
 *   /files/NAME        nginx_file ("files/NAME"), which PUT writes
 *   /trickle/NAME      the same file: 100 KiB at once, and as much each second
 *   /gzip/NAME         the same file, compressed */
#define nginx_url(port, ...) get_nginx_url (port, lasting (__VA_ARGS__))
const char *get_nginx_url (NginxPort port, const char *path);
const char *nginx_file (const char *name);

/* Returns once the new worker has started. The old one ends with its last request. */
void nginx_reload (void);

/* A request with "log=1" in its query is logged when it ends, as "METHOD URI STATUS\n".
 * The second function first reloads, and waits until every request that nginx has is in the log. */
void nginx_wait_for_log (const char *part);
char *nginx_dup_log (void);

/* Apache, with mod_http2 on its secure port. It has nginx's certificate, and of its paths
 * /echo, /small-only, /files/ and /gzip/. /br/ compresses with Brotli, and /private has status 401.
 * /digest/echo asks for the user "ann" by Digest authentication, and /to-digest leads there with status 303.
 * /by-certificate wants a client certificate, which HTTP/2 cannot ask for. */
#define APACHE_PASSWORD "circle of life"
#define apache_url(is_secure, ...) get_apache_url (is_secure, lasting (__VA_ARGS__))
const char *get_apache_url (gboolean is_secure, const char *path);

/* nghttpd speaks only HTTP/2. It has nginx's certificate and /files/, which also answers a POST.
 * Each @option, such as "--max-concurrent-streams=10" or NULL, has a server of its own. */
#define nghttpd_url(option, ...) get_nghttpd_url (option, lasting (__VA_ARGS__))
const char *get_nghttpd_url (const char *option, const char *path);

/* Makes /files/NAME for all three. Their certificate is scratch_file ("server.pem"). */
void publish_file (const char *name, GBytes *contents);

#define httpbin_url(...) get_httpbin_url (lasting (__VA_ARGS__))
const char *get_httpbin_url (const char *path);

/* It asks for the user "user" with the password "secret", which @credentials puts in the URL. */
const char *tinyproxy_url (const char *credentials);

/* Skips or fails the test, as above. */
void require_package (gboolean is_installed, const char *package);

/* The URL of a port that refuses connections. */
const char *refusing_url (void);

/* A socket bound to a free loopback port. */
int bind_loopback (guint16 *port);

/* A socket connected to that loopback port, or -1. */
int connect_loopback (guint16 port);

/* A folder that is removed when the program ends. */
const char *scratch_file (const char *name);

/* Formats a string that lasts as long as the program. */
const char *lasting (const char *format, ...) G_GNUC_PRINTF (1, 2);
