/* SPDX-License-Identifier: MIT */

#include "plugins/wire/ferry-connection-private.h"

#include <sys/socket.h>
#include <unistd.h>

#include "plugins/wire/ferry-socket-private.h"

/* What one turn of the network loop reads or sends at most, and what a frame counts for beside its bytes. */
#define TURN_WEIGHT ((gsize) 32 * 1024)
#define FRAME_WEIGHT 512

/* Past this weight of unsent messages, a wary connection stops reading. */
#define MAX_BACKLOG ((gsize) 4 * 1024 * 1024)

/* A message on its way out or in. A large value is written or checked by a chore, during which nothing overtakes it. */
typedef struct
{
  FerryConnection *connection; /* (owned) while a chore has the parcel */
  FerryRunnable runnable;
  GBytes *frame;
  FerryMessage message; /* only the value of one that goes out, until that is in @file */
  int file;
  gsize weight;
  GError *error;
} Parcel;

/* Any thread sends straight to the socket while the outbox is empty. Otherwise it
 * adds to the outbox, from which only the network loop takes. */
struct _FerryConnection
{
  atomic_uint refs;
  FerryHandle *scope; /* (owned) */
  FerryWorker *worker;
  gboolean is_wary;
  const FerryConnectionFuncs *funcs;
  gpointer data;
  FerryRunnable flush;

  FerryLock lock;                 /* guards this group */
  FerryRegistration registration; /* only the network loop changes its descriptor, which is -1 unless open */
  GQueue outbox;                  /* (element-type Parcel) */
  gsize backlog;
  gboolean is_flush_posted;
  gboolean refuses_sends;

  /* The network loop's */
  GIOCondition condition; /* that is registered */
  gboolean is_sealing;    /* a chore has the parcel that comes before the outbox */
  gboolean is_checking;
  atomic_bool has_ended; /* which a check also reads */
};

static void flush (FerryConnection *self);

static FerryConnection *
ref (FerryConnection *self)
{
  ferry_refs_acquire (&self->refs);
  return self;
}

void
ferry_connection_unref (FerryConnection *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  ferry_handle_unref (self->scope);
  g_free (self);
}

static void
parcel_free (gpointer data)
{
  g_autofree Parcel *parcel = data;

  if (parcel->file >= 0)
    close (parcel->file);
  g_clear_pointer (&parcel->message.value, g_variant_unref);
  g_clear_error (&parcel->error);
  g_bytes_unref (parcel->frame);
}

/* Giving a large value's memory back takes too long for the network loop. */
static void
discard (gpointer data)
{
  Parcel *parcel = data;

  if (parcel->file >= 0 || parcel->message.value != NULL)
    ferry_hand_off (NULL, parcel_free, parcel);
  else
    parcel_free (parcel);
}

static void
refuse_sends (FerryConnection *self)
{
  GQueue dropped;

  ferry_lock (&self->lock);
  self->refuses_sends = TRUE;
  self->backlog = 0;
  dropped = self->outbox;
  g_queue_init (&self->outbox);
  ferry_unlock (&self->lock);

  g_queue_clear_full (&dropped, discard);
}

/* Takes @error. */
static void
end (FerryConnection *self,
     GError *error)
{
  gboolean had_ended = self->has_ended;

  ferry_connection_close (self);
  if (!had_ended)
    self->funcs->ended (error, self->data);
  else if (error != NULL)
    g_error_free (error);
}

static void
update_registration (FerryConnection *self)
{
  FerryPoller *poller = ferry_worker_get_poller (self->worker);
  GIOCondition condition = 0;
  GError *error = NULL;

  if (self->registration.fd < 0)
    return;

  ferry_lock (&self->lock);
  if (!self->is_checking && !(self->is_wary && self->backlog > MAX_BACKLOG))
    condition |= G_IO_IN;
  if (!self->is_sealing && self->outbox.length > 0)
    condition |= G_IO_OUT;
  ferry_unlock (&self->lock);

  /* A hang-up is reported whatever the condition is. */
  if (condition == 0)
    ferry_poller_deregister (poller, &self->registration);
  else if (condition != self->condition && !ferry_poller_register (poller, &self->registration, condition, &error))
    end (self, error);

  self->condition = condition;
}

static void
start_chore (FerryConnection *self,
             Parcel *parcel,
             GDestroyNotify func,
             void (*then) (FerryRunnable *runnable))
{
  parcel->connection = ref (self);
  parcel->runnable.run = then;
  ferry_hand_off (self->scope, func, parcel);
}

static void
end_chore (Parcel *parcel)
{
  ferry_loop_post (ferry_worker_get_loop (parcel->connection->worker), &parcel->runnable);
}

static void
seal (gpointer data)
{
  Parcel *parcel = data;

  parcel->file = ferry_sealed_file_new (parcel->message.value, &parcel->error);
  g_clear_pointer (&parcel->message.value, g_variant_unref);
  end_chore (parcel);
}

static void
on_sealed (FerryRunnable *runnable)
{
  Parcel *parcel = FERRY_CONTAINER_OF (runnable, Parcel, runnable);
  FerryConnection *self = parcel->connection;

  if (parcel->error != NULL)
    end (self, g_steal_pointer (&parcel->error));

  ferry_lock (&self->lock);
  self->is_sealing = FALSE;
  if (!self->refuses_sends)
    g_queue_push_head (&self->outbox, g_steal_pointer (&parcel));
  ferry_unlock (&self->lock);

  g_clear_pointer (&parcel, discard);
  flush (self);
  ferry_connection_unref (self);
}

static void
flush (FerryConnection *self)
{
  FerrySocketResult result = FERRY_SOCKET_DONE;

  for (gsize weight = 0; result == FERRY_SOCKET_DONE && weight < TURN_WEIGHT && self->registration.fd >= 0 && !self->is_sealing;)
    {
      Parcel *parcel;

      ferry_lock (&self->lock);
      parcel = g_queue_peek_head (&self->outbox);
      self->is_sealing = parcel != NULL && parcel->message.value != NULL;
      if (!self->is_sealing)
        result = parcel != NULL ? ferry_socket_send (self->registration.fd, parcel->frame, parcel->file) : FERRY_SOCKET_BUSY;
      if (result == FERRY_SOCKET_DONE)
        g_queue_pop_head (&self->outbox);
      if (result == FERRY_SOCKET_DONE && !self->is_sealing)
        self->backlog -= parcel->weight;
      ferry_unlock (&self->lock);

      if (parcel != NULL && self->is_sealing)
        {
          start_chore (self, parcel, seal, on_sealed);
        }
      else if (result == FERRY_SOCKET_DONE)
        {
          weight += parcel->weight;
          discard (parcel);
        }
    }

  if (result == FERRY_SOCKET_ENDED)
    ferry_connection_drain (self);
  else
    update_registration (self);
}

static void
run_flush (FerryRunnable *runnable)
{
  FerryConnection *self = FERRY_CONTAINER_OF (runnable, FerryConnection, flush);

  ferry_lock (&self->lock);
  self->is_flush_posted = FALSE;
  ferry_unlock (&self->lock);

  flush (self);
  ferry_connection_unref (self);
}

void
ferry_connection_send (FerryConnection *self,
                       FerryMessage message)
{
  g_autoptr (GVariant) value = message.value != NULL ? g_variant_ref_sink (message.value) : NULL;
  g_autoptr (GBytes) frame = ferry_message_encode (&message);
  gboolean is_large = ferry_value_is_large (value);
  gsize weight = FRAME_WEIGHT + (is_large ? g_variant_get_size (value) : g_bytes_get_size (frame));

  ferry_lock (&self->lock);

  /* The backlog also counts a parcel that a chore has. */
  if (!self->refuses_sends && (is_large || self->backlog > 0 || self->registration.fd < 0 ||
                               ferry_socket_send (self->registration.fd, frame, -1) != FERRY_SOCKET_DONE))
    {
      Parcel parcel = { .frame = g_steal_pointer (&frame), .message.value = is_large ? g_steal_pointer (&value) : NULL, .file = -1, .weight = weight };

      g_queue_push_tail (&self->outbox, g_memdup2 (&parcel, sizeof parcel));
      self->backlog += weight;

      if (!self->is_flush_posted)
        ferry_loop_post (ferry_worker_get_loop (self->worker), &ref (self)->flush);
      self->is_flush_posted = TRUE;
    }

  ferry_unlock (&self->lock);
}

static void
check (gpointer data)
{
  Parcel *parcel = data;
  g_autoptr (GBytes) contents = ferry_sealed_file_map (parcel->file, &parcel->error);

  parcel->file = -1;
  if (contents != NULL)
    ferry_message_decode (&parcel->message, parcel->frame, contents, &parcel->connection->has_ended, &parcel->error);
  end_chore (parcel);
}

static void
on_checked (FerryRunnable *runnable)
{
  Parcel *parcel = FERRY_CONTAINER_OF (runnable, Parcel, runnable);
  FerryConnection *self = parcel->connection;

  self->is_checking = FALSE;
  if (parcel->error != NULL || (!self->has_ended && !self->funcs->received (&parcel->message, self->data, &parcel->error)))
    end (self, g_steal_pointer (&parcel->error));

  discard (parcel);
  update_registration (self);
  ferry_connection_unref (self);
}

/* Returns the weight of what it has received, which is 0 for nothing. */
static gsize
receive (FerryConnection *self)
{
  g_autoptr (GBytes) frame = NULL;
  FerryMessage message = { 0 };
  GError *error = NULL;
  int file;
  FerrySocketResult result = ferry_socket_receive (self->registration.fd, FALSE, &frame, &file, &error);

  if (result == FERRY_SOCKET_BUSY)
    return 0;

  if (result == FERRY_SOCKET_DONE && file >= 0)
    {
      self->is_checking = TRUE;
      start_chore (self, g_memdup2 (&(Parcel){ .frame = g_steal_pointer (&frame), .file = file }, sizeof (Parcel)), check, on_checked);
      return 0;
    }

  if (result == FERRY_SOCKET_ENDED || !ferry_message_decode (&message, frame, NULL, NULL, &error) || !self->funcs->received (&message, self->data, &error))
    end (self, error);
  g_clear_pointer (&message.value, g_variant_unref);

  return self->has_ended ? 0 : FRAME_WEIGHT + g_bytes_get_size (frame);
}

static void
on_ready (FerryRegistration *registration,
          GIOCondition ready)
{
  FerryConnection *self = ref (FERRY_CONTAINER_OF (registration, FerryConnection, registration));
  gsize weight = (self->condition & G_IO_IN) != 0 && ready != G_IO_OUT ? 1 : 0;

  for (gsize total = 0; weight > 0 && total < TURN_WEIGHT; total += weight)
    weight = receive (self);

  flush (self);
  ferry_connection_unref (self);
}

FerryConnection *
ferry_connection_new (FerryHandle *scope,
                      FerryWorker *worker,
                      gboolean is_wary,
                      const FerryConnectionFuncs *funcs,
                      gpointer data)
{
  FerryConnection self = {
    1, ferry_handle_ref (scope), worker, is_wary, funcs, data, .flush.run = run_flush, .registration = { -1, on_ready }
  };

  return g_memdup2 (&self, sizeof self);
}

void
ferry_connection_open (FerryConnection *self,
                       int fd)
{
  ferry_lock (&self->lock);
  self->registration.fd = fd;
  ferry_unlock (&self->lock);

  flush (self);
}

void
ferry_connection_drain (FerryConnection *self)
{
  if (self->registration.fd < 0)
    return;

  shutdown (self->registration.fd, SHUT_RD);
  refuse_sends (self);
  update_registration (self);
}

void
ferry_connection_close (FerryConnection *self)
{
  int fd = self->registration.fd;

  self->has_ended = TRUE;
  refuse_sends (self);
  if (fd < 0)
    return;

  ferry_poller_deregister (ferry_worker_get_poller (self->worker), &self->registration);
  ferry_lock (&self->lock);
  self->registration.fd = -1;
  ferry_unlock (&self->lock);
  close (fd);
}
