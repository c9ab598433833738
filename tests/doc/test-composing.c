/* SPDX-License-Identifier: MIT */

/* The code of doc/composing.md. */

#include "tests/runtime/sync/checks.h"

static void
report_progress (guint *n_reports)
{
  (*n_reports)++;
}

static gpointer
await_with_progress (FerryFuture *download,
                     guint *progress,
                     GError **error)
{
  g_autoptr (FerryInterval) interval = ferry_interval_new (NULL, 100, FERRY_MISSED_TICKS_SKIP);

  while (TRUE)
    {
      FerryFuture *futures[] = { ferry_future_ref (download), ferry_interval_ready (interval) };

      if (ferry_select (futures, G_N_ELEMENTS (futures), FERRY_SELECT_BIASED, error) != 1 ||
          !ferry_interval_tick (interval, NULL, error))
        break;

      report_progress (progress);
    }

  return *error == NULL ? ferry_await (ferry_future_ref (download), error) : NULL;
}

static gpointer
count_reports (gpointer data,
               GError **error)
{
  g_autoptr (FerryFuture) download = ferry_sleep (NULL, 250);
  guint n_reports = 0;

  await_with_progress (download, &n_reports, error);
  return GUINT_TO_POINTER (n_reports);
}

static void
progress_is_reported_at_each_tick (void **state)
{
  Fixture *f = *state;

  assert_true (ferry_runtime_pause_clock (f->runtime, NULL));
  assert_int_equal (ferry_block_on (f->handle, ferry_spawn (f->handle, count_reports, NULL, NULL, NULL), NULL), 3);
}

static void
start_query (gpointer file,
             GCancellable *cancellable,
             GAsyncReadyCallback callback,
             gpointer callback_data)
{
  g_file_query_info_async (file, "standard::*", G_FILE_QUERY_INFO_NONE, G_PRIORITY_DEFAULT,
                           cancellable, callback, callback_data);
}

static gpointer
finish_query (gpointer file,
              GAsyncResult *result,
              GError **error)
{
  return g_file_query_info_finish (file, result, error);
}

static FerryFuture *
query_info (FerryHandle *handle,
            GFile *file)
{
  return ferry_spawn_gio (handle, start_query, finish_query,
                          g_object_ref (file), g_object_unref, g_object_unref);
}

static void
query_briefly_async (GFile *file,
                     GCancellable *cancellable,
                     GAsyncReadyCallback callback,
                     gpointer data)
{
  g_autoptr (GTask) task = g_task_new (file, cancellable, callback, data);

  ferry_future_return_to_gtask (ferry_timeout (NULL, query_info (NULL, file), 30000), task);
}

static GFileInfo *
query_briefly_finish (GAsyncResult *result,
                      GError **error)
{
  return g_task_propagate_pointer (G_TASK (result), error);
}

static void
on_queried (GObject *file,
            GAsyncResult *result,
            gpointer info)
{
  *(GFileInfo **) info = query_briefly_finish (result, NULL);
}

static gpointer
query_root (gpointer info,
            GError **error)
{
  g_autoptr (GFile) root = g_file_new_for_path ("/");

  query_briefly_async (root, NULL, on_queried, info);
  return NULL;
}

static void
an_operation_crosses_both_ways (void **state)
{
  g_autoptr (GFileInfo) info = NULL;

  run_in (IN_LOCAL_TASK, ((Fixture *) *state)->handle, query_root, &info, NULL);
  iterate_until (info != NULL);
  assert_int_equal (g_file_info_get_file_type (info), G_FILE_TYPE_DIRECTORY);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_CURRENT_THREAD (progress_is_reported_at_each_tick),
    TEST_ON_BOTH (an_operation_crosses_both_ways),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
