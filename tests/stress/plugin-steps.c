/* SPDX-License-Identifier: MIT */

/* The steps that call, load and unload plugins. Every call ends, with its own answer or an error
 * that has a cause, and an answered call has lost none of its partial answers. */

#include "tests/stress/hooks.h"
#include "tests/stress/steps.h"

static FerryPlugin *
pick_plugin (Actor *self)
{
  return stage.plugins[roll (self->dice, N_PLUGINS)];
}

static void
check_answer (Actor *self,
              gpointer number,
              gpointer value,
              GError **error)
{
  g_autoptr (GVariant) answer = value;

  if (actor_accept (self, error))
    g_assert_cmpuint (answer_get_number (answer), ==, GPOINTER_TO_UINT (number));
  else
    g_assert_null (answer);
}

void
step_call_hook (Actor *self)
{
  guint number = g_rand_int (self->dice);
  FerryFuture *call = actor_wrap (self, call_any_hook (self, number));
  GError *error = NULL;

  if (actor_is_rough (self) && one_in (self->dice, 4))
    ferry_future_unref (call);
  else if (!actor_may_wait (self) || one_in (self->dice, 4))
    actor_deliver (self, actor_pick_area (self), call, check_answer, GUINT_TO_POINTER (number));
  else
    check_answer (self, GUINT_TO_POINTER (number), actor_wait (self, call, &error), &error);
}

void
step_stream_hook (Actor *self)
{
  const char *hook = pick_hook (self, FALSE);
  guint n_sent = hook == hook_names[FERRY_HOOK_MODE_MAIN] ? 0 : N_PARTIALS;
  guint n_wanted = one_in (self->dice, 4) ? roll (self->dice, N_PARTIALS) : G_MAXUINT;
  FerryPlugin *plugin = pick_plugin (self);
  FerryReceiver *partials;
  FerryFuture *call = ferry_plugin_call_streaming (plugin, hook, order_new (self, 7), 1, &partials);
  GError *error = NULL;
  guint n_received = 0;
  gpointer value;

  while (n_received < n_wanted && ferry_receiver_recv (partials, &value, NULL))
    {
      actor_check_resumed (self, NULL);
      g_assert_cmpuint (answer_get_number (value), ==, n_received++);
      g_variant_unref (value);
    }

  ferry_receiver_unref (partials);
  value = actor_wait (self, call, &error);

  if (value != NULL)
    g_assert_cmpuint (n_received, ==, MIN (n_wanted, n_sent));
  check_answer (self, GUINT_TO_POINTER (7), value, &error);
}

void
step_emit (Actor *self)
{
  gint64 timeout_ms = actor_is_rough (self) && one_in (self->dice, 2) ? 1 : FERRY_FOREVER;
  const char *hook = pick_hook (self, FALSE);
  FerryFuture *emission = ferry_plugin_host_emit (stage.host, hook, order_new (self, 7), timeout_ms);
  GError *error = NULL;
  g_autoptr (GPtrArray) outcomes = actor_wait (self, actor_wrap (self, emission), &error);

  if (!actor_accept (self, &error))
    return;

  g_assert_true (actor_is_rough (self) ? outcomes->len <= N_PLUGINS : outcomes->len == N_PLUGINS);
  for (guint i = 0; i < outcomes->len; i++)
    {
      GVariant *answer = ferry_hook_outcome_get_answer (outcomes->pdata[i], &error);

      g_assert_true (!actor_accept (self, &error) || answer_get_number (answer) == 7);
    }
}

/* @prop has the plugin's index, and how many activations had begun before its unload. */
static void
check_unloaded (Actor *self,
                gpointer prop,
                gpointer value,
                GError **error)
{
  g_assert_no_error (*error);
  stage_check_unloaded (stage.plugins[GPOINTER_TO_UINT (prop) % N_PLUGINS], GPOINTER_TO_UINT (prop) / N_PLUGINS);
}

/* Only a thread waits for it, since the unload may be waiting for any other actor. */
void
step_unload (Actor *self)
{
  guint index = roll (self->dice, N_PLUGINS);
  gpointer prop = GUINT_TO_POINTER (stage_count_lives () * N_PLUGINS + index);
  GError *error = NULL;
  FerryFuture *unload;
  Nesting nesting;

  nesting_push (&nesting, self->area, NULL);
  unload = ferry_plugin_host_unload (stage.host, stage.plugins[index]);
  nesting_pop (&nesting);

  if (self->role == ROLE_THREAD)
    check_unloaded (self, prop, ferry_await (unload, &error), &error);
  else if (area_contains (stage.area, self->area))
    ferry_future_unref (unload);
  else
    actor_deliver (self, self->area, unload, check_unloaded, prop);
}

void
step_load (Actor *self)
{
  FerryPlugin *plugin = pick_plugin (self);

  stage_load (self, plugin, one_in (self->dice, 2));
}

void
step_shut_host_down (Actor *self)
{
  if (stage.may_shut_down && nesting_count (stage.area) == 0 && one_in (self->dice, 2))
    stage_shut_down (self->area);
}
