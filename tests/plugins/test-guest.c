/* SPDX-License-Identifier: MIT */

/* The host in a process that forks, or whose file systems forbid running code. */

#include <pthread.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/plugins/rig.h"

static char *cache_directory;
static gboolean tmp_is_noexec;
static gboolean cache_is_noexec;

/* Stands in for the C library's, since a test cannot mount anything. */
__attribute__ ((visibility ("default"))) int
statvfs (const char *restrict path, /* NOLINT(readability-inconsistent-declaration-parameter-name) */
         struct statvfs *restrict info)
{
  gboolean noexec = g_str_equal (path, cache_directory) ? cache_is_noexec : tmp_is_noexec;

  *info = (struct statvfs){ .f_flag = noexec ? ST_NOEXEC : 0 };

  return 0;
}

static void
test_noexec_tmp_gives_way_to_the_cache (void **state)
{
  Rig *rig = *state;
  g_autoptr (GError) error = NULL;
  g_autofree char *maps = NULL;
  g_autofree char *copy = NULL;

  /* GLib reads this once, and nothing has asked for it yet. */
  cache_directory = rig_path (rig, "new/cache");
  g_setenv ("XDG_CACHE_HOME", cache_directory, TRUE);
  tmp_is_noexec = cache_is_noexec = TRUE;

  rig_install (rig, "a", NULL);
  assert_null (rig_try_load (rig, "a.plugin", &error));
  assert_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES);
  assert_contains (error->message, cache_directory);
  assert_contains (error->message, "noexec");

  cache_is_noexec = FALSE;
  assert_answers (ferry_plugin_call (rig_load (rig, "a", NULL), "build", NULL), "1");

  copy = g_strdup_printf ("/new/cache/ferry-plugin-%d-", getpid ());
  assert_true (g_file_get_contents ("/proc/self/maps", &maps, NULL, NULL));
  assert_contains (maps, copy);

  tmp_is_noexec = FALSE;
}

static gboolean
is_forked_error (GError **error)
{
  gboolean matches = g_error_matches (*error, FERRY_ERROR, FERRY_ERROR_FORKED);

  g_clear_error (error);

  return matches;
}

static gboolean
fails_as_forked (FerryFuture *future)
{
  GError *error = NULL;

  return ferry_await (future, &error) == NULL && is_forked_error (&error);
}

static gboolean
child_is_refused (FerryPluginHost *host,
                  FerryPlugin *plugin)
{
  GError *error = NULL;
  gboolean refused = fails_as_forked (ferry_plugin_call (plugin, "build", NULL)) &&
                     fails_as_forked (ferry_plugin_call_host (plugin, "log", NULL)) &&
                     fails_as_forked (ferry_plugin_host_emit (host, "build", NULL, 1000)) &&
                     !ferry_plugin_host_reload (host, plugin, &error) && is_forked_error (&error) &&
                     !ferry_plugin_host_load_plugin (host, plugin, &error) && is_forked_error (&error) &&
                     fails_as_forked (ferry_plugin_host_unload (host, plugin)) &&
                     !ferry_plugin_host_shutdown (host, 1000, &error) && is_forked_error (&error);

  g_object_unref (host);

  return refused;
}

static Event asking;
static atomic_bool stop_asking;

/* It is nearly always inside the host's lock, and allocates nothing. */
static void *
keep_asking (void *plugin)
{
  g_autofree char *name = g_strnfill (10000, 'x');

  event_signal (&asking);
  while (!stop_asking)
    ferry_plugin_query_hook (plugin, name, NULL, NULL);

  return NULL;
}

static void
test_child_of_a_fork_is_refused_at_once (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  int worst = 0;
  pthread_t asker;

  assert_int_equal (pthread_create (&asker, NULL, keep_asking, plugin), 0);
  event_wait (&asking, 1);

  for (int i = 0; i < 5 && worst == 0; i++)
    {
      pid_t child;

      g_usleep (G_TIME_SPAN_MILLISECOND);
      child = fork ();
      if (child == 0)
        {
          alarm (20);
          _exit (child_is_refused (rig->host, plugin) ? 0 : 1);
        }

      if (child < 0 || waitpid (child, &worst, 0) != child)
        worst = -1;
    }

  stop_asking = TRUE;
  pthread_join (asker, NULL);

  assert_int_equal (worst, 0);
  assert_answers (ferry_plugin_call (plugin, "build", NULL), "1");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST (test_noexec_tmp_gives_way_to_the_cache),
    RIG_TEST (test_child_of_a_fork_is_refused_at_once),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
