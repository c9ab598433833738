/* SPDX-License-Identifier: MIT */

/* Signing in, in the shape of OAuth. The tokens guard nothing: an access token only says when it
 * ends, so that the server keeps no state and a sign-in outlasts a restart. */

#include "examples/demo-server/demo-server.h"

#include <string.h>

#define PASSWORD "ahoy"
#define REFRESH_TOKEN "season-ticket"
#define ACCESS_PREFIX "good-until-"

static void
refuse (Exchange *exchange,
        const char *reason)
{
  exchange_log (exchange, "refused", "");
  exchange_add_header (exchange, "WWW-Authenticate: Bearer");
  exchange_reply (exchange, 401, PLAIN_TEXT, reason);
}

static gboolean
form_has (Exchange *exchange,
          const char *name,
          const char *value)
{
  g_autoptr (GHashTable) form = g_uri_parse_params (exchange->body, -1, "&", G_URI_PARAMS_WWW_FORM, NULL);

  return form != NULL && g_strcmp0 (g_hash_table_lookup (form, name), value) == 0;
}

static char *
new_access_token (Exchange *exchange)
{
  gint64 end = g_get_real_time () / G_USEC_PER_SEC + exchange_get_number (exchange, "lifetime", 60);

  return g_strdup_printf (ACCESS_PREFIX "%" G_GINT64_FORMAT, end);
}

void
serve_sign_in (Exchange *exchange,
               const char *rest)
{
  g_autofree char *token = new_access_token (exchange);
  g_autofree char *form = g_strconcat ("refresh_token=" REFRESH_TOKEN "&access_token=", token, NULL);

  if (form_has (exchange, "password", PASSWORD))
    exchange_reply (exchange, 200, "application/x-www-form-urlencoded", form);
  else
    refuse (exchange, "The password is wrong.\n");
}

void
serve_token (Exchange *exchange,
             const char *rest)
{
  g_autofree char *token = new_access_token (exchange);

  if (form_has (exchange, "refresh_token", REFRESH_TOKEN))
    exchange_reply (exchange, 200, PLAIN_TEXT, token);
  else
    refuse (exchange, "The refresh token is not known.\n");
}

gboolean
tokens_admit (Exchange *exchange)
{
  static const char prefix[] = "Bearer " ACCESS_PREFIX;
  const char *header = exchange_get_header (exchange, "authorization");

  if (g_str_has_prefix (header, prefix) &&
      g_ascii_strtoll (header + strlen (prefix), NULL, 10) > g_get_real_time () / G_USEC_PER_SEC)
    return TRUE;

  refuse (exchange, "The access token is missing or has expired.\n");
  return FALSE;
}
