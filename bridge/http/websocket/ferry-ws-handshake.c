/* SPDX-License-Identifier: MIT */

/* The fields of the opening handshake: RFC 6455, section 4.1, and RFC 7692, section 7.1. */

#include "bridge/http/websocket/ferry-ws-handshake-private.h"

#include "bridge/http/ferry-http-error.h"
#include "runtime/ferry-runtime-private.h"

#include <errno.h>
#include <unistd.h>

#define KEY_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
#define DEFLATE "permessage-deflate"
#define MIN_WINDOW_BITS 8
#define MAX_WINDOW_BITS 15

gboolean
ferry_ws_make_offer (FerryHttpHeaders *offer,
                     gboolean may_compress,
                     GError **error)
{
  g_autofree char *key = NULL;
  guint8 nonce[16];

  if (getentropy (nonce, sizeof nonce) != 0)
    {
      g_set_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES, _ ("Cannot get random bytes: %s"), g_strerror (errno));
      return FALSE;
    }

  key = g_base64_encode (nonce, sizeof nonce);
  ferry_http_headers_set (offer, "Upgrade", "websocket");
  ferry_http_headers_set (offer, "Connection", "Upgrade");
  ferry_http_headers_set (offer, "Sec-WebSocket-Version", "13");
  ferry_http_headers_set (offer, "Sec-WebSocket-Key", key);
  ferry_http_headers_set (offer, "Sec-WebSocket-Extensions", may_compress ? DEFLATE "; client_max_window_bits" : NULL);
  return TRUE;
}

/* The items of all the fields called @name, which are lists with commas. */
static GPtrArray *
list_items (const FerryHttpHeaders *headers,
            const char *name)
{
  GPtrArray *items = g_ptr_array_new_with_free_func (g_free);

  for (FerryHttpField field = { 0 }; ferry_http_headers_next (headers, &field);)
    {
      g_auto (GStrv) parts = g_ascii_strcasecmp (field.name, name) == 0 ? g_strsplit (field.value, ",", -1) : NULL;

      for (char **part = parts; part != NULL && *part != NULL; part++)
        if (*g_strstrip (*part) != '\0')
          g_ptr_array_add (items, g_strdup (*part));
    }

  return items;
}

static gboolean
has_item (const FerryHttpHeaders *headers,
          const char *name,
          const char *item,
          int (*compare) (const char *, const char *))
{
  g_autoptr (GPtrArray) items = list_items (headers, name);

  for (guint i = 0; i < items->len; i++)
    if (compare (items->pdata[i], item) == 0)
      return TRUE;

  return FALSE;
}

static gboolean
answers_key (const char *accept,
             const char *key)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA1);
  g_autofree char *expected = NULL;
  guint8 digest[20];
  gsize size = sizeof digest;

  if (key == NULL)
    return FALSE;

  g_checksum_update (checksum, (const guint8 *) key, -1);
  g_checksum_update (checksum, (const guint8 *) KEY_SUFFIX, -1);
  g_checksum_get_digest (checksum, digest, &size);
  expected = g_base64_encode (digest, size);
  return g_strcmp0 (accept, expected) == 0;
}

/* Returns 0 if @value, which may be quoted, is no size of a window. */
static guint
parse_window_bits (char *value)
{
  gsize length = value != NULL ? strlen (g_strstrip (value)) : 0;
  guint64 bits = 0;

  if (length > 2 && value[0] == '"' && value[length - 1] == '"')
    {
      value[length - 1] = '\0';
      value++;
    }

  return length > 0 && g_ascii_string_to_unsigned (value, 10, MIN_WINDOW_BITS, MAX_WINDOW_BITS, &bits, NULL) ? bits : 0;
}

/* The server's own terms need only be valid: an inflater with the largest window serves for any. */
static gboolean
parse_terms (char **parameters,
             FerryWsDeflateTerms *terms)
{
  for (char **at = parameters; *at != NULL; at++)
    {
      char *value = *at;
      const char *name = g_strstrip (strsep (&value, "="));
      gboolean is_flag = value == NULL;
      guint bits = parse_window_bits (value);

      for (char **earlier = parameters; earlier < at; earlier++)
        if (g_str_equal (*earlier, name))
          return FALSE;

      if (g_str_equal (name, "client_no_context_takeover") && is_flag)
        terms->is_forgetful = TRUE;
      else if (g_str_equal (name, "client_max_window_bits") && bits != 0)
        terms->window_bits = bits;
      else if (!(g_str_equal (name, "server_no_context_takeover") && is_flag) &&
               !(g_str_equal (name, "server_max_window_bits") && bits != 0))
        return FALSE;
    }

  return TRUE;
}

static const char *
find_extension_fault (const FerryHttpHeaders *offer,
                      const FerryHttpHeaders *answer,
                      FerryWsDeflateTerms *terms)
{
  g_autoptr (GPtrArray) extensions = list_items (answer, "Sec-WebSocket-Extensions");
  g_auto (GStrv) parts = NULL;

  *terms = (FerryWsDeflateTerms){ .is_on = extensions->len > 0, .window_bits = MAX_WINDOW_BITS };
  if (!terms->is_on)
    return NULL;

  parts = g_strsplit (extensions->pdata[0], ";", -1);
  if (extensions->len > 1 || ferry_http_headers_get (offer, "Sec-WebSocket-Extensions") == NULL ||
      !g_str_equal (g_strstrip (parts[0]), DEFLATE))
    return _ ("the server chose an extension that was not offered");

  return parse_terms (parts + 1, terms) ? NULL : _ ("the server set terms for compression that are not valid");
}

static const char *
find_fault (const FerryHttpHeaders *offer,
            const FerryHttpHeaders *answer,
            FerryWsDeflateTerms *terms)
{
  const char *upgrade = ferry_http_headers_get (answer, "Upgrade");
  const char *protocol = ferry_http_headers_get (answer, "Sec-WebSocket-Protocol");
  g_autoptr (GPtrArray) protocols = list_items (answer, "Sec-WebSocket-Protocol");

  if (upgrade == NULL || g_ascii_strcasecmp (upgrade, "websocket") != 0 || !has_item (answer, "Connection", "upgrade", g_ascii_strcasecmp))
    return _ ("the server did not upgrade to a WebSocket");
  if (!answers_key (ferry_http_headers_get (answer, "Sec-WebSocket-Accept"), ferry_http_headers_get (offer, "Sec-WebSocket-Key")))
    return _ ("the server sent the wrong Sec-WebSocket-Accept");
  if (protocols->len > 1 || (protocols->len == 1 && !has_item (offer, "Sec-WebSocket-Protocol", protocol, strcmp)))
    return _ ("the server chose a subprotocol that was not offered");

  return find_extension_fault (offer, answer, terms);
}

gboolean
ferry_ws_check_answer (const FerryHttpHeaders *offer,
                       const FerryHttpHeaders *answer,
                       FerryWsDeflateTerms *terms,
                       GError **error)
{
  const char *fault = find_fault (offer, answer, terms);

  if (fault != NULL)
    g_set_error_literal (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROTOCOL, fault);

  return fault == NULL;
}
