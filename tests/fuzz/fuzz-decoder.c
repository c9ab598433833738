/* SPDX-License-Identifier: MIT */

/* A compressed body stays within its limit, and is the same however it is cut into pieces. */

#include "bridge/http/body/ferry-http-buffer-private.h"
#include "tests/fuzz/fuzz.h"

#define LIMIT 40000

/* Returns NULL for a body that is refused. */
static GBytes *
decode (const char *coding,
        const uint8_t *data,
        gsize size,
        gsize piece_size)
{
  FerryHttpHeaders headers = { NULL };
  FerryHttpBuffer buffer = { .limit = LIMIT };
  g_autoptr (GError) error = NULL;
  gboolean decoded = TRUE, stays_encoded;
  FerryHttpDecoder *decoder;
  GBytes *body;

  ferry_http_headers_add (&headers, "Content-Encoding", coding);
  decoder = ferry_http_decoder_new (&headers, FERRY_HTTP_CODINGS_ALL, &stays_encoded);
  ferry_http_headers_clear (&headers);

  for (gsize at = 0; at < size && decoded; at += piece_size)
    {
      const guint8 *piece = data + at;
      gsize left = MIN (piece_size, size - at);

      while (decoded && (left > 0 || ferry_http_decoder_has_output (decoder)))
        decoded = ferry_http_buffer_decode_step (&buffer, decoder, &piece, &left, &error);
    }

  decoded = decoded && ferry_http_decoder_finish (decoder, &error);
  check_outcome (decoded, error);
  g_assert_cmpuint (buffer.size, <=, LIMIT);

  body = decoded ? ferry_http_buffer_steal (&buffer) : NULL;
  ferry_http_buffer_clear (&buffer);
  ferry_http_decoder_free (decoder);
  return body;
}

int
LLVMFuzzerTestOneInput (const uint8_t *data,
                        size_t size)
{
  const char *coding = size > 0 && data[0] == 0x1f ? "gzip" : "deflate";
  g_autoptr (GBytes) whole = decode (coding, data, size, size);
  g_autoptr (GBytes) in_pieces = decode (coding, data, size, 1 + size % 7);

  g_assert_true ((whole == NULL) == (in_pieces == NULL));
  g_assert_true (whole == NULL || g_bytes_equal (whole, in_pieces));
  return 0;
}
