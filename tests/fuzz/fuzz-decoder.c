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
  FerryHttpDecoder *decoder = ferry_http_decoder_new (coding);
  FerryHttpBuffer buffer = { .limit = LIMIT };
  g_autoptr (GError) error = NULL;
  gboolean decoded = TRUE;
  GBytes *body;

  for (gsize at = 0; at < size && decoded; at += piece_size)
    decoded = ferry_http_buffer_append (&buffer, decoder, data + at, MIN (piece_size, size - at), &error);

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
