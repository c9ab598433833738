/* SPDX-License-Identifier: MIT */

#include "bridge/http/engine/ferry-http-cloexec-private.h"

#include "bridge/http/engine/ferry-http-quirks-private.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_ATTEMPTS 8
#define MAX_DISTANCE 1024

/* Linux gives the ends of a pipe one inode, and those of a socket pair two in a row. */
static gboolean
is_other_end (int fd,
              const struct stat *first)
{
  struct stat status;

  return fcntl (fd, F_GETFD) == 0 && fstat (fd, &status) == 0 && status.st_dev == first->st_dev &&
         status.st_ino == first->st_ino + (S_ISSOCK (first->st_mode) ? 1 : 0);
}

void
ferry_http_cloexec_pair (int fd)
{
  struct stat first;

  if (!ferry_http_quirks_get ()->leaks_pairs || fcntl (fd, F_GETFD) != 0 || fstat (fd, &first) < 0)
    return;

  fcntl (fd, F_SETFD, FD_CLOEXEC);
  for (int other = fd + 1; other <= fd + MAX_DISTANCE; other++)
    if (is_other_end (other, &first))
      {
        fcntl (other, F_SETFD, FD_CLOEXEC);
        return;
      }
}

static int
count_unread (int fd)
{
  int count = -1;

  ioctl (fd, FIONREAD, &count);
  return count;
}

/* The multi handle never reads its wake-ups, as Ferry does not use curl_multi_poll(). */
static gboolean
hears_wakeups (int fd,
               CURLM *multi)
{
  return count_unread (fd) == 0 && curl_multi_wakeup (multi) == CURLM_OK && count_unread (fd) == 1;
}

CURLM *
ferry_http_cloexec_multi_init (void)
{
  /* The pair starts at the lowest free number, unless another thread takes that first. */
  for (int attempt = 0; ferry_http_quirks_get ()->leaks_pairs && attempt < MAX_ATTEMPTS; attempt++)
    {
      int fd = eventfd (0, EFD_CLOEXEC);
      CURLM *multi;

      if (fd < 0)
        break;
      close (fd);

      multi = curl_multi_init ();
      if (multi != NULL && hears_wakeups (fd, multi))
        {
          ferry_http_cloexec_pair (fd);
          return multi;
        }
      curl_multi_cleanup (multi);
    }

  return curl_multi_init ();
}
