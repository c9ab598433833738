/* SPDX-License-Identifier: MIT */

#include "plugins/ferry-call-private.h"

#include "plugins/ferry-plugin-private.h"
#include "runtime/ferry-runtime-private.h"
#include "runtime/time/ferry-time.h"

/**
 * FerryCall: (skip)
 *
 * One call of a hook, as the hook sees it. It is valid until the hook returns;
 * its handle and its sender can be referenced for longer.
 *
 * Since: 0.1
 */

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

static GVariant *
new_unit (void)
{
  return g_variant_ref_sink (g_variant_new_tuple (NULL, 0));
}

static guint *
get_counter (FerryInstance *callee,
             FerryInstance *owner)
{
  return callee == owner ? &owner->n_calls_in : &owner->n_calls_out;
}

static FerryFuture *
dup_deferred (FerryCall *self)
{
  FerryFuture *deferred;

  ferry_lock (&self->lock);
  deferred = self->deferred != NULL ? ferry_future_ref (self->deferred) : NULL;
  ferry_unlock (&self->lock);

  return deferred;
}

/* The hook may have passed its sender on, so dropping ours would not end the channel. */
static void
end_partials (FerryCall *self)
{
  FerrySender *sender;

  ferry_lock (&self->lock);
  sender = self->sender;
  ferry_unlock (&self->lock);

  if (sender != NULL)
    ferry_sender_close_receiver (sender);
}

static void
answer (FerryCall *self,
        gpointer value,
        GError *error)
{

  ferry_lock (&ferry_plugins_lock);
  (*get_counter (self->callee, self->owner))--;
  ferry_unlock (&ferry_plugins_lock);

  ferry_call_end_wait (self);

  if (error == NULL)
    value = value == NULL || value == FERRY_NO_VALUE ? new_unit () : g_variant_take_ref (value);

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
                           "Hook “%s” deferred to a future that yields a %s, not a GVariant", self->hook, wrong_type);
      if (value_free != NULL)
        value_free (value);
      value = NULL;
    }

  answer (self, value, error);
}

static void
on_work_done (FerryWaiter *waiter)
{
  FerryCall *self = FERRY_CONTAINER_OF (waiter, FerryCall, waiter);
  g_autoptr (FerryFuture) deferred = dup_deferred (self);
  GError *error = NULL;
  GVariant *value = ferry_future_take (self->work, &error);

  if (self->mode == FERRY_HOOK_MODE_BLOCKING)
    ferry_call_queue_leave (self);

  if (deferred != NULL && error == NULL && value == NULL)
    {
      if (ferry_future_get_class (deferred) != ferry_future_get_class (self->future) ||
          !ferry_call_note_wait (self, ferry_future_get_private (deferred)))
        {
          if (!ferry_future_observe (deferred, waiter, on_deferred_done))
            on_deferred_done (waiter);
          return;
        }

      error = g_error_new (FERRY_ERROR, FERRY_ERROR_DEADLOCK, "Hook “%s” would never answer: " BEHIND_CALLER, self->hook);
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
  GVariant *value = self->func (self, self->args, self->data, error);

  return value != NULL ? g_variant_take_ref (value) : NULL;
}

static void
call_cancel (FerryFuture *future)
{
  FerryCall *self = ferry_future_get_private (future);
  g_autoptr (FerryFuture) deferred = dup_deferred (self);

  ferry_handle_begin_close (self->scope, FERRY_SCOPE_CANCELLED);

  if (deferred != NULL)
    ferry_future_cancel (deferred);

  end_partials (self);
}

static const char *
call_find_deadlock (FerryFuture *future,
                    FerryWait *wait)
{
  FerryCall *self = ferry_future_get_private (future);
  g_autoptr (FerryFuture) deferred = dup_deferred (self);
  const char *reason = ferry_future_find_deadlock (self->work, wait);
  FerryCall *caller = ferry_get_running_data (run_hook);

  if (reason == NULL && deferred != NULL)
    reason = ferry_future_find_deadlock (deferred, wait);

  if (reason != NULL || caller == NULL)
    return reason;

  ferry_wait_observe_end (wait, ferry_call_end_wait, caller);

  return ferry_call_note_wait (caller, self) ? BEHIND_CALLER : NULL;
}

static void
call_finalize (FerryFuture *future)
{
  FerryCall *self = ferry_future_get_private (future);

  g_clear_pointer (&self->work, ferry_future_unref);
  g_clear_pointer (&self->deferred, ferry_future_unref);
  g_clear_pointer (&self->sender, ferry_sender_unref);
  ferry_handle_unref (self->scope);
  ferry_instance_unref (self->callee);
  ferry_instance_unref (self->owner);
  g_variant_unref (self->args);
  g_free (self->hook);
}

static const FerryFutureClass call_class = {
  .kind = "hook call",
  .size = sizeof (FerryCall),
  .cancel = call_cancel,
  .find_deadlock = call_find_deadlock,
  .finalize = call_finalize,
};

/* With the lock held. */
static FerryCall *
call_new (FerryInstance *callee,
          FerryInstance *owner,
          FerryHook *hook,
          GVariant *args)
{
  FerryCall *self = ferry_future_new (&call_class, (GDestroyNotify) g_variant_unref);

  self->callee = ferry_instance_ref (callee);
  self->owner = ferry_instance_ref (owner);
  self->hook = g_strdup (hook->name);
  self->suspect = &hook->suspect;
  self->mode = hook->mode;
  self->func = hook->func;
  self->data = hook->data;
  self->args = g_variant_ref (args);
  (*get_counter (callee, owner))++;

  return self;
}

static FerryFuture *
launch (FerryCall *self)
{
  GError *error = NULL;

  self->scope = ferry_handle_new_child (self->owner->scope, NULL);
  ferry_handle_set_monitor (self->scope, (FerryMonitor){ ferry_watchdog_run, self->suspect });
  ferry_future_set_name (self->future, self->hook);

  if (!ferry_future_enter (self->future, self->owner->scope, &error))
    {
      answer (self, NULL, error);
      return self->future;
    }

  self->work = ferry_work_new (work_classes[self->mode], self->scope, run_hook, self, NULL, (GDestroyNotify) g_variant_unref);
  self->is_nested = ferry_work_is_nested (self->work);
  ferry_future_set_name (self->work, self->hook);
  ferry_work_enter (self->work);

  if (self->mode == FERRY_HOOK_MODE_BLOCKING)
    ferry_call_queue_enter (self);
  else
    ferry_work_submit (self->work);

  if (!ferry_future_observe (self->work, &self->waiter, on_work_done))
    on_work_done (&self->waiter);

  return self->future;
}

/* With the lock held. */
static GError *
new_unknown_hook_error (FerryInstance *callee,
                        const char *name)
{
  g_auto (GStrv) names = ferry_instance_list_hooks (callee);
  g_autofree char *list = g_strjoinv (", ", names);
  g_autofree char *printable = g_utf8_make_valid (name, -1);

  return g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_UNKNOWN_HOOK, "%s has no hook “%s”; it has %s",
                      callee->label, printable, names[0] != NULL ? list : "none");
}

/* With the lock held. */
static GError *
find_refusal (FerryInstance *callee,
              FerryInstance *owner,
              const FerryHook *hook,
              GVariant *args)
{
  if (!g_variant_is_of_type (args, hook->args_type))
    return g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_INVALID_ARGS,
                        "%s takes arguments of type “%.*s” for hook “%s”, but was given “%s”",
                        callee->label, (int) g_variant_type_get_string_length (hook->args_type),
                        g_variant_type_peek_string (hook->args_type), hook->name, g_variant_get_type_string (args));

  if (*get_counter (callee, owner) >= owner->plugin->queue_limit)
    return g_error_new (G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK, "%s has reached its queue limit of %u unanswered calls%s",
                        owner->label, owner->plugin->queue_limit, callee == owner ? "" : " to the host");

  return NULL;
}

/* With the lock held, so that no unload or reload comes between choosing the instance and calling it. */
static FerryCall *
admit (FerryPlugin *plugin,
       gboolean to_host,
       const char *name,
       GVariant *args,
       GError **error)
{
  FerryInstance *owner = to_host ? ferry_plugin_find_own_instance (plugin) : ferry_plugin_find_callee (plugin);
  FerryInstance *callee = to_host ? plugin->host : owner;
  FerryHook *hook;

  if (owner == NULL || owner->state >= FERRY_INSTANCE_CLOSING)
    {
      *error = g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NOT_LOADED, "Plugin “%s” is not loaded", plugin->manifest->id);
      return NULL;
    }

  hook = ferry_instance_find_hook (callee, name);
  *error = hook != NULL ? find_refusal (callee, owner, hook, args) : new_unknown_hook_error (callee, name);

  return hook != NULL && *error == NULL ? call_new (callee, owner, hook, args) : NULL;
}

FerryFuture *
ferry_call_start (FerryPlugin *plugin,
                  gboolean to_host,
                  const char *hook,
                  GVariant *args,
                  FerrySender *sender)
{
  g_autoptr (GVariant) sunk = args != NULL ? g_variant_ref_sink (args) : new_unit ();
  GError *error = NULL;
  FerryCall *self = NULL;

  if (ferry_process_check (&error))
    {
      ferry_lock (&ferry_plugins_lock);
      self = admit (plugin, to_host, hook, sunk, &error);
      ferry_unlock (&ferry_plugins_lock);
    }

  if (self == NULL)
    {
      g_clear_pointer (&sender, ferry_sender_unref);
      return ferry_future_new_rejected (error);
    }

  self->sender = sender;

  return launch (self);
}

FerryFuture *
ferry_call_deactivate (FerryInstance *instance)
{
  g_autoptr (GVariant) args = new_unit ();
  FerryCall *self = NULL;
  FerryHook *hook;

  ferry_lock (&ferry_plugins_lock);
  hook = g_hash_table_lookup (instance->hooks_by_name, FERRY_DEACTIVATE_HOOK);
  if (hook != NULL)
    self = call_new (instance, instance, hook, args);
  ferry_unlock (&ferry_plugins_lock);

  if (self == NULL)
    return NULL;

  /* The unload is about to cancel them anyway, and a stalled one would use up the hook's time. */
  if (self->mode == FERRY_HOOK_MODE_BLOCKING)
    ferry_call_queue_make_room (&instance->queue);

  return launch (self);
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

  return self->owner->plugin;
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
  g_autoptr (FerryReceiver) receiver = NULL;
  FerrySender *sender;

  g_return_val_if_fail (self != NULL, NULL);

  ferry_lock (&self->lock);
  if (self->sender == NULL)
    ferry_channel_new (1, NULL, &self->sender, &receiver);
  sender = self->sender;
  ferry_unlock (&self->lock);

  return sender;
}

/**
 * ferry_call_defer:
 * @self: a call
 * @future: (transfer full): a future that yields a `GVariant`, or nothing
 *
 * Makes the outcome of @future the call's answer. Write `return ferry_call_defer (call, future);`
 * as the hook's last statement. Cancelling the call cancels @future.
 *
 * A blocking hook gives up its turn when it returns, without waiting for @future.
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
  if (ferry_future_get_class (future)->cancel == NULL && ferry_future_get_class (future)->poll == NULL)
    future = ferry_timeout (self->scope, future, FERRY_FOREVER);

  ferry_lock (&self->lock);
  self->deferred = future;
  ferry_unlock (&self->lock);

  if (ferry_future_is_cancelled (self->future))
    ferry_future_cancel (future);

  return NULL;
}
