/* SPDX-License-Identifier: MIT */

#include "bridge/http/body/ferry-http-disk-private.h"

#include "runtime/ferry-runtime-private.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

gboolean
ferry_http_disk_fail (GError **error)
{
  int failure = errno;

  g_set_error_literal (error, G_IO_ERROR, g_io_error_from_errno (failure), g_strerror (failure));
  return FALSE;
}

static gboolean
stat_regular (int fd,
              struct stat *status,
              GError **error)
{
  if (fstat (fd, status) < 0)
    return ferry_http_disk_fail (error);

  if (!S_ISREG (status->st_mode))
    g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_NOT_REGULAR_FILE, _ ("It is not a regular file"));

  return S_ISREG (status->st_mode);
}

/* flock() has no time limit, and whoever has the lock may have been stopped. So it polls. */
int
ferry_http_disk_open_locked (const char *path,
                             int flags,
                             int mode,
                             gint64 patience_ms,
                             GError **error)
{
  gint64 deadline = ferry_deadline_after (g_get_monotonic_time (), patience_ms);

  for (;;)
    {
      int fd = open (path, flags | O_NONBLOCK | O_CLOEXEC, mode);
      struct stat opened, named;
      gboolean is_locked;

      if (fd < 0)
        {
          ferry_http_disk_fail (error);
          return -1;
        }

      if (!stat_regular (fd, &opened, error))
        {
          close (fd);
          return -1;
        }

      /* A file system that has no locks must do without. */
      is_locked = flock (fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
      if (is_locked && stat (path, &named) == 0 && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino)
        return fd;

      ferry_http_disk_close_locked (fd);
      if (g_get_monotonic_time () >= deadline)
        {
          g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_BUSY, _ ("Another writer has it locked"));
          return -1;
        }

      g_usleep (g_random_int_range (100, 2000));
    }
}

/* The child of a fork may have a copy of the descriptor, which would keep the lock. */
void
ferry_http_disk_close_locked (int fd)
{
  flock (fd, LOCK_UN);
  close (fd);
}

GBytes *
ferry_http_disk_read (int fd,
                      gsize max_size,
                      GError **error)
{
  g_autofree char *data = NULL;
  struct stat status;
  gssize count = 1;
  gsize size = 0;

  if (!stat_regular (fd, &status, error))
    return NULL;

  if ((guint64) status.st_size > max_size)
    {
      g_set_error (error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA, _ ("It is larger than the limit of %zu KiB"), max_size / 1024);
      return NULL;
    }

  data = g_malloc (status.st_size + 1);
  while (size < (gsize) status.st_size && count != 0)
    {
      count = pread (fd, data + size, status.st_size - size, (off_t) size);
      if (count < 0 && errno != EINTR)
        {
          ferry_http_disk_fail (error);
          return NULL;
        }
      size += MAX (count, 0);
    }

  return g_bytes_new_take (g_steal_pointer (&data), size);
}

gboolean
ferry_http_disk_write (int fd,
                       gconstpointer data,
                       gsize size,
                       GError **error)
{
  for (gsize done = 0; done < size;)
    {
      gssize count = write (fd, (const char *) data + done, size - done);

      if (count < 0 && errno != EINTR)
        return ferry_http_disk_fail (error);
      done += MAX (count, 0);
    }

  return TRUE;
}

gboolean
ferry_http_disk_flush (int fd,
                       GError **error)
{
  return fsync (fd) == 0 || errno == EINVAL || ferry_http_disk_fail (error);
}
