/* SPDX-License-Identifier: MIT */

/* Synchronous hooks that make real requests, and the two example plugins. */

#include "tests/plugins/rig.h"
#include "tests/support/servers/script.h"
#include "tests/support/servers/servers.h"

#define N_CALLS 100
#define N_TICKS 20

typedef struct
{
  FerryHttpClient *client;
  atomic_uint n_blocked;
  guint n_ticks; /* turns of the main loop while every call was blocked */
} Crowd;

static GVariant *
fetch_text (FerryCall *call,
            GVariant *args,
            gpointer data,
            GError **error)
{
  Crowd *crowd = data;
  FerryHandle *handle = ferry_call_get_handle (call);
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("GET", g_variant_get_string (args, NULL));
  g_autoptr (FerryHttpResponse) response = NULL;

  crowd->n_blocked++;
  response = ferry_block_on (handle, ferry_http_send (handle, crowd->client, request), error);
  crowd->n_blocked--;

  if (response == NULL)
    return NULL;

  return g_variant_new_from_bytes (G_VARIANT_TYPE_BYTESTRING, ferry_http_response_get_body (response), TRUE);
}

static gboolean
on_tick (gpointer data)
{
  Crowd *crowd = data;

  crowd->n_ticks += crowd->n_blocked == N_CALLS;

  return G_SOURCE_CONTINUE;
}

static void
call_all_at_once (FerryPlugin *plugin,
                  NginxPort port,
                  guint tenths)
{
  FerryFuture *calls[N_CALLS];

  for (int i = 0; i < N_CALLS; i++)
    calls[i] = ferry_plugin_call (plugin, "fetch",
                                  g_variant_new_string (nginx_url (port, "/slow?s=%u.%u&say=reply-%d",
                                                                   tenths / 10, tenths % 10, i)));

  for (int i = 0; i < N_CALLS; i++)
    {
      g_autofree char *expected = g_strdup_printf ("reply-%d\n", i);
      g_autoptr (GError) error = NULL;
      g_autoptr (GVariant) body = iterate_for (calls[i], &error);

      assert_no_error (error);
      assert_int_equal (g_variant_get_size (body), strlen (expected));
      assert_memory_equal (g_variant_get_data (body), expected, strlen (expected));
    }
}

static void
check_main_loop_runs (Rig *rig,
                      NginxPort port)
{
  const char *certificate = nginx_file ("server.pem");
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (rig->fixture->handle);
  FerryPlugin *plugin = rig_load (rig, "a", NULL);
  Crowd crowd = { client };
  guint ticker = g_timeout_add (1, on_tick, &crowd);

  ferry_http_client_set_ca_file (client, certificate);
  ferry_http_client_set_limits (client, N_CALLS, N_CALLS);
  ferry_plugin_add_hook (plugin, "fetch", "s", FERRY_HOOK_MODE_BLOCKING, fetch_text, &crowd, NULL);
  ferry_plugin_set_concurrency (plugin, N_CALLS);

  /* On a busy machine the first reply may come before the last call starts, so try slower ones. */
  for (guint tenths = 3; crowd.n_ticks < N_TICKS && tenths < 200; tenths *= 3)
    call_all_at_once (plugin, port, tenths);

  g_source_remove (ticker);
  assert_in_range (crowd.n_ticks, N_TICKS, G_MAXUINT);
}

static void
test_main_loop_runs_while_100_hooks_block_on_http (void **state)
{
  Rig *rig = *state;
  check_main_loop_runs (rig, NGINX_HTTP);
}

static void
test_main_loop_runs_while_100_hooks_block_on_https (void **state)
{
  Rig *rig = *state;
  check_main_loop_runs (rig, NGINX_HTTPS);
}

static FerryPlugin *
load_example (Rig *rig,
              const char *id)
{
  g_autoptr (GError) error = NULL;
  FerryPlugin *plugin;

  ferry_plugin_host_add_search_path (rig->host, EXAMPLE_DIR);
  plugin = ferry_plugin_host_find_plugin (rig->host, id);
  ferry_plugin_host_load_plugin (rig->host, plugin, &error);
  assert_no_error (error);

  return plugin;
}

static FerryFuture *
digest (FerryPlugin *plugin,
        const char *url)
{
  return ferry_plugin_call (plugin, "sha256", g_variant_new_string (url));
}

static void
test_digest_and_its_errors (void **state)
{
  Rig *rig = *state;
  const char *url = nginx_url (NGINX_HTTP, "/hello");
  FerryPlugin *plugin = load_example (rig, "digest");

  assert_answers (digest (plugin, url), "'5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03'");
  assert_fails_with (digest (plugin, "http://two words/"), FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_URL, "URL");
  assert_fails_with (digest (plugin, refusing_url ()), FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_CONNECT, "refused");
  assert_fails (digest (plugin, nginx_url (NGINX_HTTPS, "/hello")), FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_TLS);
}

static void
keep_partial (gpointer item,
              gpointer location)
{
  g_clear_pointer ((GVariant **) location, g_variant_unref);
  *(GVariant **) location = item;
}

static void
test_survey_reports_each_page_as_it_arrives (void **state)
{
  Rig *rig = *state;
  g_autoptr (Script) stalled = script_new ();
  const char *urls[] = { script_get_url (stalled), nginx_url (NGINX_HTTP, "/hello"), refusing_url () };
  FerryPlugin *plugin = load_example (rig, "survey");
  g_autoptr (GVariant) partial = NULL;
  FerryReceiver *partials;
  FerryFuture *delivery;
  FerryFuture *call;
  const char *url;
  const char *text;

  assert_answers (ferry_plugin_call (plugin, "fetch", g_variant_new_strv (urls + 1, 2)), "{'fetched': 1, 'failed': 1}");

  script_add (stalled, "", THEN_STALL);
  call = ferry_plugin_call_streaming (plugin, "fetch", g_variant_new_strv (urls, 2), 1, &partials);
  delivery = ferry_deliver_each (rig->fixture->handle, partials, keep_partial, &partial, NULL);
  iterate_until (partial != NULL && script_get_requests (stalled)->count == 1);

  g_variant_get (partial, "(&s&s)", &url, &text);
  assert_string_equal (url, urls[1]);
  assert_string_equal (text, "200, 6 bytes");
  assert_false (ferry_future_is_done (call));

  ferry_future_cancel (call);
  assert_cancelled (call);
  assert_ends (delivery);
  iterate_until (script_get_hang_ups (stalled)->count == 1);
}

static void
test_cancel_reload_and_unload_each_end_the_transfer (void **state)
{
  Rig *rig = *state;
  g_autoptr (Script) stalled = script_new ();
  FerryPlugin *plugin = load_example (rig, "digest");

  script_add (stalled, "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhalf", THEN_STALL);

  for (guint round = 1; round <= 3; round++)
    {
      FerryFuture *call = digest (plugin, script_get_url (stalled));

      iterate_until (script_get_requests (stalled)->count == round);

      if (round == 1)
        ferry_future_cancel (call);
      else if (round == 2)
        assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
      else
        rig_unload (rig, plugin);

      assert_cancelled (call);
      iterate_until (script_get_hang_ups (stalled)->count == round);
    }
}

static FerryHttpResponse *
answer_with_name (FerryHttpRequest *request,
                  FerryHttpChain *next,
                  gpointer name,
                  GError **error)
{
  g_autoptr (GBytes) body = g_bytes_new_static (name, strlen (name));

  return ferry_http_response_new (request, 200, NULL, body);
}

static FerryHttpClient *
new_named_client (Rig *rig,
                  const char *name)
{
  FerryHttpClient *client = ferry_http_client_new (rig->fixture->handle);

  ferry_http_client_add_interceptor (client, answer_with_name, (gpointer) name, NULL);
  return client;
}

static GVariant *
name_the_client (FerryCall *call,
                 GVariant *args,
                 gpointer data,
                 GError **error)
{
  g_autoptr (FerryHttpResponse) response = ferry_await (ferry_http_get (NULL, "http://nowhere.test/"), error);

  return response != NULL ? g_variant_new_take_string (ferry_http_response_dup_text (response, NULL)) : NULL;
}

static gboolean
add_naming_hook (FerryPlugin *plugin,
                 GError **error)
{
  ferry_plugin_add_hook (plugin, "name", NULL, FERRY_HOOK_MODE_BLOCKING, name_the_client, NULL, NULL);
  return TRUE;
}

static void
test_a_host_gives_its_plugins_a_client (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryHttpClient) common = new_named_client (rig, "common");
  g_autoptr (FerryHttpClient) own = new_named_client (rig, "own");
  FerryPlugin *plugin;

  ferry_http_set_default_client (rig->fixture->handle, common);
  ferry_plugin_host_add_hook (rig->host, "name", NULL, FERRY_HOOK_MODE_TASK, name_the_client, NULL, NULL);
  on_activate (add_naming_hook);
  plugin = rig_load (rig, "user", NULL);
  assert_answers (ferry_plugin_call (plugin, "name", NULL), "'common'");

  ferry_plugin_set_http_client (plugin, own);
  assert_answers (ferry_plugin_call (plugin, "name", NULL), "'own'");
  assert_answers (ferry_plugin_call_host (plugin, "name", NULL), "'common'");

  rig_unload (rig, plugin);
  assert_true (ferry_plugin_host_load_plugin (rig->host, plugin, NULL));
  assert_answers (ferry_plugin_call (plugin, "name", NULL), "'own'");
  ferry_plugin_set_http_client (plugin, NULL);
  assert_answers (ferry_plugin_call (plugin, "name", NULL), "'common'");
}

static void
note_freed (gpointer name)
{
  journal_add ("freed");
}

static gboolean
intercept_the_default (FerryPlugin *plugin,
                       GError **error)
{
  g_autoptr (FerryHttpClient) client = ferry_http_dup_default_client (NULL);

  ferry_http_client_add_interceptor (client, answer_with_name, "plugin", note_freed);
  return TRUE;
}

static void
test_an_interceptor_goes_with_its_plugin (void **state)
{
  Rig *rig = *state;
  const char *url = nginx_url (NGINX_HTTP, "/hello");
  g_autoptr (FerryHttpResponse) during = NULL;
  g_autoptr (FerryHttpResponse) after = NULL;
  FerryPlugin *plugin;

  on_activate (intercept_the_default);
  plugin = rig_load (rig, "meddler", NULL);
  during = iterate_for (ferry_http_get (rig->fixture->handle, url), NULL);
  assert_memory_equal (g_bytes_get_data (ferry_http_response_get_body (during), NULL), "plugin", 6);

  rig_unload (rig, plugin);
  assert_journal ("freed");
  after = iterate_for (ferry_http_get (rig->fixture->handle, url), NULL);
  assert_memory_equal (g_bytes_get_data (ferry_http_response_get_body (after), NULL), "hello\n", 6);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST_ON_BOTH (test_a_host_gives_its_plugins_a_client),
    RIG_TEST_ON_BOTH (test_an_interceptor_goes_with_its_plugin),
    RIG_TEST (test_main_loop_runs_while_100_hooks_block_on_http),
    RIG_TEST (test_main_loop_runs_while_100_hooks_block_on_https),
    RIG_TEST_ON_BOTH (test_digest_and_its_errors),
    RIG_TEST_ON_BOTH (test_survey_reports_each_page_as_it_arrives),
    RIG_TEST_ON_BOTH (test_cancel_reload_and_unload_each_end_the_transfer),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
