/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-cookie.h"

#include <stdatomic.h>

/* It does not change once it has been shared. Its strings hold no control character, and need not be UTF-8. */
struct _FerryHttpCookie
{
  atomic_uint refs;
  char *name;
  char *value;
  char *domain; /* in lower case; a leading dot lets in the subdomains */
  char *path;
  gint64 expires; /* in Unix time, or 0 for the end of the session */
  gboolean is_secure;
  gboolean is_http_only;
  char *line; /* (nullable) of the file that it was read from */
};

/* A request, as cookies see it. */
typedef struct
{
  char *host; /* in lower case; an IPv6 address has no brackets */
  char *path;
  gboolean is_secure;
} FerryHttpCookieTarget;

/* The caller fills it in. */
FerryHttpCookie *ferry_http_cookie_new (void);

/* Whether its strings can go in a header and in a line of a file. */
gboolean ferry_http_cookie_is_sound (const FerryHttpCookie *self);

gboolean ferry_http_cookie_matches (const FerryHttpCookie *self, const FerryHttpCookieTarget *target);

/* Whether @self, from an insecure origin, could pass for the secure cookie @other. */
gboolean ferry_http_cookie_shadows (const FerryHttpCookie *self, const FerryHttpCookie *other);

/* Whether @host is @domain or a name below it. */
gboolean ferry_http_domain_covers (const char *domain, const char *host);

/* The domain that somebody has registered, as "example.co.uk", within @host. It is all
 * of an address or a public suffix. No cookie reaches from one site to another. */
const char *ferry_http_get_site (const char *host);

/* Reads the value of a Set-Cookie field by RFC 6265bis, or returns NULL if @source may not set it. */
FerryHttpCookie *ferry_http_cookie_parse (const char *text, const FerryHttpCookieTarget *source, gint64 now);

static inline const char *
ferry_http_cookie_get_host (const FerryHttpCookie *self)
{
  return self->domain + (*self->domain == '.');
}

static inline gboolean
ferry_http_cookie_has_expired (const FerryHttpCookie *self,
                               gint64 now)
{
  return self->expires != 0 && self->expires <= now;
}
