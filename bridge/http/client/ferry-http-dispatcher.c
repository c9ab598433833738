/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-dispatcher-private.h"

#include "bridge/http/engine/ferry-http-curl-private.h"
#include "bridge/http/engine/ferry-http-engine-private.h"

/* A transfer may need three descriptors while it connects, and as many connections again may be idle.
 * That still leaves the program half of the usual 1,024. */
struct _FerryHttpDispatcher
{
  atomic_uint refs;
  atomic_uint n_users; /* the owner, and the operations that are attached */
  FerryHandle *root;   /* (owned) */
  _Atomic guint64 counters[FERRY_HTTP_N_COUNTERS];
  _Atomic (FerryWorker *) worker; /* set by the first submission */
  FerryLink running_link;
  FerryRunnable runnable;
  atomic_bool is_posted;
  atomic_bool is_stopping; /* with its runtime */
  FerryRunnable stop;      /* posted once, for that */

  FerryLock lock; /* guards this group */
  FerryHttpSettings *settings;
  guint max_total;
  guint max_per_origin;

  /* The network loop's */
  FerryList operations; /* those that have been polled */
  FerryHttpFacilities facilities;
  gboolean is_shut;
};

typedef struct
{
  FerryWaiter waiter;
  FerryHttpOperation *operation; /* with a reference to its future */
} JobObserver;

/* The dispatchers of all runtimes that have a worker and have not shut. It holds a reference to each. */
static FerryLock running_lock;
static FerryList running = { { &running.ends, &running.ends } };

#define RUNNING(link) FERRY_CONTAINER_OF (link, FerryHttpDispatcher, running_link)

static void
unref (FerryHttpDispatcher *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  ferry_http_queue_free (self->facilities.queue);
  ferry_http_router_free (self->facilities.router);
  ferry_handle_unref (self->root);
  g_free (self);
}

/* A post fails only after the runtime has stopped, and the caller has a reference of its own. */
static void
post (FerryHttpDispatcher *self,
      FerryRunnable *runnable)
{
  ferry_refs_acquire (&self->refs);
  if (!ferry_loop_post (ferry_worker_get_loop (self->worker), runnable))
    atomic_fetch_sub (&self->refs, 1);
}

static void
notify (gpointer dispatcher)
{
  FerryHttpDispatcher *self = dispatcher;

  if (self->worker != NULL && !atomic_exchange (&self->is_posted, TRUE))
    post (self, &self->runnable);
}

/* The caller has a reference of its own. */
static void
shut (FerryHttpDispatcher *self)
{
  self->is_shut = TRUE;
  FERRY_LIST_FOREACH (link, &self->operations)
    {
      FerryHttpOperation *operation = FERRY_CONTAINER_OF (link, FerryHttpOperation, link);

      operation->poll (operation);
    }
  if (self->facilities.transport != NULL)
    self->facilities.transport->klass->free (self->facilities.transport);
  self->facilities.transport = NULL;

  ferry_lock (&running_lock);
  ferry_link_remove (&self->running_link);
  ferry_unlock (&running_lock);
  atomic_fetch_sub (&self->refs, 1);
}

/* Shuts if that is due. Otherwise it makes the transport if there is none, and applies the limits. */
static void
update (FerryHttpDispatcher *self)
{
  guint total, per_origin;

  if (!self->is_shut && (self->is_stopping || self->n_users == 0 || ferry_http_curl_has_ended ()))
    shut (self);
  if (self->is_shut)
    return;

  ferry_lock (&self->lock);
  total = self->max_total;
  per_origin = self->max_per_origin;
  ferry_unlock (&self->lock);

  ferry_http_queue_set_limits (self->facilities.queue, total, per_origin);
  if (self->facilities.transport == NULL)
    self->facilities.transport = (ferry_http_remote_transport_new != NULL ? ferry_http_remote_transport_new : ferry_http_engine_new) (self->worker, notify, self);
  self->facilities.transport->klass->set_max_connections (self->facilities.transport, total);
}

static void
poll_transport (FerryHttpDispatcher *self)
{
  if (self->facilities.transport != NULL)
    self->facilities.transport->klass->poll (self->facilities.transport);
}

static void
run_dispatcher (FerryRunnable *runnable)
{
  FerryHttpDispatcher *self = FERRY_CONTAINER_OF (runnable, FerryHttpDispatcher, runnable);

  atomic_store (&self->is_posted, FALSE);
  update (self);
  poll_transport (self);
  unref (self);
}

static void
run_stop (FerryRunnable *runnable)
{
  FerryHttpDispatcher *self = FERRY_CONTAINER_OF (runnable, FerryHttpDispatcher, stop);

  update (self);
  unref (self);
}

static void
on_granted (FerryHttpTicket *ticket)
{
  ferry_http_operation_notify (FERRY_CONTAINER_OF (ticket, FerryHttpOperation, ticket));
}

FerryHttpDispatcher *
ferry_http_dispatcher_new (FerryHandle *handle)
{
  FerryHttpDispatcher *self = g_new0 (FerryHttpDispatcher, 1);

  atomic_init (&self->refs, 1);
  atomic_init (&self->n_users, 1);
  self->root = ferry_handle_ref (ferry_handle_get_root (handle));
  self->runnable.run = run_dispatcher;
  self->stop.run = run_stop;
  self->settings = ferry_http_settings_new ();
  self->max_total = FERRY_HTTP_DEFAULT_MAX_TOTAL;
  self->max_per_origin = FERRY_HTTP_DEFAULT_MAX_PER_ORIGIN;
  ferry_list_init (&self->operations);
  self->facilities.queue = ferry_http_queue_new (on_granted);
  self->facilities.router = ferry_http_router_new ();
  return self;
}

void
ferry_http_dispatcher_release (FerryHttpDispatcher *self)
{
  if (ferry_process_is_forked ())
    return;

  ferry_http_settings_unref (self->settings);
  if (ferry_refs_release (&self->n_users))
    notify (self);
  unref (self);
}

static gpointer
start_service (FerryHandle *root,
               GError **error)
{
  return root;
}

/* Clients may outlive the runtime, but their connections may not. A notification would not do: another
 * thread may have claimed it, and post it only once the loop has closed. */
static void
stop_service (gpointer root)
{
  ferry_lock (&running_lock);
  FERRY_LIST_FOREACH (link, &running)
    if (RUNNING (link)->root == root)
      {
        RUNNING (link)->is_stopping = TRUE;
        post (RUNNING (link), &RUNNING (link)->stop);
      }
  ferry_unlock (&running_lock);
}

static const FerryServiceClass service_class = { start_service, stop_service };

guint64
ferry_http_dispatcher_get_counter (FerryHttpDispatcher *self,
                                   FerryHttpCounter counter)
{
  return self->counters[counter];
}

FerryHttpSettings *
ferry_http_dispatcher_dup_settings (FerryHttpDispatcher *self)
{
  FerryHttpSettings *settings;

  ferry_lock (&self->lock);
  settings = self->settings;
  ferry_refs_acquire (&settings->refs);
  ferry_unlock (&self->lock);

  return settings;
}

FerryHttpSettings *
ferry_http_dispatcher_edit_settings (FerryHttpDispatcher *self)
{
  ferry_lock (&self->lock);
  return ferry_http_settings_copy (self->settings);
}

void
ferry_http_dispatcher_commit_settings (FerryHttpDispatcher *self,
                                       FerryHttpSettings *settings)
{
  FerryHttpSettings *previous = self->settings;

  self->settings = settings;
  ferry_unlock (&self->lock);

  ferry_http_settings_unref (previous);
}

void
ferry_http_dispatcher_set_limits (FerryHttpDispatcher *self,
                                  guint total,
                                  guint per_origin)
{
  ferry_lock (&self->lock);
  self->max_total = total > 0 ? total : self->max_total;
  self->max_per_origin = per_origin > 0 ? per_origin : self->max_per_origin;
  ferry_unlock (&self->lock);

  notify (self);
}

void
ferry_http_dispatcher_get_limits (FerryHttpDispatcher *self,
                                  guint *total,
                                  guint *per_origin)
{
  ferry_lock (&self->lock);
  *total = self->max_total;
  *per_origin = self->max_per_origin;
  ferry_unlock (&self->lock);
}

void
ferry_http_dispatcher_imitate (FerryHttpDispatcher *self,
                               FerryHttpDispatcher *model,
                               FerryHttpSettings **seen)
{
  FerryHttpSettings *latest = ferry_http_dispatcher_dup_settings (model);
  guint total, per_origin;

  if (latest != *seen)
    {
      FerryHttpSettings *settings = ferry_http_settings_new_with_route (latest);

      ferry_lock (&self->lock);
      settings->generation = self->settings->generation + 1;
      ferry_http_dispatcher_commit_settings (self, settings);
    }
  g_clear_pointer (seen, ferry_http_settings_unref);
  *seen = latest;

  ferry_lock (&model->lock);
  total = model->max_total;
  per_origin = model->max_per_origin;
  ferry_unlock (&model->lock);

  if (total != self->max_total || per_origin != self->max_per_origin)
    ferry_http_dispatcher_set_limits (self, total, per_origin);
}

static gboolean
start (FerryHttpDispatcher *self,
       GError **error)
{
  FerryWorker *worker;

  /* The service stops every dispatcher that is listed before the root has closed. */
  if (!ferry_http_curl_init (error) || ferry_handle_get_service (self->root, &service_class, error) == NULL ||
      (worker = ferry_handle_get_network_worker (self->root, error)) == NULL)
    return FALSE;

  ferry_lock (&running_lock);
  if (self->worker == NULL && ferry_handle_get_state (self->root) != FERRY_SCOPE_CLOSED)
    {
      ferry_refs_acquire (&self->refs);
      ferry_list_append (&running, &self->running_link);
      self->worker = worker;
    }
  ferry_unlock (&running_lock);

  return TRUE;
}

static void
run_operation (FerryRunnable *runnable)
{
  FerryHttpOperation *self = FERRY_CONTAINER_OF (runnable, FerryHttpOperation, runnable);
  FerryHttpDispatcher *dispatcher = self->dispatcher;

  if (dispatcher->facilities.transport == NULL || ferry_http_curl_has_ended ())
    update (dispatcher);

  /* One that has detached is never parked again. */
  if (self->stage < FERRY_HTTP_COUNTER_COMPLETED)
    {
      if (!ferry_link_is_linked (&self->link))
        ferry_list_append (&dispatcher->operations, &self->link);
      atomic_store (&self->is_parked, TRUE);
      self->poll (self);
      poll_transport (dispatcher);
    }

  ferry_future_unref (self->future);
}

FerryHttpSettings *
ferry_http_operation_attach (FerryHttpOperation *self,
                             FerryHttpDispatcher *dispatcher)
{
  ferry_refs_acquire (&dispatcher->refs);
  ferry_refs_acquire (&dispatcher->n_users);
  atomic_fetch_add (&dispatcher->counters[FERRY_HTTP_COUNTER_QUEUED], 1);
  self->dispatcher = dispatcher;
  self->facilities = &dispatcher->facilities;
  self->runnable.run = run_operation;

  return ferry_http_dispatcher_dup_settings (dispatcher);
}

gboolean
ferry_http_operation_submit (FerryHttpOperation *self,
                             GError **error)
{
  if (G_UNLIKELY (self->dispatcher->worker == NULL) && !start (self->dispatcher, error))
    return FALSE;

  ferry_future_ref (self->future);
  if (self->dispatcher->worker != NULL && ferry_network_post (self->dispatcher->worker, &self->runnable, self->future))
    return TRUE;

  ferry_future_unref (self->future);
  g_propagate_error (error, ferry_handle_new_closed_error (self->dispatcher->root));
  return FALSE;
}

void
ferry_http_operation_notify (FerryHttpOperation *self)
{
  if (!atomic_exchange (&self->is_parked, FALSE))
    return;

  ferry_future_ref (self->future);
  if (!ferry_loop_post (ferry_http_operation_get_loop (self), &self->runnable))
    ferry_future_unref (self->future);
}

FerryLoop *
ferry_http_operation_get_loop (FerryHttpOperation *self)
{
  return self->dispatcher != NULL && self->dispatcher->worker != NULL ? ferry_worker_get_loop (self->dispatcher->worker) : NULL;
}

void
ferry_http_operation_resume (gpointer operation)
{
  FerryHttpOperation *self = operation;

  atomic_store (&self->can_resume, TRUE);
  ferry_http_operation_notify (self);
}

gboolean
ferry_http_operation_check_cancelled (FerryHttpOperation *self,
                                      GError **error)
{
  if (self->dispatcher->is_shut)
    g_propagate_error (error, ferry_handle_new_closed_error (self->dispatcher->root));
  else if (ferry_future_is_cancelled (self->future))
    g_propagate_error (error, ferry_future_new_cancelled_error (self->future));
  else
    return FALSE;

  return TRUE;
}

void
ferry_http_operation_set_stage (FerryHttpOperation *self,
                                FerryHttpCounter stage)
{
  if (stage == self->stage)
    return;

  atomic_fetch_add (&self->dispatcher->counters[stage], 1);
  atomic_fetch_sub (&self->dispatcher->counters[self->stage], 1);
  self->stage = stage;
}

static void
on_timer (FerryWaiter *waiter)
{
  FerryHttpOperation *self = FERRY_CONTAINER_OF (waiter, FerryHttpOperation, timer.waiter);

  self->timer_deadline = 0;
  ferry_http_operation_notify (self);
}

/* An early notification does no harm, so the timer is never put back. */
void
ferry_http_operation_notify_at (FerryHttpOperation *self,
                                gint64 deadline)
{
  if (deadline != FERRY_NEVER && self->timer_deadline != 0 && self->timer_deadline <= deadline)
    return;

  if (self->timer_deadline != 0)
    ferry_timer_stop (&self->timer);

  self->timer_deadline = deadline != FERRY_NEVER ? deadline : 0;
  self->timer.waiter.func = on_timer;
  if (deadline != FERRY_NEVER)
    ferry_timer_start (&self->timer, ferry_worker_get_timers (self->dispatcher->worker), deadline);
}

static void
on_job_done (FerryWaiter *waiter)
{
  g_autofree JobObserver *observer = FERRY_CONTAINER_OF (waiter, JobObserver, waiter);

  ferry_http_operation_notify (observer->operation);
  ferry_future_unref (observer->operation->future);
}

void
ferry_http_operation_notify_after (FerryHttpOperation *self,
                                   FerryFuture *job)
{
  JobObserver *observer = g_new0 (JobObserver, 1);

  observer->operation = self;
  ferry_future_ref (self->future);
  if (!ferry_future_observe (job, &observer->waiter, on_job_done))
    on_job_done (&observer->waiter);
}

void
ferry_http_operation_detach (FerryHttpOperation *self,
                             gboolean has_failed)
{
  if (self->dispatcher == NULL)
    return;

  if (ferry_link_is_linked (&self->link))
    ferry_link_remove (&self->link);
  ferry_http_operation_notify_at (self, FERRY_NEVER);
  ferry_http_queue_leave (self->dispatcher->facilities.queue, &self->ticket);
  ferry_http_operation_set_stage (self, has_failed ? FERRY_HTTP_COUNTER_FAILED : FERRY_HTTP_COUNTER_COMPLETED);
  if (ferry_refs_release (&self->dispatcher->n_users))
    notify (self->dispatcher);
}

void
ferry_http_operation_clear (FerryHttpOperation *self)
{
  g_clear_pointer (&self->dispatcher, unref);
}
