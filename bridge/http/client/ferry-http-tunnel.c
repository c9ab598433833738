/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-tunnel-private.h"

struct _FerryHttpTunnel
{
  atomic_uint refs;
  FerryHttpOperation *operation; /* with a reference to its future */
  FerryHttpHeaders headers;
  FerryHttpOptions options;
  char *origin;

  /* Each is set once. Whichever of attaching and ending comes second tells the protocol of the end. */
  FerryLock lock;
  _Atomic (const FerryHttpTunnelFuncs *) funcs; /* stored after @data */
  gpointer data;
  gboolean has_ended;
  GError *error;
};

FerryHttpTunnel *
ferry_http_tunnel_new (FerryHttpOperation *operation,
                       const FerryHttpMessage *message)
{
  FerryHttpTunnel *self = g_new0 (FerryHttpTunnel, 1);

  atomic_init (&self->refs, 1);
  self->operation = operation;
  ferry_future_ref (operation->future);
  self->headers = ferry_http_message_list_headers (message);
  self->options = message->options;
  self->options.account = NULL;
  self->origin = g_strdup (message->url.origin);
  return self;
}

FerryHttpTunnel *
ferry_http_tunnel_ref (FerryHttpTunnel *self)
{
  ferry_refs_acquire (&self->refs);
  return self;
}

void
ferry_http_tunnel_unref (FerryHttpTunnel *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  ferry_future_unref (self->operation->future);
  ferry_http_headers_clear (&self->headers);
  g_free (self->origin);
  g_clear_error (&self->error);
  g_free (self);
}

void
ferry_http_tunnel_release (FerryHttpTunnel *self)
{
  if (self->funcs == NULL)
    ferry_future_cancel (self->operation->future);
  ferry_http_tunnel_unref (self);
}

const FerryHttpHeaders *
ferry_http_tunnel_get_headers (FerryHttpTunnel *self)
{
  return &self->headers;
}

const FerryHttpOptions *
ferry_http_tunnel_get_options (FerryHttpTunnel *self)
{
  return &self->options;
}

const char *
ferry_http_tunnel_get_origin (FerryHttpTunnel *self)
{
  return self->origin;
}

gboolean
ferry_http_tunnel_attach (FerryHttpTunnel *self,
                          const FerryHttpTunnelFuncs *funcs,
                          gpointer data)
{
  gboolean is_free, has_ended;

  ferry_lock (&self->lock);
  is_free = self->funcs == NULL;
  has_ended = self->has_ended;
  if (is_free)
    {
      self->data = data;
      self->funcs = funcs;
    }
  ferry_unlock (&self->lock);

  if (is_free && has_ended)
    funcs->end (data, self->error);
  else if (is_free)
    ferry_http_tunnel_resume (self);

  return is_free;
}

void
ferry_http_tunnel_end (FerryHttpTunnel *self,
                       const GError *error)
{
  const FerryHttpTunnelFuncs *funcs;

  ferry_lock (&self->lock);
  self->has_ended = TRUE;
  self->error = error != NULL ? g_error_copy (error) : NULL;
  funcs = self->funcs;
  ferry_unlock (&self->lock);

  if (funcs != NULL)
    funcs->end (self->data, error);
}

void
ferry_http_tunnel_resume (FerryHttpTunnel *self)
{
  ferry_http_operation_resume (self->operation);
}

/* A post would be run before the loop looks at its descriptors, and a timer after. */
void
ferry_http_tunnel_yield (FerryHttpTunnel *self)
{
  self->operation->can_resume = TRUE;
  ferry_http_operation_notify_at (self->operation, g_get_monotonic_time ());
}

FerryHttpFlow
ferry_http_tunnel_read (FerryHttpTunnel *self,
                        guint8 *room,
                        gsize *size)
{
  const FerryHttpTunnelFuncs *funcs = self->funcs;

  return funcs != NULL ? funcs->read (self->data, room, size) : FERRY_HTTP_FLOW_PAUSE;
}

FerryHttpFlow
ferry_http_tunnel_write (FerryHttpTunnel *self,
                         const guint8 *bytes,
                         gsize size)
{
  const FerryHttpTunnelFuncs *funcs = self->funcs;

  return funcs != NULL ? funcs->write (self->data, bytes, size) : FERRY_HTTP_FLOW_PAUSE;
}

gboolean
ferry_http_tunnel_poll (FerryHttpTunnel *self,
                        gint64 now,
                        gint64 *deadline,
                        GError **error)
{
  const FerryHttpTunnelFuncs *funcs = self->funcs;

  *deadline = FERRY_NEVER;
  if (funcs != NULL && !funcs->poll (self->data, now, deadline, error))
    return FALSE;

  /* This keeps the timer of a yield. */
  if (self->operation->can_resume)
    *deadline = now;

  return TRUE;
}

void
ferry_http_tunnel_leave (FerryHttpTunnel *self)
{
  const FerryHttpTunnelFuncs *funcs = self->funcs;

  if (funcs != NULL)
    funcs->leave (self->data);
}
