/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/cache/ferry-http-cache-entry-private.h"

/* A stored reply on its way to the client. It starts zeroed. Its functions are for chores, unless it has no @entry. */
typedef struct
{
  FerryHttpHead head;
  GBytes *block;         /* (nullable) the next part of the body */
  FerryHttpEntry *entry; /* (nullable) open while parts remain to be read */

  /* Private */
  guint64 position;
  guint64 end;
  gboolean is_partial;
  gboolean is_counted;
} FerryHttpAnswer;

/* Chooses what is wanted of @entry's body. Fails if @range, which may be NULL, cannot be cut from it. */
gboolean ferry_http_answer_select (FerryHttpAnswer *self, const FerryHttpEntry *entry, const char *range, gboolean wants_body);

/* Whether the answer may keep its file open for as long as its reader takes. A permit always allows that. */
gboolean ferry_http_answer_reserve (FerryHttpAnswer *self, gboolean has_permit);

/* Reads all that was chosen, so that damage shows while the server can still be asked. It keeps the first block. */
gboolean ferry_http_answer_check (FerryHttpAnswer *self, FerryHttpEntry *entry, const atomic_bool *is_cancelled);

/* Takes @entry, and fills in @head. */
gboolean ferry_http_answer_begin (FerryHttpAnswer *self, FerryHttpEntry *entry, GTimeSpan age, FerryHttpSource source);

/* Sets @block, unless the file has been damaged since the check. */
void ferry_http_answer_read (FerryHttpAnswer *self);
void ferry_http_answer_clear (FerryHttpAnswer *self);
