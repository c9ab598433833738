/* SPDX-License-Identifier: MIT */

#include "plugins/loader/ferry-manifest-private.h"

#include <string.h>

#include "plugins/loader/ferry-read-file-private.h"

#define GROUP "Plugin"
#define MAX_SIZE ((gsize) 256 * 1024)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define ID_SEPARATORS ";, \t\r\n"

static const char *const known_keys[] = { "Module", "Name", "Description", "Version", "Depends", "Loader" };

static gboolean G_GNUC_PRINTF (2, 3) fail (GError **error, const char *format, ...);

static gboolean
fail (GError **error,
      const char *format,
      ...)
{
  va_list args;

  va_start (args, format);
  g_propagate_error (error, g_error_new_valist (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_BAD_MANIFEST, format, args));
  va_end (args);

  return FALSE;
}

static gboolean
load_key_file (GKeyFile *key_file,
               const char *data,
               gsize size,
               GError **error)
{
  g_autoptr (GError) local_error = NULL;
  g_autoptr (GString) text = NULL;
  const char *invalid;

  if (size == 0)
    return fail (error, "The file is empty");

  if (!g_utf8_validate_len (data, size, &invalid))
    {
      guint line = 1;

      for (const char *c = data; c < invalid; c++)
        line += *c == '\n';

      return fail (error, "Line %u is not UTF-8 text; save the file as UTF-8", line);
    }

  /* GKeyFile would take each of these for part of a key or a value. */
  text = g_string_new_len (data, (gssize) size);
  g_string_replace (text, BYTE_ORDER_MARK, "", 0);
  g_string_replace (text, NO_BREAK_SPACE, " ", 0);
  g_strdelimit (text->str, "\r", '\n');

  if (!g_key_file_load_from_data (key_file, text->str, text->len, G_KEY_FILE_NONE, &local_error))
    return fail (error, "%s", local_error->message);

  return g_key_file_has_group (key_file, GROUP) || fail (error, "It has no [" GROUP "] group");
}

/* Unknown keys belong to the application, but "depends" would be dropped in silence. */
static gboolean
check_spelling (GKeyFile *key_file,
                GError **error)
{
  g_auto (GStrv) keys = g_key_file_get_keys (key_file, GROUP, NULL, NULL);

  for (char **key = keys; *key != NULL; key++)
    for (gsize i = 0; i < G_N_ELEMENTS (known_keys); i++)
      if (g_ascii_strcasecmp (*key, known_keys[i]) == 0 && !g_str_equal (*key, known_keys[i]))
        return fail (error, "The key “%s” must be spelled “%s”", *key, known_keys[i]);

  return TRUE;
}

/* GLib 2.74 loses its error for one, and logs a warning for two. */
static gboolean
has_stray_backslash (GKeyFile *key_file,
                     const char *key)
{
  g_autofree char *raw = g_key_file_get_value (key_file, GROUP, key, NULL);

  for (const char *at = raw; at != NULL && (at = strchr (at, '\\')) != NULL; at += 2)
    if (at[1] == '\0' || strchr ("sntr\\", at[1]) == NULL)
      return TRUE;

  return FALSE;
}

/* Leaves @value NULL for a key that is absent or blank. */
static gboolean
read_key (GKeyFile *key_file,
          const char *key,
          char **value,
          GError **error)
{
  g_auto (GStrv) names = g_key_file_get_keys (key_file, GROUP, NULL, NULL);
  g_autofree char *text = NULL;

  for (char **name = names; *name != NULL; name++)
    if (g_str_has_prefix (*name, key) && strcspn (*name, "[") == strlen (key) && has_stray_backslash (key_file, *name))
      return fail (error, "The value of “%s” has a stray backslash; write it as \\\\", *name);

  text = g_key_file_get_locale_string (key_file, GROUP, key, NULL, NULL);
  if (text != NULL && *g_strstrip (text) != '\0')
    *value = g_steal_pointer (&text);

  return TRUE;
}

static char **
split_ids (const char *text)
{
  g_auto (GStrv) words = g_strsplit_set (text != NULL ? text : "", ID_SEPARATORS, -1);
  g_autoptr (GStrvBuilder) ids = g_strv_builder_new ();

  for (char **word = words; *word != NULL; word++)
    if (**word != '\0')
      g_strv_builder_add (ids, *word);

  return g_strv_builder_end (ids);
}

static gboolean
check_module (const char *module,
              const char *loader,
              GError **error)
{
  if (module == NULL)
    return fail (error, "Its [" GROUP "] group has no Module");

  if (strpbrk (module, "/\"" ID_SEPARATORS) != NULL || g_str_has_suffix (module, ".so"))
    return fail (error, "Module is “%s”, but must be a bare name, such as “hello” for libhello.so", module);

  if (loader != NULL && g_ascii_strcasecmp (loader, "C") != 0)
    return fail (error, "Loader is “%s”, but Ferry loads only shared objects", loader);

  return TRUE;
}

FerryManifest *
ferry_manifest_parse (const char *data,
                      gsize size,
                      GError **error)
{
  g_autoptr (FerryManifest) self = g_rc_box_new0 (FerryManifest);
  g_autoptr (GKeyFile) key_file = g_key_file_new ();
  g_autofree char *depends = NULL;
  g_autofree char *loader = NULL;

  if (!load_key_file (key_file, data, size, error) ||
      !check_spelling (key_file, error) ||
      !read_key (key_file, "Module", &self->id, error) ||
      !read_key (key_file, "Name", &self->name, error) ||
      !read_key (key_file, "Description", &self->description, error) ||
      !read_key (key_file, "Version", &self->version, error) ||
      !read_key (key_file, "Depends", &depends, error) ||
      !read_key (key_file, "Loader", &loader, error) ||
      !check_module (self->id, loader, error))
    return NULL;

  if (self->name == NULL)
    self->name = g_strdup (self->id);
  self->dependencies = split_ids (depends);

  return g_steal_pointer (&self);
}

FerryManifest *
ferry_manifest_load (const char *path,
                     GError **error)
{
  g_autoptr (GByteArray) bytes = NULL;
  FerryManifest *self = NULL;

  if (!g_str_has_suffix (path, FERRY_MANIFEST_SUFFIX))
    return ferry_manifest_new_for_name (path);

  bytes = ferry_read_file (path, MAX_SIZE, error);
  if (bytes != NULL)
    self = ferry_manifest_parse ((const char *) bytes->data, bytes->len, error);

  if (self == NULL)
    ferry_prefix_load_error (error, path);

  return self;
}

FerryManifest *
ferry_manifest_new_for_name (const char *path)
{
  FerryManifest *self = g_rc_box_new0 (FerryManifest);
  g_autofree char *stem = g_filename_display_basename (path);
  gboolean has_prefix = g_str_has_prefix (stem, "lib") && g_str_has_suffix (stem, ".so");
  char *suffix = strrchr (stem, '.');

  if (suffix != NULL && suffix != stem)
    *suffix = '\0';

  self->id = g_strdup (has_prefix && stem[3] != '\0' ? stem + 3 : stem);
  self->name = g_strdup (self->id);
  self->dependencies = split_ids (NULL);

  return self;
}

static void
manifest_clear (gpointer data)
{
  FerryManifest *self = data;

  g_free (self->id);
  g_free (self->name);
  g_free (self->description);
  g_free (self->version);
  g_strfreev (self->dependencies);
}

void
ferry_manifest_unref (FerryManifest *self)
{
  g_rc_box_release_full (self, manifest_clear);
}

char *
ferry_manifest_find_module (const FerryManifest *self,
                            const char *path)
{
  g_autofree char *directory = NULL;
  g_autofree char *usual = NULL;
  g_autofree char *bare = NULL;

  if (!g_str_has_suffix (path, FERRY_MANIFEST_SUFFIX))
    return g_strdup (path);

  directory = g_path_get_dirname (path);
  usual = g_strconcat (directory, "/lib", self->id, ".so", NULL);
  bare = g_strconcat (directory, "/", self->id, ".so", NULL);

  if (!g_file_test (usual, G_FILE_TEST_EXISTS) && g_file_test (bare, G_FILE_TEST_EXISTS))
    return g_steal_pointer (&bare);

  return g_steal_pointer (&usual);
}
