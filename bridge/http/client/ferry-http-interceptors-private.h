/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-interceptor.h"
#include "runtime/ferry-runtime-private.h"

/* It lasts while it is in a list. */
typedef struct
{
  guint id; /* they are in the order of their ids */
  FerryHttpInterceptorFunc func;
  gpointer data;
  GDestroyNotify data_free;
  FerryHandle *owner; /* (nullable) once that has closed, it is not called */
  atomic_uint refs;
} FerryHttpInterceptor;

/* A client's interceptors. All of it is thread-safe. */
typedef struct _FerryHttpInterceptors FerryHttpInterceptors;

/* The log comes after all that users add. */
#define FERRY_HTTP_LOG_ID G_MAXUINT

FerryHttpInterceptors *ferry_http_interceptors_new (void);
void ferry_http_interceptors_release (FerryHttpInterceptors *self);

/* No two clients of a process have the same. */
guint64 ferry_http_interceptors_get_serial (FerryHttpInterceptors *self);

/* An @id of 0 asks for a new one, and any other replaces what has it. When @owner closes, the interceptor is removed. */
guint ferry_http_interceptors_add (FerryHttpInterceptors *self, guint id, FerryHttpInterceptor interceptor);
void ferry_http_interceptors_remove (FerryHttpInterceptors *self, guint id);

/* Those whose id is above @after, or NULL if there are none. */
GPtrArray *ferry_http_interceptors_list (FerryHttpInterceptors *self, guint after);
