/* SPDX-License-Identifier: MIT */

/* The Set-Cookie field, by RFC 6265bis. SameSite is passed over: no request here is made by another site's page. */

#include "bridge/http/cookies/ferry-http-cookie-private.h"

#include "bridge/http/format/ferry-http-date-private.h"

#define MAX_ATTRIBUTE_SIZE 1024
#define MAX_LIFETIME ((gint64) 400 * 24 * 3600)

/* A time that has passed, since 0 means a session cookie. */
#define LONG_AGO 1

/* Returns 0 for what is no number. */
static gint64
parse_max_age (const char *text,
               gint64 now)
{
  const char *digits = text + (*text == '-');
  gint64 seconds = g_ascii_strtoll (text, NULL, 10);

  if (*digits == '\0' || digits[strspn (digits, G_CSET_DIGITS)] != '\0')
    return 0;

  return seconds > 0 ? now + MIN (seconds, MAX_LIFETIME) : LONG_AGO;
}

/* Cuts @pair into its name and the value that it returns, which is NULL if there is no "=". */
static char *
split_pair (char *pair)
{
  char *equals = strchr (pair, '=');

  if (equals != NULL)
    *equals = '\0';
  g_strstrip (pair);

  return equals != NULL ? g_strstrip (equals + 1) : NULL;
}

/* Servers that follow RFC 2109 quote their attributes. */
static const char *
unquote (char *value)
{
  if (value == NULL)
    return "";
  if (*value != '"' || !g_str_has_suffix (value + 1, "\""))
    return value;

  value[strlen (value) - 1] = '\0';
  return value + 1;
}

/* Returns NULL if @host may not name @attribute. */
static char *
choose_domain (const char *attribute,
               const char *host)
{
  g_autofree char *domain = g_ascii_strdown (attribute + (*attribute == '.'), -1);
  const char *site = ferry_http_get_site (host);

  if (*domain == '\0')
    return g_strdup (host);
  if (!ferry_http_domain_covers (domain, host))
    return NULL;

  /* With no list of public suffixes, any wider domain may be one. */
  if (!FERRY_HAVE_PSL || g_hostname_is_ip_address (host))
    return g_strdup (host);

  /* Where the host is itself a public suffix, the names below it are sites of their own, and get nothing. */
  return ferry_http_domain_covers (site, domain) ? g_strconcat (".", domain, NULL) : NULL;
}

static char *
dup_default_path (const char *path)
{
  return g_strndup (path, MAX (strrchr (path, '/') - path, 1));
}

static gboolean
has_prefix (const FerryHttpCookie *self,
            const char *prefix)
{
  return g_ascii_strncasecmp (self->name, prefix, strlen (prefix)) == 0;
}

FerryHttpCookie *
ferry_http_cookie_parse (const char *text,
                         const FerryHttpCookieTarget *source,
                         gint64 now)
{
  g_auto (GStrv) pairs = g_strsplit (text, ";", -1);
  g_autoptr (FerryHttpCookie) self = ferry_http_cookie_new ();
  const char *domain = "", *path = "";
  gint64 by_date = 0, by_age = 0, time;

  /* A cookie with no name could not be written to the file. */
  self->value = pairs[0] != NULL ? g_strdup (split_pair (pairs[0])) : NULL;
  if (self->value == NULL)
    return NULL;

  for (char **name = pairs + 1; *name != NULL; name++)
    {
      const char *value = unquote (split_pair (*name));

      if (strlen (value) > MAX_ATTRIBUTE_SIZE)
        continue;

      if (g_ascii_strcasecmp (*name, "Expires") == 0 && (time = ferry_http_date_parse (value)) != 0)
        by_date = MIN (time, now + MAX_LIFETIME);
      else if (g_ascii_strcasecmp (*name, "Max-Age") == 0 && (time = parse_max_age (value, now)) != 0)
        by_age = time;
      else if (g_ascii_strcasecmp (*name, "Domain") == 0)
        domain = value;
      else if (g_ascii_strcasecmp (*name, "Path") == 0)
        path = value;
      else if (g_ascii_strcasecmp (*name, "Secure") == 0)
        self->is_secure = TRUE;
      else if (g_ascii_strcasecmp (*name, "HttpOnly") == 0)
        self->is_http_only = TRUE;
    }

  self->name = g_strdup (pairs[0]);
  self->domain = choose_domain (domain, source->host);
  self->path = *path == '/' ? g_strdup (path) : dup_default_path (source->path);
  self->expires = by_age != 0 ? by_age : by_date;

  if (self->domain == NULL || !ferry_http_cookie_is_sound (self) || (self->is_secure && !source->is_secure) ||
      (has_prefix (self, "__Secure-") && !self->is_secure) ||
      (has_prefix (self, "__Host-") && !(self->is_secure && *domain == '\0' && g_str_equal (path, "/"))))
    return NULL;

  return g_steal_pointer (&self);
}
