/* SPDX-License-Identifier: MIT */

#include "tests/support/runtimes.h"

#include <pthread.h>

#define SHUTDOWN_LIMIT_MS 20000

/* Shared by all events, so that an event may go away as soon as its count has been seen. */
static pthread_mutex_t event_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t event_changed = PTHREAD_COND_INITIALIZER;

static gboolean
stop_runtime (Fixture *f)
{
  static const FerryCounter leftovers[] = {
    FERRY_COUNTER_STARTED_TASKS,
    FERRY_COUNTER_QUEUED_TASKS,
    FERRY_COUNTER_BLOCKING_THREADS,
    FERRY_COUNTER_QUEUED_BLOCKING_JOBS,
    FERRY_COUNTER_COMPUTE_THREADS,
    FERRY_COUNTER_QUEUED_COMPUTE_JOBS,
  };
  g_autoptr (FerryRuntime) runtime = g_steal_pointer (&f->runtime);
  g_autoptr (GError) error = NULL;

  iterate_pending ();
  if (!ferry_runtime_shutdown (runtime, SHUTDOWN_LIMIT_MS, &error))
    {
      print_error ("the runtime did not shut down: %s\n", error->message);
      return FALSE;
    }

  for (gsize i = 0; i < G_N_ELEMENTS (leftovers); i++)
    if (ferry_handle_get_counter (f->handle, leftovers[i]) != 0)
      {
        print_error ("counter %d is not zero after shutdown\n", leftovers[i]);
        return FALSE;
      }

  return TRUE;
}

void
fixture_replace_runtime (Fixture *f,
                         FerryRuntime *runtime)
{
  assert_non_null (runtime);
  if (f->runtime != NULL)
    assert_true (stop_runtime (f));

  f->runtime = runtime;
  f->handle = ferry_runtime_get_handle (runtime);
}

int
fixture_setup_multi_thread (void **state)
{
  Fixture *f = *state = g_new0 (Fixture, 1);

  harness_setup (state);
  fixture_configure (f, "workers", 2);
  return 0;
}

int
fixture_setup_current_thread (void **state)
{
  Fixture *f = *state = g_new0 (Fixture, 1);

  harness_setup (state);
  f->current_thread = TRUE;
  fixture_replace_runtime (f, ferry_runtime_new (NULL, "current-thread", TRUE, NULL));
  return 0;
}

int
fixture_teardown (void **state)
{
  g_autofree Fixture *f = *state;
  gboolean clean = stop_runtime (f);

  iterate_pending ();
  return harness_teardown (state) == 0 && clean ? 0 : -1;
}

void
event_signal (gpointer event)
{
  pthread_mutex_lock (&event_lock);
  ((Event *) event)->count++;
  pthread_cond_broadcast (&event_changed);
  pthread_mutex_unlock (&event_lock);
}

void
event_wait (Event *event,
            guint count)
{
  pthread_mutex_lock (&event_lock);
  while (event->count < count)
    pthread_cond_wait (&event_changed, &event_lock);
  pthread_mutex_unlock (&event_lock);
}

gpointer
return_data (gpointer data,
             GError **error)
{
  return data;
}

gpointer
return_failure (gpointer data,
                GError **error)
{
  g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_FAILED, "Failed on purpose");
  return NULL;
}

gpointer
signal_event (gpointer event,
              GError **error)
{
  event_signal (event);
  return event;
}

gpointer
pass_gate (gpointer gate,
           GError **error)
{
  event_signal (&((Gate *) gate)->entered);
  event_wait (&((Gate *) gate)->open, 1);
  return gate;
}

gpointer
await_future (gpointer future,
              GError **error)
{
  return ferry_await (future, error);
}

gpointer
sleep_until_cancelled (gpointer event,
                       GError **error)
{
  if (event != NULL)
    event_signal (event);

  return ferry_await (ferry_sleep (NULL, FERRY_FOREVER), error);
}

/* It polls, so that a condition may be any state at all, such as a counter. */
void
iterate_briefly (void)
{
  if (!g_main_context_iteration (NULL, FALSE))
    g_usleep (100);
}

void
iterate_pending (void)
{
  /* Bounded, since a task that yields for ever is always pending. */
  for (guint i = 0; i < 100 && g_main_context_iteration (NULL, FALSE); i++)
    continue;
}

gpointer
iterate_for (FerryFuture *future,
             GError **error)
{
  iterate_until (ferry_future_is_done (future));
  return ferry_await (future, error);
}

typedef struct
{
  FerryFunc func;
  gpointer data;
  gpointer result;
  GError *error;
  Event returned;
} Call;

static gpointer
make_call (gpointer data)
{
  Call *call = data;

  call->result = call->func (call->data, &call->error);
  event_signal (&call->returned);
  return NULL;
}

gpointer
run_in (Place place,
        FerryHandle *handle,
        FerryFunc func,
        gpointer data,
        GError **error)
{
  Call call = { func, data };
  pthread_t thread;

  switch (place)
    {
    case IN_TASK:
      return iterate_for (ferry_spawn (handle, func, data, NULL, NULL), error);
    case IN_LOCAL_TASK:
      return iterate_for (ferry_spawn_local (handle, func, data, NULL, NULL), error);
    case IN_JOB:
      return iterate_for (ferry_spawn_blocking (handle, func, data, NULL, NULL), error);
    case IN_THREAD:
      assert_int_equal (pthread_create (&thread, NULL, make_call, &call), 0);
      iterate_until (call.returned.count > 0);
      pthread_join (thread, NULL);
      break;
    case IN_MAIN_LOOP:
      g_idle_add_once ((GSourceOnceFunc) make_call, &call);
      iterate_until (call.returned.count > 0);
      break;
    }

  if (call.error != NULL)
    g_propagate_error (error, call.error);

  return call.result;
}

void
fixture_assert_yields (FerryFuture *future,
                       gconstpointer value,
                       const char *file,
                       int line)
{
  g_autoptr (GError) error = NULL;
  gpointer result = iterate_for (future, &error);

  if (error == NULL && result == value)
    return;

  print_error ("expected %p, got %p (%s)\n", value, result, error != NULL ? error->message : "no error");
  _fail (file, line);
}

void
fixture_assert_fails (FerryFuture *future,
                      GQuark domain,
                      int code,
                      const char *name,
                      const char *file,
                      int line)
{
  g_autoptr (GError) error = NULL;
  gpointer result = iterate_for (future, &error);

  harness_assert_error (error, domain, code, name, file, line);
  assert_null (result);
}

static guint
count_entries (const char *path)
{
  g_autoptr (GDir) dir = g_dir_open (path, 0, NULL);
  guint count = 0;

  g_assert_nonnull (dir);
  while (g_dir_read_name (dir) != NULL)
    count++;

  return count;
}

guint
count_threads (void)
{
  return count_entries ("/proc/self/task");
}

guint
count_descriptors (void)
{
  /* One is the listing's own. */
  return count_entries ("/proc/self/fd") - 1;
}
