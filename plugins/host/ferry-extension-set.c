/* SPDX-License-Identifier: MIT */

#include "plugins/ferry-extension-set.h"

#include "plugins/host/ferry-plugin-host-private.h"
#include "runtime/scope/ferry-scope.h"

typedef struct
{
  FerryInstance *instance; /* (owned) and held, so that its unload waits until the member has gone */
  FerryScope *scope;       /* (owned) */
  GObject *extension;      /* (owned) */
  gboolean is_announced;   /* extension-added has been emitted */
} Member;

/**
 * FerryExtensionSet:
 *
 * Holds one instance of each loaded plugin's implementation of an interface, for one window or
 * document. It is a `GListModel` of those extensions, and follows loads, unloads and reloads.
 *
 * An extension's scope, which [func@Ferry.Handle.for_object] gives, lies inside its plugin's and
 * closes when the extension leaves the set, whoever still has a reference to it.
 *
 * The set holds the objects among its construct properties weakly. Disposing of one of those,
 * or of the set, empties it for good. It does not keep its host.
 *
 * A set belongs to its host's thread.
 *
 * Since: 0.2
 */
struct _FerryExtensionSet
{
  GObject parent_instance;

  FerryInstance *root; /* (owned) */
  GType interface_type;
  FerryConstructProperties *properties;
  gboolean has_ended;
  gboolean is_constructing;        /* an extension; the next one waits for that, since it may depend on it */
  gboolean is_behind;              /* one has been put off so */
  FerryExtensionObserver observer; /* is listed with the root until the set has ended */

  /* Any signal handler or constructor may load, unload or end the set, so nothing here is trusted across one. */
  GPtrArray *members; /* (element-type Member) the list model, oldest first */
  GPtrArray *leaving; /* (element-type Member) those whose removal is being announced */
};

static guint added_signal;
static guint removed_signal;

static void list_model_init (GListModelInterface *iface);

G_DEFINE_FINAL_TYPE_WITH_CODE (FerryExtensionSet, ferry_extension_set, G_TYPE_OBJECT, G_IMPLEMENT_INTERFACE (G_TYPE_LIST_MODEL, list_model_init))

static GType
get_item_type (GListModel *model)
{
  return FERRY_EXTENSION_SET (model)->interface_type;
}

static guint
get_n_items (GListModel *model)
{
  return FERRY_EXTENSION_SET (model)->members->len;
}

static gpointer
get_item (GListModel *model,
          guint position)
{
  GPtrArray *members = FERRY_EXTENSION_SET (model)->members;

  return position < members->len ? g_object_ref (((Member *) members->pdata[position])->extension) : NULL;
}

static void
list_model_init (GListModelInterface *iface)
{
  iface->get_item_type = get_item_type;
  iface->get_n_items = get_n_items;
  iface->get_item = get_item;
}

static FerryPlugin *
get_plugin (FerryInstance *instance)
{
  return ferry_instance_get_endpoint (instance)->attribution.plugin;
}

/* @key is a member's extension, its instance or its plugin. */
static Member *
find_member (GPtrArray *members,
             gpointer key)
{
  for (guint i = 0; i < members->len; i++)
    {
      Member *member = members->pdata[i];

      if (key == member->extension || key == member->instance || key == get_plugin (member->instance))
        return member;
    }

  return NULL;
}

static void
close_scope (Member *member)
{
  ferry_handle_begin_close (ferry_scope_get_handle (member->scope), FERRY_SCOPE_CANCELLED);

  /* It is the same scope, unless a thread of the plugin's own asked for one while the extension was being made. */
  if (member->extension != NULL)
    ferry_handle_begin_close (ferry_handle_for_object (member->extension), FERRY_SCOPE_CANCELLED);
}

static void
member_free (Member *member)
{
  FerryFrame frame;

  ferry_frame_enter (&frame, ferry_instance_get_endpoint (member->instance)->scope);
  g_clear_object (&member->extension);
  ferry_frame_leave (&frame);

  g_object_unref (member->scope);
  ferry_instance_release (member->instance);
  g_free (member);
}

static void
remove_member (FerryExtensionSet *self,
               Member *member)
{
  FerryHostLink *link = ferry_instance_get_link (self->root);
  guint position = 0;

  link->n_removals++;
  g_ptr_array_find (self->members, member, &position);
  g_ptr_array_add (self->leaving, g_ptr_array_steal_index (self->members, position));
  g_list_model_items_changed (G_LIST_MODEL (self), position, 1, 0);

  close_scope (member);
  if (member->is_announced)
    g_signal_emit (self, removed_signal, 0, get_plugin (member->instance), member->extension);

  g_ptr_array_remove (self->leaving, member);
  member_free (member);
  link->n_removals--;
}

static void
announce (FerryExtensionSet *self,
          Member *member)
{
  g_autoptr (GObject) extension = g_object_ref (member->extension);

  g_ptr_array_add (self->members, member);
  g_list_model_items_changed (G_LIST_MODEL (self), self->members->len - 1, 0, 1);

  member = find_member (self->members, extension);
  if (member != NULL)
    {
      member->is_announced = TRUE;
      g_signal_emit (self, added_signal, 0, get_plugin (member->instance), extension);
    }
}

static gboolean
wants (FerryExtensionSet *self,
       FerryInstance *instance)
{
  return !self->has_ended && find_member (self->members, instance) == NULL;
}

static void
add_member (FerryExtensionSet *self,
            FerryInstance *instance)
{
  GType type = ferry_instance_find_extension (instance, self->interface_type);
  Member *member;

  if (type == G_TYPE_INVALID || !wants (self, instance) || !ferry_instance_hold (instance))
    return;

  /* The extension of the code that was reloaded goes first. */
  member = find_member (self->members, get_plugin (instance));
  if (member != NULL)
    remove_member (self, member);

  member = g_new0 (Member, 1);
  member->instance = instance;
  member->scope = ferry_scope_new (ferry_instance_get_endpoint (instance)->scope);
  self->is_constructing = TRUE;
  if (wants (self, instance))
    member->extension = ferry_construct_properties_instantiate (self->properties, type, get_plugin (instance), member->scope);
  self->is_constructing = FALSE;

  if (member->extension != NULL && wants (self, instance) && ferry_instance_is_serving (instance))
    {
      announce (self, member);
      return;
    }

  close_scope (member);
  member_free (member);
}

/* Adds what is missing, each extension after those of the plugins that its own depends on. */
static void
catch_up (FerryExtensionSet *self)
{
  do
    {
      g_autoptr (GPtrArray) instances = ferry_instance_list_with_dependents (self->root);

      self->is_behind = FALSE;
      for (guint i = instances->len; i > 0; i--)
        add_member (self, instances->pdata[i - 1]);
    }
  while (self->is_behind);
}

static void
follow_load (FerryExtensionSet *self,
             FerryInstance *instance)
{
  /* A handler may load a dependent before this set has heard of its dependency. */
  self->is_behind |= self->is_constructing || ferry_plugin_get_dependencies (get_plugin (instance))[0] != NULL;

  if (!self->is_behind)
    add_member (self, instance);
  if (self->is_behind && !self->is_constructing)
    catch_up (self);
}

static void
on_instance_changed (GObject *object,
                     FerryInstance *instance,
                     gboolean is_serving)
{
  FerryExtensionSet *self = g_object_ref (FERRY_EXTENSION_SET (object));
  GPtrArray *objects = ferry_construct_properties_ref_objects (self->properties);
  Member *member = find_member (self->members, instance);

  if (is_serving)
    follow_load (self, instance);
  else if (member != NULL)
    remove_member (self, member);

  /* In this order, a window that a handler has closed has the set's last reference as it is disposed. */
  g_object_unref (self);
  g_ptr_array_unref (objects);
}

typedef struct
{
  FerryRunnable runnable;
  FerryExtensionSet *set;
} Ending;

static gboolean end (FerryExtensionSet *self);

static void
run_ending (FerryRunnable *runnable)
{
  g_autofree Ending *ending = (Ending *) runnable;

  end (ending->set);
  g_object_unref (ending->set);
}

/* Empties the set for good. A garbage collector or a job may drop a last reference on any thread:
 * there this returns FALSE, and the host's loop does it later. */
static gboolean
end (FerryExtensionSet *self)
{
  FerryHostLink *link = self->root != NULL ? ferry_instance_get_link (self->root) : NULL;

  if (link == NULL || !ferry_process_check (NULL))
    return TRUE;

  if (link->thread != g_thread_self ())
    {
      ferry_loop_post (ferry_home_get_loop (ferry_handle_get_home (link->scope)),
                       g_memdup2 (&(Ending){ { .run = run_ending }, g_object_ref (self) }, sizeof (Ending)));
      return FALSE;
    }

  self->has_ended = TRUE;
  while (self->members->len > 0)
    remove_member (self, self->members->pdata[self->members->len - 1]);
  link->extension_observers = g_slist_remove (link->extension_observers, &self->observer);

  return TRUE;
}

static void
on_property_disposed (gpointer self)
{
  end (self);
}

static void
ferry_extension_set_dispose (GObject *object)
{
  /* The parent's function disconnects the handlers of extension-removed. */
  if (end (FERRY_EXTENSION_SET (object)))
    G_OBJECT_CLASS (ferry_extension_set_parent_class)->dispose (object);
}

static void
ferry_extension_set_finalize (GObject *object)
{
  FerryExtensionSet *self = FERRY_EXTENSION_SET (object);

  g_clear_pointer (&self->properties, ferry_construct_properties_free);
  g_clear_pointer (&self->root, ferry_instance_unref);
  g_ptr_array_unref (self->members);
  g_ptr_array_unref (self->leaving);

  G_OBJECT_CLASS (ferry_extension_set_parent_class)->finalize (object);
}

static void
ferry_extension_set_class_init (FerryExtensionSetClass *klass)
{
  G_OBJECT_CLASS (klass)->dispose = ferry_extension_set_dispose;
  G_OBJECT_CLASS (klass)->finalize = ferry_extension_set_finalize;

  /**
   * FerryExtensionSet::extension-added:
   * @self: the set
   * @plugin: the plugin that has been loaded or reloaded
   * @extension: its new extension, which is in the list by now
   *
   * Emitted on the host's thread, outside any task. It is not emitted for the extensions
   * with which the set was made.
   *
   * Since: 0.2
   */
  added_signal = g_signal_new ("extension-added", FERRY_TYPE_EXTENSION_SET, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                               G_TYPE_NONE, 2, FERRY_TYPE_PLUGIN, G_TYPE_OBJECT);

  /**
   * FerryExtensionSet::extension-removed:
   * @self: the set
   * @plugin: the extension's plugin
   * @extension: the extension, which has left the list and whose scope has begun to close
   *
   * Emitted on the host's thread. For an unload or a reload that is outside any task, and before the
   * plugin's `deactivate` hook runs. If the set or one of its objects is disposed, it is there and then.
   *
   * Since: 0.2
   */
  removed_signal = g_signal_new ("extension-removed", FERRY_TYPE_EXTENSION_SET, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                 G_TYPE_NONE, 2, FERRY_TYPE_PLUGIN, G_TYPE_OBJECT);
}

static void
ferry_extension_set_init (FerryExtensionSet *self)
{
  self->interface_type = G_TYPE_OBJECT;
  self->observer = (FerryExtensionObserver){ G_OBJECT (self), on_instance_changed };
  self->members = g_ptr_array_new ();
  self->leaving = g_ptr_array_new ();
}

static FerryExtensionSet *
make_set (GType interface_type)
{
  FerryExtensionSet *self = g_object_new (FERRY_TYPE_EXTENSION_SET, NULL);

  self->interface_type = interface_type;
  self->properties = ferry_construct_properties_new (interface_type, self, on_property_disposed);

  return self;
}

static FerryExtensionSet *
fill (FerryExtensionSet *self,
      FerryPluginHost *host)
{
  FerryHostLink *link;

  self->root = ferry_instance_ref (ferry_plugin_host_get_root (host));
  link = ferry_instance_get_link (self->root);
  link->extension_observers = g_slist_append (link->extension_observers, &self->observer);
  catch_up (self);

  return self;
}

/**
 * ferry_extension_set_new: (skip)
 * @host: a plugin host
 * @interface_type: an interface, or a class that extensions derive from
 * @first_property: (nullable): the name of a property of @interface_type or of its prerequisites
 * @...: its value, then more names and values, and `NULL`
 *
 * Makes a set whose extensions are made with these properties. It has those of the loaded
 * plugins already, each after those of the plugins that it depends on.
 *
 * Call it on the host's thread.
 *
 * Returns: (transfer full) (nullable): the set; or `NULL`, after a critical that names the
 *   property, if one is unknown or its value does not fit
 * Since: 0.2
 */
FerryExtensionSet *
ferry_extension_set_new (FerryPluginHost *host,
                         GType interface_type,
                         const char *first_property,
                         ...)
{
  g_autoptr (FerryExtensionSet) self = NULL;
  g_autoptr (GError) error = NULL;
  gboolean added;
  va_list args;

  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (host), NULL);
  g_return_val_if_fail (G_TYPE_IS_INTERFACE (interface_type) || G_TYPE_IS_OBJECT (interface_type), NULL);

  self = make_set (interface_type);
  va_start (args, first_property);
  added = ferry_construct_properties_add_valist (self->properties, first_property, args, &error);
  va_end (args);

  if (added)
    return fill (g_steal_pointer (&self), host);

  g_critical ("%s", error->message);

  return NULL;
}

/**
 * ferry_extension_set_new_with_properties: (constructor)
 * @host: a plugin host
 * @interface_type: an interface, or a class that extensions derive from
 * @n_properties: how many properties there are
 * @names: (array length=n_properties): the names of properties of @interface_type or of its prerequisites
 * @values: (array length=n_properties): their values
 * @error: return location for an error
 *
 * Makes a set as `ferry_extension_set_new()` does, on the host's thread. If a property is unknown
 * or its value does not fit, it fails with `FERRY_PLUGIN_ERROR_BAD_EXTENSION`.
 *
 * Returns: (transfer full): the set, or `NULL` with @error set
 * Since: 0.2
 */
FerryExtensionSet *
ferry_extension_set_new_with_properties (FerryPluginHost *host,
                                         GType interface_type,
                                         guint n_properties,
                                         const char **names,
                                         const GValue *values,
                                         GError **error)
{
  g_autoptr (FerryExtensionSet) self = NULL;

  g_return_val_if_fail (FERRY_IS_PLUGIN_HOST (host), NULL);
  g_return_val_if_fail (G_TYPE_IS_INTERFACE (interface_type) || G_TYPE_IS_OBJECT (interface_type), NULL);
  g_return_val_if_fail (n_properties == 0 || (names != NULL && values != NULL), NULL);
  g_return_val_if_fail (error == NULL || *error == NULL, NULL);

  self = make_set (interface_type);
  for (guint i = 0; i < n_properties; i++)
    if (!ferry_construct_properties_add (self->properties, names[i], &values[i], error))
      return NULL;

  return fill (g_steal_pointer (&self), host);
}

/**
 * ferry_extension_set_get_plugin:
 * @self: an extension set
 * @extension: (type GObject.Object): one of its extensions, or one whose removal it is announcing
 *
 * Gets the plugin that an extension comes from. Call it on the host's thread.
 *
 * Returns: (transfer none) (nullable): the plugin, or `NULL` if the set has no such extension
 * Since: 0.2
 */
FerryPlugin *
ferry_extension_set_get_plugin (FerryExtensionSet *self,
                                gpointer extension)
{
  Member *member;

  g_return_val_if_fail (FERRY_IS_EXTENSION_SET (self), NULL);

  member = find_member (self->members, extension);
  if (member == NULL)
    member = find_member (self->leaving, extension);

  return member != NULL && member->extension == extension ? get_plugin (member->instance) : NULL;
}

/**
 * ferry_extension_set_get_extension:
 * @self: an extension set
 * @plugin: a plugin
 *
 * Gets the extension that comes from @plugin. Call it on the host's thread.
 *
 * Returns: (type GObject.Object) (transfer none) (nullable): the extension, or `NULL` if the set has none of @plugin's
 * Since: 0.2
 */
gpointer
ferry_extension_set_get_extension (FerryExtensionSet *self,
                                   FerryPlugin *plugin)
{
  Member *member;

  g_return_val_if_fail (FERRY_IS_EXTENSION_SET (self), NULL);
  g_return_val_if_fail (FERRY_IS_PLUGIN (plugin), NULL);

  member = find_member (self->members, plugin);

  return member != NULL ? member->extension : NULL;
}
