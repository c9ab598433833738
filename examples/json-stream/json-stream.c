/* SPDX-License-Identifier: MIT */

/* json-glib's synchronous parser reads a reply from the network, in a job, while the main loop
 * shows how much has arrived. Usage: json-stream URL */

#include <ferry.h>
#include <json-glib/json-glib.h>
#include <locale.h>

typedef struct
{
  GMainLoop *loop;
  int exit_status;
} Program;

static gpointer
fetch_json (gpointer request,
            GError **error)
{
  g_autoptr (FerryHttpResponse) response = ferry_block_on (NULL, ferry_http_open (NULL, NULL, request), error);
  g_autoptr (JsonParser) parser = json_parser_new_immutable ();

  if (response == NULL ||
      !json_parser_load_from_stream (parser, ferry_http_response_get_stream (response), ferry_get_cancellable (), error))
    return NULL;

  return json_parser_steal_root (parser);
}

static void
show_progress (gint64 sent,
               gint64 send_total,
               gint64 received,
               gint64 receive_total,
               gpointer data)
{
  g_printerr ("%" G_GINT64_FORMAT " bytes have arrived\n", received);
}

static void
show_json (gpointer value,
           const GError *error,
           gpointer data)
{
  g_autoptr (JsonNode) root = value;
  g_autofree char *text = root != NULL ? json_to_string (root, TRUE) : NULL;
  Program *program = data;

  if (text != NULL)
    g_print ("%s\n", text);
  else
    g_printerr ("json-stream: %s\n", error != NULL ? error->message : "The reply is empty");

  program->exit_status = text != NULL ? 0 : 1;
  g_main_loop_quit (program->loop);
}

int
main (int argc,
      char **argv)
{
  g_autoptr (GMainLoop) loop = g_main_loop_new (NULL, FALSE);
  Program program = { loop };
  FerryHttpRequest *request;

  (void) setlocale (LC_ALL, "");
  if (argc != 2)
    {
      g_printerr ("Usage: json-stream URL\n");
      return 2;
    }

  request = ferry_http_request_new ("GET", argv[1]);
  ferry_http_request_set_progress_func (request, show_progress, NULL, NULL);
  ferry_deliver (NULL, ferry_spawn_blocking (NULL, fetch_json, request, g_object_unref, (GDestroyNotify) json_node_unref),
                 show_json, &program, NULL);

  g_main_loop_run (loop);
  return program.exit_status;
}
