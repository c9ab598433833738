/* SPDX-License-Identifier: MIT */

/* The steps that start work, wait for it and cancel it. */

#include "tests/stress/steps.h"

#define GROUP_SIZE 3

void
step_wait_for_child (Actor *self)
{
  GError *error = NULL;
  Entry *entry;
  Token *token = actor_wait (self, actor_start_child (self, actor_pick_area (self), &entry), &error);

  actor_check_token (self, entry, token, &error);
}

void
step_detach_child (Actor *self)
{
  ferry_future_unref (actor_start_child (self, actor_pick_area (self), NULL));
}

void
step_deliver_child (Actor *self)
{
  Entry *entry;
  FerryFuture *future = actor_start_child (self, actor_pick_area (self), &entry);

  actor_deliver (self, actor_pick_area (self), future, actor_check_token, entry);
}

static void
collect (Actor *self,
         FerryFuture *future,
         Entry *entry)
{
  GError *error = NULL;
  Token *token = ferry_await (future, &error);

  actor_check_resumed (self, error);
  actor_check_token (self, entry, token, &error);
}

static void
collect_all (Actor *self,
             FerryFuture **futures,
             Entry **entries)
{
  GError *error = NULL;
  g_autoptr (GPtrArray) done = actor_wait (self, ferry_all (actor_pick_area (self)->handle, futures, GROUP_SIZE), &error);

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
  actor_check_resumed (self, error);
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
      actor_check_resumed (self, NULL);
      collect (self, next, NULL);
      if (actor_is_rough (self) && one_in (self->dice, 3))
        return;
    }

  g_assert_true (!actor_accept (self, &error) || n_joined == GROUP_SIZE);
}

void
step_wait_for_group (Actor *self)
{
  FerryFuture *futures[GROUP_SIZE];
  Entry *entries[GROUP_SIZE];
  guint way = roll (self->dice, actor_is_rough (self) ? 4 : 3);

  for (guint i = 0; i < GROUP_SIZE; i++)
    futures[i] = actor_start_child (self, actor_pick_area (self), &entries[i]);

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
on_cancelled (GCancellable *cancellable,
              gpointer token)
{
  ledger_check_thread ();
  g_assert_cmpuint (((Token *) token)->number++, ==, 0);
}

static void
watch_cancellable (GCancellable *cancellable)
{
  g_cancellable_connect (cancellable, G_CALLBACK (on_cancelled), token_new (cancellable, 0), token_free);
}

void
step_watch_cancellable (Actor *self)
{
  if (self->role != ROLE_THREAD)
    watch_cancellable (ferry_get_cancellable ());
}

static void
settle_promise (gpointer promise)
{
  ferry_promise_resolve (promise, token_new (promise, 0));
}

void
step_wait_for_promise (Actor *self)
{
  GError *error = NULL;
  FerryFuture *future;
  Token *token;

  /* In one scope, so that a shutdown at home winds up both. */
  Area *area = actor_pick_area (self);
  FerryPromise *promise = ferry_promise_new (area->handle, token_free, &future);

  watch_cancellable (ferry_promise_get_cancellable (promise));
  ferry_future_unref (actor_spawn (self, area, actor_play, promise, settle_promise, NULL));
  token = actor_wait (self, actor_wrap (self, future), &error);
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
  borrower.cause = borrower.step;
  ledger_check_thread ();
  actor_play (&borrower);
  return token_new (data, 0);
}

void
step_block_in_place (Actor *self)
{
  GError *error = NULL;
  Token *token = ferry_block_in_place (play_lent, self, token_free, &error);

  actor_check_resumed (self, error);
  if (actor_accept (self, &error))
    token_free (token);
}

void
step_sleep (Actor *self)
{
  GError *error = NULL;

  actor_wait (self, actor_wrap (self, ferry_sleep (actor_pick_area (self)->handle, roll (self->dice, 2))), &error);
  actor_accept (self, &error);
}

void
step_yield (Actor *self)
{
  gboolean was_cancelled = ferry_is_cancelled ();
  GError *error = NULL;

  ferry_yield (&error);
  actor_check_resumed (self, error);
  g_assert_true (error != NULL ? ferry_is_cancelled () : !was_cancelled);
  actor_accept (self, &error);
}

static gpointer
clean_up (gpointer data,
          GError **error)
{
  return ferry_await (ferry_sleep (NULL, 1), error);
}

void
step_run_shielded (Actor *self)
{
  GError *error = NULL;

  if (self->role != ROLE_THREAD)
    ferry_run_shielded (clean_up, NULL, &error);

  /* The sleep may be the first to need the network thread. */
  if (self->world->mood == MOOD_SCARCE && g_error_matches (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES))
    g_clear_error (&error);

  g_assert_no_error (error);
}

void
step_dump (Actor *self)
{
  g_autofree char *dump = ferry_handle_dump (self->world->root->handle);

  g_assert_true (g_str_has_prefix (dump, "scope"));
}

void
step_cancel (Actor *self)
{
  if (one_in (self->dice, 8))
    g_cancellable_cancel (self->world->cancellable);
  else
    actor_pin_to_board (self, NULL);
}

/* A wait that its caller may not make fails at once, and ends what it was for. */
void
step_be_refused (Actor *self)
{
  g_autoptr (FerryFuture) future = NULL;
  GError *error = NULL;

  if (self->role == ROLE_NOTIFY || actor_may_block (self))
    return;

  future = ferry_sleep (actor_pick_area (self)->handle, FERRY_FOREVER);
  ferry_block_on (NULL, ferry_future_ref (future), &error);
  g_assert_nonnull (error);
  if (g_error_matches (error, FERRY_ERROR, FERRY_ERROR_BLOCKING_REFUSED))
    g_clear_error (&error);

  g_assert_true (actor_is_rough (self) || ferry_future_is_done (future));
  actor_accept (self, &error);
}

/* On a current-thread runtime this runs the tasks of any scope. */
void
step_block_briefly (Actor *self)
{
  GError *error = NULL;
  Nesting nesting;
  Entry *entry;
  FerryFuture *future = actor_start_child (self, actor_pick_area (self), &entry);
  Token *token;

  nesting_push (&nesting, self->area, NULL);
  token = ferry_block_on_timeout (NULL, future, roll (self->dice, 3), &error);
  nesting_pop (&nesting);

  if (entry->at_home && g_error_matches (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK))
    g_clear_error (&error);
  else
    actor_check_token (self, entry, token, &error);
}
