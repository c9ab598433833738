/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-event-parser-private.h"
#include "runtime/ferry-runtime-private.h"

/**
 * FerryHttpEvent:
 *
 * A server-sent event. It never changes, so any thread may use it. Its strings
 * are valid UTF-8: any other byte, and a NUL, has become U+FFFD.
 *
 * Since: 0.1
 */
struct _FerryHttpEvent
{
  atomic_uint refs;
  char *name;
  char *data;
  char *id;
  gint64 retry;
};

G_DEFINE_BOXED_TYPE (FerryHttpEvent, ferry_http_event, ferry_http_event_ref, ferry_http_event_unref)

FerryHttpEvent *
ferry_http_event_new (char *name,
                      char *data,
                      char *id,
                      gint64 retry)
{
  FerryHttpEvent *self = g_new (FerryHttpEvent, 1);

  atomic_init (&self->refs, 1);
  self->name = name;
  self->data = data;
  self->id = id;
  self->retry = retry;
  return self;
}

/**
 * ferry_http_event_ref:
 * @self: an event
 *
 * Adds a reference, from any thread.
 *
 * Returns: (transfer full): @self
 * Since: 0.1
 */
FerryHttpEvent *
ferry_http_event_ref (FerryHttpEvent *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  ferry_refs_acquire (&self->refs);
  return self;
}

/**
 * ferry_http_event_unref:
 * @self: (transfer full): an event
 *
 * Drops a reference, from any thread.
 *
 * Since: 0.1
 */
void
ferry_http_event_unref (FerryHttpEvent *self)
{
  g_return_if_fail (self != NULL);

  if (!ferry_refs_release (&self->refs))
    return;

  g_free (self->name);
  g_free (self->data);
  g_free (self->id);
  g_free (self);
}

/**
 * ferry_http_event_get_name:
 * @self: an event
 *
 * Gets the event's type, from any thread.
 *
 * Returns: (transfer none): its `event` field, or else `message`
 * Since: 0.1
 */
const char *
ferry_http_event_get_name (FerryHttpEvent *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return self->name;
}

/**
 * ferry_http_event_get_data:
 * @self: an event
 *
 * Gets the event's payload, from any thread.
 *
 * Returns: (transfer none): its `data` fields, joined by line feeds
 * Since: 0.1
 */
const char *
ferry_http_event_get_data (FerryHttpEvent *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return self->data;
}

/**
 * ferry_http_event_get_id:
 * @self: an event
 *
 * Gets what to send as `Last-Event-ID` to resume after this event, from any thread.
 *
 * Returns: (transfer none): the stream's latest `id` field, or an empty string
 * Since: 0.1
 */
const char *
ferry_http_event_get_id (FerryHttpEvent *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return self->id;
}

/**
 * ferry_http_event_get_retry:
 * @self: an event
 *
 * Gets how long the server asks a client to wait before it reconnects, from any thread.
 *
 * Returns: the stream's latest `retry` field in milliseconds, or -1
 * Since: 0.1
 */
gint64
ferry_http_event_get_retry (FerryHttpEvent *self)
{
  g_return_val_if_fail (self != NULL, -1);

  return self->retry;
}
