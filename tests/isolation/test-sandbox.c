/* SPDX-License-Identifier: MIT */

/* What a sandbox refuses, with each version of Landlock that differs. Each deed is also tried from a plain
 * process, where it must work, and is aimed only at what this program has made. */

#include "tests/isolation/stage.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define SECRET_VARIABLE "FERRY_TEST_SECRET"

/* Version 2 brought moves between folders, 3 truncation, 4 TCP, 5 ioctl() and 6 signals. */
static const char *const versions[] = { "1", "2", "3", "4", "5", "6", NULL };

static gboolean
can (FerryPlugin *spy,
     const char *deed,
     const char *target)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GVariant) answer = iterate_for (ferry_plugin_call (spy, "try", g_variant_new ("(ss)", deed, target)), &error);

  assert_no_error (error);

  return g_variant_get_boolean (answer);
}

/* The variable exists from the start, since adding one is not safe once there are threads. */
static void
cap_landlock (const char *version)
{
  g_snprintf (getenv ("FERRY_LANDLOCK_ABI"), sizeof "99", "%s", version != NULL ? version : "99");
}

/* The plain one first, and then one for each version, the kernel's own last. */
static GPtrArray *
load_spies (Rig *rig,
            const char *more)
{
  GPtrArray *spies = g_ptr_array_new ();
  FerryPlugin *plain = stage_install (rig, "spy", "plain", NULL);

  ferry_plugin_set_isolation (plain, FERRY_ISOLATION_PROCESS);
  assert_true (ferry_plugin_host_load_plugin (rig->host, plain, NULL));
  g_ptr_array_add (spies, plain);

  for (gsize i = 0; i < G_N_ELEMENTS (versions); i++)
    {
      cap_landlock (versions[i]);
      g_ptr_array_add (spies, stage_load (rig, "spy", lasting ("spy-%s", versions[i] != NULL ? versions[i] : "latest"), more));
    }

  return spies;
}

/* The plain one goes last, since it may destroy the target. */
static void
assert_refused (GPtrArray *spies,
                const char *deed,
                const char *target)
{
  for (guint i = spies->len; i-- > 0;)
    if (can (spies->pdata[i], deed, target) != (i == 0))
      fail_msg ("%s %s: %s", deed, target, ferry_plugin_get_id (spies->pdata[i]));
}

static const char *
make_file (Rig *rig,
           const char *folder,
           const char *name)
{
  const char *relative = lasting ("%s/%s", folder, name);

  rig_write (rig, relative, "secret", -1);

  return lasting ("%s/%s", rig->directory, relative);
}

static void
files_are_out_of_reach (void **state)
{
  static const char *const changes[] = { "write", "create", "save", "empty", "truncate", "remove", "rename", "chmod", "fchmod", "futimens", "touch", "hard-link" };
  Rig *rig = *state;
  const char *granted = make_file (rig, "granted", "file");
  g_autoptr (GPtrArray) spies = load_spies (rig, lasting ("[Permissions]\nRead=%s/granted", rig->directory));
  const char *secret = make_file (rig, "private", "file");

  assert_refused (spies, "read", secret);
  assert_refused (spies, "read", lasting ("%s/private", rig->directory));
  assert_refused (spies, "read", lasting ("%s/plain/plain.plugin", rig->directory));
  assert_refused (spies, "watch", lasting ("%s/private", rig->directory));
  assert_refused (spies, "soft-link", secret);

  for (gsize i = 0; i < G_N_ELEMENTS (changes); i++)
    {
      assert_refused (spies, changes[i], make_file (rig, "private", changes[i]));
      assert_refused (spies, changes[i], make_file (rig, "granted", changes[i]));
    }

  for (guint i = 1; i < spies->len; i++)
    {
      FerryPlugin *spy = spies->pdata[i];

      assert_answers (call (spy, "locked-in", NULL), "true");
      assert_true (can (spy, "read", granted));
      assert_true (can (spy, "in-vain", granted));
      assert_true (can (spy, "read", "/usr/lib"));
      assert_true (can (spy, "read", ferry_plugin_get_path (spy)));
      assert_false (can (spy, "write", ferry_plugin_get_path (spy)));
    }
}

static int
listen_at (const char *name,
           int type)
{
  struct sockaddr_un address = { AF_UNIX };
  int fd = socket (AF_UNIX, type | SOCK_CLOEXEC, 0);

  g_strlcpy (address.sun_path, name, sizeof address.sun_path);
  if (name[0] == '@')
    address.sun_path[0] = '\0';
  assert_int_equal (bind (fd, (struct sockaddr *) &address, G_STRUCT_OFFSET (struct sockaddr_un, sun_path) + strlen (name)), 0);
  assert_true (type == SOCK_DGRAM || listen (fd, 16) == 0);

  return fd;
}

static void
sockets_and_processes_are_out_of_reach (void **state)
{
  static const char *const on_processes[] = { "signal", "tgkill", "tkill", "pidfd", "set-owner", "limit", "environment", "command" };
  Rig *rig = *state;
  const char *stream = lasting ("%s/stream", rig->directory);
  const char *datagram = lasting ("%s/datagram", rig->directory);
  const char *abstract = lasting ("@%s", rig->directory);
  struct sockaddr_in udp = { AF_INET, 0, { htonl (INADDR_LOOPBACK) } };
  guint16 port;
  int fds[] = { bind_loopback (&port), socket (AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), listen_at (stream, SOCK_STREAM),
                listen_at (datagram, SOCK_DGRAM), listen_at (abstract, SOCK_STREAM), fcntl (STDERR_FILENO, F_DUPFD, 200) };
  g_autoptr (GPtrArray) spies = load_spies (rig, NULL);
  GPid other;
  int input;

  assert_int_equal (listen (fds[0], 16), 0);
  assert_int_equal (bind (fds[1], (struct sockaddr *) &udp, sizeof udp), 0);
  assert_int_equal (getsockname (fds[1], (struct sockaddr *) &udp, &(socklen_t){ sizeof udp }), 0);

  assert_refused (spies, "tcp", lasting ("%u", port));
  assert_refused (spies, "udp", lasting ("%u", ntohs (udp.sin_port)));
  assert_refused (spies, "unix", stream);
  assert_refused (spies, "unix", abstract);
  assert_refused (spies, "unix-pair", datagram);

  assert_true (g_spawn_async_with_pipes (NULL, (char *[]){ "/bin/cat", NULL }, (char *[]){ NULL }, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &other, &input, NULL, NULL, NULL));
  for (gsize i = 0; i < G_N_ELEMENTS (on_processes); i++)
    assert_refused (spies, on_processes[i], lasting ("%d", other));
  close (input);
  waitpid (other, NULL, 0);

  assert_refused (spies, "spawn", "");
  assert_refused (spies, "unlisted", "");
  assert_refused (spies, "quota", lasting ("%ld", sysconf (_SC_OPEN_MAX)));
  assert_refused (spies, "getenv", SECRET_VARIABLE);

  for (guint i = 0; i < spies->len; i++)
    {
      assert_true (can (spies->pdata[i], "descriptor", "2"));
      assert_false (can (spies->pdata[i], "descriptor", lasting ("%d", fds[5])));
    }

  for (gsize i = 0; i < G_N_ELEMENTS (fds); i++)
    close (fds[i]);
}

static guint
count_entries (const char *path)
{
  g_autoptr (GDir) dir = g_dir_open (path, 0, NULL);
  guint count = 0;

  while (g_dir_read_name (dir) != NULL)
    count++;

  return count;
}

static void
its_own_folders_are_its_own (void **state)
{
  FerryPlugin *spy = stage_load (*state, "spy", "spy", "[Permissions]\nRead=xdg-music;xdg-videos");
  FerryPlugin *other = stage_load (*state, "spy", "other", NULL);
  g_autoptr (GVariant) answer = iterate_for (call (spy, "folders", NULL), NULL);
  const char *folders[3], *music;

  g_variant_get (answer, "(&s&s&sm&s)", &folders[0], &folders[1], &folders[2], &music);
  assert_string_equal (folders[0], lasting ("%s/ferry/sandbox/an%%2Fapp/spy", g_get_user_data_dir ()));
  assert_string_equal (folders[1], lasting ("%s/ferry/sandbox/an%%2Fapp/spy", g_get_user_cache_dir ()));

  for (gsize i = 0; i < G_N_ELEMENTS (folders); i++)
    {
      assert_true (can (spy, "save", lasting ("%s/file", folders[i])));
      assert_true (can (spy, "save", lasting ("%s/file", folders[i])));
      assert_true (can (spy, "rename", lasting ("%s/file", folders[i])));
      assert_false (can (other, "read", lasting ("%s/file.new", folders[i])));
      assert_false (can (spy, "rename", folders[i % 2]));
    }

  /* The folder for videos is switched off, and so stands for the home. */
  assert_string_equal (music, scratch_file ("home/Musique"));
  assert_true (can (spy, "read", music));
  assert_false (can (spy, "read", g_get_home_dir ()));
  assert_false (can (other, "read", music));

  /* What a crash leaves in the temporary folder goes, but for the new copy of the plugin. */
  assert_fails (call (spy, "crash", NULL), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED);
  assert_true (can (spy, "read", lasting ("%s/file.new", folders[0])));
  assert_int_equal (count_entries (folders[2]), 1);
}

static void
it_reads_its_data_but_not_a_folder_of_the_users (void **state)
{
  Rig *rig = *state;
  const char *data = make_file (rig, "data/spy", "file");
  const char *neighbour = make_file (rig, "data/other", "file");
  g_autoptr (GFile) module = g_file_new_for_path (MODULE_DIR "/libspy.so");
  g_autoptr (GFile) copy = g_file_new_for_path (scratch_file ("home/Musique/libstray.so"));
  g_autoptr (FerryPlugin) stray = NULL;
  FerryPlugin *spy;

  stage_require_sandbox ();
  rig_copy (rig, "spy", "code/libspy.so");
  rig_write (rig, "code/spy.plugin", "[Plugin]\nModule=spy\n", -1);
  ferry_plugin_host_add_search_path_full (rig->host, lasting ("%s/code", rig->directory), lasting ("%s/data", rig->directory));
  spy = ferry_plugin_host_find_plugin (rig->host, "spy");
  assert_true (ferry_plugin_host_load_plugin (rig->host, spy, NULL));
  assert_answers (call (spy, "data-dir", NULL), lasting ("'%s/data/spy'", rig->directory));
  assert_true (can (spy, "read", data));
  assert_false (can (spy, "read", neighbour));

  assert_true (g_file_copy (module, copy, G_FILE_COPY_NONE, NULL, NULL, NULL, NULL));
  assert_true (g_file_set_contents (scratch_file ("home/Musique/song"), "", 0, NULL));
  stray = ferry_plugin_host_load (rig->host, g_file_peek_path (copy), NULL);
  assert_true (can (stray, "read", g_file_peek_path (copy)));
  assert_false (can (stray, "read", scratch_file ("home/Musique/song")));
}

#define assert_denied(future, part) assert_fails_with (future, G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED, part)

static void
only_what_is_asked_and_granted_is_allowed (void **state)
{
  Rig *rig = *state;
  FerryPlugin *base = stage_install (rig, "subject", "base", NULL);
  FerryPlugin *plugin = stage_install (rig, "subject", "top", "Depends=base");

  ferry_plugin_set_grant (plugin, NULL);
  assert_true (ferry_plugin_host_load_plugin (rig->host, plugin, NULL));
  assert_int_equal (ferry_plugin_get_isolation (base), FERRY_ISOLATION_SANDBOX);
  assert_denied (call (plugin, "ask", "('echo', <1>)"), "“top” asks for “Hooks=echo”, but the host has not granted it");
  assert_denied (call (plugin, "relay", "('base', 'build', <()>)"), "asks for “Depends=base”");
  assert_answers (call (plugin, "inspect", "'base'"), "('base', nothing)");

  ferry_plugin_host_add_hook (rig->host, "more", NULL, FERRY_HOOK_MODE_TASK, hook_echo, NULL, NULL);
  ferry_plugin_set_grant (plugin, (const char *[]){ "Hooks=echo", "Hooks=more", "Depends=base", "nonsense", NULL });
  assert_denied (call (plugin, "ask", "('echo', <1>)"), "has not granted");

  assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
  assert_answers (call (plugin, "ask", "('echo', <1>)"), "1");
  assert_answers (call (plugin, "relay", "('base', 'build', <()>)"), "1");
  assert_denied (call (plugin, "ask", "('note', <'no'>)"), "has not granted");
  assert_denied (call (plugin, "ask", "('more', <1>)"), "its manifest lacks “Hooks=more” in [Permissions]");
}

static void
no_reload_or_restart_widens_a_grant (void **state)
{
  Rig *rig = *state;
  const char *secret = make_file (rig, "private", "file");
  FerryPlugin *spy = stage_load (rig, "spy", "spy", NULL);
  const char *wider = lasting ("Read=%s/private", rig->directory);

  rig_write (rig, "spy/spy.plugin", lasting ("[Plugin]\nModule=spy\n[Permissions]\n%s\n", wider), -1);
  ferry_plugin_host_set_isolation (rig->host, FERRY_ISOLATION_NONE);
  assert_true (ferry_plugin_host_reload (rig->host, spy, NULL));
  assert_false (can (spy, "read", secret));

  ferry_plugin_set_grant (spy, (const char *[]){ wider, NULL });
  assert_fails (call (spy, "crash", NULL), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED);
  assert_false (can (spy, "read", secret));

  assert_true (ferry_plugin_host_reload (rig->host, spy, NULL));
  assert_true (can (spy, "read", secret));
}

static void
no_link_widens_a_grant (void **state)
{
  Rig *rig = *state;
  const char *secret = make_file (rig, "private", "file");
  const char *link = lasting ("%s/ferry/sandbox/an%%2Fapp/linker/link", g_get_user_data_dir ());
  FerryPlugin *spy = stage_load (rig, "spy", "linker", lasting ("[Permissions]\nRead=%s", link));

  assert_false (can (spy, "soft-link", lasting ("%s/private", rig->directory)));
  assert_true (g_file_test (link, G_FILE_TEST_IS_SYMLINK));
  assert_fails (call (spy, "crash", NULL), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_DIED);
  assert_false (can (spy, "read", secret));
  assert_true (ferry_plugin_host_reload (rig->host, spy, NULL));
  assert_false (can (spy, "read", secret));
}

static void
a_plugin_that_moves_keeps_its_isolation (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) spy = g_object_ref (stage_install (rig, "spy", "spy", NULL));

  ferry_plugin_host_set_isolation (rig->host, FERRY_ISOLATION_NONE);
  ferry_plugin_set_isolation (spy, FERRY_ISOLATION_SANDBOX);
  assert_int_equal (rename (lasting ("%s/spy", rig->directory), lasting ("%s/moved", rig->directory)), 0);
  ferry_plugin_host_add_search_path (rig->host, rig->directory);

  assert_ptr_not_equal (ferry_plugin_host_find_plugin (rig->host, "spy"), spy);
  assert_int_equal (ferry_plugin_get_isolation (ferry_plugin_host_find_plugin (rig->host, "spy")), FERRY_ISOLATION_SANDBOX);
}

static void
a_sandbox_that_cannot_be_made_fails_the_load (void **state)
{
  Rig *rig = *state;
  FerryPlugin *spy = stage_install (rig, "spy", "spy", NULL);
  FerryPlugin *muddled = stage_install (rig, "spy", "muddled", "[Permissions]\nNetwork=example.org");
  g_autoptr (GError) error = NULL;

  cap_landlock ("0");
  assert_false (ferry_plugin_host_load_plugin (rig->host, spy, &error));
  cap_landlock (NULL);
  assert_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_ISOLATION);
  assert_contains (error->message, "“spy” cannot have a sandbox: It needs Landlock");
  g_clear_error (&error);

  assert_false (ferry_plugin_host_load_plugin (rig->host, muddled, &error));
  assert_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_BAD_MANIFEST);
  assert_contains (error->message, "muddled.plugin");

  ferry_plugin_set_isolation (muddled, FERRY_ISOLATION_PROCESS);
  assert_true (ferry_plugin_host_load_plugin (rig->host, muddled, NULL));
}

/* Where the platform or the build has none, the plugin does not run without one instead. */
static void
a_sandboxed_load_works_or_says_what_is_missing (void **state)
{
  Rig *rig = *state;
  const char *missing = !HAS_SANDBOX ? "without libseccomp" : stage_get_landlock_abi () == 0 ? "It needs Landlock"
                                                                                             : NULL;
  g_autoptr (GError) error = NULL;
  FerryPlugin *spy;

  ferry_plugin_host_set_isolation (rig->host, FERRY_ISOLATION_NONE);
  spy = stage_install (rig, "spy", "spy", NULL);
  ferry_plugin_set_isolation (spy, FERRY_ISOLATION_SANDBOX);

  assert_int_equal (ferry_plugin_host_load_plugin (rig->host, spy, &error), missing == NULL);
  if (missing != NULL)
    {
      assert_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_ISOLATION);
      assert_contains (error->message, missing);
    }
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    STAGE_TEST (files_are_out_of_reach, SANDBOX),
    STAGE_TEST (sockets_and_processes_are_out_of_reach, SANDBOX),
    STAGE_TEST (its_own_folders_are_its_own, SANDBOX),
    STAGE_TEST (it_reads_its_data_but_not_a_folder_of_the_users, SANDBOX),
    STAGE_TEST (only_what_is_asked_and_granted_is_allowed, SANDBOX),
    STAGE_TEST (no_reload_or_restart_widens_a_grant, SANDBOX),
    STAGE_TEST (no_link_widens_a_grant, SANDBOX),
    STAGE_TEST (a_plugin_that_moves_keeps_its_isolation, SANDBOX),
    STAGE_TEST (a_sandbox_that_cannot_be_made_fails_the_load, SANDBOX),
    STAGE_TEST (a_sandboxed_load_works_or_says_what_is_missing, SANDBOX),
  };

  stage_init (FALSE);
  g_set_prgname ("an/app");
  g_setenv (SECRET_VARIABLE, "secret", TRUE);
  g_setenv ("FERRY_LANDLOCK_ABI", "99", TRUE);
  g_setenv ("HOME", scratch_file ("home"), TRUE);
  g_mkdir_with_parents (scratch_file ("home/Musique"), 0700);
  g_mkdir_with_parents (scratch_file ("config"), 0700);
  g_file_set_contents (scratch_file ("config/user-dirs.dirs"), "XDG_MUSIC_DIR=\"$HOME/Musique\"\nXDG_VIDEOS_DIR=\"$HOME/\"\n", -1, NULL);

  return cmocka_run_group_tests (tests, NULL, NULL);
}
