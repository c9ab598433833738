/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-proxy-private.h"

#include "bridge/http/ferry-http-error.h"
#include "bridge/http/format/ferry-http-no-proxy-private.h"
#include "bridge/http/transport/ferry-http-transport-private.h"
#include "runtime/wait/ferry-current.h"

#define DIRECT "direct://"

/* A burst of requests asks once, and a change of the desktop's settings soon takes effect. */
#define ROUTE_LIFETIME (5 * G_TIME_SPAN_SECOND)
#define MAX_KNOWN_ROUTES 256

struct _FerryHttpRouter
{
  char *http;
  char *https;
  char *no_proxy;           /* NULL unless one of those is set too */
  GHashTable *known_routes; /* origin to KnownRoute */
};

typedef struct
{
  char **route;
  guint64 generation; /* of the settings whose resolver gave it */
  gint64 expires;
} KnownRoute;

typedef struct
{
  GProxyResolver *resolver; /* NULL for the desktop's */
  char *origin;
} Query;

/* @other_name may be NULL. An empty variable counts as unset. */
static const char *
get_variable (const char *name,
              const char *other_name)
{
  const char *value = g_getenv (name);

  if ((value == NULL || *value == '\0') && other_name != NULL)
    value = g_getenv (other_name);

  return value != NULL && *value != '\0' ? value : NULL;
}

static char *
dup_proxy_variable (const char *name,
                    const char *other_name)
{
  const char *value = get_variable (name, other_name);

  return g_strdup (value != NULL ? value : get_variable ("all_proxy", "ALL_PROXY"));
}

static void
known_route_free (gpointer data)
{
  KnownRoute *known = data;

  g_strfreev (known->route);
  g_free (known);
}

FerryHttpRouter *
ferry_http_router_new (void)
{
  FerryHttpRouter *self = g_new0 (FerryHttpRouter, 1);

  self->known_routes = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, known_route_free);

  /* In a CGI program, HTTP_PROXY comes from a header that the remote client chose. */
  self->http = dup_proxy_variable ("http_proxy", g_getenv ("REQUEST_METHOD") == NULL ? "HTTP_PROXY" : NULL);
  self->https = dup_proxy_variable ("https_proxy", "HTTPS_PROXY");
  if (self->http != NULL || self->https != NULL)
    self->no_proxy = g_strdup (get_variable ("no_proxy", "NO_PROXY"));

  return self;
}

void
ferry_http_router_free (FerryHttpRouter *self)
{
  g_free (self->http);
  g_free (self->https);
  g_free (self->no_proxy);
  g_hash_table_unref (self->known_routes);
  g_free (self);
}

static char **
route_through (const char *proxy)
{
  char *route[] = { (char *) proxy, NULL };

  return *proxy == '\0' || g_str_equal (proxy, DIRECT) ? NULL : g_strdupv (route);
}

gboolean
ferry_http_router_find (FerryHttpRouter *self,
                        const FerryHttpSettings *settings,
                        const FerryHttpUrl *url,
                        char ***route)
{
  const char *variable = url->is_secure ? self->https : self->http;
  KnownRoute *known;

  *route = NULL;

  if (settings->unix_socket != NULL || ferry_http_remote_transport_new != NULL)
    return TRUE;

  if (settings->proxy != NULL)
    {
      *route = route_through (settings->proxy);
      return TRUE;
    }

  if (settings->resolver == NULL &&
      (url->is_loopback || (self->no_proxy != NULL && ferry_http_no_proxy_covers (self->no_proxy, url->origin))))
    return TRUE;

  if (settings->resolver == NULL && variable != NULL)
    {
      *route = route_through (variable);
      return TRUE;
    }

  known = g_hash_table_lookup (self->known_routes, url->origin);
  if (known == NULL || known->generation != settings->generation || known->expires < g_get_monotonic_time ())
    return FALSE;

  *route = g_strdupv (known->route);
  return TRUE;
}

void
ferry_http_router_remember (FerryHttpRouter *self,
                            const FerryHttpSettings *settings,
                            const FerryHttpUrl *url,
                            char **route)
{
  KnownRoute known = { g_strdupv (route), settings->generation, g_get_monotonic_time () + ROUTE_LIFETIME };

  if (g_hash_table_size (self->known_routes) >= MAX_KNOWN_ROUTES)
    g_hash_table_remove_all (self->known_routes);

  g_hash_table_insert (self->known_routes, g_strdup (url->origin), g_memdup2 (&known, sizeof known));
}

gpointer
ferry_http_route_query_new (const FerryHttpSettings *settings,
                            const FerryHttpUrl *url)
{
  Query *self = g_new0 (Query, 1);

  g_set_object (&self->resolver, settings->resolver);
  self->origin = g_strdup (url->origin);
  return self;
}

void
ferry_http_route_query_free (gpointer query)
{
  Query *self = query;

  g_clear_object (&self->resolver);
  g_free (self->origin);
  g_free (self);
}

/* GIO leaves it to a SOCKS 5 proxy to resolve names, which libcurl calls socks5h. */
static char *
translate_proxy (const char *uri)
{
  if (g_str_has_prefix (uri, "socks://") || g_str_has_prefix (uri, "socks5://"))
    return g_strconcat ("socks5h", strchr (uri, ':'), NULL);

  return g_strdup (g_str_equal (uri, DIRECT) ? "" : uri);
}

gpointer
ferry_http_route_query_run (gpointer query,
                            GError **error)
{
  Query *self = query;
  GProxyResolver *resolver = self->resolver != NULL ? self->resolver : g_proxy_resolver_get_default ();
  g_autoptr (GError) cause = NULL;
  char **route = g_proxy_resolver_lookup (resolver, self->origin, ferry_get_cancellable (), &cause);

  if (route == NULL)
    {
      if (!g_cancellable_set_error_if_cancelled (ferry_get_cancellable (), error))
        /* Translators: a server, and the reason */
        g_set_error (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_PROXY, _ ("Cannot find the proxy for %s: %s"),
                     self->origin, cause != NULL ? cause->message : _ ("the resolver gave no answer"));
      return NULL;
    }

  for (char **proxy = route; *proxy != NULL; proxy++)
    {
      g_autofree char *uri = *proxy;

      *proxy = translate_proxy (uri);
    }

  return route;
}
