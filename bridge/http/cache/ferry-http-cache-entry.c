/* SPDX-License-Identifier: MIT */

/* An entry's file is a preamble, the body, and a record that the preamble points to. doc/http-cache.md has the layout.
 * Nothing is synced: after a power cut the checksums tell what reached the disk. */

#include "bridge/http/cache/ferry-http-cache-entry-private.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define MAGIC "FerryHC1"

/* Room for the largest head, and the checksums of a body of nearly a terabyte. */
#define MAX_RECORD_SIZE ((guint64) 16 * 1024 * 1024)

/* So that a burst of hits writes the inode once. */
#define TOUCH_INTERVAL G_TIME_SPAN_SECOND

/* The numbers in these two are little-endian. */
typedef struct
{
  char magic[8];
  guint64 record_offset;
  guint64 record_size;
  guint64 record_checksum;
} Preamble;

/* The blocks' checksums follow it, and then the head. */
typedef struct
{
  FerryHttpHash owner;
  FerryHttpHash variant;
  guint64 request_time;
  guint64 response_time;
  guint64 body_size;
} Record;

G_STATIC_ASSERT (sizeof (Preamble) == 32 && sizeof (Record) == 88);

gboolean
ferry_http_read_at (int fd,
                    gpointer room,
                    gsize size,
                    guint64 offset)
{
  for (gsize done = 0; done < size;)
    {
      gssize count = pread (fd, (char *) room + done, size - done, (off_t) (offset + done));

      if (count > 0)
        done += count;
      else if (count == 0 || errno != EINTR)
        return FALSE;
    }

  return TRUE;
}

gboolean
ferry_http_write_at (int fd,
                     gconstpointer bytes,
                     gsize size,
                     guint64 offset)
{
  struct rlimit limit;

  /* A write past this limit would end the process with SIGXFSZ. */
  if (getrlimit (RLIMIT_FSIZE, &limit) == 0 && offset + size > limit.rlim_cur)
    return FALSE;

  for (gsize done = 0; done < size;)
    {
      gssize count = pwrite (fd, (const char *) bytes + done, size - done, (off_t) (offset + done));

      if (count > 0)
        done += count;
      else if (count == 0 || errno != EINTR)
        return FALSE;
    }

  return TRUE;
}

FerryHttpEntry *
ferry_http_entry_new (int fd)
{
  FerryHttpEntry *self = g_new0 (FerryHttpEntry, 1);

  self->fd = fd;
  self->checksums = g_array_new (FALSE, TRUE, sizeof (guint32));
  return self;
}

void
ferry_http_entry_free (FerryHttpEntry *self)
{
  close (self->fd);
  ferry_http_stored_head_clear (&self->head);
  g_array_unref (self->checksums);
  g_free (self);
}

static gboolean
parse_record (FerryHttpEntry *self,
              const guint8 *bytes)
{
  const Record *record = (const Record *) (gconstpointer) bytes;
  const guint32 *checksums = (const guint32 *) (record + 1);
  guint64 n_blocks, head_offset;

  self->owner = record->owner;
  self->variant = record->variant;
  self->head.request_time = (gint64) MIN (GUINT64_FROM_LE (record->request_time), G_MAXINT64 / 2);
  self->head.response_time = (gint64) MIN (GUINT64_FROM_LE (record->response_time), G_MAXINT64 / 2);
  self->body_size = GUINT64_FROM_LE (record->body_size);

  n_blocks = (self->body_size + FERRY_HTTP_BLOCK_SIZE - 1) / FERRY_HTTP_BLOCK_SIZE;
  head_offset = sizeof (Record) + n_blocks * sizeof (guint32);
  if (self->body_size > self->record_offset - sizeof (Preamble) || head_offset > self->record_size)
    return FALSE;

  g_array_set_size (self->checksums, n_blocks);
  for (guint i = 0; i < n_blocks; i++)
    g_array_index (self->checksums, guint32, i) = GUINT32_FROM_LE (checksums[i]);

  return ferry_http_stored_head_parse (&self->head, (const char *) bytes + head_offset, self->record_size - head_offset);
}

/* Returns the record's bytes if they are sound. */
static guint8 *
read_record (FerryHttpEntry *self)
{
  g_autofree guint8 *record = NULL;
  Preamble preamble;

  if (!ferry_http_read_at (self->fd, &preamble, sizeof preamble, 0) || memcmp (preamble.magic, MAGIC, sizeof preamble.magic) != 0)
    return NULL;

  self->record_offset = GUINT64_FROM_LE (preamble.record_offset);
  self->record_size = GUINT64_FROM_LE (preamble.record_size);
  self->record_checksum = GUINT64_FROM_LE (preamble.record_checksum);
  if (self->record_offset < sizeof (Preamble) || self->record_size < sizeof (Record) || self->record_size > MAX_RECORD_SIZE)
    return NULL;

  record = g_try_malloc (self->record_size);
  if (record == NULL || !ferry_http_read_at (self->fd, record, self->record_size, self->record_offset) ||
      crc32_z (0, record, self->record_size) != self->record_checksum)
    return NULL;

  return g_steal_pointer (&record);
}

FerryHttpEntry *
ferry_http_entry_open (const char *path,
                       gboolean is_writable)
{
  /* Opening a pipe that has been put in its place would wait for a writer. */
  int fd = open (path, (is_writable ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
  g_autoptr (FerryHttpEntry) self = fd >= 0 ? ferry_http_entry_new (fd) : NULL;
  g_autofree guint8 *record = NULL;
  struct stat status;

  if (self == NULL || fstat (fd, &status) < 0 || !S_ISREG (status.st_mode) || status.st_uid != geteuid ())
    return NULL;

  self->file_size = status.st_size;
  self->used_at = (gint64) CLAMP (status.st_mtim.tv_sec, 0, G_MAXUINT32) * G_TIME_SPAN_SECOND + status.st_mtim.tv_nsec / 1000;

  /* A reader takes no lock, so the first try may have been overtaken by a save. */
  for (int n_tries = 0; n_tries < 2 && record == NULL; n_tries++)
    record = read_record (self);

  return record != NULL && parse_record (self, record) ? g_steal_pointer (&self) : NULL;
}

GBytes *
ferry_http_entry_read (FerryHttpEntry *self,
                       guint64 start,
                       guint64 end)
{
  guint index = start / FERRY_HTTP_BLOCK_SIZE;
  guint64 offset = (guint64) index * FERRY_HTTP_BLOCK_SIZE;
  gsize size = MIN (self->body_size - offset, FERRY_HTTP_BLOCK_SIZE);
  g_autofree guint8 *block = g_try_malloc (size);
  const guint8 *wanted;

  if (block == NULL || !ferry_http_read_at (self->fd, block, size, sizeof (Preamble) + offset) ||
      crc32_z (0, block, size) != g_array_index (self->checksums, guint32, index))
    return NULL;

  wanted = block + (start - offset);
  return g_bytes_new_with_free_func (wanted, MIN (end, offset + size) - start, g_free, g_steal_pointer (&block));
}

gboolean
ferry_http_entry_append (FerryHttpEntry *self,
                         const guint8 *bytes,
                         gsize size)
{
  if (!ferry_http_write_at (self->fd, bytes, size, sizeof (Preamble) + self->body_size))
    return FALSE;

  while (size > 0)
    {
      guint index = self->body_size / FERRY_HTTP_BLOCK_SIZE;
      gsize count = MIN (size, FERRY_HTTP_BLOCK_SIZE - self->body_size % FERRY_HTTP_BLOCK_SIZE);
      guint32 *checksum;

      g_array_set_size (self->checksums, index + 1);
      checksum = &g_array_index (self->checksums, guint32, index);
      *checksum = crc32_z (*checksum, bytes, count);
      self->body_size += count;
      bytes += count;
      size -= count;
    }

  return TRUE;
}

static GString *
format_record (FerryHttpEntry *self)
{
  GString *bytes = ferry_http_stored_head_to_text (&self->head);
  g_autofree guint32 *checksums = g_new (guint32, self->checksums->len + 1);
  Record record = {
    self->owner,
    self->variant,
    GUINT64_TO_LE (self->head.request_time),
    GUINT64_TO_LE (self->head.response_time),
    GUINT64_TO_LE (self->body_size),
  };

  for (guint i = 0; i < self->checksums->len; i++)
    checksums[i] = GUINT32_TO_LE (g_array_index (self->checksums, guint32, i));

  g_string_prepend_len (bytes, (const char *) checksums, (gssize) (self->checksums->len * sizeof *checksums));
  return g_string_prepend_len (bytes, (const char *) &record, sizeof record);
}

static Preamble
make_preamble (guint64 offset,
               guint64 size,
               guint64 checksum)
{
  Preamble preamble = { "", GUINT64_TO_LE (offset), GUINT64_TO_LE (size), GUINT64_TO_LE (checksum) };

  memcpy (preamble.magic, MAGIC, sizeof preamble.magic);
  return preamble;
}

/* The new record goes before or after the old one, and counts once the preamble, which is one small write, points to it. */
static gboolean
write_record (FerryHttpEntry *self)
{
  g_autoptr (GString) record = format_record (self);
  guint64 body_end = sizeof (Preamble) + self->body_size;
  gboolean fits_before = self->record_size == 0 || body_end + record->len <= self->record_offset;
  guint64 offset = fits_before ? body_end : self->record_offset + self->record_size;
  Preamble preamble = make_preamble (offset, record->len, crc32_z (0, (const guint8 *) record->str, record->len));

  if (record->len > MAX_RECORD_SIZE || !ferry_http_write_at (self->fd, record->str, record->len, offset))
    return FALSE;

  self->file_size = MAX (self->file_size, offset + record->len);
  return ferry_http_write_at (self->fd, &preamble, sizeof preamble, 0);
}

gboolean
ferry_http_entry_save (FerryHttpEntry *self)
{
  Preamble known = make_preamble (self->record_offset, self->record_size, self->record_checksum);
  Preamble current;
  gboolean ok;

  if (self->record_size == 0)
    return write_record (self);

  /* Whoever else is saving it, or has done so since it was opened, has news as good. */
  if (flock (self->fd, LOCK_EX | LOCK_NB) < 0)
    return FALSE;

  ok = ferry_http_read_at (self->fd, &current, sizeof current, 0) && memcmp (&current, &known, sizeof known) == 0 && write_record (self);
  flock (self->fd, LOCK_UN);
  return ok;
}

void
ferry_http_entry_touch (FerryHttpEntry *self)
{
  GTimeSpan idle = g_get_real_time () - self->used_at;

  if (ABS (idle) > TOUCH_INTERVAL)
    futimens (self->fd, NULL);
}
