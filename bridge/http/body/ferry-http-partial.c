/* SPDX-License-Identifier: MIT */

/* A local file has no name while it is written, where the file system allows that. Otherwise, and for
 * a moment before the rename, it has one of a numbered series that follows from the target's name. Its
 * writer holds a lock on it, so the next download to that target can tell what a dead program has left.
 *
 * A file that may be resumed has its checkpoint's name throughout. One that only GIO can reach has no
 * lock, and so has a random name. */

#include "bridge/http/body/ferry-http-partial-private.h"

#include "bridge/http/body/ferry-http-disk-private.h"
#include "bridge/http/body/ferry-http-tmpfile-private.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/ferry-runtime-private.h"

/* So many names of a series are looked at, even after a gap. */
#define N_SWEPT 4

struct _FerryHttpPartial
{
  GFile *target;
  GFileInfo *old; /* (nullable) of the file that it replaces */
  GFile *file;    /* NULL while it has no name of its own */

  FerryHttpCheckpoint *checkpoint; /* (unowned) (nullable) */

  char *stem;            /* of a local file's names */
  int fd;                /* of a local file, or -1 */
  GOutputStream *stream; /* of any other */
};

static gboolean
blame_target (FerryHttpPartial *self,
              GError **error)
{
  g_autofree char *name = g_file_get_parse_name (self->target);

  g_prefix_error (error, _ ("Cannot download to “%s”: "), name);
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
remove_abandoned (const char *stem)
{
  for (guint number = 0;; number++)
    {
      g_autofree char *path = g_strdup_printf ("%s-%u", stem, number);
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
      g_autofree char *path = g_strdup_printf ("%s-%u", self->stem, number);

      if (self->fd >= 0 ? ferry_http_tmpfile_link (self->fd, path) : create_named (self, path))
        self->file = g_file_new_for_path (path);
      else if (errno != EEXIST)
        return ferry_http_disk_fail (error);
    }

  return TRUE;
}

static gboolean
create_local (FerryHttpPartial *self,
              const char *folder,
              GError **error)
{
  remove_abandoned (self->stem);

  if (self->checkpoint != NULL)
    {
      self->fd = ferry_http_checkpoint_open (self->checkpoint, error);
      self->file = self->fd >= 0 ? g_file_new_for_path (self->checkpoint->part_path) : NULL;
      return self->fd >= 0;
    }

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
  g_autofree char *name = g_strconcat (".download-", id, NULL);
  g_autoptr (GFile) file = g_file_get_child (folder, name);

  self->stream = (GOutputStream *) g_file_create (file, self->old != NULL ? G_FILE_CREATE_PRIVATE : G_FILE_CREATE_NONE, cancellable, error);
  if (self->stream != NULL)
    self->file = g_steal_pointer (&file);

  return self->stream != NULL;
}

FerryHttpPartial *
ferry_http_partial_new (GFile *target,
                        FerryHttpCheckpoint *checkpoint,
                        GCancellable *cancellable,
                        GError **error)
{
  g_autoptr (FerryHttpPartial) self = g_new0 (FerryHttpPartial, 1);
  g_autoptr (GFile) folder = g_file_get_parent (target);

  self->fd = -1;
  self->target = g_object_ref (target);
  self->checkpoint = checkpoint;
  self->stem = ferry_http_dup_hidden_stem (target);
  self->old = g_file_query_info (target, G_FILE_ATTRIBUTE_STANDARD_TYPE "," G_FILE_ATTRIBUTE_UNIX_MODE,
                                 G_FILE_QUERY_INFO_NONE, cancellable, NULL);

  if (folder == NULL || (self->old != NULL && g_file_info_get_file_type (self->old) != G_FILE_TYPE_REGULAR))
    g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_NOT_REGULAR_FILE, _ ("It is not a regular file"));
  else if (self->stem != NULL ? create_local (self, g_file_peek_path (folder), error) : create_remote (self, folder, cancellable, error))
    return g_steal_pointer (&self);

  blame_target (self, error);
  return NULL;
}

void
ferry_http_partial_free (FerryHttpPartial *self)
{
  gboolean keep = self->checkpoint != NULL && self->checkpoint->length > 0;

  g_clear_object (&self->stream);
  if (self->checkpoint != NULL)
    ferry_http_checkpoint_close (self->checkpoint, keep);

  /* The lock goes last, as the name may then be another's. */
  if (self->file != NULL && !keep)
    g_file_delete (self->file, NULL, NULL);
  if (self->fd >= 0)
    ferry_http_disk_close_locked (self->fd);

  g_clear_object (&self->file);
  g_clear_object (&self->old);
  g_object_unref (self->target);
  g_free (self->stem);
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
  gboolean is_written = self->stream != NULL ? g_output_stream_write_all (self->stream, data, size, NULL, cancellable, error)
                                             : ferry_http_disk_write (self->fd, data, size, error);

  return (is_written && (self->checkpoint == NULL || ferry_http_checkpoint_advance (self->checkpoint, bytes, error))) ||
         blame_target (self, error);
}

static gboolean
finish_local (FerryHttpPartial *self,
              GError **error)
{
  /* A network file system reports a failed write when a descriptor is closed. This one keeps the lock. */
  int copy = fcntl (self->fd, F_DUPFD_CLOEXEC, 0);

  if (copy < 0 || (close (copy) < 0 && errno != EINTR))
    return ferry_http_disk_fail (error);

  /* So that a crash cannot lose both the old file and the new. */
  return (self->old == NULL || ferry_http_disk_flush (self->fd, error)) && take_name (self, error);
}

gboolean
ferry_http_partial_commit (FerryHttpPartial *self,
                           GCancellable *cancellable,
                           GError **error)
{
  int mode = -1;

  if ((self->stream != NULL ? !g_output_stream_close (self->stream, cancellable, error) : !finish_local (self, error)) ||
      g_cancellable_set_error_if_cancelled (cancellable, error))
    return blame_target (self, error);

  /* From here on there is no record to resume by, so a cancellation comes too late. */
  if (self->checkpoint != NULL)
    mode = ferry_http_checkpoint_retire (g_steal_pointer (&self->checkpoint));
  else if (self->stem != NULL)
    ferry_http_checkpoint_discard (self->stem, NULL);

  /* Some file systems have no modes. */
  if (self->old != NULL && g_file_info_has_attribute (self->old, G_FILE_ATTRIBUTE_UNIX_MODE))
    mode = (int) (g_file_info_get_attribute_uint32 (self->old, G_FILE_ATTRIBUTE_UNIX_MODE) & 0777);
  if (mode >= 0)
    g_file_set_attribute_uint32 (self->file, G_FILE_ATTRIBUTE_UNIX_MODE, mode, G_FILE_QUERY_INFO_NONE, NULL, NULL);

  if (!g_file_move (self->file, self->target, G_FILE_COPY_OVERWRITE, self->stream != NULL ? cancellable : NULL, NULL, NULL, error))
    return blame_target (self, error);

  g_clear_object (&self->file);
  return TRUE;
}
