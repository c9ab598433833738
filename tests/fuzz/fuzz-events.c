/* SPDX-License-Identifier: MIT */

/* Server-sent events are text within the limit, however the stream is cut into pieces. */

#include "bridge/http/format/ferry-http-event-parser-private.h"
#include "tests/fuzz/fuzz.h"

#define MAX_EVENT_SIZE 100

/* A repaired byte takes three. */
#define MAX_TEXT_SIZE (3 * MAX_EVENT_SIZE)

static void
transcribe_event (FerryHttpEvent *event,
                  GString *transcript)
{
  const char *name = ferry_http_event_get_name (event);
  const char *id = ferry_http_event_get_id (event);
  const char *data = ferry_http_event_get_data (event);

  g_assert_true (*name != '\0' && strpbrk (name, "\r\n") == NULL && strpbrk (id, "\r\n") == NULL);
  g_assert_null (strchr (data, '\r'));
  g_assert_cmpuint (strlen (data), <=, MAX_TEXT_SIZE);
  g_assert_cmpint (ferry_http_event_get_retry (event), >=, -1);
  g_string_append_printf (transcript, "%s\r%s\r%s\r%" G_GINT64_FORMAT "\r", name, id, data, ferry_http_event_get_retry (event));
}

static char *
transcribe (const char *text,
            gsize size,
            gsize piece_size)
{
  g_autoptr (FerryHttpEventParser) parser = ferry_http_event_parser_new (MAX_EVENT_SIZE);
  GString *transcript = g_string_new (NULL);
  g_autoptr (GError) error = NULL;
  const char *end = text + size;

  while (text < end && error == NULL)
    {
      gsize left = MIN (piece_size, (gsize) (end - text));
      g_autoptr (FerryHttpEvent) event = ferry_http_event_parser_feed (parser, &text, &left, &error);

      g_assert_true (event == NULL || error == NULL);
      if (event != NULL)
        transcribe_event (event, transcript);
    }

  if (error != NULL)
    g_string_append (transcript, error->message);

  return g_string_free (transcript, FALSE);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data,
                        size_t size)
{
  g_autofree char *whole = transcribe ((const char *) data, size, size);
  g_autofree char *bytewise = transcribe ((const char *) data, size, 1);
  g_autofree char *in_pieces = transcribe ((const char *) data, size, 2 + size % 13);

  check_text (whole);
  g_assert_cmpstr (whole, ==, bytewise);
  g_assert_cmpstr (whole, ==, in_pieces);
  return 0;
}
