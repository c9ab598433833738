/* SPDX-License-Identifier: MIT */

/* A plugin is mapped from a copy that nothing else writes to, for two reasons. Overwriting a mapped
 * file, as cp does, crashes the process; and for a name that it has loaded, the dynamic linker gives
 * the old code. The copy is a file, not a memfd, so that it holds no descriptor and a debugger can
 * read it. It stays until the process exits.
 *
 * $ORIGIN then means the copy's directory. So for a plugin that uses $ORIGIN, and for no other,
 * the directories that it reaches are mirrored around the copy with symbolic links. */

#include "plugins/loader/ferry-private-copy-private.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "plugins/ferry-plugin-error.h"
#include "runtime/ferry-error.h"

/* A directory's name goes on with its owner's process id, a dash and random letters. */
#define PREFIX "ferry-plugin-"

static _Atomic GPid last_owner;
static atomic_bool has_used_cache;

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
    if (g_str_has_prefix (name, PREFIX))
      {
        g_autofree char *path = g_build_filename (parent, name, NULL);
        char *rest;
        gint64 pid = g_ascii_strtoll (name + strlen (PREFIX), &rest, 10);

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
  g_autofree char *directory = g_strdup_printf ("%s/" PREFIX "%d-XXXXXX", parent, getpid ());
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
                 "Neither “%s” nor “%s” can hold a copy to run; set TMPDIR to a writable directory that is not mounted noexec",
                 g_get_tmp_dir (), g_get_user_cache_dir ());

  return directory;
}

/* Links each entry of @original's directory into the mirror in @directory, unless the name is taken. */
static void
mirror_levels (const char *directory,
               const char *original,
               guint n_levels)
{
  g_autofree char *level = g_path_get_dirname (original);
  g_autoptr (GDir) dir = g_dir_open (level, 0, NULL);
  const char *name;

  while (dir != NULL && (name = g_dir_read_name (dir)) != NULL)
    {
      g_autofree char *target = g_build_filename (level, name, NULL);
      g_autofree char *link = g_build_filename (directory, target, NULL);

      /* Copies would otherwise each link to all that came before. */
      if (!g_str_has_prefix (name, PREFIX) && symlink (target, link) != 0 && errno != EEXIST)
        g_debug ("Cannot make the link %s: %s", link, g_strerror (errno));
    }

  if (n_levels > 1 && !g_str_equal (level, "/"))
    mirror_levels (directory, level, n_levels - 1);
}

/* Its errors speak of the original, whose path follows @directory in @copy. */
static GModule *
open_module (const char *directory,
             const char *copy,
             GError **error)
{
  g_autoptr (GError) local_error = NULL;

  /* Not lazy, so that a missing symbol is an error now rather than a crash later. */
  GModule *library = g_module_open_full (copy, G_MODULE_BIND_LOCAL, &local_error);

  if (library == NULL)
    {
      g_autoptr (GString) message = g_string_new (local_error->message);
      g_autofree char *own_prefix = g_strconcat (copy, ": ", NULL);
      g_autofree char *text = NULL;

      g_string_replace (message, own_prefix, "", 0);
      g_string_replace (message, directory, "", 0);
      text = g_utf8_make_valid (message->str, -1);
      g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_LINK_FAILED, text);
    }

  return library;
}

static GModule *
write_and_open (const char *directory,
                const char *path,
                GByteArray *contents,
                guint origin_levels,
                GError **error)
{
  /* The ".." of a search path is that of the real directory, whatever links led to it. */
  g_autofree char *parent = g_path_get_dirname (path);
  g_autofree char *real_parent = realpath (parent, NULL);
  g_autofree char *copy_parent = g_strconcat (directory, real_parent != NULL ? real_parent : parent, NULL);
  g_autofree char *copy = g_build_filename (copy_parent, strrchr (path, '/'), NULL);

  /* A failure here shows as a failure to write the file. */
  g_mkdir_with_parents (copy_parent, 0700);
  if (!g_file_set_contents_full (copy, (const char *) contents->data, contents->len, G_FILE_SET_CONTENTS_NONE, 0500, error))
    return NULL;

  /* One level more serves the search paths of the libraries that lie beside the plugin. */
  if (origin_levels > 0)
    mirror_levels (directory, copy + strlen (directory), origin_levels + 1);

  return open_module (directory, copy, error);
}

GModule *
ferry_private_copy_open (const char *path,
                         GByteArray *contents,
                         guint origin_levels,
                         GError **error)
{
  g_autofree char *directory = make_directory (error);
  GModule *library = directory != NULL ? write_and_open (directory, path, contents, origin_levels, error) : NULL;

  if (directory != NULL && library == NULL)
    remove_tree (directory);

  return library;
}
