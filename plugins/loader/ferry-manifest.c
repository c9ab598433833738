/* SPDX-License-Identifier: MIT */

#include "plugins/loader/ferry-manifest-private.h"

#include <string.h>

#include "plugins/loader/ferry-language-private.h"
#include "plugins/loader/ferry-read-file-private.h"
#include "runtime/ferry-runtime-private.h"

#define GROUP "Plugin"
#define MAX_SIZE ((gsize) 256 * 1024)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define ID_SEPARATORS ";, \t\r\n"
#define STRING_ESCAPES "sntr\\"
#define EXTERNAL_PREFIX "X-"

typedef enum
{
  KEY_MODULE,
  KEY_NAME,
  KEY_DESCRIPTION,
  KEY_VERSION,
  KEY_DEPENDS,
  KEY_LOADER,

  /* A fault in one of those is an error. These only describe the plugin, and never keep it from loading. */
  N_STRICT_KEYS,
  KEY_AUTHORS = N_STRICT_KEYS,
  KEY_COPYRIGHT,
  KEY_HIDDEN,
  KEY_BUILTIN,
  KEY_ICON,
  KEY_WEBSITE,
  KEY_HELP,
  KEY_HELP_GNOME,
  N_KEYS
} Key;

static const char *const key_names[N_KEYS] = {
  "Module", "Name", "Description", "Version", "Depends", "Loader",
  "Authors", "Copyright", "Hidden", "Builtin", "Icon", "Website", "Help", "Help-GNOME"
};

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

/* GKeyFile would take a byte order mark, a no-break space or a lone carriage return for part of a key or a value. */
static char *
tidy_text (const char *data,
           gsize size)
{
  char *text = g_strndup (data, size);
  char *to = text;

  for (const char *from = text; *from != '\0';)
    {
      gsize n_plain = strcspn (from, "\r\xef\xc2");

      memmove (to, from, n_plain);
      to += n_plain;
      from += n_plain;

      if (g_str_has_prefix (from, BYTE_ORDER_MARK))
        {
          from += strlen (BYTE_ORDER_MARK);
        }
      else if (g_str_has_prefix (from, NO_BREAK_SPACE))
        {
          from += strlen (NO_BREAK_SPACE);
          *to++ = ' ';
        }
      else if (*from != '\0')
        {
          *to++ = *from == '\r' ? '\n' : *from;
          from++;
        }
    }
  *to = '\0';

  return text;
}

static gboolean
load_key_file (FerryManifest *self,
               const char *data,
               gsize size,
               GError **error)
{
  g_autoptr (GError) local_error = NULL;
  const char *invalid;

  if (size == 0)
    return fail (error, _ ("The file is empty"));

  if (!g_utf8_validate_len (data, size, &invalid))
    {
      guint line = 1;

      for (const char *c = data; c < invalid; c++)
        line += *c == '\n';

      return fail (error, _ ("Line %u is not UTF-8 text; save the file as UTF-8"), line);
    }

  self->text = tidy_text (data, size);
  self->key_file = g_key_file_new ();

  if (!g_key_file_load_from_data (self->key_file, self->text, (gsize) -1, G_KEY_FILE_NONE, &local_error))
    return fail (error, "%s", local_error->message);

  return g_key_file_has_group (self->key_file, GROUP) || fail (error, _ ("It has no [%s] group"), GROUP);
}

/* GLib 2.74 loses its error for one, and logs a warning for two. */
static gboolean
has_stray_backslash (const char *raw,
                     const char *escapes)
{
  for (const char *at = raw; (at = strchr (at, '\\')) != NULL; at += 2)
    if (at[1] == '\0' || strchr (escapes, at[1]) == NULL)
      return TRUE;

  return FALSE;
}

typedef struct
{
  GKeyFile *key_file;
  const char *const *languages; /* the user's, best first */
  gboolean has_backslash;
  const char *forms[N_KEYS]; /* of each key, the one that suits the user's language; NULL if it is absent */
  int ranks[N_KEYS];
} Reader;

/* How well the key that ends with @suffix suits the user: lower is better, and G_MAXINT is not at all. */
static int
rank_translation (Reader *reader,
                  const char *suffix)
{
  int rank = 0;

  for (; reader->languages[rank] != NULL; rank++)
    {
      gsize length = strlen (reader->languages[rank]);

      if (*suffix == '[' && strncmp (suffix + 1, reader->languages[rank], length) == 0 && suffix[length + 1] == ']')
        return rank;
    }

  return *suffix == '\0' ? rank : G_MAXINT;
}

/* Which key the first @length bytes of @form are, in whatever case, or N_KEYS. */
static Key
find_key (const char *form,
          gsize length)
{
  char initial = g_ascii_toupper (*form);
  Key key = 0;

  while (key < N_KEYS && (*key_names[key] != initial || g_ascii_strncasecmp (form, key_names[key], length) != 0 || key_names[key][length] != '\0'))
    key++;

  return key;
}

/* Checks @form, such as "Name[fr]", and notes it if it is the best of its key so far. */
static gboolean
consider_form (Reader *reader,
               const char *form,
               GError **error)
{
  gsize length = strcspn (form, "[");
  Key key = find_key (form, length);
  int rank;

  if (key == N_KEYS)
    return TRUE;

  /* Unknown keys belong to the application, but "depends" would be dropped in silence. */
  if (strncmp (form, key_names[key], length) != 0)
    return key >= N_STRICT_KEYS || form[length] != '\0' || fail (error, _ ("The key “%s” must be spelled “%s”"), form, key_names[key]);

  if (key < N_STRICT_KEYS && reader->has_backslash)
    {
      g_autofree char *raw = g_key_file_get_value (reader->key_file, GROUP, form, NULL);

      if (has_stray_backslash (raw, STRING_ESCAPES))
        return fail (error, _ ("The value of “%s” has a stray backslash; write it as \\\\"), form);
    }

  rank = rank_translation (reader, form + length);
  if (rank < (reader->forms[key] != NULL ? reader->ranks[key] : G_MAXINT))
    {
      reader->forms[key] = form;
      reader->ranks[key] = rank;
    }

  return TRUE;
}

/* NULL if @found is. A value with a stray backslash is taken as it was written. */
static char *
read_text (Reader *reader,
           const char *found)
{
  g_autofree char *text = found != NULL ? g_key_file_get_value (reader->key_file, GROUP, found, NULL) : NULL;

  if (text == NULL)
    return NULL;

  if (strchr (text, '\\') == NULL || has_stray_backslash (text, STRING_ESCAPES))
    return g_strstrip (g_steal_pointer (&text));

  return g_strstrip (g_key_file_get_string (reader->key_file, GROUP, found, NULL));
}

/* NULL for a key that is absent or blank. */
static char *
read_string (Reader *reader,
             Key key)
{
  g_autofree char *text = read_text (reader, reader->forms[key]);

  return text != NULL && *text != '\0' ? g_steal_pointer (&text) : NULL;
}

static gboolean
read_boolean (Reader *reader,
              Key key)
{
  g_autofree char *text = read_text (reader, reader->forms[key]);

  return text != NULL && (g_ascii_strcasecmp (text, "true") == 0 || g_str_equal (text, "1"));
}

/* Frees the blank ones of @items, which may be NULL, and trims the rest. */
static char **
tidy_list (char **items)
{
  gsize n_kept = 0;

  if (items == NULL)
    return g_new0 (char *, 1);

  for (char **item = items; *item != NULL; item++)
    if (*g_strstrip (*item) != '\0')
      items[n_kept++] = *item;
    else
      g_free (*item);
  items[n_kept] = NULL;

  return items;
}

static char **
read_list (Reader *reader,
           Key key)
{
  const char *found = reader->forms[key];
  g_autofree char *raw = found != NULL ? g_key_file_get_value (reader->key_file, GROUP, found, NULL) : NULL;

  if (raw == NULL)
    return tidy_list (NULL);

  if (strchr (raw, '\\') == NULL || has_stray_backslash (raw, STRING_ESCAPES ";"))
    return tidy_list (g_strsplit (raw, ";", -1));

  return tidy_list (g_key_file_get_string_list (reader->key_file, GROUP, found, NULL, NULL));
}

/* A manifest may have thousands of these, so each is looked at once for each language. */
static void
read_external_data (FerryManifest *self,
                    Reader *reader,
                    char **keys)
{
  for (int rank = (int) g_strv_length ((char **) reader->languages); rank >= 0; rank--)
    for (char **key = keys; *key != NULL; key++)
      {
        const char *name = g_str_has_prefix (*key, EXTERNAL_PREFIX) ? *key + strlen (EXTERNAL_PREFIX) : NULL;
        gsize length = name != NULL ? strcspn (name, "[") : 0;

        if (name == NULL || rank_translation (reader, name + length) != rank)
          continue;

        if (self->external_data == NULL)
          self->external_data = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
        g_hash_table_insert (self->external_data, g_strndup (name, length), read_text (reader, *key));
      }
}

static void
read_keys (FerryManifest *self,
           Reader *reader)
{
  g_autofree char *depends = read_string (reader, KEY_DEPENDS);
  g_autofree char *loader = read_string (reader, KEY_LOADER);
  g_auto (GStrv) copyrights = read_list (reader, KEY_COPYRIGHT);

  self->id = read_string (reader, KEY_MODULE);
  self->name = read_string (reader, KEY_NAME);
  self->description = read_string (reader, KEY_DESCRIPTION);
  self->version = read_string (reader, KEY_VERSION);
  self->dependencies = tidy_list (depends != NULL ? g_strsplit_set (depends, ID_SEPARATORS, -1) : NULL);
  self->authors = read_list (reader, KEY_AUTHORS);
  self->hidden = read_boolean (reader, KEY_HIDDEN);
  self->builtin = read_boolean (reader, KEY_BUILTIN);
  self->icon_name = read_string (reader, KEY_ICON);
  self->copyright = copyrights[0] != NULL ? g_strjoinv ("\n", copyrights) : NULL;
  self->website = read_string (reader, KEY_WEBSITE);
  self->help_uri = read_string (reader, KEY_HELP_GNOME);
  self->loader = loader != NULL && g_ascii_strcasecmp (loader, "C") != 0 ? g_ascii_strdown (loader, -1) : NULL;

  if (self->name == NULL)
    self->name = g_strdup (self->id);
  if (self->help_uri == NULL)
    self->help_uri = read_string (reader, KEY_HELP);
}

static gboolean
check_module (const char *module,
              GError **error)
{
  if (module == NULL)
    /* Translators: Module is a key in a plugin's manifest, and stays as it is. */
    return fail (error, _ ("Its [%s] group has no Module"), GROUP);

  if (strpbrk (module, "/\"" ID_SEPARATORS) != NULL || g_str_has_suffix (module, ".so") || g_str_has_suffix (module, ".py"))
    /* Translators: Module is a key in a plugin's manifest, and stays as it is. */
    return fail (error, _ ("Module is “%s”, but must be a bare name, such as “hello” for libhello.so or hello.py"), module);

  return TRUE;
}

FerryManifest *
ferry_manifest_parse (const char *data,
                      gsize size,
                      GError **error)
{
  g_autoptr (FerryManifest) self = g_atomic_rc_box_new0 (FerryManifest);
  g_auto (GStrv) keys = NULL;
  Reader reader;
  gsize n_groups;

  if (!load_key_file (self, data, size, error))
    return NULL;

  reader = (Reader){ self->key_file, g_get_language_names (), strchr (self->text, '\\') != NULL };
  keys = g_key_file_get_keys (self->key_file, GROUP, NULL, NULL);
  for (char **key = keys; *key != NULL; key++)
    if (!consider_form (&reader, *key, error))
      return NULL;

  self->language = g_strdup (reader.languages[0]);
  read_keys (self, &reader);
  if (strstr (self->text, EXTERNAL_PREFIX) != NULL)
    read_external_data (self, &reader, keys);

  /* It is many times the size of the rest, and a host may list thousands. */
  g_strfreev (g_key_file_get_groups (self->key_file, &n_groups));
  if (n_groups == 1 && self->loader == NULL)
    g_clear_pointer (&self->key_file, g_key_file_unref);

  return check_module (self->id, error) ? g_steal_pointer (&self) : NULL;
}

const char *
ferry_manifest_get_external_data (const FerryManifest *self,
                                  const char *key)
{
  if (g_str_has_prefix (key, EXTERNAL_PREFIX))
    key += strlen (EXTERNAL_PREFIX);

  return self->external_data != NULL ? g_hash_table_lookup (self->external_data, key) : NULL;
}

static gboolean
is_current (FerryManifest *self,
            GByteArray *bytes)
{
  return self != NULL && self->text != NULL && strlen (self->text) == bytes->len && memcmp (self->text, bytes->data, bytes->len) == 0 &&
         g_str_equal (self->language, g_get_language_names ()[0]);
}

FerryManifest *
ferry_manifest_load (const char *path,
                     FerryManifest *known,
                     GError **error)
{
  g_autoptr (GByteArray) bytes = NULL;
  FerryManifest *self = NULL;

  if (!g_str_has_suffix (path, FERRY_MANIFEST_SUFFIX))
    return ferry_manifest_new_for_name (path);

  bytes = ferry_read_file (path, MAX_SIZE, error);
  if (bytes != NULL)
    self = is_current (known, bytes) ? g_atomic_rc_box_acquire (known) : ferry_manifest_parse ((const char *) bytes->data, bytes->len, error);

  if (self == NULL)
    ferry_prefix_load_error (error, path);

  return self;
}

FerryManifest *
ferry_manifest_new_for_name (const char *path)
{
  FerryManifest *self = g_atomic_rc_box_new0 (FerryManifest);
  g_autofree char *stem = g_filename_display_basename (path);
  gboolean has_prefix = g_str_has_prefix (stem, "lib") && g_str_has_suffix (stem, ".so");
  char *suffix = strrchr (stem, '.');

  if (suffix != NULL && suffix != stem)
    *suffix = '\0';

  self->id = g_strdup (has_prefix && stem[3] != '\0' ? stem + 3 : stem);
  self->name = g_strdup (self->id);
  self->dependencies = tidy_list (NULL);
  self->authors = tidy_list (NULL);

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
  g_strfreev (self->authors);
  g_free (self->icon_name);
  g_free (self->copyright);
  g_free (self->website);
  g_free (self->help_uri);
  g_free (self->loader);
  g_clear_pointer (&self->external_data, g_hash_table_unref);
  g_free (self->language);
  g_free (self->text);
  g_clear_pointer (&self->key_file, g_key_file_unref);
}

void
ferry_manifest_unref (FerryManifest *self)
{
  g_atomic_rc_box_release_full (self, manifest_clear);
}

char *
ferry_manifest_find_module (const FerryManifest *self,
                            const char *path)
{
  const FerryLanguage *language = ferry_language_find (self->loader);
  g_autofree char *directory = NULL;
  g_autofree char *usual = NULL;
  g_autofree char *bare = NULL;

  if (!g_str_has_suffix (path, FERRY_MANIFEST_SUFFIX))
    return g_strdup (path);

  directory = g_path_get_dirname (path);
  if (language != NULL)
    return ferry_language_find_script (language, directory, self->id);

  usual = g_strconcat (directory, "/lib", self->id, ".so", NULL);
  bare = g_strconcat (directory, "/", self->id, ".so", NULL);

  if (!g_file_test (usual, G_FILE_TEST_EXISTS) && g_file_test (bare, G_FILE_TEST_EXISTS))
    return g_steal_pointer (&bare);

  return g_steal_pointer (&usual);
}
