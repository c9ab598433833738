/* SPDX-License-Identifier: MIT */

/* A second user of Ferry in WeeChat. "/neighbour" counts the default runtime's
 * tasks, and "/neighbour URL" fetches the URL. */

#include <ferry.h>
#include <weechat-plugin.h>

WEECHAT_PLUGIN_NAME ("neighbour")
WEECHAT_PLUGIN_DESCRIPTION ("Shares a process with another user of Ferry")
WEECHAT_PLUGIN_AUTHOR ("The Ferry project")
WEECHAT_PLUGIN_VERSION ("1.0")
WEECHAT_PLUGIN_LICENSE ("MIT")

int weechat_plugin_init (struct t_weechat_plugin *plugin, int argc, char **argv);
int weechat_plugin_end (struct t_weechat_plugin *plugin);

static struct t_weechat_plugin *weechat_plugin;
static FerryScope *scope;

/* Runs on a worker, so it writes past WeeChat. */
static gpointer
fetch (gpointer url,
       GError **error)
{
  g_autoptr (FerryHttpResponse) response = ferry_await (ferry_http_get (NULL, url), error);

  if (response != NULL)
    g_print ("neighbour got %u\n", ferry_http_response_get_status (response));
  else
    g_print ("neighbour got an error: %s\n", (*error)->message);

  return NULL;
}

static int
run_command (const void *pointer,
             void *data,
             struct t_gui_buffer *buffer,
             int argc,
             char **argv,
             char **argv_eol)
{
  FerryHandle *handle = ferry_scope_get_handle (scope);

  if (argc > 1)
    ferry_future_unref (ferry_spawn (handle, fetch, g_strdup (argv[1]), g_free, NULL));
  else
    g_print ("neighbour sees %" G_GUINT64_FORMAT " tasks\n",
             ferry_handle_get_counter (handle, FERRY_COUNTER_STARTED_TASKS));

  return WEECHAT_RC_OK;
}

int
weechat_plugin_init (struct t_weechat_plugin *plugin,
                     int argc,
                     char **argv)
{
  weechat_plugin = plugin;
  scope = ferry_scope_new (NULL);
  weechat_hook_command ("neighbour", "", "", "", "", run_command, NULL, NULL);
  return WEECHAT_RC_OK;
}

int
weechat_plugin_end (struct t_weechat_plugin *plugin)
{
  g_autoptr (GError) error = NULL;

  ferry_scope_shutdown (scope, 0, 10000, &error);
  g_assert_no_error (error);
  g_clear_object (&scope);
  return WEECHAT_RC_OK;
}
