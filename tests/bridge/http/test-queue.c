/* SPDX-License-Identifier: MIT */

/* The order in which requests that wait under a client's limits go out. */

#include "tests/bridge/http/checks.h"

typedef struct
{
  Fixture *f;
  Script *script;
  FerryHttpClient *client;
  FerryFuture *blocker;
  GPtrArray *futures;
} Line;

/* The client's one permit is taken until the line is opened. */
static Line
line_up (Fixture *f)
{
  Line line = { f, script_new (), ferry_http_client_new (f->handle), NULL, g_ptr_array_new () };

  ferry_http_client_set_limits (line.client, 1, 1);
  line.blocker = ferry_http_open (f->handle, line.client, GET (nginx_url (NGINX_HTTP, "/slow?s=100")));
  wait_for_counter (line.client, FERRY_HTTP_COUNTER_IN_FLIGHT, 1);
  return line;
}

static FerryHttpRequest *
join (Line *line,
      const char *host,
      const char *name,
      int priority)
{
  FerryHttpRequest *one = ferry_http_request_new ("GET", lasting ("http://%s.example.test:%u/%s", host, script_get_port (line->script), name));

  if (priority != 0)
    ferry_http_request_set_priority (one, priority);
  g_ptr_array_add (line->futures, ferry_http_send (line->f->handle, line->client, one));
  return one;
}

/* Each path is one letter. */
static void
assert_order (Line *line,
              const char *expected)
{
  g_autoptr (GString) order = g_string_new (NULL);

  script_add (line->script, REPLY_OK, THEN_KEEP);
  ferry_future_cancel (line->blocker);
  assert_cancelled (line->blocker);
  for (guint i = 0; i < line->futures->len; i++)
    response_of (line->futures->pdata[i]);
  for (guint i = 0; i < script_get_requests (line->script)->count; i++)
    g_string_append_c (order, script_get_request (line->script, i)[strlen ("GET /")]);

  assert_string_equal (order->str, expected);
  g_ptr_array_unref (line->futures);
  g_object_unref (line->client);
  script_free (line->script);
}

static void
origins_take_turns (void **state)
{
  Line line = line_up (*state);

  for (const char *name = "abcxyz"; *name != '\0'; name++)
    g_object_unref (join (&line, *name < 'x' ? "one" : "two", lasting ("%c", *name), 0));

  assert_order (&line, "axbycz");
}

static void
a_redirect_keeps_its_place (void **state)
{
  Line line = line_up (*state);

  script_add (line.script, lasting ("HTTP/1.1 302 Found\r\nLocation: http://two.example.test:%u/r\r\nContent-Length: 0\r\n\r\n", script_get_port (line.script)), THEN_KEEP);
  for (const char *name = "abcd"; *name != '\0'; name++)
    g_object_unref (join (&line, "one", lasting ("%c", *name), 0));

  assert_order (&line, "arbcd");
}

static void
a_lower_priority_goes_first (void **state)
{
  Line line = line_up (*state);

  g_object_unref (join (&line, "one", "a", G_PRIORITY_LOW));
  g_object_unref (join (&line, "one", "b", 0));
  g_object_unref (join (&line, "two", "c", G_MININT));
  g_object_unref (join (&line, "one", "d", G_PRIORITY_HIGH));
  g_object_unref (join (&line, "two", "e", G_MAXINT));
  g_object_unref (join (&line, "one", "f", G_PRIORITY_HIGH));

  assert_order (&line, "cdfbae");
}

static void
a_priority_changes_while_it_waits (void **state)
{
  Line line = line_up (*state);
  g_autoptr (FerryHttpRequest) a = join (&line, "one", "a", 0);
  G_GNUC_UNUSED g_autoptr (FerryHttpRequest) b = join (&line, "one", "b", 0);
  g_autoptr (FerryHttpRequest) c = join (&line, "two", "c", 0);
  g_autoptr (FerryHttpRequest) d = join (&line, "one", "d", 0);

  wait_for_counter (line.client, FERRY_HTTP_COUNTER_QUEUED, 4);
  ferry_http_request_set_priority (a, 1);
  ferry_http_request_set_priority (d, -2);
  ferry_http_request_set_priority (c, -1);

  assert_order (&line, "dcba");
  ferry_http_request_set_priority (a, 5);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_BOTH (origins_take_turns),
    TEST_ON_BOTH (a_redirect_keeps_its_place),
    TEST_ON_BOTH (a_lower_priority_goes_first),
    TEST_ON_BOTH (a_priority_changes_while_it_waits),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
