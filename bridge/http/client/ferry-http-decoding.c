/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-decoding-private.h"

#include "bridge/http/body/ferry-http-buffer-private.h"

#define MAX_BACKLOG ((gsize) 4 * 1024 * 1024)

/* Enough that most replies need no chore, and under a millisecond in all. */
#define N_STEPS_ON_LOOP 8

/* The chore's while there is one, and otherwise the loop's. A chore may outlast the transfer, so it has a reference. */
typedef struct
{
  FerryHttpDecoder *decoder;
  FerryHttpBuffer buffer;
  GBytes *batch; /* (nullable) holds @input */
  const guint8 *input;
  gsize n_input;
  GError *error;
} Work;

struct _FerryHttpDecoding
{
  FerryHttpOperation *operation;
  Work *work;
  FerryFuture *chore;  /* (nullable) */
  GByteArray *backlog; /* (nullable) what has come since the batch was taken */
  gboolean has_refused;
  guint n_steps_on_loop;
};

static void
work_clear (gpointer data)
{
  Work *work = data;

  ferry_http_decoder_free (work->decoder);
  ferry_http_buffer_clear (&work->buffer);
  g_clear_pointer (&work->batch, g_bytes_unref);
  g_clear_error (&work->error);
}

static void
work_release (gpointer work)
{
  g_atomic_rc_box_release_full (work, work_clear);
}

static gboolean
can_step (Work *work)
{
  return work->error == NULL && (work->n_input > 0 || ferry_http_decoder_has_output (work->decoder));
}

static void
step (Work *work)
{
  ferry_http_buffer_decode_step (&work->buffer, work->decoder, &work->input, &work->n_input, &work->error);
}

static gpointer
decode_batch (gpointer work,
              GError **error)
{
  while (can_step (work) && !g_cancellable_set_error_if_cancelled (ferry_get_cancellable (), error))
    step (work);

  return NULL;
}

FerryHttpDecoding *
ferry_http_decoding_new (FerryHttpOperation *operation,
                         FerryHttpDecoder *decoder,
                         gsize limit)
{
  FerryHttpDecoding *self = g_new0 (FerryHttpDecoding, 1);

  self->operation = operation;
  self->work = g_atomic_rc_box_new0 (Work);
  self->work->decoder = decoder;
  self->work->buffer.limit = limit;
  self->n_steps_on_loop = ferry_http_decoder_has_short_steps (decoder) ? N_STEPS_ON_LOOP : 0;
  return self;
}

void
ferry_http_decoding_free (FerryHttpDecoding *self)
{
  work_release (self->work);
  g_clear_pointer (&self->chore, ferry_future_give_up);
  g_clear_pointer (&self->backlog, g_byte_array_unref);
  g_free (self);
}

gboolean
ferry_http_decoding_try_write (FerryHttpDecoding *self,
                               const guint8 *bytes,
                               gsize size)
{
  if (self->backlog == NULL)
    {
      self->backlog = g_byte_array_new ();
      ferry_http_operation_notify (self->operation);
    }

  self->has_refused = self->backlog->len >= MAX_BACKLOG;
  if (!self->has_refused)
    g_byte_array_append (self->backlog, bytes, size);

  return !self->has_refused;
}

static void
take_backlog (FerryHttpDecoding *self)
{
  Work *work = self->work;

  g_clear_pointer (&work->batch, g_bytes_unref);
  work->batch = g_byte_array_free_to_bytes (g_steal_pointer (&self->backlog));
  work->input = g_bytes_get_data (work->batch, &work->n_input);

  if (self->has_refused)
    ferry_http_operation_resume (self->operation);
  self->has_refused = FALSE;
}

gboolean
ferry_http_decoding_poll (FerryHttpDecoding *self,
                          GError **error)
{
  Work *work = self->work;

  if (self->chore != NULL && !ferry_future_is_done (self->chore))
    return TRUE;

  if (self->chore != NULL)
    ferry_future_take (self->chore, work->error == NULL ? &work->error : NULL);
  g_clear_pointer (&self->chore, ferry_future_unref);

  if (self->backlog != NULL && work->error == NULL)
    take_backlog (self);
  for (; self->n_steps_on_loop > 0 && can_step (work); self->n_steps_on_loop--)
    step (work);

  if (work->error != NULL)
    g_propagate_error (error, g_error_copy (work->error));
  if (!can_step (work))
    return FALSE;

  self->chore = ferry_spawn_chore (self->operation->future, decode_batch, g_atomic_rc_box_acquire (work), work_release, NULL);
  ferry_http_operation_notify_after (self->operation, self->chore);
  return TRUE;
}

gboolean
ferry_http_decoding_check_end (FerryHttpDecoding *self,
                               GError **error)
{
  return ferry_http_decoder_finish (self->work->decoder, error);
}

GBytes *
ferry_http_decoding_steal (FerryHttpDecoding *self)
{
  return ferry_http_buffer_steal (self->chore == NULL ? &self->work->buffer : &(FerryHttpBuffer){ 0 });
}
