/* SPDX-License-Identifier: MIT */

/* soup-cookies FILE URL SET-COOKIE: prints what libsoup would send to URL, and then has it store one more. */

#include <libsoup/soup.h>

int
main (int argc,
      char **argv)
{
  g_autoptr (SoupCookieJar) jar = soup_cookie_jar_text_new (argv[1], FALSE);
  g_autoptr (GUri) url = g_uri_parse (argv[2], SOUP_HTTP_URI_FLAGS, NULL);
  g_autofree char *cookies = soup_cookie_jar_get_cookies (jar, url, TRUE);

  g_print ("%s", cookies != NULL ? cookies : "");
  soup_cookie_jar_set_cookie (jar, url, argv[3]);
  return 0;
}
