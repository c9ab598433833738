/* SPDX-License-Identifier: MIT */

#pragma once

#include <gio/gio.h>

/* One request and its answer. Each has a connection and a thread to itself. */
typedef struct
{
  GSocketConnection *connection; /* (unowned) */
  char *method;
  char *target; /* as it was sent */
  char *path;   /* decoded */
  GHashTable *query;
  char *body;
} Exchange;

#define EXCHANGE_FOREVER (-1)

extern gboolean exchange_logging;
extern char *exchange_assumption; /* "PATH?QUERY": parameters for every request under PATH */

Exchange *exchange_read (GSocketConnection *connection, GError **error);
void exchange_free (Exchange *self);
const char *exchange_get_text (Exchange *self, const char *name, const char *fallback);
gint64 exchange_get_number (Exchange *self, const char *name, gint64 fallback);

/* These three return FALSE once the client has gone. A negative length is left unstated. */
gboolean exchange_pause (Exchange *self, gint64 ms);
gboolean exchange_begin (Exchange *self, guint status, const char *content_type, gint64 length);
gboolean exchange_write (Exchange *self, gconstpointer data, gsize size);

void exchange_reply (Exchange *self, guint status, const char *content_type, const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Exchange, exchange_free)

void routes_serve (Exchange *exchange);

char *catalog_search (const char *catalog, const char *query);
char *catalog_answer (const char *query);

GBytes *thumbnail_new_png (const char *name);
