/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-signal-fd-private.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "runtime/base/ferry-error-private.h"

int
ferry_signal_fd_new (GError **error)
{
  int fd = eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK);

  if (fd < 0)
    ferry_set_no_resources (error, "open a descriptor", errno);

  return fd;
}

void
ferry_signal_fd_raise (int fd)
{
  eventfd_write (fd, 1);
}

void
ferry_signal_fd_clear (int fd)
{
  eventfd_t count;

  eventfd_read (fd, &count);
}
