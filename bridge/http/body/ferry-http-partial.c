/* SPDX-License-Identifier: MIT */

/* A local file has no name while it is written, where the file system allows that. Otherwise, and for
 * a moment before the rename, it has one of a numbered series that follows from the target's name. Its
 * writer holds a lock on it, so the next download to that target can tell what a dead program has left.
 *
 * A file that only GIO can reach has no lock, and so has a random name. */

#include "bridge/http/body/ferry-http-partial-private.h"

#include "bridge/http/body/ferry-http-tmpfile-private.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX ".download-"

/* So many names of a series are looked at, even after a gap. */
#define N_SWEPT 4

struct _FerryHttpPartial
{
  GFile *target;
  GFileInfo *old; /* (nullable) of the file that it replaces */
  GFile *file;    /* NULL while it has no name of its own */

  char *series;          /* of a local file: the path of each name, less its number */
  int fd;                /* of a local file, or -1 */
  GOutputStream *stream; /* of any other */
};

static gboolean
fail_with_errno (GError **error)
{
  int failure = errno;

  g_set_error_literal (error, G_IO_ERROR, g_io_error_from_errno (failure), g_strerror (failure));
  return FALSE;
}

static gboolean
is_named (int fd,
          const char *path)
{
  struct stat opened, named;

  return fstat (fd, &opened) == 0 && lstat (path, &named) == 0 && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static void
remove_abandoned (const char *series)
{
  for (guint number = 0;; number++)
    {
      g_autofree char *path = g_strdup_printf ("%s%u", series, number);
      int fd = open (path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

      if (fd < 0 && number >= N_SWEPT - 1)
        return;
      if (fd < 0)
        continue;

      if (flock (fd, LOCK_EX | LOCK_NB) == 0 && is_named (fd, path))
        unlink (path);
      close (fd);
    }
}

/* Where there are no locks, nothing is taken for abandoned either. */
static gboolean
try_lock (int fd)
{
  return flock (fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

static int
get_first_mode (FerryHttpPartial *self)
{
  return self->old != NULL ? 0600 : 0666;
}

static gboolean
create_named (FerryHttpPartial *self,
              const char *path)
{
  int fd = open (path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, get_first_mode (self));

  /* Until it is locked, another download may remove it. */
  if (fd >= 0 && !(try_lock (fd) && is_named (fd, path)))
    {
      close (fd);
      errno = EEXIST;
      return FALSE;
    }

  self->fd = fd;
  return fd >= 0;
}

/* Takes the first free name of the series, for the file that is open or else for a new one. */
static gboolean
take_name (FerryHttpPartial *self,
           GError **error)
{
  for (guint number = 0; self->file == NULL; number++)
    {
      g_autofree char *path = g_strdup_printf ("%s%u", self->series, number);

      if (self->fd >= 0 ? ferry_http_tmpfile_link (self->fd, path) : create_named (self, path))
        self->file = g_file_new_for_path (path);
      else if (errno != EEXIST)
        return fail_with_errno (error);
    }

  return TRUE;
}

static gboolean
create_local (FerryHttpPartial *self,
              const char *folder,
              GError **error)
{
  g_autofree char *name = g_file_get_basename (self->target);
  g_autofree char *digest = g_compute_checksum_for_string (G_CHECKSUM_SHA256, name, -1);

  self->series = g_strdup_printf ("%s/" PREFIX "%.16s-", folder, digest);
  remove_abandoned (self->series);

  self->fd = ferry_http_tmpfile_open (folder, get_first_mode (self));
  if (self->fd < 0)
    return take_name (self, error);

  try_lock (self->fd);
  return TRUE;
}

static gboolean
create_remote (FerryHttpPartial *self,
               GFile *folder,
               GCancellable *cancellable,
               GError **error)
{
  g_autofree char *id = g_uuid_string_random ();
  g_autofree char *name = g_strconcat (PREFIX, id, NULL);
  g_autoptr (GFile) file = g_file_get_child (folder, name);

  self->stream = (GOutputStream *) g_file_create (file, self->old != NULL ? G_FILE_CREATE_PRIVATE : G_FILE_CREATE_NONE, cancellable, error);
  if (self->stream != NULL)
    self->file = g_steal_pointer (&file);

  return self->stream != NULL;
}

FerryHttpPartial *
ferry_http_partial_new (GFile *target,
                        GCancellable *cancellable,
                        GError **error)
{
  g_autoptr (FerryHttpPartial) self = g_new0 (FerryHttpPartial, 1);
  g_autoptr (GFile) folder = g_file_get_parent (target);

  self->fd = -1;
  self->target = g_object_ref (target);
  self->old = g_file_query_info (target, G_FILE_ATTRIBUTE_STANDARD_TYPE "," G_FILE_ATTRIBUTE_UNIX_MODE,
                                 G_FILE_QUERY_INFO_NONE, cancellable, NULL);

  if (folder == NULL || (self->old != NULL && g_file_info_get_file_type (self->old) != G_FILE_TYPE_REGULAR))
    {
      g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_NOT_REGULAR_FILE, "It is not a regular file");
      return NULL;
    }

  if (g_file_is_native (folder) && g_file_peek_path (folder) != NULL ? !create_local (self, g_file_peek_path (folder), error)
                                                                     : !create_remote (self, folder, cancellable, error))
    return NULL;

  return g_steal_pointer (&self);
}

void
ferry_http_partial_free (FerryHttpPartial *self)
{
  g_clear_object (&self->stream);

  /* The lock goes last, as the name may then be another's. */
  if (self->file != NULL)
    g_file_delete (self->file, NULL, NULL);
  if (self->fd >= 0)
    close (self->fd);

  g_clear_object (&self->file);
  g_clear_object (&self->old);
  g_object_unref (self->target);
  g_free (self->series);
  g_free (self);
}

gboolean
ferry_http_partial_write (FerryHttpPartial *self,
                          GBytes *bytes,
                          GCancellable *cancellable,
                          GError **error)
{
  gsize size;
  const char *data = g_bytes_get_data (bytes, &size);

  if (self->stream != NULL)
    return g_output_stream_write_all (self->stream, data, size, NULL, cancellable, error);

  for (gsize done = 0; done < size;)
    {
      gssize count = write (self->fd, data + done, size - done);

      if (count < 0 && errno != EINTR)
        return fail_with_errno (error);
      done += MAX (count, 0);
    }

  return TRUE;
}

static gboolean
finish_local (FerryHttpPartial *self,
              GError **error)
{
  /* A network file system reports a failed write when a descriptor is closed. This one keeps the lock. */
  int copy = fcntl (self->fd, F_DUPFD_CLOEXEC, 0);

  if (copy < 0 || (close (copy) < 0 && errno != EINTR))
    return fail_with_errno (error);

  /* So that a crash cannot lose both the old file and the new. */
  if (self->old != NULL && fsync (self->fd) < 0 && errno != EINVAL)
    return fail_with_errno (error);

  return take_name (self, error);
}

gboolean
ferry_http_partial_commit (FerryHttpPartial *self,
                           GCancellable *cancellable,
                           GError **error)
{
  if (self->stream != NULL ? !g_output_stream_close (self->stream, cancellable, error) : !finish_local (self, error))
    return FALSE;

  /* Some file systems have no modes. */
  if (self->old != NULL && g_file_info_has_attribute (self->old, G_FILE_ATTRIBUTE_UNIX_MODE))
    g_file_set_attribute_uint32 (self->file, G_FILE_ATTRIBUTE_UNIX_MODE,
                                 g_file_info_get_attribute_uint32 (self->old, G_FILE_ATTRIBUTE_UNIX_MODE) & 0777,
                                 G_FILE_QUERY_INFO_NONE, cancellable, NULL);

  if (!g_file_move (self->file, self->target, G_FILE_COPY_OVERWRITE, cancellable, NULL, NULL, error))
    return FALSE;

  g_clear_object (&self->file);
  return TRUE;
}
