/* SPDX-License-Identifier: MIT */

/* http_get(URL) for SQLite:
 *
 *   .load ./http
 *   select http_get('http://127.0.0.1:8080/page/1');
 *
 * An SQL function must have its value when it returns, so it blocks its caller. */

#include <ferry.h>
#include <sqlite3ext.h>

SQLITE_EXTENSION_INIT1

#define INTERRUPT_CHECK_MS 50

__attribute__ ((visibility ("default"))) int sqlite3_http_init (sqlite3 *db, char **message, const sqlite3_api_routines *api);

/* sqlite3_interrupt() calls nobody, but from then on every statement fails.
 * From SQLite 3.41 there is sqlite3_is_interrupted(). */
static gboolean
is_interrupted (sqlite3 *db)
{
  return sqlite3_exec (db, "select 1", NULL, NULL, NULL) == SQLITE_INTERRUPT;
}

/* ferry_block_on() would do, but for the need to look up now and then. A timeout would
 * cancel the transfer; a select leaves it running. */
static FerryHttpResponse *
get_until_interrupted (FerryHandle *handle,
                       const char *url,
                       sqlite3 *db,
                       GError **error)
{
  g_autoptr (FerryFuture) transfer = ferry_http_get (handle, url);

  while (!ferry_future_is_done (transfer))
    {
      FerryFuture *either[] = { ferry_future_ref (transfer), ferry_sleep (handle, INTERRUPT_CHECK_MS) };

      if (ferry_select (either, G_N_ELEMENTS (either), FERRY_SELECT_NONE, error) < 0)
        return NULL;

      if (is_interrupted (db))
        ferry_future_cancel (transfer);
    }

  return ferry_block_on (handle, g_steal_pointer (&transfer), error);
}

static void
http_get (sqlite3_context *context,
          int argc,
          sqlite3_value **argv)
{
  FerryHandle *handle = ferry_scope_get_handle (sqlite3_user_data (context));
  const char *url = (const char *) sqlite3_value_text (argv[0]);
  g_autoptr (FerryHttpResponse) response = NULL;
  g_autoptr (GError) error = NULL;
  const char *body;
  gsize size;

  if (url == NULL)
    return;

  response = get_until_interrupted (handle, url, sqlite3_context_db_handle (context), &error);
  if (g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    {
      sqlite3_result_error_code (context, SQLITE_INTERRUPT);
      return;
    }

  if (response == NULL)
    {
      sqlite3_result_error (context, error->message, -1);
      return;
    }

  /* A blob, as readfile() gives; cast it to text where that is what it holds. */
  body = g_bytes_get_data (ferry_http_response_get_body (response), &size);
  sqlite3_result_blob64 (context, size > 0 ? body : "", size, SQLITE_TRANSIENT);
}

/* Runs as the connection closes, before SQLite calls dlclose(). */
static void
shut_down (void *data)
{
  g_autoptr (FerryScope) scope = data;
  g_autoptr (GError) error = NULL;

  if (!ferry_scope_shutdown (scope, 0, 2000, &error))
    sqlite3_log (SQLITE_WARNING, "http_get: %s", error->message);
}

int
sqlite3_http_init (sqlite3 *db,
                   char **message,
                   const sqlite3_api_routines *api)
{
  SQLITE_EXTENSION_INIT2 (api);

  /* DIRECTONLY keeps the views and triggers of someone else's database off the network. */
  return sqlite3_create_function_v2 (db, "http_get", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                     ferry_scope_new (NULL), http_get, NULL, NULL, shut_down);
}
