/* SPDX-License-Identifier: MIT */

#include "plugins/sandbox/ferry-permissions-private.h"

#include <stdlib.h>
#include <string.h>

#include "bridge/http/engine/ferry-http-url-parser-private.h"
#include "bridge/http/format/ferry-http-address-private.h"
#include "plugins/ferry-isolation.h"
#include "runtime/ferry-runtime-private.h"

#define GROUP "Permissions"
#define MAX_PERMISSIONS 256

/* It stands for a wildcard while the rest of an origin is checked. */
#define SOME_LABEL "x"

static const struct
{
  const char *name;
  GUserDirectory directory;
  const char *variable;
} special_folders[] = {
  { "xdg-desktop", G_USER_DIRECTORY_DESKTOP, "DESKTOP" },
  { "xdg-documents", G_USER_DIRECTORY_DOCUMENTS, "DOCUMENTS" },
  { "xdg-download", G_USER_DIRECTORY_DOWNLOAD, "DOWNLOAD" },
  { "xdg-music", G_USER_DIRECTORY_MUSIC, "MUSIC" },
  { "xdg-pictures", G_USER_DIRECTORY_PICTURES, "PICTURES" },
  { "xdg-public-share", G_USER_DIRECTORY_PUBLIC_SHARE, "PUBLICSHARE" },
  { "xdg-templates", G_USER_DIRECTORY_TEMPLATES, "TEMPLATES" },
  { "xdg-videos", G_USER_DIRECTORY_VIDEOS, "VIDEOS" },
};

static const char *
get_value (const char *permission,
           const char *key)
{
  return g_str_has_prefix (permission, key) && permission[strlen (key)] == '=' ? permission + strlen (key) + 1 : NULL;
}

/* The special folder with which @value begins, or -1. */
static int
find_special_folder (const char *value)
{
  for (gsize i = 0; i < G_N_ELEMENTS (special_folders); i++)
    if (g_str_has_prefix (value, special_folders[i].name) && strcspn (value, "/") == strlen (special_folders[i].name))
      return (int) i;

  return -1;
}

/* It goes into dialogs, where nothing may hide or reorder the text. */
static gboolean
is_plain_text (const char *text)
{
  if (*text == '\0' || !g_utf8_validate (text, -1, NULL))
    return FALSE;

  for (const char *at = text; *at != '\0'; at = g_utf8_next_char (at))
    if (*at != ' ' && (!g_unichar_isgraph (g_utf8_get_char (at)) || g_unichar_isspace (g_utf8_get_char (at))))
      return FALSE;

  return TRUE;
}

/* @url's origin, without the scheme's usual port. */
static char *
shorten_origin (const FerryHttpUrl *url)
{
  const char *port = strrchr (url->origin, ':');

  return g_str_equal (port, url->is_secure ? ":443" : ":80") ? g_strndup (url->origin, port - url->origin) : g_strdup (url->origin);
}

static char *
normalize_origin (const char *value)
{
  const char *host = strstr (value, "://") != NULL ? strstr (value, "://") + 3 : "";
  gboolean is_web_socket = g_ascii_strncasecmp (value, "ws", 2) == 0;
  gboolean is_wild = host[0] == '*' && strchr (".:/", host[1]) != NULL;
  g_autoptr (GString) text = g_string_new (value);
  g_autofree char *origin = NULL;
  const char *rest;
  FerryHttpUrl url;

  /* A path or a user would seem to narrow it, and would not. */
  rest = host + strcspn (host, "/?#@\\%");
  if (*host == '\0' || !(*rest == '\0' || g_str_equal (rest, "/")) || strchr (host + is_wild, '*') != NULL)
    return NULL;

  if (is_wild)
    g_string_overwrite (text, host - value, SOME_LABEL);
  if (is_web_socket)
    g_string_prepend (g_string_erase (text, 0, 2), "http");
  if (!ferry_http_url_init (&url, text->str, NULL))
    return NULL;

  origin = shorten_origin (&url);
  ferry_http_url_clear (&url);

  /* Other characters turn into an asterisk as a name is made ASCII. */
  if (strchr (origin, '*') != NULL)
    return NULL;
  if (is_wild)
    strstr (origin, "://")[3] = '*';

  return g_steal_pointer (&origin);
}

static char *
normalize_folder (const char *value)
{
  g_autofree char *padded = g_strconcat (value, "/", NULL);
  gsize length = strlen (value);

  if (!(value[0] == '/' || g_str_has_prefix (padded, "~/") || find_special_folder (value) >= 0) || strstr (padded, "/../") != NULL)
    return NULL;

  while (length > 1 && value[length - 1] == '/')
    length--;

  return g_strndup (value, length);
}

char *
ferry_permission_normalize (const char *text,
                            GError **error)
{
  g_autofree char *key = g_strndup (text, strcspn (text, "="));
  g_autofree char *normal = NULL;
  const char *value = get_value (text, key);

  if (value == NULL || !is_plain_text (key) || !is_plain_text (value))
    {
      g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_BAD_MANIFEST, _ ("A permission is empty, or has a character that cannot be shown"));
      return NULL;
    }

  if (g_str_equal (key, "Network") && (normal = normalize_origin (value)) == NULL)
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_BAD_MANIFEST,
                 _ ("The permission “%s” must have an origin with no path, such as https://example.org or https://*.example.org:8443"), text);
  else if (g_str_equal (key, "Read") && (normal = normalize_folder (value)) == NULL)
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_BAD_MANIFEST,
                 _ ("The permission “%s” must have a folder with no “..”, such as xdg-music, ~/Notes or /srv/data"), text);
  else if (normal == NULL && !g_str_equal (key, "Hooks") && !g_str_equal (key, "Depends"))
    /* Translators: Network, Read and Hooks stay as they are. */
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_BAD_MANIFEST, _ ("The permission “%s” must have a key that is Network, Read or Hooks"), text);
  else
    return g_strconcat (key, "=", normal != NULL ? normal : value, NULL);

  return NULL;
}

static gboolean
add_permission (GPtrArray *permissions,
                const char *key,
                const char *value,
                GError **error)
{
  g_autofree char *text = g_strconcat (key, "=", value, NULL);
  g_autofree char *normal = ferry_permission_normalize (text, error);

  if (normal == NULL)
    return FALSE;

  if (!g_ptr_array_find_with_equal_func (permissions, normal, g_str_equal, NULL))
    g_ptr_array_add (permissions, g_steal_pointer (&normal));

  if (permissions->len > MAX_PERMISSIONS)
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_BAD_MANIFEST,
                 ferry_ngettext ("It asks for more than %d permission", "It asks for more than %d permissions", MAX_PERMISSIONS), MAX_PERMISSIONS);

  return permissions->len <= MAX_PERMISSIONS;
}

char **
ferry_permissions_parse (const FerryManifest *manifest,
                         GError **error)
{
  g_autoptr (GPtrArray) permissions = g_ptr_array_new_with_free_func (g_free);
  g_auto (GStrv) keys = manifest->key_file != NULL ? g_key_file_get_keys (manifest->key_file, GROUP, NULL, NULL) : NULL;

  for (char **key = keys; key != NULL && *key != NULL; key++)
    {
      g_autofree char *line = g_key_file_get_value (manifest->key_file, GROUP, *key, NULL);
      g_auto (GStrv) values = g_strsplit (line != NULL ? line : "", ";", -1);

      for (char **value = values; *value != NULL; value++)
        if (*g_strstrip (*value) != '\0' && !add_permission (permissions, *key, *value, error))
          return NULL;
    }

  for (char **id = manifest->dependencies; *id != NULL; id++)
    if (!add_permission (permissions, "Depends", *id, error))
      return NULL;

  g_ptr_array_add (permissions, NULL);

  return (char **) g_ptr_array_free (g_steal_pointer (&permissions), FALSE);
}

char *
ferry_permission_get_path (const char *permission,
                           char **special)
{
  const char *value = get_value (permission, "Read");
  int index = find_special_folder (value);
  const char *base = index >= 0 ? g_get_user_special_dir (special_folders[index].directory) : value[0] == '~' ? g_get_home_dir ()
                                                                                                              : "/";
  g_autofree char *folder = base != NULL ? realpath (base, NULL) : NULL;
  g_autofree char *home = realpath (g_get_home_dir (), NULL);

  /* A special folder that is switched off stands for the whole home. */
  if (folder == NULL || (index >= 0 && g_strcmp0 (folder, home) == 0))
    return NULL;

  if (index >= 0)
    *special = g_strdup_printf ("XDG_%s_DIR=\"%s\"\n", special_folders[index].variable, folder);

  return g_build_filename (folder, value + strcspn (value, "/"), NULL);
}

static char *
describe_origin (const char *origin)
{
  const char *host = strstr (origin, "://") + 3;
  gboolean is_secure = g_str_has_prefix (origin, "https:");

  if (g_str_has_prefix (host, "*."))
    /* Translators: %s is a domain, such as example.org, whose subdomains are meant. */
    return g_strdup_printf (is_secure ? _ ("Connect to any site below %s") : _ ("Connect to any site below %s, without encryption"), host + 2);
  if (g_str_has_prefix (host, "*:"))
    return g_strdup_printf (is_secure ? _ ("Connect to any site on the internet, on port %s") : _ ("Connect to any site on the internet, on port %s, without encryption"), host + 2);
  if (host[0] == '*')
    return g_strdup (is_secure ? _ ("Connect to any site on the internet") : _ ("Connect to any site on the internet, without encryption"));

  /* Translators: this and those like it name what a plugin asks to be allowed. */
  return g_strdup_printf (is_secure ? _ ("Connect to %s") : _ ("Connect to %s, without encryption"), host);
}

/* Each folder has its own sentences, since a language may inflect its name. */
static char *
describe_folder (const char *value)
{
  int index = find_special_folder (value);
  const char *below = strchr (value, '/');

  if (value[0] == '/')
    return g_strdup_printf (_ ("Read everything in “%s”"), value);

  switch (index >= 0 ? special_folders[index].directory : G_USER_N_DIRECTORIES)
    {
    case G_USER_DIRECTORY_DESKTOP:
      return below != NULL ? g_strdup_printf (_ ("Read everything in “%s” in your Desktop folder"), below + 1) : g_strdup (_ ("Read everything in your Desktop folder"));
    case G_USER_DIRECTORY_DOCUMENTS:
      return below != NULL ? g_strdup_printf (_ ("Read everything in “%s” in your Documents folder"), below + 1) : g_strdup (_ ("Read everything in your Documents folder"));
    case G_USER_DIRECTORY_DOWNLOAD:
      return below != NULL ? g_strdup_printf (_ ("Read everything in “%s” in your Downloads folder"), below + 1) : g_strdup (_ ("Read everything in your Downloads folder"));
    case G_USER_DIRECTORY_MUSIC:
      return below != NULL ? g_strdup_printf (_ ("Read everything in “%s” in your Music folder"), below + 1) : g_strdup (_ ("Read everything in your Music folder"));
    case G_USER_DIRECTORY_PICTURES:
      return below != NULL ? g_strdup_printf (_ ("Read everything in “%s” in your Pictures folder"), below + 1) : g_strdup (_ ("Read everything in your Pictures folder"));
    case G_USER_DIRECTORY_PUBLIC_SHARE:
      return below != NULL ? g_strdup_printf (_ ("Read everything in “%s” in your Public folder"), below + 1) : g_strdup (_ ("Read everything in your Public folder"));
    case G_USER_DIRECTORY_TEMPLATES:
      return below != NULL ? g_strdup_printf (_ ("Read everything in “%s” in your Templates folder"), below + 1) : g_strdup (_ ("Read everything in your Templates folder"));
    case G_USER_DIRECTORY_VIDEOS:
      return below != NULL ? g_strdup_printf (_ ("Read everything in “%s” in your Videos folder"), below + 1) : g_strdup (_ ("Read everything in your Videos folder"));
    default:
      return below != NULL ? g_strdup_printf (_ ("Read everything in “%s” in your home folder"), below + 1) : g_strdup (_ ("Read everything in your home folder"));
    }
}

/**
 * ferry_permission_describe:
 * @permission: one of those that [method@Ferry.Plugin.list_permissions] gives
 *
 * Puts a permission in words for a dialog, such as “Read everything in your Music folder”.
 * They are plain text, and not markup, in the user's language if Ferry has a translation.
 *
 * Any thread may call this.
 *
 * Returns: (transfer full) (nullable): the words, or `NULL` if @permission is none
 * Since: 0.2
 */
char *
ferry_permission_describe (const char *permission)
{
  g_autofree char *normal = NULL;
  const char *value;

  g_return_val_if_fail (permission != NULL, NULL);

  normal = ferry_permission_normalize (permission, NULL);
  if (normal == NULL)
    return NULL;

  if ((value = get_value (normal, "Network")) != NULL)
    return describe_origin (value);
  if ((value = get_value (normal, "Read")) != NULL)
    return describe_folder (value);
  if ((value = get_value (normal, "Hooks")) != NULL)
    return g_strdup_printf (_ ("Use the app's “%s” function"), value);

  return g_strdup_printf (_ ("Use the plugin “%s”"), get_value (normal, "Depends"));
}

FerryGrant *
ferry_grant_new (const FerryManifest *manifest,
                 const char *const *offered,
                 GError **error)
{
  char **asked = ferry_permissions_parse (manifest, error);
  g_autoptr (GStrvBuilder) granted = g_strv_builder_new ();

  if (asked == NULL)
    return NULL;

  for (; offered != NULL && *offered != NULL; offered++)
    {
      g_autofree char *normal = ferry_permission_normalize (*offered, NULL);

      if (normal != NULL && g_strv_contains ((const char *const *) asked, normal))
        g_strv_builder_add (granted, normal);
    }

  return g_memdup2 (&(FerryGrant){ g_strdup (manifest->id), asked, g_strv_builder_end (granted) }, sizeof (FerryGrant));
}

void
ferry_grant_free (FerryGrant *self)
{
  g_free (self->plugin_id);
  g_strfreev (self->asked);
  g_strfreev (self->granted);
  g_free (self);
}

/* @asked is the permission that would have done, or NULL. Returns FALSE. */
static gboolean
refuse (const FerryGrant *self,
        const char *line,
        const char *asked,
        GError **error)
{
  if (asked != NULL)
    g_set_error (error, G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED, _ ("Plugin “%s” asks for “%s”, but the host has not granted it"), self->plugin_id, asked);
  else
    g_set_error (error, G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED, _ ("Plugin “%s” is in a sandbox, and its manifest lacks “%s” in [%s]"),
                 self->plugin_id, line, g_str_has_prefix (line, "Depends=") ? "Plugin" : GROUP);

  return FALSE;
}

gboolean
ferry_grant_check (const FerryGrant *self,
                   const char *key,
                   const char *value,
                   GError **error)
{
  g_autofree char *line = g_strconcat (key, "=", value, NULL);

  return g_strv_contains ((const char *const *) self->granted, line) ||
         refuse (self, line, g_strv_contains ((const char *const *) self->asked, line) ? line : NULL, error);
}

/* A wildcard stands for one or more labels of a name, or by itself for any host. */
static gboolean
covers (const char *permission,
        const char *line,
        gboolean is_address)
{
  const char *star = strchr (permission, '*');
  const char *rest;
  gsize start;

  if (star == NULL || get_value (permission, "Network") == NULL)
    return g_str_equal (permission, line);

  start = star - permission;
  if (strncmp (permission, line, start) != 0)
    return FALSE;

  if (star[1] == '.')
    return !is_address && strlen (line + start) > strlen (star + 1) && g_str_has_suffix (line, star + 1);

  rest = line[start] == '[' ? strchr (line + start, ']') + 1 : line + start + strcspn (line + start, ":");

  return g_str_equal (rest, star + 1);
}

static const char *
find_cover (char **permissions,
            const char *line,
            gboolean is_address)
{
  for (; *permissions != NULL; permissions++)
    if (covers (*permissions, line, is_address))
      return *permissions;

  return NULL;
}

gboolean
ferry_grant_check_origin (const FerryGrant *self,
                          const FerryHttpUrl *url,
                          gboolean *is_public_only,
                          GError **error)
{
  g_autofree char *origin = shorten_origin (url);
  g_autofree char *line = g_strconcat ("Network=", origin, NULL);
  g_autofree char *host = ferry_http_url_dup_host (url);
  g_autoptr (GInetAddress) address = g_inet_address_new_from_string (host);
  gboolean is_localhost = g_str_equal (host, "localhost");

  *is_public_only = address == NULL && !is_localhost;

  /* No wildcard covers these, so they are refused behind a proxy too. */
  if (is_localhost || (address != NULL && !ferry_http_address_is_public (g_inet_address_to_bytes (address), g_inet_address_get_native_size (address))))
    return ferry_grant_check (self, "Network", origin, error);

  return find_cover (self->granted, line, address != NULL) != NULL || refuse (self, line, find_cover (self->asked, line, address != NULL), error);
}
