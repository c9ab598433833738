/* SPDX-License-Identifier: MIT */

/* Checks what a sandboxed plugin asks of the network. Nothing that comes from its process is trusted. */

#include "plugins/sandbox/ferry-exchange-private.h"

#include "bridge/http/client/ferry-http-client-private.h"
#include "bridge/http/engine/ferry-http-url-parser-private.h"
#include "bridge/http/ferry-http-error.h"
#include "plugins/sandbox/ferry-errand-private.h"

/* Each may hold a window of the app's memory, and an upgraded one holds a descriptor with no permit. */
#define MAX_EXCHANGES 1024
#define MAX_UPGRADES 32
#define MAX_REQUEST_SIZE ((gsize) 256 * 1024)

struct _FerryBroker
{
  const FerryGrant *grant;
  FerryHandle *scope; /* (owned) */
  FerryHttpDispatcher *dispatcher;

  /* The network loop's */
  GHashTable *errands;    /* by id, those that have not ended */
  FerryHttpClient *model; /* (nullable) the scope's default client, as of the last request */
  FerryHttpSettings *model_settings;
  gint64 look_ups_due;
};

/* With these a request could reach another server than its URL's, or show what a proxy adds to it. */
static const char *const refused_methods[] = { "CONNECT", "TRACE", "TRACK", NULL };
static const char *const refused_fields[] = { "Host", "Content-Length", "Transfer-Encoding", "Proxy-Authorization", NULL };

FerryBroker *
ferry_broker_new (FerryHandle *scope,
                  const FerryGrant *grant)
{
  FerryBroker self = { grant, ferry_handle_ref (scope), ferry_http_dispatcher_new (scope), g_hash_table_new (NULL, NULL), .look_ups_due = G_MININT64 };

  return g_memdup2 (&self, sizeof self);
}

void
ferry_broker_free (FerryBroker *self)
{
  ferry_http_dispatcher_release (self->dispatcher);
  g_clear_pointer (&self->model_settings, ferry_http_settings_unref);
  g_clear_object (&self->model);
  ferry_handle_unref (self->scope);
  g_hash_table_unref (self->errands);
  g_free (self);
}

static gboolean
check_word (FerryBroker *self,
            const char *word,
            const char *const *refused,
            const char *what,
            GError **error)
{
  for (; *refused != NULL; refused++)
    if (g_ascii_strcasecmp (word, *refused) == 0)
      {
        g_set_error (error, G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED, "Plugin “%s” is in a sandbox, where no manifest can allow the %s %s",
                     self->grant->plugin_id, what, *refused);
        return FALSE;
      }

  return TRUE;
}

static gboolean
fail_invalid (GError **error,
              const char *reason)
{
  g_set_error_literal (error, FERRY_HTTP_ERROR, FERRY_HTTP_ERROR_INVALID_REQUEST, reason);

  return FALSE;
}

/* Another protocol, such as h2c, could carry requests that the broker never sees. */
static gboolean
check_upgrade (const char *name,
               const char *value,
               GError **error)
{
  return g_ascii_strcasecmp (name, "Upgrade") != 0 || g_ascii_strcasecmp (value, "websocket") == 0 ||
         fail_invalid (error, "In a sandbox, the only upgrade is to a WebSocket");
}

static gboolean
check_room (FerryBroker *self,
            gboolean is_upgrade,
            GError **error)
{
  g_autoptr (GList) errands = is_upgrade ? g_hash_table_get_values (self->errands) : NULL;
  guint n_upgrades = 0;

  for (GList *link = errands; link != NULL; link = link->next)
    n_upgrades += ferry_errand_is_upgrade (link->data);

  if (g_hash_table_size (self->errands) < MAX_EXCHANGES && n_upgrades < MAX_UPGRADES)
    return TRUE;

  g_set_error (error, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK, "Plugin “%s” is in a sandbox, and has reached its limit of %d requests or %d WebSockets",
               self->grant->plugin_id, MAX_EXCHANGES, MAX_UPGRADES);

  return FALSE;
}

/* Clear @order even if this fails. */
static gboolean
read_order (FerryBroker *self,
            const FerryMessage *message,
            FerryOrder *order,
            GError **error)
{
  g_autoptr (GVariantIter) fields = NULL;
  g_autoptr (GVariant) body = NULL;
  const char *url, *name, *value;

  if (g_variant_get_size (message->value) > MAX_REQUEST_SIZE)
    return fail_invalid (error, "In a sandbox, a request's URL and headers may have 256 KiB");

  order->flags = message->number;
  g_variant_get (message->value, "(^ay^&aya(ayay)m@ayxx)", &order->method, &url, &fields, &body, &order->body_size, &order->connect_timeout_ms);

  if (!ferry_http_is_token (order->method, strlen (order->method)))
    return fail_invalid (error, "The method must be one word, with no line break");

  if (!ferry_http_url_init (&order->url, url, error) || !ferry_grant_check_origin (self->grant, &order->url, &order->is_public_only, error) ||
      !check_word (self, order->method, refused_methods, "method", error))
    return FALSE;

  while (g_variant_iter_next (fields, "(^&ay^&ay)", &name, &value))
    if (ferry_http_check_field (name, value, error) && check_word (self, name, refused_fields, "header", error) && check_upgrade (name, value, error))
      ferry_http_headers_add (&order->headers, name, value);
    else
      return FALSE;

  if ((order->flags & FERRY_EXCHANGE_IS_UPGRADE) != 0 &&
      (!g_str_equal (order->method, "GET") || body != NULL || (order->flags & FERRY_EXCHANGE_READS_BODY) != 0))
    return fail_invalid (error, "A WebSocket's handshake must be a GET with no body");

  if ((order->flags & FERRY_EXCHANGE_READS_BODY) != 0)
    {
      order->body_size = MAX (order->body_size, -1);
    }
  else
    {
      order->body = body != NULL ? g_variant_get_data_as_bytes (body) : NULL;
      order->body_size = body != NULL ? (gint64) g_variant_get_size (body) : 0;
    }

  return TRUE;
}

static void
follow_model (FerryBroker *self)
{
  FerryHttpClient *previous = self->model;

  self->model = ferry_http_dup_default_client (self->scope);
  ferry_http_dispatcher_imitate (self->dispatcher, ferry_http_client_get_dispatcher (self->model), &self->model_settings);

  /* A last reference may run the user's code. */
  if (previous == self->model)
    g_object_unref (previous);
  else if (previous != NULL)
    ferry_hand_off (NULL, g_object_unref, previous);
}

static void
start (FerryBroker *self,
       FerryConnection *connection,
       const FerryMessage *message)
{
  FerryOrder order = { .id = message->id, .look_ups_due = &self->look_ups_due };
  g_autoptr (GError) error = NULL;

  if (check_room (self, (message->number & FERRY_EXCHANGE_IS_UPGRADE) != 0, &error) && read_order (self, message, &order, &error))
    {
      follow_model (self);
      ferry_errand_start (&order, ferry_handle_get_root (self->scope), self->dispatcher, connection, self->errands);
    }
  else
    {
      ferry_send_exchange_done (connection, message->id, FERRY_HTTP_LOSS_NONE, error);
      ferry_order_clear (&order);
    }
}

gboolean
ferry_broker_receive (FerryBroker *self,
                      FerryConnection *connection,
                      const FerryMessage *message,
                      GError **error)
{
  FerryErrand *errand = g_hash_table_lookup (self->errands, GUINT_TO_POINTER (message->id));

  /* A message for none has crossed the end of its exchange. */
  if (errand != NULL)
    return ferry_errand_receive (errand, message, error);

  if (message->kind == FERRY_MESSAGE_HTTP_REQUEST)
    start (self, connection, message);

  return TRUE;
}

void
ferry_broker_reset (FerryBroker *self)
{
  g_autoptr (GList) errands = g_hash_table_get_values (self->errands);

  g_list_foreach (errands, (GFunc) ferry_errand_stop, NULL);
}
