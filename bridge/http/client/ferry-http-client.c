/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-client-private.h"

#include "bridge/http/client/ferry-http-chain-private.h"
#include "bridge/http/client/ferry-http-log-private.h"
#include "bridge/http/ferry-http-error.h"
#include "bridge/http/format/ferry-http-certificate-private.h"

#include <sys/un.h>

/**
 * FerryHttpClient:
 *
 * Connections, limits, cookies and settings that requests share. Any thread may call any of its
 * methods at any time; a setting applies to the requests that are sent afterwards.
 *
 * Most settings are also properties, which notify only when they are set as such.
 *
 * Releasing a client cancels nothing. Its connections close when its last transfer has ended.
 *
 * Since: 0.1
 */
struct _FerryHttpClient
{
  GObject parent_instance;

  FerryHandle *handle;
  FerryHttpDispatcher *dispatcher;
  FerryHttpInterceptors *interceptors;
};

G_DEFINE_FINAL_TYPE (FerryHttpClient, ferry_http_client, G_TYPE_OBJECT)

G_DEFINE_ENUM_TYPE (FerryHttpCounter,
                    ferry_http_counter,
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_COUNTER_QUEUED, "queued"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_COUNTER_IN_FLIGHT, "in-flight"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_COUNTER_COMPLETED, "completed"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_COUNTER_FAILED, "failed"))

static void
ferry_http_client_set_property (GObject *object,
                                guint id,
                                const GValue *value,
                                GParamSpec *spec)
{
  FerryHttpClient *self = FERRY_HTTP_CLIENT (object);

  if (id != FERRY_HTTP_CLIENT_PROP_HANDLE)
    {
      ferry_http_client_set_setting (self, id, value);
      return;
    }

  self->handle = ferry_handle_ref (ferry_handle_resolve (g_value_get_boxed (value)));
  self->dispatcher = ferry_http_dispatcher_new (self->handle);
}

static void
ferry_http_client_get_property (GObject *object,
                                guint id,
                                GValue *value,
                                GParamSpec *spec)
{
  if (id == FERRY_HTTP_CLIENT_PROP_HANDLE)
    g_value_set_boxed (value, FERRY_HTTP_CLIENT (object)->handle);
  else
    ferry_http_client_get_setting (FERRY_HTTP_CLIENT (object), id, value);
}

static void
ferry_http_client_finalize (GObject *object)
{
  FerryHttpClient *self = FERRY_HTTP_CLIENT (object);

  ferry_http_interceptors_release (self->interceptors);
  ferry_http_dispatcher_release (self->dispatcher);
  ferry_handle_unref (self->handle);

  G_OBJECT_CLASS (ferry_http_client_parent_class)->finalize (object);
}

static void
ferry_http_client_class_init (FerryHttpClientClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->set_property = ferry_http_client_set_property;
  object_class->get_property = ferry_http_client_get_property;
  object_class->finalize = ferry_http_client_finalize;

  /**
   * FerryHttpClient:handle:
   *
   * The scope of the client's `_async` calls. Its runtime drives all the client's transfers.
   *
   * Since: 0.1
   */
  g_object_class_install_property (object_class, FERRY_HTTP_CLIENT_PROP_HANDLE,
                                   g_param_spec_boxed ("handle", NULL, NULL, FERRY_TYPE_HANDLE,
                                                       G_PARAM_READWRITE | G_PARAM_CONSTRUCT_ONLY | G_PARAM_STATIC_STRINGS));
  ferry_http_client_install_settings (object_class);
}

static void
ferry_http_client_init (FerryHttpClient *self)
{
  self->interceptors = ferry_http_interceptors_new ();
  ferry_http_log_init (self->interceptors);
}

FerryFuture *
ferry_http_client_start (FerryHttpClient *self,
                         FerryHandle *handle,
                         const FerryHttpSpec *spec,
                         FerryHttpMode mode)
{
  g_autoptr (FerryHttpClient) fallback = self == NULL ? ferry_http_dup_default_client (handle) : NULL;

  if (self == NULL)
    self = fallback;

  return ferry_http_chain_start (ferry_handle_resolve (handle), self, self->interceptors, self->dispatcher, spec, mode);
}

FerryHttpInterceptors *
ferry_http_client_get_interceptors (FerryHttpClient *self)
{
  return self->interceptors;
}

FerryHandle *
ferry_http_client_get_handle (FerryHttpClient *self)
{
  return self->handle;
}

FerryHttpDispatcher *
ferry_http_client_get_dispatcher (FerryHttpClient *self)
{
  return self->dispatcher;
}

static void
replace_string (char **string,
                const char *value)
{
  g_free (*string);
  *string = g_strdup (value);
}

static void
replace_path (char **string,
              const char *path)
{
  g_free (*string);
  *string = ferry_http_dup_absolute_path (path);
}

/**
 * ferry_http_client_new:
 * @handle: (nullable): the scope of its `_async` calls
 *
 * Makes a client, from any thread, and reads the environment's variables for proxies and authorities.
 * It starts no thread and opens nothing until it is used.
 *
 * Returns: (transfer full): the client
 * Since: 0.1
 */
FerryHttpClient *
ferry_http_client_new (FerryHandle *handle)
{
  return g_object_new (FERRY_TYPE_HTTP_CLIENT, "handle", handle, NULL);
}

/**
 * ferry_http_client_set_header:
 * @self: a client
 * @name: the header's name, such as `User-Agent`
 * @value: (nullable): its value, or `NULL` to take back what was set
 * @error: return location for an error
 *
 * Sets a header for every request that has none of that name, whichever server it is for.
 *
 * Any thread may call it, and the setting applies to requests that are sent
 * afterwards.
 *
 * Returns: `FALSE`, with nothing changed, if either holds a line break or the like
 * Since: 0.1
 */
gboolean
ferry_http_client_set_header (FerryHttpClient *self,
                              const char *name,
                              const char *value,
                              GError **error)
{
  FerryHttpSettings *settings;

  g_return_val_if_fail (FERRY_IS_HTTP_CLIENT (self), FALSE);
  g_return_val_if_fail (name != NULL, FALSE);

  if (!ferry_http_check_field (name, value, error))
    return FALSE;

  settings = ferry_http_dispatcher_edit_settings (self->dispatcher);
  ferry_http_headers_set (&settings->headers, name, value);
  ferry_http_dispatcher_commit_settings (self->dispatcher, settings);
  return TRUE;
}

/**
 * ferry_http_client_set_limits:
 * @self: a client
 * @total: transfers at a time; 128 by default
 * @per_host: those to one scheme, host and port; 64 by default
 *
 * Limits the transfers under way, and so the connections. The rest wait in order.
 * An opened body counts until it has ended or is released. This applies at once.
 *
 * Any thread may call it.
 *
 * Since: 0.1
 */
void
ferry_http_client_set_limits (FerryHttpClient *self,
                              guint total,
                              guint per_host)
{
  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));
  g_return_if_fail (total > 0 && per_host > 0);

  ferry_http_dispatcher_set_limits (self->dispatcher, total, per_host);
}

/**
 * ferry_http_client_set_timeout:
 * @self: a client
 * @which: the limit to set
 * @ms: milliseconds, or `FERRY_FOREVER`
 *
 * Sets a time limit for the requests that do not set their own.
 *
 * Any thread may call it, and the setting applies to requests that are sent
 * afterwards.
 *
 * Since: 0.1
 */
void
ferry_http_client_set_timeout (FerryHttpClient *self,
                               FerryHttpTimeout which,
                               gint64 ms)
{
  FerryHttpSettings *settings;

  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));
  g_return_if_fail (which < FERRY_HTTP_N_TIMEOUTS);

  settings = ferry_http_dispatcher_edit_settings (self->dispatcher);
  settings->timeouts[which] = MAX (ms, 0);
  ferry_http_dispatcher_commit_settings (self->dispatcher, settings);
}

/**
 * ferry_http_client_set_allow_http2:
 * @self: a client
 * @allow: `TRUE` by default
 *
 * Sets whether https may use HTTP/2. Turn it off for bodies that are read slowly while other
 * requests go to the same server: libcurl may hold up to 64 MiB for each such HTTP/2 stream.
 *
 * Any thread may call it, and the setting applies to requests that are sent
 * afterwards.
 *
 * Since: 0.1
 */
void
ferry_http_client_set_allow_http2 (FerryHttpClient *self,
                                   gboolean allow)
{
  FerryHttpSettings *settings;

  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));

  settings = ferry_http_dispatcher_edit_settings (self->dispatcher);
  settings->allow_http2 = allow;
  ferry_http_dispatcher_commit_settings (self->dispatcher, settings);
}

/**
 * ferry_http_client_set_ca_file:
 * @self: a client
 * @path: (type filename) (nullable): certificates in PEM format, or `NULL` for the system's
 *
 * Trusts these authorities, and no others. A file that cannot be read fails each https request
 * with `FERRY_HTTP_ERROR_TLS`.
 *
 * Any thread may call it, and the setting applies to requests that are sent
 * afterwards.
 *
 * Since: 0.1
 */
void
ferry_http_client_set_ca_file (FerryHttpClient *self,
                               const char *path)
{
  FerryHttpSettings *settings;

  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));

  settings = ferry_http_dispatcher_edit_settings (self->dispatcher);
  replace_path (&settings->ca_file, path);
  ferry_http_dispatcher_commit_settings (self->dispatcher, settings);
}

/**
 * ferry_http_client_accept_certificate:
 * @self: a client
 * @host: a name or an address, as [func@Ferry.HttpError.get_certificate] gives it
 * @pem: (nullable): one certificate in PEM format, or `NULL` to take back what was accepted
 * @error: return location for an error
 *
 * Accepts exactly this certificate from exactly this host, whatever is wrong with it, in place of
 * any that was accepted before. One that an authority vouches for is still trusted too.
 *
 * Any thread may call it, and the setting applies to requests that are sent
 * afterwards.
 *
 * Returns: `FALSE`, with nothing changed, if @pem holds no certificate
 * Since: 0.2
 */
gboolean
ferry_http_client_accept_certificate (FerryHttpClient *self,
                                      const char *host,
                                      const char *pem,
                                      GError **error)
{
  g_autofree char *certificate = NULL;
  g_autofree char *name = NULL;
  FerryHttpSettings *settings;

  g_return_val_if_fail (FERRY_IS_HTTP_CLIENT (self), FALSE);
  g_return_val_if_fail (host != NULL, FALSE);

  if (pem != NULL && (certificate = ferry_http_certificate_normalize (pem)) == NULL)
    {
      g_set_error_literal (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TLS, _ ("The text holds no certificate in PEM format"));
      return FALSE;
    }

  name = g_hostname_to_ascii (host);
  settings = ferry_http_dispatcher_edit_settings (self->dispatcher);
  ferry_http_headers_set (&settings->accepted, name != NULL ? name : host, certificate);
  ferry_http_dispatcher_commit_settings (self->dispatcher, settings);
  return TRUE;
}

/**
 * ferry_http_client_set_certificate:
 * @self: a client
 * @certificate_path: (type filename) (nullable): a certificate in PEM format, or `NULL` for none
 * @key_path: (type filename) (nullable): its key, or `NULL` if that is in the same file
 * @key_password: (nullable): the key's password
 *
 * Sets the certificate to show to a server that asks for one. It is not shown after a redirect
 * to another origin.
 *
 * Any thread may call it, and the setting applies to requests that are sent
 * afterwards.
 *
 * Since: 0.1
 */
void
ferry_http_client_set_certificate (FerryHttpClient *self,
                                   const char *certificate_path,
                                   const char *key_path,
                                   const char *key_password)
{
  FerryHttpSettings *settings;

  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));

  settings = ferry_http_dispatcher_edit_settings (self->dispatcher);
  replace_path (&settings->certificate_path, certificate_path);
  replace_path (&settings->key_path, key_path);
  replace_string (&settings->key_password, key_password);
  ferry_http_dispatcher_commit_settings (self->dispatcher, settings);
}

/**
 * ferry_http_client_set_unix_socket:
 * @self: a client
 * @path: (type filename) (nullable): a socket, or `NULL` to use the network
 *
 * Sends every request to a Unix socket, whatever host its URL names, and through no proxy.
 *
 * Any thread may call it, and the setting applies to requests that are sent
 * afterwards.
 *
 * Since: 0.1
 */
void
ferry_http_client_set_unix_socket (FerryHttpClient *self,
                                   const char *path)
{
  FerryHttpSettings *settings;

  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));

  settings = ferry_http_dispatcher_edit_settings (self->dispatcher);
  replace_path (&settings->unix_socket, path);
  /* A socket's address is short, so in a deep folder only the relative path fits. */
  if (path != NULL && strlen (settings->unix_socket) >= sizeof ((struct sockaddr_un *) NULL)->sun_path)
    replace_string (&settings->unix_socket, path);
  ferry_http_dispatcher_commit_settings (self->dispatcher, settings);
}

/**
 * ferry_http_client_set_proxy:
 * @self: a client
 * @url: (nullable): such as `http://user:password@host:3128` or `socks5h://host`;
 *   an empty string for no proxy, or `NULL` to choose one as by default
 *
 * Sets the proxy for every request, in place of any resolver and of the environment.
 *
 * Any thread may call it, and the setting applies to requests that are sent
 * afterwards.
 *
 * Since: 0.1
 */
void
ferry_http_client_set_proxy (FerryHttpClient *self,
                             const char *url)
{
  FerryHttpSettings *settings;

  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));

  settings = ferry_http_dispatcher_edit_settings (self->dispatcher);
  replace_string (&settings->proxy, url);
  ferry_http_dispatcher_commit_settings (self->dispatcher, settings);
}

/**
 * ferry_http_client_set_proxy_resolver:
 * @self: a client
 * @resolver: (nullable) (transfer none): a resolver, or `NULL` for the default
 *
 * Has @resolver choose proxies. By default the environment's variables do, or if there are none
 * the desktop's settings, and loopback addresses are reached directly.
 *
 * The resolver is asked in a job, about the URL's origin alone, and an answer is used for 5 s.
 *
 * Any thread may call it, and the setting applies to requests that are sent
 * afterwards.
 *
 * Since: 0.1
 */
void
ferry_http_client_set_proxy_resolver (FerryHttpClient *self,
                                      GProxyResolver *resolver)
{
  FerryHttpSettings *settings;

  g_return_if_fail (FERRY_IS_HTTP_CLIENT (self));
  g_return_if_fail (resolver == NULL || G_IS_PROXY_RESOLVER (resolver));

  settings = ferry_http_dispatcher_edit_settings (self->dispatcher);
  g_set_object (&settings->resolver, resolver);
  ferry_http_dispatcher_commit_settings (self->dispatcher, settings);
}
