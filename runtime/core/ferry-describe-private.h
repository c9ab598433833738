/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/core/ferry-handle-private.h"

/* What a future was doing at one moment. It is a copy, since a reference to the future could turn
 * out to be the last, and its result would then be freed after its scope had closed. */
typedef struct
{
  char *subject; /* (owned) "task 12 “name”" */
  const char *state;
  guint64 id;
  guint32 age_ms;
  gboolean cancelled;
  gboolean shielded;
  const char *call; /* (nullable) in which it waits */
  guint64 awaited_id;
} FerryStatus;

/* The FerryStatus of each future in @self that is not done, without its descendants'. */
GArray *ferry_handle_list_statuses (FerryHandle *self);

/* "scope “name”" or "runtime". */
char *ferry_handle_describe (FerryHandle *self);

/* Names the first few pieces of work that @self and its descendants have, or returns NULL. */
char *ferry_handle_describe_work (FerryHandle *self);

/* These log, and so run the host's log handler: hold no lock. Ask ferry_debug_is_on() first. */
void ferry_debug_log_start (FerryFuture *future);
void ferry_debug_log_event (FerryFuture *future, const char *event, const GError *error);
void ferry_debug_log_slow_run (FerryFuture *future, gint64 ms);
void ferry_debug_log_close (FerryHandle *scope, gboolean with_grace);

/* For a future that is about to finish. */
void ferry_debug_mark (FerryFuture *future, gboolean has_failed);
