/* SPDX-License-Identifier: MIT */

/* A request from its submission to the end of its reply. Unless the cache answers, it waits in the queue and makes
 * an attempt. Then it ends, or goes round again for a redirect or a retry. Start at poll_transfer(). */

#include "bridge/http/client/ferry-http-transfer-private.h"

#include "bridge/http/client/ferry-http-attempt-private.h"
#include "bridge/http/client/ferry-http-retry-private.h"
#include "bridge/http/format/ferry-http-error-private.h"

/* In FERRY_HTTP_MODE_SEND its future yields the response. Otherwise @opening
 * does, and the transfer's own future keeps the body's place in the scope. */
typedef struct
{
  FerryHttpOperation operation;
  FerryFuture *opening; /* (nullable) until it is finished */
  FerryHttpMessage message;
  FerryHttpReporter reporter;
  FerryHttpPriorityFollower follower;
  FerryHttpAttempt *attempt; /* NULL while it waits for a permit */
  FerryHttpReply reply;
  FerryFuture *loading; /* (nullable) reads the cookie file */

  gboolean has_missed; /* the cache, so its next attempt needs a permit */
  guint n_retries;
  guint n_resends;
  gint64 queued_at; /* in the future while a retry waits */
  gint64 retry_at;  /* for a reply that is discarded, and is no redirect */
  gint64 total_deadline;
  gboolean needs_default_total; /* which counts from the first attempt */
} Transfer;

/* The future of an opened request, which is done at the head of the reply. */
typedef struct
{
  FerryFuture *future;
  FerryFuture *transfer; /* (owned) */
} Opening;

/* Takes @response or @error. An opened body ends with neither. */
static void
finish (Transfer *self,
        FerryHttpResponse *response,
        GError *error)
{
  g_clear_pointer (&self->attempt, ferry_http_attempt_free);
  g_clear_pointer (&self->loading, ferry_future_unref);
  ferry_http_reporter_clear (&self->reporter);
  ferry_http_priority_unfollow (&self->follower);
  ferry_http_message_clear (&self->message);

  /* A reader sees the end only once the counters are right. */
  ferry_http_operation_detach (&self->operation, error != NULL);
  ferry_http_reply_clear (&self->reply, error);

  if (self->opening != NULL)
    ferry_future_finish (g_steal_pointer (&self->opening), g_steal_pointer (&response), g_steal_pointer (&error));
  ferry_future_finish (self->operation.future, response, error);
}

/* It keeps its permit, for the next attempt. */
static void
requeue (Transfer *self,
         gint64 time)
{
  g_clear_pointer (&self->attempt, ferry_http_attempt_free);
  ferry_http_reply_clear (&self->reply, NULL);
  ferry_http_operation_set_stage (&self->operation, FERRY_HTTP_COUNTER_QUEUED);
  self->queued_at = time;
  self->has_missed = FALSE;
  ferry_http_operation_notify (&self->operation);
}

static void
retry (Transfer *self,
       gint64 time)
{
  self->n_retries++;
  requeue (self, time);
  ferry_http_queue_leave (self->operation.facilities->queue, &self->operation.ticket);
}

static void
follow_redirect (Transfer *self)
{
  GError *error = NULL;

  /* The attempt goes first, since it refers to the URL and the body that are about to change. */
  g_clear_pointer (&self->attempt, ferry_http_attempt_free);
  if (ferry_http_message_follow (&self->message, &self->reply.head, &error))
    requeue (self, g_get_monotonic_time ());
  else
    finish (self, NULL, error);
}

/* Takes @error. */
static void
fail_or_retry (Transfer *self,
               GError *error)
{
  gboolean was_sent = self->attempt != NULL && ferry_http_attempt_was_sent (self->attempt);
  gint64 time = ferry_http_retry_after_error (&self->message, self->n_retries, error, was_sent);

  if (self->attempt != NULL && ferry_http_retry_should_resend (&self->message, self->n_resends, ferry_http_attempt_get_loss (self->attempt)))
    {
      self->n_resends++;
      requeue (self, g_get_monotonic_time ());
    }
  else if (time < self->total_deadline)
    retry (self, time);
  else
    finish (self, NULL, g_steal_pointer (&error));

  g_clear_error (&error);
}

static FerryHttpResponse *
take_response (Transfer *self)
{
  FerryHttpResponse *response = ferry_http_reply_take_response (&self->reply, &self->message, self->operation.future);

  *ferry_http_response_get_detour (response) = (FerryHttpDetour){ self->message.lost_body, self->message.left_origin };
  return response;
}

/* Decides what follows an attempt, or a wait that took too long. Takes @error, which is NULL if the whole reply has come. */
static void
conclude (Transfer *self,
          GError *error)
{
  FerryHttpSink sink = self->reply.sink;
  guint status = self->reply.head.status;

  if (sink == FERRY_HTTP_SINK_STREAM || sink == FERRY_HTTP_SINK_TUNNEL)
    {
      finish (self, NULL, error);
    }
  else if (sink == FERRY_HTTP_SINK_DISCARD)
    {
      g_clear_error (&error);
      if (ferry_http_message_is_redirected (&self->message, &self->reply.head))
        follow_redirect (self);
      else
        retry (self, self->retry_at);
    }
  else if (sink == FERRY_HTTP_SINK_BUFFER && status >= 400 && self->message.options.check_status)
    {
      /* The status says more than a fault in its body: a server that refuses an upload often just hangs up. */
      g_clear_error (&error);
      finish (self, NULL, ferry_http_error_new_status (take_response (self), status, self->message.url.origin));
    }
  else if (error == NULL && ferry_http_reply_check_end (&self->reply, &error))
    finish (self, take_response (self), NULL);
  else
    fail_or_retry (self, error);
}

static FerryHttpSink
choose_sink (FerryHttpOperation *operation)
{
  Transfer *self = (Transfer *) operation;
  const FerryHttpMessage *message = &self->message;
  const FerryHttpHead *head = &self->reply.head;

  self->retry_at = ferry_http_retry_after_status (message, self->n_retries, head);
  if (self->retry_at < self->total_deadline || ferry_http_message_is_redirected (message, head))
    return FERRY_HTTP_SINK_DISCARD;

  if (message->mode == FERRY_HTTP_MODE_UPGRADE && head->status == 101)
    return FERRY_HTTP_SINK_TUNNEL;

  if ((message->mode == FERRY_HTTP_MODE_OPEN && (head->status < 400 || !message->options.check_status)) ||
      (message->mode == FERRY_HTTP_MODE_DOWNLOAD && head->status < 300))
    return FERRY_HTTP_SINK_STREAM;

  return FERRY_HTTP_SINK_BUFFER;
}

/* Gives the reader the response, and then whatever has come. The total timeout does not count a streamed body. */
static void
serve_reader (Transfer *self,
              FerryHttpQueue *queue)
{
  /* A reply from the cache may have got this far without a permit. */
  ferry_http_operation_set_stage (&self->operation, FERRY_HTTP_COUNTER_IN_FLIGHT);
  if (self->message.mode == FERRY_HTTP_MODE_OPEN && self->operation.ticket.origin != NULL)
    ferry_http_queue_note_opened (queue, &self->operation.ticket, ferry_http_attempt_get_last_activity (self->attempt));

  self->total_deadline = FERRY_NEVER;
  if (self->opening != NULL)
    ferry_future_finish (g_steal_pointer (&self->opening), take_response (self), NULL);
  ferry_http_reply_flush (&self->reply);
}

/* Gives out the response with its tunnel, which needs no permit and has no time limit but its protocol's. Returns whether it goes on. */
static gboolean
serve_tunnel (Transfer *self,
              gint64 now,
              gint64 *deadline,
              GError **error)
{
  if (self->opening != NULL)
    {
      FerryHttpResponse *response = take_response (self);

      ferry_http_queue_leave (self->operation.facilities->queue, &self->operation.ticket);
      self->total_deadline = FERRY_NEVER;
      ferry_http_response_set_tunnel (response, ferry_http_tunnel_ref (self->reply.tunnel));
      ferry_future_finish (g_steal_pointer (&self->opening), response, NULL);
    }

  return *error == NULL && ferry_http_tunnel_poll (self->reply.tunnel, now, deadline, error);
}

/* Lets a tunnel's protocol send what the transport takes at once. */
static void
say_goodbye (Transfer *self,
             gint64 now)
{
  g_autoptr (GError) ignored = NULL;

  ferry_http_tunnel_leave (self->reply.tunnel);
  self->operation.can_resume = TRUE;
  ferry_http_attempt_poll (self->attempt, now, &(gint64){ 0 }, &ignored);
}

/* Starts an attempt if there is a permit for one, or if the cache may answer it. Otherwise it returns when to look again. */
static gint64
wait_for_permit (Transfer *self,
                 FerryHttpQueue *queue,
                 gint64 now,
                 GError **error)
{
  gint64 stall_ms = self->message.options.timeouts[FERRY_HTTP_TIMEOUT_STALL];
  gint64 since, deadline;

  if (self->loading != NULL && !ferry_future_is_done (self->loading))
    return FERRY_NEVER;
  if (now < self->queued_at)
    return self->queued_at;

  if (self->message.settings->cache_directory != NULL && !self->has_missed)
    {
      self->attempt = ferry_http_attempt_new (&self->operation, &self->message, &self->reply, &self->reporter, choose_sink, FALSE);
      return FERRY_NEVER;
    }

  if (ferry_http_queue_acquire (queue, &self->operation.ticket, self->message.url.origin, ferry_http_priority_get (self->follower.priority)))
    {
      if (self->needs_default_total)
        self->total_deadline = ferry_deadline_after (now, FERRY_HTTP_DEFAULT_TOTAL_MS);
      self->needs_default_total = FALSE;
      ferry_http_operation_set_stage (&self->operation, FERRY_HTTP_COUNTER_IN_FLIGHT);
      self->attempt = ferry_http_attempt_new (&self->operation, &self->message, &self->reply, &self->reporter, choose_sink, TRUE);
      return FERRY_NEVER;
    }

  since = ferry_http_queue_get_stalled_since (queue);
  if (since == FERRY_NEVER)
    return ferry_deadline_after (now, MAX (stall_ms, 1000));

  deadline = ferry_deadline_after (MAX (since, self->queued_at), stall_ms);
  if (deadline <= now)
    *error = ferry_http_error_new_timeout (self->message.url.origin, FERRY_HTTP_TIMEOUT_STALL, stall_ms,
                                           ", as opened bodies hold all its slots; release them, or call ferry_http_client_set_limits()");
  return deadline;
}

static GError *
new_total_timeout_error (Transfer *self)
{
  gint64 ms = self->message.options.timeouts[FERRY_HTTP_TIMEOUT_TOTAL];

  return ferry_http_error_new_timeout (self->message.url.origin, FERRY_HTTP_TIMEOUT_TOTAL,
                                       ms != FERRY_HTTP_TIMEOUT_UNSET ? ms : FERRY_HTTP_DEFAULT_TOTAL_MS, "");
}

static void
poll_transfer (FerryHttpOperation *operation)
{
  Transfer *self = (Transfer *) operation;
  FerryHttpQueue *queue = operation->facilities->queue;
  FerryHttpAttemptState state = FERRY_HTTP_ATTEMPT_PENDING;
  gint64 now = g_get_monotonic_time ();
  gint64 deadline = FERRY_NEVER;
  GError *error = NULL;

  if (ferry_http_operation_check_cancelled (operation, &error))
    {
      if (self->reply.tunnel != NULL)
        say_goodbye (self, now);
      finish (self, NULL, error);
      return;
    }

  if (self->attempt == NULL)
    deadline = wait_for_permit (self, queue, now, &error);
  if (self->attempt != NULL)
    state = ferry_http_attempt_poll (self->attempt, now, &deadline, &error);
  if (self->reply.sink == FERRY_HTTP_SINK_STREAM && !ferry_http_attempt_holds_response (self->attempt))
    serve_reader (self, queue);
  if (self->reply.tunnel != NULL && !ferry_http_attempt_holds_response (self->attempt) && !serve_tunnel (self, now, &deadline, &error))
    state = FERRY_HTTP_ATTEMPT_ENDED;

  if (state == FERRY_HTTP_ATTEMPT_NEEDS_PERMIT)
    {
      /* The next attempt looks again, since another transfer may store the reply while this one waits. */
      requeue (self, self->queued_at);
      self->has_missed = TRUE;
    }
  else if (state == FERRY_HTTP_ATTEMPT_ABORTED)
    finish (self, NULL, error);
  else if (state == FERRY_HTTP_ATTEMPT_ENDED || error != NULL)
    conclude (self, error);
  else if (self->total_deadline <= now)
    {
      if (self->attempt != NULL)
        ferry_http_attempt_note_timeout (self->attempt);
      conclude (self, new_total_timeout_error (self));
    }
  else
    {
      gint64 report_at = ferry_http_reporter_poll (&self->reporter, now);

      ferry_http_operation_notify_at (operation, MIN (MIN (deadline, report_at), self->total_deadline));
    }
}

static void
transfer_cancel (FerryFuture *future)
{
  ferry_http_operation_notify (ferry_future_get_private (future));
}

static FerryLoop *
transfer_get_network_loop (FerryFuture *future)
{
  return ferry_http_operation_get_loop (ferry_future_get_private (future));
}

static void
transfer_finalize (FerryFuture *future)
{
  ferry_http_operation_clear (ferry_future_get_private (future));
}

static const FerryFutureClass transfer_class = {
  .kind = "HTTP transfer",
  .size = sizeof (Transfer),
  .cancel = transfer_cancel,
  .get_network_loop = transfer_get_network_loop,
  .finalize = transfer_finalize,
  .is_internal = TRUE,
};

static void
opening_cancel (FerryFuture *future)
{
  ferry_future_cancel (((Opening *) ferry_future_get_private (future))->transfer);
}

static FerryLoop *
opening_get_network_loop (FerryFuture *future)
{
  return transfer_get_network_loop (((Opening *) ferry_future_get_private (future))->transfer);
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
  .get_network_loop = opening_get_network_loop,
  .finalize = opening_finalize,
  .is_internal = TRUE,
};

static gboolean
submit (Transfer *self,
        FerryHandle *handle,
        FerryHttpDispatcher *dispatcher,
        const FerryHttpSpec *spec,
        GError **error)
{
  gint64 total_ms;

  if (!ferry_future_enter (self->operation.future, handle, error) ||
      (self->opening != NULL && !ferry_future_enter (self->opening, handle, error)) ||
      !ferry_http_message_init (&self->message, spec, ferry_http_operation_attach (&self->operation, dispatcher), error))
    return FALSE;

  if (ferry_debug_is_on (FERRY_DEBUG_MARKS))
    {
      g_autofree char *name = g_strconcat (self->message.method, " ", self->message.url.origin, NULL);

      ferry_future_set_name (self->operation.future, name);
    }

  total_ms = self->message.options.timeouts[FERRY_HTTP_TIMEOUT_TOTAL];
  self->message.scope = handle;
  self->queued_at = g_get_monotonic_time ();
  self->total_deadline = total_ms != FERRY_HTTP_TIMEOUT_UNSET ? ferry_deadline_after (self->queued_at, total_ms) : FERRY_NEVER;
  if (spec->options.deadline != 0)
    self->total_deadline = MIN (self->total_deadline, spec->options.deadline);
  self->needs_default_total = total_ms == FERRY_HTTP_TIMEOUT_UNSET && !ferry_http_message_has_upload (&self->message);
  if (spec->observer != NULL)
    ferry_http_reporter_init (&self->reporter, spec->observer, handle);
  ferry_http_priority_follow (spec->priority, &self->follower, &self->operation);

  if (self->message.settings->keep_cookies && (self->loading = ferry_http_jar_sync (self->message.settings->jar, handle)) != NULL)
    ferry_http_operation_notify_after (&self->operation, self->loading);

  return ferry_http_operation_submit (&self->operation, error);
}

FerryFuture *
ferry_http_transfer_start (FerryHandle *handle,
                           FerryHttpDispatcher *dispatcher,
                           const FerryHttpSpec *spec,
                           FerryHttpMode mode)
{
  Transfer *self = ferry_future_new (&transfer_class, g_object_unref);
  FerryFuture *result = self->operation.future;
  GError *error = NULL;

  self->operation.poll = poll_transfer;
  self->message.mode = mode;

  if (mode != FERRY_HTTP_MODE_SEND)
    {
      Opening *opening = ferry_future_new (&opening_class, g_object_unref);

      opening->transfer = result;
      result = self->opening = opening->future;
    }

  if (!submit (self, ferry_handle_resolve (handle), dispatcher, spec, &error))
    finish (self, NULL, error);

  return result;
}
