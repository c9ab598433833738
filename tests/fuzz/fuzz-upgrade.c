/* SPDX-License-Identifier: MIT */

/* The reply to a WebSocket's handshake has the same head and body however it is cut into pieces, and gives only usable terms. */

#include "bridge/http/format/ferry-http-wire-private.h"
#include "bridge/http/websocket/ferry-ws-handshake-private.h"
#include "tests/fuzz/fuzz.h"

static void
check_answer (const FerryHttpHead *head)
{
  FerryHttpHeaders offer = { NULL };
  g_autoptr (GError) error = NULL;
  FerryWsDeflateTerms terms;
  gboolean is_valid;

  ferry_http_headers_add (&offer, "Sec-WebSocket-Key", "dGhlIHNhbXBsZSBub25jZQ==");
  ferry_http_headers_add (&offer, "Sec-WebSocket-Protocol", "chat, mail");
  ferry_http_headers_add (&offer, "Sec-WebSocket-Extensions", "permessage-deflate; client_max_window_bits");
  is_valid = ferry_ws_check_answer (&offer, &head->headers, &terms, &error);
  check_outcome (is_valid, error);
  g_assert_true (!is_valid || (terms.window_bits >= 8 && terms.window_bits <= 15));
  ferry_http_headers_clear (&offer);
}

static GString *
transcribe (const guint8 *data,
            gsize size,
            gsize piece_size)
{
  GString *transcript = g_string_new (NULL);
  FerryHttpWire wire = { 0 };
  FerryHttpHead head = { 0 };
  g_autoptr (GError) error = NULL;

  for (gsize at = 0, n_taken; at < size && error == NULL && wire.state != FERRY_HTTP_WIRE_DONE; at += n_taken)
    {
      gsize n_body = ferry_http_wire_count_body (&wire, n_taken = MIN (piece_size, size - at));

      if (n_body == 0)
        {
          ferry_http_wire_parse (&wire, &head, data + at, &n_taken, &error);
          continue;
        }

      g_assert_true (head.complete);
      g_string_append_len (transcript, (const char *) data + at, (gssize) n_body);
      ferry_http_wire_skip_body (&wire, n_taken = n_body);
    }

  if (head.complete)
    check_answer (&head);
  g_string_append_printf (transcript, "%u %u %s", head.status, wire.state, error != NULL ? error->message : "");
  ferry_http_wire_clear (&wire);
  ferry_http_head_clear (&head);
  return transcript;
}

int
LLVMFuzzerTestOneInput (const uint8_t *data,
                        size_t size)
{
  g_autoptr (GString) whole = transcribe (data, size, size);
  g_autoptr (GString) in_pieces = transcribe (data, size, 1 + size % 13);

  g_assert_true (g_string_equal (whole, in_pieces));
  return 0;
}
