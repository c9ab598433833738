/* SPDX-License-Identifier: MIT */

#include "plugins/instance/ferry-plugin-private.h"

/**
 * FerryPlugin:
 *
 * A plugin of a [class@Ferry.PluginHost], loaded or not. The object stays the same
 * when the plugin is switched off and on or is reloaded.
 *
 * Its hooks may be called from any thread. What describes it, and the notifications
 * of its properties, belong to the thread that made the host.
 *
 * Since: 0.1
 */
struct _FerryPlugin
{
  GObject parent_instance;

  FerryInstance *root; /* (owned) */
  FerryInstanceSet *instances;
  char *path;
  _Atomic (const char *) data_root;
  atomic_uint queue_limit;

  /* The host's thread only, though others may read @manifest under the lock */
  FerryManifest *manifest;
  FerryLock manifest_lock;
  GSList *lent_manifests; /* (owned) earlier ones, whose strings callers may still have */
  GError *error;
  gboolean notified_loaded;
  FerryTrust trust;
};

#define DEFAULT_QUEUE_LIMIT 16384

enum
{
  PROP_ID = 1,
  PROP_NAME,
  PROP_DESCRIPTION,
  PROP_VERSION,
  PROP_DEPENDENCIES,
  PROP_ICON_NAME,
  PROP_AUTHORS,
  PROP_COPYRIGHT,
  PROP_WEBSITE,
  PROP_HELP_URI,
  PROP_HIDDEN,
  PROP_BUILTIN,
  PROP_PATH,
  PROP_LOADED,
  PROP_ERROR,
  PROP_QUEUE_LIMIT,
  N_PROPS
};

static GParamSpec *properties[N_PROPS];

static void post_notification (FerryPlugin *self);

/* Where the manifest has each of the first properties. */
static const glong manifest_offsets[] = {
  [PROP_ID] = G_STRUCT_OFFSET (FerryManifest, id),
  [PROP_NAME] = G_STRUCT_OFFSET (FerryManifest, name),
  [PROP_DESCRIPTION] = G_STRUCT_OFFSET (FerryManifest, description),
  [PROP_VERSION] = G_STRUCT_OFFSET (FerryManifest, version),
  [PROP_DEPENDENCIES] = G_STRUCT_OFFSET (FerryManifest, dependencies),
  [PROP_ICON_NAME] = G_STRUCT_OFFSET (FerryManifest, icon_name),
  [PROP_AUTHORS] = G_STRUCT_OFFSET (FerryManifest, authors),
  [PROP_COPYRIGHT] = G_STRUCT_OFFSET (FerryManifest, copyright),
  [PROP_WEBSITE] = G_STRUCT_OFFSET (FerryManifest, website),
  [PROP_HELP_URI] = G_STRUCT_OFFSET (FerryManifest, help_uri),
  [PROP_HIDDEN] = G_STRUCT_OFFSET (FerryManifest, hidden),
  [PROP_BUILTIN] = G_STRUCT_OFFSET (FerryManifest, builtin),
};

G_DEFINE_FINAL_TYPE (FerryPlugin, ferry_plugin, G_TYPE_OBJECT)

static void
ferry_plugin_get_property (GObject *object,
                           guint prop_id,
                           GValue *value,
                           GParamSpec *pspec)
{
  FerryPlugin *self = FERRY_PLUGIN (object);

  switch (prop_id)
    {
    case PROP_PATH:
      g_value_set_string (value, self->path);
      break;
    case PROP_LOADED:
      g_value_set_boolean (value, ferry_plugin_get_loaded (self));
      break;
    case PROP_ERROR:
      g_value_set_boxed (value, self->error);
      break;
    case PROP_QUEUE_LIMIT:
      g_value_set_uint (value, ferry_plugin_get_queue_limit (self));
      break;
    default:
      if (pspec->value_type == G_TYPE_BOOLEAN)
        g_value_set_boolean (value, G_STRUCT_MEMBER (gboolean, self->manifest, manifest_offsets[prop_id]));
      else if (pspec->value_type == G_TYPE_STRING)
        g_value_set_string (value, G_STRUCT_MEMBER (char *, self->manifest, manifest_offsets[prop_id]));
      else
        g_value_set_boxed (value, G_STRUCT_MEMBER (char **, self->manifest, manifest_offsets[prop_id]));
    }
}

static void
ferry_plugin_set_property (GObject *object,
                           guint prop_id,
                           const GValue *value,
                           GParamSpec *pspec)
{
  if (prop_id == PROP_QUEUE_LIMIT)
    ferry_plugin_set_queue_limit (FERRY_PLUGIN (object), g_value_get_uint (value));
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, prop_id, pspec);
}

static void
ferry_plugin_finalize (GObject *object)
{
  FerryPlugin *self = FERRY_PLUGIN (object);

  g_clear_pointer (&self->instances, ferry_instance_set_free);
  g_clear_pointer (&self->root, ferry_instance_unref);
  g_clear_error (&self->error);
  ferry_manifest_unref (self->manifest);
  g_clear_slist (&self->lent_manifests, (GDestroyNotify) ferry_manifest_unref);
  g_strfreev (self->trust.grant);
  g_free (self->path);

  G_OBJECT_CLASS (ferry_plugin_parent_class)->finalize (object);
}

static void
ferry_plugin_class_init (FerryPluginClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GParamFlags read_only = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;

  object_class->get_property = ferry_plugin_get_property;
  object_class->set_property = ferry_plugin_set_property;
  object_class->finalize = ferry_plugin_finalize;

  /**
   * FerryPlugin:id:
   *
   * The manifest's `Module`, or else the file's name without `lib` and its suffix.
   *
   * Since: 0.1
   */
  properties[PROP_ID] = g_param_spec_string ("id", NULL, NULL, NULL, read_only);

  /**
   * FerryPlugin:name:
   *
   * The manifest's `Name` in the user's language, or else the id.
   *
   * Since: 0.1
   */
  properties[PROP_NAME] = g_param_spec_string ("name", NULL, NULL, NULL, read_only);

  /**
   * FerryPlugin:description:
   *
   * The manifest's `Description` in the user's language, if it has one.
   *
   * Since: 0.1
   */
  properties[PROP_DESCRIPTION] = g_param_spec_string ("description", NULL, NULL, NULL, read_only);

  /**
   * FerryPlugin:version:
   *
   * The manifest's `Version`, if it has one.
   *
   * Since: 0.1
   */
  properties[PROP_VERSION] = g_param_spec_string ("version", NULL, NULL, NULL, read_only);

  /**
   * FerryPlugin:dependencies:
   *
   * The ids in the manifest's `Depends`.
   *
   * Since: 0.1
   */
  properties[PROP_DEPENDENCIES] = g_param_spec_boxed ("dependencies", NULL, NULL, G_TYPE_STRV, read_only);

  /**
   * FerryPlugin:icon-name:
   *
   * The manifest's `Icon`, if it has one.
   *
   * Since: 0.2
   */
  properties[PROP_ICON_NAME] = g_param_spec_string ("icon-name", NULL, NULL, NULL, read_only);

  /**
   * FerryPlugin:authors:
   *
   * The names in the manifest's `Authors`.
   *
   * Since: 0.2
   */
  properties[PROP_AUTHORS] = g_param_spec_boxed ("authors", NULL, NULL, G_TYPE_STRV, read_only);

  /**
   * FerryPlugin:copyright:
   *
   * The notices in the manifest's `Copyright`, one to a line, if it has any.
   *
   * Since: 0.2
   */
  properties[PROP_COPYRIGHT] = g_param_spec_string ("copyright", NULL, NULL, NULL, read_only);

  /**
   * FerryPlugin:website:
   *
   * The manifest's `Website`, if it has one.
   *
   * Since: 0.2
   */
  properties[PROP_WEBSITE] = g_param_spec_string ("website", NULL, NULL, NULL, read_only);

  /**
   * FerryPlugin:help-uri:
   *
   * The manifest's `Help-GNOME` or else its `Help`, if it has either.
   *
   * Since: 0.2
   */
  properties[PROP_HELP_URI] = g_param_spec_string ("help-uri", NULL, NULL, NULL, read_only);

  /**
   * FerryPlugin:hidden:
   *
   * The manifest's `Hidden`: a plugin manager should not show the plugin.
   *
   * Since: 0.2
   */
  properties[PROP_HIDDEN] = g_param_spec_boolean ("hidden", NULL, NULL, FALSE, read_only);

  /**
   * FerryPlugin:builtin:
   *
   * The manifest's `Builtin`: the plugin is a part of the program, and not for the user to switch off.
   *
   * Since: 0.2
   */
  properties[PROP_BUILTIN] = g_param_spec_boolean ("builtin", NULL, NULL, FALSE, read_only);

  /**
   * FerryPlugin:path:
   *
   * The absolute path of the manifest, or of the shared object if there is none.
   *
   * Since: 0.1
   */
  properties[PROP_PATH] = g_param_spec_string ("path", NULL, NULL, NULL, read_only);

  /**
   * FerryPlugin:loaded:
   *
   * Whether the plugin takes calls. It is false from the moment an unload begins.
   *
   * Since: 0.1
   */
  properties[PROP_LOADED] = g_param_spec_boolean ("loaded", NULL, NULL, FALSE, read_only);

  /**
   * FerryPlugin:error:
   *
   * What is wrong with the manifest, or why the last load or reload failed. For a plugin in a
   * process of its own it also tells why that process has died, until another has started.
   *
   * Since: 0.1
   */
  properties[PROP_ERROR] = g_param_spec_boxed ("error", NULL, NULL, G_TYPE_ERROR, read_only);

  /**
   * FerryPlugin:queue-limit:
   *
   * How many calls of the plugin's hooks may be unanswered at once, and also how many
   * of its calls to the host. One more fails with `G_IO_ERROR_WOULD_BLOCK`.
   *
   * Since: 0.1
   */
  properties[PROP_QUEUE_LIMIT] = g_param_spec_uint ("queue-limit", NULL, NULL, 1, G_MAXUINT, DEFAULT_QUEUE_LIMIT,
                                                    G_PARAM_READWRITE | G_PARAM_EXPLICIT_NOTIFY | G_PARAM_STATIC_STRINGS);

  g_object_class_install_properties (object_class, N_PROPS, properties);
}

static void
ferry_plugin_init (FerryPlugin *self)
{
  static FerryManifest *blank;

  if (g_once_init_enter (&blank))
    g_once_init_leave (&blank, ferry_manifest_new_for_name (""));

  self->manifest = g_atomic_rc_box_acquire (blank);
  self->queue_limit = DEFAULT_QUEUE_LIMIT;
}

static gboolean
differ_in (guint prop_id,
           FerryManifest *a,
           FerryManifest *b)
{
  GType type = properties[prop_id]->value_type;
  glong offset = manifest_offsets[prop_id];

  if (type == G_TYPE_BOOLEAN)
    return G_STRUCT_MEMBER (gboolean, a, offset) != G_STRUCT_MEMBER (gboolean, b, offset);
  if (type == G_TYPE_STRING)
    return g_strcmp0 (G_STRUCT_MEMBER (char *, a, offset), G_STRUCT_MEMBER (char *, b, offset)) != 0;

  return !g_strv_equal (G_STRUCT_MEMBER (const char *const *, a, offset), G_STRUCT_MEMBER (const char *const *, b, offset));
}

void
ferry_plugin_set_manifest (FerryPlugin *self,
                           FerryManifest *manifest)
{
  FerryManifest *old = self->manifest;
  guint changed = 0;

  for (guint i = PROP_ID; i < G_N_ELEMENTS (manifest_offsets); i++)
    changed |= (guint) differ_in (i, old, manifest) << i;

  if (changed == 0 && g_strcmp0 (old->text, manifest->text) == 0)
    {
      ferry_manifest_unref (manifest);
      return;
    }

  ferry_lock (&self->manifest_lock);
  self->manifest = manifest;
  ferry_unlock (&self->manifest_lock);

  /* Strings that callers have borrowed stay valid until there is a notification. */
  self->lent_manifests = g_slist_prepend (self->lent_manifests, old);

  for (guint i = PROP_ID; i < G_N_ELEMENTS (manifest_offsets); i++)
    if (changed & (1U << i))
      g_object_notify_by_pspec (G_OBJECT (self), properties[i]);

  if (changed != 0)
    g_clear_slist (&self->lent_manifests, (GDestroyNotify) ferry_manifest_unref);
}

FerryPlugin *
ferry_plugin_new (FerryInstance *root,
                  const char *path,
                  FerryManifest *manifest)
{
  static const FerryInstanceSetFuncs funcs = { ferry_plugin_notify_loaded, ferry_plugin_set_error, post_notification };
  FerryPlugin *self = g_object_new (FERRY_TYPE_PLUGIN, NULL);

  self->root = ferry_instance_ref (root);
  self->instances = ferry_instance_set_new (root, self, &funcs);
  self->path = g_strdup (path);
  ferry_manifest_unref (self->manifest);
  self->manifest = manifest != NULL ? manifest : ferry_manifest_new_for_name (path);

  return self;
}

FerryInstance *
ferry_plugin_get_root (FerryPlugin *self)
{
  return self->root;
}

FerryInstanceSet *
ferry_plugin_get_instances (FerryPlugin *self)
{
  return self->instances;
}

FerryTrust *
ferry_plugin_get_trust (FerryPlugin *self)
{
  return &self->trust;
}

FerryIsolation
ferry_plugin_choose_isolation (FerryPlugin *self)
{
  FerryHostLink *link = ferry_instance_get_link (self->root);
  FerryIsolation of_namesake = GPOINTER_TO_UINT (g_datalist_get_data (&link->isolations, ferry_plugin_get_id (self)));

  /* A rescan makes a new object for a manifest that has moved, or was missing for a moment. */
  return self->trust.has_isolation ? self->trust.isolation : MAX (link->isolation, of_namesake);
}

FerryManifest *
ferry_plugin_get_manifest (FerryPlugin *self)
{
  return self->manifest;
}

const char *
ferry_plugin_get_data_root (FerryPlugin *self)
{
  return self->data_root;
}

void
ferry_plugin_set_data_root (FerryPlugin *self,
                            const char *directory)
{
  self->data_root = g_intern_string (directory);
}

char *
ferry_plugin_dup_id (FerryPlugin *self)
{
  char *id;

  ferry_lock (&self->manifest_lock);
  id = g_strdup (self->manifest->id);
  ferry_unlock (&self->manifest_lock);

  return id;
}

GError *
ferry_plugin_new_not_loaded_error (FerryPlugin *self)
{
  g_autofree char *id = ferry_plugin_dup_id (self);

  return g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NOT_LOADED, _ ("Plugin “%s” is not loaded"), id);
}

gboolean
ferry_plugin_read_manifest (FerryPlugin *self,
                            GError **error)
{
  FerryManifest *manifest = ferry_manifest_load (self->path, self->manifest, error);

  if (manifest == NULL)
    return FALSE;

  ferry_plugin_set_manifest (self, manifest);

  return TRUE;
}

void
ferry_plugin_set_error (FerryPlugin *self,
                        const GError *error)
{
  if (error == NULL ? self->error == NULL : g_error_matches (self->error, error->domain, error->code) && g_str_equal (error->message, self->error->message))
    return;

  g_clear_error (&self->error);
  self->error = error != NULL ? g_error_copy (error) : NULL;
  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_ERROR]);
}

/* It is in no scope, so that no unload or shutdown has to wait for the loop on its account. */
typedef struct
{
  FerryRunnable runnable;
  FerryPlugin *plugin;
} Notification;

static void
notify_loaded_here (FerryPlugin *self)
{
  FerryHostLink *link = ferry_instance_get_link (self->root);
  g_autoptr (FerryPluginHost) host = g_weak_ref_get (&link->host);

  if (ferry_plugin_get_loaded (self) == self->notified_loaded)
    return;

  self->notified_loaded = !self->notified_loaded;
  if (host != NULL)
    link->loaded_changed (host, self, self->notified_loaded);

  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_LOADED]);
}

static void
offer_extensions (FerryPlugin *self)
{
  g_autoptr (FerryInstance) serving = ferry_instance_set_find (self->instances, FERRY_INSTANCE_ROLE_SERVING);

  if (serving == NULL || !ferry_instance_has_extensions (serving))
    return;

  if (ferry_thread_is_in_task ())
    post_notification (self);
  else
    ferry_instance_offer_extensions (serving);
}

static void
run_notification (FerryRunnable *runnable)
{
  g_autofree Notification *notification = (Notification *) runnable;

  notify_loaded_here (notification->plugin);
  offer_extensions (notification->plugin);
  g_object_unref (notification->plugin);
}

static void
post_notification (FerryPlugin *self)
{
  ferry_loop_post (ferry_home_get_loop (ferry_handle_get_home (ferry_instance_get_link (self->root)->scope)),
                   g_memdup2 (&(Notification){ { .run = run_notification }, g_object_ref (self) }, sizeof (Notification)));
}

void
ferry_plugin_notify_loaded (FerryPlugin *self)
{
  if (ferry_instance_get_link (self->root)->thread != g_thread_self ())
    {
      post_notification (self);
      return;
    }

  notify_loaded_here (self);
  offer_extensions (self);
}

gboolean
ferry_plugin_has_untold_unload (FerryPlugin *self)
{
  return self->notified_loaded && !ferry_plugin_get_loaded (self);
}

/**
 * ferry_plugin_get_path:
 * @self: a plugin
 *
 * Gets [property@Ferry.Plugin:path]. Any thread may call this.
 *
 * Returns: (transfer none) (type filename): the path
 * Since: 0.1
 */
const char *
ferry_plugin_get_path (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  return self->path;
}

/**
 * ferry_plugin_get_error:
 * @self: a plugin
 *
 * Gets [property@Ferry.Plugin:error]. Call it on the host's thread.
 *
 * Returns: (transfer none) (nullable): the error
 * Since: 0.1
 */
const GError *
ferry_plugin_get_error (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), NULL);

  return self->error;
}

/**
 * ferry_plugin_get_loaded:
 * @self: a plugin
 *
 * Gets [property@Ferry.Plugin:loaded]. Any thread may call this.
 *
 * Returns: whether the plugin takes calls
 * Since: 0.1
 */
gboolean
ferry_plugin_get_loaded (FerryPlugin *self)
{
  g_autoptr (FerryInstance) serving = NULL;

  g_return_val_if_fail (FERRY_IS_PLUGIN (self), FALSE);

  serving = ferry_instance_set_find (self->instances, FERRY_INSTANCE_ROLE_SERVING);

  return serving != NULL;
}

/**
 * ferry_plugin_get_queue_limit:
 * @self: a plugin
 *
 * Gets [property@Ferry.Plugin:queue-limit]. Any thread may call this.
 *
 * Returns: how many calls may be unanswered
 * Since: 0.1
 */
guint
ferry_plugin_get_queue_limit (FerryPlugin *self)
{
  g_return_val_if_fail (FERRY_IS_PLUGIN (self), 0);

  return self->queue_limit;
}

/**
 * ferry_plugin_set_queue_limit:
 * @self: a plugin
 * @queue_limit: how many calls may be unanswered; at least 1
 *
 * Sets [property@Ferry.Plugin:queue-limit], which lasts across reloads. Calls that
 * were made already are not affected. Call it on the host's thread.
 *
 * Since: 0.1
 */
void
ferry_plugin_set_queue_limit (FerryPlugin *self,
                              guint queue_limit)
{
  g_return_if_fail (FERRY_IS_PLUGIN (self));
  g_return_if_fail (queue_limit > 0);

  if (atomic_exchange (&self->queue_limit, queue_limit) != queue_limit)
    g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_QUEUE_LIMIT]);
}
