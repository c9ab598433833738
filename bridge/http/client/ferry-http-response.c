/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-response-private.h"

#include "bridge/http/body/ferry-http-buffer-private.h"
#include "bridge/http/client/ferry-http-request-private.h"
#include "bridge/http/format/ferry-http-charset-private.h"

/**
 * FerryHttpResponse:
 *
 * A server's reply. Its status, headers and buffered body never change, so any
 * thread may use them. An opened body has one reader at a time, who keeps to one way
 * of reading it; releasing the response and its stream ends the transfer.
 *
 * Since: 0.1
 */
struct _FerryHttpResponse
{
  GObject parent_instance;

  FerryHttpHead head;
  char *url;
  GBytes *body;                       /* NULL if it was opened */
  _Atomic (FerryHttpStream *) stream; /* made on demand for a buffered body */
  FerryHttpTunnel *tunnel;            /* (nullable) */
  gboolean is_encoded;
  FerryHttpDetour detour;
  gsize max_event_size;
};

G_DEFINE_FINAL_TYPE (FerryHttpResponse, ferry_http_response, G_TYPE_OBJECT)

G_DEFINE_ENUM_TYPE (FerryHttpSource,
                    ferry_http_source,
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_SOURCE_SERVER, "server"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_SOURCE_CACHE, "cache"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_SOURCE_CACHE_VALIDATED, "cache-validated"),
                    G_DEFINE_ENUM_VALUE (FERRY_HTTP_SOURCE_CACHE_STALE, "cache-stale"))

static void
ferry_http_response_finalize (GObject *object)
{
  FerryHttpResponse *self = FERRY_HTTP_RESPONSE (object);
  FerryHttpStream *stream = atomic_load (&self->stream);

  ferry_http_head_clear (&self->head);
  g_free (self->url);
  g_clear_pointer (&self->body, g_bytes_unref);
  g_clear_object (&stream);
  g_clear_pointer (&self->tunnel, ferry_http_tunnel_release);

  G_OBJECT_CLASS (ferry_http_response_parent_class)->finalize (object);
}

static void
ferry_http_response_class_init (FerryHttpResponseClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = ferry_http_response_finalize;
}

static void
ferry_http_response_init (FerryHttpResponse *self)
{
}

FerryHttpResponse *
ferry_http_response_new_from_head (FerryHttpHead *head,
                                   const char *url,
                                   GBytes *body,
                                   FerryHttpStream *stream,
                                   gboolean is_encoded,
                                   gsize max_event_size)
{
  FerryHttpResponse *self = g_object_new (FERRY_TYPE_HTTP_RESPONSE, NULL);

  self->head = *head;
  head->headers = head->raw = (FerryHttpHeaders){ NULL };
  self->url = g_strdup (url);
  self->body = body;
  atomic_init (&self->stream, stream);
  self->is_encoded = is_encoded;
  self->max_event_size = max_event_size;
  return self;
}

const FerryHttpHead *
ferry_http_response_get_head (FerryHttpResponse *self)
{
  return &self->head;
}

gsize
ferry_http_response_get_max_event_size (FerryHttpResponse *self)
{
  return self->max_event_size;
}

void
ferry_http_response_drop_stream (FerryHttpResponse *self)
{
  if (self->body != NULL)
    return;

  g_object_unref (atomic_exchange (&self->stream, NULL));
  self->body = g_bytes_new_static ("", 0);
}

/**
 * ferry_http_response_new:
 * @request: gives the URL
 * @status: from 100 to 999
 * @headers: (array zero-terminated=1) (nullable): names and values in turn, ending with `NULL`
 * @body: (nullable) (transfer none): the body, which is taken as decoded
 *
 * Makes a response that no server sent, as an interceptor's own answer. Any thread may call it.
 * A header that could not have been sent, as with a line break, is left out.
 *
 * Returns: (transfer full): the response
 * Since: 0.2
 */
FerryHttpResponse *
ferry_http_response_new (FerryHttpRequest *request,
                         guint status,
                         const char *const *headers,
                         GBytes *body)
{
  FerryHttpHead head = { .status = status, .version = "HTTP/1.1", .complete = TRUE };
  const FerryHttpSpec *spec;

  g_return_val_if_fail (FERRY_IS_HTTP_REQUEST (request), NULL);
  g_return_val_if_fail (status >= 100 && status <= 999, NULL);
  g_return_val_if_fail (headers == NULL || g_strv_length ((char **) headers) % 2 == 0, NULL);

  for (; headers != NULL && headers[0] != NULL; headers += 2)
    if (ferry_http_check_field (headers[0], headers[1], NULL))
      ferry_http_headers_add (&head.headers, headers[0], headers[1]);

  spec = ferry_http_request_get_spec (request);
  return ferry_http_response_new_from_head (&head, spec->url, body != NULL ? g_bytes_ref (body) : g_bytes_new_static ("", 0), NULL, FALSE, spec->options.max_event_size);
}

gboolean
ferry_http_response_buffer (FerryHttpResponse *self,
                            gsize limit,
                            GError **error)
{
  FerryHttpBuffer buffer = { .limit = limit };

  while (self->body == NULL && *error == NULL)
    {
      g_autoptr (GBytes) chunk = ferry_http_response_read (self, error);

      if (chunk != NULL)
        ferry_http_buffer_append (&buffer, g_bytes_get_data (chunk, NULL), g_bytes_get_size (chunk), error);
      else if (*error == NULL)
        {
          g_object_unref (atomic_exchange (&self->stream, NULL));
          self->body = ferry_http_buffer_steal (&buffer);
        }
    }

  ferry_http_buffer_clear (&buffer);
  return *error == NULL;
}

FerryHttpDetour *
ferry_http_response_get_detour (FerryHttpResponse *self)
{
  return &self->detour;
}

FerryHttpTunnel *
ferry_http_response_get_tunnel (FerryHttpResponse *self)
{
  return self->tunnel;
}

void
ferry_http_response_set_tunnel (FerryHttpResponse *self,
                                FerryHttpTunnel *tunnel)
{
  self->tunnel = tunnel;
}

static FerryHttpStream *
ensure_stream (FerryHttpResponse *self)
{
  FerryHttpStream *stream = atomic_load (&self->stream);
  FerryHttpStream *made;

  if (stream != NULL)
    return stream;

  made = ferry_http_stream_new (ferry_http_pipe_new_filled (self->body), NULL, NULL);
  if (atomic_compare_exchange_strong (&self->stream, &stream, made))
    return made;

  g_object_unref (made);
  return stream;
}

/**
 * ferry_http_response_get_status:
 * @self: a response
 *
 * Gets the status, from any thread.
 *
 * Returns: a code such as 200
 * Since: 0.1
 */
guint
ferry_http_response_get_status (FerryHttpResponse *self)
{
  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), 0);

  return self->head.status;
}

/**
 * ferry_http_response_get_version:
 * @self: a response
 *
 * Gets the protocol that carried the reply, from any thread.
 *
 * Returns: (transfer none): `HTTP/1.0`, `HTTP/1.1` or `HTTP/2`
 * Since: 0.1
 */
const char *
ferry_http_response_get_version (FerryHttpResponse *self)
{
  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), NULL);

  return self->head.version;
}

/**
 * ferry_http_response_get_url:
 * @self: a response
 *
 * Gets the URL that answered, from any thread.
 *
 * Returns: (transfer none): the URL after all redirects
 * Since: 0.1
 */
const char *
ferry_http_response_get_url (FerryHttpResponse *self)
{
  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), NULL);

  return self->url;
}

/**
 * ferry_http_response_get_source:
 * @self: a response
 *
 * Tells, from any thread, whether the response came from the client's cache. After
 * redirects, that is said of the last reply.
 *
 * Returns: where it came from
 * Since: 0.2
 */
FerryHttpSource
ferry_http_response_get_source (FerryHttpResponse *self)
{
  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), FERRY_HTTP_SOURCE_SERVER);

  return self->head.source;
}

/**
 * ferry_http_response_get_header:
 * @self: a response
 * @name: a header's name, in any case
 *
 * Gets a header as the server sent it, from any thread. So `Content-Length` counts
 * the bytes before decompression. A value that is not UTF-8 is converted from ISO-8859-1.
 *
 * Returns: (transfer none) (nullable): the value of the first header called @name
 * Since: 0.1
 */
const char *
ferry_http_response_get_header (FerryHttpResponse *self,
                                const char *name)
{
  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), NULL);
  g_return_val_if_fail (name != NULL, NULL);

  return ferry_http_headers_get (&self->head.headers, name);
}

/**
 * ferry_http_response_get_raw_header:
 * @self: a response
 * @name: a header's name, in any case
 *
 * Gets a header's bytes, which need not be UTF-8, from any thread. Use it for a value
 * that goes back to the server, such as an `ETag` or a `Location`.
 *
 * Returns: (transfer none) (nullable) (array zero-terminated=1) (element-type guint8): the value
 *   of the first header called @name
 * Since: 0.2
 */
const char *
ferry_http_response_get_raw_header (FerryHttpResponse *self,
                                    const char *name)
{
  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), NULL);
  g_return_val_if_fail (name != NULL, NULL);

  return ferry_http_head_get_raw (&self->head, name);
}

/**
 * ferry_http_response_dup_header_values:
 * @self: a response
 * @name: a header's name, in any case
 *
 * Lists the values of a header that may be repeated, from any thread.
 *
 * Returns: (transfer full) (array zero-terminated=1): the values in order; perhaps none
 * Since: 0.1
 */
char **
ferry_http_response_dup_header_values (FerryHttpResponse *self,
                                       const char *name)
{
  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), NULL);
  g_return_val_if_fail (name != NULL, NULL);

  return ferry_http_headers_dup_values (&ferry_http_response_get_head (self)->headers, name);
}

/**
 * ferry_http_response_dup_header_names:
 * @self: a response
 *
 * Lists the headers, from any thread.
 *
 * Returns: (transfer full) (array zero-terminated=1): each name once, in lower case
 * Since: 0.1
 */
char **
ferry_http_response_dup_header_names (FerryHttpResponse *self)
{
  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), NULL);

  return ferry_http_headers_dup_names (&ferry_http_response_get_head (self)->headers);
}

/**
 * ferry_http_response_get_body:
 * @self: a response
 *
 * Gets the buffered body, from any thread. It is empty if it went to a file, and
 * decompressed unless [method@Ferry.HttpResponse.is_encoded] says otherwise.
 *
 * Returns: (transfer none) (nullable): the body, or `NULL` if it was opened
 * Since: 0.1
 */
GBytes *
ferry_http_response_get_body (FerryHttpResponse *self)
{
  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), NULL);

  return self->body;
}

/**
 * ferry_http_response_is_encoded:
 * @self: a response
 *
 * Tells whether the body, be it buffered, opened or downloaded, is still in all the codings
 * that `Content-Encoding` lists. Otherwise it is in none. Any thread may call it.
 *
 * Returns: whether Ferry has left the body encoded
 * Since: 0.2
 */
gboolean
ferry_http_response_is_encoded (FerryHttpResponse *self)
{
  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), FALSE);

  return self->is_encoded;
}

/**
 * ferry_http_response_dup_text:
 * @self: a response with a buffered body
 * @error: return location for a `G_CONVERT_ERROR`
 *
 * Converts the body from the charset that `Content-Type` declares, or else from UTF-8,
 * and drops a byte order mark. The charset's name means what it does to a browser, so
 * `iso-8859-1` is Windows-1252, and a byte order mark overrides it. Any thread may call it.
 *
 * Returns: (transfer full): the text in UTF-8, or `NULL` if the body is not text in that charset
 * Since: 0.1
 */
char *
ferry_http_response_dup_text (FerryHttpResponse *self,
                              GError **error)
{
  g_autofree char *charset = NULL;
  const char *data;
  char *text;
  gsize size;

  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), NULL);
  g_return_val_if_fail (self->body != NULL, NULL);

  charset = ferry_http_media_type_dup_parameter (ferry_http_response_get_header (self, "Content-Type"), "charset");
  data = g_bytes_get_data (self->body, &size);
  text = ferry_http_charset_convert (charset != NULL ? g_strstrip (charset) : NULL, data, size, error);
  if (text == NULL)
    /* Translators: %s is a charset, such as UTF-8. The reason follows. */
    g_prefix_error (error, self->is_encoded ? _ ("Cannot read the reply, which is still encoded, as %s text: ") : _ ("Cannot read the reply as %s text: "),
                    charset != NULL ? charset : "UTF-8");

  return text;
}

/**
 * ferry_http_response_get_stream:
 * @self: a response
 *
 * Gets the body as a stream, from any thread. Its blocking reads follow the rules of
 * [func@Ferry.block_on], so they belong in a job or a plain thread; its asynchronous ones
 * work on a main loop. A cancelled read consumes nothing. Closing it ends the transfer.
 *
 * Returns: (transfer none): the stream, which may outlive the response if it is referenced
 * Since: 0.1
 */
GInputStream *
ferry_http_response_get_stream (FerryHttpResponse *self)
{
  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), NULL);

  return G_INPUT_STREAM (ensure_stream (self));
}
