/* SPDX-License-Identifier: MIT */

/* A GTypeModule replaces a type's code once its last instance and its class have gone. That cannot serve a
 * reload: the new build runs before the old one ends, a host may keep an instance, GTK's classes cannot be
 * finalized, and GLib 2.84 finalizes none. So each build has a module, and types, of its own. */

#include "plugins/loader/ferry-type-module-private.h"

G_DECLARE_FINAL_TYPE (FerryTypeModule, ferry_type_module, FERRY, TYPE_MODULE, GTypeModule)

struct _FerryTypeModule
{
  GTypeModule parent_instance;
};

G_DEFINE_FINAL_TYPE (FerryTypeModule, ferry_type_module, G_TYPE_TYPE_MODULE)

static gboolean
load (GTypeModule *module)
{
  return TRUE;
}

static void
unload (GTypeModule *module)
{
}

/* GLib would make the class again without loading the module again, and then leave out its private data. */
static gboolean
keep_class (gpointer data,
            GTypeClass *klass)
{
  gboolean is_ours = FERRY_IS_TYPE_MODULE (g_type_get_plugin (G_TYPE_FROM_CLASS (klass)));

  if (is_ours)
    g_type_class_ref (G_TYPE_FROM_CLASS (klass));

  return is_ours;
}

static void
ferry_type_module_class_init (FerryTypeModuleClass *klass)
{
  g_type_add_class_cache_func (NULL, keep_class);
  G_TYPE_MODULE_CLASS (klass)->load = load;
  G_TYPE_MODULE_CLASS (klass)->unload = unload;
}

static void
ferry_type_module_init (FerryTypeModule *self)
{
}

GTypeModule *
ferry_type_module_new (const char *name)
{
  GTypeModule *self = g_object_new (ferry_type_module_get_type (), NULL);

  g_type_module_set_name (self, name);
  g_type_module_use (self);

  return self;
}
