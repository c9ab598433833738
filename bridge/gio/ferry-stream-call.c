/* SPDX-License-Identifier: MIT */

#include "bridge/gio/ferry-stream-call-private.h"

typedef struct
{
  FerryStreamMoveFunc move;
  gsize n_vectors;
  GInputVector vectors[];
} Call;

static void
on_prepared (GObject *stream,
             GAsyncResult *result,
             gpointer data)
{
  g_autoptr (GTask) task = data;
  Call *call = g_task_get_task_data (task);
  GError *error = NULL;
  gssize size = -1;

  /* It fails if the call has been cancelled by now. */
  gpointer prepared = g_task_propagate_pointer (G_TASK (result), &error);

  if (error == NULL)
    size = call->move (stream, prepared, call->vectors, call->n_vectors, &error);

  if (error != NULL)
    g_task_return_error (task, error);
  else
    g_task_return_int (task, size);
}

GTask *
ferry_stream_call_new (gpointer stream,
                       FerryStreamMoveFunc move,
                       const GInputVector *vectors,
                       gsize n_vectors,
                       int io_priority,
                       GCancellable *cancellable,
                       GAsyncReadyCallback callback,
                       gpointer user_data)
{
  Call *call = g_malloc (sizeof (Call) + n_vectors * sizeof (GInputVector));
  GTask *task = g_task_new (stream, cancellable, callback, user_data);
  GTask *first_step = g_task_new (stream, cancellable, on_prepared, task);

  call->move = move;
  call->n_vectors = n_vectors;
  memcpy (call->vectors, vectors, n_vectors * sizeof (GInputVector));

  g_task_set_task_data (task, call, g_free);
  g_task_set_check_cancellable (task, FALSE);
  g_task_set_priority (task, io_priority);
  g_task_set_priority (first_step, io_priority);
  return first_step;
}

gssize
ferry_stream_call_finish (gpointer stream,
                          GAsyncResult *result,
                          GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, stream), -1);

  return g_task_propagate_int (G_TASK (result), error);
}
