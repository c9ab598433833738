/* SPDX-License-Identifier: MIT */

/* Shared by the suites of runtime/compose/ and bridge/gio/. */

#pragma once

#include "tests/support/runtimes.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#define FUTURES(...) ((FerryFuture *[]){ __VA_ARGS__ }), G_N_ELEMENTS (((FerryFuture *[]){ __VA_ARGS__ }))

static inline FerryFuture *
new_resolved (FerryHandle *handle,
              gpointer value,
              GDestroyNotify result_free)
{
  FerryFuture *future;

  ferry_promise_resolve (ferry_promise_new (handle, result_free, &future), value);
  return future;
}

/* Returns once @func, in a task on this thread, has parked in its first wait or returned. */
static inline FerryFuture *
start_and_park (Fixture *f,
                FerryFunc func,
                gpointer data)
{
  FerryFuture *task = ferry_spawn_local (f->handle, func, data, NULL, NULL);

  assert_yields (ferry_spawn_local (f->handle, return_data, NULL, NULL, NULL), NULL);
  return task;
}

static inline void
assert_refused (Fixture *f,
                Place place,
                FerryFunc func,
                gpointer data,
                const char *advice)
{
  g_autoptr (GError) error = NULL;

  run_in (place, f->handle, func, data, &error);
  assert_error (error, FERRY_ERROR, FERRY_ERROR_BLOCKING_REFUSED);
  assert_contains (error->message, advice);
}

typedef struct
{
  FerryFunc func;
  gpointer data;
} Repeat;

static inline gpointer
repeat_until_another_task_runs (gpointer data,
                                GError **error)
{
  Repeat *repeat = data;
  g_autoptr (FerryFuture) other = ferry_spawn (NULL, return_data, NULL, NULL, NULL);

  while (*error == NULL && !ferry_future_is_done (other))
    repeat->func (repeat->data, error);

  return NULL;
}

/* Hangs unless a task that calls @func over and over, and never has to wait, lets others run. */
static inline void
assert_spends_budget (Fixture *f,
                      FerryFunc func,
                      gpointer data)
{
  Repeat repeat = { func, data };

  if (!f->current_thread)
    fixture_configure (f, "workers", 1);

  assert_yields (ferry_spawn (f->handle, repeat_until_another_task_runs, &repeat, NULL, NULL), NULL);
}

/* Returns the limit to restore with setrlimit(). */
static inline struct rlimit
forbid_new_descriptors (void)
{
  int lowest_free = open ("/dev/null", O_RDONLY | O_CLOEXEC);
  struct rlimit old;

  close (lowest_free);
  assert_int_equal (getrlimit (RLIMIT_NOFILE, &old), 0);
  assert_int_equal (setrlimit (RLIMIT_NOFILE, &(struct rlimit){ lowest_free, old.rlim_max }), 0);
  return old;
}
