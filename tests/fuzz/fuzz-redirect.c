/* SPDX-License-Identifier: MIT */

/* Any Location leads to an http or https URL whose origin holds no password, or is refused. */

#include "bridge/http/engine/ferry-http-url-parser-private.h"
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput (const uint8_t *data,
                        size_t size)
{
  g_autofree char *location = g_strndup (size > 0 ? (const char *) data : "", size);
  FerryHttpUrl base, target;

  g_assert_true (ferry_http_url_init (&base, "https://user:secret@example.test/a/b?c", NULL));

  if (ferry_http_url_init_relative (&target, &base, location))
    {
      g_assert_true (g_str_has_prefix (target.origin, target.is_secure ? "https://" : "http://"));
      g_assert_null (strpbrk (target.text, " \t\r\n"));
      g_assert_null (strpbrk (target.origin, "@\r\n\033"));
      check_text (target.origin);
      ferry_http_url_clear (&target);
    }

  ferry_http_url_clear (&base);
  return 0;
}
