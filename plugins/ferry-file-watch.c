/* SPDX-License-Identifier: MIT */

#include "plugins/ferry-plugin-host-private.h"

#include <stdlib.h>

/* A build writes, strips and renames in quick succession. */
#define QUIET_MS 150

struct _FerryFileWatch
{
  FerryPluginHost *host;
  FerryPlugin *plugin;
  char *path;
  char *target; /* where @path leads, if it is a link */
  GFileMonitor *monitor;
  GFileMonitor *target_monitor;
  GSource *quiet; /* ready once the file has been left alone for a moment */
};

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

static GFileMonitor *
start_monitor (FerryFileWatch *self,
               const char *path)
{
  g_autoptr (GFile) file = g_vfs_get_file_for_path (g_vfs_get_local (), path);
  g_autoptr (GError) error = NULL;
  GFileMonitor *monitor = g_file_monitor_file (file, G_FILE_MONITOR_NONE, NULL, &error);

  if (monitor != NULL)
    g_signal_connect (monitor, "changed", G_CALLBACK (on_changed), self);
  else
    g_message ("Cannot watch plugin “%s”: %s", ferry_plugin_get_id (self->plugin), error->message);

  return monitor;
}

static void
stop_monitor (FerryFileWatch *self,
              GFileMonitor *monitor)
{
  if (monitor == NULL)
    return;

  g_signal_handlers_disconnect_by_data (monitor, self);
  g_file_monitor_cancel (monitor);
  g_object_unref (monitor);
}

/* A monitor of a link hears nothing of the file that it leads to. */
static void
follow_link (FerryFileWatch *self)
{
  g_autofree char *target = g_file_test (self->path, G_FILE_TEST_IS_SYMLINK) ? realpath (self->path, NULL) : NULL;

  if (target == NULL || g_strcmp0 (target, self->target) == 0)
    return;

  stop_monitor (self, self->target_monitor);
  self->target_monitor = start_monitor (self, target);
  g_free (self->target);
  self->target = g_steal_pointer (&target);
}

static gboolean
on_quiet (GSource *source,
          GSourceFunc callback,
          gpointer data)
{
  FerryFileWatch *self = data;
  g_autoptr (FerryPluginHost) host = g_object_ref (self->host);
  g_autoptr (FerryPlugin) plugin = g_object_ref (self->plugin);

  g_source_set_ready_time (source, -1);
  follow_link (self);
  ferry_plugin_host_file_changed (host, plugin);

  return G_SOURCE_CONTINUE;
}

FerryFileWatch *
ferry_file_watch_new (FerryPluginHost *host,
                      FerryPlugin *plugin)
{
  static GSourceFuncs quiet_funcs = { .dispatch = on_quiet };
  FerryFileWatch *self = g_new0 (FerryFileWatch, 1);

  self->host = host;
  self->plugin = plugin;
  self->path = ferry_manifest_find_module (plugin->manifest, plugin->path);
  self->monitor = start_monitor (self, self->path);
  follow_link (self);

  self->quiet = g_source_new (&quiet_funcs, sizeof (GSource));
  g_source_set_callback (self->quiet, NULL, self, NULL);
  g_source_attach (self->quiet, g_main_context_get_thread_default ());

  return self;
}

void
ferry_file_watch_free (FerryFileWatch *self)
{
  stop_monitor (self, self->monitor);
  stop_monitor (self, self->target_monitor);
  g_source_destroy (self->quiet);
  g_source_unref (self->quiet);
  g_free (self->path);
  g_free (self->target);
  g_free (self);
}
