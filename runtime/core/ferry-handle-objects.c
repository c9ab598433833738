/* SPDX-License-Identifier: MIT */

/* Objects that a scope carries for its descendants. */

#include "runtime/core/ferry-core-struct.h"

/* Made on first use, and freed with its scope. */
struct _FerryHandleObjects
{
  FerryWaiter waiter;
  FerryHandle *scope;
  GHashTable *table; /* under the scope's lock; NULL once that has closed */
};

static void
on_closed (FerryWaiter *waiter)
{
  FerryHandleObjects *self = FERRY_CONTAINER_OF (waiter, FerryHandleObjects, waiter);
  g_autoptr (FerryHandle) scope = self->scope;
  GHashTable *table;

  ferry_lock (&scope->lock);
  table = g_steal_pointer (&self->table);
  ferry_unlock (&scope->lock);

  g_hash_table_unref (table);
}

/* Under the lock. Returns NULL once the scope has closed. The scope is kept alive until then, as its objects may do anyway. */
static GHashTable *
ensure_table (FerryHandle *self)
{
  FerryHandleObjects *objects = atomic_load (&self->objects);

  if (atomic_load (&self->state) == FERRY_SCOPE_CLOSED)
    return NULL;

  if (objects == NULL)
    {
      objects = g_new0 (FerryHandleObjects, 1);
      objects->scope = ferry_handle_ref (self);
      objects->table = g_hash_table_new_full (NULL, NULL, NULL, g_object_unref);
      objects->waiter.func = on_closed;
      ferry_list_append (&self->close_waiters, &objects->waiter.link);
      atomic_store (&self->objects, objects);
    }

  return objects->table;
}

gpointer
ferry_handle_set_object (FerryHandle *self,
                         gconstpointer key,
                         gpointer object,
                         gboolean replace)
{
  gpointer previous = NULL;
  GHashTable *table;

  if (ferry_process_is_forked ())
    return NULL;

  ferry_lock (&self->lock);
  table = ensure_table (self);
  if (table != NULL && replace)
    g_hash_table_steal_extended (table, key, NULL, &previous);
  else if (table != NULL && (previous = g_hash_table_lookup (table, key)) != NULL)
    g_object_ref (previous);

  if (table != NULL && object != NULL && (replace || previous == NULL))
    g_hash_table_insert (table, (gpointer) key, g_object_ref (object));
  ferry_unlock (&self->lock);

  return previous;
}

gpointer
ferry_handle_dup_object (FerryHandle *self,
                         gconstpointer key)
{
  gpointer object = NULL;

  for (; self != NULL && object == NULL && !ferry_process_is_forked (); self = self->principal != NULL ? self->principal : self->parent)
    {
      FerryHandleObjects *objects = atomic_load (&self->objects);

      if (objects == NULL)
        continue;

      ferry_lock (&self->lock);
      if (objects->table != NULL && (object = g_hash_table_lookup (objects->table, key)) != NULL)
        g_object_ref (object);
      ferry_unlock (&self->lock);
    }

  return object;
}
