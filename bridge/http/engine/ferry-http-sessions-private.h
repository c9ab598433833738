/* SPDX-License-Identifier: MIT */

#pragma once

#include <curl/curl.h>

#include "runtime/ferry-runtime-private.h"

/* TLS sessions, which outlast connections and multi handles. Whoever resumes one relies on the
 * verification that made it, and shows the server that it is the same party. */
typedef struct _FerryHttpSessions FerryHttpSessions;

/* Callers on one network loop that give the same @trust get the same sessions. A NULL one shares with nobody. */
FerryHttpSessions *ferry_http_sessions_acquire (FerryWorker *worker, const char *trust);

/* Once the caller's easy handles are gone. */
void ferry_http_sessions_release (FerryHttpSessions *self);

void ferry_http_sessions_apply (FerryHttpSessions *self, CURL *easy);
