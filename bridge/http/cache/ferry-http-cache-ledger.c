/* SPDX-License-Identifier: MIT */

#include "bridge/http/cache/ferry-http-cache-ledger-private.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "bridge/http/body/ferry-http-disk-private.h"
#include "bridge/http/cache/ferry-http-cache-entry-private.h"

#define VERSION_FOLDER "ferry-http-1"
#define DRAFT_PREFIX "draft-"
#define HEX_DIGITS "0123456789abcdef"

/* A slot's file is named by so many hex digits of its resource, a dot and its number. */
#define NAME_DIGITS 32

/* A process that is stopped while it has the lock must not stop the others. */
#define LOCK_PATIENCE_MS 1000
#define SWEEP_INTERVAL G_TIME_SPAN_SECOND

/* Eviction takes the oldest quarter of a sample of whole shards, so its cost does not grow with the cache. */
#define MIN_SAMPLE 1000

#define N_INVALIDATIONS 64

/* On disk each of these numbers is little-endian. It fits in a page, so a kill cannot tear it. */
typedef struct
{
  guint64 checksum; /* of the rest */
  gint64 cleared_at;
  gint64 swept_at;
  guint64 next_shard; /* to sample */
  guint64 n_invalidations;
  guint64 sizes[FERRY_HTTP_N_SHARDS];
  struct
  {
    guint64 resource;
    gint64 time;
  } invalidations[N_INVALIDATIONS];
} Figures;

struct _FerryHttpLedger
{
  const FerryHttpFolder *folder;
  int fd; /* -1 unless it is locked */
  Figures figures;
};

typedef struct
{
  char name[NAME_DIGITS + 3];
  guint shard;
  guint64 size;
  struct timespec used_at;
} Listed;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (DIR, closedir)

void
ferry_http_folder_init (FerryHttpFolder *self,
                        const char *directory,
                        guint64 max_size)
{
  *self = (FerryHttpFolder){ g_build_filename (directory, VERSION_FOLDER, NULL), max_size };
}

static guint
get_shard (const FerryHttpHash *resource)
{
  return resource->bytes[0] % FERRY_HTTP_N_SHARDS;
}

static char *
get_path (const FerryHttpFolder *self,
          guint shard,
          const char *name)
{
  return g_strdup_printf ("%s/%02x/%s", self->path, shard, name);
}

char *
ferry_http_folder_get_shard_path (const FerryHttpFolder *self,
                                  const FerryHttpHash *resource)
{
  return get_path (self, get_shard (resource), "");
}

char *
ferry_http_folder_get_slot_path (const FerryHttpFolder *self,
                                 const FerryHttpHash *resource,
                                 guint slot)
{
  char name[NAME_DIGITS + 3] = { [NAME_DIGITS] = '.', [NAME_DIGITS + 1] = HEX_DIGITS[slot] };

  for (int i = 0; i < NAME_DIGITS; i++)
    name[i] = HEX_DIGITS[(resource->bytes[i / 2] >> (i % 2 == 0 ? 4 : 0)) & 15];

  return get_path (self, get_shard (resource), name);
}

static gboolean
is_slot_name (const char *name)
{
  return strspn (name, HEX_DIGITS) == NAME_DIGITS && name[NAME_DIGITS] == '.' &&
         g_ascii_isdigit (name[NAME_DIGITS + 1]) && name[NAME_DIGITS + 2] == '\0';
}

/* Returns whether a call that has just failed on @path is worth making again. */
static gboolean
make_missing_folder (const char *path)
{
  g_autofree char *folder = errno == ENOENT ? g_path_get_dirname (path) : NULL;

  return folder != NULL && g_mkdir_with_parents (folder, 0700) == 0;
}

int
ferry_http_folder_create_draft (const FerryHttpFolder *self,
                                char **path)
{
  int fd = -1;

  for (int n_tries = 0; fd < 0 && (n_tries == 0 || (n_tries == 1 && make_missing_folder (*path))); n_tries++)
    {
      g_free (*path);
      *path = g_strconcat (self->path, "/drafts/" DRAFT_PREFIX "XXXXXX", NULL);
      fd = g_mkstemp_full (*path, O_RDWR | O_CLOEXEC, 0600);
    }

  if (fd >= 0)
    flock (fd, LOCK_EX | LOCK_NB);
  else
    g_clear_pointer (path, g_free);

  return fd;
}

/* Removes the drafts that killed processes have left. */
static void
sweep_drafts (FerryHttpLedger *self)
{
  g_autofree char *path = g_strconcat (self->folder->path, "/drafts", NULL);
  g_autoptr (DIR) drafts = opendir (path);

  for (struct dirent *file; drafts != NULL && (file = readdir (drafts)) != NULL;)
    {
      int fd = g_str_has_prefix (file->d_name, DRAFT_PREFIX) ? openat (dirfd (drafts), file->d_name, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
      struct stat status;

      if (fd < 0)
        continue;

      /* The writer of an empty one may be about to lock it. */
      if (fstat (fd, &status) == 0 && (status.st_size > 0 || status.st_mtime < time (NULL) - 60) && flock (fd, LOCK_EX | LOCK_NB) == 0)
        unlinkat (dirfd (drafts), file->d_name, 0);
      close (fd);
    }
}

/* Adds a shard's entries to @listing, and puts its size right. Returns an errno, or 0. */
static int
list_shard (FerryHttpLedger *self,
            guint shard,
            GArray *listing)
{
  g_autofree char *path = get_path (self->folder, shard, "");
  g_autoptr (DIR) folder = opendir (path);

  if (folder == NULL && errno != ENOENT && errno != ENOTDIR)
    return errno;

  self->figures.sizes[shard] = 0;
  for (struct dirent *file; folder != NULL && (file = readdir (folder)) != NULL;)
    {
      Listed listed = { .shard = shard };
      struct stat status;

      if (!is_slot_name (file->d_name) || fstatat (dirfd (folder), file->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 || S_ISDIR (status.st_mode))
        continue;

      memcpy (listed.name, file->d_name, sizeof listed.name);
      listed.size = ferry_http_round_size (status.st_size);
      listed.used_at = status.st_mtim;
      self->figures.sizes[shard] += listed.size;
      g_array_append_val (listing, listed);
    }

  return 0;
}

static void
lower_size (FerryHttpLedger *self,
            guint shard,
            guint64 size)
{
  self->figures.sizes[shard] -= MIN (size, self->figures.sizes[shard]);
}

/* Returns an errno, or 0. */
static int
remove_listed (FerryHttpLedger *self,
               const Listed *listed)
{
  g_autofree char *path = get_path (self->folder, listed->shard, listed->name);

  if (unlink (path) < 0 && errno != ENOENT)
    return errno;

  lower_size (self, listed->shard, listed->size);
  return 0;
}

static guint64
get_total (FerryHttpLedger *self)
{
  guint64 total = 0;

  for (guint shard = 0; shard < FERRY_HTTP_N_SHARDS; shard++)
    total += self->figures.sizes[shard];

  return total;
}

static int
compare_use (gconstpointer a,
             gconstpointer b)
{
  const struct timespec *x = &((const Listed *) a)->used_at, *y = &((const Listed *) b)->used_at;

  return x->tv_sec != y->tv_sec ? (x->tv_sec > y->tv_sec) - (x->tv_sec < y->tv_sec) : (int) (x->tv_nsec - y->tv_nsec);
}

/* Returns whether it got anywhere. It frees a little more than it must, so that the next entries need no sample. */
static gboolean
evict_some (FerryHttpLedger *self)
{
  g_autoptr (GArray) sample = g_array_new (FALSE, FALSE, sizeof (Listed));
  guint64 limit = self->folder->max_size;
  gboolean has_removed = FALSE;
  guint n_shards, n_candidates;

  for (n_shards = 0; n_shards < FERRY_HTTP_N_SHARDS && sample->len < MIN_SAMPLE; n_shards++)
    list_shard (self, self->figures.next_shard++ % FERRY_HTTP_N_SHARDS, sample);
  if (get_total (self) <= limit)
    return TRUE;

  g_array_sort (sample, compare_use);
  n_candidates = n_shards < FERRY_HTTP_N_SHARDS ? sample->len / 4 : sample->len;
  for (guint i = 0; i < n_candidates && get_total (self) > limit - limit / 16; i++)
    has_removed |= remove_listed (self, &g_array_index (sample, Listed, i)) == 0;

  return has_removed;
}

/* Converts either way. */
static Figures
swap_figures (const Figures *figures)
{
  guint64 numbers[sizeof (Figures) / sizeof (guint64)];
  Figures swapped;

  memcpy (numbers, figures, sizeof numbers);
  for (guint i = 0; i < G_N_ELEMENTS (numbers); i++)
    numbers[i] = GUINT64_TO_LE (numbers[i]);
  memcpy (&swapped, numbers, sizeof swapped);
  return swapped;
}

static guint64
get_checksum (const Figures *stored)
{
  return GUINT64_TO_LE ((guint64) crc32_z (0, (const guint8 *) stored + sizeof stored->checksum, sizeof *stored - sizeof stored->checksum));
}

static gboolean
save (FerryHttpLedger *self)
{
  Figures stored = swap_figures (&self->figures);

  stored.checksum = get_checksum (&stored);
  return self->fd >= 0 && ferry_http_write_at (self->fd, &stored, sizeof stored, 0);
}

static void
load (FerryHttpLedger *self)
{
  g_autoptr (GArray) listing = NULL;
  Figures stored;

  if (ferry_http_read_at (self->fd, &stored, sizeof stored, 0) && stored.checksum == get_checksum (&stored))
    {
      self->figures = swap_figures (&stored);
      return;
    }

  listing = g_array_new (FALSE, FALSE, sizeof (Listed));
  for (guint shard = 0; shard < FERRY_HTTP_N_SHARDS; shard++)
    list_shard (self, shard, g_array_set_size (listing, 0));
}

static int
open_locked (const char *path)
{
  g_autofree char *folder = g_path_get_dirname (path);

  if (g_mkdir_with_parents (folder, 0700) < 0)
    return -1;

  return ferry_http_disk_open_locked (path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600, LOCK_PATIENCE_MS, NULL);
}

FerryHttpLedger *
ferry_http_ledger_open (const FerryHttpFolder *folder)
{
  g_autofree char *path = g_strconcat (folder->path, "/ledger", NULL);
  FerryHttpLedger *self = g_new0 (FerryHttpLedger, 1);

  self->folder = folder;
  self->fd = open_locked (path);
  if (self->fd >= 0)
    load (self);

  return self;
}

void
ferry_http_ledger_close (FerryHttpLedger *self)
{
  gint64 now = g_get_real_time ();

  if (self->fd >= 0)
    {
      if (self->figures.swept_at > now || self->figures.swept_at < now - SWEEP_INTERVAL)
        {
          sweep_drafts (self);
          self->figures.swept_at = now;
        }

      while (get_total (self) > self->folder->max_size && evict_some (self))
        continue;
      save (self);
      ferry_http_disk_close_locked (self->fd);
    }

  g_free (self);
}

static guint64
abbreviate (const FerryHttpHash *resource)
{
  guint64 number;

  memcpy (&number, resource->bytes, sizeof number);
  return GUINT64_FROM_LE (number);
}

/* A time in the future was noted before the clock was put back. */
static gboolean
was_thrown_out (FerryHttpLedger *self,
                const FerryHttpHash *resource,
                gint64 since)
{
  const Figures *figures = &self->figures;
  gint64 now = g_get_real_time ();

  for (guint i = 0; i < N_INVALIDATIONS; i++)
    if (figures->invalidations[i].resource == abbreviate (resource) &&
        figures->invalidations[i].time >= since && figures->invalidations[i].time <= now)
      return TRUE;

  return figures->cleared_at >= since && figures->cleared_at <= now;
}

static guint64
measure (const char *path)
{
  struct stat status;

  return lstat (path, &status) == 0 ? ferry_http_round_size (status.st_size) : 0;
}

gboolean
ferry_http_ledger_add (FerryHttpLedger *self,
                       const char *draft,
                       guint64 size,
                       const FerryHttpHash *resource,
                       guint slot,
                       gint64 request_time)
{
  g_autofree char *path = ferry_http_folder_get_slot_path (self->folder, resource, slot);
  guint64 replaced = measure (path);
  gboolean ok;

  size = ferry_http_round_size (size);
  self->figures.sizes[get_shard (resource)] += size;
  ok = !was_thrown_out (self, resource, request_time) && save (self) &&
       (rename (draft, path) == 0 || (make_missing_folder (path) && rename (draft, path) == 0));
  lower_size (self, get_shard (resource), ok ? replaced : size);
  return ok;
}

void
ferry_http_ledger_remove (FerryHttpLedger *self,
                          const FerryHttpHash *resource,
                          guint slot)
{
  g_autofree char *path = ferry_http_folder_get_slot_path (self->folder, resource, slot);
  guint64 size = measure (path);

  if (size > 0 && unlink (path) == 0)
    lower_size (self, get_shard (resource), size);
}

void
ferry_http_ledger_invalidate (FerryHttpLedger *self,
                              const FerryHttpHash *resource)
{
  guint index = self->figures.n_invalidations++ % N_INVALIDATIONS;

  self->figures.invalidations[index].resource = abbreviate (resource);
  self->figures.invalidations[index].time = g_get_real_time ();
  for (guint slot = 0; slot < FERRY_HTTP_N_SLOTS; slot++)
    ferry_http_ledger_remove (self, resource, slot);
}

gboolean
ferry_http_ledger_clear (FerryHttpLedger *self,
                         GError **error)
{
  g_autoptr (GArray) listing = g_array_new (FALSE, FALSE, sizeof (Listed));
  g_autofree char *name = NULL;
  int failure = 0;

  self->figures.cleared_at = g_get_real_time ();
  sweep_drafts (self);

  for (guint shard = 0; shard < FERRY_HTTP_N_SHARDS; shard++)
    {
      int code = list_shard (self, shard, g_array_set_size (listing, 0));

      failure = code != 0 ? code : failure;
      for (guint i = 0; i < listing->len; i++)
        if ((code = remove_listed (self, &g_array_index (listing, Listed, i))) != 0)
          failure = code;
    }

  if (failure == 0)
    return TRUE;

  name = g_filename_display_name (self->folder->path);
  g_set_error (error, G_IO_ERROR, g_io_error_from_errno (failure), _ ("Cannot clear the cache in “%s”: %s"), name, g_strerror (failure));
  return FALSE;
}

void
ferry_http_folder_note_growth (const FerryHttpFolder *self,
                               const FerryHttpHash *resource,
                               guint64 old_size,
                               guint64 new_size)
{
  guint64 growth = ferry_http_round_size (new_size) - ferry_http_round_size (old_size);
  g_autoptr (FerryHttpLedger) ledger = growth > 0 ? ferry_http_ledger_open (self) : NULL;

  if (ledger != NULL)
    ledger->figures.sizes[get_shard (resource)] += growth;
}
