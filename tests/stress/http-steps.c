/* SPDX-License-Identifier: MIT */

/* The steps that transfer. A body that comes at all is the right one. */

#include "tests/stress/actor.h"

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
echo (Actor *self)
{
  g_autoptr (GBytes) body = g_bytes_new_from_bytes (self->world->big_body, roll (self->dice, 100), 1 + roll (self->dice, 4000));
  g_autoptr (GInputStream) stream = g_memory_input_stream_new_from_bytes (body);
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("POST", self->world->echo_url);
  FerryHttpClient *client = pick_client (self);
  FerryFuture *futures[2];

  ferry_http_request_set_body (request, NULL, body);
  futures[0] = ferry_http_send (actor_pick_area (self)->handle, client, request);
  ferry_http_request_set_body_stream (request, NULL, stream, -1);
  futures[1] = ferry_http_send (actor_pick_area (self)->handle, client, request);
  g_clear_object (&client);

  for (guint i = 0; i < G_N_ELEMENTS (futures); i++)
    {
      GError *error = NULL;
      g_autoptr (FerryHttpResponse) response = ferry_await (actor_wrap (self, futures[i]), &error);

      if (actor_accept (self, &error))
        g_assert_true (g_bytes_equal (ferry_http_response_get_body (response), body));
    }
}

static void
read_big_body (Actor *self)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", self->world->big_url);
  g_autoptr (FerryHttpClient) client = pick_client (self);
  g_autoptr (FerryHttpResponse) response = NULL;
  gboolean reads_all = one_in (self->dice, 3);
  GError *error = NULL;
  gsize size, offset = 0;
  const char *expected = g_bytes_get_data (self->world->big_body, &size);

  response = ferry_await (actor_wrap (self, ferry_http_open (actor_pick_area (self)->handle, client, request)), &error);

  while (response != NULL && (reads_all || one_in (self->dice, 2)))
    {
      g_autoptr (GBytes) chunk = ferry_http_response_read (response, &error);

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

void
step_transfer (Actor *self)
{
  if (one_in (self->dice, 3))
    read_big_body (self);
  else
    echo (self);
}
