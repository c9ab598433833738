/* SPDX-License-Identifier: MIT */

#include "tests/stress/steps.h"

#define MAX_STEPS 4
#define MAX_SPAWNS 200

/* What a step needs of its actor and of the round. */
enum
{
  WAITS = 1 << 0,
  SPAWNS = 1 << 1,
  ROUGH = 1 << 2,
  AT_HOME = 1 << 3,
  IN_CALLBACK = 1 << 4,
  PLUGINS = 1 << 5,
  SERVER = 1 << 6,
};

#define STEP(name) #name, step_##name

/* A step that stands here twice is taken twice as often. */
static const struct
{
  const char *name;
  void (*take) (Actor *self);
  guint needs;
} steps[] = {
  { STEP (wait_for_child), WAITS | SPAWNS },
  { STEP (wait_for_child), WAITS | SPAWNS },
  { STEP (detach_child), SPAWNS },
  { STEP (deliver_child), SPAWNS },
  { STEP (wait_for_group), WAITS | SPAWNS },
  { STEP (wait_for_promise), WAITS | SPAWNS },
  { STEP (watch_cancellable), WAITS },
  { STEP (block_in_place), WAITS | SPAWNS },
  { STEP (block_briefly), IN_CALLBACK | SPAWNS | ROUGH },
  { STEP (be_refused) },
  { STEP (sleep), WAITS },
  { STEP (yield), WAITS },
  { STEP (run_shielded), WAITS },
  { STEP (dump) },
  { STEP (cancel), ROUGH },
  { STEP (use_queue), WAITS | SPAWNS },
  { STEP (use_broadcast), WAITS | SPAWNS },
  { STEP (hold_permits), WAITS },
  { STEP (wait_for_descriptor), WAITS | SPAWNS },
  { STEP (call_gio), WAITS },
  { STEP (read_stream), WAITS | SPAWNS },
  { STEP (echo), WAITS | SERVER },
  { STEP (echo), WAITS | SERVER },
  { STEP (echo), WAITS | SERVER },
  { STEP (read_big_body), WAITS | SERVER },
  { STEP (read_big_body), WAITS | SERVER },
  { STEP (give_up_on_server), WAITS | SERVER | ROUGH },
  { STEP (use_own_scope), SPAWNS | ROUGH },
  { STEP (use_own_window), SPAWNS | ROUGH },
  { STEP (close_shared_scope), ROUGH },
  { STEP (close_shared_window), ROUGH },
  { STEP (work_until_closed) },
  { STEP (cancel_long_chain), WAITS | ROUGH },
  { STEP (run_nested_loop), AT_HOME },
  { STEP (shut_down), WAITS | ROUGH },
  { STEP (call_hook), PLUGINS | SPAWNS },
  { STEP (call_hook), PLUGINS | SPAWNS },
  { STEP (call_hook), PLUGINS | SPAWNS },
  { STEP (stream_hook), PLUGINS | WAITS | SPAWNS },
  { STEP (stream_hook), PLUGINS | WAITS | SPAWNS },
  { STEP (emit), PLUGINS | WAITS | SPAWNS },
  { STEP (unload), PLUGINS | SPAWNS | ROUGH },
  { STEP (load), PLUGINS | AT_HOME | SPAWNS | ROUGH },
  { STEP (shut_host_down), PLUGINS | IN_CALLBACK | ROUGH },
};

G_STATIC_ASSERT (G_N_ELEMENTS (steps) <= 64);

guint64
pick_steps (GRand *dice)
{
  const char *option = g_getenv ("FERRY_STRESS_SKIP");
  g_auto (GStrv) skipped = g_strsplit (option != NULL ? option : "", ",", -1);
  guint thinning = 1 + roll (dice, 3);
  guint64 picked = 0;

  for (guint i = 0; i < G_N_ELEMENTS (steps); i++)
    if (one_in (dice, thinning) && !g_strv_contains ((const char *const *) skipped, steps[i].name))
      picked |= G_GUINT64_CONSTANT (1) << i;

  return picked;
}

static guint
get_abilities (Actor *self)
{
  World *world = self->world;

  return (actor_may_wait (self) ? WAITS : 0) |
         (self->depth > 0 && peek (&world->n_spawns) < MAX_SPAWNS ? SPAWNS : 0) |
         (actor_is_rough (self) ? ROUGH : 0) |
         (self->role == ROLE_CALLBACK ? AT_HOME | IN_CALLBACK : 0) |
         (self->role == ROLE_LOCAL_TASK ? AT_HOME : 0) |
         (world->has_plugins ? PLUGINS : 0) |
         (world->big_body != NULL ? SERVER : 0);
}

void
actor_play (Actor *self)
{
  static const char *const roles[] = { "a notify", "a callback", "a task", "a local task", "a job", "a compute job", "a thread" };
  guint n_steps = 1 + roll (self->dice, MAX_STEPS);

  /* An actor that can take few kinds of step takes fewer, or it would take those all the time. */
  for (guint n_rolls = 3 * n_steps; n_steps > 0 && n_rolls > 0 && !peek (&self->world->is_finished); n_rolls--)
    {
      guint index = roll (self->dice, G_N_ELEMENTS (steps));

      if ((self->world->steps >> index & 1) == 0 || (steps[index].needs & ~get_abilities (self)) != 0)
        continue;

      if (steps[index].needs & SPAWNS)
        tally (&self->world->n_spawns);

      self->step = trace_begin (self->cause, roles[self->role], steps[index].name);
      steps[index].take (self);
      trace_end (self->step);
      n_steps--;
    }
}
