/* SPDX-License-Identifier: MIT */

#include "tests/stress/hooks.h"

#include "tests/stress/plugin.h"

struct _Life
{
  Area *area;
  Entry *data;
  Statics *statics; /* NULL for the host */
  guint concurrency;
  FerryHookMode deactivate_mode;
  guint32 seed;
  atomic_uint n_blocking;
  atomic_uint n_deactivations;
};

/* The arguments of a call. An emission shares them among its hooks. */
typedef struct
{
  Actor caller; /* a copy, without its dice */
  guint32 seed;
  Token *token;
} Order;

Stage stage;

const char *const hook_names[N_MODES] = {
  [FERRY_HOOK_MODE_MAIN] = "main",
  [FERRY_HOOK_MODE_BLOCKING] = "blocking",
  [FERRY_HOOK_MODE_TASK] = "task",
  [FERRY_HOOK_MODE_LOCAL] = "local",
};

static const Role hook_roles[N_MODES] = {
  [FERRY_HOOK_MODE_MAIN] = ROLE_CALLBACK,
  [FERRY_HOOK_MODE_BLOCKING] = ROLE_BLOCKING_JOB,
  [FERRY_HOOK_MODE_TASK] = ROLE_TASK,
  [FERRY_HOOK_MODE_LOCAL] = ROLE_LOCAL_TASK,
};

static World *world;
static Life host_life;
static Life lives[MAX_LIVES];
static atomic_uint n_lives;

/* Whether a deactivate hook has all the time it wants. It then waits for nothing outside its plugin. */
static gboolean is_patient;

/* Through a GBytes of our own, whose last release ThreadSanitizer is told of. */
static GVariant *
wrap (gpointer data,
      gsize size,
      GDestroyNotify data_free)
{
  g_autoptr (GBytes) bytes = g_bytes_new_with_free_func (data, size, data_free, data);

  return g_variant_new_from_bytes (G_VARIANT_TYPE_BYTESTRING, bytes, TRUE);
}

static void
order_free (gpointer data)
{
  g_autofree Order *order = data;

  token_free (order->token);
}

GVariant *
order_new (Actor *caller,
           guint number)
{
  Order *order = g_new (Order, 1);

  *order = (Order){ *caller, g_rand_int (caller->dice), token_new (order, number) };
  return wrap (order, sizeof *order, order_free);
}

static GVariant *
answer_new (guint number)
{
  return wrap (token_new (&stage, number), sizeof (Token), token_free);
}

guint
answer_get_number (GVariant *answer)
{
  g_assert_cmpuint (g_variant_get_size (answer), ==, sizeof (Token));
  return ((const Token *) g_variant_get_data (answer))->number;
}

const char *
pick_hook (Actor *caller,
           gboolean of_host)
{
  FerryHookMode mode = roll (caller->dice, N_MODES);

  if (mode == FERRY_HOOK_MODE_BLOCKING && caller->turn >= (of_host ? TURN_OF_HOST : TURN_OF_PLUGIN))
    mode = FERRY_HOOK_MODE_TASK;

  return hook_names[mode];
}

FerryFuture *
call_any_hook (Actor *caller,
               guint number)
{
  GVariant *args = order_new (caller, number);
  FerryPlugin *plugin = stage.plugins[roll (caller->dice, N_PLUGINS)];

  /* A destroy notify is not told which load of the plugin it belongs to. */
  if (caller->area->plugin != NULL && caller->role != ROLE_NOTIFY && !one_in (caller->dice, 3))
    return ferry_plugin_call_host (caller->area->plugin, pick_hook (caller, TRUE), args);

  return ferry_plugin_call (plugin, pick_hook (caller, FALSE), args);
}

/* @parent is borrowed, and has no dice. */
static Actor *
begin_hook (Life *life,
            FerryCall *call,
            FerryHookMode mode,
            Actor parent,
            guint32 seed)
{
  g_autoptr (GRand) dice = g_rand_new_with_seed (seed);
  Area *owner = life->area;
  Actor *self;

  /* A call of the host belongs to the load of the plugin that made it. */
  if (life == &host_life)
    for (owner = parent.area; owner->parent != stage.area; owner = owner->parent)
      continue;

  parent.dice = dice;
  self = actor_new (&parent, area_new (owner, ferry_call_get_handle (call)), hook_roles[mode]);
  self->entry = entry_new (self->area, mode == FERRY_HOOK_MODE_MAIN || mode == FERRY_HOOK_MODE_LOCAL);
  entry_submitted (self->entry, NULL);
  entry_note_run (self->entry);

  g_assert_true (ferry_call_get_plugin (call) == owner->plugin);
  g_assert_true (life->statics == NULL || life->statics->life == life);

  if (mode == FERRY_HOOK_MODE_BLOCKING)
    {
      g_assert_false (ledger_is_at_home ());
      g_assert_cmpuint (tally (&life->n_blocking), <, life->concurrency);
      self->turn = MAX (self->turn, life == &host_life ? TURN_OF_HOST : TURN_OF_PLUGIN);
    }

  return self;
}

static void
end_hook (Life *life,
          Actor *self)
{
  g_assert_true (life->statics == NULL || life->statics->life == life);
  g_assert_cmpuint (peek (&life->data->n_data_frees), ==, 0);

  if (self->role == ROLE_BLOCKING_JOB)
    atomic_fetch_sub_explicit (&life->n_blocking, 1, memory_order_relaxed);

  entry_note_data_free (self->entry);
  actor_free (self);
}

/* Fails only if the hook is cancelled, and not if the caller wants no more. */
static gboolean
send_partials (Actor *self,
               FerrySender *sender,
               GError **error)
{
  for (guint i = 0; i < N_PARTIALS; i++)
    {
      GVariant *partial = g_variant_ref_sink (answer_new (i));
      g_autoptr (GError) refusal = NULL;

      if (!ferry_sender_send (sender, partial, &refusal))
        g_variant_unref (partial);
      actor_check_resumed (self, refusal);
    }

  return ferry_yield (error);
}

static gpointer
answer_later (gpointer number,
              GError **error)
{
  ledger_check_thread ();
  return ferry_yield (error) ? g_variant_ref_sink (answer_new (GPOINTER_TO_UINT (number))) : NULL;
}

static FerryFuture *
start_answer (Actor *self,
              guint number)
{
  static __typeof__ (ferry_spawn) *const spawns[] = { ferry_spawn, ferry_spawn_local, ferry_spawn_blocking };

  if (self->depth > 0 && !peek (&world->is_finished) && one_in (self->dice, 2))
    return call_any_hook (self, number);

  return spawns[roll (self->dice, G_N_ELEMENTS (spawns))](NULL, answer_later, GUINT_TO_POINTER (number), NULL, (GDestroyNotify) g_variant_unref);
}

static GVariant *
run_hook (FerryCall *call,
          GVariant *args,
          Life *life,
          FerryHookMode mode,
          GError **error)
{
  const Order *order = g_variant_get_data (args);
  Actor *self = begin_hook (life, call, mode, order->caller, order->seed);
  GVariant *answer;

  actor_play (self);

  self->step = trace_begin (self->cause, "a hook", hook_names[mode]);
  if (actor_may_wait (self) && !send_partials (self, ferry_call_get_sender (call), error))
    answer = NULL;
  else if (one_in (self->dice, 2))
    answer = answer_new (order->token->number);
  else if (actor_may_wait (self) && one_in (self->dice, 2))
    answer = actor_wait (self, start_answer (self, order->token->number), error);
  else
    answer = ferry_call_defer (call, start_answer (self, order->token->number));
  trace_end (self->step);

  end_hook (life, self);
  return answer;
}

#define DEFINE_HOOK(name, mode)                                                          \
  static GVariant *name (FerryCall *call, GVariant *args, gpointer life, GError **error) \
  {                                                                                      \
    return run_hook (call, args, life, mode, error);                                     \
  }

DEFINE_HOOK (on_main, FERRY_HOOK_MODE_MAIN)
DEFINE_HOOK (on_blocking, FERRY_HOOK_MODE_BLOCKING)
DEFINE_HOOK (on_task, FERRY_HOOK_MODE_TASK)
DEFINE_HOOK (on_local, FERRY_HOOK_MODE_LOCAL)

static const FerryHookFunc hook_funcs[N_MODES] = { on_main, on_blocking, on_task, on_local };

static GVariant *
on_deactivate (FerryCall *call,
               GVariant *args,
               gpointer data,
               GError **error)
{
  Life *life = data;
  Actor *self = begin_hook (life, call, life->deactivate_mode, (Actor){ world, .area = life->area, .depth = DEPTH }, life->seed);

  g_assert_cmpuint (tally (&life->n_deactivations), ==, 0);
  self->cause = trace_begin (NULL, "a hook", "deactivate");

  if (is_patient && actor_may_wait (self))
    ferry_await (ferry_sleep (NULL, 1), NULL);
  else
    actor_play (self);

  trace_end (self->cause);
  end_hook (life, self);
  return NULL;
}

static void
end_life (gpointer data)
{
  Life *life = data;

  if (life->statics != NULL)
    {
      g_assert_true (life->statics->life == life);
      life->statics->life = NULL;
    }

  g_assert_cmpuint (peek (&life->n_blocking), ==, 0);
  entry_note_data_free (life->data);
  tally (&life->area->closed);
}

/* Returns the mode of the hook that is to have the data_free. */
static FerryHookMode
life_init (Life *self,
           GRand *dice,
           Area *area,
           Statics *statics)
{
  gboolean ends_at_home = one_in (dice, 2);

  *self = (Life){ area, entry_new (area, ends_at_home), statics, 1 + one_in (dice, 4), roll (dice, N_MODES), g_rand_int (dice) };
  entry_submitted (self->data, NULL);

  /* The pool may be full of jobs that wait for the very loop that the shutdown holds up. */
  if (is_patient && stage.may_shut_down && self->deactivate_mode == FERRY_HOOK_MODE_BLOCKING)
    self->deactivate_mode = FERRY_HOOK_MODE_MAIN;

  return ends_at_home ? FERRY_HOOK_MODE_MAIN : FERRY_HOOK_MODE_BLOCKING;
}

gboolean
activate_for_stress (FerryPlugin *plugin,
                     Statics *statics,
                     GError **error)
{
  Actor *self = actor_new (stage.director, area_new (stage.area, ferry_plugin_get_handle (plugin)), ROLE_NOTIFY);
  gboolean fails = actor_is_rough (self) && one_in (self->dice, 12);
  Life *life = &lives[n_lives];
  FerryHookMode owning_mode;

  g_assert_true (ledger_is_at_home ());
  g_assert_cmpuint (n_lives, <, MAX_LIVES);
  area_check_running (self->area);
  self->area->plugin = plugin;
  owning_mode = life_init (life, self->dice, self->area, statics);
  n_lives++;

  g_assert_null (statics->life);
  statics->life = life;

  ferry_plugin_set_concurrency (plugin, life->concurrency);
  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    ferry_plugin_add_hook (plugin, hook_names[mode], "ay", mode, hook_funcs[mode], life, mode == owning_mode ? end_life : NULL);
  if (one_in (self->dice, 2))
    ferry_plugin_add_hook (plugin, "deactivate", NULL, life->deactivate_mode, on_deactivate, life, NULL);

  /* In a calm round a call must find every plugin loaded. */
  if (actor_is_rough (self) && one_in (self->dice, 3))
    actor_play (self);
  actor_free (self);

  if (fails)
    g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_CANCELLED, "It changed its mind");
  return !fails;
}

guint
stage_count_lives (void)
{
  return n_lives;
}

void
stage_check_unloaded (FerryPlugin *plugin,
                      guint count)
{
  for (guint i = 0; i < count; i++)
    if (plugin == NULL || lives[i].area->plugin == plugin)
      g_assert_cmpuint (peek (&lives[i].data->n_data_frees), ==, 1);
}

void
stage_load (Actor *actor,
            FerryPlugin *plugin,
            gboolean reload)
{
  GError *error = NULL;
  Nesting nesting;

  if (n_lives > MAX_LIVES / 2)
    return;

  nesting_push (&nesting, actor->area, NULL);
  (reload ? ferry_plugin_host_reload : ferry_plugin_host_load_plugin) (stage.host, plugin, &error);
  nesting_pop (&nesting);

  if (actor_is_rough (actor) && g_error_matches (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DEPENDENCY))
    g_clear_error (&error);
  actor_accept (actor, &error);
}

void
stage_shut_down (Area *caller)
{
  g_autoptr (GError) error = NULL;
  Nesting nesting;

  nesting_push (&nesting, caller, stage.area);
  ferry_plugin_host_shutdown (stage.host, FERRY_FOREVER, &error);
  nesting_pop (&nesting);

  if (area_contains (stage.area, caller))
    {
      g_assert_error (error, FERRY_ERROR, FERRY_ERROR_DEADLOCK);
      return;
    }

  g_assert_no_error (error);
  stage_check_unloaded (NULL, n_lives);
  g_assert_cmpuint (peek (&host_life.data->n_data_frees), ==, 1);
}

static void
on_host_signal (void)
{
  g_assert_true (ledger_is_at_home ());
  area_check_running (stage.area);
}

void
stage_init (Actor *director,
            Area *parent)
{
  GRand *dice = director->dice;
  FerryHookMode owning_mode;

  world = director->world;
  n_lives = 0;
  is_patient = !actor_is_rough (director) || one_in (dice, 2);
  stage = (Stage){ director, ferry_plugin_host_new (parent->handle), area_new (parent, NULL), .may_shut_down = one_in (dice, 2) };

  owning_mode = life_init (&host_life, dice, stage.area, NULL);
  g_object_set (stage.host,
                "concurrency", host_life.concurrency,
                "deactivate-timeout-ms", (gint64) (is_patient ? 600000 : 1 + roll (dice, 20)),
                "stall-threshold-ms", FERRY_FOREVER,
                NULL);
  for (FerryHookMode mode = 0; mode < N_MODES; mode++)
    ferry_plugin_host_add_hook (stage.host, hook_names[mode], "ay", mode, hook_funcs[mode], &host_life, mode == owning_mode ? end_life : NULL);

  ferry_plugin_host_add_search_path (stage.host, g_getenv ("STRESS_PLUGIN_DIR"));
  g_assert_cmpuint (g_list_model_get_n_items (G_LIST_MODEL (stage.host)), ==, N_PLUGINS);
  for (guint i = 0; i < N_PLUGINS; i++)
    {
      stage.plugins[i] = g_list_model_get_item (G_LIST_MODEL (stage.host), i);
      g_signal_connect (stage.plugins[i], "notify", on_host_signal, NULL);
    }

  for (guint i = 0; i < N_PLUGINS; i++)
    stage_load (director, stage.plugins[i], FALSE);
}

void
stage_clear (void)
{
  for (guint i = 0; i < N_PLUGINS; i++)
    {
      g_signal_handlers_disconnect_by_func (stage.plugins[i], on_host_signal, NULL);
      g_clear_object (&stage.plugins[i]);
    }

  g_clear_object (&stage.host);
}
