/* SPDX-License-Identifier: MIT */

/* Reading a request back: its getters and its properties. */

#include "bridge/http/client/ferry-http-request-private.h"

#define OPTION(field) G_STRUCT_OFFSET (FerryHttpSpec, options.field)
#define FLAGS (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS)

/* A property's id is its field's offset in a FerryHttpSpec, counted from 1. */
static gpointer
get_field (GObject *object,
           guint id)
{
  return G_STRUCT_MEMBER_P (ferry_http_request_edit_spec (FERRY_HTTP_REQUEST (object)), id - 1);
}

static void
get_property (GObject *object,
              guint id,
              GValue *value,
              GParamSpec *spec)
{
  gpointer field = get_field (object, id);

  if (G_VALUE_HOLDS_STRING (value))
    g_value_set_string (value, *(char **) field);
  else if (G_VALUE_HOLDS_BOOLEAN (value))
    g_value_set_boolean (value, *(gboolean *) field);
  else if (G_VALUE_HOLDS_INT (value))
    g_value_set_int (value, ferry_http_priority_get (*(FerryHttpPriority **) field));
  else if (G_VALUE_HOLDS_UINT (value))
    g_value_set_uint (value, *(guint *) field);
  else if (G_VALUE_HOLDS_INT64 (value))
    g_value_set_int64 (value, *(gint64 *) field);
  else if (G_VALUE_HOLDS_UINT64 (value))
    g_value_set_uint64 (value, *(guint64 *) field);
  else
    g_value_set_ulong (value, *(gsize *) field);
}

static void
set_property (GObject *object,
              guint id,
              const GValue *value,
              GParamSpec *spec)
{
  gpointer field = get_field (object, id);

  if (G_VALUE_HOLDS_STRING (value))
    {
      g_free (*(char **) field);
      *(char **) field = g_strdup (g_value_get_string (value) != NULL ? g_value_get_string (value) : "");
    }
  else if (G_VALUE_HOLDS_BOOLEAN (value))
    *(gboolean *) field = g_value_get_boolean (value);
  else if (G_VALUE_HOLDS_INT (value))
    ferry_http_request_set_priority (FERRY_HTTP_REQUEST (object), g_value_get_int (value));
  else if (G_VALUE_HOLDS_UINT (value))
    *(guint *) field = g_value_get_uint (value);
  else if (G_VALUE_HOLDS_INT64 (value))
    *(gint64 *) field = g_value_get_int64 (value);
  else if (G_VALUE_HOLDS_UINT64 (value))
    *(guint64 *) field = g_value_get_uint64 (value);
  else
    *(gsize *) field = g_value_get_ulong (value);
}

static void
install (GObjectClass *klass,
         glong offset,
         GParamSpec *spec)
{
  g_object_class_install_property (klass, offset + 1, spec);
}

static GParamSpec *
new_timeout (const char *name)
{
  return g_param_spec_int64 (name, NULL, NULL, FERRY_HTTP_TIMEOUT_UNSET, FERRY_FOREVER, FERRY_HTTP_TIMEOUT_UNSET, FLAGS);
}

void
ferry_http_request_install_properties (GObjectClass *klass)
{
  const FerryHttpOptions *defaults = &ferry_http_default_options;

  klass->get_property = get_property;
  klass->set_property = set_property;

  /**
   * FerryHttpRequest:method:
   *
   * The method.
   *
   * Since: 0.2
   */
  install (klass, G_STRUCT_OFFSET (FerryHttpSpec, method), g_param_spec_string ("method", NULL, NULL, "GET", FLAGS));

  /**
   * FerryHttpRequest:url:
   *
   * The URL, with its query.
   *
   * Since: 0.2
   */
  install (klass, G_STRUCT_OFFSET (FerryHttpSpec, url), g_param_spec_string ("url", NULL, NULL, "", FLAGS));

  /**
   * FerryHttpRequest:priority:
   *
   * See [method@Ferry.HttpRequest.set_priority].
   *
   * Since: 0.2
   */
  install (klass, G_STRUCT_OFFSET (FerryHttpSpec, priority), g_param_spec_int ("priority", NULL, NULL, G_MININT, G_MAXINT, 0, FLAGS));

  /**
   * FerryHttpRequest:connect-timeout:
   *
   * In milliseconds, or -1 for the client's. See [method@Ferry.HttpRequest.set_timeout].
   *
   * Since: 0.2
   */
  install (klass, OPTION (timeouts[FERRY_HTTP_TIMEOUT_CONNECT]), new_timeout ("connect-timeout"));

  /**
   * FerryHttpRequest:stall-timeout:
   *
   * In milliseconds, or -1 for the client's. See [method@Ferry.HttpRequest.set_timeout].
   *
   * Since: 0.2
   */
  install (klass, OPTION (timeouts[FERRY_HTTP_TIMEOUT_STALL]), new_timeout ("stall-timeout"));

  /**
   * FerryHttpRequest:total-timeout:
   *
   * In milliseconds, or -1 for the client's. See [method@Ferry.HttpRequest.set_timeout].
   *
   * Since: 0.2
   */
  install (klass, OPTION (timeouts[FERRY_HTTP_TIMEOUT_TOTAL]), new_timeout ("total-timeout"));

  /**
   * FerryHttpRequest:retries:
   *
   * See [method@Ferry.HttpRequest.set_retries].
   *
   * Since: 0.2
   */
  install (klass, OPTION (retries), g_param_spec_uint ("retries", NULL, NULL, 0, G_MAXUINT, 0, FLAGS));

  /**
   * FerryHttpRequest:retry-delay:
   *
   * The wait before the first retry, in milliseconds.
   *
   * Since: 0.2
   */
  install (klass, OPTION (first_retry_delay), g_param_spec_int64 ("retry-delay", NULL, NULL, 0, G_MAXINT64, 0, FLAGS));

  /**
   * FerryHttpRequest:repeatable:
   *
   * See [method@Ferry.HttpRequest.set_repeatable].
   *
   * Since: 0.2
   */
  install (klass, OPTION (repeatable), g_param_spec_boolean ("repeatable", NULL, NULL, defaults->repeatable, FLAGS));

  /**
   * FerryHttpRequest:follow-redirects:
   *
   * See [method@Ferry.HttpRequest.set_follow_redirects].
   *
   * Since: 0.2
   */
  install (klass, OPTION (follow_redirects), g_param_spec_boolean ("follow-redirects", NULL, NULL, defaults->follow_redirects, FLAGS));

  /**
   * FerryHttpRequest:check-status:
   *
   * See [method@Ferry.HttpRequest.set_check_status].
   *
   * Since: 0.2
   */
  install (klass, OPTION (check_status), g_param_spec_boolean ("check-status", NULL, NULL, defaults->check_status, FLAGS));

  /**
   * FerryHttpRequest:resume:
   *
   * See [method@Ferry.HttpRequest.set_resume].
   *
   * Since: 0.2
   */
  install (klass, OPTION (resume), g_param_spec_boolean ("resume", NULL, NULL, defaults->resume, FLAGS));

  /**
   * FerryHttpRequest:reconnect:
   *
   * See [method@Ferry.HttpRequest.set_reconnect].
   *
   * Since: 0.2
   */
  install (klass, OPTION (reconnect), g_param_spec_boolean ("reconnect", NULL, NULL, defaults->reconnect, FLAGS));

  /**
   * FerryHttpRequest:max-body-size:
   *
   * See [method@Ferry.HttpRequest.set_max_body_size].
   *
   * Since: 0.2
   */
  install (klass, OPTION (max_body_size), g_param_spec_ulong ("max-body-size", NULL, NULL, 0, G_MAXSIZE, defaults->max_body_size, FLAGS));

  /**
   * FerryHttpRequest:max-event-size:
   *
   * See [method@Ferry.HttpRequest.set_max_event_size].
   *
   * Since: 0.2
   */
  install (klass, OPTION (max_event_size), g_param_spec_ulong ("max-event-size", NULL, NULL, 0, G_MAXSIZE, defaults->max_event_size, FLAGS));

  /**
   * FerryHttpRequest:max-download-size:
   *
   * See [method@Ferry.HttpRequest.set_max_download_size].
   *
   * Since: 0.2
   */
  install (klass, OPTION (max_download_size), g_param_spec_uint64 ("max-download-size", NULL, NULL, 0, G_MAXUINT64, defaults->max_download_size, FLAGS));
}

/**
 * ferry_http_request_get_method:
 * @self: a request
 *
 * Gets the method.
 *
 * Any thread may call it, while no other changes @self.
 *
 * Returns: the method
 * Since: 0.2
 */
const char *
ferry_http_request_get_method (FerryHttpRequest *self)
{
  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (self), NULL);

  return ferry_http_request_get_spec (self)->method;
}

/**
 * ferry_http_request_get_url:
 * @self: a request
 *
 * Gets the URL as it was given, with the parameters that were added.
 *
 * Any thread may call it, while no other changes @self.
 *
 * Returns: the URL
 * Since: 0.2
 */
const char *
ferry_http_request_get_url (FerryHttpRequest *self)
{
  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (self), NULL);

  return ferry_http_request_get_spec (self)->url;
}

/**
 * ferry_http_request_get_header:
 * @self: a request
 * @name: in any case
 *
 * Gets a header of the request's own. The client's, and cookies, are added later.
 *
 * Any thread may call it, while no other changes @self.
 *
 * Returns: (nullable): its first value, valid until a header is changed
 * Since: 0.2
 */
const char *
ferry_http_request_get_header (FerryHttpRequest *self,
                               const char *name)
{
  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (self), NULL);
  g_return_val_if_fail (name != NULL, NULL);

  return ferry_http_headers_get (&ferry_http_request_get_spec (self)->headers, name);
}

/**
 * ferry_http_request_dup_header_names:
 * @self: a request
 *
 * Lists the request's own headers.
 *
 * Any thread may call it, while no other changes @self.
 *
 * Returns: (transfer full): their names, in lower case and each once
 * Since: 0.2
 */
char **
ferry_http_request_dup_header_names (FerryHttpRequest *self)
{
  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (self), NULL);

  return ferry_http_headers_dup_names (&ferry_http_request_get_spec (self)->headers);
}

/**
 * ferry_http_request_dup_header_values:
 * @self: a request
 * @name: in any case
 *
 * Lists the values of a header that may be repeated.
 *
 * Any thread may call it, while no other changes @self.
 *
 * Returns: (transfer full): the values in order
 * Since: 0.2
 */
char **
ferry_http_request_dup_header_values (FerryHttpRequest *self,
                                      const char *name)
{
  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (self), NULL);
  g_return_val_if_fail (name != NULL, NULL);

  return ferry_http_headers_dup_values (&ferry_http_request_get_spec (self)->headers, name);
}

/**
 * ferry_http_request_dup_body:
 * @self: a request
 * @content_type: (out) (optional) (nullable) (transfer full): the type that goes with the bytes
 * @error: return location for an error
 *
 * Gets the body as it would be sent, which is empty if there is none. A multipart form gets a new
 * boundary each time, so to sign one, set what this returns as the body.
 *
 * Any thread may call it, while no other changes @self.
 *
 * Returns: (transfer full): the bytes, or `NULL` with `G_IO_ERROR_NOT_SUPPORTED` if the body has a file or a stream
 * Since: 0.2
 */
GBytes *
ferry_http_request_dup_body (FerryHttpRequest *self,
                             char **content_type,
                             GError **error)
{
  g_autoptr (GArray) pieces = NULL;
  g_autofree char *type = NULL;
  const FerryHttpSpec *spec;

  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (self), NULL);

  spec = ferry_http_request_get_spec (self);
  if (spec->body.parts != NULL && (pieces = ferry_http_body_encode (&spec->body, &type, error)) == NULL)
    return NULL;

  if (pieces != NULL && (pieces->len > 1 || g_array_index (pieces, FerryHttpPiece, 0).bytes == NULL))
    {
      g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED, "The body has a file or a stream, which is read as it is sent");
      return NULL;
    }

  if (content_type != NULL)
    *content_type = g_steal_pointer (&type);
  return pieces != NULL ? g_bytes_ref (g_array_index (pieces, FerryHttpPiece, 0).bytes) : g_bytes_new (NULL, 0);
}
