/* SPDX-License-Identifier: MIT */

#include "plugins/ferry-plugin-host-private.h"

/* A build writes, strips and renames in quick succession. */
#define QUIET_MS 150

struct _FerryFileWatch
{
  FerryPluginHost *host;
  FerryPlugin *plugin;
  GFileMonitor *monitor;
  GSource *quiet; /* ready once the file has been left alone for a moment */
};

static gboolean
on_quiet (GSource *source,
          GSourceFunc callback,
          gpointer data)
{
  FerryFileWatch *self = data;
  g_autoptr (FerryPluginHost) host = g_object_ref (self->host);
  g_autoptr (FerryPlugin) plugin = g_object_ref (self->plugin);

  g_source_set_ready_time (source, -1);
  ferry_plugin_host_file_changed (host, plugin);

  return G_SOURCE_CONTINUE;
}

static void
on_changed (GFileMonitor *monitor,
            GFile *file,
            GFile *other_file,
            GFileMonitorEvent event,
            FerryFileWatch *self)
{
  /* Only a writer that closes the file, or a file that is moved in, has finished. */
  if (event == G_FILE_MONITOR_EVENT_CHANGES_DONE_HINT)
    g_source_set_ready_time (self->quiet, g_get_monotonic_time () + QUIET_MS * G_TIME_SPAN_MILLISECOND);
  else if (event != G_FILE_MONITOR_EVENT_ATTRIBUTE_CHANGED)
    g_source_set_ready_time (self->quiet, -1);
}

FerryFileWatch *
ferry_file_watch_new (FerryPluginHost *host,
                      FerryPlugin *plugin)
{
  static GSourceFuncs quiet_funcs = { .dispatch = on_quiet };
  g_autofree char *path = ferry_manifest_find_module (plugin->manifest, plugin->path);
  g_autoptr (GFile) file = g_vfs_get_file_for_path (g_vfs_get_local (), path);
  g_autoptr (GError) error = NULL;
  GFileMonitor *monitor = g_file_monitor_file (file, G_FILE_MONITOR_NONE, NULL, &error);
  FerryFileWatch *self;

  if (monitor == NULL)
    {
      g_message ("Cannot watch plugin “%s”: %s", ferry_plugin_get_id (plugin), error->message);
      return NULL;
    }

  self = g_new (FerryFileWatch, 1);
  *self = (FerryFileWatch){ host, plugin, monitor, g_source_new (&quiet_funcs, sizeof (GSource)) };

  g_source_set_callback (self->quiet, NULL, self, NULL);
  g_source_attach (self->quiet, g_main_context_get_thread_default ());
  g_signal_connect (monitor, "changed", G_CALLBACK (on_changed), self);

  return self;
}

void
ferry_file_watch_free (FerryFileWatch *self)
{
  g_signal_handlers_disconnect_by_data (self->monitor, self);
  g_file_monitor_cancel (self->monitor);
  g_object_unref (self->monitor);
  g_source_destroy (self->quiet);
  g_source_unref (self->quiet);
  g_free (self);
}
