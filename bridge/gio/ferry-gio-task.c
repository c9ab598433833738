/* SPDX-License-Identifier: MIT */

#include "bridge/gio/ferry-gio.h"

#include "runtime/ferry-runtime-private.h"

typedef struct
{
  FerryWaiter waiter;
  FerryFuture *future; /* (owned) */
  GTask *task;         /* (owned) */
} Answer;

static void
answer_free (gpointer data)
{
  Answer *self = data;

  ferry_future_unref (self->future);
  g_object_unref (self->task);
  g_free (self);
}

static gboolean
return_outcome (gpointer data)
{
  Answer *self = data;
  GError *error = NULL;
  gpointer value = ferry_future_take (self->future, &error);

  if (error != NULL)
    g_task_return_error (self->task, error);
  else
    g_task_return_pointer (self->task, value, ferry_future_get_result_free (self->future));

  return G_SOURCE_REMOVE;
}

/* Returning from here could run the task's callback inside whichever Ferry call finished the
 * future, and would drop the last reference to its source object on the wrong thread. */
static void
on_future_done (FerryWaiter *waiter)
{
  Answer *self = FERRY_CONTAINER_OF (waiter, Answer, waiter);
  g_autoptr (GMainContext) context = g_main_context_ref (g_task_get_context (self->task));
  g_autoptr (GSource) source = g_idle_source_new ();

  g_source_set_static_name (source, "[ferry] return to GTask");
  g_source_set_priority (source, g_task_get_priority (self->task));
  g_source_set_callback (source, return_outcome, self, answer_free);
  g_source_attach (source, context);
}

/**
 * ferry_future_return_to_gtask:
 * @self: (transfer full): a future
 * @task: a task that has not been given a result
 *
 * Makes the outcome of @self the result of @task, which is all that an `_async` function
 * needs. Its `_finish` function is `g_task_propagate_pointer()`.
 *
 * It may be called from any thread, and keeps a reference to @task. The task's callback runs
 * later, in the task's main context. Cancelling the task's cancellable cancels @self. As GIO
 * requires, the callback runs exactly once, also when the future's scope has closed.
 *
 * It takes the reference to @self.
 *
 * Since: 0.1
 */
void
ferry_future_return_to_gtask (FerryFuture *self,
                              GTask *task)
{
  Answer *answer;

  g_return_if_fail (self != NULL);
  g_return_if_fail (G_IS_TASK (task));

  answer = g_new0 (Answer, 1);
  answer->waiter.is_internal = TRUE;
  answer->task = g_object_ref (task);
  answer->future = ferry_with_cancellable (self, g_task_get_cancellable (task));

  if (!ferry_future_observe (answer->future, &answer->waiter, on_future_done))
    on_future_done (&answer->waiter);
}
