/* SPDX-License-Identifier: MIT */

#include "plugins/wire/ferry-peer-struct.h"

static gboolean
on_received (const FerryMessage *message,
             gpointer data,
             GError **error)
{
  FerryPeer *self = data;

  if (message->kind >= FERRY_MESSAGE_CALL && message->kind <= FERRY_MESSAGE_ENOUGH)
    return ferry_incoming_receive (self, message, error);

  if (message->kind >= FERRY_MESSAGE_PARTIAL && message->kind <= FERRY_MESSAGE_ERROR)
    return ferry_outgoing_receive (self, message, error);

  return self->funcs->connection.received (message, self->data, error);
}

static void
on_ended (GError *error,
          gpointer data)
{
  FerryPeer *self = data;

  self->funcs->connection.ended (error, self->data);
}

FerryPeer *
ferry_peer_new (FerryHandle *scope,
                FerryWorker *worker,
                gboolean is_plugin,
                const FerryPeerFuncs *funcs,
                gpointer data)
{
  static const FerryConnectionFuncs connection_funcs = { on_received, on_ended };
  FerryPeer *self = g_new (FerryPeer, 1);

  *self = (FerryPeer){
    .refs = 1,
    .connection = ferry_connection_new (scope, worker, is_plugin, &connection_funcs, self),
    .is_plugin = is_plugin,
    .funcs = funcs,
    .data = data,
    .outgoing = g_hash_table_new (NULL, NULL),
    .is_ready = !is_plugin,
    .incoming = g_hash_table_new (NULL, NULL),
  };
  ferry_list_init (&self->held);
  ferry_list_init (&self->cancelled);

  return self;
}

FerryPeer *
ferry_peer_ref (FerryPeer *self)
{
  ferry_refs_acquire (&self->refs);

  return self;
}

void
ferry_peer_unref (FerryPeer *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  ferry_connection_unref (self->connection);
  g_hash_table_unref (self->outgoing);
  g_hash_table_unref (self->incoming);
  g_free (self);
}

FerryConnection *
ferry_peer_get_connection (FerryPeer *self)
{
  return self->connection;
}

gboolean
ferry_peer_has_answered (FerryPeer *self)
{
  return self->has_answered;
}

GError *
ferry_peer_decode_error (FerryPeer *self,
                         const FerryMessage *message)
{
  guint unlimited = 0;

  return ferry_message_to_error (message, self->is_plugin ? &self->n_error_domains : &unlimited);
}

void
ferry_peer_close (FerryPeer *self,
                  const GError *error,
                  const char *culprit)
{
  ferry_lock (&self->lock);
  self->is_closed = TRUE;
  ferry_unlock (&self->lock);

  ferry_connection_close (self->connection);
  ferry_incoming_cancel_all (self);
  ferry_outgoing_fail_all (self, error, culprit);
}
