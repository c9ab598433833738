/* SPDX-License-Identifier: MIT */

/* Scopes that belong to an object and to a plugin at once. */

#include "plugins/instance/ferry-plugin-private.h"

/* An object's qdata. */
typedef struct
{
  FerryLock lock;     /* guards the rest */
  GHashTable *scopes; /* from a FerryInstance to the object's scope inside its own; both are owned */
  gboolean is_disposed;
} ObjectScopes;

static GHashTable *
new_table (void)
{
  return g_hash_table_new_full (NULL, NULL, (GDestroyNotify) ferry_instance_unref, (GDestroyNotify) ferry_handle_unref);
}

static void
object_scopes_free (gpointer data)
{
  ObjectScopes *self = data;

  g_hash_table_unref (self->scopes);
  g_free (self);
}

static void
on_object_disposed (gpointer data,
                    GObject *object)
{
  ObjectScopes *self = data;
  g_autolist (FerryHandle) scopes = NULL;

  ferry_lock (&self->lock);
  self->is_disposed = TRUE;
  scopes = g_hash_table_get_values (self->scopes);
  g_list_foreach (scopes, (GFunc) ferry_handle_ref, NULL);
  ferry_unlock (&self->lock);

  for (GList *link = scopes; link != NULL; link = link->next)
    ferry_handle_begin_close (link->data, FERRY_SCOPE_CANCELLED);
}

static ObjectScopes *
ensure_object_scopes (GObject *object)
{
  GQuark key = g_quark_from_static_string ("ferry-plugin-scopes");
  ObjectScopes *self;

  while ((self = g_object_get_qdata (object, key)) == NULL)
    {
      self = g_new0 (ObjectScopes, 1);
      self->scopes = new_table ();

      if (g_object_replace_qdata (object, key, NULL, self, object_scopes_free, NULL))
        g_object_weak_ref (object, on_object_disposed, self);
      else
        object_scopes_free (self);
    }

  return self;
}

static FerryHandle *
find_scope (ObjectScopes *self,
            FerryInstance *instance)
{
  gboolean is_disposed;
  FerryHandle *scope;

  ferry_lock (&self->lock);
  scope = g_hash_table_lookup (self->scopes, instance);
  is_disposed = self->is_disposed;
  ferry_unlock (&self->lock);

  /* It may have been added since, by a thread that has yet to come here. */
  if (scope != NULL && is_disposed)
    ferry_handle_begin_close (scope, FERRY_SCOPE_CANCELLED);

  return scope;
}

/* Adds @fresh, unless another thread was first, and drops the scopes of instances that have ended. */
static FerryHandle *
add_scope (ObjectScopes *self,
           FerryInstance *instance,
           FerryHandle *fresh)
{
  g_autoptr (GHashTable) dropped = new_table ();
  GHashTableIter iter;
  gpointer other;
  gpointer scope;

  ferry_lock (&self->lock);
  g_hash_table_iter_init (&iter, self->scopes);
  while (g_hash_table_iter_next (&iter, &other, &scope))
    if (other != instance && ferry_instance_has_ended (other))
      {
        g_hash_table_insert (dropped, other, scope);
        g_hash_table_iter_steal (&iter);
      }

  if (!g_hash_table_contains (self->scopes, instance))
    g_hash_table_insert (self->scopes, ferry_instance_ref (instance), ferry_handle_ref (fresh));
  ferry_unlock (&self->lock);

  return find_scope (self, instance);
}

/**
 * ferry_plugin_get_handle_for_object:
 * @self: a plugin
 * @object: (type GObject.Object): a window, or any other object
 *
 * Gets the handle of a scope that closes, with no grace, when @object is disposed
 * or the plugin is unloaded or reloaded, whichever comes first.
 *
 * A plugin uses this in place of [func@Ferry.Handle.for_object], whose scope
 * outlives the plugin. The scope lies inside the plugin's, so its home is the
 * host's loop. For a plugin that is not loaded, it is a closed one.
 *
 * Work in the scope must not hold a strong reference to @object, or that is
 * not disposed until the plugin is unloaded.
 *
 * Call it on the host's thread, or from a hook, task or job of the plugin's.
 *
 * Returns: (transfer none): the handle, which is valid until @object is finalized
 *   or the plugin has been unloaded
 * Since: 0.2
 */
FerryHandle *
ferry_plugin_get_handle_for_object (FerryPlugin *self,
                                    gpointer object)
{
  g_autoptr (FerryInstance) instance = NULL;
  g_autoptr (FerryHandle) fresh = NULL;
  ObjectScopes *scopes;
  FerryHandle *scope;

  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);
  g_return_val_if_fail (G_IS_OBJECT (object), NULL);

  instance = ferry_instance_set_find (ferry_plugin_get_instances (self), FERRY_INSTANCE_ROLE_OWN);
  if (instance == NULL)
    return ferry_instance_set_get_scope (ferry_plugin_get_instances (self));

  /* The plugin's own extension has such a scope already, which also closes when it leaves its set. */
  scope = ferry_object_find_scope (object);
  if (ferry_handle_contains (ferry_instance_get_endpoint (instance)->scope, scope))
    return scope;

  scopes = ensure_object_scopes (object);
  scope = find_scope (scopes, instance);
  if (scope != NULL)
    return scope;

  fresh = ferry_handle_new_child (ferry_instance_get_endpoint (instance)->scope, NULL);
  ferry_handle_set_name (fresh, G_OBJECT_TYPE_NAME (object));

  return add_scope (scopes, instance, fresh);
}
