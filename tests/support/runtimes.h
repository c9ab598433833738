/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/support/harness.h"

#include <stdatomic.h>

/* The state of a test that has a runtime: `Fixture *f = *state;`
 *
 * The test's thread is a plain thread, and the global default context is every
 * scope's home. A current-thread runtime moves only while that thread is in a
 * Ferry wait or iterates that context, as iterate_*() and run_in() do.
 *
 * Afterwards the runtime must shut down in time and leave no task, job or thread. */
typedef struct
{
  FerryRuntime *runtime;
  FerryHandle *handle;
  gboolean current_thread; /* otherwise it has two workers */
} Fixture;

int fixture_setup_multi_thread (void **state);
int fixture_setup_current_thread (void **state);
int fixture_teardown (void **state);

#define TEST_ON_MULTI_THREAD(func) \
  ((struct CMUnitTest){ #func " (multi-thread)", func, fixture_setup_multi_thread, fixture_teardown })
#define TEST_ON_CURRENT_THREAD(func) \
  ((struct CMUnitTest){ #func " (current-thread)", func, fixture_setup_current_thread, fixture_teardown })
#define TEST_ON_BOTH(func) TEST_ON_MULTI_THREAD (func), TEST_ON_CURRENT_THREAD (func)

/* Swaps in a runtime of the same kind that has the given properties. */
#define fixture_configure(f, ...) \
  fixture_replace_runtime (f, ferry_runtime_new (NULL, "current-thread", (f)->current_thread, __VA_ARGS__, NULL))
void fixture_replace_runtime (Fixture *f, FerryRuntime *runtime);

/* Counts how often something has happened, on any thread. Start it at { 0 }. */
typedef struct
{
  atomic_uint count;
} Event;

/* Takes an Event, and serves as a GDestroyNotify that counts its calls. */
void event_signal (gpointer event);

/* Blocks the thread, unknown to Ferry, until @event has happened @count times. */
void event_wait (Event *event, guint count);

/* Holds jobs in mid-run. Start it at { 0 }. */
typedef struct
{
  Event entered;
  Event open;
} Gate;

/* FerryFuncs that many tests need. */
gpointer return_data (gpointer data, GError **error);
gpointer return_failure (gpointer data, GError **error);         /* G_IO_ERROR_FAILED */
gpointer signal_event (gpointer event, GError **error);          /* returns @event */
gpointer pass_gate (gpointer gate, GError **error);              /* deaf to cancellation; returns @gate */
gpointer await_future (gpointer future, GError **error);         /* takes @future */
gpointer sleep_until_cancelled (gpointer event, GError **error); /* first signals @event, unless NULL */

/* These iterate the global default context, on the test's thread. */
#define iterate_until(condition) \
  while (!(condition))           \
  iterate_briefly ()
void iterate_briefly (void);
void iterate_pending (void);
gpointer iterate_for (FerryFuture *future, GError **error); /* takes @future, and gives its outcome */

typedef enum
{
  IN_TASK,
  IN_LOCAL_TASK,
  IN_JOB,
  IN_THREAD,
  IN_MAIN_LOOP,
} Place;

/* Runs @func in @place, and iterates the global default context until it has returned. */
gpointer run_in (Place place, FerryHandle *handle, FerryFunc func, gpointer data, GError **error);

/* Each takes @future and waits with iterate_for(). */
#define assert_yields(future, value) fixture_assert_yields (future, value, __FILE__, __LINE__)
#define assert_fails(future, domain, code) fixture_assert_fails (future, domain, code, #code, __FILE__, __LINE__)
#define assert_cancelled(future) assert_fails (future, G_IO_ERROR, G_IO_ERROR_CANCELLED)

void fixture_assert_yields (FerryFuture *future, gconstpointer value, const char *file, int line);
void fixture_assert_fails (FerryFuture *future, GQuark domain, int code, const char *name, const char *file, int line);

/* Of the whole process. A thread may stay listed for a moment after it has been joined. */
guint count_threads (void);
guint count_descriptors (void);
