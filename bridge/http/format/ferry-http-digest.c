/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-digest-private.h"

#define BLANKS " \t"

struct _FerryHttpDigest
{
  GHashTable *parameters; /* by their names in lower case */
  GChecksumType type;
  gboolean is_session;
  guint n_uses;
};

void
ferry_http_digest_free (FerryHttpDigest *self)
{
  g_hash_table_unref (self->parameters);
  g_free (self);
}

static const char *
get (FerryHttpDigest *self,
     const char *name)
{
  return g_hash_table_lookup (self->parameters, name);
}

/* Reads a token or a quoted string, and moves past it. */
static char *
read_value (const char **at)
{
  GString *value = g_string_new (NULL);
  gboolean is_quoted = **at == '"';

  for (*at += is_quoted; **at != '\0' && strchr (is_quoted ? "\"" : "," BLANKS, **at) == NULL; (*at)++)
    {
      *at += is_quoted && **at == '\\' && (*at)[1] != '\0';
      g_string_append_c (value, **at);
    }

  *at += is_quoted && **at == '"';
  return g_string_free (value, FALSE);
}

/* Reads one challenge's parameters, up to the next word that has no "=", which is a scheme. */
static GHashTable *
read_parameters (const char **at)
{
  GHashTable *parameters = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);

  while (TRUE)
    {
      const char *name = *at + strspn (*at, "," BLANKS);
      gsize length = strcspn (name, "=," BLANKS);
      const char *sign = name + length + strspn (name + length, BLANKS);

      *at = name;
      if (*sign != '=')
        return parameters;

      *at = sign + 1 + strspn (sign + 1, BLANKS);
      g_hash_table_replace (parameters, g_ascii_strdown (name, (gssize) length), read_value (at));
    }
}

static gboolean
offers_auth (const char *qop)
{
  g_auto (GStrv) words = g_strsplit_set (qop, "," BLANKS, -1);

  return g_strv_contains ((const char *const *) words, "auth");
}

static gboolean
check (FerryHttpDigest *self)
{
  g_autofree char *algorithm = g_ascii_strdown (get (self, "algorithm") != NULL ? get (self, "algorithm") : "md5", -1);

  self->type = g_str_has_prefix (algorithm, "sha") ? G_CHECKSUM_SHA256 : G_CHECKSUM_MD5;
  self->is_session = g_str_has_suffix (algorithm, "-sess");
  return g_strv_contains ((const char *[]){ "md5", "md5-sess", "sha-256", "sha-256-sess", NULL }, algorithm) &&
         get (self, "realm") != NULL && get (self, "nonce") != NULL && (get (self, "qop") == NULL || offers_auth (get (self, "qop")));
}

FerryHttpDigest *
ferry_http_digest_parse (const FerryHttpHeaders *headers)
{
  g_auto (GStrv) values = ferry_http_headers_dup_values (headers, "WWW-Authenticate");
  FerryHttpDigest *best = NULL;

  for (char **value = values; *value != NULL; value++)
    for (const char *at = *value; *at != '\0';)
      {
        g_autoptr (FerryHttpDigest) self = g_new0 (FerryHttpDigest, 1);
        gsize length = strcspn (at, "," BLANKS);
        gboolean is_digest = length == strlen ("Digest") && g_ascii_strncasecmp (at, "Digest", length) == 0;

        at += length;
        self->parameters = read_parameters (&at);
        if (is_digest && check (self) && (best == NULL || self->type > best->type))
          {
            g_clear_pointer (&best, ferry_http_digest_free);
            best = g_steal_pointer (&self);
          }
      }

  return best;
}

gboolean
ferry_http_digest_is_stale (FerryHttpDigest *self)
{
  return get (self, "stale") != NULL && g_ascii_strcasecmp (get (self, "stale"), "true") == 0;
}

/* Of @parts, with colons between them. */
static char *
hash (FerryHttpDigest *self,
      const char *const *parts)
{
  g_autofree char *text = g_strjoinv (":", (char **) parts);

  return g_compute_checksum_for_string (self->type, text, -1);
}

#define HASH(self, ...) hash (self, (const char *[]){ __VA_ARGS__, NULL })

/* Nothing for a NULL @value. */
static void
append_quoted (GString *text,
               const char *name,
               const char *value)
{
  if (value == NULL)
    return;

  g_string_append_printf (text, "%s=\"", name);
  for (; *value != '\0'; value++)
    g_string_append_c (*value == '"' || *value == '\\' ? g_string_append_c (text, '\\') : text, *value);
  g_string_append (text, "\", ");
}

char *
ferry_http_digest_answer (FerryHttpDigest *self,
                          const char *user,
                          const char *password,
                          const char *method,
                          const char *target,
                          const char *client_nonce)
{
  const char *nonce = get (self, "nonce");
  gboolean has_qop = get (self, "qop") != NULL;
  g_autofree char *count = g_strdup_printf ("%08x", ++self->n_uses);
  g_autofree char *secret = HASH (self, user, get (self, "realm"), password);
  g_autofree char *key = self->is_session ? HASH (self, secret, nonce, client_nonce) : g_strdup (secret);
  g_autofree char *subject = HASH (self, method, target);
  g_autofree char *proof = has_qop ? HASH (self, key, nonce, count, client_nonce, "auth", subject) : HASH (self, key, nonce, subject);
  GString *text = g_string_new ("Digest ");

  append_quoted (text, "username", user);
  append_quoted (text, "realm", get (self, "realm"));
  append_quoted (text, "nonce", nonce);
  append_quoted (text, "uri", target);
  append_quoted (text, "opaque", get (self, "opaque"));
  append_quoted (text, "cnonce", has_qop || self->is_session ? client_nonce : NULL);
  if (has_qop)
    g_string_append_printf (text, "nc=%s, qop=auth, ", count);
  if (get (self, "algorithm") != NULL)
    g_string_append_printf (text, "algorithm=%s, ", get (self, "algorithm"));
  g_string_append_printf (text, "response=\"%s\"", proof);

  return g_string_free (text, FALSE);
}
