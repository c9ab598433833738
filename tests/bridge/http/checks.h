/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/support/servers/relay.h"
#include "tests/support/servers/resolver.h"
#include "tests/support/servers/script.h"
#include "tests/support/servers/servers.h"

/* A request that is released when the next one is made. */
FerryHttpRequest *request (const char *method, const char *url);
#define GET(url) request ("GET", url)

/* A client that trusts nginx, Apache and nghttpd. */
FerryHttpClient *new_trusting_client (Fixture *f);

/* Each takes @future. What they return lasts until the next call of any. */
FerryHttpResponse *response_of (FerryFuture *future);
const char *text_of (FerryFuture *future);
const GError *error_of (FerryFuture *future);

#define assert_http_error(future, code) assert_error (error_of (future), FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_##code)
#define assert_lacks(text, part) assert_string_equal (strstr (text, part) != NULL ? (text) : "", "")

void assert_bytes_equal (GBytes *bytes, GBytes *expected);
void assert_timed_out (FerryFuture *future, const char *which);
void set_text_body (FerryHttpRequest *self, const char *content_type, const char *text);
void write_file (const char *path, const char *text);

/* A file called "file" that holds "old", in a folder of its own. */
GFile *new_target (void);
const char *folder_of (GFile *file);
guint count_files (const char *folder);

/* @file holds @expected, and is alone in its folder. */
void assert_only_file (GFile *file, const char *expected);

/* Whether that process has a file in @folder open, with a name or without, and has written to it. */
gboolean is_writing_in (GPid pid, const char *folder);

/* Starts this program again, with those arguments. The child ends with the calling thread, if not before. */
GPid spawn_self (const char *first_argument, ...) G_GNUC_NULL_TERMINATED;

/* Sends SIGKILL. Returns FALSE if the child had ended by itself. */
gboolean kill_child (GPid child);

/* Makes the disk seem full: no file of this process grows past @size. */
void limit_file_size (guint64 size);

/* @size bytes that do not repeat soon. */
GBytes *new_noise (gsize size);

/* A reply whose body is @size zeros in gzip, less the last @n_missing bytes of that. */
GBytes *new_gzip_reply (gsize size, gsize n_missing);

/* Reads an opened body to its end or to an error, and counts its bytes. */
guint64 drain (FerryHttpResponse *response, GError **error);

/* How often Ferry's threads have been switched out, and so woken. */
guint64 count_switches (void);

/* Waits until a counter of @client has that value. */
void wait_for_counter (FerryHttpClient *client, FerryHttpCounter counter, guint64 value);

/* What the loaded libcurl says of itself, such as "libcurl/7.88.1 GnuTLS/3.7.9 zlib/1.2.13".
 * A test that linked libcurl to ask could not be run on another one. */
const char *libcurl_describe (void);
gboolean libcurl_is_at_least (guint major, guint minor);
gboolean libcurl_has_gnutls (void);

/* Whether it was built to trust the authorities in that folder. */
gboolean libcurl_trusts (const char *folder);
