/* SPDX-License-Identifier: MIT */

#include "tests/support/harness.h"

#include "bridge/http/client/ferry-http-proxy-private.h"
#include "bridge/http/engine/ferry-http-url-parser-private.h"
#include "bridge/http/format/ferry-http-event-parser-private.h"
#include "bridge/http/format/ferry-http-head-private.h"

/* Each event as "[name|data|id|retry]", and "!" for an error. */
static char *
parse_events (const char *text,
              gsize size,
              gsize piece_size,
              gsize limit)
{
  g_autoptr (FerryHttpEventParser) parser = ferry_http_event_parser_new (limit);
  g_autoptr (GError) error = NULL;
  GString *result = g_string_new (NULL);

  for (const char *end = text + size; text < end && error == NULL;)
    {
      gsize left = MIN (piece_size, (gsize) (end - text));
      g_autoptr (FerryHttpEvent) event = ferry_http_event_parser_feed (parser, &text, &left, &error);

      if (event != NULL)
        g_string_append_printf (result, "[%s|%s|%s|%" G_GINT64_FORMAT "]", ferry_http_event_get_name (event),
                                ferry_http_event_get_data (event), ferry_http_event_get_id (event),
                                ferry_http_event_get_retry (event));
    }

  return g_string_free (g_string_append (result, error != NULL ? "!" : ""), FALSE);
}

#define CASE(text, events)          \
  {                                 \
    text, sizeof (text) - 1, events \
  }

static void
test_events (void **state)
{
  static const struct
  {
    const char *text;
    gsize size;
    const char *events;
  } cases[] = {
    CASE ("data: a\ndata:b\ndata:  c\n\n", "[message|a\nb\n c||-1]"),
    CASE ("data: a\r\n\r\ndata: b\r\rdata: c\n\r\n", "[message|a||-1][message|b||-1][message|c||-1]"),
    CASE ("\xef\xbb\xbf"
          "data: a\n\n\xef\xbb\xbf"
          "data: b\n\n",
          "[message|a||-1]"),
    CASE (": comment\nData: x\nother\n\n", ""),
    CASE ("data\n\ndata\ndata\n\ndata: unfinished\n", "[message|||-1][message|\n||-1]"),
    CASE ("event: lost\n\ndata: a\n\nevent: e\ndata: b\n\ndata: c\n\n", "[message|a||-1][e|b||-1][message|c||-1]"),
    CASE ("id: 1\ndata: a\n\nid: 2\0\ndata: b\n\nid\ndata: c\n\n", "[message|a|1|-1][message|b|1|-1][message|c||-1]"),
    CASE ("retry: 50\n\nretry: 6x\nretry: -1\nretry\ndata: a\n\n", "[message|a||50]"),
    CASE ("data: \xff:\xc3\xa9\n\n", "[message|\xef\xbf\xbd:\xc3\xa9||-1]"),
    CASE ("data: 0123456789abcdef\n\n", "[message|0123456789abcdef||-1]"),
    CASE ("data: 0123456789abcdefg\n\n", "!"),
    CASE ("data: 01234567\ndata: 01234567\n\n", "!"),
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    for (gsize piece_size = 1; piece_size <= cases[i].size; piece_size++)
      {
        g_autofree char *events = parse_events (cases[i].text, cases[i].size, piece_size, 16);

        assert_string_equal (events, cases[i].events);
      }
}

static GString *
new_jumble (GRand *random,
            const char *const *words,
            int n_words)
{
  GString *text = g_string_new (NULL);

  for (int left = g_rand_int_range (random, 0, 30); left > 0; left--)
    {
      const char *word = words[g_rand_int_range (random, 0, n_words)];

      g_string_append_len (text, word, (gssize) MAX (strlen (word), 1));
    }

  return text;
}

static void
test_events_do_not_depend_on_the_pieces (void **state)
{
  static const char *const words[] = { "data", "data:", "id:", "event:", "retry:", ":", " ", "7", "\n", "\n", "\r", "", "\xc3", "\xa9" };
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (int i = 0; i < 5000; i++)
    {
      g_autoptr (GString) text = new_jumble (random, words, G_N_ELEMENTS (words));
      g_autofree char *whole = parse_events (text->str, text->len, text->len, 20);
      g_autofree char *pieces = parse_events (text->str, text->len, 1 + i % 4, 20);

      assert_string_equal (pieces, whole);
      assert_true (g_utf8_validate (whole, -1, NULL));
    }
}

static void
feed_line (FerryHttpHead *head,
           const char *line)
{
  assert_true (ferry_http_head_parse_line (head, line, strlen (line), NULL));
}

static void
test_head (void **state)
{
  FerryHttpHead head = { 0 };
  const char *lines[] = {
    "HTTP/1.1 100 Continue\r\n", "Early: x\r\n", "\r\n", "HTTP/2 204 \r\n", "Folded: a \r\n",
    "\t b\r\n", "no field\r\n", "Empty:\r\n", "\r\n", "Trailer: x\r\n"
  };

  for (gsize i = 0; i < G_N_ELEMENTS (lines); i++)
    feed_line (&head, lines[i]);

  assert_true (head.complete);
  assert_int_equal (head.status, 204);
  assert_string_equal (head.version, "HTTP/2");
  assert_string_equal (ferry_http_headers_get (&head.headers, "folded"), "a b");
  assert_string_equal (ferry_http_headers_get (&head.headers, "empty"), "");
  assert_null (ferry_http_headers_get (&head.headers, "Early"));
  assert_null (ferry_http_headers_get (&head.headers, "Trailer"));
  ferry_http_head_clear (&head);
}

static void
test_any_head_gives_valid_fields (void **state)
{
  static const char *const words[] = { "a", "a:", ":", " ", "\t", "", "\xff", ";", "charset=", "\"", "\\" };
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (int i = 0; i < 2000; i++)
    {
      FerryHttpHead head = { 0 };

      feed_line (&head, "HTTP/1.1 200 OK\r\n");
      for (int n_lines = 0; n_lines < 4; n_lines++)
        {
          g_autoptr (GString) line = new_jumble (random, words, G_N_ELEMENTS (words));

          assert_true (ferry_http_head_parse_line (&head, line->str, line->len, NULL));
        }

      for (FerryHttpField field = { 0 }; ferry_http_headers_next (&head.headers, &field);)
        {
          assert_true (ferry_http_is_token (field.name, strlen (field.name)));
          assert_true (g_utf8_validate (field.value, -1, NULL));
          g_free (ferry_http_media_type_dup_parameter (field.value, "charset"));
        }
      ferry_http_head_clear (&head);
    }
}

static void
test_no_proxy (void **state)
{
  static const struct
  {
    const char *no_proxy;
    const char *url;
    gboolean is_direct;
  } cases[] = {
    { "*", "https://a.test/", TRUE },
    { "a.test", "https://www.a.test/", TRUE },
    { "192.0.2.1/24", "http://192.0.2.77/", TRUE },
    { "192.0.2.1/26", "http://192.0.2.77/", FALSE },
    { "2001:db8::1/33", "http://[2001:db8:7fff::]/", TRUE },
    { "[2001:db8::1]:80", "http://[2001:db8::1]/", TRUE },
    { "a.test.", "http://a.test/", TRUE },
    { "b.test a.test", "http://A.test./", TRUE },
    { "*.a.test:81", "http://www.a.test:81/", TRUE },
    { "a.test:81", "http://a.test/", FALSE },
    { "a.test", "http://data.test/", FALSE },
    { "2.77,/,:,[,.", "http://192.0.2.77/", FALSE },
  };
  FerryHttpSettings *settings = ferry_http_settings_new ();

  /* This only chooses, and connects to nothing. */
  g_setenv ("http_proxy", "http://proxy.test", TRUE);
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_auto (GStrv) route = NULL;
      FerryHttpRouter *router;
      FerryHttpUrl url;

      g_setenv ("no_proxy", cases[i].no_proxy, TRUE);
      router = ferry_http_router_new ();
      assert_true (ferry_http_url_init (&url, cases[i].url, NULL));
      assert_true (ferry_http_router_find (router, settings, &url, &route));
      assert_int_equal (route == NULL, cases[i].is_direct);
      ferry_http_url_clear (&url);
      ferry_http_router_free (router);
    }

  ferry_http_settings_unref (settings);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (test_events),
    TEST (test_events_do_not_depend_on_the_pieces),
    TEST (test_head),
    TEST (test_no_proxy),
    TEST (test_any_head_gives_valid_fields),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
