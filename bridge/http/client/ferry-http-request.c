/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-request-private.h"

#include "bridge/http/ferry-http-error.h"
#include "bridge/http/format/ferry-http-url-private.h"

/**
 * FerryHttpRequest:
 *
 * What to ask of a server, and how. Sending copies it, so it may be changed or sent again
 * afterwards. Its methods work on any thread, one at a time; while nobody changes it,
 * several threads may send it at once.
 *
 * Since: 0.1
 */
struct _FerryHttpRequest
{
  GObject parent_instance;

  FerryHttpSpec spec;
  gboolean is_copy; /* and shares the priority of its original */
};

G_DEFINE_FINAL_TYPE (FerryHttpRequest, ferry_http_request, G_TYPE_OBJECT)

G_DEFINE_ENUM_TYPE (FerryHttpTimeout,
                    ferry_http_timeout,
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_TIMEOUT_CONNECT, "connect"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_TIMEOUT_STALL, "stall"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_TIMEOUT_TOTAL, "total"))

const FerryHttpOptions ferry_http_default_options = {
  .timeouts = { FERRY_HTTP_TIMEOUT_UNSET, FERRY_HTTP_TIMEOUT_UNSET, FERRY_HTTP_TIMEOUT_UNSET },
  .follow_redirects = TRUE,
  .check_status = TRUE,
  .max_body_size = (gsize) 256 * 1024 * 1024,
  .max_download_size = G_MAXUINT64,
  .max_event_size = (gsize) 16 * 1024 * 1024,
  .max_message_size = (gsize) 16 * 1024 * 1024,
  .ping_interval = 30000,
  .compress_messages = TRUE,
};

static void
ferry_http_request_finalize (GObject *object)
{
  FerryHttpSpec *spec = &FERRY_HTTP_REQUEST (object)->spec;

  g_free (spec->method);
  g_free (spec->url);
  g_free (spec->options.account);
  ferry_http_headers_clear (&spec->headers);
  ferry_http_body_clear (&spec->body);
  g_clear_pointer (&spec->observer, ferry_http_observer_unref);
  ferry_http_priority_unref (spec->priority);

  G_OBJECT_CLASS (ferry_http_request_parent_class)->finalize (object);
}

static void
ferry_http_request_class_init (FerryHttpRequestClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = ferry_http_request_finalize;
  ferry_http_request_install_properties (G_OBJECT_CLASS (klass));
}

static void
ferry_http_request_init (FerryHttpRequest *self)
{
  self->spec.method = g_strdup ("GET");
  self->spec.url = g_strdup ("");
  self->spec.options = ferry_http_default_options;
  self->spec.priority = ferry_http_priority_new ();
}

const FerryHttpSpec *
ferry_http_request_get_spec (FerryHttpRequest *self)
{
  return &self->spec;
}

void
ferry_http_request_set_account (FerryHttpRequest *self,
                                const char *account)
{
  g_free (self->spec.options.account);
  self->spec.options.account = g_strdup (account);
}

FerryHttpSpec *
ferry_http_request_edit_spec (FerryHttpRequest *self)
{
  return &self->spec;
}

/**
 * ferry_http_request_new:
 * @method: such as `GET` or `POST`; it is sent as written
 * @url: an http or https URL
 *
 * Makes a request. A bad method or URL is reported when it is sent.
 *
 * Any thread may call it.
 *
 * Returns: (transfer full): the request
 * Since: 0.1
 */
FerryHttpRequest *
ferry_http_request_new (const char *method,
                        const char *url)
{
  FerryHttpRequest *self;

  g_return_val_if_fail (method != NULL, NULL);
  g_return_val_if_fail (url != NULL, NULL);

  self = g_object_new (FERRY_TYPE_HTTP_REQUEST, NULL);
  g_free (self->spec.method);
  g_free (self->spec.url);
  self->spec.method = g_strdup (method);
  self->spec.url = g_strdup (url);
  return self;
}

FerryHttpRequest *
ferry_http_request_new_from_spec (const FerryHttpSpec *spec)
{
  FerryHttpRequest *copy = ferry_http_request_new (spec->method, spec->url);

  copy->spec.headers = ferry_http_headers_copy (&spec->headers);
  copy->spec.body = ferry_http_body_copy (&spec->body);
  copy->spec.options = spec->options;
  copy->spec.options.account = g_strdup (spec->options.account);
  copy->spec.observer = spec->observer != NULL ? ferry_http_observer_ref (spec->observer) : NULL;
  if (spec->priority != NULL)
    {
      ferry_http_priority_unref (copy->spec.priority);
      copy->spec.priority = ferry_http_priority_ref (spec->priority);
      copy->is_copy = TRUE;
    }

  return copy;
}

FerryHttpRequest *
ferry_http_request_copy (FerryHttpRequest *self)
{
  return ferry_http_request_new_from_spec (&self->spec);
}

/**
 * ferry_http_request_add_query:
 * @self: a request
 * @name: any text
 * @value: any text
 *
 * Encodes a parameter and adds it to the end of the URL's query.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.1
 */
void
ferry_http_request_add_query (FerryHttpRequest *self,
                              const char *name,
                              const char *value)
{
  g_autoptr (GString) query = NULL;
  g_autofree char *url = NULL;
  const char *fragment;
  gsize base;

  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));
  g_return_if_fail (name != NULL && value != NULL);

  url = self->spec.url;
  base = strcspn (url, "?#");
  fragment = url + strcspn (url, "#");

  query = g_string_new (NULL);
  if (url[base] == '?')
    g_string_append_len (query, url + base + 1, fragment - (url + base + 1));
  ferry_http_append_pair (query, name, value);

  self->spec.url = g_strdup_printf ("%.*s?%s%s", (int) base, url, query->str, fragment);
}

/**
 * ferry_http_request_set_header:
 * @self: a request
 * @name: the header's name
 * @value: (nullable): its value, or `NULL` to take back what was set
 * @error: return location for an error
 *
 * Sets a header, in place of any of that name on the request or its client.
 * `Content-Length` and `Transfer-Encoding` always follow from the body.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Returns: `FALSE`, with nothing changed, if either holds a line break or the like
 * Since: 0.1
 */
gboolean
ferry_http_request_set_header (FerryHttpRequest *self,
                               const char *name,
                               const char *value,
                               GError **error)
{
  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (self), FALSE);
  g_return_val_if_fail (name != NULL, FALSE);

  if (!ferry_http_check_field (name, value, error))
    return FALSE;

  ferry_http_headers_set (&self->spec.headers, name, value);
  return TRUE;
}

/**
 * ferry_http_request_add_header:
 * @self: a request
 * @name: the header's name
 * @value: its value
 * @error: return location for an error
 *
 * Adds a header, after any of that name that the request has.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Returns: `FALSE`, with nothing changed, if either holds a line break or the like
 * Since: 0.1
 */
gboolean
ferry_http_request_add_header (FerryHttpRequest *self,
                               const char *name,
                               const char *value,
                               GError **error)
{
  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (self), FALSE);
  g_return_val_if_fail (name != NULL && value != NULL, FALSE);

  if (!ferry_http_check_field (name, value, error))
    return FALSE;

  ferry_http_headers_add (&self->spec.headers, name, value);
  return TRUE;
}

static gboolean
set_authorization (FerryHttpRequest *self,
                   const char *scheme,
                   const char *credentials,
                   GError **error)
{
  g_autofree char *value = g_strconcat (scheme, " ", credentials, NULL);

  return ferry_http_request_set_header (self, "Authorization", value, error);
}

/**
 * ferry_http_request_set_basic_auth:
 * @self: a request
 * @user: the user's name
 * @password: the password
 * @error: return location for an error
 *
 * Sets `Authorization` for the Basic scheme. It is sent without waiting for a challenge.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Returns: `FALSE` if @user holds a colon, which the scheme cannot carry
 * Since: 0.1
 */
gboolean
ferry_http_request_set_basic_auth (FerryHttpRequest *self,
                                   const char *user,
                                   const char *password,
                                   GError **error)
{
  g_autofree char *pair = NULL;
  g_autofree char *encoded = NULL;

  g_return_val_if_fail (user != NULL && password != NULL, FALSE);

  if (strchr (user, ':') != NULL)
    {
      g_set_error_literal (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_REQUEST,
                           _ ("Basic authentication cannot carry a user name with a colon"));
      return FALSE;
    }

  pair = g_strconcat (user, ":", password, NULL);
  encoded = g_base64_encode ((const guchar *) pair, strlen (pair));
  return set_authorization (self, "Basic", encoded, error);
}

/**
 * ferry_http_request_set_bearer_auth:
 * @self: a request
 * @token: the token
 * @error: return location for an error
 *
 * Sets `Authorization` for the Bearer scheme.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Returns: `FALSE` if @token holds a line break or the like
 * Since: 0.1
 */
gboolean
ferry_http_request_set_bearer_auth (FerryHttpRequest *self,
                                    const char *token,
                                    GError **error)
{
  g_return_val_if_fail (token != NULL, FALSE);

  return set_authorization (self, "Bearer", token, error);
}

/**
 * ferry_http_request_set_body:
 * @self: a request
 * @content_type: (nullable): sent as `Content-Type`, unless the request has that header
 * @body: (nullable) (transfer none): the body, or `NULL` for none
 *
 * Sets the body, in place of any earlier body or form.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.1
 */
void
ferry_http_request_set_body (FerryHttpRequest *self,
                             const char *content_type,
                             GBytes *body)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));

  if (body != NULL)
    ferry_http_body_set (&self->spec.body, content_type, (FerryHttpPiece){ .bytes = body });
  else
    ferry_http_body_clear (&self->spec.body);
}

/**
 * ferry_http_request_set_body_file:
 * @self: a request
 * @content_type: (nullable): sent as `Content-Type`, unless the request has that header
 * @file: (transfer none): the file to send
 *
 * Makes a file the body. It is read on another thread as it is sent, and again for
 * a retry or a redirect.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.1
 */
void
ferry_http_request_set_body_file (FerryHttpRequest *self,
                                  const char *content_type,
                                  GFile *file)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));
  g_return_if_fail (G_IS_FILE (file));

  ferry_http_body_set (&self->spec.body, content_type, (FerryHttpPiece){ .file = file });
}

/**
 * ferry_http_request_set_body_stream:
 * @self: a request
 * @content_type: (nullable): sent as `Content-Type`, unless the request has that header
 * @stream: (transfer none): the stream to send
 * @size: how many bytes to send, or -1 for all up to its end
 *
 * Makes a stream the body. It is read on another thread as it is sent, with a cancellable
 * that is cancelled when the transfer ends. It can be read only once, so the request is
 * never retried, and fails on a redirect that needs the body again.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.1
 */
void
ferry_http_request_set_body_stream (FerryHttpRequest *self,
                                    const char *content_type,
                                    GInputStream *stream,
                                    gint64 size)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));
  g_return_if_fail (G_IS_INPUT_STREAM (stream));
  g_return_if_fail (size >= -1);

  ferry_http_body_set (&self->spec.body, content_type, (FerryHttpPiece){ .stream = stream, .size = size });
}

/**
 * ferry_http_request_add_form_field:
 * @self: a request
 * @name: any text
 * @value: any text
 *
 * Adds a field to the form that is the body, in place of any other body. A form with only
 * such fields is sent as `application/x-www-form-urlencoded`.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.1
 */
void
ferry_http_request_add_form_field (FerryHttpRequest *self,
                                   const char *name,
                                   const char *value)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));
  g_return_if_fail (name != NULL && value != NULL);

  ferry_http_body_add_field (&self->spec.body, name, value);
}

/**
 * ferry_http_request_add_form_bytes:
 * @self: a request
 * @name: the part's name
 * @filename: (nullable): a name under which to send it as a file
 * @content_type: (nullable): the part's type
 * @bytes: (transfer none): its content
 *
 * Adds a part to the form, all of which is then sent as `multipart/form-data`.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.1
 */
void
ferry_http_request_add_form_bytes (FerryHttpRequest *self,
                                   const char *name,
                                   const char *filename,
                                   const char *content_type,
                                   GBytes *bytes)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));
  g_return_if_fail (name != NULL && bytes != NULL);

  ferry_http_body_add_part (&self->spec.body, name, filename, content_type, (FerryHttpPiece){ .bytes = bytes });
}

/**
 * ferry_http_request_add_form_file:
 * @self: a request
 * @name: the part's name
 * @content_type: (nullable): the part's type
 * @file: (transfer none): the file to send under its base name
 *
 * Adds a file to the form, all of which is then sent as `multipart/form-data`.
 * The file is read on another thread as it is sent.
 *
 * Any thread may call it, while no other uses @self.
 *
 * Since: 0.1
 */
void
ferry_http_request_add_form_file (FerryHttpRequest *self,
                                  const char *name,
                                  const char *content_type,
                                  GFile *file)
{
  g_autofree char *filename = NULL;

  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));
  g_return_if_fail (name != NULL && G_IS_FILE (file));

  filename = g_file_get_basename (file);
  ferry_http_body_add_part (&self->spec.body, name, filename, content_type, (FerryHttpPiece){ .file = file });
}

/**
 * ferry_http_request_set_priority:
 * @self: a request
 * @priority: lower goes first, as in GLib; 0 by default
 *
 * Sets the request's place among those that wait under a client's limits. Unlike the other
 * settings, it also applies to what has been sent from @self and still waits.
 *
 * Any thread may call it, at any time.
 *
 * Since: 0.2
 */
void
ferry_http_request_set_priority (FerryHttpRequest *self,
                                 int priority)
{
  g_return_if_fail (FERRY_IS_HTTP_REQUEST (self));

  if (self->is_copy)
    {
      ferry_http_priority_unref (self->spec.priority);
      self->spec.priority = ferry_http_priority_new ();
      self->is_copy = FALSE;
    }

  ferry_http_priority_set (self->spec.priority, priority);
}
