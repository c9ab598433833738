/* SPDX-License-Identifier: MIT */

#include "runtime/core/ferry-core-struct.h"

/* Enough for the steps of a hook call that is nested in another, and at most a few KiB of stack. */
#define MAX_DEPTH 16

/* It lives on the stack of the outermost step. */
struct _FerryCascade
{
  guint depth;
  GQueue queued; /* (element-type Step) */
};

typedef struct
{
  FerryHandle *scope; /* (nullable) held */
  GDestroyNotify func;
  gpointer data;
  gboolean is_internal;
} Step;

static Step *
step_new (FerryHandle *scope,
          GDestroyNotify func,
          gpointer data,
          gboolean is_internal)
{
  Step step = { scope != NULL && ferry_handle_hold (scope) ? scope : NULL, func, data, is_internal };

  return g_memdup2 (&step, sizeof step);
}

static void
take_step (gpointer data)
{
  g_autofree Step *step = data;

  step->func (step->data);
  if (step->scope != NULL)
    ferry_handle_release (step->scope);
}

void
ferry_cascade_drain (void)
{
  FerryCascade *cascade = ferry_thread.cascade;
  Step *step;
  guint depth;

  if (cascade == NULL || cascade->queued.length == 0)
    return;

  depth = cascade->depth;
  cascade->depth = 1;
  while ((step = g_queue_pop_head (&cascade->queued)) != NULL)
    ferry_cascade_step (NULL, take_step, step, step->is_internal);
  cascade->depth = depth;
}

void
ferry_cascade_step (FerryHandle *scope,
                    GDestroyNotify func,
                    gpointer data,
                    gboolean is_internal)
{
  FerryCascade outermost = { 0 };
  FerryCascade *cascade = ferry_thread.cascade != NULL ? ferry_thread.cascade : &outermost;

  if (cascade->depth == MAX_DEPTH)
    {
      g_queue_push_tail (&cascade->queued, step_new (scope, func, data, is_internal));
      return;
    }

  ferry_thread.cascade = cascade;
  cascade->depth++;

  if (!is_internal && ferry_thread.searched_pool != NULL)
    ferry_executor_funcs->stop_searching (g_steal_pointer (&ferry_thread.searched_pool));

  if (is_internal || ferry_thread.network_root == NULL)
    func (data);
  else
    ferry_executor_funcs->hand_off (ferry_thread.network_root, take_step, step_new (scope, func, data, FALSE));

  cascade->depth--;

  if (cascade == &outermost)
    {
      ferry_cascade_drain ();
      ferry_thread.cascade = NULL;
    }
}
