/* SPDX-License-Identifier: MIT */

/* A list of what is allowed. All else fails with ENOSYS, on which libraries fall back to older calls. */

#include "plugins/sandbox/ferry-sandbox-private.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define S SCMP_SYS

/* clang-format off */
static const int harmless[] = {
  /* Memory, threads, signals of its own and time */
  S (brk), S (mmap), S (mmap2), S (munmap), S (mremap), S (mprotect), S (madvise), S (msync), S (membarrier), S (memfd_create),
  S (futex), S (futex_time64), S (set_robust_list), S (set_tid_address), S (rseq), S (sched_yield), S (exit), S (exit_group),
  S (rt_sigaction), S (rt_sigprocmask), S (rt_sigreturn), S (sigreturn), S (rt_sigpending), S (rt_sigsuspend), S (rt_sigtimedwait),
  S (sigaltstack), S (signalfd4), S (restart_syscall), S (pause), S (alarm), S (getitimer), S (setitimer),
  S (clock_gettime), S (clock_gettime64), S (clock_getres), S (clock_nanosleep), S (clock_nanosleep_time64), S (nanosleep),
  S (gettimeofday), S (time), S (times), S (timer_create), S (timer_settime), S (timer_settime64), S (timer_gettime), S (timer_delete),
  S (timerfd_create), S (timerfd_settime), S (timerfd_gettime),

  /* What it is */
  S (getpid), S (gettid), S (getuid), S (geteuid), S (getgid), S (getegid), S (getresuid), S (getresgid),
  S (getuid32), S (geteuid32), S (getgid32), S (getegid32), S (getcpu), S (getrusage), S (getrlimit), S (ugetrlimit),
  S (uname), S (sysinfo), S (getrandom), S (umask),

  /* Descriptors that it has */
  S (read), S (readv), S (pread64), S (preadv), S (write), S (writev), S (pwrite64), S (pwritev), S (lseek), S (_llseek),
  S (close), S (close_range), S (dup), S (dup2), S (dup3), S (pipe), S (pipe2), S (eventfd2),
  S (poll), S (ppoll), S (ppoll_time64), S (select), S (pselect6), S (epoll_create1), S (epoll_ctl), S (epoll_wait), S (epoll_pwait),
  S (sendmsg), S (sendto), S (recvmsg), S (recvfrom), S (shutdown), S (sendfile), S (sendfile64), S (splice), S (copy_file_range),
  S (fsync), S (fdatasync), S (ftruncate), S (ftruncate64), S (fallocate), S (fadvise64), S (flock), S (getdents64),

  /* Paths, which Landlock checks */
  S (creat), S (mkdir), S (mkdirat), S (rmdir), S (unlink), S (unlinkat), S (rename), S (renameat), S (renameat2),
  S (link), S (linkat), S (symlink), S (symlinkat),

  /* Paths, which it does not: these tell of a file, and not what is in it */
  S (stat), S (stat64), S (lstat), S (lstat64), S (fstat), S (fstat64), S (newfstatat), S (fstatat64), S (statx),
  S (statfs), S (statfs64), S (fstatfs), S (fstatfs64), S (access), S (faccessat), S (faccessat2), S (readlink), S (readlinkat),
  S (getcwd), S (chdir), S (fchdir),
};

/* For these "not permitted" is the clearer answer. */
static const int forbidden[] = {
  S (socket), S (connect), S (bind), S (fork), S (vfork), S (execve), S (execveat), S (ptrace), S (truncate), S (chmod), S (fchmodat),
};

/* Landlock would let these change a file that may only be read. Saving a file calls them, and fails if they do, so they do nothing.
 * Nor does futimens(). */
static const int ignored[] = { S (fchmod), S (fchown), S (fchown32) };

/* None of these has the kernel signal another process. */
static const guint fcntl_commands[] = {
  F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_GETLK, F_SETLK, F_SETLKW, F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW,
  F_ADD_SEALS, F_GET_SEALS,
};
/* clang-format on */

static const guint ioctl_commands[] = { FIONREAD, FIONBIO, FIOCLEX, TCGETS };
static const guint prctl_options[] = { PR_SET_NAME, PR_GET_NAME };

typedef struct
{
  scmp_filter_ctx context;
  int result; /* the first failure, as a negative errno */
} Filter;

static void
note (Filter *self,
      int result)
{
  self->result = self->result != 0 ? self->result : result;
}

static void
add_all (Filter *self,
         guint32 action,
         const int *calls,
         gsize n_calls)
{
  for (gsize i = 0; i < n_calls; i++)
    note (self, seccomp_rule_add (self->context, action, calls[i], 0));
}

static void
add_if (Filter *self,
        guint32 action,
        int call,
        guint argument,
        guint32 mask,
        guint32 value)
{
  note (self, seccomp_rule_add (self->context, action, call, 1, SCMP_CMP (argument, SCMP_CMP_MASKED_EQ, mask, value)));
}

static void
allow_values (Filter *self,
              int call,
              guint argument,
              const guint *values,
              gsize n_values)
{
  for (gsize i = 0; i < n_values; i++)
    add_if (self, SCMP_ACT_ALLOW, call, argument, G_MAXUINT32, values[i]);
}

/* Before its third version, Landlock lets an open for reading truncate. */
static void
allow_open (Filter *self,
            int call,
            guint flags)
{
  add_if (self, SCMP_ACT_ALLOW, call, flags, O_TRUNC, 0);
  add_if (self, SCMP_ACT_ALLOW, call, flags, O_ACCMODE, O_WRONLY);
  add_if (self, SCMP_ACT_ALLOW, call, flags, O_ACCMODE, O_RDWR);
}

static void
add_rules (Filter *self)
{
  const guint namespaces = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;
  const guint own[] = { getpid () };
  const guint zero[] = { 0 };

  add_all (self, SCMP_ACT_ALLOW, harmless, G_N_ELEMENTS (harmless));
  add_all (self, SCMP_ACT_ERRNO (EPERM), forbidden, G_N_ELEMENTS (forbidden));
  add_all (self, SCMP_ACT_ERRNO (0), ignored, G_N_ELEMENTS (ignored));
  add_if (self, SCMP_ACT_ERRNO (0), S (utimensat), 1, G_MAXUINT32, 0);

  allow_open (self, S (open), 1);
  allow_open (self, S (openat), 2);
  allow_values (self, S (fcntl), 1, fcntl_commands, G_N_ELEMENTS (fcntl_commands));
  allow_values (self, S (fcntl64), 1, fcntl_commands, G_N_ELEMENTS (fcntl_commands));
  allow_values (self, S (ioctl), 1, ioctl_commands, G_N_ELEMENTS (ioctl_commands));
  allow_values (self, S (prctl), 0, prctl_options, G_N_ELEMENTS (prctl_options));

  /* Threads, and no processes. */
  add_if (self, SCMP_ACT_ALLOW, S (clone), 0, CLONE_THREAD | namespaces, CLONE_THREAD);

  allow_values (self, S (kill), 0, own, 1);
  allow_values (self, S (tgkill), 0, own, 1);
  allow_values (self, S (prlimit64), 0, zero, 1);
  allow_values (self, S (sched_getaffinity), 0, zero, 1);

#ifndef __GLIBC__
  /* musl's raise() and abort() name a thread and not its process. Only the first thread's id is known here. */
  if (ferry_signals_are_scoped ())
    note (self, seccomp_rule_add (self->context, SCMP_ACT_ALLOW, S (tkill), 0));
  else
    allow_values (self, S (tkill), 0, own, 1);
#endif

  /* A pair of datagram sockets could send to any address. */
  note (self, seccomp_rule_add (self->context, SCMP_ACT_ALLOW, S (socketpair), 2, SCMP_A0 (SCMP_CMP_EQ, AF_UNIX),
                                SCMP_A1 (SCMP_CMP_MASKED_EQ, (guint32) ~(SOCK_CLOEXEC | SOCK_NONBLOCK), SOCK_STREAM)));
}

/* Threads, and descriptors that wait in sockets, are counted for the user as a whole. The app must not run out of either. */
static void
halve_limit (Filter *self,
             int resource)
{
  struct rlimit limit;

  if (getrlimit (resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    note (self, setrlimit (resource, &(struct rlimit){ limit.rlim_cur / 2, limit.rlim_cur / 2 }) == 0 ? 0 : -errno);
}

gboolean
ferry_restrict_system_calls (GError **error)
{
  Filter filter = { seccomp_init (SCMP_ACT_ERRNO (ENOSYS)) };

  note (&filter, filter.context != NULL ? seccomp_attr_set (filter.context, SCMP_FLTATR_CTL_TSYNC, 1) : -ENOMEM);
  halve_limit (&filter, RLIMIT_NPROC);
  halve_limit (&filter, RLIMIT_NOFILE);
  if (filter.result == 0)
    add_rules (&filter);
  if (filter.result == 0)
    note (&filter, seccomp_load (filter.context));
  seccomp_release (filter.context);

  if (filter.result != 0)
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_ISOLATION, _ ("It needs a seccomp filter, which the kernel refuses: %s"), g_strerror (-filter.result));

  return filter.result == 0;
}
