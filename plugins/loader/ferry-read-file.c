/* SPDX-License-Identifier: MIT */

#include "plugins/loader/ferry-read-file-private.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

static GByteArray *
fail (GError **error,
      const char *reason)
{
  g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_UNREADABLE, reason);

  return NULL;
}

static GByteArray *
read_stream (FILE *stream,
             const struct stat *before,
             GError **error)
{
  gsize size = before->st_size;
  g_autofree guint8 *data = g_try_malloc (size + 1);
  struct stat after;
  gsize n_read;

  if (data == NULL)
    return fail (error, g_strerror (ENOMEM));

  n_read = fread (data, 1, size + 1, stream);
  if (ferror (stream) || fstat (fileno (stream), &after) != 0)
    return fail (error, g_strerror (errno));

  if (n_read != size ||
      after.st_mtim.tv_sec != before->st_mtim.tv_sec ||
      after.st_mtim.tv_nsec != before->st_mtim.tv_nsec)
    return fail (error, "The file changed while it was being read");

  return g_byte_array_new_take (g_steal_pointer (&data), size);
}

GByteArray *
ferry_read_file (const char *path,
                 gsize limit,
                 GError **error)
{
  struct stat info;
  GByteArray *bytes;
  FILE *stream;

  if (stat (path, &info) != 0)
    return fail (error, g_strerror (errno));

  if (!S_ISREG (info.st_mode))
    return fail (error, S_ISDIR (info.st_mode) ? g_strerror (EISDIR) : "It is not a regular file");

  if ((guint64) info.st_size > limit)
    {
      g_autofree char *size = g_format_size_full (limit, G_FORMAT_SIZE_IEC_UNITS);
      g_autofree char *reason = g_strdup_printf ("The file is larger than %s", size);

      return fail (error, reason);
    }

  stream = fopen (path, "rbe");
  if (stream == NULL)
    return fail (error, g_strerror (errno));

  bytes = read_stream (stream, &info, error);
  (void) fclose (stream);

  return bytes;
}

void
ferry_prefix_load_error (GError **error,
                         const char *path)
{
  g_autofree char *name = g_filename_display_name (path);

  g_prefix_error (error, "Cannot load “%s”: ", name);
}
