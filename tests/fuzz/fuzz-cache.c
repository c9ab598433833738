/* SPDX-License-Identifier: MIT */

/* Any head can be judged, and comes back from its stored form unchanged. It serves as the request too. */

#include "bridge/http/cache/ferry-http-cache-policy-private.h"
#include "tests/fuzz/fuzz.h"

#define NOW ((gint64) 1800000000 * G_TIME_SPAN_SECOND)

static void
check_head (FerryHttpStoredHead *head)
{
  FerryHttpCacheControl control = ferry_http_parse_cache_control (&head->headers);
  FerryHttpVerdict verdict = ferry_http_stored_head_judge (head, &control, NOW);
  const char *range = ferry_http_headers_get (&head->headers, "Range");
  g_autoptr (GString) text = ferry_http_stored_head_to_text (head);
  FerryHttpStoredHead again = { 0 };
  guint64 start, end;

  g_assert_true (verdict.age >= 0 && verdict.age <= FERRY_HTTP_MAX_DELTA);
  g_assert_true (!verdict.serves || (verdict.serves_on_error && !control.no_cache));
  g_assert_true (!ferry_http_stored_head_is_storable (head) || !control.no_store || control.must_understand);
  g_assert_true (range == NULL || !ferry_http_parse_range (range, 1000, &start, &end) || (start < end && end <= 1000));

  if (ferry_http_stored_head_parse (&again, text->str, text->len))
    {
      g_autoptr (GString) text_again = ferry_http_stored_head_to_text (&again);

      g_assert_cmpstr (text_again->str, ==, text->str);
      g_assert_false (ferry_http_stored_head_differs (head, &again));
      ferry_http_stored_head_freshen (head, &again);
    }

  ferry_http_stored_head_clear (&again);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data,
                        size_t size)
{
  FerryHttpStoredHead head = { .request_time = NOW, .response_time = NOW };

  if (size > 0 && ferry_http_stored_head_parse (&head, (const char *) data, size))
    check_head (&head);

  ferry_http_stored_head_clear (&head);
  return 0;
}
