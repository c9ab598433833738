/* SPDX-License-Identifier: MIT */

/* A plugin's file is mapped from a copy if it could change, since overwriting a mapped file, as cp does,
 * crashes the process; and if it has been mapped before, since the dynamic linker would give the old code.
 * The copy is a file, not a memfd, so that it holds no descriptor and a debugger can read it. */

#include "plugins/loader/ferry-private-copy-private.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/fs.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "runtime/ferry-error.h"
#include "runtime/ferry-runtime-private.h"

static _Atomic GPid last_owner;
static atomic_bool has_used_cache;

/* Making a copy's directories costs more than mapping it, so later copies join the first that was kept. */
static FerryLock shared_lock;
static char *shared_directory;   /* set once */
static GHashTable *shared_paths; /* all that have been used in it, which the dynamic linker may remember */

static int
remove_entry (const char *path,
              const struct stat *info,
              int kind,
              struct FTW *position)
{
  (void) remove (path);

  return 0;
}

/* It follows no link, and leaves alone whatever belongs to another user. */
static void
remove_tree (const char *directory)
{
  struct stat info;

  if (lstat (directory, &info) == 0 && S_ISDIR (info.st_mode) && info.st_uid == geteuid ())
    nftw (directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Removes the copies of processes that crashed or were killed, and those of @leaving. */
static void
remove_copies (const char *parent,
               GPid leaving)
{
  g_autoptr (GDir) dir = g_dir_open (parent, 0, NULL);
  const char *name;

  while (dir != NULL && (name = g_dir_read_name (dir)) != NULL)
    if (g_str_has_prefix (name, FERRY_PRIVATE_COPY_PREFIX))
      {
        g_autofree char *path = g_build_filename (parent, name, NULL);
        char *rest;
        gint64 pid = g_ascii_strtoll (name + strlen (FERRY_PRIVATE_COPY_PREFIX), &rest, 10);

        if (pid > 0 && pid <= G_MAXINT && *rest == '-' && strlen (rest) == strlen ("-XXXXXX") &&
            (pid == leaving || (kill ((pid_t) pid, 0) != 0 && errno == ESRCH)))
          remove_tree (path);
      }
}

__attribute__ ((destructor)) static void
remove_copies_at_exit (void)
{
  if (atomic_load (&last_owner) != getpid ())
    return;

  remove_copies (g_get_tmp_dir (), getpid ());
  if (has_used_cache)
    remove_copies (g_get_user_cache_dir (), getpid ());
}

static char *
make_directory_in (const char *parent)
{
  g_autofree char *directory = g_strdup_printf ("%s/" FERRY_PRIVATE_COPY_PREFIX "%d-XXXXXX", parent, getpid ());
  struct statvfs info;

  if (statvfs (parent, &info) != 0 || (info.f_flag & ST_NOEXEC) != 0 || g_mkdtemp (directory) == NULL)
    return NULL;

  if (atomic_exchange (&last_owner, getpid ()) != getpid ())
    remove_copies (parent, 0);

  return g_canonicalize_filename (directory, NULL);
}

static char *
make_directory (GError **error)
{
  char *directory = make_directory_in (g_get_tmp_dir ());

  if (directory == NULL && g_mkdir_with_parents (g_get_user_cache_dir (), 0700) == 0)
    {
      has_used_cache = TRUE;
      directory = make_directory_in (g_get_user_cache_dir ());
    }

  if (directory == NULL)
    g_set_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES,
                 _ ("Neither “%s” nor “%s” can hold a copy to run; set TMPDIR to a writable directory that is not mounted noexec"),
                 g_get_tmp_dir (), g_get_user_cache_dir ());

  return directory;
}

/* Where the file system can share the original's blocks, size costs nothing. Returns the bytes copied, or -1. */
static gssize
copy_contents (int to,
               int from,
               gsize size)
{
  off_t done = 0;

  if (ioctl (to, FICLONE, from) == 0)
    return (gssize) size;

  while ((gsize) done < size)
    {
      gssize n = sendfile (to, from, &done, size - done);

      if (n == 0)
        break;
      if (n < 0 && errno != EINTR)
        return -1;
    }

  return done;
}

/* Where the copy of @original may lie in the shared directory, or NULL. */
static char *
claim_shared_path (const char *original)
{
  g_autofree char *path = NULL;
  struct stat info;

  ferry_lock (&shared_lock);
  if (shared_directory != NULL && g_hash_table_add (shared_paths, g_strdup (original)))
    path = g_strconcat (shared_directory, original, NULL);
  ferry_unlock (&shared_lock);

  /* If a cleaner has removed the directory, its name is for anyone to take. */
  if (path == NULL || lstat (shared_directory, &info) != 0 || !S_ISDIR (info.st_mode) || info.st_uid != geteuid ())
    return NULL;

  return g_steal_pointer (&path);
}

static void
share_directory (FerryPrivateCopy *self)
{
  ferry_lock (&shared_lock);
  if (shared_directory == NULL)
    {
      shared_directory = g_strdup (self->directory);
      shared_paths = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
      g_hash_table_add (shared_paths, g_strdup (self->path + strlen (self->directory)));
    }
  ferry_unlock (&shared_lock);
}

static gboolean
make_parents (const char *path)
{
  g_autofree char *parent = g_path_get_dirname (path);

  return g_mkdir_with_parents (parent, 0700) == 0;
}

static int
create_file (const char *path)
{
  int fd = open (path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0500);

  return fd < 0 && errno == ENOENT && make_parents (path) ? open (path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0500) : fd;
}

static gboolean
fail_from_errno (const char *directory,
                 GError **error)
{
  int cause = errno;
  g_autofree char *name = g_filename_display_name (directory);

  g_set_error (error, G_FILE_ERROR, g_file_error_from_errno (cause), _ ("Cannot copy it to “%s”: %s"), name, g_strerror (cause));

  return FALSE;
}

FerryPrivateCopy *
ferry_private_copy_new (const char *path,
                        FILE *file,
                        const struct stat *info,
                        GError **error)
{
  /* The ".." of a search path is that of the real directory, whatever links led to it. */
  g_autofree char *parent = g_path_get_dirname (path);
  g_autofree char *real_parent = realpath (parent, NULL);
  g_autofree char *original = g_build_filename (real_parent != NULL ? real_parent : parent, strrchr (path, '/'), NULL);
  char *shared_path = claim_shared_path (original);
  char *directory = shared_path != NULL ? g_strdup (shared_directory) : make_directory (error);
  g_autoptr (FerryPrivateCopy) self = NULL;
  gssize n_copied = -1;

  if (directory == NULL)
    return NULL;

  self = g_new (FerryPrivateCopy, 1);
  *self = (FerryPrivateCopy){ .directory = directory, .is_apart = shared_path == NULL };
  self->path = shared_path != NULL ? shared_path : g_strconcat (directory, original, NULL);

  self->fd = create_file (self->path);
  if (self->fd >= 0)
    n_copied = copy_contents (self->fd, fileno (file), info->st_size);

  if (n_copied < 0 ? !fail_from_errno (directory, error) : !ferry_check_read (file, info, n_copied, error))
    return NULL;

  return g_steal_pointer (&self);
}

gboolean
ferry_private_copy_set_apart (FerryPrivateCopy *self,
                              GError **error)
{
  g_autofree char *directory = NULL;
  g_autofree char *path = NULL;

  self->stays_apart = TRUE;
  if (self->is_apart)
    return TRUE;

  directory = make_directory (error);
  if (directory == NULL)
    return FALSE;

  path = g_strconcat (directory, self->path + strlen (self->directory), NULL);
  if (!make_parents (path) || rename (self->path, path) != 0)
    {
      fail_from_errno (directory, error);
      remove_tree (directory);
      return FALSE;
    }

  g_free (self->directory);
  g_free (self->path);
  self->directory = g_steal_pointer (&directory);
  self->path = g_steal_pointer (&path);
  self->is_apart = TRUE;

  return TRUE;
}

void
ferry_private_copy_free (FerryPrivateCopy *self)
{
  if (self->fd >= 0)
    close (self->fd);

  if (self->is_kept && self->is_apart && !self->stays_apart)
    share_directory (self);
  else if (!self->is_kept && self->is_apart)
    remove_tree (self->directory);
  else if (!self->is_kept)
    unlink (self->path);

  g_free (self->directory);
  g_free (self->path);
  g_free (self);
}
