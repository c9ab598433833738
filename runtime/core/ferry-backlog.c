/* SPDX-License-Identifier: MIT */

/* Running one scope's work on a loop, while that of all the others waits in its order. */

#include "runtime/core/ferry-core-struct.h"

/* Runs in one call, so that the caller gets to look at its deadline. */
#define MAX_RUNS 64

static void
pass_over (FerryLoop *self,
           FerryRunnable *runnable)
{
  GQueue *links;

  if (self->backlog_index == NULL)
    self->backlog_index = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_queue_free);

  links = g_hash_table_lookup (self->backlog_index, runnable->scope);
  if (links == NULL)
    g_hash_table_insert (self->backlog_index, runnable->scope, links = g_queue_new ());

  g_queue_push_tail (&self->backlog, runnable);
  g_queue_push_tail (links, self->backlog.tail);
}

/* The oldest that @scope has in the backlog, or NULL. */
static FerryRunnable *
take_back (FerryLoop *self,
           FerryHandle *scope)
{
  GQueue *links = self->backlog_index != NULL ? g_hash_table_lookup (self->backlog_index, scope) : NULL;
  FerryRunnable *runnable;
  GList *link;

  if (links == NULL)
    return NULL;

  link = g_queue_pop_head (links);
  runnable = link->data;
  g_queue_delete_link (&self->backlog, link);

  if (self->backlog.length == 0)
    g_clear_pointer (&self->backlog_index, g_hash_table_unref);
  else if (links->length == 0)
    g_hash_table_remove (self->backlog_index, scope);

  return runnable;
}

FerryRunnable *
ferry_loop_pop_backlog (FerryLoop *self)
{
  return take_back (self, ((FerryRunnable *) g_queue_peek_head (&self->backlog))->scope);
}

static gboolean
make_ready (FerryHandle *scope,
            gpointer data)
{
  FerryLoop *self = data;
  FerryRunnable *runnable;

  while ((runnable = take_back (self, scope)) != NULL)
    ferry_run_queue_push (&self->ready, runnable);

  /* A closed scope may have a last step of its owner's to run, but its descendants have none. */
  return self->backlog.length > 0 && ferry_handle_get_state (scope) != FERRY_SCOPE_CLOSED;
}

gboolean
ferry_loop_run_scope (FerryLoop *self,
                      FerryHandle *scope,
                      gboolean with_unowned)
{
  FerryRunnable *runnable;
  FerryLoopEntry entry;
  guint n_runs = 0;

  if (self->winding_up != scope)
    {
      FerryRunQueue newer = self->ready;

      self->ready.head = NULL;
      ferry_handle_foreach_scope (scope, make_ready, self);
      ferry_run_queue_splice (&self->ready, &newer);
      self->winding_up = scope;
    }

  /* The first round finishes one that is under way. */
  for (int round = 0; round < 2; round++)
    do
      ferry_loop_collect (self);
    while (self->unsorted != NULL);

  ferry_run_queue_splice (&self->ready, &self->yielded);
  ferry_thread_enter_loop (self, &entry);

  /* After a nested wind-up, the backlog has to be searched again. */
  while (n_runs < MAX_RUNS && self->winding_up == scope && (runnable = ferry_run_queue_pop (&self->ready)) != NULL)
    if (runnable->scope != NULL ? ferry_handle_contains (scope, runnable->scope) : with_unowned)
      {
        runnable->run (runnable);
        n_runs++;
      }
    else
      {
        pass_over (self, runnable);
      }

  ferry_thread_leave_loop (&entry);

  return n_runs > 0;
}
