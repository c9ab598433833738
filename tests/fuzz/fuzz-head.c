/* SPDX-License-Identifier: MIT */

/* Any head of a reply gives a status and fields that are names and text, or an error. */

#include "bridge/http/format/ferry-http-head-private.h"
#include "tests/fuzz/fuzz.h"

static void
check_fields (FerryHttpHeaders *headers)
{
  FerryHttpField field = { 0 };

  while (ferry_http_headers_next (headers, &field))
    {
      g_autofree char *charset = ferry_http_media_type_dup_parameter (field.value, "charset");

      g_assert_true (ferry_http_is_token (field.name, strlen (field.name)));
      g_assert_nonnull (ferry_http_headers_get (headers, field.name));
      g_assert_null (strchr (field.value, '\n'));
      check_text (field.value);

      g_assert_true (charset == NULL || *charset != '\0');
      if (ferry_http_media_type_is (field.value, "text/html"))
        g_assert_cmpint (g_ascii_strncasecmp (field.value, "text/html", strlen ("text/html")), ==, 0);
    }

  g_assert_cmpuint (field.offset, ==, headers->text != NULL ? headers->text->len : 0);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data,
                        size_t size)
{
  g_autoptr (GError) error = NULL;
  FerryHttpHead head = { 0 };

  while (size > 0 && error == NULL)
    {
      const uint8_t *line_feed = memchr (data, '\n', size);
      gsize length = line_feed != NULL ? (gsize) (line_feed - data) + 1 : size;

      /* A copy, so that reading past the line is caught. */
      g_autofree char *line = g_memdup2 (data, length);
      gboolean parsed = ferry_http_head_parse_line (&head, line, length, &error);

      check_outcome (parsed, error);
      data += length;
      size -= length;
    }

  g_assert_true (!head.complete || (head.status >= 200 && head.status <= 999 && head.version != NULL));
  check_fields (&head.headers);
  ferry_http_head_clear (&head);
  return 0;
}
