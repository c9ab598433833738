/* SPDX-License-Identifier: MIT */

#include "plugins/ferry-instance-private.h"
#include "runtime/ferry-runtime-private.h"

/* clang-format off */
G_DEFINE_ENUM_TYPE (FerryHookMode, ferry_hook_mode,
                    G_DEFINE_ENUM_VALUE (FERRY_HOOK_MODE_MAIN, "main"),
                    G_DEFINE_ENUM_VALUE (FERRY_HOOK_MODE_BLOCKING, "blocking"),
                    G_DEFINE_ENUM_VALUE (FERRY_HOOK_MODE_TASK, "task"),
                    G_DEFINE_ENUM_VALUE (FERRY_HOOK_MODE_LOCAL, "local"))
/* clang-format on */

void
ferry_hook_free (FerryHook *self)
{
  if (self->data_free != NULL)
    self->data_free (self->data);

  g_variant_type_free (self->args_type);
  g_ref_string_release (self->name);
  g_free (self);
}

static GVariant *
do_nothing (FerryCall *call,
            GVariant *args,
            gpointer data,
            GError **error)
{
  return NULL;
}

void
ferry_instance_add_hook (FerryInstance *self,
                         const char *name,
                         const char *args_type,
                         FerryHookMode mode,
                         FerryHookFunc func,
                         gpointer data,
                         GDestroyNotify data_free)
{
  FerryHook *hook;

  g_return_if_fail (name != NULL && *name != '\0' && g_utf8_validate (name, -1, NULL));
  g_return_if_fail (args_type == NULL || g_variant_type_string_is_valid (args_type));
  g_return_if_fail ((guint) mode <= FERRY_HOOK_MODE_LOCAL);
  g_return_if_fail (func != NULL);

  ferry_pin (func);
  ferry_pin (data_free);

  hook = g_new (FerryHook, 1);
  *hook = (FerryHook){
    .name = g_ref_string_new (name),
    .args_type = g_variant_type_new (args_type != NULL ? args_type : "*"),
    .mode = mode,
    .func = func,
    .data = data,
    .data_free = data_free,
  };
  hook->suspect = (FerrySuspect){ self, hook->name };

  if (self != NULL && self->host != NULL && g_str_equal (name, FERRY_DEACTIVATE_HOOK) &&
      !g_variant_type_is_subtype_of (G_VARIANT_TYPE_UNIT, hook->args_type))
    {
      g_critical ("The " FERRY_DEACTIVATE_HOOK " hook takes no arguments, so it will not run with the type “%s”", args_type);
      hook->func = do_nothing;
    }

  ferry_lock (&ferry_plugins_lock);
  if (self != NULL && self->state != FERRY_INSTANCE_ENDED)
    {
      g_hash_table_replace (self->hooks_by_name, hook->name, hook);
      g_ptr_array_add (self->hooks, g_steal_pointer (&hook));
    }
  ferry_unlock (&ferry_plugins_lock);

  g_clear_pointer (&hook, ferry_hook_free);
}

FerryHook *
ferry_instance_find_hook (FerryInstance *self,
                          const char *name)
{
  if (self->host != NULL && g_str_equal (name, FERRY_DEACTIVATE_HOOK))
    return NULL;

  return g_hash_table_lookup (self->hooks_by_name, name);
}

char **
ferry_instance_list_hooks (FerryInstance *self)
{
  g_autoptr (GStrvBuilder) names = g_strv_builder_new ();

  for (guint i = 0; i < self->hooks->len; i++)
    {
      FerryHook *hook = self->hooks->pdata[i];

      if (ferry_instance_find_hook (self, hook->name) == hook)
        g_strv_builder_add (names, hook->name);
    }

  return g_strv_builder_end (names);
}
