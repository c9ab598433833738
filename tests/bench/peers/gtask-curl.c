/* SPDX-License-Identifier: MIT */

/* curl_easy_perform() in a GTask's thread.  Usage: gtask-curl WORKLOAD
 *
 * It is a program of its own so that neither library adds to the memory of the other's peer. */
#include "tests/bench/peers/curl-transfer.h"

#include <gio/gio.h>

static long n_answered;

static void
get (GTask *task, gpointer source, gpointer transfer, GCancellable *cancellable)
{
  transfer_verify (transfer, curl_easy_perform (((Transfer *) transfer)->easy));
  g_task_return_int (task, transfer_get_count (transfer));
}

static void
on_answer (GObject *source, GAsyncResult *result, gpointer unused)
{
  CHECK (g_task_propagate_int (G_TASK (result), NULL) == ++n_answered);
}

static long
https_hook (void)
{
  static Transfer *transfer;
  g_autoptr (GTask) task = g_task_new (NULL, NULL, on_answer, NULL);
  long n_before = n_answered;

  if (transfer == NULL)
    transfer = transfer_new (true, COUNTED_PATH, SMALL_BYTES);

  g_task_set_task_data (task, transfer, NULL);
  g_task_run_in_thread (task, get);
  while (n_answered == n_before)
    g_main_context_iteration (NULL, TRUE);
  return 1;
}

int
main (int argc, char **argv)
{
  static const Workload workloads[] = { { "https_hook", https_hook }, { 0 } };

  CHECK (argc >= 2);
  CHECK (curl_global_init (CURL_GLOBAL_DEFAULT) == CURLE_OK);

  return bench_run (argv[1], workloads);
}
