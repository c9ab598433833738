/* SPDX-License-Identifier: MIT */

#include "bridge/http/transport/ferry-http-settings-private.h"

#include <stdlib.h>

static const FerryHttpSettings defaults = {
  .timeouts = {
      [FERRY_HTTP_TIMEOUT_CONNECT] = FERRY_HTTP_DEFAULT_CONNECT_TIMEOUT_MS,
      [FERRY_HTTP_TIMEOUT_STALL] = FERRY_HTTP_DEFAULT_STALL_TIMEOUT_MS,
      [FERRY_HTTP_TIMEOUT_TOTAL] = FERRY_HTTP_TIMEOUT_UNSET,
  },
  .allow_http2 = TRUE,
  .cache_max_size = FERRY_HTTP_DEFAULT_CACHE_SIZE,
};

char *
ferry_http_dup_absolute_path (const char *path)
{
  g_autofree char *directory = path != NULL && !g_path_is_absolute (path) ? g_get_current_dir () : NULL;

  /* Resolving ".." would be wrong after a symbolic link. */
  return directory != NULL ? g_build_filename (directory, path, NULL) : g_strdup (path);
}

static char *
dup_variable (const char *name)
{
  const char *value = secure_getenv (name);

  return value != NULL && *value != '\0' ? ferry_http_dup_absolute_path (value) : NULL;
}

FerryHttpSettings *
ferry_http_settings_new (void)
{
  FerryHttpSettings *self = ferry_http_settings_copy (&defaults);

  self->system_ca_file = dup_variable ("SSL_CERT_FILE");
  self->system_ca_directory = dup_variable ("SSL_CERT_DIR");
  return self;
}

FerryHttpSettings *
ferry_http_settings_copy (const FerryHttpSettings *self)
{
  FerryHttpSettings *copy = g_new0 (FerryHttpSettings, 1);

  atomic_init (&copy->refs, 1);
  copy->generation = self->generation + 1;
  copy->headers = ferry_http_headers_copy (&self->headers);
  memcpy (copy->timeouts, self->timeouts, sizeof copy->timeouts);
  copy->jar = self->jar != NULL ? ferry_http_jar_ref (self->jar) : NULL;
  copy->keep_cookies = self->keep_cookies;
  copy->allow_http2 = self->allow_http2;
  copy->ca_file = g_strdup (self->ca_file);
  copy->system_ca_file = g_strdup (self->system_ca_file);
  copy->system_ca_directory = g_strdup (self->system_ca_directory);
  copy->accepted = ferry_http_headers_copy (&self->accepted);
  copy->certificate_path = g_strdup (self->certificate_path);
  copy->key_path = g_strdup (self->key_path);
  copy->key_password = g_strdup (self->key_password);
  copy->unix_socket = g_strdup (self->unix_socket);
  copy->proxy = g_strdup (self->proxy);
  copy->cache_directory = g_strdup (self->cache_directory);
  copy->cache_max_size = self->cache_max_size;
  g_set_object (&copy->resolver, self->resolver);
  return copy;
}

FerryHttpSettings *
ferry_http_settings_new_with_route (const FerryHttpSettings *model)
{
  FerryHttpSettings route = defaults;

  route.allow_http2 = model->allow_http2;
  route.ca_file = model->ca_file;
  route.system_ca_file = model->system_ca_file;
  route.system_ca_directory = model->system_ca_directory;
  route.accepted = model->accepted;
  route.proxy = model->proxy;
  route.resolver = model->resolver;
  return ferry_http_settings_copy (&route);
}

void
ferry_http_settings_unref (FerryHttpSettings *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  ferry_http_headers_clear (&self->headers);
  g_free (self->ca_file);
  g_free (self->system_ca_file);
  g_free (self->system_ca_directory);
  ferry_http_headers_clear (&self->accepted);
  g_free (self->certificate_path);
  g_free (self->key_path);
  g_free (self->key_password);
  g_free (self->unix_socket);
  g_free (self->proxy);
  g_free (self->cache_directory);
  g_clear_pointer (&self->jar, ferry_http_jar_unref);
  if (self->resolver != NULL)
    ferry_hand_off (NULL, g_object_unref, self->resolver);
  g_free (self);
}

const char *
ferry_http_settings_get_accepted (const FerryHttpSettings *self,
                                  const FerryHttpUrl *url)
{
  g_autofree char *host = ferry_http_url_dup_host (url);

  return ferry_http_headers_get (&self->accepted, host);
}
