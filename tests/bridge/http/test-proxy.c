/* SPDX-License-Identifier: MIT */

#include "tests/bridge/http/checks.h"

#define FAR_URL "http://far.test/page"

static void
test_explicit_proxy (void **state)
{
  Fixture *f = *state;
  const char *proxy = tinyproxy_url ("user:secret");
  g_autoptr (FerryHttpClient) client = new_trusting_client (f);
  FerryHttpResponse *response;
  const GError *error;

  ferry_http_client_set_proxy (client, proxy);
  response = response_of (ferry_http_send (f->handle, client, GET (nginx_url (NGINX_HTTP, "/hello"))));
  assert_contains (ferry_http_response_get_header (response, "Via"), "tinyproxy");
  assert_string_equal (text_of (ferry_http_send (f->handle, client, GET (nginx_url (NGINX_HTTPS, "/hello")))), "hello\n");

  g_object_unref (client);
  client = new_trusting_client (f);
  ferry_http_client_set_proxy (client, tinyproxy_url ("user:wrong"));
  error = error_of (ferry_http_send (f->handle, client, GET (nginx_url (NGINX_HTTPS, "/hello"))));
  assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROXY);
  assert_contains (error->message, "refused a tunnel");
}

static void
test_unusable_proxies (void **state)
{
  const char *proxies[] = {
    lasting ("http://me:secret@127.0.0.1%s", strrchr (refusing_url (), ':')),
    "http://me:secret@missing.test",
    "bogus://me:secret@missing.test",
    "http://me:secret@[",
  };
  Fixture *f = *state;
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);

  for (gsize i = 0; i < G_N_ELEMENTS (proxies); i++)
    {
      const GError *error;

      ferry_http_client_set_proxy (client, proxies[i]);
      error = error_of (ferry_http_send (f->handle, client, GET (FAR_URL)));
      assert_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROXY);
      assert_lacks (error->message, "secret");
    }
}

/* The variables stay set until the client has been used, so that libcurl would see them too. */
static const char *
fetch_with_variables (Fixture *f,
                      const char *url,
                      const char *name,
                      const char *proxy,
                      const char *no_proxy)
{
  g_autoptr (FerryHttpClient) client = NULL;
  const char *text;

  g_setenv (name, proxy, TRUE);
  g_setenv ("no_proxy", no_proxy, TRUE);
  client = ferry_http_client_new (f->handle);
  text = text_of (ferry_http_send (f->handle, client, GET (url)));
  g_setenv (name, "", TRUE);
  g_setenv ("no_proxy", "", TRUE);
  return text;
}

static void
test_environment (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) proxy = script_new ();
  g_autoptr (Script) server = script_new ();
  const char *via = script_get_url (proxy);
  const char *url = lasting ("http://a.example.test:%u/", script_get_port (server));

  script_add (proxy, "HTTP/1.1 200 OK\r\n\r\nproxy", THEN_CLOSE);
  script_add (server, "HTTP/1.1 200 OK\r\n\r\ndirect", THEN_CLOSE);

  assert_string_equal (fetch_with_variables (f, url, "http_proxy", via, ""), "proxy");
  assert_contains (script_get_request (proxy, 0), lasting ("GET %s ", url));
  assert_string_equal (fetch_with_variables (f, url, "HTTP_PROXY", via, "other.test"), "proxy");
  assert_string_equal (fetch_with_variables (f, url, "all_proxy", via, ""), "proxy");
  assert_string_equal (fetch_with_variables (f, url, "https_proxy", via, ""), "direct");
  assert_string_equal (fetch_with_variables (f, url, "http_proxy", via, "10.0.0.0/8, ::1,.example.test,"), "direct");
  assert_string_equal (fetch_with_variables (f, url, "http_proxy", via, "*"), "direct");
  assert_string_equal (fetch_with_variables (f, script_get_url (server), "http_proxy", via, ""), "direct");
}

/* Gives a list, or with none waits to be cancelled. */
G_DECLARE_FINAL_TYPE (ListResolver, list_resolver, LIST, RESOLVER, GObject)

struct _ListResolver
{
  GObject parent_instance;
  const char *proxies[3];
  Event asked;
};

static char **
list_resolver_lookup (GProxyResolver *resolver,
                      const char *uri,
                      GCancellable *cancellable,
                      GError **error)
{
  ListResolver *self = LIST_RESOLVER (resolver);

  g_assert_null (strstr (uri, "page"));
  if (self->proxies[0] == NULL)
    return sleep_until_cancelled (&self->asked, error);

  event_signal (&self->asked);
  return g_strdupv ((char **) self->proxies);
}

static void
list_resolver_iface_init (GProxyResolverInterface *iface)
{
  iface->lookup = list_resolver_lookup;
}

G_DEFINE_FINAL_TYPE_WITH_CODE (ListResolver, list_resolver, G_TYPE_OBJECT, G_IMPLEMENT_INTERFACE (G_TYPE_PROXY_RESOLVER, list_resolver_iface_init))

static void
list_resolver_class_init (ListResolverClass *klass)
{
}

static void
list_resolver_init (ListResolver *self)
{
}

static void
test_resolver_list_is_tried_in_order (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) proxy = script_new ();
  g_autoptr (ListResolver) resolver = g_object_new (list_resolver_get_type (), NULL);
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  g_autoptr (GInputStream) stream = g_memory_input_stream_new_from_data ("once", 4, NULL);
  FerryHttpRequest *post = request ("POST", FAR_URL);

  script_add (proxy, REPLY_OK, THEN_KEEP);
  resolver->proxies[0] = refusing_url ();
  resolver->proxies[1] = script_get_url (proxy);
  ferry_http_client_set_proxy_resolver (client, G_PROXY_RESOLVER (resolver));

  ferry_http_request_set_body_stream (post, NULL, stream, 4);
  assert_string_equal (text_of (ferry_http_send (f->handle, client, post)), "ok");
  assert_contains (script_get_request (proxy, 0), "POST " FAR_URL " ");
  assert_contains (script_get_request (proxy, 0), "once");

  resolver->proxies[1] = "direct://";
  assert_string_equal (text_of (ferry_http_send (f->handle, client, GET (script_get_url (proxy)))), "ok");
  assert_contains (script_get_request (proxy, 1), "GET / ");
}

static void
test_stuck_resolver (void **state)
{
  Fixture *f = *state;
  g_autoptr (ListResolver) resolver = g_object_new (list_resolver_get_type (), NULL);
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (f->handle);
  FerryFuture *stuck;

  ferry_http_client_set_proxy_resolver (client, G_PROXY_RESOLVER (resolver));
  stuck = ferry_http_send (f->handle, client, GET (FAR_URL));
  event_wait (&resolver->asked, 1);

  ferry_http_client_set_timeout (client, FERRY_HTTP_TIMEOUT_CONNECT, 30);
  assert_timed_out (ferry_http_send (f->handle, client, GET (FAR_URL)), "connect");
  ferry_future_cancel (stuck);
  assert_cancelled (stuck);
}

/* With no variable set, GIO's default resolver decides. main() makes it this one. */
typedef GSimpleProxyResolver DesktopResolver;
typedef GSimpleProxyResolverClass DesktopResolverClass;

GType desktop_resolver_get_type (void);
static gboolean
desktop_resolver_is_supported (GProxyResolver *resolver)
{
  return TRUE;
}

static void
desktop_resolver_iface_init (GProxyResolverInterface *iface)
{
  iface->is_supported = desktop_resolver_is_supported;
}

G_DEFINE_FINAL_TYPE_WITH_CODE (DesktopResolver, desktop_resolver, G_TYPE_SIMPLE_PROXY_RESOLVER, G_IMPLEMENT_INTERFACE (G_TYPE_PROXY_RESOLVER, desktop_resolver_iface_init))

static void
desktop_resolver_class_init (DesktopResolverClass *klass)
{
}

static void
desktop_resolver_init (DesktopResolver *self)
{
}

static void
test_desktop_settings (void **state)
{
  Fixture *f = *state;
  g_autoptr (Script) proxy = script_new ();
  GSimpleProxyResolver *desktop = G_SIMPLE_PROXY_RESOLVER (g_proxy_resolver_get_default ());

  script_add (proxy, REPLY_OK, THEN_KEEP);
  g_simple_proxy_resolver_set_default_proxy (desktop, script_get_url (proxy));
  assert_string_equal (text_of (ferry_http_get (f->handle, FAR_URL)), "ok");
  assert_contains (script_get_request (proxy, 0), "GET " FAR_URL " ");
  g_simple_proxy_resolver_set_default_proxy (desktop, NULL);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_explicit_proxy),
    TEST_ON_MULTI_THREAD (test_unusable_proxies),
    TEST_ON_MULTI_THREAD (test_environment),
    TEST_ON_MULTI_THREAD (test_resolver_list_is_tried_in_order),
    TEST_ON_MULTI_THREAD (test_stuck_resolver),
    TEST_ON_MULTI_THREAD (test_desktop_settings),
  };

  g_setenv ("GIO_USE_PROXY_RESOLVER", "test-desktop", TRUE);
  g_io_extension_point_register (G_PROXY_RESOLVER_EXTENSION_POINT_NAME);
  g_io_extension_point_implement (G_PROXY_RESOLVER_EXTENSION_POINT_NAME, desktop_resolver_get_type (), "test-desktop", 0);

  return cmocka_run_group_tests (tests, NULL, NULL);
}
