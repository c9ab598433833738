/* SPDX-License-Identifier: MIT */

/* The jar and its file. As `test-http-cookies FILE URL` it is a process that shares the file. */

#include "tests/bridge/http/checks.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define WWW "http://www.example.test/"
#define LINE(name, value) "www.example.test\tFALSE\t/\tFALSE\t4102444800\t" name "\t" value
#define N_SHARED 40

static FerryHttpClient *
new_account_client (FerryHandle *handle,
                    const char *data_folder)
{
  g_autofree char *path = g_build_filename (data_folder, "cookies.txt", NULL);
  FerryHttpClient *client = ferry_http_client_new (handle);

  ferry_http_client_set_cookie_file (client, path);
  return client;
}

static gboolean
sign_out (FerryHttpClient *client,
          const char *domain,
          GError **error)
{
  g_autoptr (GPtrArray) left = NULL;

  if (!ferry_await (ferry_http_clear_cookies (NULL, client, domain), error) ||
      (left = ferry_await (ferry_http_list_cookies (NULL, client), error)) == NULL)
    return FALSE;

  for (guint i = 0; i < left->len; i++)
    g_debug ("%s still has a cookie", ferry_http_cookie_get_domain (left->pdata[i]));

  return TRUE;
}

/* A server that stands for every host, as it is the clients' proxy. */
typedef struct
{
  Script *script;
  _Atomic (const char *) fields;
} Web;

static Web web;

static ScriptEnding
serve (int fd,
       gpointer data)
{
  g_autofree char *reply = g_strdup_printf ("HTTP/1.1 200 OK\r\n%sContent-Length: 0\r\n\r\n", web.fields);

  script_say (fd, reply);
  return THEN_KEEP;
}

/* @path may be NULL. */
static FerryHttpClient *
new_client (Fixture *f,
            const char *path)
{
  FerryHttpClient *client = ferry_http_client_new (f->handle);

  ferry_http_client_set_proxy (client, script_get_url (web.script));
  if (path != NULL)
    ferry_http_client_set_cookie_file (client, path);
  else
    ferry_http_client_set_keep_cookies (client, TRUE);

  return client;
}

/* Returns the cookies that were sent. Each line of @cookies is a Set-Cookie field of the reply. */
static const char *
exchange (FerryHttpClient *client,
          FerryHttpRequest *get,
          const char *cookies)
{
  g_autoptr (GString) fields = g_string_new (cookies);
  g_autoptr (FerryHandle) handle = NULL;
  const char *line;

  g_string_replace (fields, "\n", "\r\nSet-Cookie: ", 0);
  web.fields = cookies != NULL ? lasting ("Set-Cookie: %s\r\n", fields->str) : "";
  g_object_get (client, "handle", &handle, NULL);
  response_of (ferry_http_send (handle, client, get));

  line = strstr (script_get_request (web.script, script_get_requests (web.script)->count - 1), "\r\nCookie: ");
  if (line == NULL)
    return "";

  assert_lacks (line + 1, "\r\nCookie: ");
  line += strlen ("\r\nCookie: ");
  return lasting ("%.*s", (int) strcspn (line, "\r"), line);
}

#define set(client, url, cookies) exchange (client, GET (url), cookies)
#define sent(client, url) exchange (client, GET (url), NULL)

static const char *
new_path (void)
{
  static guint count;

  return scratch_file (lasting ("cookies-%u.txt", count++));
}

static const char *
text_in (const char *path)
{
  g_autofree char *text = NULL;

  assert_true (g_file_get_contents (path, &text, NULL, NULL));
  return lasting ("%s", text);
}

static void
test_what_a_server_may_set (void **state)
{
  static const struct
  {
    const char *source;
    const char *cookies;
    const char *target;
    const char *sent;
  } cases[] = {
    { WWW, " a = b c ;x\nq=\"1\"\ne=\nl=\xe9=", WWW, "a=b c; q=\"1\"; e=; l=\xe9=" },
    { WWW, "nameless\n=x\nt=a\tb\nc=\x01\n;", WWW, "" },
    { WWW, "a=1\nb=1\nA=1\na=2", WWW, "a=2; b=1; A=1" },
    { WWW, "a=1", "http://sub.www.example.test/", "" },
    { WWW, "a=1", "http://WWW.example.test:81/", "a=1" },
    { WWW, "a=1; Domain=.Example.test", "http://other.example.test/", "a=1" },
    { WWW, "a=1; Domain=example.test", "http://myexample.test/", "" },
    { WWW, "a=1; Domain=other.example.test", "http://other.example.test/", "" },
    { WWW, "a=1; Domain=ample.test\nb=1; Domain=test", WWW, "" },
    { "http://a.co.uk/", "a=1; Domain=co.uk\nb=1; Domain=a.co.uk", "http://www.a.co.uk/", "b=1" },
    { "http://a.co.uk./", "a=1; Domain=co.uk.\nb=1; Domain=uk.", "http://a.co.uk./", "" },
    { "http://github.io/", "a=1; Domain=github.io", "http://a.github.io/", "" },
    { "http://127.0.0.1/", "a=1; Domain=0.0.1\nb=1; Domain=127.0.0.1", "http://127.0.0.1/", "b=1" },
    { "http://[::1]:81/", "a=1; Secure", "http://[::1]/", "a=1" },
    { WWW "a/b?/c/d", "a=1\nb=1; Path=/\nc=1; path=\"/a/x\"\nd=1; Path=x", WWW "a/x?q", "c=1; a=1; d=1; b=1" },
    { WWW, "a=1; Path=/a", WWW "ab", "" },
    { WWW, "a=1; Path=/a\nb=1; Path=/b", WWW "a/../b", "b=1" },
    { WWW, "a=1; Secure\n__Secure-b=1\n__host-c=1; Path=/", WWW, "" },
    { "http://localhost/", "__Host-a=1; Secure; Path=/\n__Host-b=1; Secure\n__Secure-c=1; Secure", "http://localhost/", "__Host-a=1; __Secure-c=1" },
    { WWW, "a=1\na=; Max-Age=0\nb=1; Max-Age=-1\nc=1; Max-Age=99999999999999999999\nd=1; Max-Age=x", WWW, "c=1; d=1" },
    { WWW, "a=1; Expires=Thu, 01-Jan-70 00:00:00 GMT\nb=1; expires=Sun Nov  6 08:49:37 1994\nc=1; Expires=30 Feb 1999 0:0:0", WWW, "c=1" },
    { WWW, "a=1; Max-Age=60; Expires=1 Jan 2000 0:0:0\nb=1; Expires=Fri, 31 Dec 9999 23:59:59 GMT", WWW, "a=1; b=1" },
  };

  harness_require (HAVE_PSL, "a build with libpsl");

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (FerryHttpClient) client = new_client (*state, NULL);

      set (client, cases[i].source, cases[i].cookies);
      assert_string_equal (sent (client, cases[i].target), cases[i].sent);
    }
}

static void
test_jar_and_header_make_one_line (void **state)
{
  g_autoptr (FerryHttpClient) client = new_client (*state, NULL);
  FerryHttpRequest *get;

  set (client, WWW, "a=1");
  get = GET (WWW);
  ferry_http_request_set_header (get, "Cookie", "mine=2", NULL);
  assert_string_equal (exchange (client, get, NULL), "a=1; mine=2");
}

static void
test_jar_goes_by_host_field_and_outlasts_being_off (void **state)
{
  g_autoptr (FerryHttpClient) client = new_client (*state, NULL);
  FerryHttpRequest *get = GET ("http://127.0.0.1/");

  ferry_http_request_set_header (get, "Host", "www.example.test:80", NULL);
  exchange (client, get, "a=1");
  ferry_http_client_set_keep_cookies (client, FALSE);
  assert_string_equal (set (client, WWW, "b=1"), "");
  ferry_http_client_set_keep_cookies (client, TRUE);
  assert_string_equal (sent (client, WWW), "a=1");
}

static void
test_flood_costs_only_its_own_site (void **state)
{
  g_autoptr (FerryHttpClient) client = new_client (*state, new_path ());
  g_autoptr (GPtrArray) cookies = NULL;
  g_autofree char *value = g_strnfill (4096, 'x');

  set (client, "http://other.test/", "keep=1; Max-Age=60");
  for (guint round = 0; round < 3; round++)
    {
      g_autoptr (GString) flood = g_string_new (lasting ("large=%s", value));

      for (guint i = 0; i < 100; i++)
        g_string_append_printf (flood, "\nc%u=%.100s; Max-Age=60", round * 100 + i, value);
      set (client, WWW, flood->str);
    }

  cookies = ferry_await (ferry_http_list_cookies (((Fixture *) *state)->handle, client), NULL);
  assert_int_equal (cookies->len, 180 + 1);
  assert_string_equal (ferry_http_cookie_get_name (cookies->pdata[0]), "c120");
  assert_in_range (strlen (sent (client, WWW)), 8000, 8180);
  assert_string_equal (sent (client, "http://other.test/"), "keep=1");
}

static void
test_recipes (void **state)
{
  const char *folder = lasting ("%s/new", new_path ());
  const char *path = lasting ("%s/cookies.txt", folder);
  g_autoptr (FerryHttpClient) client = new_account_client (NULL, folder);
  g_autoptr (FerryHttpClient) next_run = new_account_client (NULL, folder);
  GStatBuf status;

  ferry_http_client_set_proxy (client, script_get_url (web.script));
  ferry_http_client_set_proxy (next_run, script_get_url (web.script));
  set (client, WWW, "id=7; Max-Age=60\nsession=1");
  assert_contains (text_in (path), "\tid\t7\n");
  assert_int_equal (g_stat (path, &status), 0);
  assert_int_equal (status.st_mode & 0777, 0600);
  assert_int_equal (count_files (folder), 1);

  assert_string_equal (set (client, "http://myexample.test/", "b=1; Max-Age=60"), "");
  assert_string_equal (sent (client, WWW), "id=7; session=1");
  assert_string_equal (sent (next_run, WWW), "id=7");

  assert_true (sign_out (client, "Example.test", NULL));
  assert_string_equal (sent (client, WWW), "");
  assert_string_equal (sent (next_run, WWW), "");
  assert_string_equal (sent (next_run, "http://myexample.test/"), "b=1");
}

static void
test_opened_reply_waits_for_the_file (void **state)
{
  Fixture *f = *state;
  const char *path = new_path ();
  g_autoptr (FerryHttpClient) client = new_client (f, path);

  web.fields = "Set-Cookie: a=1; Max-Age=60\r\n";
  response_of (ferry_http_open (f->handle, client, GET (WWW)));
  assert_contains (text_in (path), "\ta\t1\n");
}

static void
test_cache_sets_no_cookie_but_revalidation_does (void **state)
{
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (Script) script = script_new ();
  FerryHttpRequest *get = GET (script_get_url (script));

  ferry_http_client_set_cookie_file (client, new_path ());
  ferry_http_client_set_cache (client, new_path (), 1000000);
  script_add (script, "HTTP/1.1 200 OK\r\nETag: \"1\"\r\nCache-Control: no-cache\r\nSet-Cookie: a=1\r\nContent-Length: 2\r\n\r\nok", THEN_KEEP);
  script_add (script, "HTTP/1.1 304 Same\r\nSet-Cookie: a=2; Max-Age=60\r\n\r\n", THEN_KEEP);
  script_add (script, "HTTP/1.1 304 Same\r\n\r\n", THEN_KEEP);
  for (int i = 0; i < 4; i++)
    assert_string_equal (text_of (ferry_http_send (f->handle, client, get)), "ok");

  assert_contains (script_get_request (script, 1), "Cookie: a=1\r\n");
  assert_contains (script_get_request (script, 2), "Cookie: a=2\r\n");
  assert_contains (script_get_request (script, 3), "Cookie: a=2\r\n");
}

static void
test_clients_share_a_file (void **state)
{
  const char *path = new_path ();
  g_autoptr (FerryHttpClient) one = new_client (*state, path);
  g_autoptr (FerryHttpClient) other = new_client (*state, path);

  set (one, WWW, "a=1; Max-Age=60\nb=1; Max-Age=60\nc=1; Max-Age=60");
  assert_string_equal (set (other, WWW, "a=2; Max-Age=60\nb=; Max-Age=0\nc=session"), "a=1; b=1; c=1");
  assert_string_equal (set (one, WWW, "d=1; Max-Age=60"), "a=2");
  assert_string_equal (sent (other, WWW), "a=2; d=1; c=session");

  ferry_http_client_set_cookie_file (one, new_path ());
  assert_string_equal (sent (one, WWW), "");
}

static int
share_file (const char *path,
            const char *url)
{
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (NULL);

  ferry_http_client_set_cookie_file (client, path);
  for (guint i = 0; i < N_SHARED; i++)
    g_object_unref (ferry_await (ferry_http_send (NULL, client, GET (url)), NULL));

  return 0;
}

static ScriptEnding
give_new_cookie (int fd,
                 gpointer count)
{
  g_autofree char *reply = g_strdup_printf ("HTTP/1.1 204 OK\r\nSet-Cookie: c%u=1; Max-Age=600\r\n\r\n", atomic_fetch_add ((atomic_uint *) count, 1));

  script_say (fd, reply);
  return THEN_KEEP;
}

static void
test_processes_lose_nothing_of_each_other (void **state)
{
  Fixture *f = *state;
  const char *path = new_path ();
  g_autoptr (FerryHttpClient) client = new_client (f, path);
  g_autoptr (Script) script = script_new ();
  g_autoptr (GPtrArray) cookies = NULL;
  atomic_uint count = 0;
  GPid children[2];
  int status;

  script_add_func (script, give_new_cookie, &count);
  for (int i = 0; i < 2; i++)
    children[i] = spawn_self (path, script_get_url (script), NULL);
  for (int i = 0; i < 2; i++)
    assert_true (waitpid (children[i], &status, 0) == children[i] && status == 0);

  cookies = ferry_await (ferry_http_list_cookies (f->handle, client), NULL);
  assert_int_equal (cookies->len, 2 * N_SHARED);
}

static void
store_result (GObject *source,
              GAsyncResult *result,
              gpointer slot)
{
  g_set_object ((GAsyncResult **) slot, result);
}

static void
test_sample_is_listed_and_cleared (void **state)
{
  const char *path = new_path ();
  g_autoptr (FerryHttpClient) client = new_client (*state, path);
  g_autoptr (GString) list = g_string_new (NULL);
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (GPtrArray) cookies = NULL;

  write_file (path, lasting ("%sdamaged\tsecret\n" LINE ("latin", "\xe9"), text_in (SAMPLES "/cookies-1/cookies.txt")));
  ferry_http_client_list_cookies_async (client, NULL, store_result, &result);
  iterate_until (result != NULL);
  cookies = ferry_http_client_list_cookies_finish (client, result, NULL);
  for (guint i = 0; i < cookies->len; i++)
    {
      FerryHttpCookie *cookie = cookies->pdata[i];

      assert_int_equal (ferry_http_cookie_get_expires (cookie), 4102444800);
      g_string_append_printf (list, "[%s%s %s=%s %d%d]", ferry_http_cookie_get_domain (cookie), ferry_http_cookie_get_path (cookie),
                              ferry_http_cookie_get_name (cookie), ferry_http_cookie_get_value (cookie),
                              ferry_http_cookie_is_secure (cookie), ferry_http_cookie_is_http_only (cookie));
    }
  assert_string_equal (list->str, "[.example.test/ theme=dark 00][www.example.test/account id=\"a b\" 11]"
                                  "[www.example.test/ empty= 00][www.example.test/ latin=\xef\xbf\xbd 00]");

  /* Plain http neither gets a secure cookie nor covers it with its own. */
  set (client, WWW, "id=fake; Path=/account/x");
  assert_lacks (sent (client, WWW "account/x"), "id=");

  g_clear_object (&result);
  ferry_http_client_clear_cookies_async (client, NULL, NULL, store_result, &result);
  iterate_until (result != NULL);
  assert_true (ferry_http_client_clear_cookies_finish (client, result, NULL));
  assert_string_equal (text_in (path), "# Netscape HTTP Cookie File\n");
  assert_fails (ferry_http_clear_cookies (NULL, client, ""), G_IO_ERROR, G_IO_ERROR_INVALID_ARGUMENT);
}

static void
store_message (const char *domain,
               GLogLevelFlags level,
               const char *message,
               gpointer slot)
{
  g_strlcpy (slot, message, 100);
}

static void
test_damaged_file_keeps_its_good_lines (void **state)
{
  /* clang-format off */
  static const char text[] = "\xef\xbb\xbf" LINE ("a", "1") "\r\n"
                             "\r\n"
                             "# a note\r\n"
                             "half a\tline\n"
                             LINE ("nul", "x\0y") "\n"
                             LINE ("bad", "x; y=1") "\n"
                             "#" LINE ("off", "1") "\n"
                             ".test\tTRUE\t/\tFALSE\t4102444800\tsuffix\t1\n"
                             "www.example.test\tFALSE\t/\tFALSE\tsoon\tdate\t1\n"
                             "www.example.test\tFALSE\t/\tFALSE\t1\texpired\t1\r"
                             "www.example.test\tFALSE\t/\tFALSE\t0\tb\n"
                             LINE ("c", "3");
  /* clang-format on */
  const char *path = new_path (), *link = new_path ();
  g_autoptr (FerryHttpClient) client = new_client (*state, link);
  g_autoptr (FerryHttpClient) next_run = new_client (*state, path);
  char message[100] = "";
  guint handler = g_log_set_handler ("Ferry", G_LOG_LEVEL_MESSAGE, store_message, message);

  assert_true (g_file_set_contents (path, text, sizeof text - 1, NULL));
  assert_int_equal (symlink (path, link), 0);
  assert_string_equal (set (client, WWW, "d=4; Max-Age=60"), "a=1; b=; c=3");
  g_log_remove_handler ("Ferry", handler);
  assert_contains (message, "Line 4 of");
  assert_string_equal (sent (next_run, WWW), "a=1; b=; c=3; d=4");
  assert_contains (text_in (path), "# a note\r\nhalf a\tline\n");
}

static void
test_unusable_file_fails_no_request (void **state)
{
  Fixture *f = *state;
  const char *path = new_path ();
  g_autoptr (FerryHttpClient) client = new_client (f, path);
  g_autoptr (GPtrArray) cookies = NULL;

  assert_int_equal (mkfifo (path, 0600), 0);
  set (client, WWW, "a=1; Max-Age=60");
  assert_string_equal (sent (client, WWW), "a=1");
  assert_fails (ferry_http_list_cookies (f->handle, client), G_IO_ERROR, G_IO_ERROR_NOT_REGULAR_FILE);

  g_unlink (path);
  cookies = ferry_await (ferry_http_list_cookies (f->handle, client), NULL);
  assert_contains (text_in (path), "\ta\t1\n");
}

static void
test_full_disk_loses_nothing (void **state)
{
  const char *path = new_path ();
  g_autoptr (FerryHttpClient) client = new_client (*state, path);
  const char *before;

  set (client, WWW, "a=1; Max-Age=60");
  before = text_in (path);

  limit_file_size (strlen (before) + 5);
  set (client, WWW, "b=1; Max-Age=60");
  limit_file_size (RLIM_INFINITY);
  assert_string_equal (text_in (path), before);

  assert_string_equal (sent (client, WWW), "a=1; b=1");
  assert_contains (text_in (path), "\tb\t1\n");
}

static void
test_locked_file_holds_up_nobody_else (void **state)
{
  Fixture *f = *state;
  const char *path = new_path ();
  g_autoptr (FerryHttpClient) client = new_client (f, path);
  g_autoptr (FerryHttpClient) other = new_client (f, NULL);
  g_autoptr (FerryScope) scope = ferry_scope_new (f->handle);
  int fd = open (path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  guint n_requests = script_get_requests (web.script)->count;
  FerryFuture *held;

  assert_int_equal (flock (fd, LOCK_EX), 0);
  web.fields = "Set-Cookie: a=1; Max-Age=60\r\n";
  held = ferry_http_send (ferry_scope_get_handle (scope), client, GET (WWW));
  event_wait (script_get_requests (web.script), n_requests + 1);
  set (other, WWW, "b=1");

  assert_true (ferry_scope_shutdown (scope, 0, FERRY_FOREVER, NULL));
  ferry_future_unref (held);
  assert_string_equal (text_in (path), "");
  close (fd);
}

static const char *
run (const char *const *argv)
{
  g_auto (GStrv) environment = g_environ_unsetenv (g_get_environ (), "LD_LIBRARY_PATH");
  g_autofree char *output = NULL;
  int status;

  assert_true (g_spawn_sync (NULL, (char **) argv, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL, &status, NULL));
  assert_int_equal (status, 0);
  return lasting ("%s", output);
}

#define FOR_PEERS "a=1; Max-Age=60; HttpOnly; Path=/p\nb=x y; Max-Age=60; Domain=example.test"

static void
test_curl_shares_the_file (void **state)
{
  const char *path = new_path ();
  g_autofree char *curl = g_find_program_in_path ("curl");
  g_autoptr (FerryHttpClient) client = NULL;

  require_package (curl != NULL, "curl");
  client = new_client (*state, path);
  set (client, WWW, FOR_PEERS);

  web.fields = "Set-Cookie: c=3; HttpOnly\r\n";
  run ((const char *[]){ curl, "-q", "-s", "--proxy", script_get_url (web.script), "-b", path, "-c", path, (WWW "p"), NULL });
  assert_contains (script_get_request (web.script, script_get_requests (web.script)->count - 1), "Cookie: a=1; b=x y\r\n");
  assert_contains (sent (client, WWW "p"), "c=3");
  assert_contains (sent (client, WWW "p"), "b=x y");
}

static void
test_libsoup_shares_the_file (void **state)
{
  const char *path = new_path ();
  g_autoptr (FerryHttpClient) client = NULL;

  require_package (g_getenv ("SOUP_COOKIES") != NULL, "libsoup-3.0-dev");
  client = new_client (*state, path);
  set (client, WWW, FOR_PEERS);

  assert_string_equal (run ((const char *[]){ g_getenv ("SOUP_COOKIES"), path, (WWW "p"), "c=3; Max-Age=60; SameSite=Strict", NULL }), "a=1; b=x y");
  assert_string_equal (set (client, WWW "p", "d=4; Max-Age=60"), "a=1; b=x y; c=3");
  assert_contains (text_in (path), "\tc\t3\tStrict\n");
}

static int
start_web (void **state)
{
  web.script = script_new ();
  script_add_func (web.script, serve, NULL);
  return 0;
}

static int
stop_web (void **state)
{
  script_free (web.script);
  return 0;
}

int
main (int argc,
      char **argv)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_what_a_server_may_set),
    TEST_ON_MULTI_THREAD (test_jar_and_header_make_one_line),
    TEST_ON_MULTI_THREAD (test_jar_goes_by_host_field_and_outlasts_being_off),
    TEST_ON_MULTI_THREAD (test_flood_costs_only_its_own_site),
    TEST_ON_BOTH (test_opened_reply_waits_for_the_file),
    TEST_ON_MULTI_THREAD (test_cache_sets_no_cookie_but_revalidation_does),
    TEST_ON_BOTH (test_clients_share_a_file),
    TEST_ON_MULTI_THREAD (test_processes_lose_nothing_of_each_other),
    TEST_ON_BOTH (test_sample_is_listed_and_cleared),
    TEST_ON_MULTI_THREAD (test_damaged_file_keeps_its_good_lines),
    TEST_ON_MULTI_THREAD (test_unusable_file_fails_no_request),
    TEST_ON_MULTI_THREAD (test_full_disk_loses_nothing),
    TEST_ON_MULTI_THREAD (test_locked_file_holds_up_nobody_else),
    TEST_ON_MULTI_THREAD (test_curl_shares_the_file),
    TEST_ON_MULTI_THREAD (test_libsoup_shares_the_file),
    TEST (test_recipes),
  };

  if (argc > 2)
    return share_file (argv[1], argv[2]);

  cmocka_set_test_filter (argv[1]);
  return cmocka_run_group_tests (tests, start_web, stop_web);
}
