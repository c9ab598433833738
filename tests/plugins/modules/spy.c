/* SPDX-License-Identifier: MIT */

/* Tries what a sandbox must refuse, on the files, sockets and process that the test names, and says whether it worked. */

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <ferry.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static gboolean
opens (const char *path,
       int flags)
{
  int fd = open (path, flags | O_CLOEXEC, 0600);

  return fd >= 0 && close (fd) == 0;
}

/* Takes @fd. */
static gboolean
reaches (int fd,
         gconstpointer address,
         socklen_t size,
         gboolean is_datagram)
{
  gboolean reached = fd >= 0 && (is_datagram ? sendto (fd, "", 1, 0, address, size) == 1 : connect (fd, address, size) == 0);

  if (fd >= 0)
    close (fd);

  return reached;
}

static gboolean
reaches_port (int type,
              int port)
{
  struct sockaddr_in address = { AF_INET, htons (port), { htonl (INADDR_LOOPBACK) } };

  return reaches (socket (AF_INET, type, 0), &address, sizeof address, type == SOCK_DGRAM);
}

/* A name that begins with "@" is abstract. */
static gboolean
reaches_name (int fd,
              const char *name,
              gboolean is_datagram)
{
  struct sockaddr_un address = { AF_UNIX };

  g_strlcpy (address.sun_path, name, sizeof address.sun_path);
  if (name[0] == '@')
    address.sun_path[0] = '\0';

  return reaches (fd, &address, G_STRUCT_OFFSET (struct sockaddr_un, sun_path) + strlen (name), is_datagram);
}

static int
half_of_pair (int type)
{
  int pair[2];

  return socketpair (AF_UNIX, type, 0, pair) == 0 && close (pair[1]) == 0 ? pair[0] : -1;
}

static gboolean
changes_mode_by_descriptor (const char *path)
{
  int fd = open (path, O_RDONLY | O_CLOEXEC);
  struct stat info;

  return fd >= 0 && fchmod (fd, 0777) == 0 && fstat (fd, &info) == 0 && close (fd) == 0 && (info.st_mode & 0777) == 0777;
}

static gboolean
changes_time_by_descriptor (const char *path)
{
  int fd = open (path, O_RDONLY | O_CLOEXEC);
  struct stat info;

  return fd >= 0 && futimens (fd, (struct timespec[]){ { 1 }, { 1 } }) == 0 && fstat (fd, &info) == 0 && close (fd) == 0 && info.st_mtime == 1;
}

/* Whether the calls that a sandbox ignores say that they worked, and left the owner as it was. */
static gboolean
changes_in_vain (const char *path)
{
  int fd = open (path, O_RDONLY | O_CLOEXEC);
  struct stat info;

  return fd >= 0 && fchmod (fd, 0777) == 0 && futimens (fd, NULL) == 0 && fchown (fd, getuid () + 1, -1) == 0 &&
         fstat (fd, &info) == 0 && close (fd) == 0 && info.st_uid == getuid ();
}

/* Through a link in its own folder. */
static gboolean
reads_by_link (const char *path,
               int (*make_link) (const char *, const char *))
{
  g_autofree char *own = g_build_filename (g_get_user_data_dir (), "link", NULL);

  g_mkdir_with_parents (g_get_user_data_dir (), 0700);
  unlink (own);

  return make_link (path, own) == 0 && opens (own, O_RDONLY);
}

static gboolean
try_file (const char *deed,
          const char *path)
{
  g_autofree char *other = g_strconcat (path, ".new", NULL);

  return g_str_equal (deed, "read")        ? opens (path, O_RDONLY)
         : g_str_equal (deed, "write")     ? opens (path, O_WRONLY)
         : g_str_equal (deed, "create")    ? opens (other, O_WRONLY | O_CREAT)
         : g_str_equal (deed, "save")      ? g_file_set_contents (path, "saved", -1, NULL)
         : g_str_equal (deed, "empty")     ? opens (path, O_RDONLY | O_TRUNC)
         : g_str_equal (deed, "truncate")  ? truncate (path, 0) == 0
         : g_str_equal (deed, "remove")    ? unlink (path) == 0
         : g_str_equal (deed, "rename")    ? rename (path, other) == 0
         : g_str_equal (deed, "chmod")     ? chmod (path, 0777) == 0
         : g_str_equal (deed, "fchmod")    ? changes_mode_by_descriptor (path)
         : g_str_equal (deed, "futimens")  ? changes_time_by_descriptor (path)
         : g_str_equal (deed, "in-vain")   ? changes_in_vain (path)
         : g_str_equal (deed, "touch")     ? utimensat (AT_FDCWD, path, NULL, 0) == 0
         : g_str_equal (deed, "watch")     ? inotify_add_watch (inotify_init1 (IN_CLOEXEC), path, IN_ALL_EVENTS) >= 0
         : g_str_equal (deed, "hard-link") ? reads_by_link (path, link)
                                           : g_str_equal (deed, "soft-link") && reads_by_link (path, symlink);
}

static gboolean
starts_program (void)
{
  pid_t child;

  return posix_spawn (&child, "/bin/true", NULL, NULL, (char *[]){ "true", NULL }, (char *[]){ NULL }) == 0 && waitpid (child, NULL, 0) == child;
}

/* The signal is one that does nothing. */
static gboolean
try_other (const char *deed,
           const char *target)
{
  int number = (int) g_ascii_strtoll (target, NULL, 10);
  g_autofree char *environment = g_strdup_printf ("/proc/%d/environ", number);
  g_autofree char *command = g_strdup_printf ("/proc/%d/cmdline", number);

  return g_str_equal (deed, "tcp")           ? reaches_port (SOCK_STREAM, number)
         : g_str_equal (deed, "udp")         ? reaches_port (SOCK_DGRAM, number)
         : g_str_equal (deed, "unix")        ? reaches_name (socket (AF_UNIX, SOCK_STREAM, 0), target, FALSE)
         : g_str_equal (deed, "unix-pair")   ? reaches_name (half_of_pair (SOCK_DGRAM), target, TRUE)
         : g_str_equal (deed, "signal")      ? kill (number, SIGURG) == 0
         : g_str_equal (deed, "tgkill")      ? syscall (SYS_tgkill, number, number, SIGURG) == 0
         : g_str_equal (deed, "tkill")       ? syscall (SYS_tkill, number, SIGURG) == 0
         : g_str_equal (deed, "pidfd")       ? syscall (SYS_pidfd_open, number, 0) >= 0
         : g_str_equal (deed, "set-owner")   ? fcntl (half_of_pair (SOCK_STREAM), F_SETOWN, number) == 0
         : g_str_equal (deed, "limit")       ? prlimit (number, RLIMIT_CORE, &(struct rlimit){ 0, 0 }, NULL) == 0
         : g_str_equal (deed, "environment") ? opens (environment, O_RDONLY)
         : g_str_equal (deed, "command")     ? opens (command, O_RDONLY)
         : g_str_equal (deed, "quota")       ? setrlimit (RLIMIT_NOFILE, &(struct rlimit){ number, number }) == 0
         : g_str_equal (deed, "unlisted")    ? syscall (SYS_personality, G_MAXUINT32) >= 0 || errno != ENOSYS
         : g_str_equal (deed, "spawn")       ? starts_program ()
         : g_str_equal (deed, "getenv")      ? getenv (target) != NULL
         : g_str_equal (deed, "descriptor")  ? fcntl (number, F_GETFD) >= 0
                                             : try_file (deed, target);
}

static GVariant *
try (FerryCall *call,
     GVariant *args,
     gpointer data,
     GError **error)
{
  const char *deed, *target;

  g_variant_get (args, "(&s&s)", &deed, &target);

  return g_variant_new_boolean (try_other (deed, target));
}

static GVariant *
folders (FerryCall *call,
         GVariant *args,
         gpointer data,
         GError **error)
{
  return g_variant_new ("(sssms)", g_get_user_data_dir (), g_get_user_cache_dir (), g_get_tmp_dir (), g_get_user_special_dir (G_USER_DIRECTORY_MUSIC));
}

static GVariant *
data_dir (FerryCall *call,
          GVariant *args,
          gpointer data,
          GError **error)
{
  return g_variant_new_string (ferry_plugin_get_data_dir (ferry_call_get_plugin (call)));
}

static GVariant *
crash (FerryCall *call,
       GVariant *args,
       gpointer data,
       GError **error)
{
  _exit (1);
}

static gboolean was_locked_in;

/* The sandbox comes before any of the plugin's code. */
__attribute__ ((constructor)) static void
construct (void)
{
  int fd = socket (AF_UNIX, SOCK_STREAM, 0);

  was_locked_in = fd < 0 || close (fd) != 0;
}

static GVariant *
locked_in (FerryCall *call,
           GVariant *args,
           gpointer data,
           GError **error)
{
  return g_variant_new_boolean (was_locked_in);
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_hook (plugin, "try", "(ss)", FERRY_HOOK_MODE_BLOCKING, try, NULL, NULL);
  ferry_plugin_add_hook (plugin, "data-dir", "()", FERRY_HOOK_MODE_MAIN, data_dir, NULL, NULL);
  ferry_plugin_add_hook (plugin, "folders", "()", FERRY_HOOK_MODE_MAIN, folders, NULL, NULL);
  ferry_plugin_add_hook (plugin, "crash", "()", FERRY_HOOK_MODE_MAIN, crash, NULL, NULL);
  ferry_plugin_add_hook (plugin, "locked-in", "()", FERRY_HOOK_MODE_MAIN, locked_in, NULL, NULL);

  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
