/* SPDX-License-Identifier: MIT */

#include "tests/bridge/http/cache-checks.h"

#include <sys/stat.h>

Rig *
rig_new (Fixture *f,
         guint64 max_bytes)
{
  static guint n_folders;
  Rig *self = g_new0 (Rig, 1);

  self->handle = f->handle;
  self->client = ferry_http_client_new (f->handle);
  self->script = script_new ();
  self->url = script_get_url (self->script);
  self->folder = scratch_file (lasting ("cache-%u", n_folders++));
  ferry_http_client_set_cache (self->client, self->folder, max_bytes);
  return self;
}

void
rig_free (Rig *self)
{
  g_object_unref (self->client);
  script_free (self->script);
  g_free (self);
}

void
add_reply (Rig *self,
           guint status,
           const char *fields,
           const char *body)
{
  script_add (self->script, lasting ("HTTP/1.1 %u X\r\n%sContent-Length: %zu\r\n\r\n%s", status, fields, strlen (body), body), THEN_KEEP);
}

void
add_bytes (Rig *self,
           const char *fields,
           GBytes *body)
{
  GString *reply = g_string_new (NULL);

  g_string_printf (reply, "HTTP/1.1 200 OK\r\n%sContent-Length: %zu\r\n\r\n", fields, g_bytes_get_size (body));
  g_string_append_len (reply, g_bytes_get_data (body, NULL), (gssize) g_bytes_get_size (body));
  script_add_bytes (self->script, g_string_free_to_bytes (reply), THEN_KEEP);
  g_bytes_unref (body);
}

guint
count_requests (Rig *self)
{
  return script_get_requests (self->script)->count;
}

FerryHttpRequest *
prepare (Rig *self,
         const char *method,
         const char *path,
         const char *fields)
{
  g_autofree char *url = g_strconcat (self->url, path, NULL);
  FerryHttpRequest *made = request (method, url);
  g_auto (GStrv) lines = g_strsplit (fields, "\n", -1);

  ferry_http_request_set_check_status (made, FALSE);
  for (char **line = lines; *line != NULL; line++)
    {
      g_auto (GStrv) parts = g_strsplit (*line, ": ", 2);

      assert_true (ferry_http_request_add_header (made, parts[0], parts[1], NULL));
    }

  return made;
}

const char *
describe (FerryFuture *future)
{
  g_autoptr (GEnumClass) sources = g_type_class_ref (FERRY_TYPE_HTTP_SOURCE);
  FerryHttpResponse *response = response_of (future);
  g_autofree char *text = ferry_http_response_dup_text (response, NULL);

  return lasting ("%u %s %s", ferry_http_response_get_status (response),
                  g_enum_get_value (sources, (int) ferry_http_response_get_source (response))->value_nick, text);
}

GBytes *
read_all (FerryHttpResponse *response)
{
  g_autoptr (GError) error = NULL;
  GByteArray *all = g_byte_array_new ();

  for (GBytes *chunk; (chunk = ferry_http_response_read (response, &error)) != NULL; g_bytes_unref (chunk))
    g_byte_array_append (all, g_bytes_get_data (chunk, NULL), g_bytes_get_size (chunk));

  assert_no_error (error);
  return g_byte_array_free_to_bytes (all);
}

GPtrArray *
list_files (const char *folder,
            const char *pattern)
{
  GPtrArray *paths = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GDir) listing = g_dir_open (folder, 0, NULL);

  for (const char *name; listing != NULL && (name = g_dir_read_name (listing)) != NULL;)
    {
      g_autofree char *path = g_build_filename (folder, name, NULL);

      if (g_file_test (path, G_FILE_TEST_IS_DIR))
        g_ptr_array_extend_and_steal (paths, list_files (path, pattern));
      else if (g_pattern_match_simple (pattern, name))
        g_ptr_array_add (paths, g_steal_pointer (&path));
    }

  return paths;
}

guint
count_entries (const char *folder)
{
  g_autoptr (GPtrArray) paths = list_files (folder, "*.?");

  return paths->len;
}

guint
count_drafts (const char *folder)
{
  g_autoptr (GPtrArray) paths = list_files (folder, "draft-*");

  return paths->len;
}

guint64
measure_entries (const char *folder)
{
  g_autoptr (GPtrArray) paths = list_files (folder, "*.?");
  guint64 total = 0;
  struct stat status;

  for (guint i = 0; i < paths->len; i++)
    if (stat (paths->pdata[i], &status) == 0)
      total += (status.st_size + 4095) / 4096 * 4096;

  return total;
}

ScriptEnding
reply_after_gate (int fd,
                  gpointer gate)
{
  pass_gate (gate, NULL);
  script_say (fd, "HTTP/1.1 200 OK\r\n" FRESH "Content-Length: 4\r\n\r\nlate");
  return THEN_KEEP;
}
