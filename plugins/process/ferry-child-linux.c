/* SPDX-License-Identifier: MIT */

#include "plugins/process/ferry-child-private.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugins/ferry-plugin-error.h"
#include "plugins/wire/ferry-message-private.h"
#include "runtime/ferry-runtime-private.h"

#define RUNNER_NAME "ferry-runner"

/* glibc names it only from 2.36 on. */
#define ID_IS_PIDFD ((idtype_t) 3)

static void
close_fd (int *fd)
{
  if (*fd >= 0)
    close (*fd);
  *fd = -1;
}

void
ferry_child_init (FerryChild *self)
{
  *self = (FerryChild){ 0, -1, -1, -1, -1, { -1, -1 } };
}

void
ferry_child_clear (FerryChild *self)
{
  ferry_child_kill (self);
  close_fd (&self->socket);
  close_fd (&self->output);
  close_fd (&self->exit);
  close_fd (&self->memory);
  close_fd (&self->lifeline[0]);
  close_fd (&self->lifeline[1]);
}

char *
ferry_find_library (void)
{
  Dl_info library;

  return dladdr (ferry_find_library, &library) != 0 ? realpath (library.dli_fname, NULL) : NULL;
}

/* The runner is installed in a folder below the library's, and is built below it too. So it moves with its prefix. */
char *
ferry_find_runner (GError **error)
{
  g_autofree char *path = ferry_find_library ();
  g_autofree char *directory = g_path_get_dirname (path != NULL ? path : "");
  g_autofree char *installed = g_build_filename (directory, FERRY_API_NAME, RUNNER_NAME, NULL);
  g_autofree char *built = g_build_filename (directory, "plugins", "runner", RUNNER_NAME, NULL);
  g_autofree char *name = g_filename_display_name (installed);

  /* A library that has been replaced since it was loaded may have no path, and the current directory will not do. */
  if (path != NULL && g_file_test (installed, G_FILE_TEST_IS_EXECUTABLE))
    return g_steal_pointer (&installed);
  if (path != NULL && g_file_test (built, G_FILE_TEST_IS_EXECUTABLE))
    return g_steal_pointer (&built);

  g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_ISOLATION, _ ("The program “%s”, which is a part of Ferry, is missing"), name);

  return NULL;
}

/* Keeps one dup2() in the child from overwriting the source of the next, in an app that has closed its standard descriptors. */
static gboolean
move_up (int *fd)
{
  int moved = *fd > FERRY_RUNNER_FD ? *fd : fcntl (*fd, F_DUPFD_CLOEXEC, FERRY_RUNNER_FD + 1);

  if (moved != *fd && moved >= 0)
    {
      close (*fd);
      *fd = moved;
    }

  return moved >= 0;
}

#ifdef __GLIBC__

static int
add_close_of_the_rest (posix_spawn_file_actions_t *actions)
{
  return posix_spawn_file_actions_addclosefrom_np (actions, FERRY_RUNNER_FD + 1);
}

void
ferry_child_close_inherited (void)
{
}

#else

/* This misses a descriptor that another thread opens meanwhile, so a sandbox needs the next function too. */
static int
add_close_of_the_rest (posix_spawn_file_actions_t *actions)
{
  DIR *folder = opendir ("/proc/self/fd");
  const struct dirent *entry;
  int result = 0;

  if (folder == NULL)
    return errno;

  while (result == 0 && (entry = readdir (folder)) != NULL)
    {
      int fd = (int) g_ascii_strtoll (entry->d_name, NULL, 10);

      if (fd > FERRY_RUNNER_FD)
        result = posix_spawn_file_actions_addclose (actions, fd);
    }
  closedir (folder);

  return result;
}

void
ferry_child_close_inherited (void)
{
  /* Every kernel with Landlock has it. */
  syscall (SYS_close_range, FERRY_RUNNER_FD + 1, G_MAXUINT, 0);
}

#endif

/* Returns an errno, or 0. */
static int
spawn (GPid *pid,
       char **argv,
       char **environment,
       int socket,
       int output)
{
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t signals;
  int result;

  posix_spawn_file_actions_init (&actions);
  posix_spawn_file_actions_adddup2 (&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2 (&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_adddup2 (&actions, socket, FERRY_RUNNER_FD);
  posix_spawn_file_actions_addopen (&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  result = add_close_of_the_rest (&actions);

  /* The leader of a session cannot leave its process group, and has no terminal. */
  posix_spawnattr_init (&attributes);
  posix_spawnattr_setflags (&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  sigfillset (&signals);
  posix_spawnattr_setsigdefault (&attributes, &signals);
  sigemptyset (&signals);
  posix_spawnattr_setsigmask (&attributes, &signals);

  if (result == 0)
    result = posix_spawn (pid, argv[0], &actions, &attributes, argv, environment);

  posix_spawnattr_destroy (&attributes);
  posix_spawn_file_actions_destroy (&actions);

  return result;
}

/* The app keeps both ends of a pipe, and asks that news of either be sent to the child's group, as SIGKILL. So the
 * kernel kills that group when the app ends in any way, or writes to the pipe. Unlike a parent-death signal, this is
 * tied to no thread and is out of the child's reach; and unlike kill(), it cannot hit a process that has reused the id. */
static gboolean
arm_lifeline (FerryChild *self)
{
  for (int i = 0; i < 2; i++)
    if (fcntl (self->lifeline[i], F_SETOWN, -self->pid) != 0 || fcntl (self->lifeline[i], F_SETSIG, SIGKILL) != 0 ||
        fcntl (self->lifeline[i], F_SETFL, O_ASYNC | O_NONBLOCK) != 0)
      return FALSE;

  return TRUE;
}

static gboolean
watch (FerryChild *self,
       GError **error)
{
  g_autofree char *statm = g_strdup_printf ("/proc/%d/statm", self->pid);
  const char *failure;

  if ((self->exit = (int) syscall (SYS_pidfd_open, self->pid, 0)) < 0)
    failure = _ ("Cannot watch a process with pidfd_open(), which needs Linux 5.4");
  else if ((self->memory = open (statm, O_RDONLY | O_CLOEXEC)) < 0)
    failure = _ ("Cannot watch the memory of a process in /proc");
  else if (!arm_lifeline (self))
    failure = _ ("Cannot tie a process to the life of its host");
  else
    return TRUE;

  g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_ISOLATION, "%s: %s", failure, g_strerror (errno));

  /* It has run none of the plugin's code, and exits as its socket closes. */
  close_fd (&self->socket);
  while (waitpid (self->pid, NULL, 0) < 0 && errno == EINTR)
    continue;

  return FALSE;
}

gboolean
ferry_child_spawn (FerryChild *self,
                   char **argv,
                   char **environment,
                   GError **error)
{
  int sockets[2] = { -1, -1 };
  int output[2] = { -1, -1 };
  int cause;

  if (socketpair (AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) == 0 && pipe2 (output, O_CLOEXEC) == 0 &&
      fcntl (output[0], F_SETFL, O_NONBLOCK) == 0 && pipe2 (self->lifeline, O_CLOEXEC) == 0 &&
      move_up (&sockets[0]) && move_up (&sockets[1]) && move_up (&output[1]) && move_up (&self->lifeline[0]) && move_up (&self->lifeline[1]))
    cause = spawn (&self->pid, argv, environment, sockets[1], output[1]);
  else
    cause = errno;

  self->socket = sockets[0];
  self->output = output[0];
  close_fd (&sockets[1]);
  close_fd (&output[1]);

  if (cause == 0 && watch (self, error))
    return TRUE;

  if (cause != 0)
    g_set_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES, _ ("Cannot start %s: %s"), RUNNER_NAME, g_strerror (cause));
  ferry_child_clear (self);

  return FALSE;
}

void
ferry_child_kill (FerryChild *self)
{
  G_GNUC_UNUSED gssize written = self->lifeline[1] >= 0 ? write (self->lifeline[1], "", 1) : 0;
}

FerryChildEnd
ferry_child_reap (FerryChild *self)
{
  siginfo_t info = { 0 };

  while (waitid (ID_IS_PIDFD, self->exit, &info, WEXITED) != 0)
    if (errno != EINTR)
      return (FerryChildEnd){ 0, -1 };

  return info.si_code == CLD_EXITED ? (FerryChildEnd){ 0, info.si_status } : (FerryChildEnd){ info.si_status, -1 };
}

guint64
ferry_child_get_resident_size (FerryChild *self)
{
  char text[128] = { 0 };
  const char *resident = pread (self->memory, text, sizeof text - 1, 0) > 0 ? strchr (text, ' ') : NULL;

  return resident != NULL ? g_ascii_strtoull (resident + 1, NULL, 10) * sysconf (_SC_PAGESIZE) : 0;
}

#define NAME(signal) [signal] = #signal

/* It knows those that end a process. */
char *
ferry_name_signal (int number)
{
  /* clang-format off */
  static const char *const names[NSIG] = {
    NAME (SIGABRT), NAME (SIGALRM), NAME (SIGBUS), NAME (SIGFPE), NAME (SIGHUP), NAME (SIGILL), NAME (SIGINT), NAME (SIGKILL),
    NAME (SIGPIPE), NAME (SIGPOLL), NAME (SIGPROF), NAME (SIGPWR), NAME (SIGQUIT), NAME (SIGSEGV), NAME (SIGSYS), NAME (SIGTERM),
    NAME (SIGTRAP), NAME (SIGUSR1), NAME (SIGUSR2), NAME (SIGVTALRM), NAME (SIGXCPU), NAME (SIGXFSZ),
  };
  /* clang-format on */

  return number > 0 && number < NSIG && names[number] != NULL ? g_strdup (names[number]) : g_strdup_printf (_ ("signal %d"), number);
}
