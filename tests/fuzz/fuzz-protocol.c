/* SPDX-License-Identifier: MIT */

/* Whatever a plugin's process sends, each call of the app's ends, with a sound value or a message that can be shown.
 * The input is frames, each after a byte with its size. The app has made three calls, and offers one hook. */

#include <sys/socket.h>
#include <unistd.h>

#include "plugins/instance/ferry-instance-private.h"
#include "plugins/wire/ferry-peer-private.h"
#include "tests/fuzz/fuzz.h"

#define MAX_FRAMES 64

typedef struct
{
  FerryRunnable open;
  FerryPeer *peer;
  int sockets[2];
} Run;

static FerryEndpoint *endpoint;
static Run *run;

static FerryPeer *
choose_peer (const char *hook,
             gpointer data,
             GError **error)
{
  FerryPeer *peer = g_atomic_pointer_get (&run->peer);

  if (peer == NULL)
    g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_CLOSED, "It has gone");

  return peer != NULL ? ferry_peer_ref (peer) : NULL;
}

static FerryFuture *
forward (const FerryForwardedCall *call,
         gpointer data)
{
  return ferry_peer_new_call (call, "", choose_peer, NULL);
}

static void
check_value (GVariant *value)
{
  g_assert_true (g_variant_is_normal_form (value));
}

static GVariant *
echo (FerryCall *call,
      GVariant *args,
      gpointer data,
      GError **error)
{
  check_value (args);
  if (!ferry_sender_try_send (ferry_call_get_sender (call), g_variant_ref (args), NULL))
    g_variant_unref (args);

  return g_variant_ref (args);
}

static gboolean
on_received (const FerryMessage *message,
             gpointer data,
             GError **error)
{
  check_text (message->name);

  return TRUE;
}

static void
on_ended (GError *error,
          gpointer data)
{
  g_autoptr (GError) cause = error != NULL ? error : g_error_new_literal (G_IO_ERROR, G_IO_ERROR_CLOSED, "It has gone");
  g_autoptr (FerryPeer) peer = g_atomic_pointer_exchange (&run->peer, NULL);

  ferry_peer_close (peer, cause, NULL);
  ferry_promise_resolve (data, FERRY_NO_VALUE);
}

static FerryFuture *
on_call (const FerryPeerCall *call,
         gpointer data)
{
  return ferry_call_start (endpoint, endpoint, 8, "echo", call->args, call->sender, NULL);
}

static void
open_connection (FerryRunnable *runnable)
{
  ferry_connection_open (ferry_peer_get_connection (run->peer), run->sockets[0]);
  ferry_peer_set_ready (run->peer);
}

static void
set_up (void)
{
  endpoint = ferry_instance_get_endpoint (ferry_instance_new_root (ferry_handle_get_current ()));
  ferry_endpoint_add_hook (endpoint, "echo", (FerryHookTypes){ NULL }, FERRY_HOOK_MODE_TASK, echo, NULL, NULL);
  ferry_endpoint_add_forwarded (endpoint, "any", (FerryHookTypes){ NULL }, FERRY_HOOK_MODE_TASK, forward, NULL);
  ferry_endpoint_add_forwarded (endpoint, "typed", (FerryHookTypes){ NULL, "s", "y" }, FERRY_HOOK_MODE_BLOCKING, forward, NULL);
  run = g_new0 (Run, 1);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data,
                        size_t size)
{
  static const FerryPeerFuncs funcs = { { on_received, on_ended }, on_call };
  FerryHandle *root = ferry_handle_get_current ();
  FerryWorker *worker = ferry_handle_get_network_worker (root, NULL);
  g_autoptr (FerryReceiver) partials = NULL;
  g_autoptr (FerrySender) sender = NULL;
  g_autoptr (GVariant) args = ferry_sink_args (NULL);
  FerryFuture *calls[3], *ended;
  gpointer partial;

  if (endpoint == NULL)
    set_up ();

  g_assert_cmpint (socketpair (AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, run->sockets), ==, 0);
  for (size_t at = 0, i = 0; at < size && i < MAX_FRAMES; at += 1 + data[at], i++)
    send (run->sockets[1], data + at + 1, MIN (data[at], size - at - 1), MSG_DONTWAIT);
  shutdown (run->sockets[1], SHUT_WR);

  run->peer = ferry_peer_new (root, worker, TRUE, &funcs, ferry_promise_new (root, NULL, &ended));
  ferry_channel_new (1, (GDestroyNotify) g_variant_unref, &sender, &partials);
  calls[0] = ferry_call_start (endpoint, endpoint, G_MAXUINT, "any", args, NULL, NULL);
  calls[1] = ferry_call_start (endpoint, endpoint, G_MAXUINT, "typed", args, sender, NULL);
  calls[2] = ferry_call_start (endpoint, endpoint, G_MAXUINT, "typed", args, NULL, NULL);

  run->open.run = open_connection;
  ferry_loop_post (ferry_worker_get_loop (worker), &run->open);
  ferry_await (ended, NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (calls); i++)
    {
      g_autoptr (GError) error = NULL;
      g_autoptr (GVariant) answer = ferry_await (calls[i], &error);

      check_outcome (answer != NULL, error);
      if (answer != NULL)
        check_value (answer);
      g_assert_true (i == 0 || answer == NULL || g_variant_is_of_type (answer, G_VARIANT_TYPE_STRING));
    }

  while (ferry_receiver_recv (partials, &partial, NULL))
    {
      g_assert_true (g_variant_is_of_type (partial, G_VARIANT_TYPE_BYTE));
      g_variant_unref (partial);
    }

  close (run->sockets[1]);

  return 0;
}
