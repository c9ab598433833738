/* SPDX-License-Identifier: MIT */

#include "tests/stress/actor.h"

#include "tests/stress/steps.h"

Actor *
actor_new (Actor *parent,
           Area *area,
           Role role)
{
  Actor self = {
    .world = parent->world,
    .dice = g_rand_new_with_seed (g_rand_int (parent->dice)),
    .area = area,
    .role = role,
    .depth = MAX (parent->depth, 1) - 1,
    .turn = parent->turn,
    .cause = parent->step,
  };

  tally (&self.world->n_actors);
  return g_memdup2 (&self, sizeof self);
}

void
actor_free (Actor *self)
{
  g_autoptr (GMainContext) context = g_main_context_ref (self->world->context);
  atomic_uint *n_actors = &self->world->n_actors;

  g_rand_free (self->dice);
  g_free (self);

  if (tally_last (n_actors, -1) == 1)
    g_main_context_wakeup (context);
}

void
actor_end (gpointer actor)
{
  Actor *self = actor;

  if (self->prop_free != NULL)
    self->prop_free (self->prop);

  self->role = ROLE_NOTIFY;
  if (one_in (self->dice, 4))
    actor_play (self);

  entry_note_data_free (self->entry);
  actor_free (self);
}

gboolean
actor_accept (Actor *self,
              GError **error)
{
  if (*error == NULL)
    return TRUE;

  if (!(actor_is_rough (self) && g_error_matches (*error, G_IO_ERROR, G_IO_ERROR_CANCELLED)) &&
      !(actor_is_rough (self) && g_error_matches (*error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT)) &&
      !(actor_is_rough (self) && g_error_matches (*error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NOT_LOADED)) &&
      !(self->world->mood == MOOD_SCARCE && g_error_matches (*error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES)))
    g_assert_no_error (*error);

  g_clear_error (error);
  return FALSE;
}

void
actor_check_resumed (Actor *self,
                     const GError *error)
{
  area_check_running (self->area);

  if (self->role == ROLE_LOCAL_TASK && area_is_closed_at_home (self->area))
    {
      g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
      g_assert_true (ferry_is_cancelled ());
    }

  g_assert_true (actor_is_rough (self) || !ferry_is_cancelled ());
}

Area *
actor_pick_area (Actor *self)
{
  guint index = roll (self->dice, N_SHARED_SCOPES + N_SHARED_OBJECTS);

  if (one_in (self->dice, 2))
    return self->area;
  if (index < N_SHARED_SCOPES)
    return self->world->areas[index];

  return window_get_area (&self->world->windows[index - N_SHARED_SCOPES], self);
}

static gpointer
actor_main (gpointer data,
            GError **error)
{
  Actor *self = data;

  entry_note_run (self->entry);
  g_assert_false (actor_may_block (self) && ledger_is_at_home ());
  self->script (self);
  return token_new (self->entry, 0);
}

FerryFuture *
actor_spawn (Actor *self,
             Area *area,
             void (*script) (Actor *self),
             gpointer prop,
             GDestroyNotify prop_free,
             Entry **entry)
{
  static __typeof__ (ferry_spawn) *const spawns[] = {
    [ROLE_TASK] = ferry_spawn,
    [ROLE_LOCAL_TASK] = ferry_spawn_local,
    [ROLE_BLOCKING_JOB] = ferry_spawn_blocking,
    [ROLE_COMPUTE_JOB] = ferry_spawn_compute,
  };
  static const Role roles[] = { ROLE_TASK, ROLE_TASK, ROLE_TASK, ROLE_LOCAL_TASK, ROLE_LOCAL_TASK, ROLE_BLOCKING_JOB, ROLE_BLOCKING_JOB, ROLE_COMPUTE_JOB };

  /* A blocking hook that waited for a full compute pool would hang if that pool's job were queued behind it. */
  Actor *child = actor_new (self, area, roles[roll (self->dice, G_N_ELEMENTS (roles) - (self->turn != TURN_NONE))]);
  Entry *made = entry_new (area, child->role == ROLE_LOCAL_TASK);
  FerryFuture *future;

  child->entry = made;
  child->script = script;
  child->prop = prop;
  child->prop_free = prop_free;
  future = spawns[child->role](area->handle, actor_main, child, actor_end, token_free);

  /* With a reference kept for every future, the work would never hold the last one. */
  entry_submitted (made, one_in (self->dice, 3) ? future : NULL);
  if (entry != NULL)
    *entry = made;
  return future;
}

FerryFuture *
actor_start_child (Actor *self,
                   Area *area,
                   Entry **entry)
{
  return actor_wrap (self, actor_spawn (self, area, actor_play, NULL, NULL, entry));
}

void
actor_check_token (Actor *self,
                   gpointer entry,
                   gpointer token,
                   GError **error)
{
  const Entry *maker = token != NULL ? ((Token *) token)->maker : NULL;

  if (!actor_accept (self, error))
    {
      g_assert_null (token);
      return;
    }

  g_assert_true (maker != NULL && (entry == NULL || maker == entry));
  g_assert_cmpuint (peek (&((Entry *) maker)->n_data_frees), ==, 1);
  token_free (token);
}

typedef struct
{
  Actor *receiver;
  CheckFunc check;
  gpointer prop;
} Parcel;

static void
on_delivered (gpointer value,
              const GError *failure,
              gpointer data)
{
  Parcel *parcel = data;
  GError *error = failure != NULL ? g_error_copy (failure) : NULL;

  entry_note_run (parcel->receiver->entry);
  parcel->check (parcel->receiver, parcel->prop, value, &error);
  actor_play (parcel->receiver);
}

static void
parcel_free (gpointer data)
{
  g_autofree Parcel *parcel = data;

  g_assert_true (actor_is_rough (parcel->receiver) || peek (&parcel->receiver->entry->n_runs) == 1);
  actor_end (parcel->receiver);
}

void
actor_deliver (Actor *self,
               Area *area,
               FerryFuture *future,
               CheckFunc check,
               gpointer prop)
{
  Parcel parcel = { actor_new (self, area, ROLE_CALLBACK), check, prop };
  Entry *entry = parcel.receiver->entry = entry_new (area, TRUE);

  ferry_deliver (area->handle, future, on_delivered, g_memdup2 (&parcel, sizeof parcel), parcel_free);
  entry_submitted (entry, NULL);
}

static gint64
pick_time_limit (Actor *self)
{
  return actor_is_rough (self) ? roll (self->dice, 3) : 600000;
}

void
actor_pin_to_board (Actor *self,
                    FerryFuture *future)
{
  FerryFuture *displaced = atomic_exchange (&self->world->board[roll (self->dice, N_BOARD_SLOTS)], future);

  if (displaced != NULL)
    {
      ferry_future_cancel (displaced);
      ferry_future_unref (displaced);
    }
}

FerryFuture *
actor_wrap (Actor *self,
            FerryFuture *future)
{
  while (one_in (self->dice, 3))
    future = one_in (self->dice, 3) ? ferry_with_cancellable (future, self->world->cancellable)
                                    : ferry_timeout (actor_pick_area (self)->handle, future, pick_time_limit (self));

  if (actor_is_rough (self) && one_in (self->dice, 3))
    actor_pin_to_board (self, ferry_future_ref (future));
  if (actor_is_rough (self) && one_in (self->dice, 8))
    ferry_future_cancel (future);

  return future;
}

gpointer
actor_wait (Actor *self,
            FerryFuture *future,
            GError **error)
{
  gpointer value;

  if (!actor_may_block (self) || one_in (self->dice, 2))
    value = ferry_await (future, error);
  else if (one_in (self->dice, 2))
    value = ferry_block_on (actor_pick_area (self)->handle, future, error);
  else
    value = ferry_block_on_timeout (actor_pick_area (self)->handle, future, pick_time_limit (self), error);

  actor_check_resumed (self, *error);
  return value;
}
