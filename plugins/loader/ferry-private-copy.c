/* SPDX-License-Identifier: MIT */

#include "plugins/loader/ferry-private-copy-private.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "runtime/ferry-runtime-private.h"

/* A directory's name goes on with its owner's process id, a dash and random letters. */
#define PREFIX "ferry-plugin-"

static FerryLock copies_lock;
static GSList *copies;
static _Atomic GPid last_owner;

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

__attribute__ ((destructor)) static void
remove_copies_at_exit (void)
{
  /* The child of a fork may have inherited the lock held. */
  if (atomic_load (&last_owner) != getpid ())
    return;

  ferry_lock (&copies_lock);
  for (GSList *link = copies; link != NULL; link = link->next)
    {
      FerryPrivateCopy *copy = link->data;

      if (copy->owner == getpid ())
        remove_tree (copy->directory);
    }
  ferry_unlock (&copies_lock);
}

/* Removes what processes that crashed or were killed have left. */
static void
remove_orphans (const char *parent)
{
  g_autoptr (GDir) dir = g_dir_open (parent, 0, NULL);
  const char *name;

  while (dir != NULL && (name = g_dir_read_name (dir)) != NULL)
    if (g_str_has_prefix (name, PREFIX))
      {
        g_autofree char *path = g_build_filename (parent, name, NULL);
        char *rest;
        gint64 pid = g_ascii_strtoll (name + strlen (PREFIX), &rest, 10);

        if (pid > 0 && pid <= G_MAXINT && *rest == '-' && strlen (rest) == strlen ("-XXXXXX") &&
            kill ((pid_t) pid, 0) != 0 && errno == ESRCH)
          remove_tree (path);
      }
}

static char *
make_directory_in (const char *parent)
{
  g_autofree char *directory = g_strdup_printf ("%s/" PREFIX "%d-XXXXXX", parent, getpid ());
  struct statvfs info;

  if (statvfs (parent, &info) != 0 || (info.f_flag & ST_NOEXEC) != 0 || g_mkdtemp (directory) == NULL)
    return NULL;

  if (atomic_exchange (&last_owner, getpid ()) != getpid ())
    remove_orphans (parent);

  return g_canonicalize_filename (directory, NULL);
}

static char *
make_directory (GError **error)
{
  char *directory = make_directory_in (g_get_tmp_dir ());

  if (directory == NULL && g_mkdir_with_parents (g_get_user_cache_dir (), 0700) == 0)
    directory = make_directory_in (g_get_user_cache_dir ());

  if (directory == NULL)
    g_set_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES,
                 "Neither “%s” nor “%s” can hold a copy to run; set TMPDIR to a writable directory that is not mounted noexec",
                 g_get_tmp_dir (), g_get_user_cache_dir ());

  return directory;
}

/* Links each entry of @original's directory into the mirror, unless the name is taken. */
static void
mirror_levels (FerryPrivateCopy *self,
               const char *original,
               guint n_levels)
{
  g_autofree char *level = g_path_get_dirname (original);
  g_autoptr (GDir) dir = g_dir_open (level, 0, NULL);
  const char *name;

  while (dir != NULL && (name = g_dir_read_name (dir)) != NULL)
    {
      g_autofree char *target = g_build_filename (level, name, NULL);
      g_autofree char *link = g_build_filename (self->directory, target, NULL);

      /* Copies would otherwise each link to all that came before. */
      if (!g_str_has_prefix (name, PREFIX) && symlink (target, link) != 0 && errno != EEXIST)
        g_debug ("Cannot make the link %s: %s", link, g_strerror (errno));
    }

  if (n_levels > 1 && !g_str_equal (level, "/"))
    mirror_levels (self, level, n_levels - 1);
}

static gboolean
write_copy (FerryPrivateCopy *self,
            GBytes *contents,
            GError **error)
{
  g_autofree char *parent = g_path_get_dirname (self->path);

  /* A failure here shows as a failure to write the file. */
  g_mkdir_with_parents (parent, 0700);

  return g_file_set_contents_full (self->path, g_bytes_get_data (contents, NULL), (gssize) g_bytes_get_size (contents),
                                   G_FILE_SET_CONTENTS_NONE, 0500, error);
}

FerryPrivateCopy *
ferry_private_copy_new (const char *original,
                        GBytes *contents,
                        guint n_levels,
                        GError **error)
{
  char *directory = make_directory (error);
  FerryPrivateCopy *self;

  if (directory == NULL)
    return NULL;

  self = g_new0 (FerryPrivateCopy, 1);
  self->directory = directory;
  self->path = g_build_filename (directory, original, NULL);
  self->owner = getpid ();

  ferry_lock (&copies_lock);
  copies = g_slist_prepend (copies, self);
  ferry_unlock (&copies_lock);

  if (!write_copy (self, contents, error))
    {
      ferry_private_copy_discard (self);
      return NULL;
    }

  if (n_levels > 0)
    mirror_levels (self, original, n_levels);

  return self;
}

void
ferry_private_copy_discard (FerryPrivateCopy *self)
{
  ferry_lock (&copies_lock);
  copies = g_slist_remove (copies, self);
  ferry_unlock (&copies_lock);

  remove_tree (self->directory);
  g_free (self->directory);
  g_free (self->path);
  g_free (self);
}
