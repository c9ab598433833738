/* SPDX-License-Identifier: MIT */

#include "runtime/ferry-runtime.h"

#include "runtime/exec/ferry-scheduler-private.h"

#define MAX_WORKERS 1024
#define MIN_STACK_SIZE (32 * 1024)

/**
 * FerryRuntime:
 *
 * Workers, which run tasks, and pools of threads, which run jobs. Most programs
 * need none of their own: a `NULL` handle starts a default one.
 *
 * Releasing a runtime shuts it down in the background.
 *
 * Since: 0.1
 */
struct _FerryRuntime
{
  GObject parent_instance;
  FerryConfig config;
  FerryHandle *handle; /* the root; NULL until initialized */
};

typedef enum
{
  PROP_WORKERS = 1,
  PROP_MAX_BLOCKING_THREADS,
  PROP_MAX_COMPUTE_THREADS,
  PROP_KEEP_ALIVE_MS,
  PROP_THREAD_STACK_SIZE,
  PROP_TASK_STACK_SIZE,
  PROP_LOCAL_STACK_SIZE,
  PROP_THREAD_NAME,
  PROP_CURRENT_THREAD,
} FerryRuntimeProperty;

static void ferry_runtime_initable_init (GInitableIface *iface);

G_DEFINE_FINAL_TYPE_WITH_CODE (FerryRuntime, ferry_runtime, G_TYPE_OBJECT, G_IMPLEMENT_INTERFACE (G_TYPE_INITABLE, ferry_runtime_initable_init))

static guint *
get_number (FerryConfig *config,
            FerryRuntimeProperty property)
{
  guint *numbers[] = {
    [PROP_WORKERS] = &config->n_workers,
    [PROP_MAX_BLOCKING_THREADS] = &config->max_threads[FERRY_POOL_BLOCKING],
    [PROP_MAX_COMPUTE_THREADS] = &config->max_threads[FERRY_POOL_COMPUTE],
    [PROP_KEEP_ALIVE_MS] = &config->keep_alive_ms,
    [PROP_THREAD_STACK_SIZE] = &config->thread_stack_size,
    [PROP_TASK_STACK_SIZE] = &config->task_stack_size,
    [PROP_LOCAL_STACK_SIZE] = &config->local_stack_size,
  };

  return numbers[property];
}

static void
ferry_runtime_get_property (GObject *object,
                            guint property,
                            GValue *value,
                            GParamSpec *pspec)
{
  FerryRuntime *self = FERRY_RUNTIME (object);

  if (property == PROP_THREAD_NAME)
    g_value_set_string (value, self->config.thread_name);
  else if (property == PROP_CURRENT_THREAD)
    g_value_set_boolean (value, self->config.current_thread);
  else
    g_value_set_uint (value, *get_number (&self->config, property));
}

static void
ferry_runtime_set_property (GObject *object,
                            guint property,
                            const GValue *value,
                            GParamSpec *pspec)
{
  FerryRuntime *self = FERRY_RUNTIME (object);

  if (property == PROP_THREAD_NAME)
    self->config.thread_name = g_value_dup_string (value);
  else if (property == PROP_CURRENT_THREAD)
    self->config.current_thread = g_value_get_boolean (value);
  else
    *get_number (&self->config, property) = g_value_get_uint (value);
}

static gboolean
check_range (const char *property,
             guint value,
             guint least,
             guint most,
             GError **error)
{
  if (value >= least && value <= most)
    return TRUE;

  g_set_error (error, G_IO_ERROR, G_IO_ERROR_INVALID_ARGUMENT, "“%s” must be at %s %u, not %u",
               property, value < least ? "least" : "most", value < least ? least : most, value);
  return FALSE;
}

static gboolean
ferry_runtime_initialize (GInitable *initable,
                          GCancellable *cancellable,
                          GError **error)
{
  FerryRuntime *self = FERRY_RUNTIME (initable);
  FerryConfig *config = &self->config;

  if (!ferry_process_check (error))
    return FALSE;

  if (self->handle == NULL)
    {
      if (!check_range ("workers", config->n_workers, 1, MAX_WORKERS, error) ||
          !check_range ("max-blocking-threads", config->max_threads[FERRY_POOL_BLOCKING], 1, G_MAXUINT, error) ||
          !check_range ("max-compute-threads", config->max_threads[FERRY_POOL_COMPUTE], 1, G_MAXUINT, error) ||
          !check_range ("task-stack-size", config->task_stack_size, MIN_STACK_SIZE, G_MAXINT, error) ||
          !check_range ("local-stack-size", config->local_stack_size, MIN_STACK_SIZE, G_MAXINT, error))
        return FALSE;

      if (config->current_thread)
        config->n_workers = 1;
      if (config->thread_name == NULL)
        config->thread_name = g_strdup (G_PARAM_SPEC_STRING (g_object_class_find_property (G_OBJECT_GET_CLASS (self), "thread-name"))->default_value);

      self->handle = ferry_executor_new (config);
    }

  return ferry_scheduler_start (ferry_handle_get_executor (self->handle)->scheduler, error);
}

static void
ferry_runtime_initable_init (GInitableIface *iface)
{
  iface->init = ferry_runtime_initialize;
}

static void
ferry_runtime_dispose (GObject *object)
{
  FerryRuntime *self = FERRY_RUNTIME (object);

  if (self->handle != NULL)
    ferry_handle_begin_close (self->handle, FERRY_SCOPE_CANCELLED);

  G_OBJECT_CLASS (ferry_runtime_parent_class)->dispose (object);
}

static void
ferry_runtime_finalize (GObject *object)
{
  FerryRuntime *self = FERRY_RUNTIME (object);

  g_clear_pointer (&self->handle, ferry_handle_unref);
  g_free (self->config.thread_name);

  G_OBJECT_CLASS (ferry_runtime_parent_class)->finalize (object);
}

#define PROPERTY_FLAGS (G_PARAM_READWRITE | G_PARAM_CONSTRUCT_ONLY | G_PARAM_STATIC_STRINGS)

/* Any value is let through here, so that a bad one gives a GError rather than a warning. */
static void
install_number (GObjectClass *object_class,
                FerryRuntimeProperty property,
                const char *name,
                FerryConfig *defaults)
{
  g_object_class_install_property (object_class, property,
                                   g_param_spec_uint (name, NULL, NULL, 0, G_MAXUINT,
                                                      *get_number (defaults, property), PROPERTY_FLAGS));
}

static void
ferry_runtime_class_init (FerryRuntimeClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  FerryConfig defaults;

  object_class->get_property = ferry_runtime_get_property;
  object_class->set_property = ferry_runtime_set_property;
  object_class->dispose = ferry_runtime_dispose;
  object_class->finalize = ferry_runtime_finalize;

  ferry_config_init (&defaults);

  /**
   * FerryRuntime:workers:
   *
   * The number of threads that run tasks, from 1 to 1024. The default is one for
   * each CPU that the process may use.
   *
   * Since: 0.1
   */
  install_number (object_class, PROP_WORKERS, "workers", &defaults);

  /**
   * FerryRuntime:max-blocking-threads:
   *
   * The most threads that run blocking jobs at once. When all of them are in a
   * Ferry wait, a job that one of them spawned still gets a thread.
   *
   * Since: 0.1
   */
  install_number (object_class, PROP_MAX_BLOCKING_THREADS, "max-blocking-threads", &defaults);

  /**
   * FerryRuntime:max-compute-threads:
   *
   * The most threads that run compute jobs at once. The default is one for each CPU.
   *
   * Since: 0.1
   */
  install_number (object_class, PROP_MAX_COMPUTE_THREADS, "max-compute-threads", &defaults);

  /**
   * FerryRuntime:keep-alive-ms:
   *
   * How long a pool thread stays idle before it ends.
   *
   * Since: 0.1
   */
  install_number (object_class, PROP_KEEP_ALIVE_MS, "keep-alive-ms", &defaults);

  /**
   * FerryRuntime:thread-stack-size:
   *
   * The stack of a pool thread, in bytes, or 0 for the system's default.
   *
   * Since: 0.1
   */
  install_number (object_class, PROP_THREAD_STACK_SIZE, "thread-stack-size", &defaults);

  /**
   * FerryRuntime:task-stack-size:
   *
   * The stack of a task on a worker, in bytes; at least 32 KiB. Only the pages
   * that a task touches take memory.
   *
   * Since: 0.1
   */
  install_number (object_class, PROP_TASK_STACK_SIZE, "task-stack-size", &defaults);

  /**
   * FerryRuntime:local-stack-size:
   *
   * The stack of a local task, in bytes; at least 32 KiB.
   *
   * Since: 0.1
   */
  install_number (object_class, PROP_LOCAL_STACK_SIZE, "local-stack-size", &defaults);

  /**
   * FerryRuntime:thread-name:
   *
   * The name of pool threads. The kernel keeps 15 bytes of it.
   *
   * Since: 0.1
   */
  g_object_class_install_property (object_class, PROP_THREAD_NAME,
                                   g_param_spec_string ("thread-name", NULL, NULL, defaults.thread_name, PROPERTY_FLAGS));

  /**
   * FerryRuntime:current-thread:
   *
   * Whether tasks run on the thread that makes the runtime, while that is in a
   * blocking Ferry wait or iterates its thread-default main context. Jobs still
   * run on pool threads, and HTTP on a thread of its own.
   *
   * Since: 0.1
   */
  g_object_class_install_property (object_class, PROP_CURRENT_THREAD,
                                   g_param_spec_boolean ("current-thread", NULL, NULL, FALSE, PROPERTY_FLAGS));
}

static void
ferry_runtime_init (FerryRuntime *self)
{
}

/**
 * ferry_runtime_new: (skip)
 * @error: return location for an error
 * @first_property: (nullable): the name of the first property to set
 * @...: its value, further names and values, and `NULL`
 *
 * Makes a runtime and starts its workers, on any thread and in a task too.
 *
 * Returns: (transfer full): the runtime, or `NULL` with @error set
 * Since: 0.1
 */
FerryRuntime *
ferry_runtime_new (GError **error,
                   const char *first_property,
                   ...)
{
  GObject *runtime;
  va_list properties;

  va_start (properties, first_property);
  runtime = g_initable_new_valist (FERRY_TYPE_RUNTIME, first_property, properties, NULL, error);
  va_end (properties);

  return (FerryRuntime *) runtime;
}

#define IS_READY(self) (FERRY_IS_RUNTIME (self) && (self)->handle != NULL)

/**
 * ferry_runtime_get_handle:
 * @self: a runtime
 *
 * Gets the handle of the runtime's root scope, from any thread. That has no
 * home: deliveries and local tasks go to the caller's.
 *
 * Returns: (transfer none): the handle
 * Since: 0.1
 */
FerryHandle *
ferry_runtime_get_handle (FerryRuntime *self)
{
  g_return_val_if_fail (IS_READY (self), NULL);

  return self->handle;
}

/**
 * ferry_runtime_set_thread_hooks: (skip)
 * @self: a runtime
 * @on_start: (nullable): called on each pool thread before its first job
 * @on_stop: (nullable): called on each pool thread as it ends
 * @data: (transfer full): data for both
 * @data_free: (nullable): frees @data once the runtime and its handles have gone
 *
 * Sets functions to run on each pool thread. Call it once, before the runtime's
 * first job.
 *
 * Any one thread may do so.
 *
 * Since: 0.1
 */
void
ferry_runtime_set_thread_hooks (FerryRuntime *self,
                                FerryThreadFunc on_start,
                                FerryThreadFunc on_stop,
                                gpointer data,
                                GDestroyNotify data_free)
{
  FerryExecutor *executor;

  g_return_if_fail (IS_READY (self));
  executor = ferry_handle_get_executor (self->handle);
  g_return_if_fail (executor->hook_data_free == NULL);

  ferry_pin (on_start);
  ferry_pin (on_stop);
  ferry_pin (data_free);

  executor->on_thread_start = on_start;
  executor->on_thread_stop = on_stop;
  executor->hook_data = data;
  executor->hook_data_free = data_free;

  if (atomic_fetch_or (&executor->hook_state, FERRY_HOOKS_SET) & FERRY_HOOKS_USED)
    g_critical ("%s: hooks must be set before the runtime's first job", G_STRFUNC);
}

/**
 * ferry_runtime_shutdown:
 * @self: a runtime
 * @timeout_ms: how long to wait: `FERRY_FOREVER`, a limit, or 0 for not at all
 * @error: return location for an error
 *
 * Cancels all work, waits for it to return and joins every thread. Work that
 * comes later fails as cancelled. The calling thread runs any clean-up that has
 * to run on it: that of its own current-thread runtime, and at home.
 *
 * Past the time limit it fails with `G_IO_ERROR_TIMED_OUT`, naming what still
 * runs. That goes on safely, and the threads end after it.
 *
 * Unless @timeout_ms is 0, it fails without stopping anything in a task and in
 * the runtime's own work.
 *
 * It blocks the calling thread, and the caller's own cancellation does not end
 * the wait.
 *
 * Returns: whether all work ended in time
 * Since: 0.1
 */
gboolean
ferry_runtime_shutdown (FerryRuntime *self,
                        gint64 timeout_ms,
                        GError **error)
{
  gint64 deadline = ferry_deadline_after (g_get_monotonic_time (), timeout_ms);

  g_return_val_if_fail (IS_READY (self), FALSE);

  if (!ferry_handle_shutdown (self->handle, 0, timeout_ms, error))
    return FALSE;

  if (timeout_ms > 0 && !ferry_threads_join (ferry_handle_get_executor (self->handle)->threads, deadline))
    {
      g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "Shutdown timed out; a thread has yet to end");
      return FALSE;
    }

  return TRUE;
}

static FerryTimers *
get_clock (FerryRuntime *self)
{
  return ferry_handle_get_executor (self->handle)->scheduler->workers[0]->timers;
}

/**
 * ferry_runtime_pause_clock:
 * @self: a runtime
 * @error: return location for an error
 *
 * Stops the clock of a current-thread runtime, for tests; any other fails with
 * `G_IO_ERROR_NOT_SUPPORTED`. The clock then moves only by
 * [method@Ferry.Runtime.advance_clock], and jumps to the next timer whenever
 * nothing can run and no job is outstanding.
 *
 * The limits of blocking waits, of shutdowns and of HTTP stay in real time.
 *
 * Any thread may call it.
 *
 * Returns: whether the clock is paused
 * Since: 0.1
 */
gboolean
ferry_runtime_pause_clock (FerryRuntime *self,
                           GError **error)
{
  g_return_val_if_fail (IS_READY (self), FALSE);

  if (!self->config.current_thread)
    {
      g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED, "Only a current-thread runtime can pause its clock");
      return FALSE;
    }

  ferry_timers_set_paused (get_clock (self), TRUE);
  return TRUE;
}

/**
 * ferry_runtime_advance_clock:
 * @self: a runtime whose clock is paused
 * @ms: how far to move it
 *
 * Moves the clock on by exactly @ms, from any thread. The timers that fall due
 * fire when the runtime next runs.
 *
 * Since: 0.1
 */
void
ferry_runtime_advance_clock (FerryRuntime *self,
                             gint64 ms)
{
  g_return_if_fail (IS_READY (self));
  g_return_if_fail (ferry_timers_is_paused (get_clock (self)));

  ferry_timers_advance_to (get_clock (self), ferry_deadline_after (ferry_timers_now (get_clock (self)), ms));
}

/**
 * ferry_runtime_resume_clock:
 * @self: a runtime
 *
 * Lets a paused clock run on from where it stands. Any thread may call it.
 *
 * Since: 0.1
 */
void
ferry_runtime_resume_clock (FerryRuntime *self)
{
  g_return_if_fail (IS_READY (self));

  ferry_timers_set_paused (get_clock (self), FALSE);
}
