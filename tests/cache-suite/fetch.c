/* SPDX-License-Identifier: MIT */

/* Makes the requests that drive.mjs sends it, all at once, on one client with a cache.  Usage: fetch FOLDER
 *
 * Each line holds percent-encoded words, parted by tabs:
 *
 *   in    ID  METHOD  URL  follow|manual  BODY  NAME VALUE...
 *   out   ID  STATUS  BODY  NAME VALUE...      or      ID  0  MESSAGE */

#include <ferry.h>
#include <stdio.h>
#include <stdlib.h>

static FerryHttpClient *client;

static void
append_word (GString *line,
             gconstpointer data,
             gsize size)
{
  g_autofree char *escaped = g_uri_escape_bytes (data, size, NULL);

  g_string_append_printf (line, "\t%s", escaped);
}

static void
append_response (GString *line,
                 FerryHttpResponse *response)
{
  g_auto (GStrv) names = ferry_http_response_dup_header_names (response);
  GBytes *body = ferry_http_response_get_body (response);

  g_string_append_printf (line, "\t%u", ferry_http_response_get_status (response));
  append_word (line, g_bytes_get_data (body, NULL), g_bytes_get_size (body));
  for (char **name = names; *name != NULL; name++)
    {
      g_auto (GStrv) values = ferry_http_response_dup_header_values (response, *name);
      g_autofree char *value = g_strjoinv (", ", values);

      append_word (line, *name, strlen (*name));
      append_word (line, value, strlen (value));
    }
}

static FerryHttpResponse *
send_words (char **words,
            GError **error)
{
  g_autoptr (FerryHttpRequest) request = ferry_http_request_new (words[1], words[2]);
  g_autoptr (GBytes) body = g_bytes_new (words[4], strlen (words[4]));

  ferry_http_request_set_check_status (request, FALSE);
  ferry_http_request_set_follow_redirects (request, g_str_equal (words[3], "follow"));
  if (g_bytes_get_size (body) > 0)
    ferry_http_request_set_body (request, "text/plain", body);
  for (char **field = words + 5; *field != NULL; field += 2)
    if (!ferry_http_request_add_header (request, field[0], field[1], error))
      return NULL;

  return ferry_await (ferry_http_send (NULL, client, request), error);
}

static gpointer
fetch (gpointer data,
       GError **unused)
{
  char **words = data;
  g_autoptr (GError) error = NULL;
  g_autoptr (FerryHttpResponse) response = send_words (words, &error);
  g_autoptr (GString) line = g_string_new (words[0]);

  if (response != NULL)
    append_response (line, response);
  else
    append_word (g_string_append (line, "\t0"), error->message, strlen (error->message));

  puts (line->str);
  fflush (stdout);
  return NULL;
}

int
main (int argc,
      char **argv)
{
  char *line = NULL;
  size_t capacity = 0;

  g_assert_cmpint (argc, ==, 2);
  client = ferry_http_client_new (NULL);
  ferry_http_client_set_cache (client, argv[1], 64 * 1024 * 1024);

  while (getline (&line, &capacity, stdin) > 0)
    {
      char **words = g_strsplit (g_strdelimit (line, "\n", '\0'), "\t", -1);

      for (char **word = words; *word != NULL; word++)
        {
          g_autofree char *escaped = *word;

          *word = g_uri_unescape_string (escaped, NULL);
        }
      ferry_future_unref (ferry_spawn (NULL, fetch, words, (GDestroyNotify) g_strfreev, NULL));
    }

  free (line);
  return EXIT_SUCCESS;
}
