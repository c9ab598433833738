/* SPDX-License-Identifier: MIT */

#include "tests/faults/faults.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>

atomic_int fault_n_mappings;
atomic_bool fault_old_kernel;
_Atomic (Gate *) fault_thread_gate;

/* glibc's headers rename the calls that take an offset. */
#ifdef __GLIBC__
#define __real_fcntl __real_fcntl64
#define __wrap_fcntl __wrap_fcntl64
#define __real_mmap __real_mmap64
#define __wrap_mmap __wrap_mmap64
#endif

/* The linker sends the library's calls here; see meson.build. */
#define WRAP(Type, name, parameters, arguments, failure)                \
  Type __real_##name parameters;                                        \
  Type __wrap_##name parameters;                                        \
  Type __wrap_##name parameters                                         \
  {                                                                     \
    return fault_strikes (#name) ? (failure) : __real_##name arguments; \
  }

/* clang-format off */
WRAP (int, mprotect, (void *start, size_t size, int rights), (start, size, rights), -1)
WRAP (int, eventfd, (unsigned int count, int flags), (count, flags), -1)
WRAP (int, epoll_create1, (int flags), (flags), -1)
WRAP (int, epoll_wait, (int set, struct epoll_event *events, int room, int ms), (set, events, room, ms), -1)
WRAP (int, ppoll, (struct pollfd *fds, nfds_t count, const struct timespec *limit, const sigset_t *mask), (fds, count, limit, mask), -1)
WRAP (int, fcntl, (int fd, int command, int argument), (fd, command, argument), -1)
WRAP (int, socket, (int family, int type, int protocol), (family, type, protocol), -1)
WRAP (int, sched_getaffinity, (pid_t pid, size_t size, cpu_set_t *set), (pid, size, set), -1)
WRAP (int, pthread_create, (pthread_t *thread, const pthread_attr_t *attributes, void *(*func) (void *), void *data), (thread, attributes, func, data), errno)
/* clang-format on */

__typeof__ (mmap) __real_mmap, __wrap_mmap;
__typeof__ (munmap) __real_munmap, __wrap_munmap;
__typeof__ (madvise) __real_madvise, __wrap_madvise;
__typeof__ (epoll_ctl) __real_epoll_ctl, __wrap_epoll_ctl;
__typeof__ (pthread_attr_init) __real_pthread_attr_init, __wrap_pthread_attr_init;

int
__wrap_pthread_attr_init (pthread_attr_t *attributes)
{
  Gate *gate = atomic_exchange (&fault_thread_gate, NULL);

  if (gate != NULL)
    pass_gate (gate, NULL);

  return __real_pthread_attr_init (attributes);
}

void *
__wrap_mmap (void *start,
             size_t size,
             int rights,
             int flags,
             int fd,
             off_t offset)
{
  if (fault_strikes ("mmap"))
    return MAP_FAILED;

  fault_n_mappings++;
  return __real_mmap (start, size, rights, flags, fd, offset);
}

int
__wrap_munmap (void *start,
               size_t size)
{
  fault_n_mappings--;
  return fault_strikes ("munmap") ? -1 : __real_munmap (start, size);
}

int
__wrap_madvise (void *start,
                size_t size,
                int advice)
{
  return fault_strikes ("madvise") || fault_old_kernel ? -1 : __real_madvise (start, size, advice);
}

/* Removing a watch takes no resources. */
int
__wrap_epoll_ctl (int set,
                  int action,
                  int fd,
                  struct epoll_event *event)
{
  return action != EPOLL_CTL_DEL && fault_strikes ("epoll_ctl") ? -1 : __real_epoll_ctl (set, action, fd, event);
}
