/* SPDX-License-Identifier: MIT */

#include "plugins/host/ferry-plugin-host-private.h"

#include <stdlib.h>

/* A build writes, strips and renames in quick succession. */
#define QUIET_MS 150

struct _FerryFileMonitor
{
  FerryPlugin *plugin;
  GFunc on_rebuilt;
  gpointer data;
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
            FerryFileMonitor *self)
{
  /* Only a writer that closes the file, or a file that is moved in, has finished. */
  if (event == G_FILE_MONITOR_EVENT_CHANGES_DONE_HINT)
    g_source_set_ready_time (self->quiet, g_get_monotonic_time () + QUIET_MS * G_TIME_SPAN_MILLISECOND);
  else if (event != G_FILE_MONITOR_EVENT_ATTRIBUTE_CHANGED)
    g_source_set_ready_time (self->quiet, -1);
}

static GFileMonitor *
start_monitor (FerryFileMonitor *self,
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
stop_monitor (GFileMonitor *monitor)
{
  g_file_monitor_cancel (monitor);
  g_object_unref (monitor);
}

/* A monitor of a link hears nothing of the file that it leads to. */
static void
follow_link (FerryFileMonitor *self)
{
  g_autofree char *target = g_file_test (self->path, G_FILE_TEST_IS_SYMLINK) ? realpath (self->path, NULL) : NULL;

  if (target == NULL || g_strcmp0 (target, self->target) == 0)
    return;

  g_clear_pointer (&self->target_monitor, stop_monitor);
  self->target_monitor = start_monitor (self, target);
  g_free (self->target);
  self->target = g_steal_pointer (&target);
}

static gboolean
on_quiet (GSource *source,
          GSourceFunc callback,
          gpointer data)
{
  FerryFileMonitor *self = data;

  g_source_set_ready_time (source, -1);
  follow_link (self);
  self->on_rebuilt (self->plugin, self->data);

  return G_SOURCE_CONTINUE;
}

FerryFileMonitor *
ferry_file_monitor_new (FerryPlugin *plugin,
                        GFunc on_rebuilt,
                        gpointer data)
{
  static GSourceFuncs quiet_funcs = { .dispatch = on_quiet };
  FerryFileMonitor *self = g_new0 (FerryFileMonitor, 1);

  self->plugin = plugin;
  self->on_rebuilt = on_rebuilt;
  self->data = data;
  self->path = ferry_manifest_find_module (ferry_plugin_get_manifest (plugin), ferry_plugin_get_path (plugin));
  self->monitor = start_monitor (self, self->path);
  follow_link (self);

  self->quiet = g_source_new (&quiet_funcs, sizeof (GSource));
  g_source_set_callback (self->quiet, NULL, self, NULL);
  g_source_attach (self->quiet, g_main_context_get_thread_default ());

  return self;
}

void
ferry_file_monitor_free (FerryFileMonitor *self)
{
  if (self == NULL)
    return;

  g_clear_pointer (&self->monitor, stop_monitor);
  g_clear_pointer (&self->target_monitor, stop_monitor);
  g_source_destroy (self->quiet);
  g_source_unref (self->quiet);
  g_free (self->path);
  g_free (self->target);
  g_free (self);
}
