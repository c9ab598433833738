/* SPDX-License-Identifier: MIT */

/* The steps in which owners come and go, and those that run the home loop inside itself. */

#include "tests/stress/steps.h"

#define MAX_NESTING 3

#define CHAIN_LENGTH 3000

/* A shutdown that would wait for a call further down this thread's stack is the caller's mistake. */
static gboolean
may_shut_down (Actor *self,
               Area *area)
{
  return actor_may_block (self) || (self->role == ROLE_CALLBACK && nesting_count (area) == 0);
}

void
actor_shut_scope_down (Actor *self,
                       FerryScope *scope,
                       Area *area)
{
  g_autoptr (GError) error = NULL;
  Nesting nesting;

  nesting_push (&nesting, self->area, area);
  ferry_scope_shutdown (scope, roll (self->dice, 3), FERRY_FOREVER, &error);
  nesting_pop (&nesting);

  if (area_contains (area, self->area))
    {
      g_assert_error (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK);
      return;
    }

  g_assert_no_error (error);
  tally (&area->closed);
}

static void
close_scope (Actor *self,
             FerryScope *scope,
             Area *area,
             gboolean wait)
{
  g_autoptr (FerryFuture) closed = NULL;
  GError *error = NULL;
  Nesting nesting;

  if (wait && may_shut_down (self, area) && one_in (self->dice, 2))
    {
      actor_shut_scope_down (self, scope, area);
      return;
    }

  nesting_push (&nesting, self->area, NULL);
  closed = ferry_scope_close (scope, roll (self->dice, 3));
  nesting_pop (&nesting);

  if (ledger_is_at_home ())
    tally (&area->closed_at_home);
  if (!wait || !actor_may_wait (self))
    return;

  ferry_await (g_steal_pointer (&closed), &error);
  actor_check_resumed (self, error);
  if (actor_accept (self, &error))
    tally (&area->closed);
}

static void
fill_area (Actor *self,
           Area *area)
{
  GError *error = NULL;
  Entry *entry;
  FerryFuture *future;

  ferry_future_unref (actor_start_child (self, area, NULL));
  future = actor_start_child (self, actor_pick_area (self), &entry);
  actor_deliver (self, area, future, actor_check_token, entry);

  if (actor_may_wait (self) && one_in (self->dice, 2))
    {
      Token *token = actor_wait (self, actor_start_child (self, area, &entry), &error);

      actor_check_token (self, entry, token, &error);
    }
}

void
step_use_own_scope (Actor *self)
{
  FerryScope *scope = ferry_scope_new (self->area->handle);
  Area *area = area_new (self->area, ferry_scope_get_handle (scope));

  fill_area (self, area);
  if (!one_in (self->dice, 3))
    close_scope (self, scope, area, TRUE);

  g_object_unref (scope);
  if (ledger_is_at_home ())
    tally (&area->closed_at_home);
}

/* A task or job does not wait for it, since it may be inside it or hold a thread that it needs. */
void
step_close_shared_scope (Actor *self)
{
  guint index = roll (self->dice, N_SHARED_SCOPES);
  gboolean wait = self->role == ROLE_THREAD || self->role == ROLE_CALLBACK;

  if (self->role == ROLE_THREAD || one_in (self->dice, wait ? 2 : 4))
    close_scope (self, self->world->scopes[index], self->world->areas[index], wait);
}

void
window_init (Window *self,
             Area *parent,
             gboolean closes_on_signal)
{
  *self = (Window){ g_cancellable_new (), .disposal = area_new (NULL, NULL), .closes_on_signal = closes_on_signal };

  if (closes_on_signal)
    {
      g_autoptr (FerryScope) scope = ferry_scope_new (parent->handle);

      ferry_scope_close_on_signal (scope, self->object, "cancelled");
      self->area = area_new (parent, ferry_scope_get_handle (scope));
    }
  else
    {
      self->area = area_new (NULL, ferry_handle_for_object (self->object));
    }
}

static void
note_disposal (Window *self)
{
  if (ledger_is_at_home ())
    {
      tally (&self->area->closed_at_home);
      tally (&self->disposal->closed_at_home);
    }
}

void
window_clear (Window *self)
{
  g_assert_finalize_object (self->object);
  note_disposal (self);
}

Area *
window_get_area (Window *self,
                 Actor *actor)
{
  Area *plugin_area = actor->area;
  Area *area;

  /* A destroy notify is not told which load of the plugin it belongs to. */
  if (plugin_area->plugin == NULL || actor->role == ROLE_NOTIFY)
    return self->area;

  while (plugin_area->parent->plugin != NULL)
    plugin_area = plugin_area->parent;

  area = area_new (plugin_area, ferry_plugin_get_handle_for_object (plugin_area->plugin, self->object));
  if (!self->is_going)
    area->object = self->disposal;

  return area;
}

/* The signal leaves the object as it is, so it ends only the scope that was tied to it. */
static void
close_window (Actor *self,
              Window *window)
{
  if (atomic_exchange (&window->is_going, TRUE))
    return;

  if (window->closes_on_signal && one_in (self->dice, 2))
    {
      g_cancellable_cancel (window->object);
      if (ledger_is_at_home ())
        tally (&window->area->closed_at_home);
      return;
    }

  g_object_run_dispose (G_OBJECT (window->object));
  note_disposal (window);
}

void
step_use_own_window (Actor *self)
{
  Window window;

  window_init (&window, self->area, self->world->runtime != NULL || one_in (self->dice, 2));
  fill_area (self, window_get_area (&window, self));
  if (one_in (self->dice, 2))
    close_window (self, &window);
  window_clear (&window);
}

void
step_close_shared_window (Actor *self)
{
  if (one_in (self->dice, 2))
    close_window (self, &self->world->windows[roll (self->dice, N_SHARED_OBJECTS)]);
}

static gpointer
sleep_for_ever (gpointer entry,
                GError **error)
{
  entry_note_run (entry);
  return ferry_await (ferry_sleep (NULL, FERRY_FOREVER), error);
}

/* Nobody waits for this work, so only its owner's going ends it. */
void
step_work_until_closed (Actor *self)
{
  Area *area = actor_pick_area (self);
  Entry *entry = entry_new (area, one_in (self->dice, 2));
  __typeof__ (ferry_spawn) *spawn = entry->at_home ? ferry_spawn_local : ferry_spawn;

  ferry_future_unref (spawn (area->handle, sleep_for_ever, entry, (GDestroyNotify) entry_note_data_free, NULL));
  entry_submitted (entry, NULL);
}

void
step_cancel_long_chain (Actor *self)
{
  g_autoptr (GPtrArray) scopes = g_ptr_array_new_with_free_func (g_object_unref);
  FerryHandle *handle = self->area->handle;
  gboolean of_scopes = one_in (self->dice, 2);
  GError *error = NULL;
  FerryFuture *future;

  if (!one_in (self->dice, 8) || tally (&self->world->n_chains) > 0)
    return;

  for (guint i = 0; of_scopes && i < CHAIN_LENGTH; i++)
    {
      g_ptr_array_add (scopes, ferry_scope_new (handle));
      handle = ferry_scope_get_handle (scopes->pdata[i]);
    }

  future = ferry_sleep (handle, FERRY_FOREVER);
  for (guint i = 0; !of_scopes && i < CHAIN_LENGTH; i++)
    future = ferry_timeout (handle, future, FERRY_FOREVER);

  if (of_scopes)
    g_ptr_array_set_size (scopes, 0);
  else
    ferry_future_cancel (future);

  actor_wait (self, future, &error);
  g_assert_false (actor_accept (self, &error));
}

static gpointer
sleep_briefly (gpointer entry,
               GError **error)
{
  entry_note_run (entry);
  return ferry_await (ferry_sleep (NULL, 1), error);
}

/* As a modal dialog does. What it waits for needs nothing that the calls below it could be holding. */
void
step_run_nested_loop (Actor *self)
{
  Nesting nesting;
  Entry *entry;

  if (nesting_count (NULL) >= MAX_NESTING)
    return;

  /* A home that has gone quiet must be woken by what is spawned next. */
  nesting_push (&nesting, self->area, NULL);
  for (guint n_turns = roll (self->dice, 4); n_turns > 0; n_turns--)
    g_main_context_iteration (self->world->context, FALSE);

  entry = entry_new (actor_pick_area (self), TRUE);
  ferry_future_unref (ferry_spawn_local (entry->area->handle, sleep_briefly, entry, (GDestroyNotify) entry_note_data_free, NULL));
  entry_submitted (entry, NULL);

  while (peek (&entry->n_data_frees) == 0)
    g_main_context_iteration (self->world->context, TRUE);
  nesting_pop (&nesting);
}

void
step_shut_down (Actor *self)
{
  GError *error = NULL;

  if (self->role != ROLE_THREAD || self->world->runtime == NULL || one_in (self->dice, 2))
    return;

  ferry_runtime_shutdown (self->world->runtime, FERRY_FOREVER, &error);
  g_assert_no_error (error);
  tally (&self->world->root->closed);
  g_assert_cmpuint (ferry_handle_get_counter (self->world->root->handle, FERRY_COUNTER_BLOCKING_THREADS), ==, 0);
  g_assert_cmpuint (ferry_handle_get_counter (self->world->root->handle, FERRY_COUNTER_COMPUTE_THREADS), ==, 0);
}
