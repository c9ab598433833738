/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-message-private.h"

#include "bridge/http/engine/ferry-http-url-parser-private.h"
#include "bridge/http/ferry-http-error.h"
#include "bridge/http/format/ferry-http-decoder-private.h"

#define MAX_REDIRECTS 10

#define new_refusal(...) g_error_new (FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_REDIRECT, __VA_ARGS__)
#define USER_AGENT "Ferry/" FERRY_HTTP_PRODUCT_VERSION

/* These headers follow a redirect anywhere: they hold no secret, and they choose the answer. */
static const char *const public_headers[] = { "Accept", "Accept-Encoding", "Accept-Language", "If-Range", "Last-Event-ID", "Range", "User-Agent", NULL };

/* These go wherever their request does, which would otherwise do what it was told not to. */
static const char *const condition_headers[] = { "If-Match", "If-Modified-Since", "If-None-Match", "If-Unmodified-Since", NULL };
static const char *const body_headers[] = { "Content-Encoding", "Content-Language", "Content-Range", "Content-Type", NULL };
static const char *const upgrade_headers[] = { "Connection", "Origin", "Sec-WebSocket-Extensions", "Sec-WebSocket-Key",
                                               "Sec-WebSocket-Protocol", "Sec-WebSocket-Version", "Upgrade", NULL };
static const char *const framing_headers[] = { "Content-Length", "Transfer-Encoding", NULL };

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

  if (g_str_equal (self->method, "HEAD"))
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
                         FerryHttpSettings *settings,
                         GError **error)
{
  self->method = g_strdup (spec->method);
  self->headers = ferry_http_headers_copy (&spec->headers);
  self->settings = settings;
  self->options = spec->options;
  self->options.account = g_strdup (spec->options.account);
  for (int i = 0; i < FERRY_HTTP_N_TIMEOUTS; i++)
    if (self->options.timeouts[i] == FERRY_HTTP_TIMEOUT_UNSET)
      self->options.timeouts[i] = settings->timeouts[i];

  if (!ferry_http_is_token (spec->method, strlen (spec->method)))
    return refuse (error, "The method must be one word, with no line break");
  if (self->mode == FERRY_HTTP_MODE_UPGRADE && (!g_str_equal (spec->method, "GET") || spec->body.parts != NULL))
    return refuse (error, "A WebSocket's handshake must be a GET with no body");

  return ferry_http_url_init (&self->url, spec->url, error) &&
         (spec->body.parts == NULL || init_body (self, &spec->body, error));
}

static void
clear_body (FerryHttpMessage *self)
{
  /* Bytes and streams may have a user's destroy notify or finalizer. */
  if (self->pieces != NULL)
    ferry_hand_off (self->scope, (GDestroyNotify) g_array_unref, g_steal_pointer (&self->pieces));
  self->bytes = NULL;
  self->has_stream = FALSE;
}

void
ferry_http_message_clear (FerryHttpMessage *self)
{
  g_clear_pointer (&self->method, g_free);
  g_clear_pointer (&self->options.account, g_free);
  ferry_http_url_clear (&self->url);
  ferry_http_headers_clear (&self->headers);
  g_clear_pointer (&self->settings, ferry_http_settings_unref);
  clear_body (self);
}

gboolean
ferry_http_method_is_safe (const char *method)
{
  static const char *const safe_methods[] = { "GET", "HEAD", "OPTIONS", "TRACE", NULL };

  return g_strv_contains (safe_methods, method);
}

gboolean
ferry_http_message_is_repeatable (const FerryHttpMessage *self)
{
  return self->options.repeatable || ferry_http_method_is_safe (self->method);
}

gboolean
ferry_http_message_is_redirected (const FerryHttpMessage *self,
                                  const FerryHttpHead *head)
{
  return ((head->status >= 301 && head->status <= 303) || head->status == 307 || head->status == 308) &&
         self->options.follow_redirects && ferry_http_headers_get (&head->headers, "Location") != NULL;
}

gboolean
ferry_http_message_follow (FerryHttpMessage *self,
                           const FerryHttpHead *head,
                           GError **error)
{
  gboolean becomes_get = head->status == 303 ? !g_str_equal (self->method, "HEAD")
                                             : head->status < 303 && g_str_equal (self->method, "POST");
  const char *location = ferry_http_head_get_raw (head, "Location");
  g_autofree char *http_location = self->mode == FERRY_HTTP_MODE_UPGRADE ? ferry_http_url_from_web_socket (location) : NULL;
  const char *origin = self->url.origin;
  GError *refusal = NULL;
  FerryHttpUrl target;

  if (!ferry_http_url_init_relative (&target, &self->url, http_location != NULL ? http_location : location))
    refusal = new_refusal (_ ("A redirect from %s was not followed: it does not lead to a valid http or https URL"), origin);
  else if (self->url.is_secure && !target.is_secure)
    refusal = new_refusal (_ ("A redirect from %s was not followed: it leads from https to http"), origin);
  else if (self->n_redirects == MAX_REDIRECTS)
    /* Translators: %d is a number of redirects. */
    refusal = new_refusal (ferry_ngettext ("A redirect from %s was not followed: there has been %d already",
                                           "A redirect from %s was not followed: there have been %d already", MAX_REDIRECTS),
                           origin, MAX_REDIRECTS);
  else if (self->has_stream && !becomes_get)
    refusal = new_refusal (_ ("A redirect from %s was not followed: the body is a stream, and cannot be sent again"), origin);

  if (refusal != NULL)
    {
      g_propagate_error (error, refusal);
      ferry_http_url_clear (&target);
      return FALSE;
    }

  if (becomes_get)
    {
      g_free (self->method);
      self->method = g_strdup ("GET");
      clear_body (self);
      self->lost_body = TRUE;
    }

  self->n_redirects++;
  self->left_origin |= !g_str_equal (target.origin, self->url.origin);
  if (self->left_origin)
    g_clear_pointer (&self->options.account, g_free);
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
  if (self->n_redirects > 0 && self->options.signs_url && g_ascii_strcasecmp (name, "Authorization") == 0)
    return FALSE;
  if (self->mode == FERRY_HTTP_MODE_UPGRADE && is_among (name, upgrade_headers))
    return TRUE;
  if (is_among (name, body_headers))
    return !self->lost_body;
  if (self->left_origin && is_among (name, condition_headers))
    return !self->lost_body;

  return self->left_origin ? is_among (name, public_headers) : !is_among (name, framing_headers);
}

const char *
ferry_http_message_get_header (const FerryHttpMessage *self,
                               const char *name)
{
  const char *value = ferry_http_headers_get (&self->headers, name);

  if (value == NULL)
    value = ferry_http_headers_get (&self->settings->headers, name);

  return value != NULL && may_send (self, name) ? value : NULL;
}

FerryHttpJar *
ferry_http_message_get_jar (const FerryHttpMessage *self)
{
  return self->settings->keep_cookies && !self->left_jar ? self->settings->jar : NULL;
}

static void
cookie_target_clear (FerryHttpCookieTarget *target)
{
  g_free (target->host);
  g_free (target->path);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (FerryHttpCookieTarget, cookie_target_clear)

/* Cookies go by what the server sees: the Host field, and a path with no dot segments. */
static FerryHttpCookieTarget
make_cookie_target (const FerryHttpMessage *self)
{
  const char *field = ferry_http_message_get_header (self, "Host");
  const char *host = field != NULL ? field + strspn (field, " \t") : strstr (self->url.origin, "://") + 3;
  FerryHttpUrl normal = { NULL };
  gboolean has_dots = strstr (self->url.escaped, "/.") != NULL && ferry_http_url_init_relative (&normal, &self->url, "");
  FerryHttpCookieTarget target = {
    .host = *host == '[' ? g_ascii_strdown (host + 1, (gssize) strcspn (host + 1, "]")) : g_ascii_strdown (host, (gssize) strcspn (host, ": \t")),
    .path = ferry_http_url_dup_path (has_dots ? &normal : &self->url),
    .is_secure = self->url.is_secure || self->url.is_loopback,
  };

  ferry_http_url_clear (&normal);
  return target;
}

gboolean
ferry_http_message_receive_cookies (const FerryHttpMessage *self,
                                    const FerryHttpHead *head)
{
  FerryHttpJar *jar = ferry_http_message_get_jar (self);
  g_auto (FerryHttpCookieTarget) source = { NULL };

  if (jar == NULL || ferry_http_headers_get (&head->headers, "Set-Cookie") == NULL)
    return FALSE;

  source = make_cookie_target (self);
  return ferry_http_jar_receive (jar, ferry_http_head_get_raw_headers (head), &source);
}

static void
add_cookies (const FerryHttpMessage *self,
             FerryHttpHeaders *all)
{
  g_auto (FerryHttpCookieTarget) target = make_cookie_target (self);
  g_autofree char *cookies = ferry_http_jar_dup_field (self->settings->jar, &target);

  if (cookies != NULL)
    ferry_http_headers_add (all, "Cookie", cookies);
}

/* A request may have only one Cookie line (RFC 6265, section 5.4). */
static void
add_field (FerryHttpHeaders *all,
           const FerryHttpField *field)
{
  const char *cookies = g_ascii_strcasecmp (field->name, "Cookie") == 0 ? ferry_http_headers_get (all, "Cookie") : NULL;
  g_autofree char *joined = cookies != NULL ? g_strconcat (cookies, "; ", field->value, NULL) : NULL;

  if (joined != NULL)
    ferry_http_headers_set (all, field->name, joined);
  else
    ferry_http_headers_add (all, field->name, field->value);
}

FerryHttpHeaders
ferry_http_message_list_headers (const FerryHttpMessage *self)
{
  gboolean may_resume = self->options.resume && self->mode == FERRY_HTTP_MODE_DOWNLOAD;
  FerryHttpHeaders all = { NULL };

  if (ferry_http_message_get_jar (self) != NULL)
    add_cookies (self, &all);
  for (FerryHttpField field = { 0 }; ferry_http_headers_next (&self->settings->headers, &field);)
    if (may_send (self, field.name) && ferry_http_headers_get (&self->headers, field.name) == NULL)
      add_field (&all, &field);
  for (FerryHttpField field = { 0 }; ferry_http_headers_next (&self->headers, &field);)
    if (may_send (self, field.name))
      add_field (&all, &field);

  if (ferry_http_headers_get (&all, "User-Agent") == NULL)
    ferry_http_headers_add (&all, "User-Agent", USER_AGENT);
  /* A range of compressed bytes could not be decoded. */
  if (ferry_http_headers_get (&all, "Accept-Encoding") == NULL && (may_resume || ferry_http_headers_get (&all, "Range") == NULL))
    ferry_http_headers_add (&all, "Accept-Encoding", may_resume ? "identity" : ferry_http_get_accepted_codings (self->url.is_secure));

  return all;
}
