/* SPDX-License-Identifier: MIT */

/* A plugin that misbehaves, and so must never run in the test's own process. */

#include <fcntl.h>
#include <ferry.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "plugins/wire/ferry-message-private.h"
#include "runtime/platform/ferry-checkers-private.h"

#define HOOK(name) static GVariant *name (FerryCall *call, GVariant *args, gpointer data, GError **error)
#define MIB ((gsize) 1024 * 1024)

static guint
recurse (guint depth) /* NOLINT(misc-no-recursion) */
{
  volatile char frame[512] = { 1 };

  return depth < G_MAXUINT ? recurse (depth + 1) + frame[depth % sizeof frame] : 0;
}

/* Far more than the tests' limit, and then it only spins. */
static gpointer
eat (gpointer data)
{
  for (volatile guint i = 0;; i++)
    if (i < 1024)
      memset (mmap (NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, MIB);

  return NULL;
}

static void
commit (const char *deed)
{
  /* A fault right beside a stack would count as its overflow. */
  if (g_str_equal (deed, "crash"))
    ((volatile char *) mmap (NULL, MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))[MIB / 2] = 1;
  else if (g_str_equal (deed, "abort"))
    abort ();
  else if (g_str_equal (deed, "exit"))
    exit (7);
  else if (g_str_equal (deed, "overflow"))
    recurse (0);
  else if (g_str_equal (deed, "kill"))
    (void) raise (SIGKILL);
  else if (g_str_equal (deed, "stop"))
    (void) raise (SIGSTOP);
  else if (g_str_equal (deed, "leave"))
    syscall (SYS_exit, 0);
  else if (g_str_equal (deed, "eat"))
    eat (NULL);
  else if (g_str_equal (deed, "close"))
    syscall (SYS_close, FERRY_RUNNER_FD); /* not close(), whose race ThreadSanitizer would rightly report */
  else if (g_str_equal (deed, "garbage"))
    send (FERRY_RUNNER_FD, "Hello, is this the terminal?", 28, 0);
  else if (!g_str_equal (deed, "spin"))
    return;

  for (volatile guint i = 0;; i++)
    continue;
}

/* The deed is in a file beside the plugin, so that it can change between starts. */
static void
commit_if_asked (const char *directory)
{
  g_autofree char *path = g_build_filename (directory, "deed", NULL);
  g_autofree char *deed = NULL;

  if (g_file_get_contents (path, &deed, NULL, NULL))
    commit (deed);
}

#ifdef CONSTRUCTOR_DEED
__attribute__ ((constructor)) static void
construct (void)
{
  /* ThreadSanitizer takes an exit() within dlopen() for a fault, and changes the status. */
  if (FERRY_TSAN && g_str_equal (CONSTRUCTOR_DEED, "exit"))
    syscall (SYS_exit_group, 7);

  commit (CONSTRUCTOR_DEED);
}
#endif

HOOK (misbehave)
{
  commit (g_variant_get_string (args, NULL));

  return NULL;
}

/* Once the host has heard that it runs, even if it is cancelled meanwhile. */
HOOK (misbehave_later)
{
  g_autoptr (GVariant) heard = ferry_await (ferry_plugin_call_host (ferry_call_get_plugin (call), "note", args), error);

  g_clear_pointer (&heard, g_variant_unref);

  return misbehave (call, args, data, error);
}

HOOK (pid)
{
  return g_variant_new_int32 (getpid ());
}

HOOK (stall)
{
  return ferry_await (ferry_sleep (NULL, FERRY_FOREVER), error);
}

HOOK (eat_later)
{
  g_thread_unref (g_thread_new ("eater", eat, NULL));

  return NULL;
}

static gpointer
spin (gpointer data,
      GError **error)
{
  ferry_future_unref (ferry_plugin_call_host (data, "note", g_variant_new_string ("spinning")));
  commit ("spin");

  return NULL;
}

HOOK (spin_later)
{
  ferry_future_unref (ferry_spawn_blocking (NULL, spin, ferry_call_get_plugin (call), NULL, NULL));

  return NULL;
}

HOOK (print)
{
  const char *text;
  guint32 times;

  g_variant_get (args, "(^&ayu)", &text, &times);
  while (times-- > 0)
    (void) fputs (text, stdout);

  return NULL;
}

HOOK (flood)
{
  for (;;)
    {
      GVariant *partial = g_variant_ref_sink (g_variant_new_uint32 (0));

      if (!ferry_sender_send (ferry_call_get_sender (call), partial, error))
        {
          g_variant_unref (partial);
          return NULL;
        }
    }
}

HOOK (fail)
{
  g_set_error_literal (error, g_quark_from_string (g_variant_get_string (args, NULL)), 5, "Failed on purpose");

  return NULL;
}

/* Sends a frame so many times, with a file of that size and with those seals unless the size is 0. */
HOOK (forge)
{
  g_autoptr (GVariant) frame = NULL;
  guint32 times, file_size, seals;
  union
  {
    struct cmsghdr header;
    char bytes[CMSG_SPACE (sizeof (int))];
  } control = { .header = { .cmsg_len = CMSG_LEN (sizeof (int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS } };
  int file = memfd_create ("forged", MFD_ALLOW_SEALING);
  struct iovec part;

  g_variant_get (args, "(@ayuuu)", &frame, &times, &file_size, &seals);
  g_assert_true (ftruncate (file, file_size) == 0 && fcntl (file, F_ADD_SEALS, seals) == 0);
  memcpy (CMSG_DATA (&control.header), &file, sizeof file);
  part = (struct iovec){ (gpointer) g_variant_get_data (frame), g_variant_get_size (frame) };

  while (times-- > 0)
    sendmsg (FERRY_RUNNER_FD, &(struct msghdr){ .msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = file_size > 0 ? sizeof control : 0 }, 0);
  close (file);

  return NULL;
}

/* Answers with the id of a child that waits for ever, and holds the socket and the output. */
HOOK (leave_child)
{
  pid_t child = fork ();

  if (child == 0)
    for (;;)
      pause ();

  return g_variant_new_int32 (child);
}

/* Adds so many more hooks. */
HOOK (multiply)
{
  static guint n_added;

  for (guint32 n = g_variant_get_uint32 (args); n > 0; n--)
    {
      g_autofree char *name = g_strdup_printf ("extra-%u", n_added++);

      ferry_plugin_add_hook (ferry_call_get_plugin (call), name, "()", FERRY_HOOK_MODE_MAIN, pid, NULL, NULL);
    }

  return NULL;
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  static const char *const names[] = { "do-main", "do-blocking", "do-task", "do-local" };
  g_autofree char *directory = g_path_get_dirname (ferry_plugin_get_path (plugin));

  commit_if_asked (directory);

  for (FerryHookMode mode = 0; mode < G_N_ELEMENTS (names); mode++)
    ferry_plugin_add_hook (plugin, names[mode], "s", mode, misbehave, NULL, NULL);

  ferry_plugin_add_hook (plugin, "do-later", "s", FERRY_HOOK_MODE_LOCAL, misbehave_later, NULL, NULL);
  ferry_plugin_add_hook (plugin, "pid", "()", FERRY_HOOK_MODE_BLOCKING, pid, NULL, NULL);
  ferry_plugin_add_hook (plugin, "stall", NULL, FERRY_HOOK_MODE_TASK, stall, NULL, NULL);
  ferry_plugin_add_hook (plugin, "eat-later", "()", FERRY_HOOK_MODE_MAIN, eat_later, NULL, NULL);
  ferry_plugin_add_hook (plugin, "spin-later", "()", FERRY_HOOK_MODE_MAIN, spin_later, NULL, NULL);
  ferry_plugin_add_hook (plugin, "print", "(ayu)", FERRY_HOOK_MODE_MAIN, print, NULL, NULL);
  ferry_plugin_add_hook (plugin, "flood", "()", FERRY_HOOK_MODE_BLOCKING, flood, NULL, NULL);
  ferry_plugin_add_hook (plugin, "multiply", "u", FERRY_HOOK_MODE_MAIN, multiply, NULL, NULL);
  ferry_plugin_add_hook (plugin, "fail", "s", FERRY_HOOK_MODE_MAIN, fail, NULL, NULL);
  ferry_plugin_add_hook (plugin, "forge", "(ayuuu)", FERRY_HOOK_MODE_MAIN, forge, NULL, NULL);
  ferry_plugin_add_hook (plugin, "leave-child", "()", FERRY_HOOK_MODE_MAIN, leave_child, NULL, NULL);

  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
