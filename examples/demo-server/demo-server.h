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
  GHashTable *headers; /* by their names in lower case */
  char *body;
  GString *reply_headers; /* (nullable) */
} Exchange;

#define EXCHANGE_FOREVER (-1)
#define PLAIN_TEXT "text/plain; charset=utf-8"
#define TAB_SEPARATED "text/tab-separated-values; charset=utf-8"

extern gboolean exchange_logging;
extern char *exchange_assumption; /* "PATH?QUERY": parameters for every request under PATH */

Exchange *exchange_read (GSocketConnection *connection, GError **error);
void exchange_free (Exchange *self);
const char *exchange_get_text (Exchange *self, const char *name, const char *fallback);
gint64 exchange_get_number (Exchange *self, const char *name, gint64 fallback);

/* @name is in lower case. A header that is missing is empty. */
const char *exchange_get_header (Exchange *self, const char *name);

/* Adds a line to the head that exchange_begin() will write. */
void exchange_add_header (Exchange *self, const char *format, ...) G_GNUC_PRINTF (2, 3);

void exchange_log (Exchange *self, const char *event, const char *detail);

/* These three return FALSE once the client has gone. A negative length is left unstated. */
gboolean exchange_pause (Exchange *self, gint64 ms);
gboolean exchange_begin (Exchange *self, guint status, const char *content_type, gint64 length);
gboolean exchange_write (Exchange *self, gconstpointer data, gsize size);

void exchange_reply (Exchange *self, guint status, const char *content_type, const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Exchange, exchange_free)

void routes_serve (Exchange *exchange);

/* Routes with files of their own. @rest is what follows the route's prefix in the path. */
void serve_sign_in (Exchange *exchange, const char *rest);
void serve_token (Exchange *exchange, const char *rest);
void serve_harbours (Exchange *exchange, const char *rest);
void serve_chart (Exchange *exchange, const char *rest);
void serve_live (Exchange *exchange, const char *rest);

/* Returns whether the request has a token that is still good. If not, it has been answered. */
gboolean tokens_admit (Exchange *exchange);

#define N_HARBOURS 10000

char *harbour_dup_name (guint index);

char *catalog_search (const char *catalog, const char *query);
char *catalog_answer (const char *query);

GBytes *thumbnail_new_png (const char *name);
