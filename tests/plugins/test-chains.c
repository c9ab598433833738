/* SPDX-License-Identifier: MIT */

/* Long chains of calls and of dependencies, on small stacks. */

#include "tests/plugins/rig.h"

#define N_PAGES 1000
#define N_PLUGINS 400
#define SMALL_STACK (96 * 1024)

static void
use_small_stacks (Rig *rig)
{
  assert_true (ferry_plugin_host_shutdown (rig->host, FERRY_FOREVER, NULL));
  g_clear_object (&rig->host);
  fixture_configure (rig->fixture, "task-stack-size", SMALL_STACK, "local-stack-size", SMALL_STACK);
  rig->host = ferry_plugin_host_new (rig->fixture->handle);
  g_object_set (rig->host, "stall-threshold-ms", (gint64) FERRY_FOREVER, NULL);
}

/* Defers to its own next page, and from the last one to @last. */
static GVariant *
page (FerryCall *call,
      GVariant *args,
      gpointer last,
      GError **error)
{
  int number = g_variant_get_int32 (args);

  if (number < N_PAGES)
    return ferry_call_defer (call, ferry_plugin_call (ferry_call_get_plugin (call), "page", g_variant_new_int32 (number + 1)));

  return ferry_call_defer (call, g_steal_pointer ((FerryFuture **) last));
}

typedef struct
{
  FerryFuture *first;
  FerryFuture *last; /* NULL once the chain has reached it */
  FerryPromise *promise;
} Chain;

static void
begin_chain (Chain *chain,
             Rig *rig)
{
  FerryPlugin *plugin;

  use_small_stacks (rig);
  plugin = rig_load (rig, "a", NULL);

  chain->promise = ferry_promise_new (rig->fixture->handle, (GDestroyNotify) g_variant_unref, &chain->last);
  ferry_plugin_add_hook (plugin, "page", "i", FERRY_HOOK_MODE_MAIN, page, &chain->last, NULL);
  chain->first = ferry_plugin_call (plugin, "page", g_variant_new_int32 (1));
  iterate_until (chain->last == NULL);
}

static gpointer
cancel_first (gpointer data,
              GError **error)
{
  Chain *chain = data;

  ferry_future_cancel (chain->first);
  g_assert_true (g_cancellable_set_error_if_cancelled (ferry_promise_get_cancellable (chain->promise), error));
  ferry_promise_reject (chain->promise, g_steal_pointer (error));

  return ferry_await (chain->first, error);
}

static void
test_task_cancels_a_chain_of_deferred_calls (void **state)
{
  Rig *rig = *state;
  Chain chain;

  begin_chain (&chain, rig);
  assert_cancelled (ferry_spawn (rig->fixture->handle, cancel_first, &chain, NULL, NULL));
}

static gpointer
answer_last (gpointer data,
             GError **error)
{
  Chain *chain = data;
  FerryFuture *either[] = { ferry_future_ref (chain->first), ferry_sleep (NULL, 1) };

  /* This wait searches the chain for a deadlock, and leaves it running. */
  g_assert_cmpint (ferry_select (either, 2, FERRY_SELECT_NONE, NULL), ==, 1);
  ferry_promise_resolve (chain->promise, g_variant_ref_sink (g_variant_new_string ("end")));

  return ferry_await (chain->first, error);
}

static void
test_task_answers_a_chain_of_deferred_calls (void **state)
{
  Rig *rig = *state;
  Chain chain;

  begin_chain (&chain, rig);
  assert_answers (ferry_spawn (rig->fixture->handle, answer_last, &chain, NULL, (GDestroyNotify) g_variant_unref), "'end'");
}

static gpointer
load_and_unload (gpointer data,
                 GError **error)
{
  FerryPluginHost *host = data;
  FerryPlugin *top = ferry_plugin_host_find_plugin (host, "p" G_STRINGIFY (N_PLUGINS));

  if (!ferry_plugin_host_load_plugin (host, top, error) ||
      !ferry_await (ferry_plugin_host_unload (host, ferry_plugin_host_find_plugin (host, "p0")), error))
    return NULL;

  return GINT_TO_POINTER (!ferry_plugin_get_loaded (top));
}

static void
test_task_loads_and_unloads_a_chain_of_dependencies (void **state)
{
  Rig *rig = *state;

  rig_install (rig, "p0", NULL);
  for (int i = 1; i <= N_PLUGINS; i++)
    {
      g_autofree char *id = g_strdup_printf ("p%d", i);
      g_autofree char *dependency = g_strdup_printf ("p%d", i - 1);

      rig_install (rig, id, dependency);
    }

  use_small_stacks (rig);
  ferry_plugin_host_add_search_path (rig->host, rig->directory);
  assert_ends (ferry_spawn_local (rig->fixture->handle, load_and_unload, rig->host, NULL, NULL));
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST_ON_BOTH (test_task_cancels_a_chain_of_deferred_calls),
    RIG_TEST_ON_BOTH (test_task_answers_a_chain_of_deferred_calls),
    RIG_TEST (test_task_loads_and_unloads_a_chain_of_dependencies),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
