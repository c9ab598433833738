/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-filename-private.h"

#include "bridge/http/format/ferry-http-charset-private.h"
#include "bridge/http/format/ferry-http-headers-private.h"

#define MAX_SIZE 255
#define MAX_EXTENSION_SIZE 16

/* Decodes "charset'language'escaped" (RFC 8187). */
static char *
decode_extended (const char *value)
{
  g_auto (GStrv) parts = g_strsplit (value != NULL ? value : "", "'", 3);
  g_autofree char *bytes = g_strv_length (parts) == 3 ? g_uri_unescape_string (parts[2], NULL) : NULL;

  if (bytes == NULL || (g_ascii_strcasecmp (parts[0], "UTF-8") != 0 && g_ascii_strcasecmp (parts[0], "ISO-8859-1") != 0))
    return NULL;

  return ferry_http_charset_convert (parts[0], bytes, strlen (bytes), NULL);
}

/* A change of direction can make "fdp.exe" look like "exe.pdf". The two joiners are part of some scripts' spelling. */
static gboolean
is_unsafe (gunichar c)
{
  GUnicodeType type = g_unichar_type (c);

  return type == G_UNICODE_CONTROL || type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR ||
         (type == G_UNICODE_FORMAT && c != 0x200c && c != 0x200d) || (c < 0x80 && strchr ("<>:\"|?*", (int) c) != NULL);
}

static void
shorten (GString *name)
{
  const char *dot = strrchr (name->str, '.');
  gsize n_kept = dot != NULL && strlen (dot) <= MAX_EXTENSION_SIZE ? strlen (dot) : 0;
  gsize cut = g_utf8_find_prev_char (name->str, name->str + MAX_SIZE - n_kept + 1) - name->str;

  g_string_erase (name, (gssize) cut, (gssize) (name->len - n_kept - cut));
}

/* Takes @text. Returns NULL if that is, or if nothing is left of it. */
static char *
make_safe (char *text)
{
  g_autofree char *given = text;
  g_autofree char *valid = g_utf8_make_valid (given != NULL ? given : "", -1);
  const char *slash = strrchr (g_strdelimit (valid, "\\", '/'), '/');
  const char *at = slash != NULL ? slash + 1 : valid;
  GString *name = g_string_new (NULL);

  /* These would make it hidden, an option or a home folder. */
  for (at += strspn (at, " .-~"); *at != '\0'; at = g_utf8_next_char (at))
    g_string_append_unichar (name, is_unsafe (g_utf8_get_char (at)) ? '_' : g_utf8_get_char (at));

  if (name->len > MAX_SIZE)
    shorten (name);
  while (name->len > 0 && strchr (" .", name->str[name->len - 1]) != NULL)
    g_string_truncate (name, name->len - 1);

  return g_string_free (name, name->len == 0);
}

char *
ferry_http_filename_choose (const char *disposition,
                            const char *path)
{
  /* Some servers leave out the type before the parameters. */
  g_autofree char *parameters = g_strconcat (";", disposition, NULL);
  g_autofree char *extended = ferry_http_media_type_dup_parameter (parameters, "filename*");
  char *name = make_safe (decode_extended (extended));

  if (name == NULL)
    name = make_safe (ferry_http_media_type_dup_parameter (parameters, "filename"));
  if (name == NULL)
    name = make_safe (g_uri_unescape_string (path, NULL));

  return name != NULL ? name : g_strdup ("download");
}
