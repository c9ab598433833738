/* SPDX-License-Identifier: MIT */

#include "bridge/http/cookies/ferry-http-cookie-private.h"

#include "runtime/ferry-runtime-private.h"

#if FERRY_HAVE_PSL
#include <libpsl.h>
#endif

/* Of a name and its value together. */
#define MAX_SIZE 4096

/**
 * FerryHttpCookie:
 *
 * A cookie that a client keeps. It never changes, so any thread may use it. Its
 * strings are valid UTF-8: any other byte is shown as U+FFFD, and sent as it came.
 *
 * Since: 0.2
 */
G_DEFINE_BOXED_TYPE (FerryHttpCookie, ferry_http_cookie, ferry_http_cookie_ref, ferry_http_cookie_unref)

FerryHttpCookie *
ferry_http_cookie_new (void)
{
  FerryHttpCookie *self = g_new0 (FerryHttpCookie, 1);

  atomic_init (&self->refs, 1);
  return self;
}

static gboolean
is_plain (const char *text,
          const char *banned)
{
  for (; *text != '\0'; text++)
    if (g_ascii_iscntrl (*text) || strchr (banned, *text) != NULL)
      return FALSE;

  return TRUE;
}

gboolean
ferry_http_cookie_is_sound (const FerryHttpCookie *self)
{
  return *self->name != '\0' && is_plain (self->name, ";=") && is_plain (self->value, ";") &&
         strlen (self->name) + strlen (self->value) <= MAX_SIZE &&
         *ferry_http_cookie_get_host (self) != '\0' && is_plain (self->domain, " #") &&
         *self->path == '/' && is_plain (self->path, "");
}

gboolean
ferry_http_domain_covers (const char *domain,
                          const char *host)
{
  return g_str_equal (host, domain) ||
         (g_str_has_suffix (host, domain) && host[strlen (host) - strlen (domain) - 1] == '.' && !g_hostname_is_ip_address (host));
}

const char *
ferry_http_get_site (const char *host)
{
#if FERRY_HAVE_PSL
  /* The list knows no final dot. libpsl's own copy of it needs no disk. */
  g_autofree char *name = g_strndup (host, strlen (host) - g_str_has_suffix (host, "."));
  const char *site = !g_hostname_is_ip_address (name) ? psl_registrable_domain (psl_builtin (), name) : NULL;

  if (site != NULL)
    return host + (site - name);
#endif

  return host;
}

static gboolean
path_covers (const char *prefix,
             const char *path)
{
  gsize length = strlen (prefix);

  return g_str_has_prefix (path, prefix) && (prefix[length - 1] == '/' || path[length] == '\0' || path[length] == '/');
}

gboolean
ferry_http_cookie_matches (const FerryHttpCookie *self,
                           const FerryHttpCookieTarget *target)
{
  return (*self->domain == '.' ? ferry_http_domain_covers (self->domain + 1, target->host) : g_str_equal (self->domain, target->host)) &&
         path_covers (self->path, target->path) && (target->is_secure || !self->is_secure);
}

gboolean
ferry_http_cookie_shadows (const FerryHttpCookie *self,
                           const FerryHttpCookie *other)
{
  const char *host = ferry_http_cookie_get_host (self), *other_host = ferry_http_cookie_get_host (other);

  return other->is_secure && g_str_equal (self->name, other->name) && path_covers (other->path, self->path) &&
         (ferry_http_domain_covers (host, other_host) || ferry_http_domain_covers (other_host, host));
}

/**
 * ferry_http_cookie_ref:
 * @self: a cookie
 *
 * Adds a reference, from any thread.
 *
 * Returns: (transfer full): @self
 * Since: 0.2
 */
FerryHttpCookie *
ferry_http_cookie_ref (FerryHttpCookie *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  ferry_refs_acquire (&self->refs);
  return self;
}

/**
 * ferry_http_cookie_unref:
 * @self: (transfer full): a cookie
 *
 * Drops a reference, from any thread.
 *
 * Since: 0.2
 */
void
ferry_http_cookie_unref (FerryHttpCookie *self)
{
  g_return_if_fail (self != NULL);

  if (!ferry_refs_release (&self->refs))
    return;

  g_free (self->name);
  g_free (self->value);
  g_free (self->domain);
  g_free (self->path);
  g_free (self->line);
  g_free (self);
}

/**
 * ferry_http_cookie_get_name:
 * @self: a cookie
 *
 * Gets the name, from any thread.
 *
 * Returns: (transfer none): the name
 * Since: 0.2
 */
const char *
ferry_http_cookie_get_name (FerryHttpCookie *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return self->name;
}

/**
 * ferry_http_cookie_get_value:
 * @self: a cookie
 *
 * Gets the value, from any thread.
 *
 * Returns: (transfer none): the value, which may be empty
 * Since: 0.2
 */
const char *
ferry_http_cookie_get_value (FerryHttpCookie *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return self->value;
}

/**
 * ferry_http_cookie_get_domain:
 * @self: a cookie
 *
 * Gets the host that the cookie is sent to, from any thread.
 *
 * Returns: (transfer none): the host, after a dot if its subdomains get the cookie too
 * Since: 0.2
 */
const char *
ferry_http_cookie_get_domain (FerryHttpCookie *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return self->domain;
}

/**
 * ferry_http_cookie_get_path:
 * @self: a cookie
 *
 * Gets the path at and below which the cookie is sent, from any thread.
 *
 * Returns: (transfer none): the path
 * Since: 0.2
 */
const char *
ferry_http_cookie_get_path (FerryHttpCookie *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return self->path;
}

/**
 * ferry_http_cookie_get_expires:
 * @self: a cookie
 *
 * Gets the end of the cookie's life, from any thread.
 *
 * Returns: seconds since 1970, or 0 for a session cookie
 * Since: 0.2
 */
gint64
ferry_http_cookie_get_expires (FerryHttpCookie *self)
{
  g_return_val_if_fail (self != NULL, 0);

  return self->expires;
}

/**
 * ferry_http_cookie_is_secure:
 * @self: a cookie
 *
 * Tells, from any thread, whether the cookie is sent only over https and to loopback.
 *
 * Returns: whether it has the attribute `Secure`
 * Since: 0.2
 */
gboolean
ferry_http_cookie_is_secure (FerryHttpCookie *self)
{
  g_return_val_if_fail (self != NULL, FALSE);

  return self->is_secure;
}

/**
 * ferry_http_cookie_is_http_only:
 * @self: a cookie
 *
 * Tells, from any thread, whether the server wants the cookie kept from scripts.
 *
 * Returns: whether it has the attribute `HttpOnly`
 * Since: 0.2
 */
gboolean
ferry_http_cookie_is_http_only (FerryHttpCookie *self)
{
  g_return_val_if_fail (self != NULL, FALSE);

  return self->is_http_only;
}
