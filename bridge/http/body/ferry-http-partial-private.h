/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/body/ferry-http-checkpoint-private.h"

/* A file that is written beside its target, and replaces that once it is complete. Every call may block,
 * and names the target in its error.
 * g_file_replace() will not do: it writes in place if the target is new, or is a link. */
typedef struct _FerryHttpPartial FerryHttpPartial;

/* With a @checkpoint, which must outlast it, it goes on from there and records its progress. */
FerryHttpPartial *ferry_http_partial_new (GFile *target, FerryHttpCheckpoint *checkpoint, GCancellable *cancellable, GError **error);

/* Removes the file, unless it has been committed or its checkpoint has some bytes. */
void ferry_http_partial_free (FerryHttpPartial *self);

gboolean ferry_http_partial_write (FerryHttpPartial *self, GBytes *bytes, GCancellable *cancellable, GError **error);

/* Gives the file the target's name and permissions. */
gboolean ferry_http_partial_commit (FerryHttpPartial *self, GCancellable *cancellable, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryHttpPartial, ferry_http_partial_free)
