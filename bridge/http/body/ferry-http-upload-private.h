/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/body/ferry-http-body-private.h"
#include "bridge/http/body/ferry-http-pipe-private.h"

/* A body with a file or stream in it, which a job reads into a pipe for the network loop. */
typedef struct _FerryHttpUpload FerryHttpUpload;

/* @resume is called when the upload is ready, and when an empty pipe has been refilled. @owner keeps @data alive.
 * The result has two references, of which one is the job's. */
FerryHttpUpload *ferry_http_upload_new (GArray *pieces, FerryHttpResumeFunc resume, gpointer data, FerryFuture *owner);
void ferry_http_upload_unref (FerryHttpUpload *self);

/* The function of the job. */
gpointer ferry_http_upload_run (gpointer upload, GError **error);

/* Whether every file has been opened. If so it sets *@size, to -1 if that is not known. */
gboolean ferry_http_upload_is_ready (FerryHttpUpload *self, gint64 *size);

/* Takes up to *@size bytes, and none at the end. Returns FALSE if it has none yet. */
gboolean ferry_http_upload_try_read (FerryHttpUpload *self, guint8 *room, gsize *size);
