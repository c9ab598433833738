/* SPDX-License-Identifier: MIT */

/* What a NULL client means. */

#include "bridge/http/client/ferry-http-client-private.h"

/* The keys under which a scope carries its default client, and a runtime's root the shared one. */
static const char default_key, shared_key;

/**
 * ferry_http_set_default_client:
 * @handle: (nullable): a scope
 * @client: (nullable) (transfer none): a client, or `NULL` to take back what was set
 *
 * From now on a `NULL` client means @client in this scope and in those below it that have none of
 * their own. The scope keeps it until it closes. Any thread may call it.
 *
 * Since: 0.2
 */
void
ferry_http_set_default_client (FerryHandle *handle,
                               FerryHttpClient *client)
{
  FerryHttpClient *previous;

  g_return_if_fail (client == NULL || FERRY_IS_HTTP_CLIENT (client));

  previous = ferry_handle_set_object (ferry_handle_resolve (handle), &default_key, client, TRUE);
  g_clear_object (&previous);
}

/**
 * ferry_http_dup_default_client:
 * @handle: (nullable): a scope
 *
 * Gets what a `NULL` client means in a scope, from any thread: the default of the nearest scope that
 * has one, or else the client that the whole runtime shares.
 *
 * Returns: (transfer full): the client
 * Since: 0.2
 */
FerryHttpClient *
ferry_http_dup_default_client (FerryHandle *handle)
{
  FerryHandle *root = ferry_handle_get_root (ferry_handle_resolve (handle));
  FerryHttpClient *client = ferry_handle_dup_object (ferry_handle_resolve (handle), &default_key);
  g_autoptr (FerryHttpClient) made = NULL;

  if (client != NULL || (client = ferry_handle_dup_object (root, &shared_key)) != NULL)
    return client;

  made = ferry_http_client_new (root);
  client = ferry_handle_set_object (root, &shared_key, made, FALSE);
  return client != NULL ? client : g_steal_pointer (&made);
}

/**
 * ferry_http_get_counter:
 * @handle: (nullable): the scope whose default client is meant
 * @client: (nullable): a client, or `NULL` for that default
 * @counter: what to count
 *
 * Counts a client's transfers, from any thread. The shared client's counts end with its runtime.
 *
 * Returns: the count at this moment
 * Since: 0.1
 */
guint64
ferry_http_get_counter (FerryHandle *handle,
                        FerryHttpClient *client,
                        FerryHttpCounter counter)
{
  g_autoptr (FerryHttpClient) self = NULL;

  g_return_val_if_fail (client == NULL || FERRY_IS_HTTP_CLIENT (client), 0);
  g_return_val_if_fail (counter < FERRY_HTTP_N_COUNTERS, 0);

  self = client != NULL ? g_object_ref (client) : ferry_http_dup_default_client (handle);
  return ferry_http_dispatcher_get_counter (ferry_http_client_get_dispatcher (self), counter);
}
