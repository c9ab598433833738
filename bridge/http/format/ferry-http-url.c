/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-url-private.h"

#include <string.h>

/* Where the parts of a URL's text start. Each ends at the next. */
typedef struct
{
  const char *user; /* with its "@" */
  const char *host;
  const char *port; /* with its ":" */
  const char *path;
  const char *query;
  const char *fragment;
} Parts;

static Parts
split_url (const char *text)
{
  Parts parts;

  /* libcurl and browsers skip extra slashes. */
  parts.user = strchr (text, ':') + 1;
  parts.user += strspn (parts.user, "/");
  parts.path = parts.user + strcspn (parts.user, "/?#");
  parts.query = parts.path + strcspn (parts.path, "?#");
  parts.fragment = parts.query + strcspn (parts.query, "#");

  for (parts.host = parts.path; parts.host > parts.user && parts.host[-1] != '@';)
    parts.host--;
  parts.port = parts.host + strcspn (parts.host, *parts.host == '[' ? "/?#" : ":/?#");
  return parts;
}

static void
append_escaped (GString *text,
                const char *at,
                const char *end)
{
  for (; at < end; at++)
    if (*at == ' ' || (guint8) *at >= 0x80)
      g_string_append_printf (text, "%%%02X", (guint8) *at);
    else
      g_string_append_c (text, *at);
}

/* libcurl could do this only if it was built with IDN, and then goes by the locale. */
static gboolean
append_host (GString *text,
             const char *host,
             const char *end)
{
  g_autofree char *name = *host != '[' ? g_uri_unescape_segment (host, end, NULL) : NULL;
  g_autofree char *ascii = NULL;

  if (name == NULL || g_str_is_ascii (name))
    {
      append_escaped (text, host, end);
      return TRUE;
    }

  if (!g_utf8_validate (name, -1, NULL) || (ascii = g_hostname_to_ascii (name)) == NULL)
    return FALSE;

  /* Some characters are folded into a "/" or an "@", which would make another host of it. */
  g_string_append (text, ascii);
  return ascii[strspn (ascii, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-._")] == '\0';
}

char *
ferry_http_url_escape (const char *text)
{
  Parts parts = split_url (text);
  g_autoptr (GString) escaped = NULL;

  if (g_str_is_ascii (text) && strchr (text, ' ') == NULL && memchr (parts.host, '%', parts.port - parts.host) == NULL)
    return g_strdup (text);

  escaped = g_string_new (NULL);
  append_escaped (escaped, text, parts.host);
  if (!append_host (escaped, parts.host, parts.port))
    return NULL;

  append_escaped (escaped, parts.port, parts.port + strlen (parts.port));
  return g_string_free (g_steal_pointer (&escaped), FALSE);
}

/* g_uri_resolve_relative() would rewrite escapes, which breaks a signed URL, and libcurl's answer varies by version. */
char *
ferry_http_url_join (const char *base,
                     const char *reference)
{
  Parts parts = split_url (base);
  g_autofree char *scheme = g_uri_parse_scheme (reference);
  const char *end = parts.query;

  if (scheme != NULL)
    end = base;
  else if (g_str_has_prefix (reference, "//"))
    end = strchr (base, '/');
  else if (*reference == '/')
    end = parts.path;
  else if (*reference == '#' || *reference == '\0')
    end = parts.fragment;
  else if (*reference != '?')
    {
      while (end > parts.path && *--end != '/')
        continue;
      return g_strdup_printf ("%.*s/%s", (int) (end - base), base, reference);
    }

  return g_strdup_printf ("%.*s%s", (int) (end - base), base, reference);
}

char *
ferry_http_url_add_user (const char *target,
                         const char *source)
{
  Parts to = split_url (target);
  Parts from = split_url (source);

  if (to.user != to.host || from.user == from.host)
    return NULL;

  return g_strdup_printf ("%.*s%.*s%s", (int) (to.user - target), target, (int) (from.host - from.user), from.user, to.host);
}

char *
ferry_http_url_from_web_socket (const char *text)
{
  gboolean is_web_socket = g_ascii_strncasecmp (text, "ws://", 5) == 0 || g_ascii_strncasecmp (text, "wss://", 6) == 0;

  return is_web_socket ? g_strconcat ("http", text + 2, NULL) : g_strdup (text);
}

GString *
ferry_http_url_begin_request (const FerryHttpUrl *self,
                              gboolean with_host,
                              gboolean with_user)
{
  Parts parts = split_url (self->escaped);
  const char *host = strchr (self->origin, '/') + 2;
  const char *port = strrchr (host, ':');
  gboolean has_usual_port = g_str_equal (port, self->is_secure ? ":443" : ":80");
  g_autofree char *user = with_user && parts.user < parts.host ? g_uri_unescape_segment (parts.user, parts.host - 1, NULL) : NULL;
  GString *text = g_string_new (*parts.path == '/' ? "GET " : "GET /");

  g_string_append_printf (text, "%.*s HTTP/1.1\r\n", (int) (parts.fragment - parts.path), parts.path);
  if (with_host)
    g_string_append_printf (text, "Host: %.*s%s\r\n", (int) (port - host), host, has_usual_port ? "" : port);

  if (user != NULL)
    {
      g_autofree char *pair = g_strconcat (user, memchr (parts.user, ':', parts.host - parts.user) != NULL ? "" : ":", NULL);
      g_autofree char *encoded = g_base64_encode ((const guint8 *) pair, strlen (pair));

      g_string_append_printf (text, "Authorization: Basic %s\r\n", encoded);
    }

  return text;
}

gboolean
ferry_http_url_is_neighbour (const FerryHttpUrl *self,
                             const FerryHttpUrl *target)
{
  const char *host = strchr (self->origin, '/'), *target_host = strchr (target->origin, '/');
  const char *port = strrchr (host, ':'), *target_port = strrchr (target_host, ':');
  gboolean is_upgrade = target->is_secure && g_str_equal (port, ":80") && g_str_equal (target_port, ":443");

  return strncmp (host, target_host, port + 1 - host) == 0 && !g_str_equal (port, target_port) && !is_upgrade;
}

char *
ferry_http_url_dup_target (const FerryHttpUrl *self)
{
  Parts parts = split_url (self->escaped);

  return g_strdup_printf ("%s%.*s", *parts.path == '/' ? "" : "/", (int) (parts.fragment - parts.path), parts.path);
}

char *
ferry_http_url_dup_host (const FerryHttpUrl *self)
{
  const char *host = strchr (self->origin, '/') + 2;
  gsize margin = *host == '[';

  return g_strndup (host + margin, strrchr (host, ':') - host - 2 * margin);
}

void
ferry_http_url_clear (FerryHttpUrl *self)
{
  g_clear_pointer (&self->escaped, g_free);
  g_clear_pointer (&self->text, g_free);
  g_clear_pointer (&self->origin, g_free);
}

char *
ferry_http_url_dup_path (const FerryHttpUrl *self)
{
  Parts parts = split_url (self->escaped);

  return parts.query > parts.path ? g_strndup (parts.path, parts.query - parts.path) : g_strdup ("/");
}

void
ferry_http_append_pair (GString *text,
                        const char *name,
                        const char *value)
{
  if (text->len > 0)
    g_string_append_c (text, '&');

  g_string_append_uri_escaped (text, name, NULL, FALSE);
  g_string_append_c (text, '=');
  g_string_append_uri_escaped (text, value, NULL, FALSE);
}
