/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/engine/ferry-http-settings-private.h"
#include "bridge/http/format/ferry-http-url-private.h"

/* A route is a list of proxies to try in order, as libcurl names them. An empty string is no proxy. */

/* The proxy variables, read once so that no worker races with a later setenv(). */
typedef struct
{
  char *http;
  char *https;
  GProxyResolver *exceptions; /* (nullable) answers "direct://" for the hosts of no_proxy */
} FerryHttpProxyVariables;

void ferry_http_proxy_variables_init (FerryHttpProxyVariables *self);
void ferry_http_proxy_variables_clear (FerryHttpProxyVariables *self);

/* Returns FALSE if a resolver has to be asked. Otherwise *@route is set, to NULL for no proxy. */
gboolean ferry_http_route_find (FerryHttpSettings *settings,
                                const FerryHttpProxyVariables *variables,
                                const FerryHttpUrl *url,
                                char ***route);

/* The data and function of a job that asks the resolver, and yields a route. */
gpointer ferry_http_route_query_new (FerryHttpSettings *settings, const FerryHttpUrl *url);
void ferry_http_route_query_free (gpointer query);
gpointer ferry_http_route_query_run (gpointer query, GError **error);

void ferry_http_route_remember (FerryHttpSettings *settings, const FerryHttpUrl *url, char **route);
