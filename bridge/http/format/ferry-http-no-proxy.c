/* SPDX-License-Identifier: MIT */

/* GSimpleProxyResolver will not do. It refuses, with a warning, entries that curl takes, and that people have. */

#include "bridge/http/format/ferry-http-no-proxy-private.h"

#include <arpa/inet.h>
#include <string.h>

/* Cuts @text into a host, with no brackets or final dot, and a port, which may come out NULL. */
static const char *
split_port (char *text,
            const char **port)
{
  char *colon = strrchr (text, ':');
  char *bracket = *text == '[' ? strchr (text, ']') : NULL;

  /* The colons of a bare IPv6 address are its own. */
  *port = NULL;
  if (colon != NULL && (bracket != NULL ? colon > bracket : colon == strchr (text, ':')))
    {
      *colon = '\0';
      *port = colon + 1;
    }

  if (bracket != NULL)
    *bracket = '\0';
  else if (g_str_has_suffix (text, "."))
    text[strlen (text) - 1] = '\0';

  return bracket != NULL ? text + 1 : text;
}

/* Returns the address's length in bits, or 0 for a name. */
static guint
parse_address (const char *text,
               guint8 bytes[16])
{
  if (inet_pton (AF_INET, text, bytes) == 1)
    return 32;

  return inet_pton (AF_INET6, text, bytes) == 1 ? 128 : 0;
}

/* @prefix may be NULL, for the whole address. */
static gboolean
covers_address (const char *entry,
                const char *prefix,
                const guint8 *address,
                guint length)
{
  guint64 n_bits = length;
  guint8 bytes[16];

  if (parse_address (entry, bytes) != length ||
      (prefix != NULL && !g_ascii_string_to_unsigned (prefix, 10, 0, length, &n_bits, NULL)))
    return FALSE;

  return memcmp (bytes, address, n_bits / 8) == 0 &&
         (n_bits % 8 == 0 || (bytes[n_bits / 8] ^ address[n_bits / 8]) >> (8 - n_bits % 8) == 0);
}

static gboolean
covers_name (const char *entry,
             const char *host)
{
  g_autofree char *domain = g_hostname_to_ascii (entry + strspn (entry, "*."));
  gsize length = domain != NULL ? strlen (domain) : 0;
  const char *tail;

  if (length == 0 || length > strlen (host))
    return FALSE;

  tail = host + strlen (host) - length;
  return g_ascii_strcasecmp (tail, domain) == 0 && (tail == host || tail[-1] == '.');
}

gboolean
ferry_http_no_proxy_covers (const char *no_proxy,
                            const char *origin)
{
  g_auto (GStrv) entries = g_strsplit_set (no_proxy, ", \t", -1);
  g_autofree char *authority = g_strdup (strstr (origin, "://") + 3);
  const char *port;
  const char *host = split_port (authority, &port);
  guint8 address[16];
  guint length = parse_address (host, address);

  for (char **entry = entries; *entry != NULL; entry++)
    {
      char *prefix = strchr (*entry, '/');
      const char *its_port, *its_host;

      if (g_str_equal (*entry, "*"))
        return TRUE;
      if (prefix != NULL)
        *prefix++ = '\0';

      its_host = split_port (*entry, &its_port);
      if ((its_port == NULL || g_strcmp0 (its_port, port) == 0) &&
          (length > 0 ? covers_address (its_host, prefix, address, length) : prefix == NULL && covers_name (its_host, host)))
        return TRUE;
    }

  return FALSE;
}
