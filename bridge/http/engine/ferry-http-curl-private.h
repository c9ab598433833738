/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* libcurl's life in the process. OpenSSL frees its global state in an exit handler, and crashes
 * a thread that uses it afterwards. So a handler of Ferry's, which runs first, waits for the calls
 * into libcurl that are under way, and no more are made. */

/* On the thread that starts a transfer, so that its own exit() cannot come in the middle. */
gboolean ferry_http_curl_init (GError **error);

/* These go around each call that may reach the TLS library. The first fails once the process is exiting. */
gboolean ferry_http_curl_enter (void);
void ferry_http_curl_leave (void);

gboolean ferry_http_curl_has_ended (void);

/* Calls @cleanup, unless the process is exiting. Then it keeps @handle, so that no leak checker reports it. */
void ferry_http_curl_free (GDestroyNotify cleanup, gpointer handle);
