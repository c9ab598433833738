/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/body/ferry-http-body-private.h"
#include "bridge/http/body/ferry-http-pipe-private.h"

/* A body with a file or stream in it, which a job reads into a pipe for the I/O worker. */
typedef struct
{
  atomic_uint refs;
  FerryHttpPipe *pipe; /* it ends only if the job succeeds */
  atomic_bool is_ready;
  gint64 size; /* or -1; valid once it is ready */

  /* The job's */
  GArray *pieces;
  FerryHttpResumeFunc resume;
  FerryFuture *transfer;
} FerryHttpUpload;

/* @resume is called with @transfer when the upload is ready, and when an empty pipe has been refilled.
 * The result has two references, of which one is the job's. */
FerryHttpUpload *ferry_http_upload_new (GArray *pieces, FerryHttpResumeFunc resume, FerryFuture *transfer);
void ferry_http_upload_unref (FerryHttpUpload *self);

/* The function of the job. */
gpointer ferry_http_upload_run (gpointer upload, GError **error);
