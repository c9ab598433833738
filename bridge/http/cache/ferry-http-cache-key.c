/* SPDX-License-Identifier: MIT */

/* What is hashed here is part of the stored format: see doc/http-cache.md. */

#include "bridge/http/cache/ferry-http-cache-key-private.h"

#include <sys/stat.h>

#include "bridge/http/cache/ferry-http-cache-fields-private.h"

static GChecksum *
begin_hash (const FerryHttpHash *earlier)
{
  GChecksum *sum = g_checksum_new (G_CHECKSUM_SHA256);

  if (earlier != NULL)
    g_checksum_update (sum, earlier->bytes, sizeof earlier->bytes);

  return sum;
}

/* Takes @sum. */
static FerryHttpHash
end_hash (GChecksum *sum)
{
  FerryHttpHash hash;
  gsize size = sizeof hash.bytes;

  g_checksum_get_digest (sum, hash.bytes, &size);
  g_checksum_free (sum);
  return hash;
}

/* A pair without a value adds nothing, so that a new kind of pair changes no older key. */
static void
add_pair (GChecksum *sum,
          const char *name,
          const char *value)
{
  if (value == NULL)
    return;

  g_checksum_update (sum, (const guchar *) name, (gssize) strlen (name) + 1);
  g_checksum_update (sum, (const guchar *) value, (gssize) strlen (value) + 1);
}

static void
add_fields (GChecksum *sum,
            const FerryHttpHeaders *headers,
            const char *name)
{
  for (FerryHttpField field = { 0 }; ferry_http_headers_next (headers, &field);)
    if (g_ascii_strcasecmp (field.name, name) == 0)
      add_pair (sum, name, field.value);
}

/* Returns where the authority starts, and sets @target to what follows it. */
static const char *
split_url (const FerryHttpUrl *url,
           const char **target)
{
  const char *authority = strchr (url->escaped, ':') + 1;

  authority += strspn (authority, "/");
  *target = authority + strcspn (authority, "/?#");
  return authority;
}

FerryHttpHash
ferry_http_hash_resource (const FerryHttpExchange *exchange,
                          const FerryHttpUrl *url)
{
  GChecksum *sum = begin_hash (NULL);
  g_autofree char *text = NULL;
  const char *target;

  split_url (url, &target);
  text = g_strconcat (url->origin, *target != '/' ? "/" : "", target, NULL);
  text[strcspn (text, "#")] = '\0';

  add_pair (sum, "url", text);
  add_pair (sum, "socket", exchange->settings->unix_socket);
  add_fields (sum, &exchange->headers, "host");
  return end_hash (sum);
}

static char *
dup_user (const FerryHttpUrl *url)
{
  const char *target;
  const char *authority = split_url (url, &target);
  const char *end = g_strrstr_len (authority, target - authority, "@");

  return end != NULL ? g_strndup (authority, end - authority) : NULL;
}

void
ferry_http_cache_key_init (FerryHttpCacheKey *self,
                           const FerryHttpExchange *exchange,
                           const char *account)
{
  const FerryHttpSettings *settings = exchange->settings;
  g_autofree char *user = dup_user (exchange->url);
  GChecksum *sum;

  *self = (FerryHttpCacheKey){
    .resource = ferry_http_hash_resource (exchange, exchange->url),
    .headers = ferry_http_headers_copy (&exchange->headers),
  };
  if (account != NULL)
    ferry_http_headers_set (&self->headers, "Authorization", NULL);

  sum = begin_hash (&self->resource);
  add_pair (sum, "account", account);
  add_pair (sum, "user", user);
  add_fields (sum, &self->headers, "authorization");
  add_pair (sum, "cookies", settings->keep_cookies ? ferry_http_jar_get_path (settings->jar) : NULL);
  add_pair (sum, "proxy", !exchange->url->is_secure ? settings->proxy : NULL);

  /* A reply that one client's trust let in must not reach a client that would have refused its server. */
  if (exchange->url->is_secure)
    {
      self->files[0] = g_strdup (settings->ca_file);
      self->files[1] = g_strdup (exchange->shows_certificate ? settings->certificate_path : NULL);
      add_pair (sum, "ca", self->files[0]);
      add_pair (sum, "system-ca", settings->ca_file == NULL ? settings->system_ca_file : NULL);
      add_pair (sum, "system-ca-directory", settings->ca_file == NULL ? settings->system_ca_directory : NULL);
      add_pair (sum, "accepted", ferry_http_settings_get_accepted (settings, exchange->url));
      add_pair (sum, "certificate", self->files[1]);
    }

  self->owner = end_hash (sum);
}

void
ferry_http_cache_key_clear (FerryHttpCacheKey *self)
{
  ferry_http_headers_clear (&self->headers);
  for (guint i = 0; i < G_N_ELEMENTS (self->files); i++)
    g_clear_pointer (&self->files[i], g_free);
}

/* A file that has been replaced may stand for another user, or for other authorities. */
void
ferry_http_cache_key_complete (FerryHttpCacheKey *self)
{
  for (guint i = 0; i < G_N_ELEMENTS (self->files); i++)
    {
      g_autofree char *path = g_steal_pointer (&self->files[i]);
      g_autofree char *version = NULL;
      struct stat status;
      GChecksum *sum;

      if (path == NULL || stat (path, &status) < 0)
        continue;

      version = g_strdup_printf ("%" G_GUINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT ".%09ld", (guint64) status.st_ino,
                                 (gint64) status.st_size, (gint64) status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
      sum = begin_hash (&self->owner);
      add_pair (sum, "file", version);
      self->owner = end_hash (sum);
    }
}

static void
lower (char *text)
{
  for (; *text != '\0'; text++)
    *text = g_ascii_tolower (*text);
}

/* RFC 9111, section 4.1, lets fields match if they differ only in how their lists are laid out. */
static void
add_varied_field (GChecksum *sum,
                  const FerryHttpHeaders *headers,
                  const char *name)
{
  g_auto (GStrv) members = NULL;
  g_autofree char *value = NULL;

  /* A comma in these is no separator. */
  if (g_str_equal (name, "cookie") || g_str_equal (name, "user-agent") || ferry_http_headers_get (headers, name) == NULL)
    {
      add_fields (sum, headers, name);
      return;
    }

  members = ferry_http_split_list (headers, name);
  value = g_strjoinv (",", members);
  if (g_str_equal (name, "accept-encoding") || g_str_equal (name, "accept-language"))
    lower (value);
  add_pair (sum, name, value);
}

FerryHttpHash
ferry_http_cache_key_get_variant (const FerryHttpCacheKey *self,
                                  const FerryHttpHeaders *reply_headers)
{
  g_auto (GStrv) names = ferry_http_split_list (reply_headers, "Vary");
  GChecksum *sum = begin_hash (&self->owner);

  for (char **name = names; *name != NULL; name++)
    {
      lower (*name);
      add_varied_field (sum, &self->headers, *name);
    }

  return end_hash (sum);
}
