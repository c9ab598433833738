/* SPDX-License-Identifier: MIT */

/* "/title URL" shows the title of a web page. If plugins.var.title.farewell_url
 * is set, the plugin posts a farewell there as it is unloaded.
 *
 * WeeChat has no GLib loop, and its functions may be called only on its own
 * thread. A pollable scope gives it one descriptor to watch, and runs the
 * deliveries when WeeChat says that the descriptor is readable. */

#include <ferry.h>
#include <libxml/HTMLparser.h>
#include <string.h>
#include <weechat-plugin.h>

WEECHAT_PLUGIN_NAME ("title")
WEECHAT_PLUGIN_DESCRIPTION ("Shows the title of a web page")
WEECHAT_PLUGIN_AUTHOR ("The Ferry project")
WEECHAT_PLUGIN_VERSION ("1.0")
WEECHAT_PLUGIN_LICENSE ("MIT")

int weechat_plugin_init (struct t_weechat_plugin *plugin, int argc, char **argv);
int weechat_plugin_end (struct t_weechat_plugin *plugin);

static struct t_weechat_plugin *weechat_plugin;
static FerryScope *scope;
static struct t_hook *scope_watch;

/* HTML is not XML: a title may hold "&mdash;", or a bare "&". */
static char *
find_title (const char *html,
            GError **error)
{
  g_auto (GStrv) parts = g_regex_split_simple ("<title\\b[^>]*>(.*?)</title\\s*>", html, G_REGEX_CASELESS | G_REGEX_DOTALL, 0);
  g_autoptr (GRegex) blanks = g_regex_new ("[[:space:][:cntrl:]]+", 0, 0, NULL);
  g_autoptr (GString) markup = NULL;
  htmlDocPtr document;
  xmlChar *text;
  char *title;

  if (g_strv_length (parts) < 2)
    {
      g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND, "The page has no title");
      return NULL;
    }

  /* A title has no tags, though older versions of libxml2 would look for them. */
  markup = g_string_new (parts[1]);
  g_string_replace (markup, "<", "&lt;", 0);
  document = htmlReadDoc (BAD_CAST g_string_prepend (markup, "<p>")->str, NULL, "UTF-8", HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING);
  text = xmlNodeGetContent (xmlDocGetRootElement (document));

  /* To WeeChat, control characters would be colours and columns. */
  title = g_regex_replace_literal (blanks, text != NULL ? (char *) text : "", -1, 0, " ", 0, error);
  xmlFree (text);
  xmlFreeDoc (document);
  return title;
}

/* A task on one of Ferry's workers: it may wait, but must not call WeeChat. */
static gpointer
fetch_title (gpointer url,
             GError **error)
{
  g_autoptr (FerryHttpResponse) response = ferry_await (ferry_http_get (NULL, url), error);
  g_autofree char *html = response != NULL ? ferry_http_response_dup_text (response, error) : NULL;

  return html != NULL ? find_title (html, error) : NULL;
}

/* A delivery, on WeeChat's thread. The buffer may have closed meanwhile, so it goes by name. */
static void
show_title (gpointer value,
            const GError *error,
            gpointer buffer_name)
{
  struct t_gui_buffer *buffer = weechat_buffer_search ("==", buffer_name);
  g_autofree char *title = value;

  if (error != NULL)
    weechat_printf (buffer, "%stitle: %s", weechat_prefix ("error"), error->message);
  else
    weechat_printf (buffer, "Title: %s", title);
}

static int
on_title_command (const void *pointer,
                  void *data,
                  struct t_gui_buffer *buffer,
                  int argc,
                  char **argv,
                  char **argv_eol)
{
  FerryHandle *handle = ferry_scope_get_handle (scope);

  WEECHAT_COMMAND_MIN_ARGS (2, "");

  ferry_deliver (handle, ferry_spawn (handle, fetch_title, g_strdup (argv[1]), g_free, g_free),
                 show_title, g_strdup (weechat_buffer_get_string (buffer, "full_name")), g_free);
  return WEECHAT_RC_OK;
}

static int
on_scope_readable (const void *pointer,
                   void *data,
                   int fd)
{
  ferry_scope_dispatch (scope);
  return WEECHAT_RC_OK;
}

int
weechat_plugin_init (struct t_weechat_plugin *plugin,
                     int argc,
                     char **argv)
{
  g_autoptr (GError) error = NULL;

  weechat_plugin = plugin;
  xmlInitParser ();

  scope = ferry_scope_new_pollable (NULL, &error);
  if (scope == NULL)
    {
      weechat_printf (NULL, "%stitle: %s", weechat_prefix ("error"), error->message);
      return WEECHAT_RC_ERROR;
    }

  scope_watch = weechat_hook_fd (ferry_scope_get_fd (scope), 1, 0, 0, on_scope_readable, NULL, NULL);
  weechat_hook_command ("title", "show the title of a web page", "<url>", "url: the page's address", "",
                        on_title_command, NULL, NULL);
  return WEECHAT_RC_OK;
}

static void
send_farewell (const char *url)
{
  static const char words[] = "Goodbye from WeeChat";
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new ("POST", url);
  g_autoptr (GBytes) body = g_bytes_new (words, strlen (words)); /* copied: dlclose() is near */

  ferry_http_request_set_body (request, "text/plain", body);
  ferry_future_unref (ferry_http_send (ferry_scope_get_handle (scope), NULL, request));
}

int
weechat_plugin_end (struct t_weechat_plugin *plugin)
{
  const char *farewell_url = weechat_config_get_plugin ("farewell_url");
  g_autoptr (GError) error = NULL;

  if (farewell_url != NULL && *farewell_url != '\0')
    send_farewell (farewell_url);

  /* Titles, which wait to be delivered, are cancelled at once. The farewell gets a second's grace. */
  weechat_unhook (scope_watch);
  if (!ferry_scope_shutdown (scope, 1000, 3000, &error))
    g_warning ("title: %s", error->message);

  g_clear_object (&scope);
  return WEECHAT_RC_OK;
}
