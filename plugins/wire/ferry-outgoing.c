/* SPDX-License-Identifier: MIT */

/* The caller's half of a call to the other process. */

#include "plugins/wire/ferry-peer-struct.h"

#include "runtime/task/ferry-task.h"

/* The work of a forwarded hook.
 *
 *  1. Its submission and its cancellation each try to claim it.
 *  2. A submission sets @peer and then looks for a cancellation, which does the reverse.
 *  3. Whoever takes it out of the peer's table concludes it. Once it has been sent, that is the network loop. */
typedef struct
{
  FerryFuture *future;
  FerryForwardedCall call; /* borrowed until it ends */
  GVariant *normal_args;   /* (owned) (nullable) stands in for arguments that are not in normal form */
  char *name;              /* "target/hook" */
  FerryChoosePeerFunc choose;
  gpointer choose_data;
  GVariant *answer;
  GError *error;
  atomic_bool is_concluded;

  _Atomic (FerryPeer *) peer; /* (owned) */
  _Atomic guint32 id;
  FerryLink link;      /* under the peer's lock: in its held or its cancelled calls */
  gint64 cancelled_at; /* likewise */

  /* Partial answers wait in a channel, from which a task passes them on at the caller's pace. */
  FerrySender *arrivals;
  FerryFuture *relay;
  FerryWaiter relay_ended;
  FerryFuture *unread; /* done when the caller wants no more */
  FerryWaiter became_unread;
  atomic_int owed; /* the cost of the arrivals that have not been credited */
} Outgoing;

typedef struct
{
  Outgoing *call; /* which waits for the task */
  FerryReceiver *arrivals;
} Relay;

#define OUTGOING(member) FERRY_CONTAINER_OF (member, Outgoing, link)

static void
tell (Outgoing *self,
      FerryMessageKind kind,
      guint32 number)
{
  ferry_connection_send (ferry_peer_get_connection (self->peer), (FerryMessage){ kind, self->id, number });
}

static const char *
get_hook (Outgoing *self)
{
  return strchr (self->name, '/') + 1;
}

static void
on_relay_ended (FerryWaiter *waiter)
{
  Outgoing *self = FERRY_CONTAINER_OF (waiter, Outgoing, relay_ended);
  g_autoptr (GError) error = NULL;

  /* A relay that found no stack has lost partial answers. */
  ferry_future_take (self->relay, &error);
  if (self->error == NULL && g_error_matches (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES))
    self->error = g_steal_pointer (&error);

  ferry_future_finish (self->future, self->answer, self->error);
}

/* Takes @answer and @error. The call ends after its last partial answer. */
static void
conclude (Outgoing *self,
          GVariant *answer,
          GError *error)
{
  self->answer = answer;
  self->error = error;
  self->is_concluded = TRUE;
  g_clear_pointer (&self->arrivals, ferry_sender_unref);

  if (self->relay == NULL)
    {
      ferry_future_finish (self->future, answer, error);
      return;
    }

  /* At most a window is left, and the outcome must not wait for a reader. */
  ferry_sender_lift_bound (self->call.sender);
  if (!ferry_future_observe (self->relay, &self->relay_ended, on_relay_ended))
    on_relay_ended (&self->relay_ended);
}

static gpointer
relay_partials (gpointer data,
                GError **error)
{
  Relay *relay = data;
  Outgoing *self = relay->call;
  gpointer partial;
  int passed = 0;

  while (ferry_receiver_recv (relay->arrivals, &partial, error))
    {
      passed += ferry_partial_get_cost (partial);
      if (!ferry_sender_send (self->call.sender, partial, error))
        {
          g_variant_unref (partial);
          break;
        }

      if (passed >= FERRY_PARTIALS_WINDOW / 2)
        {
          self->owed -= passed;
          tell (self, FERRY_MESSAGE_CREDIT, passed);
          passed = 0;
        }
    }

  return NULL;
}

static void
relay_free (gpointer data)
{
  g_autofree Relay *relay = data;

  ferry_receiver_unref (relay->arrivals);
  ferry_sender_close_receiver (relay->call->call.sender);
}

static void
start_relay (Outgoing *self)
{
  Relay *relay = g_new (Relay, 1);

  relay->call = self;
  ferry_channel_new (FERRY_CHANNEL_UNBOUNDED, (GDestroyNotify) g_variant_unref, &self->arrivals, &relay->arrivals);
  self->unread = ferry_sender_closed (self->call.sender);
  self->relay = ferry_spawn (self->call.scope, relay_partials, relay, relay_free, NULL);
  ferry_future_set_name (self->relay, "partial answers");
}

static void
on_unread (FerryWaiter *waiter)
{
  Outgoing *self = FERRY_CONTAINER_OF (waiter, Outgoing, became_unread);

  if (!self->is_concluded)
    tell (self, FERRY_MESSAGE_ENOUGH, 0);
  ferry_future_unref (self->future);
}

/* With the peer's lock held. */
static void
send_call (Outgoing *self)
{
  FerryPeer *peer = self->peer;
  gsize capacity = self->unread != NULL && !ferry_future_is_done (self->unread) ? ferry_sender_get_capacity (self->call.sender) : 0;

  ferry_connection_send (peer->connection, (FerryMessage){ FERRY_MESSAGE_CALL, self->id, MIN (capacity, FERRY_MAX_PARTIALS_CAPACITY),
                                                           self->name, self->call.args });

  if (capacity > 0)
    {
      ferry_future_ref (self->future);
      if (!ferry_future_observe (self->unread, &self->became_unread, on_unread))
        on_unread (&self->became_unread);
    }

  if (peer->funcs->sent_call != NULL)
    peer->funcs->sent_call (peer->data);
}

/* Returns FALSE if @peer has closed. */
static gboolean
submit_to (Outgoing *self,
           FerryPeer *peer)
{
  gboolean is_cancelled;
  guint32 id;

  ferry_lock (&peer->lock);
  if (peer->is_closed)
    {
      ferry_unlock (&peer->lock);
      return FALSE;
    }

  do
    id = ++peer->last_id;
  while (id == 0 || g_hash_table_contains (peer->outgoing, GUINT_TO_POINTER (id)));

  self->id = id;
  self->peer = ferry_peer_ref (peer);
  is_cancelled = ferry_future_is_cancelled (self->future);
  if (!is_cancelled)
    {
      g_hash_table_insert (peer->outgoing, GUINT_TO_POINTER (id), self);
      if (peer->is_ready)
        send_call (self);
      else
        ferry_list_append (&peer->held, &self->link);
    }
  ferry_unlock (&peer->lock);

  if (is_cancelled)
    conclude (self, NULL, ferry_future_new_cancelled_error (self->future));

  return TRUE;
}

static void
outgoing_submit (FerryFuture *future)
{
  Outgoing *self = ferry_future_get_private (future);
  GError *error = NULL;

  if (!ferry_future_claim (future))
    return;

  if (self->call.sender != NULL)
    start_relay (self);

  while (ferry_message_check_size (self->name, self->call.args, &error))
    {
      g_autoptr (FerryPeer) peer = self->choose (get_hook (self), self->choose_data, &error);

      if (peer == NULL)
        break;
      if (submit_to (self, peer))
        return;
    }

  conclude (self, NULL, error);
}

/* With the peer's lock held. */
static void
remove_from_peer (Outgoing *self)
{
  FerryPeer *peer = self->peer;

  g_hash_table_remove (peer->outgoing, GUINT_TO_POINTER (self->id));
  ferry_link_try_remove (&self->link);
}

static void
outgoing_cancel (FerryFuture *future)
{
  Outgoing *self = ferry_future_get_private (future);
  gboolean is_unsent = ferry_future_claim (future);
  FerryPeer *peer = self->peer;

  if (peer != NULL)
    {
      ferry_lock (&peer->lock);
      if (g_hash_table_lookup (peer->outgoing, GUINT_TO_POINTER (self->id)) == self)
        {
          is_unsent = !peer->is_ready;
          if (is_unsent)
            {
              remove_from_peer (self);
            }
          else
            {
              self->cancelled_at = g_get_monotonic_time ();
              ferry_list_append (&peer->cancelled, &self->link);
              tell (self, FERRY_MESSAGE_CANCEL, 0);
            }
        }
      ferry_unlock (&peer->lock);
    }

  if (is_unsent)
    conclude (self, NULL, ferry_future_new_cancelled_error (future));
}

static void
outgoing_finalize (FerryFuture *future)
{
  Outgoing *self = ferry_future_get_private (future);

  g_clear_pointer (&self->normal_args, g_variant_unref);
  g_clear_pointer (&self->relay, ferry_future_unref);
  g_clear_pointer (&self->unread, ferry_future_unref);
  if (self->peer != NULL)
    ferry_peer_unref (self->peer);
  g_free (self->name);
}

static const FerryFutureClass outgoing_class = {
  .kind = "call of another process",
  .size = sizeof (Outgoing),
  .cancel = outgoing_cancel,
  .finalize = outgoing_finalize,
  .is_internal = TRUE,
  .submit = outgoing_submit,
};

FerryFuture *
ferry_peer_new_call (const FerryForwardedCall *call,
                     const char *target,
                     FerryChoosePeerFunc choose,
                     gpointer data)
{
  FerryFuture *future = ferry_work_new (&outgoing_class, call->scope, NULL, NULL, NULL, (GDestroyNotify) g_variant_unref);
  Outgoing *self = ferry_future_get_private (future);
  g_autoptr (GVariant) args = ferry_incoming_has_checked (call->args) ? g_variant_ref (call->args) : ferry_message_prepare_value (call->args);
  g_autofree char *hook = g_utf8_make_valid (call->hook, -1);

  self->future = future;
  self->call = *call;
  if (args != call->args)
    self->call.args = self->normal_args = g_steal_pointer (&args);
  self->name = g_strconcat (target, "/", hook, NULL);
  self->choose = choose;
  self->choose_data = data;

  return future;
}

guint32
ferry_outgoing_get_id (FerryFuture *work)
{
  return work != NULL && ferry_future_get_class (work) == &outgoing_class ? ((Outgoing *) ferry_future_get_private (work))->id : 0;
}

void
ferry_peer_set_ready (FerryPeer *self)
{
  ferry_lock (&self->lock);
  self->is_ready = TRUE;
  FERRY_LIST_FOREACH (link, &self->held)
    {
      ferry_link_remove (link);
      send_call (OUTGOING (link));
    }
  ferry_unlock (&self->lock);
}

gboolean
ferry_peer_has_calls (FerryPeer *self,
                      gint64 *cancelled_at)
{
  gboolean has_calls;

  ferry_lock (&self->lock);
  has_calls = g_hash_table_size (self->outgoing) > 0;
  *cancelled_at = ferry_list_is_empty (&self->cancelled) ? FERRY_NEVER : OUTGOING (ferry_list_first (&self->cancelled))->cancelled_at;
  ferry_unlock (&self->lock);

  return has_calls;
}

char *
ferry_peer_dup_first_cancelled_hook (FerryPeer *self)
{
  char *hook;

  ferry_lock (&self->lock);
  hook = ferry_list_is_empty (&self->cancelled) ? NULL : g_strdup (get_hook (OUTGOING (ferry_list_first (&self->cancelled))));
  ferry_unlock (&self->lock);

  return hook;
}

static gboolean
take_partial (Outgoing *self,
              GVariant *partial,
              GError **error)
{
  if (self->arrivals == NULL || atomic_fetch_add (&self->owed, ferry_partial_get_cost (partial)) >= FERRY_PARTIALS_WINDOW)
    return ferry_message_reject (error, "a partial answer came with no room for it");

  if (!ferry_sender_try_send (self->arrivals, g_variant_ref (partial), NULL))
    g_variant_unref (partial);

  return TRUE;
}

gboolean
ferry_outgoing_receive (FerryPeer *peer,
                        const FerryMessage *message,
                        GError **error)
{
  gboolean is_last = message->kind == FERRY_MESSAGE_ANSWER || message->kind == FERRY_MESSAGE_ERROR;
  Outgoing *self;

  ferry_lock (&peer->lock);
  self = peer->is_ready ? g_hash_table_lookup (peer->outgoing, GUINT_TO_POINTER (message->id)) : NULL;
  if (self != NULL && is_last)
    remove_from_peer (self);
  ferry_unlock (&peer->lock);

  if (self == NULL)
    return ferry_message_reject (error, "a reply belongs to no call");

  if (message->kind == FERRY_MESSAGE_PARTIAL)
    return take_partial (self, message->value, error);

  if (message->kind == FERRY_MESSAGE_DEFERRED)
    ferry_call_leave_queue (self->call.future);
  else if (message->kind == FERRY_MESSAGE_AWAITS)
    ferry_incoming_note_awaited (peer, message->number, self->call.future);
  else if (message->kind == FERRY_MESSAGE_ANSWER)
    conclude (self, g_variant_ref (message->value), NULL);
  else
    conclude (self, NULL, ferry_peer_decode_error (peer, message));

  peer->has_answered |= message->kind == FERRY_MESSAGE_ANSWER;

  return TRUE;
}

void
ferry_outgoing_fail_all (FerryPeer *peer,
                         const GError *error,
                         const char *culprit)
{
  g_autoptr (GList) calls = NULL;

  ferry_lock (&peer->lock);
  calls = g_hash_table_get_values (peer->outgoing);
  g_list_foreach (calls, (GFunc) remove_from_peer, NULL);
  ferry_unlock (&peer->lock);

  for (GList *link = calls; link != NULL; link = link->next)
    {
      Outgoing *self = link->data;
      GError *own = ferry_future_is_cancelled (self->future) ? g_error_new_literal (G_IO_ERROR, G_IO_ERROR_CANCELLED, error->message)
                                                             : g_error_copy (error);

      if (g_strcmp0 (get_hook (self), culprit) != 0)
        g_prefix_error (&own, _ ("Hook “%s” gave no answer: "), get_hook (self));
      conclude (self, NULL, own);
    }
}
