/* SPDX-License-Identifier: MIT */

/* A transfer as a future: how it is started, cancelled and finished. */

#include "bridge/http/engine/ferry-http-transfer-private.h"

#include "runtime/ferry-runtime-private.h"
#include "runtime/sync/ferry-channel.h"

/* The future of an opened request, which is done at the head of the reply. */
typedef struct
{
  FerryFuture *future;
  FerryFuture *transfer; /* (owned) */
} Opening;

typedef struct
{
  FerryWaiter waiter;
  FerryHttpTransfer *transfer; /* (owned) */
} JobWatch;

void
ferry_http_transfer_poke (FerryHttpTransfer *self)
{
  FerryHttpEngine *engine = atomic_load (&self->engine);

  /* Without one it has yet to be submitted, and the worker will then look at it anyway. */
  if (engine != NULL)
    ferry_http_engine_poke (engine, self);
}

void
ferry_http_transfer_resume (gpointer future)
{
  FerryHttpTransfer *self = ferry_future_get_private (future);

  atomic_store (&self->can_resume, TRUE);
  ferry_http_transfer_poke (self);
}

static void
transfer_cancel (FerryFuture *future)
{
  ferry_http_transfer_poke ((FerryHttpTransfer *) ferry_future_get_private (future));
}

static void
transfer_finalize (FerryFuture *future)
{
  FerryHttpEngine *engine = ((FerryHttpTransfer *) ferry_future_get_private (future))->engine;

  if (engine != NULL)
    ferry_http_engine_unref (engine);
}

static const FerryFutureClass transfer_class = {
  .kind = "HTTP transfer",
  .size = sizeof (FerryHttpTransfer),
  .cancel = transfer_cancel,
  .finalize = transfer_finalize,
};

static void
opening_cancel (FerryFuture *future)
{
  ferry_future_cancel (((Opening *) ferry_future_get_private (future))->transfer);
}

static void
opening_finalize (FerryFuture *future)
{
  ferry_future_unref (((Opening *) ferry_future_get_private (future))->transfer);
}

static const FerryFutureClass opening_class = {
  .kind = "HTTP request",
  .size = sizeof (Opening),
  .cancel = opening_cancel,
  .finalize = opening_finalize,
};

void
ferry_http_transfer_finish (FerryHttpTransfer *self,
                            FerryHttpResponse *response,
                            GError *error)
{
  FerryHttpEngine *engine = self->engine;

  ferry_http_message_clear (&self->message);
  g_clear_pointer (&self->settings, ferry_http_settings_unref);
  g_clear_pointer (&self->reports, ferry_sender_unref);

  if (engine != NULL)
    atomic_fetch_add (&engine->counters[error == NULL ? FERRY_HTTP_COUNTER_COMPLETED : FERRY_HTTP_COUNTER_FAILED], 1);

  /* The reader sees the end only once the counters are right. */
  if (self->exchange.pipe != NULL)
    {
      if (g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        ferry_http_pipe_abort (self->exchange.pipe, error);
      else
        ferry_http_pipe_end (self->exchange.pipe, error);
      g_clear_pointer (&self->exchange.pipe, ferry_http_pipe_unref);
    }

  if (self->opening != NULL)
    ferry_future_finish (g_steal_pointer (&self->opening), g_steal_pointer (&response), g_steal_pointer (&error));

  ferry_future_finish (self->future, response, error);
}

static gboolean
submit (FerryHttpTransfer *self,
        FerryHandle *handle,
        FerryHttpEngine *engine,
        const FerryHttpSpec *spec,
        GError **error)
{
  if (!ferry_future_enter (self->future, handle, error) ||
      (self->opening != NULL && !ferry_future_enter (self->opening, handle, error)))
    return FALSE;

  if (engine == NULL)
    engine = ferry_http_engine_get_shared (handle, error);
  if (engine == NULL)
    return FALSE;

  atomic_store (&self->engine, ferry_http_engine_ref (engine));
  if (!ferry_http_message_init (&self->message, spec, error))
    return FALSE;

  self->options = spec->options;
  self->submitted_at = g_get_monotonic_time ();
  if (spec->observer != NULL)
    self->reports = ferry_http_observer_attach (spec->observer, handle);

  return ferry_http_engine_submit (engine, self, error);
}

FerryFuture *
ferry_http_transfer_start (FerryHandle *handle,
                           FerryHttpEngine *engine,
                           const FerryHttpSpec *spec,
                           FerryHttpMode mode)
{
  FerryHttpTransfer *self = ferry_future_new (&transfer_class, g_object_unref);
  FerryFuture *result = self->future;
  GError *error = NULL;

  self->mode = mode;
  if (mode != FERRY_HTTP_MODE_SEND)
    {
      Opening *opening = ferry_future_new (&opening_class, g_object_unref);

      opening->transfer = self->future;
      result = self->opening = opening->future;
    }

  if (!submit (self, ferry_handle_resolve (handle), engine, spec, &error))
    ferry_http_transfer_finish (self, NULL, error);

  return result;
}

static void
on_job_done (FerryWaiter *waiter)
{
  g_autofree JobWatch *watch = FERRY_CONTAINER_OF (waiter, JobWatch, waiter);

  ferry_http_transfer_poke (watch->transfer);
  ferry_future_unref (watch->transfer->future);
}

void
ferry_http_transfer_spawn_job (FerryHttpTransfer *self,
                               FerryFunc func,
                               gpointer data,
                               GDestroyNotify data_free,
                               GDestroyNotify result_free)
{
  JobWatch *watch = g_new0 (JobWatch, 1);

  self->job = ferry_spawn_chore (self->future, func, data, data_free, result_free);
  watch->transfer = self;
  ferry_future_ref (self->future);

  if (!ferry_future_observe (self->job, &watch->waiter, on_job_done))
    on_job_done (&watch->waiter);
}
