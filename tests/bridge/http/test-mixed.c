/* SPDX-License-Identifier: MIT */

/* Requests of every kind, through a relay that breaks connections to an nginx that reloads.
 * FERRY_TESTS_REQUESTS sets their number, and FERRY_TESTS_SEED their order. */

#include "tests/bridge/http/checks.h"

#include <glib/gstdio.h>
#include <unistd.h>

#include "runtime/platform/ferry-checkers-private.h"
#include "tests/support/heap.h"

#define WINDOW 48
#define REQUESTS_PER_FAULT 200
#define STALL_MS 500

typedef enum
{
  KIND_SMALL,
  KIND_REDIRECTED,
  KIND_COMPRESSED,
  KIND_OPENED,
  KIND_DOWNLOADED,
  KIND_CANCELLED,
  KIND_RETRIED,
  KIND_POST,
  KIND_POST_RETRIED,
  KIND_POST_STREAM,
  N_KINDS,
} Kind;

typedef enum
{
  ROUTE_PLAIN,
  ROUTE_SECURE_HTTP1,
  ROUTE_HTTP2,
  N_ROUTES,
} Route;

/* What a POST's outcome lets the server's log show. */
typedef enum
{
  NEVER_ARRIVED,
  MAY_HAVE_ARRIVED,
  HAS_ARRIVED,
} Arrival;

typedef struct
{
  FerryFuture *future;
  guint id;
  Kind kind;
  Route route;
} Pending;

typedef struct
{
  Fixture *fixture;
  GRand *rand;
  GBytes *noise;
  const char *folder;
  Relay *relays[N_ROUTES];
  FerryHttpClient *clients[N_ROUTES];
  guint8 *arrivals; /* an Arrival for each id */
  gboolean is_calm;

  guint n_faults;
  guint n_right[N_ROUTES];
  guint n_cut_off;
  guint n_unconnected;
  guint n_timed_out;
  guint n_cancelled;
  guint n_untrue;
} Run;

static guint
get_number (const char *variable,
            guint fallback)
{
  return g_getenv (variable) != NULL ? g_ascii_strtoull (g_getenv (variable), NULL, 10) : fallback;
}

static GFile *
new_file_for (Run *run,
              const Pending *pending)
{
  g_autofree char *path = g_strdup_printf ("%s/%u", run->folder, pending->id);

  return g_file_new_for_path (path);
}

/* Each body that the server does not take from a file is its request's own. */
static GBytes *
new_expected_body (Run *run,
                   const Pending *pending)
{
  char *text;

  if (pending->kind >= KIND_POST)
    return g_bytes_new_from_bytes (run->noise, pending->id % 50000, 1 + pending->id * 7919 % 30000);
  if (pending->kind == KIND_COMPRESSED || pending->kind == KIND_OPENED || pending->kind == KIND_DOWNLOADED)
    return g_bytes_ref (run->noise);

  text = pending->kind == KIND_REDIRECTED ? g_strdup ("hello\n") : g_strdup_printf ("%u\n", pending->id);
  return g_bytes_new_take (text, strlen (text));
}

static FerryHttpRequest *
new_request (Run *run,
             const Pending *pending)
{
  static const char *const paths[N_KINDS] = {
    [KIND_SMALL] = "/slow?s=0&say=",
    [KIND_REDIRECTED] = "/redirect?id=",
    [KIND_COMPRESSED] = "/gzip/noise?id=",
    [KIND_OPENED] = "/files/noise?id=",
    [KIND_DOWNLOADED] = "/files/noise?id=",
    [KIND_CANCELLED] = "/slow?s=0.01&say=",
    [KIND_RETRIED] = "/slow?s=0.002&say=",
    [KIND_POST] = "/echo?log=1&id=",
    [KIND_POST_RETRIED] = "/echo?log=1&id=",
    [KIND_POST_STREAM] = "/echo?log=1&id=",
  };
  const char *site = relay_get_url (run->relays[pending->route]);
  g_autofree char *url = g_strdup_printf ("%s%s%u&to=%s/hello", site, paths[pending->kind], pending->id, site);
  FerryHttpRequest *self = ferry_http_request_new (pending->kind >= KIND_POST ? "POST" : "GET", url);
  g_autoptr (GBytes) body = new_expected_body (run, pending);
  g_autoptr (GInputStream) stream = g_memory_input_stream_new_from_bytes (body);

  if (pending->kind == KIND_POST_STREAM)
    ferry_http_request_set_body_stream (self, NULL, stream, -1);
  else if (pending->kind >= KIND_POST)
    ferry_http_request_set_body (self, NULL, body);

  if (pending->kind == KIND_RETRIED || pending->kind == KIND_POST_RETRIED)
    ferry_http_request_set_retries (self, 3, 1);
  if (!run->is_calm)
    {
      ferry_http_request_set_timeout (self, FERRY_HTTP_TIMEOUT_CONNECT, STALL_MS);
      ferry_http_request_set_timeout (self, FERRY_HTTP_TIMEOUT_STALL, STALL_MS);
    }

  return self;
}

static Pending
start (Run *run,
       guint id,
       Kind kind,
       Route route)
{
  Pending pending = { NULL, id, kind, route };
  g_autoptr (FerryHttpRequest) message = new_request (run, &pending);
  g_autoptr (GFile) target = new_file_for (run, &pending);

  if (kind == KIND_OPENED)
    pending.future = ferry_http_open (run->fixture->handle, run->clients[route], message);
  else if (kind == KIND_DOWNLOADED)
    pending.future = ferry_http_download (run->fixture->handle, run->clients[route], message, target);
  else
    pending.future = ferry_http_send (run->fixture->handle, run->clients[route], message);

  return pending;
}

static GBytes *
collect_body (Run *run,
              const Pending *pending,
              GError **error)
{
  g_autoptr (FerryHttpResponse) response = ferry_await (pending->future, error);
  g_autoptr (GFile) target = new_file_for (run, pending);
  GByteArray *whole;
  GBytes *bytes;

  if (response == NULL)
    return NULL;

  if (pending->kind != KIND_POST_STREAM || libcurl_is_at_least (8, 1))
    assert_string_equal (ferry_http_response_get_version (response), pending->route == ROUTE_HTTP2 ? "HTTP/2" : "HTTP/1.1");
  if (pending->kind == KIND_DOWNLOADED)
    {
      bytes = g_file_load_bytes (target, NULL, NULL, NULL);
      assert_true (g_file_delete (target, NULL, NULL));
      return bytes;
    }
  if (pending->kind != KIND_OPENED)
    return g_bytes_ref (ferry_http_response_get_body (response));

  whole = g_byte_array_new ();
  while ((bytes = ferry_http_response_read (response, error)) != NULL)
    {
      g_byte_array_append (whole, g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes));
      g_bytes_unref (bytes);
    }

  return g_byte_array_free_to_bytes (whole);
}

/* The server is sound and its certificate good, so only the network's faults may be reported. */
static void
count_error (Run *run,
             const Pending *pending,
             const GError *error)
{
  if (pending->kind == KIND_CANCELLED && g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    run->n_cancelled++;
  else if (!run->is_calm && g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED))
    run->n_cut_off++;
  else if (!run->is_calm && g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_CONNECT))
    run->n_unconnected++;
  else if (!run->is_calm && g_error_matches (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT))
    run->n_timed_out++;
  else if (run->n_untrue++ < 20)
    print_error ("request %u, of kind %d on route %d: %s\n", pending->id, pending->kind, pending->route, error->message);
}

static void
finish (Run *run,
        const Pending *pending)
{
  g_autoptr (GBytes) expected = new_expected_body (run, pending);
  g_autoptr (GBytes) body = NULL;
  g_autoptr (GError) error = NULL;

  body = collect_body (run, pending, &error);
  if (error != NULL)
    count_error (run, pending, error);
  else
    assert_bytes_equal (body, expected);

  run->n_right[pending->route] += error == NULL;
  if (pending->kind >= KIND_POST && !g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_CONNECT))
    run->arrivals[pending->id] = error == NULL ? HAS_ARRIVED : MAY_HAVE_ARRIVED;
}

/* Every route meets every fault within 18 calls. */
static void
cause_fault (Run *run)
{
  guint turn = run->n_faults++;
  Relay *relay = run->relays[turn % N_ROUTES];
  RelayMode ending = g_rand_boolean (run->rand) ? RELAY_CLOSE : RELAY_RESET;

  switch (turn / N_ROUTES % 6)
    {
    case 0:
      relay_end_open (relay, ending);
      break;
    case 1:
      relay_treat_open (relay, RELAY_UP, ending);
      break;
    case 2:
      relay_treat_open (relay, RELAY_DOWN, ending);
      break;
    case 3:
      relay_treat_open (relay, RELAY_UP, RELAY_DROP);
      relay_treat_open (relay, RELAY_DOWN, RELAY_DROP);
      break;
    default:
      nginx_reload ();
      break;
    }
}

static void
send_in_storm (Run *run,
               guint first_id,
               guint count)
{
  guint period = CLAMP (count / 18, 1, REQUESTS_PER_FAULT);
  Pending window[WINDOW];

  for (guint i = 0; i < count + WINDOW; i++)
    {
      /* The watchdog is for one request, however many there are. */
      alarm (60);

      if (i >= WINDOW)
        finish (run, &window[i % WINDOW]);
      if (i >= count)
        continue;

      window[i % WINDOW] = start (run, first_id + i, g_rand_int_range (run->rand, 0, N_KINDS), g_rand_int_range (run->rand, 0, N_ROUTES));
      if (i >= 8 && window[(i - 8) % WINDOW].kind == KIND_CANCELLED)
        ferry_future_cancel (window[(i - 8) % WINDOW].future);
      if (i % period == period - 1)
        cause_fault (run);
    }
}

#define N_CALM (N_KINDS * N_ROUTES)

static void
send_in_calm (Run *run,
              guint first_id)
{
  run->is_calm = TRUE;
  for (guint i = 0; i < N_CALM; i++)
    {
      Pending pending = start (run, first_id + i, i % N_KINDS, i / N_KINDS);

      finish (run, &pending);
    }
  run->is_calm = FALSE;
}

static void
open_routes (Run *run)
{
  for (Route route = 0; route < N_ROUTES; route++)
    {
      run->relays[route] = relay_new (nginx_url (route == ROUTE_PLAIN ? NGINX_HTTP : NGINX_HTTPS, "/"));
      run->clients[route] = new_trusting_client (run->fixture);
      ferry_http_client_set_allow_http2 (run->clients[route], route == ROUTE_HTTP2);
    }
}

static void
close_routes (Run *run)
{
  for (Route route = 0; route < N_ROUTES; route++)
    {
      wait_for_counter (run->clients[route], FERRY_HTTP_COUNTER_IN_FLIGHT, 0);
      assert_int_equal (ferry_http_get_counter (NULL, run->clients[route], FERRY_HTTP_COUNTER_QUEUED), 0);
      g_clear_object (&run->clients[route]);
      g_clear_pointer (&run->relays[route], relay_free);
    }
}

/* Returns how many POSTs arrived. */
static guint
check_log (Run *run,
           guint n_ids)
{
  g_autofree char *log = nginx_dup_log ();
  g_autofree guint8 *counts = g_malloc0 (n_ids);
  guint total = 0;

  for (char *line = log; *line != '\0'; line = strchr (line, '\n') + 1)
    {
      guint64 id;

      assert_memory_equal (line, "POST /echo?log=1&id=", strlen ("POST /echo?log=1&id="));
      id = g_ascii_strtoull (line + strlen ("POST /echo?log=1&id="), NULL, 10);
      assert_in_range (id, 0, n_ids - 1);
      counts[id]++;
      total++;
    }

  for (guint id = 0; id < n_ids; id++)
    if (counts[id] < (run->arrivals[id] == HAS_ARRIVED) || counts[id] > (run->arrivals[id] != NEVER_ARRIVED))
      fail_msg ("request %u, whose outcome was %d, arrived %d times", id, run->arrivals[id], counts[id]);

  return total;
}

static gsize
get_heap_kib (void)
{
  return heap_get_size () / 1024;
}

static guint
count_sockets (void)
{
  g_autoptr (GDir) folder = g_dir_open ("/proc/self/fd", 0, NULL);
  const char *name;
  guint count = 0;

  while ((name = g_dir_read_name (folder)) != NULL)
    {
      g_autofree char *path = g_strconcat ("/proc/self/fd/", name, NULL);
      g_autofree char *target = g_file_read_link (path, NULL);

      count += target != NULL && g_str_has_prefix (target, "socket:");
    }

  return count;
}

static void
test_mixed_requests (void **state)
{
  guint count = get_number ("FERRY_TESTS_REQUESTS", 900);
  guint n_ids = count + 2 * N_CALM;
  g_autoptr (GRand) rand = g_rand_new_with_seed (get_number ("FERRY_TESTS_SEED", 1));
  g_autoptr (GBytes) noise = new_noise (80000);
  g_autofree guint8 *arrivals = g_malloc0 (n_ids);
  Run run = { .fixture = *state, .rand = rand, .noise = noise, .folder = nginx_file ("downloads"), .arrivals = arrivals };
  guint n_sockets = count_sockets ();
  guint n_descriptors, n_posts;
  gsize heap_kib;

  publish_file ("noise", noise);
  assert_int_equal (g_mkdir (run.folder, 0700), 0);

  /* What the libraries set up once is then in place. */
  open_routes (&run);
  send_in_calm (&run, 0);
  close_routes (&run);
  iterate_until (count_sockets () == n_sockets);
  n_descriptors = count_descriptors ();
  heap_kib = get_heap_kib ();

  open_routes (&run);
  send_in_storm (&run, N_CALM, count);

  /* The same clients serve again. Nothing is left of the faults once the old workers have gone. */
  for (Route route = 0; route < N_ROUTES; route++)
    relay_end_open (run.relays[route], RELAY_RESET);
  g_free (nginx_dup_log ());
  send_in_calm (&run, N_CALM + count);
  close_routes (&run);

  n_posts = check_log (&run, n_ids);
  print_message ("%u requests, %u faults: %u, %u and %u right over http, https and HTTP/2; "
                 "%u cut off, %u not connected, %u timed out, %u cancelled; %u POSTs arrived\n",
                 n_ids, run.n_faults, run.n_right[ROUTE_PLAIN], run.n_right[ROUTE_SECURE_HTTP1], run.n_right[ROUTE_HTTP2],
                 run.n_cut_off, run.n_unconnected, run.n_timed_out, run.n_cancelled, n_posts);

  iterate_until (count_sockets () == n_sockets && count_descriptors () <= n_descriptors);
  print_message ("descriptors: %u, then %u; heap in use: %zu KiB, then %zu KiB\n",
                 n_descriptors, count_descriptors (), heap_kib, get_heap_kib ());

  /* A sanitizer has a heap, and a check for leaks, of its own. */
#if !FERRY_ASAN && !FERRY_TSAN
  iterate_until (get_heap_kib () <= heap_kib + 2048);
#endif

  assert_int_equal (g_rmdir (run.folder), 0);
  assert_int_not_equal (run.n_cut_off + run.n_timed_out, 0);
  assert_int_equal (run.n_untrue, 0);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_mixed_requests),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
