/* SPDX-License-Identifier: MIT */

#include "tests/isolation/stage.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static GString *messages;
static guint log_handler;
static guint n_notes;

static void
add_options (const char *variable,
             const char *more)
{
  g_autofree char *options = g_strconcat (g_getenv (variable) != NULL ? g_getenv (variable) : "", ":", more, NULL);

  g_setenv (variable, options, TRUE);
}

void
stage_init (gboolean expects_deaths)
{
  g_setenv ("XDG_DATA_HOME", scratch_file ("data"), TRUE);
  g_setenv ("XDG_CACHE_HOME", scratch_file ("cache"), TRUE);
  g_setenv ("XDG_CONFIG_HOME", scratch_file ("config"), TRUE);
  g_setenv ("no_proxy", "*", TRUE);

  add_options ("TSAN_OPTIONS", expects_deaths ? "atexit_sleep_ms=0:handle_segv=0:report_signal_unsafe=0" : "atexit_sleep_ms=0");
  if (expects_deaths)
    add_options ("ASAN_OPTIONS", "detect_leaks=0:handle_segv=0");
}

static void
keep_message (const char *domain,
              GLogLevelFlags level,
              const char *message,
              gpointer data)
{
  pthread_mutex_lock (&log_lock);
  g_string_append_printf (messages, "%s\n", message);
  pthread_mutex_unlock (&log_lock);
}

char *
stage_take_log (void)
{
  char *text;

  pthread_mutex_lock (&log_lock);
  text = g_strdup (messages->str);
  g_string_truncate (messages, 0);
  pthread_mutex_unlock (&log_lock);

  return text;
}

gboolean
stage_has_logged (const char *part)
{
  gboolean found;

  pthread_mutex_lock (&log_lock);
  found = strstr (messages->str, part) != NULL;
  pthread_mutex_unlock (&log_lock);

  return found;
}

guint
stage_count_notes (void)
{
  return n_notes;
}

static GVariant *
note (FerryCall *hook_call,
      GVariant *word,
      gpointer data,
      GError **error)
{
  journal_add ("%s", g_variant_get_string (word, NULL));
  n_notes++;

  return NULL;
}

static GVariant *
bounce (FerryCall *hook_call,
        GVariant *args,
        gpointer data,
        GError **error)
{
  g_autoptr (GVariant) inner = NULL;
  const char *hook;

  g_variant_get (args, "(&sv)", &hook, &inner);

  return ferry_await (ferry_plugin_call (ferry_call_get_plugin (hook_call), hook, inner), error);
}

static int
set_up (void **state,
        int (*set_up_rig) (void **state))
{
  FerryIsolation isolation = GPOINTER_TO_INT (*state);
  int result = set_up_rig (state);
  Rig *rig = *state;

  setrlimit (RLIMIT_CORE, &(struct rlimit){ 0, 0 });
  if (messages == NULL)
    messages = g_string_new (NULL);
  log_handler = g_log_set_handler ("Ferry", G_LOG_LEVEL_MESSAGE, keep_message, NULL);
  n_notes = 0;

  g_object_set (rig->host, "start-timeout-ms", (gint64) FERRY_FOREVER, "cancel-grace-ms", (gint64) FERRY_FOREVER, NULL);
  ferry_plugin_host_set_isolation (rig->host, isolation);
  ferry_plugin_host_add_hook (rig->host, "note", "s", FERRY_HOOK_MODE_MAIN, note, NULL, NULL);
  ferry_plugin_host_add_hook (rig->host, "echo", NULL, FERRY_HOOK_MODE_BLOCKING, hook_echo, NULL, NULL);
  ferry_plugin_host_add_hook (rig->host, "bounce", "(sv)", FERRY_HOOK_MODE_BLOCKING, bounce, NULL, NULL);

  return result;
}

int
stage_setup (void **state)
{
  return set_up (state, rig_setup_multi_thread);
}

int
stage_setup_current_thread (void **state)
{
  return set_up (state, rig_setup_current_thread);
}

int
stage_teardown (void **state)
{
  int result = rig_teardown (state);
  g_autofree char *log = stage_take_log ();
  gboolean has_report = strstr (log, "Sanitizer") != NULL || strstr (log, "runtime error") != NULL || strstr (log, "CRITICAL") != NULL;

  g_log_remove_handler ("Ferry", log_handler);
  if (has_report)
    (void) fputs (log, stderr);

  return has_report ? -1 : result;
}

long
stage_get_landlock_abi (void)
{
  long abi = syscall (SYS_landlock_create_ruleset, NULL, 0, 1);

  return MAX (abi, 0);
}

void
stage_require_sandbox (void)
{
  require_package (HAS_SANDBOX, "libseccomp-dev");
  harness_require (stage_get_landlock_abi () > 0 || !harness_is_emulated (), "Landlock and seccomp, which qemu-user lacks");
  require_package (stage_get_landlock_abi () > 0, "a kernel with Landlock");
}

FerryPlugin *
stage_install (Rig *rig,
               const char *module,
               const char *id,
               const char *more)
{
  g_autofree char *library = g_strdup_printf ("%s/lib%s.so", id, id);
  g_autofree char *manifest = g_strdup_printf ("%s/%s.plugin", id, id);
  g_autofree char *text = g_strdup_printf ("[Plugin]\nModule=%s\n%s\n[Permissions]\nHooks=note;echo;bounce;nothing\n", id, more != NULL ? more : "");
  g_auto (GStrv) permissions = NULL;
  FerryPlugin *plugin;

  if (ferry_plugin_host_get_isolation (rig->host) == FERRY_ISOLATION_SANDBOX)
    stage_require_sandbox ();

  rig_copy (rig, module, library);
  rig_write (rig, manifest, text, -1);
  ferry_plugin_host_add_search_path (rig->host, rig->directory);
  plugin = ferry_plugin_host_find_plugin (rig->host, id);
  permissions = ferry_plugin_list_permissions (plugin, NULL);
  ferry_plugin_set_grant (plugin, (const char *const *) permissions);

  return plugin;
}

FerryPlugin *
stage_load (Rig *rig,
            const char *module,
            const char *id,
            const char *more)
{
  FerryPlugin *plugin = stage_install (rig, module, id, more);
  g_autoptr (GError) error = NULL;

  if (!ferry_plugin_host_load_plugin (rig->host, plugin, &error))
    {
      g_autofree char *log = stage_take_log ();

      (void) fputs (log, stderr);
    }
  assert_no_error (error);

  return plugin;
}

FerryFuture *
call (FerryPlugin *plugin,
      const char *hook,
      const char *args)
{
  g_autoptr (GVariant) parsed = args != NULL ? g_variant_parse (NULL, args, NULL, NULL, NULL) : NULL;

  assert_true (args == NULL || parsed != NULL);

  return ferry_plugin_call (plugin, hook, parsed);
}

int
call_for_number (FerryPlugin *plugin,
                 const char *hook)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GVariant) answer = iterate_for (call (plugin, hook, NULL), &error);

  assert_no_error (error);

  return g_variant_is_of_type (answer, G_VARIANT_TYPE_INT32) ? g_variant_get_int32 (answer) : (int) g_variant_get_uint32 (answer);
}

gboolean
is_alive (int pid)
{
  g_autofree char *path = g_strdup_printf ("/proc/%d/stat", pid);
  g_autofree char *text = NULL;

  return g_file_get_contents (path, &text, NULL, NULL) && strstr (text, ") Z ") == NULL;
}
