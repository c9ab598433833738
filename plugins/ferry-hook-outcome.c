/* SPDX-License-Identifier: MIT */

#include "plugins/ferry-hook-outcome.h"

#include "plugins/ferry-plugin-host-private.h"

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

/* It is in no scope, since each of its calls is in one. */
typedef struct
{
  FerryFuture *future;
  FerryWaiter waiter;
  GPtrArray *calls;    /* (element-type FerryFuture) fixed once it is made */
  GPtrArray *outcomes; /* one for each call */
} Emission;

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
observe_next (FerryWaiter *waiter)
{
  Emission *self = FERRY_CONTAINER_OF (waiter, Emission, waiter);
  GError *error = NULL;

  if (ferry_future_observe_next (self->calls, waiter, observe_next))
    return;

  for (guint i = 0; i < self->calls->len; i++)
    {
      FerryHookOutcome *outcome = self->outcomes->pdata[i];

      outcome->answer = ferry_future_take (self->calls->pdata[i], &outcome->error);
    }

  if (ferry_future_is_cancelled (self->future))
    error = ferry_error_new_cancelled ();

  ferry_future_finish (self->future, g_steal_pointer (&self->outcomes), error);
}

static void
emission_cancel (FerryFuture *future)
{
  Emission *self = ferry_future_get_private (future);

  for (guint i = 0; i < self->calls->len; i++)
    ferry_future_cancel (self->calls->pdata[i]);
}

static const char *
emission_find_deadlock (FerryFuture *future,
                        FerryWait *wait)
{
  Emission *self = ferry_future_get_private (future);
  const char *reason = NULL;

  for (guint i = 0; reason == NULL && i < self->calls->len; i++)
    reason = ferry_future_find_deadlock (self->calls->pdata[i], wait);

  return reason;
}

static void
emission_finalize (FerryFuture *future)
{
  g_ptr_array_unref (((Emission *) ferry_future_get_private (future))->calls);
}

static const FerryFutureClass emission_class = {
  .kind = "emission",
  .size = sizeof (Emission),
  .cancel = emission_cancel,
  .find_deadlock = emission_find_deadlock,
  .finalize = emission_finalize,
};

static int
compare_outcomes (gconstpointer a,
                  gconstpointer b)
{
  guint64 first = (*(FerryHookOutcome *const *) a)->plugin->serial;
  guint64 second = (*(FerryHookOutcome *const *) b)->plugin->serial;

  return (first > second) - (first < second);
}

/* A blank outcome for each loaded plugin that has @hook. */
static GPtrArray *
list_callees (FerryInstance *host,
              const char *hook)
{
  GPtrArray *outcomes = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_hook_outcome_unref);

  ferry_lock (&ferry_plugins_lock);
  for (guint i = 0; i < host->dependents->len; i++)
    {
      FerryInstance *instance = host->dependents->pdata[i];

      if (instance->plugin->serving == instance && ferry_instance_find_hook (instance, hook) != NULL)
        {
          FerryHookOutcome *outcome = g_new0 (FerryHookOutcome, 1);

          atomic_init (&outcome->refs, 1);
          outcome->plugin = g_object_ref (instance->plugin);
          g_ptr_array_add (outcomes, outcome);
        }
    }
  ferry_unlock (&ferry_plugins_lock);

  g_ptr_array_sort (outcomes, compare_outcomes);

  return outcomes;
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
  GError *error = NULL;
  Emission *emission;

  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (self), NULL);
  g_return_val_if_fail (hook != NULL, NULL);

  sunk = args != NULL ? g_variant_ref_sink (args) : NULL;
  if (!ferry_process_check (&error))
    return ferry_future_new_rejected (error);

  emission = ferry_future_new (&emission_class, (GDestroyNotify) g_ptr_array_unref);
  emission->outcomes = list_callees (self->instance, hook);
  emission->calls = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_future_unref);

  for (guint i = 0; i < emission->outcomes->len; i++)
    {
      FerryPlugin *plugin = ferry_hook_outcome_get_plugin (emission->outcomes->pdata[i]);

      g_ptr_array_add (emission->calls, ferry_plugin_limit_call (plugin, ferry_plugin_call (plugin, hook, sunk), timeout_ms));
    }

  observe_next (&emission->waiter);

  return emission->future;
}
