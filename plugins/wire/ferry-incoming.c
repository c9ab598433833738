/* SPDX-License-Identifier: MIT */

/* The callee's half of a call from the other process. */

#include "plugins/wire/ferry-peer-struct.h"

/* The unanswered calls of a plugin may hold this much in the app, each its arguments and a little more. */
#define MAX_WEIGHT FERRY_MAX_VALUE_SIZE
#define CALL_WEIGHT 1024

/* It moves in advance(), on whichever thread has news for it, so that a hook's own thread sends its answer.
 * The network loop never does, since a hook's values may be large, or have a user's destroy notify. */
typedef struct
{
  FerryCallObserver observer;
  atomic_uint refs; /* of the peer's table, of each waiter that is linked, and of whoever calls advance() */
  FerryPeer *peer;  /* (owned) */
  guint32 id;
  gsize weight;
  FerryFuture *call;       /* (owned) */
  FerryReceiver *partials; /* (owned) (nullable) */
  FerryWaiter answered;
  FerryWaiter readable;

  atomic_uint n_advances; /* whoever raises it from 0 takes the steps of all */
  atomic_bool is_polling; /* @readable is linked, or is about to be called */
  atomic_int credit;
  atomic_bool discards_partials;
  _Atomic guint32 awaited_id;
  _Atomic (GError *) failure; /* set once: why the call was cancelled from this side */
  gboolean partials_ended;
  gboolean has_replied;
} Incoming;

static _Thread_local GVariant *checked_args;

gboolean
ferry_incoming_has_checked (GVariant *args)
{
  return args == checked_args;
}

static Incoming *
ref (Incoming *self)
{
  ferry_refs_acquire (&self->refs);
  return self;
}

static void
destroy (gpointer data)
{
  g_autofree Incoming *self = data;

  g_clear_pointer (&self->partials, ferry_receiver_unref);
  ferry_future_unref (self->call);
  ferry_peer_unref (self->peer);
  if (self->failure != NULL)
    g_error_free (self->failure);
}

/* By now the channel is empty and the answer has been taken, so any thread may. */
static void
unref (Incoming *self)
{
  if (ferry_refs_release (&self->refs))
    destroy (self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Incoming, unref)

static void
send_message (Incoming *self,
              FerryMessageKind kind,
              guint32 number,
              GVariant *value)
{
  ferry_connection_send (self->peer->connection, (FerryMessage){ kind, self->id, number, NULL, value });
}

/* Takes @error. */
static void
fail (Incoming *self,
      GError *error)
{
  if (!atomic_compare_exchange_strong (&self->failure, &(GError *){ NULL }, error))
    g_error_free (error);

  ferry_future_cancel (self->call);
}

static void
send_partial (Incoming *self,
              GVariant *item)
{
  g_autoptr (GVariant) partial = g_variant_take_ref (item);
  g_autoptr (GVariant) prepared = NULL;
  GError *error = NULL;

  if (self->discards_partials)
    return;

  prepared = ferry_message_prepare_value (partial);
  if (ferry_message_check_size (NULL, prepared, &error))
    {
      self->credit -= ferry_partial_get_cost (prepared);
      send_message (self, FERRY_MESSAGE_PARTIAL, 0, prepared);
    }
  else
    {
      self->discards_partials = TRUE;
      fail (self, error);
    }
}

static void
send_partials (Incoming *self)
{
  while (!self->partials_ended && !self->is_polling && (self->credit > 0 || self->discards_partials))
    {
      gpointer item = NULL;

      ref (self)->is_polling = TRUE;
      if (ferry_receiver_poll (self->partials, &item, 1, &self->readable, &self->partials_ended) == 0 && !self->partials_ended)
        return;

      self->is_polling = FALSE;
      atomic_fetch_sub (&self->refs, 1);
      if (item != NULL)
        send_partial (self, item);
    }
}

static void
reply (Incoming *self)
{
  FerryPeer *peer = self->peer;
  g_autoptr (GError) error = NULL;
  g_autoptr (GVariant) answer = ferry_future_take (self->call, &error);
  g_autoptr (GVariant) prepared = answer != NULL ? ferry_message_prepare_value (answer) : NULL;
  const GError *failure = self->failure;

  self->has_replied = TRUE;

  /* First, since the caller may use the id again. */
  ferry_lock (&peer->lock);
  g_hash_table_remove (peer->incoming, GUINT_TO_POINTER (self->id));
  peer->incoming_weight -= self->weight;
  ferry_unlock (&peer->lock);
  atomic_fetch_sub (&self->refs, 1);

  if (failure == NULL && prepared != NULL && ferry_message_check_size (NULL, prepared, &error))
    send_message (self, FERRY_MESSAGE_ANSWER, 0, prepared);
  else
    ferry_connection_send (peer->connection, ferry_message_for_error (FERRY_MESSAGE_ERROR, self->id, failure != NULL ? failure : error));
}

/* Takes a reference. */
static void
advance (gpointer data)
{
  g_autoptr (Incoming) self = data;

  if (atomic_fetch_add (&self->n_advances, 1) > 0)
    return;

  do
    {
      send_partials (self);
      if (self->partials_ended && !self->has_replied && ferry_future_is_done (self->call))
        reply (self);
    }
  while (atomic_fetch_sub (&self->n_advances, 1) > 1);
}

static void
on_answered (FerryWaiter *waiter)
{
  advance (FERRY_CONTAINER_OF (waiter, Incoming, answered));
}

static void
on_readable (FerryWaiter *waiter)
{
  Incoming *self = FERRY_CONTAINER_OF (waiter, Incoming, readable);

  self->is_polling = FALSE;
  advance (self);
}

static void
on_deferred (FerryCallObserver *observer)
{
  send_message ((Incoming *) observer, FERRY_MESSAGE_DEFERRED, 0, NULL);
}

static void
on_awaits (FerryCallObserver *observer,
           FerryFuture *work)
{
  Incoming *self = (Incoming *) observer;
  guint32 id = ferry_outgoing_get_id (work);

  if (atomic_exchange (&self->awaited_id, id) != id)
    send_message (self, FERRY_MESSAGE_AWAITS, id, NULL);
}

static Incoming *
find (FerryPeer *peer,
      guint32 id)
{
  Incoming *self;

  ferry_lock (&peer->lock);
  self = g_hash_table_lookup (peer->incoming, GUINT_TO_POINTER (id));
  if (self != NULL)
    ref (self);
  ferry_unlock (&peer->lock);

  return self;
}

/* Returns whether the peer's calls leave room for @self. */
static gboolean
add_to_peer (Incoming *self)
{
  FerryPeer *peer = self->peer;
  gboolean has_room;

  ferry_lock (&peer->lock);
  has_room = !peer->is_plugin || peer->incoming_weight < MAX_WEIGHT;
  if (has_room)
    {
      g_hash_table_insert (peer->incoming, GUINT_TO_POINTER (self->id), self);
      peer->incoming_weight += self->weight;
    }
  ferry_unlock (&peer->lock);

  return has_room;
}

static gboolean
start (FerryPeer *peer,
       const FerryMessage *message,
       GError **error)
{
  const char *slash = strchr (message->name, '/');
  g_autofree char *target = slash != NULL ? g_strndup (message->name, slash - message->name) : NULL;
  g_autoptr (FerrySender) sender = NULL;
  gboolean is_done;
  Incoming *self;

  if (target == NULL || message->id == 0 || message->number > FERRY_MAX_PARTIALS_CAPACITY)
    return ferry_message_reject (error, "a call is malformed");

  self = g_new (Incoming, 1);
  *self = (Incoming){
    { on_deferred, on_awaits }, 1, peer, message->id, CALL_WEIGHT + g_variant_get_size (message->value), .readable.func = on_readable, .n_advances = 1, .credit = FERRY_PARTIALS_WINDOW, .partials_ended = message->number == 0
  };

  if (!add_to_peer (self))
    {
      g_autoptr (GError) full = g_error_new_literal (G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK, "The plugin's unanswered calls hold 256 MiB of its host");

      ferry_connection_send (peer->connection, ferry_message_for_error (FERRY_MESSAGE_ERROR, message->id, full));
      g_free (self);
      return TRUE;
    }

  ferry_peer_ref (peer);
  if (message->number > 0)
    ferry_channel_new (message->number, (GDestroyNotify) g_variant_unref, &sender, &self->partials);

  /* The channel is empty, so this only begins to watch it. */
  send_partials (self);
  checked_args = message->value;
  self->call = peer->funcs->start_call (&(FerryPeerCall){ target, slash + 1, message->value, sender, &self->observer }, peer->data);
  checked_args = NULL;

  is_done = !ferry_future_observe (ref (self)->call, &self->answered, on_answered);
  if (!is_done)
    ref (self);

  /* Until now no other thread could move it. */
  if (atomic_exchange (&self->n_advances, 0) > 1 || is_done)
    ferry_hand_off (NULL, advance, self);
  else
    unref (self);

  return TRUE;
}

static void
discard_partials (Incoming *self)
{
  if (self->partials == NULL)
    return;

  self->discards_partials = TRUE;
  ferry_receiver_close (self->partials);
  ferry_hand_off (NULL, advance, ref (self));
}

static void
cancel (Incoming *self)
{
  ferry_future_cancel (self->call);
  discard_partials (self);
}

gboolean
ferry_incoming_receive (FerryPeer *peer,
                        const FerryMessage *message,
                        GError **error)
{
  g_autoptr (Incoming) self = find (peer, message->id);

  if (message->kind == FERRY_MESSAGE_CALL)
    return self == NULL ? start (peer, message, error) : ferry_message_reject (error, "two calls have one id");

  /* The message has crossed the reply. */
  if (self == NULL)
    return TRUE;

  if (message->kind == FERRY_MESSAGE_CANCEL)
    cancel (self);
  else if (message->kind == FERRY_MESSAGE_ENOUGH)
    discard_partials (self);
  else if (message->number == 0 || message->number > (guint32) (FERRY_PARTIALS_WINDOW - self->credit))
    return ferry_message_reject (error, "partial answers are credited that were never sent");
  else if (atomic_fetch_add (&self->credit, (int) message->number) <= 0)
    ferry_hand_off (NULL, advance, ref (self));

  return TRUE;
}

void
ferry_incoming_note_awaited (FerryPeer *peer,
                             guint32 id,
                             FerryFuture *caller)
{
  g_autoptr (Incoming) self = find (peer, id);
  GError *error = NULL;

  if (!ferry_call_set_awaited (caller, self != NULL ? self->call : NULL, &error) && self != NULL)
    fail (self, error);
}

void
ferry_incoming_cancel_all (FerryPeer *peer)
{
  g_autolist (Incoming) calls = NULL;

  ferry_lock (&peer->lock);
  calls = g_hash_table_get_values (peer->incoming);
  g_list_foreach (calls, (GFunc) ref, NULL);
  ferry_unlock (&peer->lock);

  g_list_foreach (calls, (GFunc) cancel, NULL);
}
