/* SPDX-License-Identifier: MIT */

/* For a private copy, $ORIGIN means the copy's directory. So the directories that its search paths
 * reach are mirrored around it with symbolic links. Only the names that the plugin asks for are
 * linked, and those that the libraries found in this way ask for, since a directory may have thousands. */

#include "plugins/loader/ferry-origin-private.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "plugins/loader/ferry-elf-private.h"
#include "plugins/loader/ferry-private-copy-private.h"
#include "plugins/loader/ferry-read-file-private.h"

/* Adds the parts of the library names and search paths in @contents. Returns FALSE if that object may look for any name. */
static gboolean
add_names (GPtrArray *names,
           GMappedFile *contents)
{
  const guint8 *data = (const guint8 *) g_mapped_file_get_contents (contents);
  gsize size = g_mapped_file_get_length (contents);
  static const gint64 tags[] = { DT_NEEDED, DT_RPATH, DT_RUNPATH };

  for (gsize i = 0; i < G_N_ELEMENTS (tags); i++)
    {
      g_auto (GStrv) values = ferry_elf_list_strings (data, size, tags[i]);
      g_autofree char *joined = g_strjoinv (":", values);
      g_auto (GStrv) parts = g_strsplit_set (joined, ":/", -1);

      for (char **part = parts; *part != NULL; part++)
        if (strchr (*part, '$') == NULL)
          g_ptr_array_add (names, g_strdup (*part));
        else if (!g_str_equal (*part, "$ORIGIN") && !g_str_equal (*part, "${ORIGIN}"))
          return FALSE;
    }

  return !ferry_elf_opens_files (data, size);
}

/* Returns whether the link is new. */
static gboolean
add_link (const char *mirror,
          const char *target)
{
  g_autofree char *link = g_build_filename (mirror, target, NULL);

  if (symlink (target, link) == 0)
    return TRUE;

  if (errno != EEXIST)
    g_debug ("Cannot make the link %s: %s", link, g_strerror (errno));

  return FALSE;
}

/* Returns FALSE if the names that are asked for cannot be known. */
static gboolean
link_named_entries (const char *mirror,
                    GPtrArray *directories,
                    GMappedFile *contents)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);
  gboolean known = add_names (names, contents);

  /* The dynamic linker looks here, below each directory of a search path. */
  g_ptr_array_add (names, g_strdup ("glibc-hwcaps"));

  for (guint i = 0; known && i < names->len; i++)
    for (guint j = 0; known && j < directories->len; j++)
      {
        g_autofree char *target = g_build_filename (directories->pdata[j], names->pdata[i], NULL);
        g_autoptr (GMappedFile) library = NULL;

        if (access (target, F_OK) == 0 && add_link (mirror, target) && (library = ferry_map_file (target, FALSE)) != NULL)
          known = add_names (names, library);
      }

  return known;
}

static void
link_all_entries (gpointer directory,
                  gpointer mirror)
{
  g_autoptr (GDir) dir = g_dir_open (directory, 0, NULL);
  const char *name;

  /* Copies would otherwise each link to all that came before. */
  while (dir != NULL && (name = g_dir_read_name (dir)) != NULL)
    if (!g_str_has_prefix (name, FERRY_PRIVATE_COPY_PREFIX))
      {
        g_autofree char *target = g_build_filename (directory, name, NULL);

        add_link (mirror, target);
      }
}

void
ferry_mirror_origin (const char *mirror,
                     const char *original,
                     GMappedFile *contents,
                     guint n_levels)
{
  g_autoptr (GPtrArray) directories = g_ptr_array_new_with_free_func (g_free);

  /* One level more serves the search paths of the libraries that lie beside the plugin. */
  for (const char *path = original; directories->len <= n_levels && !g_str_equal (path, "/"); path = directories->pdata[directories->len - 1])
    g_ptr_array_add (directories, g_path_get_dirname (path));

  if (!link_named_entries (mirror, directories, contents))
    g_ptr_array_foreach (directories, link_all_entries, (gpointer) mirror);
}
