/* SPDX-License-Identifier: MIT */

#include "plugins/ferry-hook-outcome.h"

#include "plugins/host/ferry-plugin-host-private.h"

/**
 * FerryHookOutcome:
 *
 * What came of calling one plugin in [method@Ferry.PluginHost.emit]: an answer or an
 * error. It never changes, and any thread may use it.
 *
 * Since: 0.1
 */
struct _FerryHookOutcome
{
  atomic_uint refs;
  FerryPlugin *plugin;
  GVariant *answer;
  GError *error;
};

/* The future of an emission or an unload. It is in no scope, since each of its parts is in one. */
typedef struct
{
  FerryFuture *future;
  FerryWaiter waiter;
  GPtrArray *parts;    /* (element-type FerryFuture) */
  GPtrArray *outcomes; /* one for each part; NULL for an unload */
} Join;

G_DEFINE_BOXED_TYPE (FerryHookOutcome, ferry_hook_outcome, ferry_hook_outcome_ref, ferry_hook_outcome_unref)

/**
 * ferry_hook_outcome_ref:
 * @self: an outcome
 *
 * Adds a reference, from any thread.
 *
 * Returns: (transfer full): @self
 * Since: 0.1
 */
FerryHookOutcome *
ferry_hook_outcome_ref (FerryHookOutcome *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  ferry_refs_acquire (&self->refs);

  return self;
}

/**
 * ferry_hook_outcome_unref:
 * @self: (transfer full): an outcome
 *
 * Drops a reference, from any thread.
 *
 * Since: 0.1
 */
void
ferry_hook_outcome_unref (FerryHookOutcome *self)
{
  g_return_if_fail (self != NULL);

  if (!ferry_refs_release (&self->refs))
    return;

  g_object_unref (self->plugin);
  g_clear_pointer (&self->answer, g_variant_unref);
  g_clear_error (&self->error);
  g_free (self);
}

/**
 * ferry_hook_outcome_get_plugin:
 * @self: an outcome
 *
 * Gets the plugin that was called. Any thread may call this.
 *
 * Returns: (transfer none): the plugin
 * Since: 0.1
 */
FerryPlugin *
ferry_hook_outcome_get_plugin (FerryHookOutcome *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return self->plugin;
}

/**
 * ferry_hook_outcome_get_answer:
 * @self: an outcome
 * @error: return location for a copy of the call's error
 *
 * Gets the plugin's answer. Any thread may call this, any number of times.
 *
 * Returns: (transfer none): the answer, or `NULL` with @error set
 * Since: 0.1
 */
GVariant *
ferry_hook_outcome_get_answer (FerryHookOutcome *self,
                               GError **error)
{
  g_return_val_if_fail (self != NULL, NULL);

  if (self->error != NULL)
    g_propagate_error (error, g_error_copy (self->error));

  return self->answer;
}

static void
on_part_done (FerryWaiter *waiter)
{
  Join *self = FERRY_CONTAINER_OF (waiter, Join, waiter);

  if (ferry_future_observe_next (self->parts, waiter, on_part_done))
    return;

  for (guint i = 0; self->outcomes != NULL && i < self->parts->len; i++)
    {
      FerryHookOutcome *outcome = self->outcomes->pdata[i];

      outcome->answer = ferry_future_take (self->parts->pdata[i], &outcome->error);
    }

  if (self->outcomes == NULL)
    ferry_future_finish (self->future, FERRY_NO_VALUE, NULL);
  else
    ferry_future_finish (self->future, self->outcomes, ferry_future_is_cancelled (self->future) ? ferry_error_new_cancelled () : NULL);
}

static GPtrArray *
get_parts (FerryFuture *future)
{
  return ((Join *) ferry_future_get_private (future))->parts;
}

static void
join_cancel (FerryFuture *future)
{
  g_ptr_array_foreach (get_parts (future), (GFunc) ferry_future_cancel, NULL);
}

static const char *
join_find_deadlock (FerryFuture *future,
                    FerryWait *wait)
{
  GPtrArray *parts = get_parts (future);
  const char *reason = NULL;

  for (guint i = 0; reason == NULL && i < parts->len; i++)
    reason = ferry_future_find_deadlock (parts->pdata[i], wait);

  return reason;
}

static void
join_finalize (FerryFuture *future)
{
  g_ptr_array_unref (get_parts (future));
}

static const FerryFutureClass unload_class = {
  .kind = "unload",
  .size = sizeof (Join),
  .find_deadlock = join_find_deadlock,
  .finalize = join_finalize,
  .is_internal = TRUE,
};

static const FerryFutureClass emission_class = {
  .kind = "emission",
  .size = sizeof (Join),
  .cancel = join_cancel,
  .find_deadlock = join_find_deadlock,
  .finalize = join_finalize,
  .is_internal = TRUE,
};

FerryFuture *
ferry_join_new (GPtrArray *parts,
                GPtrArray *outcomes)
{
  Join *self = outcomes != NULL ? ferry_future_new (&emission_class, (GDestroyNotify) g_ptr_array_unref)
                                : ferry_future_new (&unload_class, NULL);

  self->parts = parts;
  self->outcomes = outcomes;
  on_part_done (&self->waiter);

  return self->future;
}

/**
 * ferry_plugin_host_emit:
 * @self: a plugin host
 * @hook: a hook's name
 * @args: (nullable): the arguments, consumed if floating; `NULL` is `()`
 * @timeout_ms: the time that each plugin gets, or `FERRY_FOREVER`
 *
 * Calls every loaded plugin that has @hook, all at once. One that fails or runs out of
 * time has that as its outcome and does not disturb the others.
 *
 * Cancelling the future cancels every call, and it then fails as cancelled.
 *
 * Any thread may call this.
 *
 * Returns: (transfer full): a future that yields a `GPtrArray` of [struct@Ferry.HookOutcome],
 *   in the order of the host's list
 * Since: 0.1
 */
FerryFuture *
ferry_plugin_host_emit (FerryPluginHost *self,
                        const char *hook,
                        GVariant *args,
                        gint64 timeout_ms)
{
  g_autoptr (GVariant) sunk = NULL;
  g_autoptr (GPtrArray) plugins = NULL;
  GError *error = NULL;
  GPtrArray *calls;
  GPtrArray *outcomes;

  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (self), NULL);
  g_return_val_if_fail (hook != NULL, NULL);

  sunk = ferry_sink_args (args);
  if (!ferry_process_check (&error))
    return ferry_future_new_rejected (error);

  plugins = ferry_plugin_host_list_plugins (self);
  calls = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_future_unref);
  outcomes = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_hook_outcome_unref);

  for (guint i = 0; i < plugins->len; i++)
    {
      FerryPlugin *plugin = plugins->pdata[i];

      if (ferry_plugin_get_loaded (plugin) && ferry_plugin_query_hook (plugin, hook, NULL, NULL))
        {
          g_ptr_array_add (outcomes, g_memdup2 (&(FerryHookOutcome){ 1, g_object_ref (plugin) }, sizeof (FerryHookOutcome)));
          g_ptr_array_add (calls, ferry_plugin_limit_call (plugin, ferry_plugin_call (plugin, hook, sunk), timeout_ms));
        }
    }

  return ferry_join_new (calls, outcomes);
}
