/* SPDX-License-Identifier: MIT */

#include "plugins/call/ferry-call-private.h"

#include "plugins/ferry-call.h"
#include "plugins/ferry-plugin-error.h"
#include "runtime/time/ferry-time.h"

/**
 * FerryCall: (skip)
 *
 * One call of a hook, as the hook sees it. It is valid until the hook returns;
 * its handle and its sender can be referenced for longer.
 *
 * Since: 0.1
 */
struct _FerryCall
{
  FerryFuture *future; /* of the answer; it is work of the owner's scope */
  FerryTicket ticket;  /* has the work that runs the hook; once that is done, @deferred may still be awaited */
  FerryHandle *scope;  /* (owned) of that work: a child of the owner's */
  GVariant *args;      /* (owned) */
  FerryWaiter waiter;

  /* Valid until the call is answered */
  FerryEndpoint *callee;
  FerryEndpoint *owner;
  FerryHook *hook;
  FerryHookTypes types;
  FerryCallObserver *observer; /* (nullable) */

  /* Each is set once, and owned */
  _Atomic (FerrySender *) sender;
  _Atomic (FerryFuture *) deferred;
};

/* Nothing is mapped in the first page. */
#define LOWEST_ADDRESS 4096

#define BEHIND_CALLER                                                                    \
  "it waits for a hook call that is queued behind its own caller; have that caller use " \
  "ferry_call_defer(), or raise the limit with ferry_plugin_set_concurrency()"

static const FerryFutureClass *const work_classes[] = {
  [FERRY_HOOK_MODE_MAIN] = &ferry_callback_class,
  [FERRY_HOOK_MODE_BLOCKING] = &ferry_blocking_job_class,
  [FERRY_HOOK_MODE_TASK] = &ferry_task_class,
  [FERRY_HOOK_MODE_LOCAL] = &ferry_local_task_class,
};

static gboolean
takes (FerryHook *hook,
       GVariant *args)
{
  return g_variant_is_of_type (args, (const GVariantType *) hook->types.args);
}

static void
check_partials (FerryCall *self,
                FerrySender *sender)
{
  ferry_sender_check_partials (sender, self->types.partial, self->hook->attribution.plugin_id, self->hook->attribution.hook);
}

static atomic_uint *
get_counter (FerryEndpoint *callee,
             FerryEndpoint *owner)
{
  return callee == owner ? &owner->n_calls_in : &owner->n_calls_out;
}

/* NULL for a call that starts at once. */
static FerryCallQueue *
get_queue (FerryCall *self)
{
  if (self->hook->mode == FERRY_HOOK_MODE_BLOCKING)
    return &self->callee->queue;

  return self->hook->func == NULL ? &self->callee->held : NULL;
}

/* The hook may have passed its sender on, so dropping the call's own would not end the channel. */
static void
end_partials (FerryCall *self)
{
  if (self->sender != NULL)
    ferry_sender_close_receiver (self->sender);
}

/* Returns FALSE if the wait could never end. @future may be NULL, or of any kind. */
static gboolean
set_awaited (FerryCall *self,
             FerryFuture *future)
{
  gboolean is_call = future != NULL && ferry_future_get_class (future) == ferry_future_get_class (self->future);
  FerryTicket *awaited = is_call ? &((FerryCall *) ferry_future_get_private (future))->ticket : NULL;

  if (self->observer != NULL)
    self->observer->awaits (self->observer, awaited != NULL ? awaited->work : NULL);

  return ferry_ticket_set_awaited (&self->ticket, awaited);
}

static void
stop_waiting (gpointer call)
{
  set_awaited (call, NULL);
}

gboolean
ferry_call_set_awaited (FerryFuture *call,
                        FerryFuture *awaited,
                        GError **error)
{
  FerryCall *self = ferry_future_get_private (call);

  if (set_awaited (self, awaited))
    return TRUE;

  g_set_error (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK, "Hook “%s” would never answer: " BEHIND_CALLER, self->hook->attribution.hook);

  return FALSE;
}

void
ferry_call_leave_queue (FerryFuture *call)
{
  FerryCall *self = ferry_future_get_private (call);

  if (self->ticket.queue != NULL)
    ferry_call_queue_leave (self->ticket.queue, &self->ticket);
}

static void
answer (FerryCall *self,
        gpointer value,
        GError *error)
{
  GError *wrong_partial = self->sender != NULL ? ferry_sender_dup_partial_error (self->sender) : NULL;

  atomic_fetch_sub (get_counter (self->callee, self->owner), 1);

  if (error == NULL)
    {
      value = value == NULL || value == FERRY_NO_VALUE ? ferry_sink_args (NULL) : g_variant_take_ref (value);
      error = ferry_check_answer (value, self->types.answer, self->hook->attribution.plugin_id, self->hook->attribution.hook);
    }

  /* Whatever the hook made of its failed send, this is the cause. */
  if (wrong_partial != NULL)
    {
      g_clear_error (&error);
      error = wrong_partial;
    }

  stop_waiting (self);
  end_partials (self);
  ferry_future_finish (self->future, value, error);
}

/* A future's values have no type, but the way to free one betrays the likely slips, such as
 * deferring to ferry_http_get() itself. Returns NULL for what may be a GVariant. */
static const char *
name_wrong_type (gpointer value,
                 GDestroyNotify value_free)
{
  if (value == NULL || value == FERRY_NO_VALUE)
    return NULL;
  if (GPOINTER_TO_SIZE (value) < LOWEST_ADDRESS)
    return "number";
  if (value_free == g_object_unref)
    return G_OBJECT_TYPE_NAME (value);
  if (value_free == (GDestroyNotify) g_ptr_array_unref)
    return "GPtrArray";
  if (value_free == (GDestroyNotify) g_bytes_unref)
    return "GBytes";
  if (value_free == g_free || value_free == free)
    return "string or a plain struct";

  return NULL;
}

static void
on_deferred_done (FerryWaiter *waiter)
{
  FerryCall *self = FERRY_CONTAINER_OF (waiter, FerryCall, waiter);
  GError *error = NULL;
  gpointer value = ferry_future_take (self->deferred, &error);
  GDestroyNotify value_free = ferry_future_get_result_free (self->deferred);
  const char *wrong_type = name_wrong_type (value, value_free);

  if (wrong_type != NULL)
    {
      error = g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_FAILED,
                           "Hook “%s” deferred to a future that yields a %s, not a GVariant", self->hook->attribution.hook, wrong_type);
      if (self->hook->attribution.plugin_id != NULL)
        g_prefix_error (&error, "Plugin “%s”: ", self->hook->attribution.plugin_id);
      if (value_free != NULL)
        ferry_hand_off (self->scope, value_free, value);
      value = NULL;
    }

  answer (self, value, error);
}

static void
on_work_done (FerryWaiter *waiter)
{
  FerryCall *self = FERRY_CONTAINER_OF (waiter, FerryCall, waiter);
  FerryFuture *deferred = self->deferred;
  GError *error = NULL;
  GVariant *value = ferry_future_take (self->ticket.work, &error);

  ferry_call_leave_queue (self->future);

  if (deferred != NULL && error == NULL && value == NULL)
    {
      if (self->observer != NULL && self->hook->mode == FERRY_HOOK_MODE_BLOCKING)
        self->observer->deferred (self->observer);

      if (ferry_call_set_awaited (self->future, deferred, &error))
        {
          if (!ferry_future_observe (deferred, waiter, on_deferred_done))
            on_deferred_done (waiter);
          return;
        }
    }

  if (deferred != NULL)
    ferry_future_cancel (deferred);

  answer (self, value, error);
}

static gpointer
run_hook (gpointer data,
          GError **error)
{
  FerryCall *self = data;
  FerryHook *hook = self->hook;
  GVariant *value;

  /* Far down a chain, a cancellation reaches the work some time after it was asked for. */
  if (ferry_future_is_cancelled (self->future))
    {
      g_propagate_error (error, ferry_error_new_cancelled ());
      return NULL;
    }

  if (hook->func == NULL)
    {
      hook = ferry_endpoint_find_hook (self->callee, hook->attribution.hook);
      if (hook == NULL || hook->mode != self->hook->mode || !takes (hook, self->args))
        {
          g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_UNKNOWN_HOOK, "Plugin “%s” no longer has the hook “%s” that was called",
                       self->hook->attribution.plugin_id, self->hook->attribution.hook);
          return NULL;
        }
    }

  value = hook->func (self, self->args, hook->data, error);

  return value != NULL ? g_variant_take_ref (value) : NULL;
}

static void
call_cancel (FerryFuture *future)
{
  FerryCall *self = ferry_future_get_private (future);

  ferry_handle_begin_close (self->scope, FERRY_SCOPE_CANCELLED);
  ferry_ticket_skip_pause (&self->ticket);

  if (self->deferred != NULL)
    ferry_future_cancel (self->deferred);

  end_partials (self);
}

static const char *
call_find_deadlock (FerryFuture *future,
                    FerryWait *wait)
{
  FerryCall *self = ferry_future_get_private (future);
  const char *reason = ferry_future_find_deadlock (self->ticket.work, wait);
  FerryCall *caller = ferry_get_running_data (run_hook);

  if (reason == NULL && self->deferred != NULL)
    reason = ferry_future_find_deadlock (self->deferred, wait);

  if (reason == NULL && ferry_wait_is_blocking (wait) && ferry_home_is_here (ferry_handle_get_home (self->scope)) &&
      ferry_ticket_is_paused (&self->ticket))
    reason = "it blocks the loop on which the plugin has yet to be activated";

  if (reason != NULL || caller == NULL)
    return reason;

  ferry_wait_observe_end (wait, stop_waiting, caller);

  return set_awaited (caller, future) ? NULL : BEHIND_CALLER;
}

static void
call_finalize (FerryFuture *future)
{
  FerryCall *self = ferry_future_get_private (future);

  g_clear_pointer (&self->ticket.work, ferry_future_unref);
  if (self->deferred != NULL)
    ferry_future_unref (self->deferred);
  ferry_handle_unref (self->scope);

  /* A variant's data may have a user's destroy notify. */
  ferry_hand_off (NULL, (GDestroyNotify) g_variant_unref, self->args);
  if (self->sender != NULL)
    ferry_hand_off (NULL, (GDestroyNotify) ferry_sender_unref, self->sender);
}

static const FerryFutureClass call_class = {
  .kind = "hook call",
  .size = sizeof (FerryCall),
  .cancel = call_cancel,
  .find_deadlock = call_find_deadlock,
  .finalize = call_finalize,
  .is_internal = TRUE,
};

/* The call has been counted. */
static FerryFuture *
launch (FerryEndpoint *callee,
        FerryEndpoint *owner,
        FerryHook *hook,
        FerryHookTypes types,
        const char *name,
        GVariant *args,
        FerrySender *sender,
        FerryCallObserver *observer)
{
  FerryCall *self = ferry_future_new (&call_class, (GDestroyNotify) g_variant_unref);
  FerryFuture *work;
  GError *error = NULL;

  self->ticket.call = self->future;
  self->scope = ferry_handle_new_child (owner->scope, NULL);
  self->args = ferry_sink_args (args);
  self->waiter.is_internal = TRUE;
  self->callee = callee;
  self->owner = owner;
  self->hook = hook;
  self->types = types;
  self->observer = observer;
  self->sender = sender != NULL ? ferry_sender_ref (sender) : NULL;
  if (sender != NULL)
    check_partials (self, sender);
  ferry_attribution_apply (&hook->attribution, self->scope);
  if (callee != owner)
    ferry_handle_act_for (self->scope, callee->scope);
  ferry_future_set_name (self->future, name);

  if (!ferry_future_enter (self->future, owner->scope, &error))
    {
      answer (self, NULL, error);
      return self->future;
    }

  if (hook->forward != NULL)
    work = hook->forward (&(FerryForwardedCall){ self->future, self->scope, name, self->args, sender }, hook->data);
  else
    work = ferry_work_new (work_classes[hook->mode], self->scope, run_hook, self, NULL, (GDestroyNotify) g_variant_unref);

  self->ticket.work = work;
  self->waiter.is_internal = hook->forward != NULL;
  ferry_future_set_name (work, name);
  ferry_work_enter (work);

  if (get_queue (self) != NULL)
    ferry_call_queue_enter (get_queue (self), &self->ticket);
  else
    ferry_work_submit (work);

  /* The owner's scope may have cancelled the call before it was in the queue. */
  if (ferry_handle_get_state (self->scope) >= FERRY_SCOPE_CANCELLED)
    ferry_ticket_skip_pause (&self->ticket);

  if (!ferry_future_observe (work, &self->waiter, on_work_done))
    on_work_done (&self->waiter);

  return self->future;
}

static gboolean
count_call (atomic_uint *counter,
            guint limit)
{
  guint count = atomic_load (counter);

  while (count < limit && !atomic_compare_exchange_weak (counter, &count, count + 1))
    continue;

  return count < limit;
}

FerryFuture *
ferry_call_start (FerryEndpoint *callee,
                  FerryEndpoint *owner,
                  guint limit,
                  const char *name,
                  GVariant *args,
                  FerrySender *sender,
                  FerryCallObserver *observer)
{
  FerryHook *hook = callee->catch_all != NULL ? callee->catch_all : ferry_endpoint_find_hook (callee, name);
  g_autofree char *label = NULL;
  GError *error = NULL;
  FerryHookTypes types;

  if (hook != NULL && !ferry_endpoint_get_types (callee, hook, &types, &error))
    return ferry_future_new_rejected (error);

  if (hook != NULL && takes (hook, args) && count_call (get_counter (callee, owner), limit))
    return launch (callee, owner, hook, types, name, args, sender, observer);

  label = callee == owner ? g_strdup_printf ("Plugin “%s”", owner->attribution.plugin_id) : g_strdup ("The host");

  if (hook == NULL)
    {
      g_auto (GStrv) names = ferry_endpoint_list_hooks (callee);
      g_autofree char *list = g_strjoinv (", ", names);
      g_autofree char *printable = g_utf8_make_valid (name, -1);

      error = g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_UNKNOWN_HOOK, "%s has no hook “%s”; it has %s",
                           label, printable, names[0] != NULL ? list : "none");
    }
  else if (!takes (hook, args))
    error = g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_INVALID_ARGS,
                         "%s takes arguments of type “%s” for hook “%s”, but was given “%s”",
                         label, hook->types.args, name, g_variant_get_type_string (args));
  else
    error = g_error_new (G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK, "Plugin “%s” has reached its queue limit of %u unanswered calls%s",
                         owner->attribution.plugin_id, limit, callee == owner ? "" : " to the host");

  return ferry_future_new_rejected (error);
}

FerryFuture *
ferry_call_deactivate (FerryEndpoint *plugin)
{
  FerryHook *hook = ferry_endpoint_find_deactivate (plugin);

  if (hook == NULL)
    return NULL;

  /* The unload is about to cancel the calls ahead of this one, and a stalled one would use up the hook's time. */
  if (hook->mode == FERRY_HOOK_MODE_BLOCKING)
    ferry_call_queue_make_room (&plugin->queue);

  plugin->n_calls_in++;

  return launch (plugin, plugin, hook, hook->types, FERRY_DEACTIVATE_HOOK, NULL, NULL, NULL);
}

/**
 * ferry_call_get_handle:
 * @self: a call
 *
 * Gets the handle of the call's scope, which lies inside the plugin's. Work that is
 * started through it is cancelled when the call is cancelled or the plugin is
 * unloaded, but not when the call is answered.
 *
 * Any thread may call this until the hook returns.
 *
 * Returns: (transfer none): the handle, which may be referenced
 * Since: 0.1
 */
FerryHandle *
ferry_call_get_handle (FerryCall *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return self->scope;
}

/**
 * ferry_call_get_plugin:
 * @self: a call
 *
 * Gets the plugin whose hook this is. In a hook of the host's, it is the plugin that called.
 *
 * Any thread may call this until the hook returns.
 *
 * Returns: (transfer none): the plugin
 * Since: 0.1
 */
FerryPlugin *
ferry_call_get_plugin (FerryCall *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return self->owner->attribution.plugin;
}

/**
 * ferry_call_get_sender:
 * @self: a call
 *
 * Gets the sender for partial answers. Each item is a full reference to a
 * `GVariant`, not a floating one.
 *
 * A send fails with `G_IO_ERROR_CLOSED` if the caller wants no partial answers, or
 * once the call has been answered or cancelled.
 *
 * Any thread may call this until the hook returns.
 *
 * Returns: (transfer none): the sender, which may be referenced
 * Since: 0.1
 */
FerrySender *
ferry_call_get_sender (FerryCall *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  /* The caller wants no partial answers, so the channel has no receiver. */
  if (self->sender == NULL)
    {
      g_autoptr (FerryReceiver) receiver = NULL;
      FerrySender *sender;

      ferry_channel_new (1, NULL, &sender, &receiver);
      ferry_receiver_close (receiver);
      check_partials (self, sender);
      if (!atomic_compare_exchange_strong (&self->sender, &(FerrySender *){ NULL }, sender))
        ferry_sender_unref (sender);
    }

  return self->sender;
}

/**
 * ferry_call_defer:
 * @self: a call
 * @future: (transfer full): a future that yields a `GVariant`, or nothing
 *
 * Makes the outcome of @future the call's answer. Write `return ferry_call_defer (call, future);`
 * as the hook's last statement. Cancelling the call cancels @future.
 *
 * A blocking hook lets the next one start when it returns, without waiting for @future.
 *
 * Call it at most once, from the hook.
 *
 * Returns: (transfer none) (nullable): what the hook must return
 * Since: 0.1
 */
GVariant *
ferry_call_defer (FerryCall *self,
                  FerryFuture *future)
{
  g_return_val_if_fail (self != NULL, NULL);
  g_return_val_if_fail (future != NULL, NULL);
  g_return_val_if_fail (self->deferred == NULL, NULL);

  /* An unload or a close cannot be cancelled, and may itself be waiting for this call. */
  if (ferry_future_get_class (future)->cancel == NULL)
    future = ferry_timeout (self->scope, future, FERRY_FOREVER);

  self->deferred = future;
  if (ferry_future_is_cancelled (self->future))
    ferry_future_cancel (future);

  return NULL;
}

/**
 * ferry_get_running_hook:
 * @plugin_id: (out) (optional) (nullable) (transfer none): the id of the plugin, or `NULL` for a hook of the host's
 * @hook: (out) (optional) (nullable) (transfer none): the hook's name, or `NULL` for work of the plugin's that
 *   belongs to no call, such as its activate function
 *
 * Tells whose code is running on this thread. Tasks, jobs and deliveries count as part of the
 * hook in whose call's scope they run. The names are valid until that code returns.
 *
 * It takes no lock and allocates nothing, so a handler of `SIGSEGV` may call it to name the
 * plugin that crashed, as may a log writer. It does not know of a plugin's own threads, sources
 * and signal handlers, nor of destroy notifies that run after a scope has closed.
 *
 * Returns: whether the caller is part of a hook, or of a plugin's other work
 * Since: 0.2
 */
gboolean
ferry_get_running_hook (const char **plugin_id,
                        const char **hook)
{
  FerryHandle *scope = ferry_get_running_scope ();
  FerryAttribution *attribution = NULL;

  /* A closed scope may have outlived its attribution. */
  if (scope != NULL && ferry_handle_get_state (scope) != FERRY_SCOPE_CLOSED)
    attribution = ferry_handle_get_monitor (scope).data;

  if (plugin_id != NULL)
    *plugin_id = attribution != NULL ? attribution->plugin_id : NULL;
  if (hook != NULL)
    *hook = attribution != NULL ? attribution->hook : NULL;

  return attribution != NULL && (attribution->plugin_id != NULL || attribution->hook != NULL);
}
