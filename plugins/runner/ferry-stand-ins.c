/* SPDX-License-Identifier: MIT */

/* What a plugin sees, in its own process, of its host and its dependencies. The app checks
 * each call, so the stand-ins take any; the hooks that they list are only to be looked at. */

#include "plugins/runner/ferry-runner-private.h"

static FerryPeer *peer;

static FerryPeer *
choose_peer (const char *hook,
             gpointer data,
             GError **error)
{
  return ferry_peer_ref (peer);
}

static FerryFuture *
forward (const FerryForwardedCall *call,
         gpointer data)
{
  const char *id = ((FerryEndpoint *) data)->attribution.plugin_id;

  return ferry_peer_new_call (call, id != NULL ? id : "", choose_peer, NULL);
}

static void
forward_all (FerryEndpoint *endpoint)
{
  ferry_endpoint_add_forwarded (endpoint, "", (FerryHookTypes){ NULL }, FERRY_HOOK_MODE_TASK, forward, endpoint);
  ferry_endpoint_catch_all (endpoint, "");
}

static gboolean
stand_in_activate (FerryModule *module,
                   FerryPlugin *plugin,
                   GError **error)
{
  return TRUE;
}

static FerryPlugin *
new_dependency (FerryInstance *root,
                GVariant *description)
{
  static const FerryLoader loader = { NULL, stand_in_activate, (void (*) (FerryModule *)) g_free };
  FerryManifest *manifest = ferry_manifest_new_for_name ("");
  g_autoptr (GPtrArray) no_dependencies = g_ptr_array_new ();
  g_autoptr (FerryInstance) instance = NULL;
  g_autoptr (GVariantIter) hooks = NULL;
  g_autoptr (GError) error = NULL;
  FerryEndpoint *endpoint;
  FerryHookTypes types;
  FerryPlugin *plugin;
  const char *path, *name;
  guint32 mode;

  g_free (manifest->id);
  g_free (manifest->name);
  g_variant_get (description, "(s^&aysmsa(susss))", &manifest->id, &path, &manifest->name, &manifest->version, &hooks);

  plugin = ferry_plugin_new (root, path, manifest);
  ferry_plugin_set_queue_limit (plugin, G_MAXUINT);
  instance = ferry_instance_set_start (ferry_plugin_get_instances (plugin), ferry_plugin_get_id (plugin),
                                       g_memdup2 (&(FerryModule){ &loader }, sizeof (FerryModule)), no_dependencies, FALSE, &error);

  endpoint = ferry_instance_get_endpoint (instance);
  if (endpoint != NULL)
    forward_all (endpoint);
  while (endpoint != NULL && g_variant_iter_next (hooks, "(&su&s&s&s)", &name, &mode, &types.args, &types.answer, &types.partial))
    ferry_endpoint_add_forwarded (endpoint, name, types, mode, forward, endpoint);

  return plugin;
}

GPtrArray *
ferry_stand_in (FerryInstance *root,
                GVariant *dependencies,
                FerryPeer *app)
{
  GPtrArray *plugins = g_ptr_array_new_with_free_func (g_object_unref);

  peer = app;
  forward_all (ferry_instance_get_endpoint (root));

  for (gsize i = 0; i < g_variant_n_children (dependencies); i++)
    {
      g_autoptr (GVariant) description = g_variant_get_child_value (dependencies, i);

      g_ptr_array_add (plugins, new_dependency (root, description));
    }

  return plugins;
}
