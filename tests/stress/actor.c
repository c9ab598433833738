/* SPDX-License-Identifier: MIT */

#include "tests/stress/actor.h"

#define MAX_STEPS 4
#define GROUP_SIZE 3

void
world_note_exit (World *self)
{
  if (atomic_fetch_sub_explicit (&self->n_actors, 1, memory_order_relaxed) == 1)
    g_main_context_wakeup (self->context);
}

static gboolean
may_block (Actor *self)
{
  return self->role >= ROLE_BLOCKING_JOB;
}

gboolean
actor_accept (Actor *self,
              GError **error)
{
  if (*error == NULL)
    return TRUE;

  if (!(actor_is_rough (self) && g_error_matches (*error, G_IO_ERROR, G_IO_ERROR_CANCELLED)) &&
      !(actor_is_rough (self) && g_error_matches (*error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT)) &&
      !(self->world->mood == MOOD_SCARCE && g_error_matches (*error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES)))
    g_assert_no_error (*error);

  g_clear_error (error);
  return FALSE;
}

Area *
actor_pick_area (Actor *self)
{
  return one_in (self->dice, 2) ? self->area : self->world->areas[roll (self->dice, N_SHARED_SCOPES)];
}

static gpointer
actor_main (gpointer data,
            GError **error)
{
  Actor *self = data;

  entry_note_run (self->entry);
  self->script (self);
  return token_new (self->entry, 0);
}

static void
actor_free (gpointer data)
{
  g_autofree Actor *self = data;

  if (self->prop_free != NULL)
    self->prop_free (self->prop);
  g_rand_free (self->dice);
  entry_note_data_free (self->entry);
  world_note_exit (self->world);
}

FerryFuture *
actor_spawn (Actor *self,
             Area *area,
             void (*script) (Actor *self),
             gpointer prop,
             GDestroyNotify prop_free,
             Entry **entry)
{
  static __typeof__ (ferry_spawn) *const spawns[] = { ferry_spawn, ferry_spawn_local, ferry_spawn_blocking, ferry_spawn_compute };
  static const Role roles[] = { ROLE_TASK, ROLE_TASK, ROLE_TASK, ROLE_LOCAL_TASK, ROLE_BLOCKING_JOB, ROLE_BLOCKING_JOB, ROLE_COMPUTE_JOB };
  Role role = roles[roll (self->dice, G_N_ELEMENTS (roles))];
  Entry *made = entry_new (area, role == ROLE_LOCAL_TASK);
  Actor child = {
    .world = self->world,
    .dice = g_rand_new_with_seed (g_rand_int (self->dice)),
    .area = area,
    .role = role,
    .depth = self->depth - 1,
    .entry = made,
    .script = script,
    .prop = prop,
    .prop_free = prop_free,
  };
  FerryFuture *future;

  tally (&self->world->n_actors);
  future = spawns[role](area->handle, actor_main, g_memdup2 (&child, sizeof child), actor_free, token_free);

  /* With a reference kept for every future, the work would never hold the last one. */
  entry_submitted (made, one_in (self->dice, 3) ? future : NULL);
  if (entry != NULL)
    *entry = made;
  return future;
}

/* Takes the token, which must come from @entry unless that is NULL. */
static void
check_outcome (Actor *self,
               Entry *entry,
               Token *token,
               GError **error)
{
  if (!actor_accept (self, error))
    {
      g_assert_null (token);
      return;
    }

  g_assert_true (entry == NULL || token->maker == entry);
  g_assert_cmpuint (peek (&((Entry *) token->maker)->n_data_frees), ==, 1);
  token_free (token);

  /* This is what lets a local task touch its widgets. */
  g_assert_false (self->role == ROLE_LOCAL_TASK && area_is_closed_at_home (self->area));
}

static gint64
pick_time_limit (Actor *self)
{
  return actor_is_rough (self) ? roll (self->dice, 3) : 600000;
}

static void
pin_to_board (Actor *self,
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
    pin_to_board (self, ferry_future_ref (future));
  if (actor_is_rough (self) && one_in (self->dice, 8))
    ferry_future_cancel (future);

  return future;
}

static FerryFuture *
start_child (Actor *self,
             Area *area,
             Entry **entry)
{
  return actor_wrap (self, actor_spawn (self, area, actor_play, NULL, NULL, entry));
}

static gpointer
wait_for (Actor *self,
          FerryFuture *future,
          GError **error)
{
  if (!may_block (self) || one_in (self->dice, 2))
    return ferry_await (future, error);
  if (one_in (self->dice, 2))
    return ferry_block_on (actor_pick_area (self)->handle, future, error);

  return ferry_block_on_timeout (actor_pick_area (self)->handle, future, pick_time_limit (self), error);
}

static void
step_wait_for_child (Actor *self)
{
  GError *error = NULL;
  Entry *entry;
  Token *token = wait_for (self, start_child (self, actor_pick_area (self), &entry), &error);

  check_outcome (self, entry, token, &error);
}

static void
step_detach_child (Actor *self)
{
  ferry_future_unref (start_child (self, actor_pick_area (self), NULL));
}

typedef struct
{
  Actor receiver; /* only its world and entry are set */
  Entry *source;
} Parcel;

static void
on_delivered (gpointer token,
              const GError *failure,
              gpointer data)
{
  Parcel *parcel = data;
  GError *error = failure != NULL ? g_error_copy (failure) : NULL;

  entry_note_run (parcel->receiver.entry);
  check_outcome (&parcel->receiver, parcel->source, token, &error);
}

static void
parcel_free (gpointer data)
{
  g_autofree Parcel *parcel = data;

  g_assert_true (actor_is_rough (&parcel->receiver) || peek (&parcel->receiver.entry->n_runs) == 1);
  entry_note_data_free (parcel->receiver.entry);
  world_note_exit (parcel->receiver.world);
}

static void
deliver_child (Actor *self,
               Area *area)
{
  Parcel *parcel = g_new0 (Parcel, 1);
  FerryFuture *future = start_child (self, actor_pick_area (self), &parcel->source);
  Entry *entry = entry_new (area, TRUE);

  parcel->receiver.world = self->world;
  parcel->receiver.entry = entry;
  tally (&self->world->n_actors);
  ferry_deliver (area->handle, future, on_delivered, parcel, parcel_free);
  entry_submitted (entry, NULL);
}

static void
step_deliver_child (Actor *self)
{
  deliver_child (self, actor_pick_area (self));
}

static void
collect (Actor *self,
         FerryFuture *future,
         Entry *entry)
{
  GError *error = NULL;
  Token *token = ferry_await (future, &error);

  check_outcome (self, entry, token, &error);
}

static void
collect_all (Actor *self,
             FerryFuture **futures,
             Entry **entries)
{
  GError *error = NULL;
  g_autoptr (GPtrArray) done = wait_for (self, ferry_all (actor_pick_area (self)->handle, futures, GROUP_SIZE), &error);

  if (actor_accept (self, &error))
    for (guint i = 0; i < GROUP_SIZE; i++)
      collect (self, ferry_future_ref (done->pdata[i]), entries[i]);
}

static void
collect_selected (Actor *self,
                  FerryFuture **futures,
                  Entry **entries)
{
  GError *error = NULL;
  int first;

  for (guint i = 0; i < GROUP_SIZE; i++)
    ferry_future_ref (futures[i]);

  first = ferry_select (futures, GROUP_SIZE, FERRY_SELECT_NONE, &error);
  g_assert_true (!actor_accept (self, &error) || ferry_future_is_done (futures[first]));

  for (guint i = 0; i < GROUP_SIZE; i++)
    collect (self, futures[i], entries[i]);
}

static void
collect_joined (Actor *self,
                FerryFuture **futures)
{
  g_autoptr (FerryJoinSet) set = ferry_join_set_new ();
  GError *error = NULL;
  FerryFuture *next;
  guint n_joined = 0;

  for (guint i = 0; i < GROUP_SIZE; i++)
    ferry_join_set_add (set, futures[i]);

  for (; (next = ferry_join_set_next (set, &error)) != NULL; n_joined++)
    {
      collect (self, next, NULL);
      if (actor_is_rough (self) && one_in (self->dice, 3))
        return;
    }

  g_assert_true (!actor_accept (self, &error) || n_joined == GROUP_SIZE);
}

static void
step_wait_for_group (Actor *self)
{
  FerryFuture *futures[GROUP_SIZE];
  Entry *entries[GROUP_SIZE];
  guint way = roll (self->dice, actor_is_rough (self) ? 4 : 3);

  for (guint i = 0; i < GROUP_SIZE; i++)
    futures[i] = start_child (self, actor_pick_area (self), &entries[i]);

  if (way == 0)
    collect_all (self, futures, entries);
  else if (way == 1)
    collect_selected (self, futures, entries);
  else if (way == 2)
    collect_joined (self, futures);
  else
    collect (self, actor_wrap (self, ferry_race (actor_pick_area (self)->handle, futures, GROUP_SIZE)), NULL);
}

static void
settle_promise (gpointer promise)
{
  ferry_promise_resolve (promise, token_new (promise, 0));
}

static void
step_wait_for_promise (Actor *self)
{
  GError *error = NULL;
  FerryFuture *future;
  Token *token;

  /* In one scope, so that a shutdown at home winds up both. */
  Area *area = actor_pick_area (self);
  FerryPromise *promise = ferry_promise_new (area->handle, token_free, &future);

  ferry_future_unref (actor_spawn (self, area, actor_play, promise, settle_promise, NULL));
  token = wait_for (self, actor_wrap (self, future), &error);
  if (actor_accept (self, &error))
    token_free (token);
}

static gpointer
play_lent (gpointer data,
           GError **error)
{
  Actor borrower = *(Actor *) data;

  borrower.role = MAX (borrower.role, ROLE_BLOCKING_JOB);
  borrower.depth--;
  actor_play (&borrower);
  return token_new (data, 0);
}

static void
step_block_in_place (Actor *self)
{
  GError *error = NULL;
  Token *token = ferry_block_in_place (play_lent, self, token_free, &error);

  if (actor_accept (self, &error))
    token_free (token);
}

static void
close_scope (Actor *self,
             FerryScope *scope,
             Area *area,
             gboolean wait)
{
  gint64 grace_ms = roll (self->dice, 3);
  GError *error = NULL;

  if (wait && may_block (self) && one_in (self->dice, 2))
    {
      ferry_scope_shutdown (scope, grace_ms, FERRY_FOREVER, &error);
    }
  else
    {
      g_autoptr (FerryFuture) closed = ferry_scope_close (scope, grace_ms);

      if (ledger_is_at_home ())
        tally (&area->closed_at_home);
      if (!wait)
        return;
      ferry_await (g_steal_pointer (&closed), &error);
    }

  if (actor_accept (self, &error))
    tally (&area->closed);
}

static void
step_use_own_scope (Actor *self)
{
  g_autoptr (FerryScope) scope = ferry_scope_new (self->area->handle);
  Area *area = area_new (self->area, ferry_scope_get_handle (scope));

  ferry_future_unref (start_child (self, area, NULL));
  deliver_child (self, area);

  if (one_in (self->dice, 2))
    collect (self, start_child (self, area, NULL), NULL);
  if (!one_in (self->dice, 3))
    close_scope (self, scope, area, TRUE);
}

static void
step_sleep (Actor *self)
{
  GError *error = NULL;

  wait_for (self, actor_wrap (self, ferry_sleep (actor_pick_area (self)->handle, roll (self->dice, 2))), &error);
  actor_accept (self, &error);
}

static void
step_yield (Actor *self)
{
  GError *error = NULL;

  ferry_yield (&error);
  actor_accept (self, &error);
}

static gpointer
clean_up (gpointer data,
          GError **error)
{
  return ferry_await (ferry_sleep (NULL, 1), error);
}

static void
step_run_shielded (Actor *self)
{
  GError *error = NULL;

  if (self->role != ROLE_THREAD)
    ferry_run_shielded (clean_up, NULL, &error);

  g_assert_no_error (error);
}

static void
step_dump (Actor *self)
{
  g_autofree char *dump = ferry_handle_dump (self->world->root->handle);

  g_assert_true (g_str_has_prefix (dump, "scope"));
}

static void
step_cancel (Actor *self)
{
  if (one_in (self->dice, 8))
    g_cancellable_cancel (self->world->cancellable);
  else
    pin_to_board (self, NULL);
}

/* Only a thread waits for it, since any other actor may be inside it. */
static void
step_close_shared_scope (Actor *self)
{
  guint index = roll (self->dice, N_SHARED_SCOPES);

  if (self->role == ROLE_THREAD || one_in (self->dice, 4))
    close_scope (self, self->world->scopes[index], self->world->areas[index], self->role == ROLE_THREAD);
}

static void
step_shut_down (Actor *self)
{
  GError *error = NULL;

  if (self->role != ROLE_THREAD || one_in (self->dice, 2))
    return;

  ferry_runtime_shutdown (self->world->runtime, FERRY_FOREVER, &error);
  g_assert_no_error (error);
  tally (&self->world->root->closed);
  g_assert_cmpuint (ferry_handle_get_counter (self->world->root->handle, FERRY_COUNTER_BLOCKING_THREADS), ==, 0);
  g_assert_cmpuint (ferry_handle_get_counter (self->world->root->handle, FERRY_COUNTER_COMPUTE_THREADS), ==, 0);
}

void
actor_play (Actor *self)
{
  static const struct
  {
    void (*take) (Actor *self);
    gboolean spawns;
    gboolean rough;
  } steps[] = {
    { step_sleep },
    { step_yield },
    { step_hold_permits },
    { step_run_shielded },
    { step_call_gio },
    { step_dump },
    { step_cancel, .rough = TRUE },
    { step_close_shared_scope, .rough = TRUE },
    { step_shut_down, .rough = TRUE },
    { step_wait_for_child, .spawns = TRUE },
    { step_wait_for_child, .spawns = TRUE },
    { step_detach_child, .spawns = TRUE },
    { step_deliver_child, .spawns = TRUE },
    { step_wait_for_group, .spawns = TRUE },
    { step_wait_for_promise, .spawns = TRUE },
    { step_wait_for_descriptor, .spawns = TRUE },
    { step_block_in_place, .spawns = TRUE },
    { step_read_stream, .spawns = TRUE },
    { step_use_queue, .spawns = TRUE },
    { step_use_broadcast, .spawns = TRUE },
    { step_use_own_scope, .spawns = TRUE, .rough = TRUE },
  };

  for (guint n_steps = 1 + roll (self->dice, MAX_STEPS); n_steps > 0; n_steps--)
    {
      guint index = roll (self->dice, G_N_ELEMENTS (steps));

      if (self->world->big_body != NULL && one_in (self->dice, 4))
        step_transfer (self);
      else if ((self->depth > 0 || !steps[index].spawns) && (actor_is_rough (self) || !steps[index].rough))
        steps[index].take (self);
    }
}
