/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-url-private.h"

gboolean
ferry_http_url_is_neighbour (const FerryHttpUrl *self,
                             const FerryHttpUrl *target)
{
  const char *host = strchr (self->origin, '/'), *target_host = strchr (target->origin, '/');
  const char *port = strrchr (host, ':'), *target_port = strrchr (target_host, ':');
  gboolean is_upgrade = target->is_secure && g_str_equal (port, ":80") && g_str_equal (target_port, ":443");

  return strncmp (host, target_host, port + 1 - host) == 0 && !g_str_equal (port, target_port) && !is_upgrade;
}

void
ferry_http_url_clear (FerryHttpUrl *self)
{
  g_clear_pointer (&self->escaped, g_free);
  g_clear_pointer (&self->text, g_free);
  g_clear_pointer (&self->origin, g_free);
}

void
ferry_http_append_pair (GString *text,
                        const char *name,
                        const char *value)
{
  if (text->len > 0)
    g_string_append_c (text, '&');

  g_string_append_uri_escaped (text, name, NULL, FALSE);
  g_string_append_c (text, '=');
  g_string_append_uri_escaped (text, value, NULL, FALSE);
}
