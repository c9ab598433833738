/* SPDX-License-Identifier: MIT */

/* Waves of plugin calls that meet HTTP faults, cancellations and reloads. With FERRY_SOAK_SECONDS it
 * goes on for that long, and fails if memory, threads or descriptors keep growing. */

#include "tests/plugins/rig.h"
#include "tests/soak/usage.h"
#include "tests/support/servers/script.h"
#include "tests/support/servers/servers.h"

#define CALLS_PER_WAVE 400
#define CALLS_AT_ONCE 48
#define CALLS_PER_RELOAD 150
#define RELOADS_PER_BUILD 100
#define N_PERIODS 10
#define STALL_LIMIT_MS 20

/* What doc/plugins.md states that a new build costs, rounded up. */
#define BUILD_KIB 32

typedef enum
{
  REPLY_PLAIN,
  REPLY_SECURE,
  REPLY_STREAMED,
  REPLY_NOT_FOUND,
  REPLY_REFUSED,
  REPLY_CUT_SHORT,
  REPLY_RESET,
  REPLY_BAD_CHUNK,
  REPLY_STALLED,
  N_REPLIES,
} Reply;

typedef struct
{
  Rig *rig;
  FerryPlugin *plugin;
  Script *scripts[N_REPLIES]; /* of the wave, for the faults that nginx does not make */
  guint n_started;            /* in the wave */
  guint n_in_flight;
  guint n_reloads;
  guint64 n_answers;
  guint64 n_faults;
  guint64 n_given_up;
} Soak;

typedef struct
{
  Soak *soak;
  Reply reply;
  guint32 token;
  guint n_reloads; /* when it started */
  gboolean has_deadline;
} Call;

static const char *const hooks[N_MODES] = { "main", "blocking", "task", "local" };
static FerryHttpClient *client;

static gboolean
read_stream (FerryHttpResponse *response,
             GString *text,
             GError **error)
{
  GBytes *chunk;

  while ((chunk = ferry_http_response_read (response, error)) != NULL)
    {
      g_string_append_len (text, g_bytes_get_data (chunk, NULL), g_bytes_get_size (chunk));
      g_bytes_unref (chunk);
    }

  return *error == NULL;
}

static gpointer
fetch (gpointer args,
       GError **error)
{
  g_autoptr (FerryHttpResponse) response = NULL;
  g_autoptr (FerryHttpRequest) request = NULL;
  g_autoptr (GString) text = g_string_new (NULL);
  g_autofree char *body = NULL;
  const char *url;
  guint reply;

  g_variant_get (args, "(&su)", &url, &reply);
  request = ferry_http_request_new ("GET", url);
  if (reply == REPLY_STALLED)
    ferry_http_request_set_timeout (request, FERRY_HTTP_TIMEOUT_STALL, STALL_LIMIT_MS);

  response = ferry_await ((reply == REPLY_STREAMED ? ferry_http_open : ferry_http_send) (NULL, client, request), error);
  if (response == NULL)
    return NULL;

  if (reply == REPLY_STREAMED)
    body = read_stream (response, text, error) ? g_strdup (text->str) : NULL;
  else
    body = ferry_http_response_dup_text (response, error);

  return body != NULL ? g_variant_ref_sink (g_variant_new_string (body)) : NULL;
}

static GVariant *
fetch_here (FerryCall *call,
            GVariant *args,
            gpointer data,
            GError **error)
{
  return fetch (args, error);
}

static GVariant *
fetch_later (FerryCall *call,
             GVariant *args,
             gpointer data,
             GError **error)
{
  GDestroyNotify unref = (GDestroyNotify) g_variant_unref;

  return ferry_call_defer (call, ferry_spawn (NULL, fetch, g_variant_ref (args), unref, unref));
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  for (int mode = 0; mode < N_MODES; mode++)
    ferry_plugin_add_hook (plugin, hooks[mode], "(su)", mode, mode == FERRY_HOOK_MODE_MAIN ? fetch_later : fetch_here, NULL, NULL);
  ferry_plugin_set_concurrency (plugin, 8);

  return TRUE;
}

static char *
make_url (Call *call)
{
  static const char *bases[N_REPLIES];

  if (call->soak->scripts[call->reply] != NULL)
    return g_strdup_printf ("http://127.0.0.1:%u", script_get_port (call->soak->scripts[call->reply]));

  if (bases[call->reply] == NULL)
    bases[call->reply] = call->reply == REPLY_REFUSED     ? refusing_url ()
                         : call->reply == REPLY_NOT_FOUND ? nginx_url (NGINX_HTTP, "/files/missing")
                                                          : nginx_url (call->reply == REPLY_SECURE ? NGINX_HTTPS : NGINX_HTTP, "/slow");

  return g_strdup_printf ("%s?s=0.00%u&say=%u", bases[call->reply], call->token % 5, call->token);
}

static gboolean
is_expected_fault (Reply reply,
                   const GError *error)
{
  switch (reply)
    {
    case REPLY_NOT_FOUND:
      return g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_STATUS);
    case REPLY_REFUSED:
      return g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_CONNECT);
    case REPLY_CUT_SHORT:
    case REPLY_RESET:
      return g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TRUNCATED);
    case REPLY_BAD_CHUNK:
      return g_error_matches (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROTOCOL);
    case REPLY_STALLED:
      return g_error_matches (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT);
    default:
      return FALSE;
    }
}

static void
on_answer (gpointer value,
           const GError *error,
           gpointer data)
{
  g_autoptr (GVariant) answer = value;
  Call *call = data;
  Soak *soak = call->soak;
  g_autofree char *expected = g_strdup_printf ("%u\n", call->token);

  if (error == NULL && call->reply <= REPLY_STREAMED && g_str_equal (g_variant_get_string (answer, NULL), expected))
    soak->n_answers++;
  else if (is_expected_fault (call->reply, error))
    soak->n_faults++;
  else if ((call->has_deadline && g_error_matches (error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT)) ||
           (call->n_reloads != soak->n_reloads && g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED)))
    soak->n_given_up++;
  else
    g_error ("Reply %d for %u came as: %s", call->reply, call->token, error != NULL ? error->message : g_variant_print (answer, FALSE));

  soak->n_in_flight--;
}

static void
start_call (Soak *soak)
{
  Call *call = g_new (Call, 1);
  g_autofree char *url = NULL;
  FerryFuture *future;

  *call = (Call){
    .soak = soak,
    .reply = g_random_int_range (0, g_random_boolean () ? REPLY_STREAMED + 1 : N_REPLIES),
    .token = g_random_int (),
    .n_reloads = soak->n_reloads,
    .has_deadline = g_random_int_range (0, 6) == 0,
  };
  url = make_url (call);

  future = ferry_plugin_call (soak->plugin, hooks[g_random_int_range (0, N_MODES)], g_variant_new ("(su)", url, call->reply));
  if (call->has_deadline)
    future = ferry_timeout (soak->rig->fixture->handle, future, g_random_int_range (0, 6));

  soak->n_started++;
  soak->n_in_flight++;
  ferry_deliver (soak->rig->fixture->handle, future, on_answer, call, g_free);
}

static void
reload (Soak *soak)
{
  g_autoptr (GError) error = NULL;

  /* Bytes after its end make another build of a module. */
  if (++soak->n_reloads % RELOADS_PER_BUILD == 1)
    {
      g_autoptr (GByteArray) module = g_bytes_unref_to_array (read_module ("stub"));

      g_byte_array_append (module, (guint8 *) &soak->n_reloads, sizeof soak->n_reloads);
      rig_write (soak->rig, "libsoak.so", module->data, module->len);
    }

  ferry_plugin_host_reload (soak->rig->host, soak->plugin, &error);
  assert_no_error (error);
}

static void
add_script (Soak *soak,
            Reply reply,
            const char *text,
            ScriptEnding ending)
{
  soak->scripts[reply] = script_new ();
  script_add (soak->scripts[reply], text, ending);
}

static void
run_wave (Soak *soak,
          Usage *usage)
{
  /* Winds the watchdog up again. */
  harness_setup (NULL);

  add_script (soak, REPLY_CUT_SHORT, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf", THEN_CLOSE);
  add_script (soak, REPLY_RESET, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf", THEN_RESET);
  add_script (soak, REPLY_BAD_CHUNK, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", THEN_CLOSE);
  add_script (soak, REPLY_STALLED, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf", THEN_STALL);

  for (soak->n_started = 0; soak->n_started < CALLS_PER_WAVE;)
    {
      iterate_until (soak->n_in_flight < CALLS_AT_ONCE);
      start_call (soak);
      if (soak->n_started % CALLS_PER_RELOAD == 0)
        reload (soak);
    }
  iterate_until (soak->n_in_flight == 0);

  for (int reply = 0; reply < N_REPLIES; reply++)
    g_clear_pointer (&soak->scripts[reply], script_free);
  usage_observe (usage);
}

static void
run_periods (Soak *soak,
             gint64 seconds)
{
  Usage usage[N_PERIODS] = { 0 };
  const Usage *early = &usage[1], *last = &usage[N_PERIODS - 1];
  gint64 start = g_get_monotonic_time ();
  guint64 builds_kib;

  g_print ("seconds  answers   faults given up  reloads  RSS KiB heap KiB  threads      fds\n");
  for (int i = 0; i < N_PERIODS; i++)
    {
      while (g_get_monotonic_time () - start < seconds * G_USEC_PER_SEC * (i + 1) / N_PERIODS)
        run_wave (soak, &usage[i]);

      g_print ("%7ld %8lu %8lu %8lu %8u %8lu %8lu %8lu %8lu\n", (long) (seconds * (i + 1) / N_PERIODS),
               (gulong) soak->n_answers, (gulong) soak->n_faults, (gulong) soak->n_given_up, soak->n_reloads,
               (gulong) usage[i].resident_kib, (gulong) usage[i].heap_kib, (gulong) usage[i].n_threads, (gulong) usage[i].n_descriptors);
    }

  /* The first period fills the pools and caches. */
  builds_kib = (guint64) soak->n_reloads / RELOADS_PER_BUILD * BUILD_KIB;
  assert_in_range (last->resident_kib, 1, early->resident_kib * 5 / 4 + builds_kib);
  assert_in_range (last->heap_kib, 1, early->heap_kib * 5 / 4 + builds_kib);
  assert_in_range (last->n_threads, 1, early->n_threads * 5 / 4);
  assert_in_range (last->n_descriptors, 1, early->n_descriptors * 5 / 4);
}

static void
every_answer_is_right_amid_faults_cancels_and_reloads (void **state)
{
  const char *seconds = g_getenv ("FERRY_SOAK_SECONDS");
  Soak soak = { .rig = *state };

  client = ferry_http_client_new (soak.rig->fixture->handle);
  ferry_http_client_set_ca_file (client, nginx_file ("server.pem"));
  on_activate (activate);
  soak.plugin = rig_load (soak.rig, "soak", NULL);

  if (seconds != NULL)
    run_periods (&soak, g_ascii_strtoll (seconds, NULL, 10));
  else
    run_wave (&soak, &(Usage){ 0 });

  assert_true (soak.n_answers > 0 && soak.n_faults > 0);
  rig_unload (soak.rig, soak.plugin);
  g_clear_object (&client);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST (every_answer_is_right_amid_faults_cancels_and_reloads),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
