/* SPDX-License-Identifier: MIT */

#include "runtime/ferry-core-private.h"

#include <pthread.h>

#include "runtime/debug/ferry-debug-private.h"
#include "runtime/platform/ferry-process-private.h"
#include "runtime/scope/ferry-handle-private.h"
#include "runtime/task/ferry-scheduler-private.h"

void
ferry_config_init (FerryConfig *config)
{
  guint n_cpus = ferry_process_count_cpus ();

  *config = (FerryConfig){
    .n_workers = n_cpus,
    .task_stack_size = 256 * 1024,
    /* GTK alone needs over 512 KiB; this is what a main thread usually has. */
    .local_stack_size = 8 * 1024 * 1024,
    .max_threads = { [FERRY_POOL_BLOCKING] = 512, [FERRY_POOL_COMPUTE] = n_cpus },
    .keep_alive_ms = 10000,
    .thread_name = (char *) "ferry-pool",
  };
}

static void
on_root_closed (FerryWaiter *waiter)
{
  FerryCore *self = FERRY_CONTAINER_OF (waiter, FerryCore, root_closed);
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

FerryHandle *
ferry_core_new (const FerryConfig *config)
{
  FerryCore *self = g_new0 (FerryCore, 1);

  ferry_process_watch_forks ();

  self->config = *config;
  self->config.thread_name = g_strdup (config->thread_name);
  self->root = ferry_handle_new_root (self);
  self->threads = ferry_threads_new ();
  self->scheduler = ferry_scheduler_new (self);
  self->services = g_hash_table_new (NULL, NULL);
  for (int kind = 0; kind < FERRY_N_POOLS; kind++)
    self->pools[kind] = ferry_pool_new (self, kind);

  ferry_handle_observe_close (self->root, &self->root_closed, on_root_closed);
  ferry_debug_add_runtime (self->root);

  return self->root;
}

void
ferry_core_free (FerryCore *self)
{
  ferry_debug_remove_runtime (self->root);

  if (self->hook_data_free != NULL)
    self->hook_data_free (self->hook_data);

  for (int kind = 0; kind < FERRY_N_POOLS; kind++)
    ferry_pool_free (self->pools[kind]);
  ferry_scheduler_free (self->scheduler);
  ferry_threads_unref (self->threads);
  g_free (self->config.thread_name);
  g_free (self);
}

static FerryHandle *default_handle;

static void
make_default_runtime (void)
{
  FerryConfig config;

  ferry_config_init (&config);
  default_handle = ferry_core_new (&config);
}

FerryHandle *
ferry_core_get_default_handle (void)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;

  pthread_once (&once, make_default_runtime);
  return default_handle;
}

gpointer
ferry_core_get_service (FerryCore *self,
                        const FerryServiceClass *klass,
                        GError **error)
{
  gpointer service = NULL;

  if (ferry_process_is_forked ())
    {
      g_propagate_error (error, ferry_error_new_forked ());
      return NULL;
    }

  ferry_lock (&self->services_lock);
  if (self->services == NULL)
    g_propagate_error (error, ferry_handle_new_closed_error (self->root));
  else if ((service = g_hash_table_lookup (self->services, klass)) == NULL && (service = klass->start (self, error)) != NULL)
    g_hash_table_insert (self->services, (gpointer) klass, service);
  ferry_unlock (&self->services_lock);

  return service;
}
