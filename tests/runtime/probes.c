/* SPDX-License-Identifier: MIT */

#include "tests/runtime/probes.h"

const SpawnFunc all_spawns[] = {
  ferry_spawn,
  ferry_spawn_local,
  ferry_spawn_blocking,
  ferry_spawn_compute,
  NULL,
};

FerryFuture *
start_task (FerryHandle *handle,
            FerryFunc func,
            gpointer data)
{
  return ferry_spawn (handle, func, data, NULL, NULL);
}

FerryFuture *
start_local (FerryHandle *handle,
             FerryFunc func,
             gpointer data)
{
  return ferry_spawn_local (handle, func, data, NULL, NULL);
}

FerryFuture *
start_job (FerryHandle *handle,
           FerryFunc func,
           gpointer data)
{
  return ferry_spawn_blocking (handle, func, data, NULL, NULL);
}

/* Compilers take pthread_self() to be constant, which would hide a task that had moved. */
static pthread_t (*volatile get_thread) (void) = pthread_self;

gboolean
is_this_thread (pthread_t thread)
{
  return pthread_equal (thread, get_thread ()) != 0;
}

gpointer
probe_run (gpointer probe,
           GError **error)
{
  Probe *self = probe;

  self->started_on = get_thread ();
  event_signal (&self->started);

  if (self->mode == PROBE_SLEEPS)
    ferry_await (ferry_sleep (NULL, LONG_MS), error);
  else if (self->mode == PROBE_BLOCKS)
    event_wait (&self->released, 1);

  self->returned_on = get_thread ();
  self->scope = ferry_handle_get_current ();
  event_signal (&self->returned);
  return *error == NULL ? self : NULL;
}

static void
probe_free_data (gpointer probe)
{
  Probe *self = probe;

  self->data_freed_on = get_thread ();
  event_signal (&self->data_freed);
}

void
probe_free_result (gpointer probe)
{
  event_signal (&((Probe *) probe)->result_freed);
}

FerryFuture *
probe_spawn (Probe *probe,
             SpawnFunc spawn,
             FerryHandle *handle)
{
  return spawn (handle, probe_run, probe, probe_free_data, probe_free_result);
}

FerryFuture *
probe_start (Probe *probe,
             SpawnFunc spawn,
             FerryHandle *handle)
{
  FerryFuture *future = probe_spawn (probe, spawn, handle);

  iterate_until (probe->started.count > 0);
  return future;
}

void
probe_finish (Probe *probe,
              FerryFuture *future)
{
  event_signal (&probe->released);
  assert_yields (future, probe);
}

static void
inbox_receive (gpointer value,
               const GError *error,
               gpointer data)
{
  Inbox *self = data;

  g_assert_cmpuint (self->freed.count, ==, 0);
  self->value = value;
  self->failed = error != NULL;
  self->cancelled = g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  self->called_on = get_thread ();
  self->scope = ferry_handle_get_current ();
  event_signal (&self->called);
}

static void
inbox_free (gpointer data)
{
  Inbox *self = data;

  self->freed_on = get_thread ();
  event_signal (&self->freed);
}

void
inbox_deliver (Inbox *inbox,
               FerryHandle *handle,
               FerryFuture *future)
{
  ferry_deliver (handle, future, inbox_receive, inbox, inbox_free);
}

FerryFuture *
resolved (Fixture *f,
          gpointer value,
          GDestroyNotify result_free)
{
  FerryFuture *future;

  ferry_promise_resolve (ferry_promise_new (f->handle, result_free, &future), value);
  return future;
}

void
use_one_worker (Fixture *f)
{
  if (!f->current_thread)
    fixture_configure (f, "workers", 1);
}

static gpointer
yield_once (gpointer data,
            GError **error)
{
  return GINT_TO_POINTER (ferry_yield (error));
}

void
let_tasks_run (Fixture *f)
{
  assert_yields (start_task (f->handle, yield_once, NULL), SUCCESS);
}

void
hold_tasks (Fixture *f,
            Gate *gate)
{
  if (f->current_thread)
    return;

  use_one_worker (f);
  ferry_future_unref (start_task (f->handle, pass_gate, gate));
  event_wait (&gate->entered, 1);
}

gpointer
block_on_future (gpointer future,
                 GError **error)
{
  return ferry_block_on (NULL, future, error);
}

gpointer
yield_until_cancelled (gpointer data,
                       GError **error)
{
  while (ferry_yield (error))
    continue;

  return NULL;
}

gpointer
await_event (gpointer event,
             GError **error)
{
  while (((Event *) event)->count == 0)
    if (!ferry_await (ferry_sleep (NULL, 1), error))
      return NULL;

  return event;
}
