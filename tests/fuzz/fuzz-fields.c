/* SPDX-License-Identifier: MIT */

/* Any text, read as a cookie file, a Set-Cookie field, a Link field or a Content-Disposition field. */

#include "bridge/http/cookies/ferry-http-cookie-file-private.h"
#include "bridge/http/format/ferry-http-filename-private.h"
#include "bridge/http/format/ferry-http-link-private.h"
#include "tests/fuzz/fuzz.h"

#define NOW 1700000000

/* What is written is read back as the same cookies. */
static void
check_round_trip (FerryHttpCookieTable *table,
                  GString *rest)
{
  g_autoptr (GBytes) text = ferry_http_cookie_file_format (table, rest);
  g_autoptr (FerryHttpCookieTable) again = ferry_http_cookie_file_parse (text, NULL, NULL, NOW);
  g_autoptr (GPtrArray) cookies = ferry_http_cookie_table_list (table);

  for (guint i = 0; i < cookies->len; i++)
    {
      FerryHttpCookie *cookie = cookies->pdata[i];
      FerryHttpCookie *twin = ferry_http_cookie_table_find (again, cookie);

      g_assert_nonnull (twin);
      g_assert_cmpstr (twin->value, ==, cookie->value);
      g_assert_true (twin->expires == cookie->expires && twin->is_secure == cookie->is_secure);
    }
}

static void
check_set_cookie (const char *text)
{
  FerryHttpCookieTarget source = { (char *) "www.a.co.uk", (char *) "/b/c", TRUE };
  g_autoptr (FerryHttpCookie) cookie = ferry_http_cookie_parse (text, &source, NOW);
  g_autoptr (FerryHttpCookieTable) table = ferry_http_cookie_table_new ();
  g_autoptr (GString) rest = g_string_new (NULL);

  if (cookie == NULL || ferry_http_cookie_has_expired (cookie, NOW))
    return;

  g_assert_true (g_str_has_suffix (cookie->domain, ".a.co.uk"));
  ferry_http_cookie_table_insert (table, cookie);
  check_round_trip (table, rest);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data,
                        size_t size)
{
  g_autoptr (GBytes) bytes = g_bytes_new_static (data, size);
  g_autoptr (GString) rest = g_string_new (NULL);
  g_autoptr (FerryHttpCookieTable) table = ferry_http_cookie_file_parse (bytes, rest, NULL, NOW);
  g_autofree char *text = g_strndup (size > 0 ? (const char *) data : "", size);
  g_autofree char *link = ferry_http_link_find (text, "next");
  g_autofree char *name = ferry_http_filename_choose (text, text);

  check_round_trip (table, rest);
  check_set_cookie (text);
  g_assert_true (link == NULL || strstr (text, link) != NULL);

  check_text (name);
  g_assert_true (*name != '\0' && *name != '.' && *name != '-' && strlen (name) <= 255 && strpbrk (name, "/\\\n\033") == NULL);
  return 0;
}
