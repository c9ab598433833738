/* SPDX-License-Identifier: MIT */

/* Section numbers are those of RFC 9111. */

#include "bridge/http/cache/ferry-http-cache-policy-private.h"

/* A guess at a lifetime is a tenth of the time since the last change, and at most this. */
#define MAX_HEURISTIC_LIFETIME G_TIME_SPAN_DAY

/* Section 3.1 */
static const char *const connection_fields[] = {
  "Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authentication-Info", "Proxy-Authorization",
  "Proxy-Connection", "TE", "Trailer", "Transfer-Encoding", "Upgrade", NULL
};

/* Section 3.2: these describe the stored bytes, which a 304 does not change. */
static const char *const body_fields[] = {
  "Content-Digest", "Content-Encoding", "Content-Length", "Content-MD5", "Content-Range", "ETag", NULL
};

static gboolean
is_among (const char *name,
          const char *const *names)
{
  while (*names != NULL && g_ascii_strcasecmp (*names, name) != 0)
    names++;

  return *names != NULL;
}

static const char *
get_field (const FerryHttpStoredHead *self,
           const char *name)
{
  return ferry_http_headers_get (&self->headers, name);
}

static const FerryHttpHeaders *
get_raw_headers (const FerryHttpHead *head)
{
  return head->raw.text != NULL ? &head->raw : &head->headers;
}

void
ferry_http_stored_head_init (FerryHttpStoredHead *self,
                             const FerryHttpHead *head,
                             gint64 request_time,
                             gint64 response_time)
{
  g_auto (GStrv) named = ferry_http_split_list (&head->headers, "Connection");

  *self = (FerryHttpStoredHead){ head->status, head->version, { NULL }, request_time, response_time };
  for (FerryHttpField field = { 0 }; ferry_http_headers_next (get_raw_headers (head), &field);)
    if (!is_among (field.name, connection_fields) &&
        (!is_among (field.name, (const char *const *) named) || is_among (field.name, body_fields)))
      ferry_http_headers_add (&self->headers, field.name, field.value);

  if (get_field (self, "Date") == NULL)
    {
      g_autofree char *date = ferry_http_format_date (response_time);

      ferry_http_headers_add (&self->headers, "Date", date);
    }
}

void
ferry_http_stored_head_clear (FerryHttpStoredHead *self)
{
  ferry_http_headers_clear (&self->headers);
}

/* All but the blank line at the end. */
static GString *
format_head (const FerryHttpStoredHead *self,
             guint status,
             const char *const *omitted)
{
  GString *text = g_string_sized_new (1000);

  g_string_printf (text, "%s %u\r\n", self->version, status);
  for (FerryHttpField field = { 0 }; ferry_http_headers_next (&self->headers, &field);)
    if (!is_among (field.name, omitted))
      g_string_append (g_string_append (g_string_append (g_string_append (text, field.name), ": "), field.value), "\r\n");

  return text;
}

static gboolean
parse_head (FerryHttpHead *head,
            const char *text,
            gsize size)
{
  for (const char *end = text + size, *newline; (newline = memchr (text, '\n', end - text)) != NULL; text = newline + 1)
    if (!ferry_http_head_parse_line (head, text, newline + 1 - text, NULL))
      return FALSE;

  return head->complete;
}

GString *
ferry_http_stored_head_to_text (const FerryHttpStoredHead *self)
{
  return g_string_append (format_head (self, self->status, (const char *const[]){ NULL }), "\r\n");
}

gboolean
ferry_http_stored_head_parse (FerryHttpStoredHead *self,
                              const char *text,
                              gsize size)
{
  FerryHttpHead head = { 0 };
  gboolean ok = parse_head (&head, text, size);

  self->status = head.status;
  self->version = head.version;
  self->headers = ferry_http_headers_copy (get_raw_headers (&head));
  ferry_http_head_clear (&head);
  return ok;
}

gboolean
ferry_http_stored_head_present (const FerryHttpStoredHead *self,
                                GTimeSpan age,
                                gboolean is_partial,
                                guint64 start,
                                guint64 end,
                                guint64 size,
                                FerryHttpHead *head)
{
  const char *const replaced[] = { "Age", "Content-Length", is_partial ? "Content-Range" : NULL, "Content-Digest", "Content-MD5", NULL };
  g_autoptr (GString) text = format_head (self, is_partial ? 206 : self->status, replaced);

  g_string_append_printf (text, "Age: %" G_GINT64_FORMAT "\r\n", age / G_TIME_SPAN_SECOND);
  if (self->status != 204)
    g_string_append_printf (text, "Content-Length: %" G_GUINT64_FORMAT "\r\n", end - start);
  if (is_partial)
    g_string_append_printf (text, "Content-Range: bytes %" G_GUINT64_FORMAT "-%" G_GUINT64_FORMAT "/%" G_GUINT64_FORMAT "\r\n",
                            start, end - 1, size);
  g_string_append (text, "\r\n");

  return parse_head (head, text->str, text->len);
}

/* RFC 9110, section 15.1 */
static gboolean
is_heuristically_cacheable (guint status)
{
  return status == 200 || status == 203 || status == 204 || status == 300 || status == 301 || status == 308 ||
         status == 404 || status == 405 || status == 410 || status == 414 || status == 501;
}

/* Whether RFC 9110 defines @status. */
static gboolean
is_understood (guint status)
{
  return (status >= 200 && status <= 206) || (status >= 300 && status <= 308 && status != 306) ||
         (status >= 400 && status <= 417) || status == 421 || status == 422 || status == 426 || (status >= 500 && status <= 505);
}

/* Those that answer a request's conditions or range, and those that RFC 6585 forbids a cache to store. */
static gboolean
is_never_stored (guint status)
{
  return status < 200 || status == 206 || status == 304 || status == 412 || status == 416 ||
         status == 428 || status == 429 || status == 431 || status == 511;
}

/* Section 3 */
gboolean
ferry_http_stored_head_is_storable (const FerryHttpStoredHead *self)
{
  FerryHttpCacheControl control = ferry_http_parse_cache_control (&self->headers);
  g_auto (GStrv) vary = ferry_http_split_list (&self->headers, "Vary");

  if (is_never_stored (self->status) || (control.must_understand ? !is_understood (self->status) : control.no_store))
    return FALSE;

  /* No request matches "*", and events that are replayed would be taken for news. */
  if (is_among ("*", (const char *const *) vary) || ferry_http_media_type_is (get_field (self, "Content-Type"), "text/event-stream"))
    return FALSE;

  return control.is_cacheable || control.max_age != FERRY_HTTP_ABSENT || get_field (self, "Expires") != NULL ||
         is_heuristically_cacheable (self->status);
}

/* Sections 4.2.1 and 4.2.2 */
static GTimeSpan
get_lifetime (const FerryHttpStoredHead *self,
              const FerryHttpCacheControl *control,
              gint64 date)
{
  const char *expires = get_field (self, "Expires");
  gint64 modified;

  if (control->max_age != FERRY_HTTP_ABSENT)
    return control->max_age;
  if (expires != NULL)
    return CLAMP (ferry_http_parse_date (expires) - date, 0, FERRY_HTTP_MAX_DELTA);

  modified = ferry_http_parse_date (get_field (self, "Last-Modified"));
  return modified != FERRY_HTTP_ABSENT ? CLAMP ((date - modified) / 10, 0, MAX_HEURISTIC_LIFETIME) : 0;
}

/* Section 4.2.3 */
static GTimeSpan
get_age (const FerryHttpStoredHead *self,
         gint64 date,
         gint64 now)
{
  GTimeSpan stated = ferry_http_parse_age (&self->headers);
  GTimeSpan corrected = MAX (stated, 0) + MAX (self->response_time - self->request_time, 0);

  /* A date has whole seconds. */
  GTimeSpan apparent = self->response_time - self->response_time % G_TIME_SPAN_SECOND - date;

  /* Once the clock has been put back, nobody knows the age. */
  if (now < self->response_time)
    return FERRY_HTTP_MAX_DELTA;

  return MIN (MAX (apparent, corrected) + now - self->response_time, FERRY_HTTP_MAX_DELTA);
}

FerryHttpVerdict
ferry_http_stored_head_judge (const FerryHttpStoredHead *self,
                              const FerryHttpCacheControl *request,
                              gint64 now)
{
  FerryHttpCacheControl control = ferry_http_parse_cache_control (&self->headers);
  gint64 stated_date = ferry_http_parse_date (get_field (self, "Date"));
  gint64 date = stated_date != FERRY_HTTP_ABSENT ? stated_date : self->response_time;
  GTimeSpan age = get_age (self, date, now);
  GTimeSpan staleness = age - get_lifetime (self, &control, date);
  FerryHttpVerdict verdict = { .age = age, .is_fresh = staleness < 0 };
  gboolean is_wanted = !request->no_cache && (request->max_age == FERRY_HTTP_ABSENT || age < request->max_age) &&
                       (request->min_fresh == FERRY_HTTP_ABSENT || -staleness >= request->min_fresh);

  /* Section 4.2.4 */
  if (control.no_cache || (control.must_revalidate && !verdict.is_fresh))
    return verdict;

  /* A request that insists on a newer reply gets this one only by its own stale-if-error. */
  verdict.serves = is_wanted && (verdict.is_fresh || staleness <= request->max_stale);
  verdict.serves_on_error = verdict.serves || (is_wanted && staleness <= control.stale_if_error) ||
                            (request->stale_if_error != FERRY_HTTP_ABSENT && staleness <= request->stale_if_error);
  return verdict;
}

/* Section 4.3.1 */
gboolean
ferry_http_stored_head_add_conditions (const FerryHttpStoredHead *self,
                                       FerryHttpHeaders *request)
{
  static const char *const pairs[][2] = { { "ETag", "If-None-Match" }, { "Last-Modified", "If-Modified-Since" } };
  gboolean has_added = FALSE;

  for (guint i = 0; i < G_N_ELEMENTS (pairs); i++)
    {
      const char *value = get_field (self, pairs[i][0]);

      if (value != NULL && *value != '\0' && ferry_http_check_field (pairs[i][1], value, NULL))
        {
          ferry_http_headers_add (request, pairs[i][1], value);
          has_added = TRUE;
        }
    }

  return has_added;
}

static const char *
get_opaque_tag (const FerryHttpStoredHead *self)
{
  const char *tag = get_field (self, "ETag");

  return tag != NULL && g_str_has_prefix (tag, "W/") ? tag + 2 : tag;
}

/* Section 4.3.4. Tags are compared weakly, since nginx weakens that of a reply that it compresses, but not that of its 304. */
gboolean
ferry_http_stored_head_differs (const FerryHttpStoredHead *self,
                                const FerryHttpStoredHead *reply)
{
  const char *modified = get_field (self, "Last-Modified");
  const char *new_modified = get_field (reply, "Last-Modified");

  if (get_opaque_tag (self) != NULL && get_opaque_tag (reply) != NULL)
    return !g_str_equal (get_opaque_tag (self), get_opaque_tag (reply));

  return modified != NULL && new_modified != NULL && ferry_http_parse_date (modified) != ferry_http_parse_date (new_modified);
}

/* Section 3.2 */
void
ferry_http_stored_head_freshen (FerryHttpStoredHead *self,
                                const FerryHttpStoredHead *reply)
{
  g_autoptr (GHashTable) renewed = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  FerryHttpHeaders merged = { NULL };

  /* The old age was that of the old reply. */
  g_hash_table_add (renewed, g_strdup ("age"));
  for (FerryHttpField field = { 0 }; ferry_http_headers_next (&reply->headers, &field);)
    if (!is_among (field.name, body_fields))
      {
        g_hash_table_add (renewed, g_ascii_strdown (field.name, -1));
        ferry_http_headers_add (&merged, field.name, field.value);
      }

  for (FerryHttpField field = { 0 }; ferry_http_headers_next (&self->headers, &field);)
    {
      g_autofree char *name = g_ascii_strdown (field.name, -1);

      if (!g_hash_table_contains (renewed, name))
        ferry_http_headers_add (&merged, field.name, field.value);
    }

  ferry_http_headers_clear (&self->headers);
  self->headers = merged;
  self->request_time = reply->request_time;
  self->response_time = reply->response_time;
}
