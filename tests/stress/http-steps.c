/* SPDX-License-Identifier: MIT */

/* The steps that transfer. A body that comes at all is the right one. */

#include "tests/stress/steps.h"

/* Often one of its own, with a queue, which is released while the transfer goes on. */
static FerryHttpClient *
pick_client (Actor *self)
{
  FerryHttpClient *client = one_in (self->dice, 2) ? ferry_http_client_new (self->area->handle) : NULL;

  if (client != NULL)
    ferry_http_client_set_limits (client, 1, 1);

  return client;
}

static void
on_progress (gint64 sent,
             gint64 to_send,
             gint64 received,
             gint64 to_receive,
             gpointer token)
{
  Area *area = (Area *) ((Token *) token)->maker;

  g_assert_true (ledger_is_at_home ());
  g_assert_false (area_is_closed_at_home (area));
  area_check_running (area);
}

/* The body, the stream and the progress function each have a destroy notify. */
void
step_echo (Actor *self)
{
  const char *text = g_bytes_get_data (self->world->big_body, NULL);
  g_autoptr (GBytes) body = g_bytes_new_with_free_func (text + roll (self->dice, 100), 1 + roll (self->dice, 4000), token_free, token_new (text, 0));
  g_autoptr (GInputStream) stream = g_memory_input_stream_new_from_bytes (body);
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("POST", self->world->echo_url);
  FerryHttpClient *client = pick_client (self);
  Area *area = actor_pick_area (self);
  FerryFuture *futures[2];

  ferry_http_request_set_body (request, NULL, body);
  futures[0] = ferry_http_send (actor_pick_area (self)->handle, client, request);
  ferry_http_request_set_body_stream (request, NULL, stream, -1);
  g_object_set_data_full (G_OBJECT (stream), "token", token_new (stream, 0), token_free);
  if (one_in (self->dice, 2))
    ferry_http_request_set_progress_func (request, on_progress, token_new (area, 0), token_free);
  futures[1] = ferry_http_send (area->handle, client, request);
  g_clear_object (&client);
  g_clear_object (&request);
  g_clear_object (&stream);

  for (guint i = 0; i < G_N_ELEMENTS (futures); i++)
    {
      GError *error = NULL;
      g_autoptr (FerryHttpResponse) response = actor_wait (self, actor_wrap (self, futures[i]), &error);

      if (actor_accept (self, &error))
        g_assert_true (g_bytes_equal (ferry_http_response_get_body (response), body));
    }
}

void
step_read_big_body (Actor *self)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", self->world->big_url);
  g_autoptr (FerryHttpClient) client = pick_client (self);
  g_autoptr (FerryHttpResponse) response = NULL;
  gboolean reads_all = one_in (self->dice, 3);
  GError *error = NULL;
  gsize size, offset = 0;
  const char *expected = g_bytes_get_data (self->world->big_body, &size);

  response = actor_wait (self, actor_wrap (self, ferry_http_open (actor_pick_area (self)->handle, client, request)), &error);

  while (response != NULL && (reads_all || one_in (self->dice, 2)))
    {
      g_autoptr (GBytes) chunk = ferry_http_response_read (response, &error);

      actor_check_resumed (self, error);
      if (chunk == NULL)
        {
          g_assert_true (error != NULL || offset == size);
          break;
        }

      g_assert_cmpuint (g_bytes_get_size (chunk), <=, size - offset);
      g_assert_cmpint (memcmp (g_bytes_get_data (chunk, NULL), expected + offset, g_bytes_get_size (chunk)), ==, 0);
      offset += g_bytes_get_size (chunk);
    }

  actor_accept (self, &error);
}

/* The transfer holds the last reference to its body, and only its own time limit or another's act ends it. */
void
step_give_up_on_server (Actor *self)
{
  FerryHttpRequest *request = ferry_http_request_new ("POST", self->world->slow_url);
  GBytes *body = g_bytes_new_with_free_func ("x", 1, token_free, token_new (request, 0));
  GError *error = NULL;
  FerryFuture *future;

  ferry_http_request_set_body (request, NULL, body);
  ferry_http_request_set_timeout (request, FERRY_HTTP_TIMEOUT_TOTAL, 1 + roll (self->dice, 5));
  future = ferry_http_send (actor_pick_area (self)->handle, NULL, request);
  g_object_unref (request);
  g_bytes_unref (body);

  g_assert_null (actor_wait (self, actor_wrap (self, future), &error));
  g_assert_false (actor_accept (self, &error));
}
