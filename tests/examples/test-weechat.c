/* SPDX-License-Identifier: MIT */

#include "tests/examples/stage.h"

#include <string.h>

#include "tests/support/servers/script.h"

static const char *title_plugin;

static void
load (Child *weechat,
      const char *path)
{
  child_send (weechat, "/plugin load %s", path);
  child_expect (weechat, "\" loaded");
  child_expect (weechat, "ran /plugin load");
}

static void
unload_title (Child *weechat)
{
  child_send (weechat, "/plugin unload title");
  child_expect (weechat, "Plugin \"title\" unloaded");
  child_expect (weechat, "ran /plugin unload");
}

static Child *
start_weechat (void)
{
  g_autofree char *command = g_strconcat ("/plugin load ", stage_require_built ("WEECHAT_REMOTE"), NULL);
  Child *weechat = child_start (FOREIGN ("weechat-headless"), "--dir", stage.home, "--no-plugin",
                                "--no-connect", "--run-command", command);

  load (weechat, title_plugin);
  return weechat;
}

static void
stall (Child *weechat)
{
  child_send (weechat, "/title %s/stall", stage.url);
  child_expect (stage.server, "GET /stall");
}

static void
quit (Child *weechat)
{
  child_send (weechat, "/quit");
  child_assert_exits (weechat, 0);
}

static void
test_shows_titles_while_another_request_stalls (void **state)
{
  g_autoptr (Child) weechat = start_weechat ();

  stall (weechat);
  child_send (weechat, "/title %s/page/7", stage.url);
  child_expect (weechat, "[weechat] Title: Page 7");
  child_send (weechat, "/title %s/page/1?title=Caf%%C3%%A9+%%26+%%3Cbar%%3E%%0A+100%%25s", stage.url);
  child_expect (weechat, "Title: Café & <bar> 100%s");
  quit (weechat);
}

static void
test_reads_a_title_as_html (void **state)
{
  static const char *const cases[][2] = {
    { "<title>Q&A &mdash; x</title>", "Title: Q&A — x" },
    { "<TITLE lang=fr>caf&eacute; &#233;&#xE9; &unknown;</Title >", "Title: café éé &unknown;" },
    { "<title>a < b <i>é</i></title>", "Title: a < b <i>é</i>" },
    { "<title>bell&#7;&#10;</title><title>other</title>", "Title: bell" },
  };
  g_autoptr (Child) weechat = start_weechat ();
  g_autoptr (Script) script = script_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autofree char *reply = g_strconcat ("HTTP/1.1 200 OK\r\n\r\n", cases[i][0], NULL);

      script_add (script, reply, THEN_CLOSE);
      child_send (weechat, "/title %s", script_get_url (script));
      child_expect (weechat, cases[i][1]);
    }

  quit (weechat);
}

static void
test_says_why_there_is_no_title (void **state)
{
  g_autoptr (Child) weechat = start_weechat ();

  child_send (weechat, "/title %s/status/404", stage.url);
  assert_contains (child_expect (weechat, "] title: "), "404");
  child_send (weechat, "/title %s/bytes/100", stage.url);
  assert_contains (child_expect (weechat, "] title: "), "has no title");
  quit (weechat);
}

static void
test_unload_ends_a_stalled_request_and_says_farewell (void **state)
{
  g_autoptr (Child) weechat = start_weechat ();

  child_send (weechat, "/set plugins.var.title.farewell_url %s/echo", stage.url);
  stall (weechat);
  unload_title (weechat);
  child_expect_count (stage.server, "gone /stall", 1);
  child_expect_count (stage.server, "POST /echo Goodbye from WeeChat", 1);

  load (weechat, title_plugin);
  child_send (weechat, "/title %s/page/2", stage.url);
  child_expect (weechat, "Title: Page 2");
  quit (weechat);
  assert_int_equal (child_count_lines (weechat, "] title: "), 0);
}

static void
test_quits_though_the_farewell_stalls_too (void **state)
{
  g_autoptr (Child) weechat = start_weechat ();

  child_send (weechat, "/set plugins.var.title.farewell_url %s/stall/farewell", stage.url);
  stall (weechat);
  quit (weechat);
  child_expect (stage.server, "POST /stall/farewell");
}

static void
test_unused_plugin_starts_no_thread (void **state)
{
  g_autoptr (Child) weechat = start_weechat ();

  assert_int_equal (child_count_threads (weechat), 1);
  unload_title (weechat);
  assert_int_equal (child_count_threads (weechat), 1);
  assert_false (child_has_mapped (weechat, title_plugin));

  /* The count does notice Ferry's threads. */
  load (weechat, title_plugin);
  stall (weechat);
  assert_true (child_count_threads (weechat) > 1);
  quit (weechat);
}

static void
test_two_plugins_share_a_runtime_and_unload_apart (void **state)
{
  static const char answer[] = "HTTP/1.1 204 No Content\r\n\r\n";
  g_autoptr (Child) weechat = start_weechat ();
  g_autoptr (GSocketListener) listener = g_socket_listener_new ();
  g_autoptr (GSocketAddress) loopback = g_inet_socket_address_new_from_string ("127.0.0.1", 0);
  g_autoptr (GSocketAddress) bound = NULL;
  g_autoptr (GSocket) request = NULL;

  load (weechat, stage_require_built ("WEECHAT_NEIGHBOUR"));
  child_send (weechat, "/neighbour");
  assert_contains (child_expect (weechat, "neighbour sees"), " 0 tasks");
  stall (weechat);
  child_send (weechat, "/neighbour");
  assert_contains (child_expect (weechat, "neighbour sees"), " 1 tasks");

  /* The neighbour's request is answered from here, and only after the other plugin has gone. */
  assert_true (g_socket_listener_add_address (listener, loopback, G_SOCKET_TYPE_STREAM,
                                              G_SOCKET_PROTOCOL_TCP, NULL, &bound, NULL));
  child_send (weechat, "/neighbour http://127.0.0.1:%u/",
              g_inet_socket_address_get_port (G_INET_SOCKET_ADDRESS (bound)));
  request = g_socket_listener_accept_socket (listener, NULL, NULL, NULL);
  assert_true (g_socket_condition_wait (request, G_IO_IN, NULL, NULL));

  unload_title (weechat);
  child_expect (stage.server, "gone /stall");
  assert_int_equal (g_socket_send (request, answer, strlen (answer), NULL, NULL), strlen (answer));
  assert_contains (child_expect (weechat, "neighbour got"), "204");
  quit (weechat);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    STAGE_TEST (test_shows_titles_while_another_request_stalls),
    STAGE_TEST (test_reads_a_title_as_html),
    STAGE_TEST (test_says_why_there_is_no_title),
    STAGE_TEST (test_unload_ends_a_stalled_request_and_says_farewell),
    STAGE_TEST (test_quits_though_the_farewell_stalls_too),
    STAGE_TEST (test_unused_plugin_starts_no_thread),
    STAGE_TEST (test_two_plugins_share_a_runtime_and_unload_apart),
  };

  title_plugin = stage_require_built ("WEECHAT_PLUGIN");
  stage_require_program ("weechat-headless");
  return cmocka_run_group_tests (tests, NULL, NULL);
}
