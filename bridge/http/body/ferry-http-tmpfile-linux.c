/* SPDX-License-Identifier: MIT */

#include "bridge/http/body/ferry-http-tmpfile-private.h"

#include <fcntl.h>
#include <unistd.h>

/* Only a privileged process may link a descriptor without /proc. */
#define DESCRIPTORS "/proc/thread-self/fd"

int
ferry_http_tmpfile_open (const char *folder,
                         int mode)
{
  return access (DESCRIPTORS, X_OK) == 0 ? open (folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode) : -1;
}

gboolean
ferry_http_tmpfile_link (int fd,
                         const char *path)
{
  char source[sizeof DESCRIPTORS "/2147483647"];

  g_snprintf (source, sizeof source, DESCRIPTORS "/%d", fd);
  return linkat (AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}
