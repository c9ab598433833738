/* SPDX-License-Identifier: MIT */

#include "plugins/sandbox/ferry-sandbox-private.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <linux/openat2.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Older headers lack the rights of later versions, and the fields for them. */
#define ACCESS_OF_ABI_1 ((1ULL << 13) - 1)
#define ACCESS_REFER (1ULL << 13)
#define ACCESS_TRUNCATE (1ULL << 14)
#define ACCESS_IOCTL_DEV (1ULL << 15)
#define ALL_TCP 3
#define ALL_SCOPES 3

typedef struct
{
  guint64 handled_access_fs;
  guint64 handled_access_net;
  guint64 scoped;
} Ruleset;

#define READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define WRITE                                                                                              \
  (READ | LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE | \
   LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SYM | ACCESS_REFER | ACCESS_TRUNCATE)
#define FOR_FILES (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE)

/* The system's libraries and data, and what libc reads of its own process. */
static const char *const system_paths[] = {
  "/usr", "/lib", "/lib64", "/app", "/nix/store", "/gnu/store",
  "/etc/ld.so.cache", "/etc/localtime", "/etc/fonts", "/etc/ssl/openssl.cnf", "/var/cache/fontconfig",
  "/dev/random", "/dev/urandom", "/dev/zero", "/sys/devices/system/cpu", "/proc/self/maps", NULL
};

static const char *const system_sinks[] = { "/dev/null", NULL };

static gboolean signals_are_scoped;

static gboolean
fail (GError **error,
      const char *reason)
{
  g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_ISOLATION, "%s: %s", reason, g_strerror (errno));

  return FALSE;
}

/* A path that cannot be opened gets no rule, and so stays out of reach. */
static gboolean
allow (int ruleset,
       const char *const *paths,
       guint64 access)
{
  for (; *paths != NULL; paths++)
    {
      struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = g_str_has_prefix (*paths, FERRY_WITHOUT_LINKS "/") ? RESOLVE_NO_SYMLINKS : 0 };
      struct landlock_path_beneath_attr rule = { access, (int) syscall (SYS_openat2, AT_FDCWD, *paths, &how, sizeof how) };
      struct stat info;
      long result;

      if (rule.parent_fd < 0)
        continue;

      if (fstat (rule.parent_fd, &info) != 0 || !S_ISDIR (info.st_mode))
        rule.allowed_access &= FOR_FILES;
      result = syscall (SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
      close (rule.parent_fd);

      if (result != 0)
        return FALSE;
    }

  return TRUE;
}

/* The app may run as root. */
static gboolean
drop_privileges (void)
{
  struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
  struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { { 0 } };

  return prctl (PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 && syscall (SYS_capset, &header, none) == 0;
}

gboolean
ferry_restrict_files (const char *const *readable,
                      const char *const *writable,
                      guint max_abi,
                      gboolean may_execute,
                      GError **error)
{
  long offered = syscall (SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
  guint abi = MIN ((guint) MAX (offered, 0), max_abi);
  Ruleset handled = {
    ACCESS_OF_ABI_1 | (abi >= 2 ? ACCESS_REFER : 0) | (abi >= 3 ? ACCESS_TRUNCATE : 0) | (abi >= 5 ? ACCESS_IOCTL_DEV : 0),
    abi >= 4 ? ALL_TCP : 0,
    abi >= 6 ? ALL_SCOPES : 0,
  };
  gboolean is_restricted;
  int ruleset;

  if (abi == 0)
    {
      errno = offered < 0 ? errno : ENOSYS;
      return fail (error, _ ("It needs Landlock, which Linux has from 5.13 on if “landlock” is among its security modules"));
    }

  if (may_execute)
    handled.handled_access_fs &= ~LANDLOCK_ACCESS_FS_EXECUTE;

  ruleset = (int) syscall (SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
  if (ruleset < 0)
    return fail (error, _ ("Landlock makes no ruleset"));

  is_restricted = (allow (ruleset, system_paths, READ) && allow (ruleset, system_sinks, WRITE & handled.handled_access_fs) &&
                   allow (ruleset, readable, READ) && allow (ruleset, writable, WRITE & handled.handled_access_fs) &&
                   drop_privileges () && syscall (SYS_landlock_restrict_self, ruleset, 0) == 0) ||
                  fail (error, _ ("Landlock refuses its rules"));
  close (ruleset);
  signals_are_scoped = is_restricted && handled.scoped != 0;

  return is_restricted;
}

gboolean
ferry_signals_are_scoped (void)
{
  return signals_are_scoped;
}
