/* SPDX-License-Identifier: MIT */

/* A user at a server, and the HTTP clients that go with that. No other file sees a token. */

#include "examples/gtk-search/search.h"

#define CACHE_SIZE (100 * 1024 * 1024)
#define CONNECT_TIMEOUT_MS 5000
#define PICTURES_AT_ONCE 4

struct _SearchAccount
{
  GObject parent_instance;

  char *server;
  char *user;
  FerryHttpClient *client;         /* signed in */
  FerryHttpClient *picture_client; /* apart, so that slow pictures hold up nothing else */
};

G_DEFINE_FINAL_TYPE (SearchAccount, search_account, G_TYPE_OBJECT)

static FerryHttpRequest *
new_request (const char *method,
             const char *server,
             const char *path)
{
  g_autofree char *url = g_strconcat (server, path, NULL);

  return ferry_http_request_new (method, url);
}

/* Plain blocking code, for a job. */
static char *
fetch_text (FerryHttpClient *client,
            gpointer request,
            GError **error)
{
  g_autoptr (FerryHttpResponse) response = ferry_http_client_send (client, request, NULL, error);

  return response != NULL ? ferry_http_response_dup_text (response, error) : NULL;
}

static gpointer
sign_in_job (gpointer form,
             GError **error)
{
  g_autoptr (FerryHttpClient) client = ferry_http_client_new (NULL);
  g_autoptr (FerryHttpRequest) request = NULL;
  g_autoptr (GHashTable) tokens = NULL;
  g_autofree char *reply = NULL;
  const char *server, *user, *password, *refresh_token;

  g_variant_get (form, "(&s&s&s)", &server, &user, &password);
  request = new_request ("POST", server, "/sign-in");
  ferry_http_request_add_form_field (request, "user", user);
  ferry_http_request_add_form_field (request, "password", password);

  if ((reply = fetch_text (client, request, error)) == NULL ||
      (tokens = g_uri_parse_params (reply, -1, "&", G_URI_PARAMS_WWW_FORM, error)) == NULL)
    return NULL;

  refresh_token = g_hash_table_lookup (tokens, "refresh_token");
  if (refresh_token == NULL)
    g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA, "The server gave no refresh token");
  else
    account_store_save (server, user, refresh_token, error);

  return NULL;
}

FerryFuture *
search_account_sign_in (FerryHandle *handle,
                        const char *server,
                        const char *user,
                        const char *password)
{
  GVariant *form = g_variant_ref_sink (g_variant_new ("(sss)", server, user, password));

  return ferry_spawn_blocking (handle, sign_in_job, form, (GDestroyNotify) g_variant_unref, NULL);
}

static FerryHttpClient *
new_caching_client (SearchAccount *self)
{
  g_autofree char *folder = g_build_filename (g_get_user_cache_dir (), APP_ID, NULL);
  FerryHttpClient *client = ferry_http_client_new (ferry_handle_for_object (self));

  ferry_http_client_set_cache (client, folder, CACHE_SIZE);
  ferry_http_client_set_timeout (client, FERRY_HTTP_TIMEOUT_CONNECT, CONNECT_TIMEOUT_MS);
  return client;
}

static gboolean
add_sign_in (SearchAccount *self,
             const char *refresh_token)
{
  g_autoptr (FerryHttpSignIn) sign_in = ferry_http_sign_in_new (self->user);
  g_autoptr (FerryHttpRequest) renewal = new_request ("POST", self->server, "/token");

  ferry_http_request_add_form_field (renewal, "refresh_token", refresh_token);
  ferry_http_sign_in_set_renew_func (sign_in, fetch_text, g_object_ref (renewal), g_object_unref);
  ferry_http_client_add_sign_in (self->client, sign_in);

  return ferry_http_sign_in_add_origin (sign_in, self->server, NULL);
}

SearchAccount *
search_account_open (const char *server)
{
  g_autoptr (SearchAccount) self = g_object_new (search_account_get_type (), NULL);
  g_autofree char *refresh_token = NULL;

  if (!account_store_load (server, &self->user, &refresh_token))
    return NULL;

  self->server = g_strdup (server);
  self->client = new_caching_client (self);
  self->picture_client = new_caching_client (self);
  ferry_http_client_set_limits (self->picture_client, PICTURES_AT_ONCE, PICTURES_AT_ONCE);

  return add_sign_in (self, refresh_token) ? g_steal_pointer (&self) : NULL;
}

static void
search_account_finalize (GObject *object)
{
  SearchAccount *self = SEARCH_ACCOUNT (object);

  g_clear_object (&self->picture_client);
  g_clear_object (&self->client);
  g_free (self->user);
  g_free (self->server);

  G_OBJECT_CLASS (search_account_parent_class)->finalize (object);
}

static void
search_account_class_init (SearchAccountClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = search_account_finalize;
}

static void
search_account_init (SearchAccount *self)
{
}

const char *
search_account_get_server (SearchAccount *self)
{
  return self->server;
}

const char *
search_account_get_user (SearchAccount *self)
{
  return self->user;
}

FerryHttpClient *
search_account_get_client (SearchAccount *self)
{
  return self->client;
}

FerryHttpClient *
search_account_get_picture_client (SearchAccount *self)
{
  return self->picture_client;
}

FerryHttpRequest *
search_account_new_request (SearchAccount *self,
                            const char *path)
{
  return new_request ("GET", self->server, path);
}

gboolean
search_account_is_refusal (const GError *error)
{
  FerryHttpResponse *response = ferry_http_error_get_response (error);

  return response != NULL && ferry_http_response_get_status (response) == 401;
}
