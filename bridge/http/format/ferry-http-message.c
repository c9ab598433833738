/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-message-private.h"

#include "bridge/http/ferry-http-error.h"

#define MAX_REDIRECTS 10
#define USER_AGENT "Ferry/" FERRY_HTTP_PRODUCT_VERSION

/* They hold no secret, and the answer would be another without them. */
static const char *const public_headers[] = { "Accept", "Accept-Encoding", "Accept-Language", "Range", "User-Agent", NULL };
static const char *const body_headers[] = { "Content-Encoding", "Content-Language", "Content-Type", NULL };
static const char *const framing_headers[] = { "Content-Length", "Transfer-Encoding", NULL };

/* What most requests send, so that they need not build a list. */
static struct curl_slist plain_list[] = {
  { (char *) "User-Agent: " USER_AGENT, &plain_list[1] },
  { (char *) "Accept-Encoding: gzip", NULL },
};

static gboolean
refuse (GError **error,
        const char *message)
{
  g_set_error_literal (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_REQUEST, message);
  return FALSE;
}

static gboolean
init_body (FerryHttpMessage *self,
           const FerryHttpBody *body,
           GError **error)
{
  g_autofree char *content_type = NULL;
  FerryHttpPiece *first;

  if (ferry_http_message_has_method (self, "HEAD"))
    return refuse (error, "A HEAD request cannot have a body");

  self->pieces = ferry_http_body_encode (body, &content_type, error);
  if (self->pieces == NULL)
    return FALSE;

  first = &g_array_index (self->pieces, FerryHttpPiece, 0);
  self->bytes = self->pieces->len == 1 ? first->bytes : NULL;
  self->has_stream = first->stream != NULL;

  /* No type but its own names a multipart body's boundary. */
  if (content_type != NULL && (body->is_multipart || ferry_http_headers_get (&self->headers, "Content-Type") == NULL))
    ferry_http_headers_set (&self->headers, "Content-Type", content_type);

  return TRUE;
}

gboolean
ferry_http_message_init (FerryHttpMessage *self,
                         const FerryHttpSpec *spec,
                         GError **error)
{
  if (!g_str_equal (spec->method, "GET"))
    {
      if (!ferry_http_is_token (spec->method, strlen (spec->method)))
        return refuse (error, "The method must be one word, with no line break");
      self->method = g_strdup (spec->method);
    }

  self->headers = ferry_http_headers_copy (&spec->headers);

  return ferry_http_url_init (&self->url, spec->url, error) &&
         (spec->body.parts == NULL || init_body (self, &spec->body, error));
}

static void
clear_body (FerryHttpMessage *self)
{
  g_clear_pointer (&self->pieces, g_array_unref);
  self->bytes = NULL;
  self->has_stream = FALSE;
}

void
ferry_http_message_clear (FerryHttpMessage *self)
{
  g_clear_pointer (&self->method, g_free);
  ferry_http_url_clear (&self->url);
  ferry_http_headers_clear (&self->headers);
  clear_body (self);
}

gboolean
ferry_http_message_has_method (const FerryHttpMessage *self,
                               const char *method)
{
  return g_str_equal (self->method != NULL ? self->method : "GET", method);
}

gboolean
ferry_http_message_is_safe (const FerryHttpMessage *self)
{
  static const char *const safe_methods[] = { "HEAD", "OPTIONS", "TRACE", NULL };

  return self->method == NULL || g_strv_contains (safe_methods, self->method);
}

gboolean
ferry_http_message_follow (FerryHttpMessage *self,
                           guint status,
                           const char *location,
                           GError **error)
{
  gboolean becomes_get = status == 303 ? !ferry_http_message_has_method (self, "HEAD")
                                       : status < 303 && ferry_http_message_has_method (self, "POST");
  const char *objection = NULL;
  FerryHttpUrl target;

  if (!ferry_http_url_init_relative (&target, &self->url, location))
    objection = "it does not lead to a valid http or https URL";
  else if (self->url.is_secure && !target.is_secure)
    objection = "it leads from https to http";
  else if (self->n_redirects == MAX_REDIRECTS)
    objection = "there have been " G_STRINGIFY (MAX_REDIRECTS) " already";
  else if (self->has_stream && !becomes_get)
    objection = "the body is a stream, and cannot be sent again";

  if (objection != NULL)
    {
      g_set_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_REDIRECT,
                   "A redirect from %s was not followed: %s", self->url.origin, objection);
      ferry_http_url_clear (&target);
      return FALSE;
    }

  if (becomes_get)
    {
      g_clear_pointer (&self->method, g_free);
      clear_body (self);
      self->lost_body = TRUE;
    }

  self->n_redirects++;
  self->left_origin |= !g_str_equal (target.origin, self->url.origin);
  self->left_jar |= ferry_http_url_is_neighbour (&self->url, &target);
  ferry_http_url_clear (&self->url);
  self->url = target;
  return TRUE;
}

static gboolean
is_among (const char *name,
          const char *const *names)
{
  while (*names != NULL && g_ascii_strcasecmp (*names, name) != 0)
    names++;

  return *names != NULL;
}

static gboolean
may_send (const FerryHttpMessage *self,
          const char *name)
{
  if (is_among (name, body_headers))
    return !self->lost_body;

  return self->left_origin ? is_among (name, public_headers) : !is_among (name, framing_headers);
}

/* Takes @line. Returns the new end of the list. */
static struct curl_slist **
append_line (struct curl_slist **end,
             char *line)
{
  *end = g_new0 (struct curl_slist, 1);
  (*end)->data = line;
  return &(*end)->next;
}

struct curl_slist *
ferry_http_message_list_headers (const FerryHttpMessage *self,
                                 const FerryHttpHeaders *defaults)
{
  FerryHttpHeaders all = { NULL };
  struct curl_slist *list = NULL;
  struct curl_slist **end = &list;

  if (self->method == NULL && self->pieces == NULL && self->headers.text == NULL && defaults->text == NULL)
    return plain_list;

  for (FerryHttpField field = { 0 }; ferry_http_headers_next (defaults, &field);)
    if (may_send (self, field.name) && ferry_http_headers_get (&self->headers, field.name) == NULL)
      ferry_http_headers_add (&all, field.name, field.value);
  for (FerryHttpField field = { 0 }; ferry_http_headers_next (&self->headers, &field);)
    if (may_send (self, field.name))
      ferry_http_headers_add (&all, field.name, field.value);

  if (ferry_http_headers_get (&all, "User-Agent") == NULL)
    ferry_http_headers_add (&all, "User-Agent", USER_AGENT);
  /* A range of compressed bytes could not be decoded. */
  if (ferry_http_headers_get (&all, "Accept-Encoding") == NULL && ferry_http_headers_get (&all, "Range") == NULL)
    ferry_http_headers_add (&all, "Accept-Encoding", "gzip");

  /* To libcurl, "Name;" is an empty header, and "Name:" keeps it from adding one of its own. */
  for (FerryHttpField field = { 0 }; ferry_http_headers_next (&all, &field);)
    end = append_line (end, field.value[strspn (field.value, " \t")] == '\0'
                                ? g_strconcat (field.name, ";", NULL)
                                : g_strconcat (field.name, ": ", field.value, NULL));
  if (ferry_http_headers_get (&all, "Content-Type") == NULL)
    end = append_line (end, g_strdup ("Content-Type:"));
  if (ferry_http_headers_get (&all, "Expect") == NULL)
    append_line (end, g_strdup ("Expect:"));

  ferry_http_headers_clear (&all);
  return list;
}

void
ferry_http_header_list_free (struct curl_slist *list)
{
  while (list != NULL && list != plain_list)
    {
      g_autofree struct curl_slist *line = list;

      list = line->next;
      g_free (line->data);
    }
}
