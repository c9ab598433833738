/* SPDX-License-Identifier: MIT */

#include "bridge/http/engine/ferry-http-trust-private.h"

#include "bridge/http/engine/ferry-http-quirks-private.h"
#include "bridge/http/format/ferry-http-certificate-private.h"

#include <stdint.h>
#include <sys/stat.h>

struct _FerryHttpTrust
{
  char *file;        /* (nullable) */
  char *directories; /* (nullable) separated by colons */
  char *anchor;      /* one authority in those, or NULL if they have none */
};

/* libcurl has no way to say "no file", so a folder is given with one of its own files. */
static char *
find_anchor (const char *directories)
{
  g_auto (GStrv) paths = g_strsplit (directories, G_SEARCHPATH_SEPARATOR_S, -1);

  for (char **path = paths; *path != NULL; path++)
    {
      g_autoptr (GDir) directory = g_dir_open (*path, 0, NULL);
      const char *name;

      while (directory != NULL && (name = g_dir_read_name (directory)) != NULL)
        {
          g_autofree char *file = g_pattern_match_simple ("????????.0", name) ? g_build_filename (*path, name, NULL) : NULL;

          if (file != NULL && g_file_test (file, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer (&file);
        }
    }

  return NULL;
}

FerryHttpTrust *
ferry_http_trust_new (const FerryHttpSettings *settings)
{
  const curl_version_info_data *info = curl_version_info (CURLVERSION_NOW);
  FerryHttpTrust *self = g_new0 (FerryHttpTrust, 1);

  self->file = g_strdup (settings->system_ca_file != NULL ? settings->system_ca_file : info->cainfo);
  self->directories = g_strdup (settings->system_ca_directory != NULL ? settings->system_ca_directory : info->capath);
  self->anchor = self->directories != NULL ? find_anchor (self->directories) : NULL;
  return self;
}

void
ferry_http_trust_free (FerryHttpTrust *self)
{
  g_free (self->file);
  g_free (self->directories);
  g_free (self->anchor);
  g_free (self);
}

static void
describe_path (GString *text,
               const char *path)
{
  struct stat status = { 0 };

  (void) stat (path, &status);
  g_string_append_printf (text, "%s %ju %jd.%ld\n", path, (uintmax_t) status.st_ino, (intmax_t) status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

char *
ferry_http_trust_describe (FerryHttpTrust *self)
{
  g_auto (GStrv) paths = g_strsplit (self->directories != NULL ? self->directories : "", G_SEARCHPATH_SEPARATOR_S, -1);
  GString *text = g_string_new (NULL);

  describe_path (text, self->file != NULL ? self->file : "");
  for (char **path = paths; *path != NULL; path++)
    describe_path (text, *path);

  return g_string_free (text, FALSE);
}

static gboolean
choose_authorities (FerryHttpTrust *self,
                    const FerryHttpSettings *settings,
                    FerryHttpTrustSource source,
                    const char **file,
                    const char **directories)
{
  const FerryHttpQuirks *quirks = ferry_http_quirks_get ();
  gboolean is_quick = source == FERRY_HTTP_TRUST_QUICK;

  *file = settings->ca_file != NULL ? settings->ca_file : self->file;
  *directories = quirks->no_ca_directory;
  if (settings->ca_file != NULL || self->anchor == NULL)
    return is_quick;

  if (self->file == NULL || is_quick == quirks->is_openssl)
    {
      *file = self->anchor;
      *directories = self->directories;
    }

  return is_quick || self->file != NULL;
}

gboolean
ferry_http_trust_apply (FerryHttpTrust *self,
                        CURL *easy,
                        const FerryHttpExchange *exchange,
                        FerryHttpTrustSource source)
{
  const FerryHttpSettings *settings = exchange->settings;
  gboolean verifies = source != FERRY_HTTP_TRUST_NONE;
  gboolean shows_certificate = settings->certificate_path != NULL && exchange->shows_certificate &&
                               (verifies || ferry_http_settings_get_accepted (settings, exchange->url) != NULL);
  const char *file = NULL, *directories = NULL;

  if (verifies && !choose_authorities (self, settings, source, &file, &directories))
    return FALSE;

  curl_easy_setopt (easy, CURLOPT_CAINFO, file);
  curl_easy_setopt (easy, CURLOPT_CAPATH, directories);
  curl_easy_setopt (easy, CURLOPT_SSL_VERIFYPEER, (long) verifies);
  curl_easy_setopt (easy, CURLOPT_SSL_VERIFYHOST, verifies ? 2L : 0L);

  /* A session that is resumed shows no certificate. */
  curl_easy_setopt (easy, CURLOPT_CERTINFO, (long) !verifies);
  curl_easy_setopt (easy, CURLOPT_SSL_SESSIONID_CACHE, (long) verifies);

  curl_easy_setopt (easy, CURLOPT_SSLCERT, shows_certificate ? settings->certificate_path : NULL);
  curl_easy_setopt (easy, CURLOPT_SSLKEY, shows_certificate ? settings->key_path : NULL);

  /* With no password OpenSSL would ask the terminal, and with an empty one GnuTLS fails on a plain key. */
  if (shows_certificate && (settings->key_password != NULL || ferry_http_quirks_get ()->is_openssl))
    curl_easy_setopt (easy, CURLOPT_KEYPASSWD, settings->key_password != NULL ? settings->key_password : "");

  return TRUE;
}

char *
ferry_http_trust_dup_certificate (CURL *easy)
{
  struct curl_certinfo *chain = NULL;

  curl_easy_getinfo (easy, CURLINFO_CERTINFO, &chain);
  if (chain == NULL || chain->num_of_certs < 1)
    return NULL;

  for (struct curl_slist *field = chain->certinfo[0]; field != NULL; field = field->next)
    if (g_str_has_prefix (field->data, "Cert:"))
      return ferry_http_certificate_normalize (field->data + strlen ("Cert:"));

  return NULL;
}
