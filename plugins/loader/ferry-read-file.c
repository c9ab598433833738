/* SPDX-License-Identifier: MIT */

#include "plugins/loader/ferry-read-file-private.h"

#include <errno.h>

#include "runtime/ferry-runtime-private.h"

static gpointer
fail (GError **error,
      const char *reason)
{
  g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_UNREADABLE, reason);

  return NULL;
}

FILE *
ferry_open_file (const char *path,
                 gsize limit,
                 struct stat *info,
                 GError **error)
{
  FILE *file;

  if (stat (path, info) != 0)
    return fail (error, g_strerror (errno));

  if (!S_ISREG (info->st_mode))
    return fail (error, S_ISDIR (info->st_mode) ? g_strerror (EISDIR) : _ ("It is not a regular file"));

  if ((guint64) info->st_size > limit)
    {
      g_autofree char *size = g_format_size_full (limit, G_FORMAT_SIZE_IEC_UNITS);
      g_autofree char *reason = g_strdup_printf (_ ("The file is larger than %s"), size);

      return fail (error, reason);
    }

  /* It is read in one piece, so a buffer would only cost a copy. */
  file = fopen (path, "rbe");
  if (file != NULL)
    (void) setvbuf (file, NULL, _IONBF, 0);

  return file != NULL ? file : fail (error, g_strerror (errno));
}

gboolean
ferry_check_read (FILE *file,
                  const struct stat *info,
                  gsize n_read,
                  GError **error)
{
  struct stat after;

  if (ferror (file) || fstat (fileno (file), &after) != 0)
    fail (error, g_strerror (errno));
  else if (n_read != (gsize) info->st_size || after.st_size != info->st_size ||
           after.st_mtim.tv_sec != info->st_mtim.tv_sec || after.st_mtim.tv_nsec != info->st_mtim.tv_nsec)
    fail (error, _ ("The file changed while it was being read"));
  else
    return TRUE;

  return FALSE;
}

GByteArray *
ferry_read_file (const char *path,
                 gsize limit,
                 GError **error)
{
  struct stat info;
  g_autoptr (FILE) file = ferry_open_file (path, limit, &info, error);
  g_autofree guint8 *data = file != NULL ? g_malloc (info.st_size + 1) : NULL;

  if (file == NULL || !ferry_check_read (file, &info, fread (data, 1, info.st_size, file), error))
    return NULL;

  return g_byte_array_new_take (g_steal_pointer (&data), info.st_size);
}

GMappedFile *
ferry_map_file (const char *path,
                gboolean writable)
{
  struct stat info;
  g_autoptr (FILE) file = ferry_open_file (path, G_MAXSIZE, &info, NULL);

  return file != NULL ? g_mapped_file_new_from_fd (fileno (file), writable, NULL) : NULL;
}

void
ferry_prefix_load_error (GError **error,
                         const char *path)
{
  g_autofree char *name = g_filename_display_name (path);

  /* Translators: %s is a plugin's file. The reason follows, and may call that file “it”. */
  g_prefix_error (error, _ ("Cannot load “%s”: "), name);
}
