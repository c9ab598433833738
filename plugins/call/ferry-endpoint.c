/* SPDX-License-Identifier: MIT */

#include "plugins/call/ferry-endpoint-private.h"

/* clang-format off */
G_DEFINE_ENUM_TYPE (FerryHookMode, ferry_hook_mode,
                    G_DEFINE_ENUM_VALUE (FERRY_HOOK_MODE_MAIN, "main"),
                    G_DEFINE_ENUM_VALUE (FERRY_HOOK_MODE_BLOCKING, "blocking"),
                    G_DEFINE_ENUM_VALUE (FERRY_HOOK_MODE_TASK, "task"),
                    G_DEFINE_ENUM_VALUE (FERRY_HOOK_MODE_LOCAL, "local"))
/* clang-format on */

static void
hook_free (gpointer data)
{
  FerryHook *hook = data;

  g_variant_type_free (hook->args_type);
  g_free (hook->attribution.hook);
  g_free (hook);
}

void
ferry_endpoint_init (FerryEndpoint *self,
                     FerryHandle *scope,
                     FerryAttribution attribution)
{
  *self = (FerryEndpoint){ .scope = scope, .attribution = attribution, .queue.concurrency = 1, .held.concurrency = G_MAXUINT };
  self->hooks = g_ptr_array_new_with_free_func (hook_free);
  self->hooks_by_name = g_hash_table_new (g_str_hash, g_str_equal);
  ferry_attribution_apply (&self->attribution, scope);
}

void
ferry_endpoint_clear (FerryEndpoint *self)
{
  g_hash_table_unref (self->hooks_by_name);
  g_ptr_array_unref (self->hooks);
}

static gboolean
is_deactivate (FerryEndpoint *self,
               const char *name)
{
  return self->attribution.plugin != NULL && g_str_equal (name, FERRY_DEACTIVATE_HOOK);
}

static GVariant *
do_nothing (FerryCall *call,
            GVariant *args,
            gpointer data,
            GError **error)
{
  return NULL;
}

/* @model has the rest of the hook. Fails if @self has been closed. */
static gboolean
add (FerryEndpoint *self,
     const char *name,
     const GVariantType *args_type,
     FerryHook model)
{
  FerryHook *hook = g_memdup2 (&model, sizeof model);
  gboolean added;

  hook->attribution = self->attribution;
  hook->attribution.hook = g_strdup (name);
  hook->args_type = g_variant_type_copy (args_type);

  ferry_lock (&self->lock);
  added = !self->closed;
  if (added)
    {
      g_hash_table_replace (self->hooks_by_name, hook->attribution.hook, hook);
      g_ptr_array_add (self->hooks, hook);
    }
  ferry_unlock (&self->lock);

  if (!added)
    hook_free (hook);

  return added;
}

void
ferry_endpoint_add_hook (FerryEndpoint *self,
                         const char *name,
                         const char *args_type,
                         FerryHookMode mode,
                         FerryHookFunc func,
                         gpointer data,
                         GDestroyNotify data_free)
{
  const GVariantType *type = args_type != NULL ? (const GVariantType *) args_type : G_VARIANT_TYPE_ANY;
  FerryHook hook = { .mode = mode, .func = func, .data = data, .data_free = data_free };

  g_return_if_fail (name != NULL && *name != '\0' && g_utf8_validate (name, -1, NULL));
  g_return_if_fail (args_type == NULL || g_variant_type_string_is_valid (args_type));
  g_return_if_fail ((guint) mode <= FERRY_HOOK_MODE_LOCAL);
  g_return_if_fail (func != NULL);

  ferry_pin (func);
  ferry_pin (data_free);

  if (self != NULL && is_deactivate (self, name) && !g_variant_type_is_subtype_of (G_VARIANT_TYPE_UNIT, type))
    {
      g_critical ("The " FERRY_DEACTIVATE_HOOK " hook takes no arguments, so it will not run with the type “%s”", args_type);
      hook.func = do_nothing;
    }

  if ((self == NULL || !add (self, name, type, hook)) && data_free != NULL)
    data_free (data);
}

static FerryHook *
look_up (FerryEndpoint *self,
         const char *name)
{
  FerryHook *hook;

  ferry_lock (&self->lock);
  hook = g_hash_table_lookup (self->hooks_by_name, name);
  ferry_unlock (&self->lock);

  return hook;
}

FerryHook *
ferry_endpoint_find_hook (FerryEndpoint *self,
                          const char *name)
{
  return is_deactivate (self, name) ? NULL : look_up (self, name);
}

FerryHook *
ferry_endpoint_find_deactivate (FerryEndpoint *self)
{
  return is_deactivate (self, FERRY_DEACTIVATE_HOOK) ? look_up (self, FERRY_DEACTIVATE_HOOK) : NULL;
}

char **
ferry_endpoint_list_hooks (FerryEndpoint *self)
{
  g_autoptr (GStrvBuilder) names = g_strv_builder_new ();

  ferry_lock (&self->lock);
  for (guint i = 0; i < self->hooks->len; i++)
    {
      const char *name = ((FerryHook *) self->hooks->pdata[i])->attribution.hook;

      if (!is_deactivate (self, name) && g_hash_table_lookup (self->hooks_by_name, name) == self->hooks->pdata[i])
        g_strv_builder_add (names, name);
    }
  ferry_unlock (&self->lock);

  return g_strv_builder_end (names);
}

void
ferry_endpoint_hold (FerryEndpoint *self,
                     FerryEndpoint *model)
{
  g_auto (GStrv) names = ferry_endpoint_list_hooks (model);

  ferry_call_queue_set_paused (&self->queue, TRUE);
  ferry_call_queue_set_paused (&self->held, TRUE);

  for (char **name = names; *name != NULL; name++)
    {
      FerryHook *hook = look_up (model, *name);

      if (hook != NULL)
        add (self, *name, hook->args_type, (FerryHook){ .mode = hook->mode });
    }
}

static gboolean
is_placeholder (gpointer name,
                gpointer hook,
                gpointer data)
{
  return ((FerryHook *) hook)->func == NULL;
}

void
ferry_endpoint_release (FerryEndpoint *self)
{
  ferry_lock (&self->lock);
  g_hash_table_foreach_remove (self->hooks_by_name, is_placeholder, NULL);
  ferry_unlock (&self->lock);

  ferry_call_queue_set_paused (&self->queue, FALSE);
  ferry_call_queue_set_paused (&self->held, FALSE);
}

gboolean
ferry_endpoint_closes_at_home (FerryEndpoint *self)
{
  gboolean at_home = FALSE;

  ferry_lock (&self->lock);
  for (guint i = 0; !at_home && !self->closed && i < self->hooks->len; i++)
    at_home = ((FerryHook *) self->hooks->pdata[i])->data_free != NULL && ferry_hook_runs_at_home (self->hooks->pdata[i]);
  ferry_unlock (&self->lock);

  return at_home;
}

void
ferry_endpoint_close (FerryEndpoint *self)
{
  ferry_lock (&self->lock);
  self->closed = TRUE;
  ferry_unlock (&self->lock);

  for (guint i = self->hooks->len; i > 0; i--)
    {
      FerryHook *hook = self->hooks->pdata[i - 1];

      if (hook->data_free != NULL)
        hook->data_free (hook->data);
    }
}
