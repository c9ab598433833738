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

  ferry_hook_types_clear (&hook->types);
  g_free (hook->attribution.hook);
  g_free (hook);
}

void
ferry_endpoint_init (FerryEndpoint *self,
                     FerryEndpoint *host,
                     FerryHandle *scope,
                     FerryAttribution attribution)
{
  *self = (FerryEndpoint){ .scope = scope, .host = host, .attribution = attribution, .queue.concurrency = 1, .held.concurrency = G_MAXUINT };
  self->hooks = g_ptr_array_new_with_free_func (hook_free);
  self->hooks_by_name = g_hash_table_new (g_str_hash, g_str_equal);
  ferry_attribution_apply (&self->attribution, scope);
}

void
ferry_endpoint_clear (FerryEndpoint *self)
{
  g_hash_table_unref (self->hooks_by_name);
  g_clear_pointer (&self->expected, g_hash_table_unref);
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
     FerryHook model)
{
  FerryHook *hook = g_memdup2 (&model, sizeof model);
  gboolean added;

  hook->attribution = self->attribution;
  hook->attribution.hook = g_strdup (name);
  hook->types = ferry_hook_types_copy (model.types);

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
  else if (self->changed != NULL)
    self->changed (name);

  return added;
}

void
ferry_endpoint_add_hook (FerryEndpoint *self,
                         const char *name,
                         FerryHookTypes types,
                         FerryHookMode mode,
                         FerryHookFunc func,
                         gpointer data,
                         GDestroyNotify data_free)
{
  FerryHook hook = { .types = types, .mode = mode, .func = func, .data = data, .data_free = data_free };

  g_return_if_fail (name != NULL && *name != '\0' && g_utf8_validate (name, -1, NULL));
  g_return_if_fail ((guint) mode <= FERRY_HOOK_MODE_LOCAL);
  g_return_if_fail (func != NULL);

  if (!ferry_hook_types_check_declaration (types, self != NULL ? self->attribution.plugin_id : NULL, name))
    return;

  ferry_pin (func);
  ferry_pin (data_free);

  if (self != NULL && is_deactivate (self, name) && types.args != NULL &&
      !g_variant_type_is_subtype_of (G_VARIANT_TYPE_UNIT, G_VARIANT_TYPE (types.args)))
    {
      g_critical ("The " FERRY_DEACTIVATE_HOOK " hook takes no arguments, so it will not run with the type “%s”", types.args);
      hook.func = do_nothing;
    }

  if ((self == NULL || !add (self, name, hook)) && data_free != NULL)
    data_free (data);
}

void
ferry_endpoint_add_forwarded (FerryEndpoint *self,
                              const char *name,
                              FerryHookTypes types,
                              FerryHookMode mode,
                              FerryForwardFunc forward,
                              gpointer data)
{
  add (self, name, (FerryHook){ .types = types, .mode = mode, .func = do_nothing, .forward = forward, .data = data });
}

void
ferry_endpoint_set_concurrency (FerryEndpoint *self,
                                guint concurrency)
{
  ferry_call_queue_set_concurrency (&self->queue, concurrency);
  if (self->changed != NULL)
    self->changed (NULL);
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

void
ferry_endpoint_catch_all (FerryEndpoint *self,
                          const char *name)
{
  ferry_lock (&self->lock);
  g_hash_table_steal_extended (self->hooks_by_name, name, NULL, (gpointer *) &self->catch_all);
  ferry_unlock (&self->lock);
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
ferry_endpoint_expect_hook (FerryEndpoint *self,
                            const char *name,
                            FerryHookTypes types)
{
  FerryHookTypes interned = { g_intern_string (types.args), g_intern_string (types.answer), g_intern_string (types.partial) };

  ferry_lock (&self->lock);
  if (self->expected == NULL)
    self->expected = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  g_hash_table_insert (self->expected, g_strdup (name), g_memdup2 (&interned, sizeof interned));
  ferry_unlock (&self->lock);
}

gboolean
ferry_endpoint_get_types (FerryEndpoint *self,
                          FerryHook *hook,
                          FerryHookTypes *types,
                          GError **error)
{
  FerryHookTypes expected = { 0 };
  FerryHookTypes *found;

  *types = hook->types;
  if (self->host == NULL)
    return TRUE;

  ferry_lock (&self->host->lock);
  found = self->host->expected != NULL ? g_hash_table_lookup (self->host->expected, hook->attribution.hook) : NULL;
  if (found != NULL)
    expected = *found;
  ferry_unlock (&self->host->lock);

  return ferry_hook_types_narrow (types, expected, hook->attribution.plugin_id, hook->attribution.hook, error);
}

gboolean
ferry_endpoint_check_hooks (FerryEndpoint *self,
                            GError **error)
{
  g_auto (GStrv) names = ferry_endpoint_list_hooks (self);
  FerryHookTypes types;

  for (char **name = names; *name != NULL; name++)
    {
      FerryHook *hook = look_up (self, *name);

      if (hook != NULL && hook->func != NULL && !ferry_endpoint_get_types (self, hook, &types, error))
        return FALSE;
    }

  return TRUE;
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
        add (self, *name, (FerryHook){ .types = hook->types, .mode = hook->mode });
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
    at_home = self->has_handlers || (((FerryHook *) self->hooks->pdata[i])->data_free != NULL && ferry_hook_runs_at_home (self->hooks->pdata[i]));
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
