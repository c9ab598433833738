/* SPDX-License-Identifier: MIT */

#include "plugins/call/ferry-invocation-private.h"

#include "bridge/ferry-deliver.h"
#include "bridge/gio/ferry-gio.h"
#include "plugins/call/ferry-call-private.h"
#include "plugins/ferry-call.h"
#include "plugins/ferry-plugin-error.h"
#include "runtime/future/ferry-promise.h"
#include "runtime/task/ferry-task.h"

/* The hook defers to @answer. A delivery of @settled waits in the call's scope, so that the closing of that
 * scope is heard of at home, where an interpreter may run. It shares this with the invocation, and has no
 * reference to that, so an invocation that is dropped can fail its call. */
typedef struct
{
  _Atomic (FerryPromise *) answer; /* whoever takes it settles both */
  FerryPromise *settled;
  GCancellable *cancellable;
} Outcome;

/**
 * FerryInvocation:
 *
 * One call of a hook that was added with [method@Ferry.Plugin.add_handler] or
 * [method@Ferry.PluginHost.add_handler]. The handler answers through it, now or later, as
 * that of a D-Bus method does.
 *
 * A call that is cancelled, or whose plugin is unloaded, ends without waiting for the
 * answer. One whose invocation is finalized unanswered fails with `FERRY_PLUGIN_ERROR_FAILED`.
 *
 * Since: 0.2
 */
struct _FerryInvocation
{
  GObject parent_instance;

  Outcome *outcome;
  FerryPlugin *plugin;
  FerryHandle *scope;
  FerrySender *sender;
  char *label;             /* names the hook */
  atomic_bool is_answered; /* by the handler */
  atomic_bool is_sending;  /* an asynchronous send waits for room */
};

typedef struct
{
  char *label;
  FerryHandlerFunc func;
  gpointer data;
  GDestroyNotify data_free;
} Handler;

typedef struct
{
  FerrySender *sender;
  GVariant *partial; /* NULL once it has been sent */
} Send;

G_DEFINE_FINAL_TYPE (FerryInvocation, ferry_invocation, G_TYPE_OBJECT)

static void
outcome_clear (gpointer data)
{
  g_object_unref (((Outcome *) data)->cancellable);
}

/* Takes @answer or @error. */
static void
settle (Outcome *outcome,
        GVariant *answer,
        GError *error)
{
  FerryPromise *promise = atomic_exchange (&outcome->answer, NULL);

  if (promise == NULL)
    {
      g_clear_pointer (&answer, g_variant_unref);
      g_clear_error (&error);
      return;
    }

  ferry_promise_resolve (outcome->settled, NULL);
  if (error != NULL)
    ferry_promise_reject (promise, error);
  else
    ferry_promise_resolve (promise, answer);
}

static void
on_settled (gpointer value,
            const GError *error,
            gpointer data)
{
}

static void
on_delivery_ended (gpointer data)
{
  Outcome *outcome = data;

  if (outcome->answer != NULL)
    {
      g_cancellable_cancel (outcome->cancellable);
      settle (outcome, NULL, ferry_error_new_cancelled ());
    }

  g_atomic_rc_box_release_full (outcome, outcome_clear);
}

static void
ferry_invocation_finalize (GObject *object)
{
  FerryInvocation *self = FERRY_INVOCATION (object);

  if (self->outcome != NULL)
    {
      if (self->outcome->answer != NULL && ferry_process_check (NULL))
        settle (self->outcome, NULL,
                ferry_handle_get_state (self->scope) != FERRY_SCOPE_OPEN
                    ? ferry_error_new_cancelled ()
                    : g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_FAILED, "%s ended without an answer", self->label));

      g_atomic_rc_box_release_full (self->outcome, outcome_clear);
      ferry_sender_unref (self->sender);
      ferry_handle_unref (self->scope);
      g_object_unref (self->plugin);
      g_ref_string_release (self->label);
    }

  G_OBJECT_CLASS (ferry_invocation_parent_class)->finalize (object);
}

static void
ferry_invocation_class_init (FerryInvocationClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = ferry_invocation_finalize;
}

static void
ferry_invocation_init (FerryInvocation *self)
{
}

static GVariant *
run_handler (FerryCall *call,
             GVariant *args,
             gpointer data,
             GError **error)
{
  g_autoptr (FerryInvocation) self = g_object_new (FERRY_TYPE_INVOCATION, NULL);
  Handler *handler = data;
  FerryFuture *answer;
  FerryFuture *settled;

  self->plugin = g_object_ref (ferry_call_get_plugin (call));
  self->scope = ferry_handle_ref (ferry_call_get_handle (call));
  self->sender = ferry_sender_ref (ferry_call_get_sender (call));
  self->label = g_ref_string_acquire (handler->label);

  self->outcome = g_atomic_rc_box_new0 (Outcome);
  self->outcome->cancellable = g_cancellable_new ();
  self->outcome->settled = ferry_promise_new (self->scope, NULL, &settled);
  self->outcome->answer = ferry_promise_new (self->scope, (GDestroyNotify) g_variant_unref, &answer);
  ferry_deliver (self->scope, settled, on_settled, g_atomic_rc_box_acquire (self->outcome), on_delivery_ended);

  handler->func (self, args, handler->data);

  return ferry_call_defer (call, answer);
}

static void
handler_free (gpointer data)
{
  g_autofree Handler *handler = data;

  if (handler->data_free != NULL)
    handler->data_free (handler->data);
  g_ref_string_release (handler->label);
}

void
ferry_endpoint_add_handler (FerryEndpoint *self,
                            const char *name,
                            FerryHookTypes types,
                            FerryHookMode mode,
                            FerryHandlerFunc func,
                            gpointer data,
                            GDestroyNotify data_free)
{
  const char *plugin_id = self != NULL ? self->attribution.plugin_id : NULL;
  g_autofree char *label = NULL;
  Handler *handler;

  g_return_if_fail (name != NULL && *name != '\0' && g_utf8_validate (name, -1, NULL));
  g_return_if_fail (mode == FERRY_HOOK_MODE_MAIN || mode == FERRY_HOOK_MODE_BLOCKING);
  g_return_if_fail (func != NULL);

  if (!ferry_hook_types_check_declaration (types, plugin_id, name))
    return;

  ferry_pin (func);
  ferry_pin (data_free);

  label = plugin_id != NULL ? g_strdup_printf ("Hook “%s” of plugin “%s”", name, plugin_id) : g_strdup_printf ("Hook “%s” of the host", name);
  handler = g_new (Handler, 1);
  *handler = (Handler){ g_ref_string_new (label), func, data, data_free };

  if (self != NULL)
    self->has_handlers = TRUE;
  ferry_endpoint_add_hook (self, name, types, mode, run_handler, handler, handler_free);
}

/**
 * ferry_invocation_get_plugin:
 * @self: an invocation
 *
 * Gets the plugin whose hook this is. In a hook of the host's, it is the plugin that called.
 * Any thread may call this.
 *
 * Returns: (transfer none): the plugin
 * Since: 0.2
 */
FerryPlugin *
ferry_invocation_get_plugin (FerryInvocation *self)
{
  g_return_val_if_fail (FERRY_IS_INVOCATION (self), NULL);

  return self->plugin;
}

/**
 * ferry_invocation_get_handle:
 * @self: an invocation
 *
 * Gets the handle of the call's scope. The requests of a client that is made with it are
 * cancelled when the call is cancelled or the plugin is unloaded. Any thread may call this.
 *
 * Returns: (transfer none): the handle
 * Since: 0.2
 */
FerryHandle *
ferry_invocation_get_handle (FerryInvocation *self)
{
  g_return_val_if_fail (FERRY_IS_INVOCATION (self), NULL);

  return self->scope;
}

/**
 * ferry_invocation_get_cancellable:
 * @self: an invocation
 *
 * Gets the cancellable that is cancelled if the call is, or its plugin is unloaded, before it has been
 * answered. That happens on the host's thread, outside any task. Any thread may call this.
 *
 * Returns: (transfer none): the cancellable
 * Since: 0.2
 */
GCancellable *
ferry_invocation_get_cancellable (FerryInvocation *self)
{
  g_return_val_if_fail (FERRY_IS_INVOCATION (self), NULL);

  return self->outcome->cancellable;
}

static void
answer_once (FerryInvocation *self,
             GVariant *answer,
             GError *error)
{
  if (atomic_exchange (&self->is_answered, TRUE))
    g_critical ("%s has answered its call already", self->label);

  settle (self->outcome, answer, error);
}

/**
 * ferry_invocation_return_value:
 * @self: an invocation
 * @answer: (nullable): the answer, consumed if floating; `NULL` is `()`
 *
 * Answers the call, from any thread. Call this or [method@Ferry.Invocation.return_error] once.
 * If the call has been cancelled, the answer is dropped.
 *
 * Since: 0.2
 */
void
ferry_invocation_return_value (FerryInvocation *self,
                               GVariant *answer)
{
  g_return_if_fail (FERRY_IS_INVOCATION (self));

  answer_once (self, ferry_sink_args (answer), NULL);
}

/**
 * ferry_invocation_return_error:
 * @self: an invocation
 * @error: why the hook has failed, which is copied
 *
 * Fails the call, from any thread. If the call has been cancelled, the error is dropped.
 *
 * Since: 0.2
 */
void
ferry_invocation_return_error (FerryInvocation *self,
                               const GError *error)
{
  g_return_if_fail (FERRY_IS_INVOCATION (self));
  g_return_if_fail (error != NULL);

  answer_once (self, NULL, g_error_copy (error));
}

/* Takes the @failure of a send. A channel that is closed during a call means only that its caller wants no more. */
static gboolean
end_send (FerryInvocation *self,
          GError *failure,
          GError **error)
{
  if (g_error_matches (failure, G_IO_ERROR, G_IO_ERROR_CLOSED))
    {
      g_clear_error (&failure);
      if (self->is_answered)
        failure = g_error_new (G_IO_ERROR, G_IO_ERROR_CLOSED, "%s has answered its call already", self->label);
      else if (ferry_handle_get_state (self->scope) != FERRY_SCOPE_OPEN)
        failure = ferry_error_new_cancelled ();
    }

  if (failure != NULL)
    g_propagate_error (error, failure);

  return failure == NULL;
}

/* Takes @partial if it is sent. */
static GError *
try_send (FerryInvocation *self,
          GVariant **partial)
{
  GError *failure = NULL;

  if (self->is_sending)
    return g_error_new (G_IO_ERROR, G_IO_ERROR_PENDING, "%s must wait until its last partial answer has been sent", self->label);

  if (ferry_sender_try_send (self->sender, *partial, &failure))
    *partial = NULL;

  return failure;
}

/**
 * ferry_invocation_send_partial:
 * @self: an invocation
 * @partial: a partial answer, consumed if floating
 * @error: return location for an error
 *
 * Sends a partial answer, or drops it if the caller wants none. While the caller is behind, this
 * blocks a pool thread, and fails with `FERRY_ERROR_BLOCKING_REFUSED` on the main loop.
 *
 * It also fails if @partial is not of the declared type, and once the call has been answered or cancelled.
 *
 * Returns: whether the hook should go on
 * Since: 0.2
 */
gboolean
ferry_invocation_send_partial (FerryInvocation *self,
                               GVariant *partial,
                               GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "ferry_invocation_send_partial()", NULL, "ferry_invocation_send_partial_async()" };
  g_autoptr (GVariant) sunk = NULL;
  GError *failure;
  FerryWait wait;

  g_return_val_if_fail (FERRY_IS_INVOCATION (self), FALSE);
  g_return_val_if_fail (partial != NULL, FALSE);
  g_return_val_if_fail (error == NULL || *error == NULL, FALSE);

  sunk = g_variant_ref_sink (partial);
  failure = try_send (self, &sunk);
  if (g_error_matches (failure, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK))
    {
      g_clear_error (&failure);
      if (ferry_wait_begin (&wait, &site, &failure) && ferry_sender_send_waiting (self->sender, sunk, &wait, &failure))
        sunk = NULL;
    }

  return end_send (self, failure, error);
}

static gpointer
send_when_there_is_room (gpointer data,
                         GError **error)
{
  Send *send = data;

  if (ferry_sender_send (send->sender, send->partial, error))
    send->partial = NULL;

  return NULL;
}

static void
send_free (gpointer data)
{
  g_autofree Send *send = data;

  g_clear_pointer (&send->partial, g_variant_unref);
  ferry_sender_unref (send->sender);
}

static void
return_send (GTask *task,
             GError *failure)
{
  GError *error = NULL;

  if (end_send (g_task_get_source_object (task), failure, &error))
    g_task_return_boolean (task, TRUE);
  else
    g_task_return_error (task, error);
}

static void
on_sent (GObject *source,
         GAsyncResult *result,
         gpointer data)
{
  g_autoptr (GTask) task = data;
  GError *failure = NULL;

  g_task_propagate_pointer (G_TASK (result), &failure);
  FERRY_INVOCATION (g_task_get_source_object (task))->is_sending = FALSE;
  return_send (task, failure);
}

/**
 * ferry_invocation_send_partial_async:
 * @self: an invocation
 * @partial: a partial answer, consumed if floating
 * @cancellable: (nullable): gives up the wait, as cancelling the call does
 * @callback: (scope async) (nullable): called in the caller's thread-default context
 * @user_data: data for @callback
 *
 * Sends a partial answer as [method@Ferry.Invocation.send_partial] does, once the caller has room for it.
 * Wait for the callback before you send another or answer. Any thread may call this.
 *
 * Since: 0.2
 */
void
ferry_invocation_send_partial_async (FerryInvocation *self,
                                     GVariant *partial,
                                     GCancellable *cancellable,
                                     GAsyncReadyCallback callback,
                                     gpointer user_data)
{
  g_autoptr (GVariant) sunk = NULL;
  g_autoptr (GTask) task = NULL;
  g_autoptr (GTask) waiting = NULL;
  GError *failure = NULL;
  Send *send;

  g_return_if_fail (FERRY_IS_INVOCATION (self));
  g_return_if_fail (partial != NULL);

  ferry_pin (callback);
  sunk = g_variant_ref_sink (partial);
  task = g_task_new (self, cancellable, callback, user_data);
  g_task_set_source_tag (task, ferry_invocation_send_partial_async);

  if (!g_cancellable_set_error_if_cancelled (cancellable, &failure))
    failure = try_send (self, &sunk);

  if (!g_error_matches (failure, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK))
    {
      return_send (task, failure);
      return;
    }

  g_error_free (failure);
  self->is_sending = TRUE;
  send = g_new (Send, 1);
  *send = (Send){ ferry_sender_ref (self->sender), g_steal_pointer (&sunk) };
  waiting = g_task_new (NULL, cancellable, on_sent, g_steal_pointer (&task));
  ferry_future_return_to_gtask (ferry_spawn_local (self->scope, send_when_there_is_room, send, send_free, NULL), waiting);
}

/**
 * ferry_invocation_send_partial_finish:
 * @self: an invocation
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Ends [method@Ferry.Invocation.send_partial_async]. Call it from the callback, on the thread
 * where that runs. If the call or the send was cancelled, it fails with `G_IO_ERROR_CANCELLED`.
 *
 * Returns: whether the hook should go on
 * Since: 0.2
 */
gboolean
ferry_invocation_send_partial_finish (FerryInvocation *self,
                                      GAsyncResult *result,
                                      GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, self) && g_async_result_is_tagged (result, ferry_invocation_send_partial_async), FALSE);

  return g_task_propagate_boolean (G_TASK (result), error);
}
