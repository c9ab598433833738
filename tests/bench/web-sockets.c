/* SPDX-License-Identifier: MIT */

/* Measures Ferry's WebSockets beside libsoup's, and prints the table of doc/performance.md. Each sample is
 * a new process, with a server in another that does as little as it can. Arguments choose workloads. */

#include "tests/bench/bench.h"

#include <ferry.h>
#include <libsoup/soup.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define N_SAMPLES 5
#define MAX_SIZE 32768

typedef enum
{
  ECHO,
  DOWN, /* the server answers one message with all of them */
  UP,   /* it answers all of them with one */
} Kind;

typedef struct
{
  const char *name;
  Kind kind;
  gsize size;
  long count;
} Job;

static const Job jobs[] = {
  { "echo", ECHO, 64, 5000 },
  { "down_small", DOWN, 64, 300000 },
  { "down_large", DOWN, MAX_SIZE, 10000 },
  { "up_small", UP, 64, 50000 },
  { "up_large", UP, MAX_SIZE, 4000 },
};

static const Job *job;
static char *url;
static GBytes *payload;
static long n_received;

static void
shake_hands (FILE *input)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA1);
  g_autofree char *answer = NULL;
  guint8 digest[20];
  char line[256];

  while (fgets (line, sizeof line, input) != NULL && *line != '\r')
    if (g_str_has_prefix (line, "Sec-WebSocket-Key: "))
      g_checksum_update (checksum, (guint8 *) strchr (line, ' ') + 1, 24);

  g_checksum_update (checksum, (const guint8 *) "258EAFA5-E914-47DA-95CA-C5AB0DC85B11", -1);
  g_checksum_get_digest (checksum, digest, &(gsize){ sizeof digest });
  answer = g_base64_encode (digest, sizeof digest);
  dprintf (fileno (input), "HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n", answer);
}

static void
serve (int fd)
{
  static guint8 input_buffer[256 * 1024], frames[256 * 1024], ignored[MAX_SIZE + 8];
  gsize header_size = job->size < 126 ? 2 : 4;
  gsize frame_size = header_size + job->size;
  long n_per_write = (long) (sizeof frames / frame_size);
  FILE *input = fdopen (fd, "r");

  memset (frames, 'x', sizeof frames);
  for (long i = 0; i < n_per_write; i++)
    memcpy (frames + i * frame_size, (guint8[]){ 0x81, MIN (job->size, 126), job->size >> 8, job->size & 0xff }, header_size);

  setsockopt (fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof (int));
  CHECK (input != NULL && setvbuf (input, (char *) input_buffer, _IOFBF, sizeof input_buffer) == 0);
  shake_hands (input);

  for (long n_read = 1; fread (ignored, frame_size + 4, 1, input) == 1; n_read++)
    {
      long n_left = job->kind == DOWN ? job->count : job->kind == ECHO || n_read == job->count;

      CHECK (ignored[0] == 0x81);
      for (; n_left > 0; n_left -= n_per_write)
        CHECK (send (fd, frames, MIN (n_left, n_per_write) * frame_size, MSG_NOSIGNAL) > 0);
    }
}

static long
count_first_sends (void)
{
  return job->kind == UP ? job->count : 1;
}

static gboolean
is_done (void)
{
  return n_received == (job->kind == UP ? 1 : job->count);
}

/* Returns whether to answer it. */
static gboolean
note_message (GBytes *message)
{
  CHECK (message != NULL && g_bytes_get_size (message) == job->size);
  n_received++;
  return job->kind == ECHO && !is_done ();
}

static gpointer
connect_ferry (void)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", url);

  return ferry_await (ferry_http_connect_web_socket (NULL, NULL, request), NULL);
}

static gpointer
talk_in_task (gpointer socket,
              GError **error)
{
  for (long i = count_first_sends (); i > 0; i--)
    CHECK (ferry_web_socket_send (socket, FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT, payload, NULL));

  while (!is_done ())
    {
      g_autoptr (GBytes) message = ferry_web_socket_receive (socket, NULL, NULL);

      if (note_message (message))
        CHECK (ferry_web_socket_send (socket, FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT, payload, NULL));
    }

  return socket;
}

static void
run_task (gpointer socket)
{
  CHECK (ferry_await (ferry_spawn (NULL, talk_in_task, socket, NULL, NULL), NULL) != NULL);
}

static void
on_delivery (FerryWebSocketMessageType type,
             GBytes *message,
             gpointer socket)
{
  if (note_message (message))
    ferry_web_socket_send_async (socket, type, payload, NULL, NULL, NULL);
}

static void
run_main_loop (gpointer socket)
{
  ferry_future_unref (ferry_deliver_messages (NULL, socket, on_delivery, socket, NULL));
  for (long i = count_first_sends (); i > 0; i--)
    ferry_web_socket_send_async (socket, FERRY_WEB_SOCKET_MESSAGE_TYPE_TEXT, payload, NULL, NULL, NULL);
  while (!is_done ())
    g_main_context_iteration (NULL, TRUE);
}

static void
on_soup_connected (GObject *session,
                   GAsyncResult *result,
                   gpointer connection)
{
  CHECK ((*(gpointer *) connection = soup_session_websocket_connect_finish (SOUP_SESSION (session), result, NULL)) != NULL);
}

static gpointer
connect_soup (void)
{
  SoupSession *session = soup_session_new_with_options ("proxy-resolver", NULL, NULL);
  g_autoptr (SoupMessage) request = soup_message_new ("GET", url);
  gpointer connection = NULL;

  soup_session_websocket_connect_async (session, request, NULL, NULL, G_PRIORITY_DEFAULT, NULL, on_soup_connected, &connection);
  while (connection == NULL)
    g_main_context_iteration (NULL, TRUE);

  return connection;
}

static void
on_soup_message (SoupWebsocketConnection *connection,
                 SoupWebsocketDataType type,
                 GBytes *message)
{
  if (note_message (message))
    soup_websocket_connection_send_message (connection, type, payload);
}

static void
run_soup (gpointer connection)
{
  g_signal_connect (connection, "message", G_CALLBACK (on_soup_message), NULL);
  for (long i = count_first_sends (); i > 0; i--)
    soup_websocket_connection_send_message (connection, SOUP_WEBSOCKET_DATA_TEXT, payload);
  while (!is_done ())
    g_main_context_iteration (NULL, TRUE);
}

static const struct
{
  gpointer (*connect) (void);
  void (*run) (gpointer connection);
} entrants[] = { { connect_soup, run_soup }, { connect_ferry, run_task }, { connect_ferry, run_main_loop } };

/* In microseconds for one message. */
typedef struct
{
  double wall;
  double cpu;
} Sample;

static Sample
run_client (gsize entrant)
{
  gpointer connection = entrants[entrant].connect ();
  clock_t cpu_start = clock ();
  long start = now_ns ();

  CHECK (connection != NULL);
  entrants[entrant].run (connection);
  return (Sample){ (double) (now_ns () - start) / 1e3 / (double) job->count, (double) (clock () - cpu_start) / (double) job->count };
}

static Sample
take_sample (gsize entrant,
             int listener)
{
  Sample sample;
  int result[2];

  CHECK (pipe (result) == 0);
  if (fork () == 0)
    {
      close (result[1]);
      serve (accept (listener, NULL, NULL));
      _exit (EXIT_SUCCESS);
    }
  if (fork () == 0)
    {
      sample = run_client (entrant);
      _exit (write (result[1], &sample, sizeof sample) != sizeof sample);
    }

  close (result[1]);
  CHECK (read (result[0], &sample, sizeof sample) == sizeof sample);
  close (result[0]);
  while (wait (NULL) > 0)
    continue;

  return sample;
}

static int
compare_samples (const void *a,
                 const void *b)
{
  return (((const Sample *) a)->wall > ((const Sample *) b)->wall) - (((const Sample *) a)->wall < ((const Sample *) b)->wall);
}

static void
measure (int listener)
{
  Sample samples[G_N_ELEMENTS (entrants)][N_SAMPLES];

  payload = g_bytes_new_take (g_strnfill (job->size, 'x'), job->size);
  for (int i = 0; i < N_SAMPLES; i++)
    for (gsize entrant = 0; entrant < G_N_ELEMENTS (entrants); entrant++)
      samples[entrant][i] = take_sample (entrant, listener);
  g_bytes_unref (payload);

  printf ("| `%s` |", job->name);
  for (gsize entrant = 0; entrant < G_N_ELEMENTS (entrants); entrant++)
    {
      Sample *median = &samples[entrant][N_SAMPLES / 2];

      qsort (samples[entrant], N_SAMPLES, sizeof (Sample), compare_samples);
      printf (" %.2f µs (%.2f µs) |", median->wall, median->cpu);
      if (entrant > 0)
        printf (" **%.2f** |", median->wall / samples[0][N_SAMPLES / 2].wall);
    }
  puts ("");
  fflush (stdout);
}

int
main (int argc,
      char **argv)
{
  struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl (INADDR_LOOPBACK) } };
  int listener = socket (AF_INET, SOCK_STREAM, 0);

  CHECK (bind (listener, (struct sockaddr *) &address, sizeof address) == 0 && listen (listener, 1) == 0);
  CHECK (getsockname (listener, (struct sockaddr *) &address, &(socklen_t){ sizeof address }) == 0);
  url = g_strdup_printf ("ws://127.0.0.1:%u/", ntohs (address.sin_port));

  puts ("| Workload | libsoup (CPU) | Ferry in a task (CPU) | Ratio | Ferry on a main loop (CPU) | Ratio |\n|---|---|---|---|---|---|");
  fflush (stdout);
  for (job = jobs; job < jobs + G_N_ELEMENTS (jobs); job++)
    if (argc == 1 || g_strv_contains ((const char *const *) argv + 1, job->name))
      measure (listener);

  return EXIT_SUCCESS;
}
