/* SPDX-License-Identifier: MIT */

/* Whoever has the lock on the part may write both files. Bytes go to the part before the record counts
 * them, and the record is emptied before the part is. So a kill leaves a record that is true or empty. */

#include "bridge/http/body/ferry-http-checkpoint-private.h"

#include "bridge/http/body/ferry-http-disk-private.h"
#include "bridge/http/format/ferry-http-headers-private.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/ferry-runtime-private.h"

#define GROUP "Ferry Download"
#define VERSION 1
#define MAX_STATE_SIZE 4096
#define READ_SIZE ((gsize) 256 * 1024)

/* Enough for a download that has just been cancelled to let go. */
#define LOCK_PATIENCE_MS 100

char *
ferry_http_dup_hidden_stem (GFile *target)
{
  g_autoptr (GFile) folder = g_file_get_parent (target);
  g_autofree char *name = g_file_get_basename (target);
  g_autofree char *digest = NULL;

  if (folder == NULL || !g_file_is_native (folder) || g_file_peek_path (folder) == NULL)
    return NULL;

  digest = g_compute_checksum_for_string (G_CHECKSUM_SHA256, name, -1);
  return g_strdup_printf ("%s/.download-%.16s", g_file_peek_path (folder), digest);
}

FerryHttpCheckpoint *
ferry_http_checkpoint_new (const char *stem,
                           const char *url)
{
  FerryHttpCheckpoint *self = g_new0 (FerryHttpCheckpoint, 1);

  self->size = -1;
  self->request = g_compute_checksum_for_string (G_CHECKSUM_SHA256, url, -1);
  self->checksum = g_checksum_new (G_CHECKSUM_MD5);
  self->part_path = g_strconcat (stem, ".part", NULL);
  self->state_path = g_strconcat (stem, ".state", NULL);
  self->state_fd = -1;
  return self;
}

void
ferry_http_checkpoint_reset (FerryHttpCheckpoint *self)
{
  g_clear_pointer (&self->resource, g_free);
  g_clear_pointer (&self->validator, g_free);
  g_checksum_reset (self->checksum);
  self->size = -1;
  self->length = 0;
}

void
ferry_http_checkpoint_free (FerryHttpCheckpoint *self)
{
  ferry_http_checkpoint_reset (self);
  g_checksum_free (self->checksum);
  g_free (self->request);
  g_free (self->part_path);
  g_free (self->state_path);
  g_free (self);
}

static gboolean
has_value (GKeyFile *state,
           const char *key,
           const char *expected)
{
  g_autofree char *value = g_key_file_get_value (state, GROUP, key, NULL);

  return g_strcmp0 (value, expected) == 0;
}

/* Returns NULL unless it is of this format and for this URL. */
static GKeyFile *
read_state (FerryHttpCheckpoint *self,
            int fd)
{
  g_autoptr (GBytes) text = ferry_http_disk_read (fd, MAX_STATE_SIZE, NULL);
  g_autoptr (GKeyFile) state = g_key_file_new ();

  if (text == NULL || g_bytes_get_size (text) == 0 || !g_key_file_load_from_bytes (state, text, G_KEY_FILE_NONE, NULL) ||
      !has_value (state, "Version", G_STRINGIFY (VERSION)) || !has_value (state, "Request", self->request))
    return NULL;

  return g_steal_pointer (&state);
}

/* Reading a checksum ends it. */
static char *
dup_checksum (FerryHttpCheckpoint *self)
{
  g_autoptr (GChecksum) copy = g_checksum_copy (self->checksum);

  return g_strdup (g_checksum_get_string (copy));
}

static int
open_to_read (const char *path)
{
  return open (path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

/* Stops early if the part does. */
static void
read_part (FerryHttpCheckpoint *self,
           guint64 length,
           GCancellable *cancellable)
{
  g_autofree guint8 *buffer = g_malloc (READ_SIZE);
  int fd = open_to_read (self->part_path);
  gssize count;

  if (fd < 0)
    return;

  while (!g_cancellable_is_cancelled (cancellable) && (count = read (fd, buffer, MIN (READ_SIZE, length - self->length))) > 0)
    {
      g_checksum_update (self->checksum, buffer, count);
      self->length += count;
    }

  close (fd);
}

void
ferry_http_checkpoint_load (FerryHttpCheckpoint *self,
                            GCancellable *cancellable)
{
  int fd = open_to_read (self->state_path);
  g_autoptr (GKeyFile) state = fd >= 0 ? read_state (self, fd) : NULL;
  g_autofree char *checksum = NULL;

  if (fd >= 0)
    close (fd);
  if (state == NULL)
    return;

  self->resource = g_key_file_get_value (state, GROUP, "Resource", NULL);
  self->validator = g_key_file_get_value (state, GROUP, "Validator", NULL);
  self->size = g_key_file_get_int64 (state, GROUP, "Size", NULL);
  read_part (self, g_key_file_get_uint64 (state, GROUP, "Length", NULL), cancellable);
  checksum = dup_checksum (self);

  if (!has_value (state, "Checksum", checksum) || self->resource == NULL || self->validator == NULL ||
      !ferry_http_check_field ("If-Range", self->validator, NULL))
    ferry_http_checkpoint_reset (self);
}

/* The record of one version always has the same size, so one small write replaces it. */
static gboolean
write_state (FerryHttpCheckpoint *self,
             GError **error)
{
  g_autofree char *checksum = dup_checksum (self);
  g_autofree char *text = g_strdup_printf ("[" GROUP "]\nVersion=%d\nRequest=%s\nResource=%s\nValidator=%s\n"
                                           "Size=%" G_GINT64_FORMAT "\nLength=%020" G_GUINT64_FORMAT "\nChecksum=%s\n",
                                           VERSION, self->request, self->resource, self->validator, self->size, self->length, checksum);

  return lseek (self->state_fd, 0, SEEK_SET) == 0 ? ferry_http_disk_write (self->state_fd, text, strlen (text), error)
                                                  : ferry_http_disk_fail (error);
}

/* In a folder that others may write, a file of theirs would let them change the download. */
static gboolean
make_private (int fd,
              GError **error)
{
  struct stat status;

  if (fstat (fd, &status) < 0 || !S_ISREG (status.st_mode) || status.st_uid != geteuid ())
    {
      g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_BUSY, _ ("Its hidden files are another user's"));
      return FALSE;
    }

  /* Some file systems have no modes. */
  fchmod (fd, 0600);
  return TRUE;
}

/* Another download may have come between. If it was of this version, it has written the same bytes. */
static gboolean
check_unchanged (FerryHttpCheckpoint *self,
                 int fd,
                 GError **error)
{
  g_autoptr (GKeyFile) state = read_state (self, self->state_fd);

  if (state != NULL && has_value (state, "Resource", self->resource) && has_value (state, "Validator", self->validator) &&
      g_key_file_get_uint64 (state, GROUP, "Length", NULL) >= self->length && lseek (fd, 0, SEEK_END) >= (off_t) self->length)
    return TRUE;

  g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_WRONG_ETAG, _ ("What had been saved has gone"));
  return FALSE;
}

static gboolean
prepare (FerryHttpCheckpoint *self,
         int fd,
         GError **error)
{
  self->state_fd = open (self->state_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
  if (self->state_fd < 0)
    return ferry_http_disk_fail (error);

  if (!make_private (self->state_fd, error) || (self->length > 0 && !(check_unchanged (self, fd, error) && write_state (self, error))))
    return FALSE;

  if ((self->length == 0 && ftruncate (self->state_fd, 0) < 0) || ftruncate (fd, (off_t) self->length) < 0 || lseek (fd, 0, SEEK_END) < 0)
    return ferry_http_disk_fail (error);

  return TRUE;
}

int
ferry_http_checkpoint_open (FerryHttpCheckpoint *self,
                            GError **error)
{
  int fd = ferry_http_disk_open_locked (self->part_path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600, LOCK_PATIENCE_MS, error);

  if (fd < 0 || (make_private (fd, error) && prepare (self, fd, error)))
    return fd;

  /* It may have made both files just now. */
  if (lseek (fd, 0, SEEK_END) == 0)
    {
      unlink (self->state_path);
      unlink (self->part_path);
    }

  ferry_http_checkpoint_close (self, TRUE);
  ferry_http_disk_close_locked (fd);
  return -1;
}

gboolean
ferry_http_checkpoint_advance (FerryHttpCheckpoint *self,
                               GBytes *bytes,
                               GError **error)
{
  g_checksum_update (self->checksum, g_bytes_get_data (bytes, NULL), (gssize) g_bytes_get_size (bytes));
  self->length += g_bytes_get_size (bytes);

  /* A server refuses a range that starts at the end, so the last bytes are left to be asked for again. */
  return (self->size >= 0 && self->length >= (guint64) self->size) || write_state (self, error);
}

void
ferry_http_checkpoint_close (FerryHttpCheckpoint *self,
                             gboolean keep)
{
  if (self->state_fd < 0)
    return;

  if (!keep)
    unlink (self->state_path);
  close (self->state_fd);
  self->state_fd = -1;
}

/* Making an empty file shows the umask and the folder's default ACL, and changes nothing for other threads. */
int
ferry_http_checkpoint_retire (FerryHttpCheckpoint *self)
{
  struct stat status = { .st_mode = 0600 };

  ferry_http_checkpoint_close (self, FALSE);
  self->state_fd = open (self->state_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (self->state_fd >= 0)
    fstat (self->state_fd, &status);
  ferry_http_checkpoint_close (self, FALSE);

  return (int) (status.st_mode & 0777);
}

gboolean
ferry_http_checkpoint_discard (const char *stem,
                               GError **error)
{
  g_autofree char *part_path = g_strconcat (stem, ".part", NULL);
  g_autofree char *state_path = g_strconcat (stem, ".state", NULL);
  gboolean is_done;
  int fd;

  if (access (part_path, F_OK) < 0 && access (state_path, F_OK) < 0)
    return TRUE;

  fd = ferry_http_disk_open_locked (part_path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600, 0, error);
  if (fd < 0)
    return FALSE;

  is_done = ((unlink (state_path) == 0 || errno == ENOENT) && unlink (part_path) == 0) || ferry_http_disk_fail (error);
  ferry_http_disk_close_locked (fd);
  return is_done;
}
