/* SPDX-License-Identifier: MIT */

/* What a response's fields mean. */

#include "bridge/http/client/ferry-http-response-private.h"

#include "bridge/http/engine/ferry-http-url-parser-private.h"
#include "bridge/http/format/ferry-http-error-private.h"
#include "bridge/http/format/ferry-http-filename-private.h"
#include "bridge/http/format/ferry-http-link-private.h"

/**
 * ferry_http_response_dup_link:
 * @self: a response
 * @relation: such as `next`, in any case
 *
 * Finds a link in the `Link` headers, from any thread. It may lead to any server, so
 * check its origin before you send credentials there.
 *
 * Returns: (transfer full) (nullable): the whole URL of the first link that has
 *   @relation, or `NULL` if there is none or it is not an http or https URL
 * Since: 0.2
 */
char *
ferry_http_response_dup_link (FerryHttpResponse *self,
                              const char *relation)
{
  FerryHttpUrl base = { NULL }, target = { NULL };
  g_autofree char *reference = NULL;
  const FerryHttpHeaders *headers;
  char *url = NULL;

  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), NULL);
  g_return_val_if_fail (relation != NULL, NULL);

  headers = ferry_http_head_get_raw_headers (ferry_http_response_get_head (self));
  for (FerryHttpField field = { 0 }; reference == NULL && ferry_http_headers_next (headers, &field);)
    if (g_ascii_strcasecmp (field.name, "Link") == 0)
      reference = ferry_http_link_find (field.value, relation);

  if (reference != NULL && ferry_http_url_init (&base, ferry_http_response_get_url (self), NULL) &&
      ferry_http_url_init_relative (&target, &base, reference))
    url = g_steal_pointer (&target.text);

  ferry_http_url_clear (&base);
  ferry_http_url_clear (&target);
  return url;
}

/**
 * ferry_http_response_dup_filename:
 * @self: a response
 *
 * Suggests a name to save the body under, from any thread: that in `Content-Disposition`, or
 * else the end of the URL's path, or else `download`. The name has no folder, no control
 * character and at most 255 bytes, and starts with no dot or dash. A file may have it already.
 *
 * Returns: (transfer full): the name, in UTF-8
 * Since: 0.2
 */
char *
ferry_http_response_dup_filename (FerryHttpResponse *self)
{
  g_autofree char *path = NULL;
  FerryHttpUrl url;

  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), NULL);

  path = ferry_http_url_init (&url, ferry_http_response_get_url (self), NULL) ? ferry_http_url_dup_path (&url) : g_strdup ("/");
  ferry_http_url_clear (&url);
  return ferry_http_filename_choose (ferry_http_response_get_header (self, "Content-Disposition"), path);
}

/**
 * ferry_http_response_check_status:
 * @self: a response
 * @error: return location for an error
 *
 * Makes the check that [method@Ferry.HttpRequest.set_check_status] turns off. So a language that loses
 * the response of an error can have both. Any thread may call it.
 *
 * Returns: `FALSE`, with `FERRY_HTTP_ERROR_STATUS`, if the status is 400 or more
 * Since: 0.2
 */
gboolean
ferry_http_response_check_status (FerryHttpResponse *self,
                                  GError **error)
{
  FerryHttpUrl url;
  gboolean has_origin;

  g_return_val_if_fail (FERRY_IS_HTTP_RESPONSE (self), FALSE);

  if (ferry_http_response_get_status (self) < 400)
    return TRUE;

  has_origin = ferry_http_url_init (&url, ferry_http_response_get_url (self), NULL);
  g_propagate_error (error, ferry_http_error_new_status (g_object_ref (self), ferry_http_response_get_status (self), has_origin ? url.origin : NULL));
  ferry_http_url_clear (&url);

  return FALSE;
}
