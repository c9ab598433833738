/* SPDX-License-Identifier: MIT */

#include "runtime/exec/ferry-scheduler-private.h"

#include <pthread.h>

/* Root handles, for ferry-gdb.py. Their bits are inverted, or a leak checker would take them to be in use. */
static GSList *ferry_hidden_roots;
static FerryLock roots_lock;

#define HIDE(pointer) GSIZE_TO_POINTER (~GPOINTER_TO_SIZE (pointer))

void
ferry_config_init (FerryConfig *config)
{
  guint n_cpus = ferry_process_count_cpus ();

  *config = (FerryConfig){
    .n_workers = n_cpus,
    /* What a thread usually has, so that code behaves in a task as in a job. It is only address space, which 32 bits lack. */
    .task_stack_size = GLIB_SIZEOF_VOID_P == 8 ? 8 * 1024 * 1024 : 256 * 1024,
    /* GTK alone needs over 512 KiB. */
    .local_stack_size = 8 * 1024 * 1024,
    .max_threads = { [FERRY_POOL_BLOCKING] = 512, [FERRY_POOL_COMPUTE] = n_cpus },
    .keep_alive_ms = 10000,
    .thread_name = (char *) "ferry-pool",
  };
}

static void
on_root_closed (FerryWaiter *waiter)
{
  FerryExecutor *self = FERRY_CONTAINER_OF (waiter, FerryExecutor, root_closed);
  g_autoptr (GHashTable) services = NULL;
  GHashTableIter iter;
  gpointer klass;
  gpointer service;

  ferry_lock (&self->services_lock);
  services = g_steal_pointer (&self->services);
  ferry_unlock (&self->services_lock);

  g_hash_table_iter_init (&iter, services);
  while (g_hash_table_iter_next (&iter, &klass, &service))
    ((const FerryServiceClass *) klass)->stop (service);

  for (int kind = 0; kind < FERRY_N_POOLS; kind++)
    ferry_pool_stop (self->pools[kind]);
  ferry_scheduler_stop (self->scheduler);
}

static void
executor_free (FerryExecutor *self)
{
  ferry_lock (&roots_lock);
  ferry_hidden_roots = g_slist_remove (ferry_hidden_roots, HIDE (self->root));
  ferry_unlock (&roots_lock);

  if (self->hook_data_free != NULL)
    ferry_hand_off (NULL, self->hook_data_free, self->hook_data);

  for (int kind = 0; kind < FERRY_N_POOLS; kind++)
    g_free (self->pools[kind]);
  ferry_scheduler_free (self->scheduler);
  ferry_threads_unref (self->threads);
  g_free (self->config.thread_name);
  g_free (self);
}

static void
init_process (void)
{
  static const FerryExecutorFuncs funcs = {
    .park = ferry_task_park,
    .yield = ferry_task_yield,
    .set_waiting = ferry_job_set_waiting,
    .stop_searching = ferry_pool_stop_searching,
    .ref_own_loop = ferry_worker_ref_own,
    .drive = ferry_worker_drive,
    .hand_off = ferry_job_hand_off,
    .trim_later = ferry_scheduler_trim_later,
    .get_timers = ferry_handle_get_timers,
    .get_time = ferry_handle_get_clock,
    .free = executor_free,
  };

  ferry_executor_funcs = &funcs;
  ferry_debug_init ();
}

FerryHandle *
ferry_executor_new (const FerryConfig *config)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  FerryExecutor *self = g_new0 (FerryExecutor, 1);

  pthread_once (&once, init_process);

  self->config = *config;
  self->config.thread_name = g_strdup (config->thread_name);
  self->root = ferry_handle_new_root (self);
  self->threads = ferry_threads_new ();
  self->scheduler = ferry_scheduler_new (self);
  self->services = g_hash_table_new (NULL, NULL);
  for (int kind = 0; kind < FERRY_N_POOLS; kind++)
    self->pools[kind] = ferry_pool_new (self, kind);

  ferry_handle_observe_close (self->root, &self->root_closed, on_root_closed);

  if (!ferry_process_is_forked ())
    {
      ferry_lock (&roots_lock);
      ferry_hidden_roots = g_slist_prepend (ferry_hidden_roots, HIDE (self->root));
      ferry_unlock (&roots_lock);
    }

  return self->root;
}

static FerryHandle *default_handle;

static void
make_default_runtime (void)
{
  FerryConfig config;

  ferry_config_init (&config);
  default_handle = ferry_executor_new (&config);
  ferry_threads_detach (default_handle->executor->threads);
}

FerryHandle *
ferry_executor_get_default_handle (void)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;

  pthread_once (&once, make_default_runtime);
  return default_handle;
}

/**
 * ferry_handle_get_current:
 *
 * Gets what a `NULL` handle means here: the scope of the task, job, hook or
 * delivery that is running, and elsewhere the default runtime, which the whole
 * process shares. That starts its threads when it is first given work.
 *
 * Any thread may call it.
 *
 * Returns: (transfer none): the handle
 * Since: 0.1
 */
FerryHandle *
ferry_handle_get_current (void)
{
  FerryHandle *scope = ferry_get_running_scope ();

  return scope != NULL ? scope : ferry_executor_get_default_handle ();
}

FerryFuture *
ferry_work_spawn (const FerryFutureClass *klass,
                  FerryHandle *handle,
                  FerryFunc func,
                  gpointer data,
                  GDestroyNotify data_free,
                  GDestroyNotify result_free)
{
  FerryFuture *work = ferry_work_new (klass, ferry_handle_resolve (handle), func, data, data_free, result_free);

  if (ferry_work_enter (work))
    klass->submit (work);

  return work;
}

gboolean
ferry_handle_start_thread (FerryHandle *scope,
                           const char *name,
                           GDestroyNotify func,
                           gpointer data,
                           GError **error)
{
  return ferry_threads_start (ferry_handle_get_executor (scope)->threads, FERRY_THREAD_PLAIN, name, 0, func, data, error);
}

gpointer
ferry_handle_get_service (FerryHandle *scope,
                          const FerryServiceClass *klass,
                          GError **error)
{
  FerryExecutor *self = ferry_handle_get_executor (scope);
  gpointer service = NULL;

  if (!ferry_process_check (error))
    return NULL;

  ferry_lock (&self->services_lock);
  if (self->services == NULL)
    g_propagate_error (error, ferry_handle_new_closed_error (self->root));
  else if ((service = g_hash_table_lookup (self->services, klass)) == NULL && (service = klass->start (self->root, error)) != NULL)
    g_hash_table_insert (self->services, (gpointer) klass, service);
  ferry_unlock (&self->services_lock);

  return service;
}
