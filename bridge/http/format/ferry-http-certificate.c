/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-certificate-private.h"

#define BEGIN "-----BEGIN CERTIFICATE-----"
#define END "-----END CERTIFICATE-----"
#define LINE_LENGTH 64

char *
ferry_http_certificate_normalize (const char *pem)
{
  const char *begin = strstr (pem, BEGIN);
  const char *end = begin != NULL ? strstr (begin + strlen (BEGIN), END) : NULL;
  GString *text;
  gsize count = 0;

  if (end == NULL)
    return NULL;

  text = g_string_new (BEGIN);
  for (const char *at = begin + strlen (BEGIN); at < end; at++)
    {
      if (g_ascii_isspace (*at))
        continue;
      if (count++ % LINE_LENGTH == 0)
        g_string_append_c (text, '\n');
      g_string_append_c (text, *at);
    }

  return g_string_free (g_string_append (text, "\n" END "\n"), count == 0);
}
