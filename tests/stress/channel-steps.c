/* SPDX-License-Identifier: MIT */

/* The steps in which actors meet: channels, the semaphore and descriptors. */

#include "tests/stress/steps.h"

#include <sys/eventfd.h>
#include <unistd.h>

#define MAX_PRODUCERS 3
#define N_MESSAGES 6

/* One producer's messages, numbered from 0. The producer stops at its first failure. */
typedef struct
{
  FerrySender *sender;
  atomic_uint n_sent;
  guint n_received;
} Lane;

typedef struct
{
  atomic_uint refs;
  Lane lanes[MAX_PRODUCERS];
  gboolean saw_the_end;
  Entry *delivery;
} Traffic;

typedef struct
{
  Traffic *traffic;
  Lane *lane;
} Route;

static void
traffic_unref (Traffic *self)
{
  if (atomic_fetch_sub (&self->refs, 1) > 1)
    return;

  for (guint i = 0; i < MAX_PRODUCERS; i++)
    {
      g_assert_cmpuint (self->lanes[i].n_received, <=, self->lanes[i].n_sent);
      if (self->saw_the_end)
        g_assert_cmpuint (self->lanes[i].n_received, ==, self->lanes[i].n_sent);
    }

  g_free (self);
}

static gboolean
send_waiting (Actor *self,
              FerrySender *sender,
              Token *token,
              gint64 timeout_ms,
              GError **error)
{
  gboolean sent = timeout_ms == FERRY_FOREVER ? ferry_sender_send (sender, token, error)
                                              : ferry_sender_send_timeout (sender, token, timeout_ms, error);

  actor_check_resumed (self, *error);
  return sent;
}

static gboolean
send_somehow (Actor *self,
              FerrySender *sender,
              Token *token,
              GError **error)
{
  guint way = roll (self->dice, 4);
  FerrySlot *slot;

  if (way == 0 && ferry_sender_try_send (sender, token, NULL))
    return TRUE;
  if (way == 1 && send_waiting (self, sender, token, roll (self->dice, 2), error))
    return TRUE;

  g_clear_error (error);
  if (way != 2)
    return send_waiting (self, sender, token, FERRY_FOREVER, error);

  slot = ferry_sender_reserve (sender, error);
  actor_check_resumed (self, *error);
  if (slot == NULL)
    return FALSE;

  if (one_in (self->dice, 3))
    {
      ferry_slot_release (slot);
      return send_waiting (self, sender, token, FERRY_FOREVER, error);
    }

  ferry_slot_send (slot, token);
  return TRUE;
}

static void
produce (Actor *self)
{
  Lane *lane = ((Route *) self->prop)->lane;
  GError *error = NULL;

  for (guint i = 0; i < N_MESSAGES && error == NULL; i++)
    {
      Token *token = token_new (lane, i);

      if (send_somehow (self, lane->sender, token, &error))
        tally (&lane->n_sent);
      else
        token_free (token);
    }

  if (g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CLOSED) && actor_is_rough (self))
    g_clear_error (&error);
  actor_accept (self, &error);
}

static void
route_free (gpointer data)
{
  g_autofree Route *route = data;

  ferry_sender_unref (route->lane->sender);
  traffic_unref (route->traffic);
}

/* Takes @sender. */
static Traffic *
start_producers (Actor *self,
                 FerrySender *sender)
{
  guint n_producers = 1 + roll (self->dice, MAX_PRODUCERS);
  Traffic *traffic = g_new0 (Traffic, 1);

  traffic->refs = 1 + n_producers;
  for (guint i = 0; i < n_producers; i++)
    {
      Route route = { traffic, &traffic->lanes[i] };

      route.lane->sender = ferry_sender_ref (sender);
      ferry_future_unref (actor_spawn (self, actor_pick_area (self), produce, g_memdup2 (&route, sizeof route), route_free, NULL));
    }

  ferry_sender_unref (sender);
  return traffic;
}

static void
consume (gpointer item,
         gpointer data)
{
  Token *token = item;

  g_assert_cmpuint (token->number, ==, ((Lane *) token->maker)->n_received++);
  token_free (token);
}

static gboolean
receive_somehow (Actor *self,
                 FerryReceiver *receiver,
                 gpointer *item,
                 GError **error)
{
  guint way = roll (self->dice, 4);
  gboolean received;

  if (way == 0)
    {
      ferry_await (ferry_receiver_ready (receiver), NULL);
      received = ferry_receiver_try_recv (receiver, item, error);
    }
  else
    {
      received = ferry_receiver_recv_timeout (receiver, item, way == 1 ? roll (self->dice, 2) : FERRY_FOREVER, error);
      actor_check_resumed (self, *error);
    }

  if (received)
    return TRUE;

  if (!g_error_matches (*error, G_IO_ERROR, way == 0 ? G_IO_ERROR_WOULD_BLOCK : G_IO_ERROR_TIMED_OUT))
    return FALSE;

  g_clear_error (error);
  received = ferry_receiver_recv (receiver, item, error);
  actor_check_resumed (self, *error);
  return received;
}

static void
consume_at_home (gpointer item,
                 gpointer data)
{
  g_assert_true (ledger_is_at_home ());
  g_assert_false (area_is_closed_at_home (((Traffic *) data)->delivery->area));
  area_check_running (((Traffic *) data)->delivery->area);
  consume (item, NULL);
}

static void
end_delivery (gpointer data)
{
  entry_note_data_free (((Traffic *) data)->delivery);
  traffic_unref (data);
}

/* Takes @receiver. Returns whether the delivery came to the channel's end. */
static gboolean
deliver_traffic (Actor *self,
                 Traffic *traffic,
                 FerryReceiver *receiver)
{
  GError *error = NULL;
  FerryFuture *delivery;

  traffic->refs++;
  traffic->delivery = entry_new (actor_pick_area (self), TRUE);
  delivery = ferry_deliver_each (traffic->delivery->area->handle, receiver, consume_at_home, traffic, end_delivery);
  entry_submitted (traffic->delivery, delivery);
  ferry_await (delivery, &error);
  actor_check_resumed (self, error);
  return actor_accept (self, &error);
}

void
step_use_queue (Actor *self)
{
  g_autoptr (FerryReceiver) receiver = NULL;
  GError *error = NULL;
  FerrySender *sender;
  Traffic *traffic;
  gpointer item;

  ferry_channel_new (one_in (self->dice, 4) ? FERRY_CHANNEL_UNBOUNDED : 1 + roll (self->dice, 2), token_free, &sender, &receiver);
  traffic = start_producers (self, sender);

  if (one_in (self->dice, 3))
    {
      traffic->saw_the_end = deliver_traffic (self, traffic, g_steal_pointer (&receiver));
    }
  else
    {
      while (receive_somehow (self, receiver, &item, &error))
        {
          consume (item, NULL);
          if (actor_is_rough (self) && one_in (self->dice, 10))
            ferry_receiver_close (receiver);
        }

      traffic->saw_the_end = actor_accept (self, &error);
    }

  traffic_unref (traffic);
}

static gpointer
token_copy (gpointer token)
{
  return token_new (((Token *) token)->maker, ((Token *) token)->number);
}

/* Each message is either received, in order, or counted as missed. */
void
step_use_broadcast (Actor *self)
{
  g_autoptr (FerryReceiver) receiver = NULL;
  guint next_numbers[MAX_PRODUCERS] = { 0 };
  guint n_accounted_for = 0;
  GError *error = NULL;
  FerrySender *sender;
  Traffic *traffic;
  Token *token;

  ferry_channel_new_broadcast (2, token_copy, token_free, &sender, &receiver);
  traffic = start_producers (self, sender);

  for (;;)
    if (receive_somehow (self, receiver, (gpointer *) &token, &error))
      {
        guint *next_number = &next_numbers[(Lane *) token->maker - traffic->lanes];

        g_assert_cmpuint (token->number, >=, *next_number);
        *next_number = token->number + 1;
        n_accounted_for++;
        token_free (token);
      }
    else if (g_error_matches (error, FERRY_ERROR, FERRY_ERROR_LAGGED))
      {
        n_accounted_for += ferry_receiver_get_missed (receiver);
        g_clear_error (&error);
      }
    else
      {
        break;
      }

  if (actor_accept (self, &error))
    {
      for (guint i = 0; i < MAX_PRODUCERS; i++)
        n_accounted_for -= peek (&traffic->lanes[i].n_sent);
      g_assert_cmpuint (n_accounted_for, ==, 0);
    }

  traffic_unref (traffic);
}

void
step_hold_permits (Actor *self)
{
  guint count = 1 + roll (self->dice, N_PERMITS);
  GError *error = NULL;
  FerryPermit *permit = ferry_semaphore_acquire (self->world->semaphore, count, &error);

  actor_check_resumed (self, error);
  if (!actor_accept (self, &error))
    return;

  g_assert_cmpuint (atomic_fetch_add_explicit (&self->world->n_permits_held, count, memory_order_relaxed) + count, <=, N_PERMITS);
  ferry_await (ferry_sleep (self->area->handle, roll (self->dice, 3)), NULL);
  atomic_fetch_sub_explicit (&self->world->n_permits_held, count, memory_order_relaxed);
  ferry_permit_release (permit);

  /* Whoever has just been given them may be cancelled before it resumes. */
  if (actor_is_rough (self))
    step_close_shared_scope (self);
}

static void
raise_and_close (gpointer fd)
{
  eventfd_write (GPOINTER_TO_INT (fd), 1);
  close (GPOINTER_TO_INT (fd));
}

void
step_wait_for_descriptor (Actor *self)
{
  int fd = eventfd (0, EFD_CLOEXEC);
  FerryFuture *readable = ferry_wait_fd (actor_pick_area (self)->handle, fd, G_IO_IN);
  GError *error = NULL;
  gpointer condition;

  ferry_future_unref (actor_spawn (self, actor_pick_area (self), actor_play, GINT_TO_POINTER (fd), raise_and_close, NULL));
  condition = actor_wait (self, readable, &error);
  g_assert_true (!actor_accept (self, &error) || GPOINTER_TO_INT (condition) == G_IO_IN);
}
