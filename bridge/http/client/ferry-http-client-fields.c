/* SPDX-License-Identifier: MIT */

/* A client's settings as properties. */

#include "bridge/http/client/ferry-http-client-private.h"

#include "bridge/http/ferry-http-cookie.h"

#define FLAGS (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS)

enum
{
  PROP_CONNECT_TIMEOUT = FERRY_HTTP_CLIENT_PROP_HANDLE + 1,
  PROP_STALL_TIMEOUT,
  PROP_TOTAL_TIMEOUT,
  PROP_MAX_TRANSFERS,
  PROP_MAX_TRANSFERS_PER_HOST,
  PROP_USER_AGENT,
  PROP_ALLOW_HTTP2,
  PROP_KEEP_COOKIES,
  PROP_COOKIE_FILE,
  PROP_PROXY,
  PROP_PROXY_RESOLVER,
  PROP_CA_FILE,
  PROP_CERTIFICATE_FILE,
  PROP_KEY_FILE,
  PROP_KEY_PASSWORD,
  PROP_UNIX_SOCKET,
  PROP_CACHE_DIRECTORY,
  PROP_CACHE_MAX_SIZE,
};

static char **
find_string (FerryHttpSettings *settings,
             guint id)
{
  switch (id)
    {
    case PROP_PROXY:
      return &settings->proxy;
    case PROP_CA_FILE:
      return &settings->ca_file;
    case PROP_CERTIFICATE_FILE:
      return &settings->certificate_path;
    case PROP_KEY_FILE:
      return &settings->key_path;
    case PROP_KEY_PASSWORD:
      return &settings->key_password;
    case PROP_UNIX_SOCKET:
      return &settings->unix_socket;
    default:
      return &settings->cache_directory;
    }
}

void
ferry_http_client_get_setting (FerryHttpClient *self,
                               guint id,
                               GValue *value)
{
  FerryHttpDispatcher *dispatcher = ferry_http_client_get_dispatcher (self);
  FerryHttpSettings *settings = ferry_http_dispatcher_dup_settings (dispatcher);
  guint limits[2];

  ferry_http_dispatcher_get_limits (dispatcher, &limits[0], &limits[1]);

  if (id <= PROP_TOTAL_TIMEOUT)
    g_value_set_int64 (value, settings->timeouts[id - PROP_CONNECT_TIMEOUT]);
  else if (id <= PROP_MAX_TRANSFERS_PER_HOST)
    g_value_set_uint (value, limits[id - PROP_MAX_TRANSFERS]);
  else if (id == PROP_USER_AGENT)
    g_value_set_string (value, ferry_http_headers_get (&settings->headers, "User-Agent"));
  else if (id == PROP_ALLOW_HTTP2 || id == PROP_KEEP_COOKIES)
    g_value_set_boolean (value, id == PROP_ALLOW_HTTP2 ? settings->allow_http2 : settings->keep_cookies);
  else if (id == PROP_COOKIE_FILE)
    g_value_set_string (value, settings->jar != NULL ? ferry_http_jar_get_path (settings->jar) : NULL);
  else if (id == PROP_PROXY_RESOLVER)
    g_value_set_object (value, settings->resolver);
  else if (id == PROP_CACHE_MAX_SIZE)
    g_value_set_uint64 (value, settings->cache_max_size);
  else
    g_value_set_string (value, *find_string (settings, id));

  ferry_http_settings_unref (settings);
}

/* For what a setter takes together with other settings, which another thread may be changing. */
static void
edit_one (FerryHttpDispatcher *dispatcher,
          guint id,
          const GValue *value)
{
  const char *text = G_VALUE_HOLDS_STRING (value) ? g_value_get_string (value) : NULL;
  char *string = id == PROP_KEY_PASSWORD ? g_strdup (text) : ferry_http_dup_absolute_path (text);
  FerryHttpSettings *settings = ferry_http_dispatcher_edit_settings (dispatcher);

  if (G_VALUE_HOLDS_STRING (value))
    {
      g_free (*find_string (settings, id));
      *find_string (settings, id) = g_steal_pointer (&string);
    }
  else if (id == PROP_CACHE_MAX_SIZE)
    settings->cache_max_size = g_value_get_uint64 (value);
  else
    settings->timeouts[id - PROP_CONNECT_TIMEOUT] = g_value_get_int64 (value);

  ferry_http_dispatcher_commit_settings (dispatcher, settings);
  g_free (string);
}

void
ferry_http_client_set_setting (FerryHttpClient *self,
                               guint id,
                               const GValue *value)
{
  FerryHttpDispatcher *dispatcher = ferry_http_client_get_dispatcher (self);
  g_autoptr (GError) error = NULL;

  switch (id)
    {
    case PROP_MAX_TRANSFERS:
      ferry_http_dispatcher_set_limits (dispatcher, g_value_get_uint (value), 0);
      break;
    case PROP_MAX_TRANSFERS_PER_HOST:
      ferry_http_dispatcher_set_limits (dispatcher, 0, g_value_get_uint (value));
      break;
    case PROP_USER_AGENT:
      if (!ferry_http_client_set_header (self, "User-Agent", g_value_get_string (value), &error))
        g_critical ("The user-agent stays as it was: %s", error->message);
      break;
    case PROP_ALLOW_HTTP2:
      ferry_http_client_set_allow_http2 (self, g_value_get_boolean (value));
      break;
    case PROP_KEEP_COOKIES:
      ferry_http_client_set_keep_cookies (self, g_value_get_boolean (value));
      break;
    case PROP_COOKIE_FILE:
      ferry_http_client_set_cookie_file (self, g_value_get_string (value));
      break;
    case PROP_PROXY:
      ferry_http_client_set_proxy (self, g_value_get_string (value));
      break;
    case PROP_PROXY_RESOLVER:
      ferry_http_client_set_proxy_resolver (self, g_value_get_object (value));
      break;
    case PROP_UNIX_SOCKET:
      ferry_http_client_set_unix_socket (self, g_value_get_string (value));
      break;
    default:
      edit_one (dispatcher, id, value);
    }
}

static void
install_string (GObjectClass *klass,
                guint id,
                const char *name)
{
  g_object_class_install_property (klass, id, g_param_spec_string (name, NULL, NULL, NULL, FLAGS));
}

void
ferry_http_client_install_settings (GObjectClass *klass)
{
  /**
   * FerryHttpClient:connect-timeout:
   *
   * In milliseconds. See [method@Ferry.HttpClient.set_timeout].
   *
   * Since: 0.2
   */
  g_object_class_install_property (klass, PROP_CONNECT_TIMEOUT, g_param_spec_int64 ("connect-timeout", NULL, NULL, 0, FERRY_FOREVER, FERRY_HTTP_DEFAULT_CONNECT_TIMEOUT_MS, FLAGS));

  /**
   * FerryHttpClient:stall-timeout:
   *
   * In milliseconds. See [method@Ferry.HttpClient.set_timeout].
   *
   * Since: 0.2
   */
  g_object_class_install_property (klass, PROP_STALL_TIMEOUT, g_param_spec_int64 ("stall-timeout", NULL, NULL, 0, FERRY_FOREVER, FERRY_HTTP_DEFAULT_STALL_TIMEOUT_MS, FLAGS));

  /**
   * FerryHttpClient:total-timeout:
   *
   * In milliseconds, or -1 for the default of [enum@Ferry.HttpTimeout].
   *
   * Since: 0.2
   */
  g_object_class_install_property (klass, PROP_TOTAL_TIMEOUT, g_param_spec_int64 ("total-timeout", NULL, NULL, FERRY_HTTP_TIMEOUT_UNSET, FERRY_FOREVER, FERRY_HTTP_TIMEOUT_UNSET, FLAGS));

  /**
   * FerryHttpClient:max-transfers:
   *
   * See [method@Ferry.HttpClient.set_limits].
   *
   * Since: 0.2
   */
  g_object_class_install_property (klass, PROP_MAX_TRANSFERS, g_param_spec_uint ("max-transfers", NULL, NULL, 1, G_MAXUINT, FERRY_HTTP_DEFAULT_MAX_TOTAL, FLAGS));

  /**
   * FerryHttpClient:max-transfers-per-host:
   *
   * See [method@Ferry.HttpClient.set_limits].
   *
   * Since: 0.2
   */
  g_object_class_install_property (klass, PROP_MAX_TRANSFERS_PER_HOST, g_param_spec_uint ("max-transfers-per-host", NULL, NULL, 1, G_MAXUINT, FERRY_HTTP_DEFAULT_MAX_PER_ORIGIN, FLAGS));

  /**
   * FerryHttpClient:user-agent:
   *
   * The `User-Agent` header, or `NULL` for Ferry's own. See [method@Ferry.HttpClient.set_header].
   *
   * Since: 0.2
   */
  install_string (klass, PROP_USER_AGENT, "user-agent");

  /**
   * FerryHttpClient:allow-http2:
   *
   * See [method@Ferry.HttpClient.set_allow_http2].
   *
   * Since: 0.2
   */
  g_object_class_install_property (klass, PROP_ALLOW_HTTP2, g_param_spec_boolean ("allow-http2", NULL, NULL, TRUE, FLAGS));

  /**
   * FerryHttpClient:keep-cookies:
   *
   * See [method@Ferry.HttpClient.set_keep_cookies].
   *
   * Since: 0.2
   */
  g_object_class_install_property (klass, PROP_KEEP_COOKIES, g_param_spec_boolean ("keep-cookies", NULL, NULL, FALSE, FLAGS));

  /**
   * FerryHttpClient:cookie-file:
   *
   * See [method@Ferry.HttpClient.set_cookie_file].
   *
   * Since: 0.2
   */
  install_string (klass, PROP_COOKIE_FILE, "cookie-file");

  /**
   * FerryHttpClient:proxy:
   *
   * See [method@Ferry.HttpClient.set_proxy].
   *
   * Since: 0.2
   */
  install_string (klass, PROP_PROXY, "proxy");

  /**
   * FerryHttpClient:proxy-resolver:
   *
   * See [method@Ferry.HttpClient.set_proxy_resolver].
   *
   * Since: 0.2
   */
  g_object_class_install_property (klass, PROP_PROXY_RESOLVER, g_param_spec_object ("proxy-resolver", NULL, NULL, G_TYPE_PROXY_RESOLVER, FLAGS));

  /**
   * FerryHttpClient:ca-file:
   *
   * See [method@Ferry.HttpClient.set_ca_file].
   *
   * Since: 0.2
   */
  install_string (klass, PROP_CA_FILE, "ca-file");

  /**
   * FerryHttpClient:certificate-file:
   *
   * See [method@Ferry.HttpClient.set_certificate].
   *
   * Since: 0.2
   */
  install_string (klass, PROP_CERTIFICATE_FILE, "certificate-file");

  /**
   * FerryHttpClient:key-file:
   *
   * See [method@Ferry.HttpClient.set_certificate].
   *
   * Since: 0.2
   */
  install_string (klass, PROP_KEY_FILE, "key-file");

  /**
   * FerryHttpClient:key-password:
   *
   * See [method@Ferry.HttpClient.set_certificate].
   *
   * Since: 0.2
   */
  g_object_class_install_property (klass, PROP_KEY_PASSWORD, g_param_spec_string ("key-password", NULL, NULL, NULL, G_PARAM_WRITABLE | G_PARAM_STATIC_STRINGS));

  /**
   * FerryHttpClient:unix-socket:
   *
   * See [method@Ferry.HttpClient.set_unix_socket].
   *
   * Since: 0.2
   */
  install_string (klass, PROP_UNIX_SOCKET, "unix-socket");

  /**
   * FerryHttpClient:cache-directory:
   *
   * Turns the cache on. See [method@Ferry.HttpClient.set_cache].
   *
   * Since: 0.2
   */
  install_string (klass, PROP_CACHE_DIRECTORY, "cache-directory");

  /**
   * FerryHttpClient:cache-max-size:
   *
   * In bytes; 64 MiB by default. See [method@Ferry.HttpClient.set_cache].
   *
   * Since: 0.2
   */
  g_object_class_install_property (klass, PROP_CACHE_MAX_SIZE, g_param_spec_uint64 ("cache-max-size", NULL, NULL, 1, G_MAXUINT64, FERRY_HTTP_DEFAULT_CACHE_SIZE, FLAGS));
}
