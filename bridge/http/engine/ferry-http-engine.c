/* SPDX-License-Identifier: MIT */

#include "bridge/http/engine/ferry-http-transfer-private.h"

#include "bridge/http/engine/ferry-http-curl-private.h"
#include "runtime/ferry-runtime-private.h"

/* A transfer may need three descriptors while it connects, and as many connections again may be idle.
 * That still leaves the host half of the usual 1,024. */
#define DEFAULT_MAX_TOTAL 128
#define DEFAULT_MAX_PER_HOST 64

/* Transfers that one turn looks at, so that a burst does not keep the worker from its other duties. */
#define MAX_BATCH 64

/* The engines of all runtimes that have a worker and have not shut. It holds a reference to each. */
static FerryLock running_lock;
static FerryList running = { { &running.ends, &running.ends } };

#define RUNNING(link) FERRY_CONTAINER_OF (link, FerryHttpEngine, running_link)

FerryHttpEngine *
ferry_http_engine_ref (FerryHttpEngine *self)
{
  ferry_refs_acquire (&self->refs);
  return self;
}

void
ferry_http_engine_unref (FerryHttpEngine *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  ferry_http_queue_clear (&self->queue);
  ferry_http_proxy_variables_clear (&self->proxy_variables);
  ferry_handle_unref (self->root);
  g_free (self);
}

static void
post (FerryHttpEngine *self,
      FerryRunnable *runnable)
{
  if (!ferry_loop_post (ferry_worker_get_loop (self->worker), runnable))
    ferry_http_engine_unref (self);
}

/* Releases the lock, and sees to it that a turn follows. */
static void
unlock_and_wake (FerryHttpEngine *self)
{
  gboolean must_post = !self->turn_posted && !self->is_shut && self->worker != NULL;

  if (must_post)
    {
      self->turn_posted = TRUE;
      ferry_http_engine_ref (self);
    }
  ferry_unlock (&self->lock);

  if (must_post)
    post (self, &self->turn);
}

static void
wake (gpointer data)
{
  FerryHttpEngine *self = data;

  ferry_lock (&self->lock);
  unlock_and_wake (self);
}

void
ferry_http_engine_poke (FerryHttpEngine *self,
                        FerryHttpTransfer *transfer)
{
  ferry_lock (&self->lock);
  if (ferry_link_is_linked (&transfer->engine_link) && !ferry_link_is_linked (&transfer->inbox_link))
    {
      ferry_list_append (&self->inbox, &transfer->inbox_link);
      unlock_and_wake (self);
    }
  else
    ferry_unlock (&self->lock);
}

static void
grant_slots (FerryHttpEngine *self)
{
  FerryHttpTicket *ticket;

  while ((ticket = ferry_http_queue_grant (&self->queue)) != NULL)
    ferry_http_engine_poke (self, FERRY_CONTAINER_OF (ticket, FerryHttpTransfer, ticket));
}

void
ferry_http_engine_leave_queue (FerryHttpEngine *self,
                               FerryHttpTransfer *transfer)
{
  ferry_http_queue_leave (&self->queue, &transfer->ticket);
  grant_slots (self);
}

static gboolean
is_abandoned (FerryHttpEngine *self)
{
  return self->settings == NULL && ferry_list_is_empty (&self->transfers);
}

void
ferry_http_engine_retire (FerryHttpEngine *self,
                          FerryHttpTransfer *transfer)
{
  ferry_lock (&self->lock);
  ferry_link_remove (&transfer->engine_link);
  if (ferry_link_is_linked (&transfer->inbox_link))
    ferry_link_remove (&transfer->inbox_link);

  if (is_abandoned (self))
    unlock_and_wake (self);
  else
    ferry_unlock (&self->lock);
}

/* The caller has a reference of its own. */
static void
shut (FerryHttpEngine *self)
{
  FerryLink *link;
  gboolean was_running;

  /* From here on, only this thread changes the list of transfers. */
  ferry_lock (&self->lock);
  self->is_shut = TRUE;
  ferry_unlock (&self->lock);

  while ((link = ferry_list_first (&self->transfers)) != NULL)
    ferry_http_transfer_abort (FERRY_CONTAINER_OF (link, FerryHttpTransfer, engine_link),
                               ferry_handle_new_closed_error (self->root));
  g_clear_pointer (&self->multi, ferry_http_multi_free);

  ferry_lock (&running_lock);
  was_running = ferry_link_is_linked (&self->running_link);
  if (was_running)
    ferry_link_remove (&self->running_link);
  ferry_unlock (&running_lock);

  if (was_running)
    atomic_fetch_sub (&self->refs, 1);
}

static void
run_stop (FerryRunnable *runnable)
{
  FerryHttpEngine *self = FERRY_CONTAINER_OF (runnable, FerryHttpEngine, stop);

  shut (self);
  ferry_http_engine_unref (self);
}

static void
apply_limits (FerryHttpEngine *self,
              guint total,
              guint per_host)
{
  if (total == self->queue.max_total && per_host == self->queue.max_per_host)
    return;

  self->queue.max_total = total;
  self->queue.max_per_host = per_host;
  if (self->multi != NULL)
    ferry_http_multi_set_max_connections (self->multi, total);
  grant_slots (self);
}

static void
run_turn (FerryRunnable *runnable)
{
  FerryHttpEngine *self = FERRY_CONTAINER_OF (runnable, FerryHttpEngine, turn);
  FerryHttpTransfer *batch[MAX_BATCH];
  guint n_batch = 0;
  guint total, per_host;
  gboolean must_shut;

  ferry_lock (&self->lock);
  FERRY_LIST_FOREACH (link, &self->inbox)
    {
      if (n_batch == MAX_BATCH)
        break;

      batch[n_batch++] = FERRY_CONTAINER_OF (link, FerryHttpTransfer, inbox_link);
      ferry_link_remove (link);
    }
  total = self->max_total;
  per_host = self->max_per_host;
  must_shut = self->is_shut || is_abandoned (self) || ferry_http_curl_has_ended ();
  self->turn_posted = FALSE;
  if (ferry_list_is_empty (&self->inbox))
    ferry_unlock (&self->lock);
  else
    unlock_and_wake (self);

  if (must_shut)
    shut (self);
  else
    {
      if (self->multi == NULL)
        self->multi = ferry_http_multi_new (self->worker, ferry_http_transfer_exchange_done, wake, self);
      apply_limits (self, total, per_host);

      /* Advancing one transfer ends no other, so the batch stays valid. */
      for (guint i = 0; i < n_batch; i++)
        ferry_http_transfer_advance (batch[i]);

      if (self->multi != NULL)
        ferry_http_multi_drive (self->multi);
    }

  ferry_http_engine_unref (self);
}

FerryHttpEngine *
ferry_http_engine_new (FerryHandle *scope)
{
  FerryHttpEngine *self = g_new0 (FerryHttpEngine, 1);

  atomic_init (&self->refs, 1);
  self->root = ferry_handle_ref (ferry_handle_get_root (scope));
  ferry_http_proxy_variables_init (&self->proxy_variables);
  self->turn.run = run_turn;
  self->stop.run = run_stop;
  self->settings = ferry_http_settings_new ();
  self->max_total = DEFAULT_MAX_TOTAL;
  self->max_per_host = DEFAULT_MAX_PER_HOST;
  ferry_list_init (&self->inbox);
  ferry_list_init (&self->transfers);
  ferry_http_queue_init (&self->queue);
  return self;
}

void
ferry_http_engine_release (FerryHttpEngine *self)
{
  FerryHttpSettings *settings;

  if (ferry_process_is_forked ())
    return;

  ferry_lock (&self->lock);
  settings = g_steal_pointer (&self->settings);
  unlock_and_wake (self);

  ferry_http_settings_unref (settings);
  ferry_http_engine_unref (self);
}

static gpointer
start_service (FerryHandle *scope,
               GError **error)
{
  FerryHttpEngine *shared = ferry_http_engine_new (scope);

  shared->is_shared = TRUE;
  return shared;
}

/* Clients may outlive the runtime, but their connections may not. */
static void
stop_service (gpointer service)
{
  FerryHttpEngine *shared = service;

  ferry_lock (&running_lock);
  FERRY_LIST_FOREACH (link, &running)
    if (RUNNING (link)->root == shared->root)
      {
        /* The list's reference goes with the runnable. */
        ferry_link_remove (link);
        post (RUNNING (link), &RUNNING (link)->stop);
      }
  ferry_unlock (&running_lock);

  ferry_http_engine_release (shared);
}

FerryHttpEngine *
ferry_http_engine_get_shared (FerryHandle *scope,
                              GError **error)
{
  static const FerryServiceClass service_class = { start_service, stop_service };

  return ferry_handle_get_service (scope, &service_class, error);
}

guint64
ferry_http_engine_get_shared_counter (FerryHandle *scope,
                                      FerryHttpCounter counter)
{
  guint64 value = 0;

  ferry_lock (&running_lock);
  FERRY_LIST_FOREACH (link, &running)
    if (RUNNING (link)->root == ferry_handle_get_root (scope) && RUNNING (link)->is_shared)
      value = atomic_load (&RUNNING (link)->counters[counter]);
  ferry_unlock (&running_lock);

  return value;
}

static gboolean
start (FerryHttpEngine *self,
       GError **error)
{
  FerryWorker *worker;

  if (!ferry_http_curl_init (error))
    return FALSE;

  /* The service stops every engine that is listed before the root has closed. */
  if (ferry_http_engine_get_shared (self->root, error) == NULL)
    return FALSE;

  worker = ferry_handle_get_network_worker (self->root, error);
  if (worker == NULL)
    return FALSE;

  ferry_lock (&running_lock);
  if (self->worker == NULL && ferry_handle_get_state (self->root) != FERRY_SCOPE_CLOSED)
    {
      ferry_list_append (&running, &ferry_http_engine_ref (self)->running_link);
      self->worker = worker;
    }
  ferry_unlock (&running_lock);

  return TRUE;
}

gboolean
ferry_http_engine_submit (FerryHttpEngine *self,
                          FerryHttpTransfer *transfer,
                          GError **error)
{
  if (G_UNLIKELY (self->worker == NULL) && !start (self, error))
    return FALSE;

  ferry_lock (&self->lock);
  if (self->worker == NULL || self->is_shut)
    {
      ferry_unlock (&self->lock);
      g_propagate_error (error, ferry_handle_new_closed_error (self->root));
      return FALSE;
    }

  transfer->settings = self->settings;
  ferry_refs_acquire (&transfer->settings->refs);
  atomic_fetch_add (&self->counters[FERRY_HTTP_COUNTER_QUEUED], 1);
  ferry_list_append (&self->transfers, &transfer->engine_link);
  ferry_list_append (&self->inbox, &transfer->inbox_link);
  unlock_and_wake (self);
  return TRUE;
}

FerryHttpSettings *
ferry_http_engine_edit_settings (FerryHttpEngine *self)
{
  ferry_lock (&self->lock);
  return ferry_http_settings_copy (self->settings);
}

void
ferry_http_engine_commit_settings (FerryHttpEngine *self,
                                   FerryHttpSettings *settings)
{
  FerryHttpSettings *previous = self->settings;

  self->settings = settings;
  ferry_unlock (&self->lock);

  ferry_http_settings_unref (previous);
}

void
ferry_http_engine_set_limits (FerryHttpEngine *self,
                              guint total,
                              guint per_host)
{
  ferry_lock (&self->lock);
  self->max_total = total;
  self->max_per_host = per_host;
  unlock_and_wake (self);
}
