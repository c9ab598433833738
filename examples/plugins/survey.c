/* SPDX-License-Identifier: MIT */

/* The second way across the bridge: a main-loop hook that returns at once, and leaves
 * the work to a task that reports back over a channel. */

#include <ferry.h>

/* A task owns its data, since it outlives the hook that spawned it. */
typedef struct
{
  GVariant *input;
  FerrySender *results;
} Order;

static void
order_free (gpointer data)
{
  Order *order = data;

  g_variant_unref (order->input);
  ferry_sender_unref (order->results);
  g_free (order);
}

/* A NULL handle means the scope of the running hook or task, which here is the call's.
 * So cancelling the call, or unloading the plugin, ends every task and transfer. */
static FerryFuture *
spawn_order (FerryFunc func,
             GVariant *input,
             FerrySender *results,
             GDestroyNotify result_free)
{
  Order *order = g_new (Order, 1);

  order->input = g_variant_ref (input);
  order->results = ferry_sender_ref (results);

  return ferry_spawn (NULL, func, order, order_free, result_free);
}

static char *
describe (FerryHttpResponse *response)
{
  return g_strdup_printf ("%u, %" G_GSIZE_FORMAT " bytes", ferry_http_response_get_status (response),
                          g_bytes_get_size (ferry_http_response_get_body (response)));
}

/* Sends (URL, what came of it) as soon as it is known. Yields whether the page was fetched. */
static gpointer
fetch_one (gpointer data,
           GError **error)
{
  Order *order = data;
  const char *url = g_variant_get_string (order->input, NULL);
  g_autoptr (GError) failure = NULL;
  g_autoptr (FerryHttpResponse) response = ferry_await (ferry_http_get (NULL, url), &failure);
  g_autofree char *text = response != NULL ? describe (response) : g_utf8_make_valid (failure->message, -1);
  GVariant *result = g_variant_ref_sink (g_variant_new ("(ss)", url, text));

  /* A send fails if the caller wants no partial answers, and the item is then still ours. */
  if (!ferry_sender_send (order->results, result, NULL))
    g_variant_unref (result);

  return GINT_TO_POINTER (response != NULL);
}

static gpointer
fetch_all (gpointer data,
           GError **error)
{
  Order *order = data;
  g_autoptr (GPtrArray) fetches = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_future_unref);
  guint n_fetched = 0;

  for (gsize i = 0; i < g_variant_n_children (order->input); i++)
    {
      g_autoptr (GVariant) url = g_variant_get_child_value (order->input, i);

      g_ptr_array_add (fetches, spawn_order (fetch_one, url, order->results, NULL));
    }

  for (guint i = 0; i < fetches->len && *error == NULL; i++)
    n_fetched += GPOINTER_TO_INT (ferry_await (ferry_future_ref (fetches->pdata[i]), error));

  if (*error != NULL)
    return NULL;

  return g_variant_ref_sink (g_variant_new_parsed ("{'fetched': %u, 'failed': %u}", n_fetched, fetches->len - n_fetched));
}

static GVariant *
fetch (FerryCall *call,
       GVariant *urls,
       gpointer data,
       GError **error)
{
  FerrySender *results = ferry_call_get_sender (call);

  return ferry_call_defer (call, spawn_order (fetch_all, urls, results, (GDestroyNotify) g_variant_unref));
}

static gboolean
activate (FerryPlugin *plugin,
          GError **error)
{
  ferry_plugin_add_typed_hook (plugin, "fetch", "as", "a{su}", "(ss)", FERRY_HOOK_MODE_MAIN, fetch, NULL, NULL);

  return TRUE;
}

FERRY_PLUGIN_DEFINE (activate);
