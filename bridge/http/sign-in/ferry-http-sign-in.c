/* SPDX-License-Identifier: MIT */

#include "bridge/http/ferry-http-sign-in.h"

#include "bridge/http/client/ferry-http-chain-private.h"
#include "bridge/http/client/ferry-http-response-private.h"
#include "bridge/http/engine/ferry-http-url-parser-private.h"
#include "bridge/http/format/ferry-http-digest-private.h"
#include "bridge/http/sign-in/ferry-http-bearer-private.h"

/* Enough for a first challenge, one after a redirect, and a stale nonce. */
#define MAX_CHALLENGES 3

/**
 * FerryHttpSignIn:
 *
 * An account at some origins: a bearer token that can be renewed, or a password for Digest
 * authentication. Added to a client, it signs that client's requests in. Any thread may call any
 * of its methods at any time.
 *
 * Since: 0.2
 */
struct _FerryHttpSignIn
{
  GObject parent_instance;

  char *account;
  FerryHttpBearer *bearer;

  FerryLock lock;      /* guards these */
  GHashTable *origins; /* to the FerryHttpDigest that each last sent, or NULL */
  char *password;
};

G_DEFINE_FINAL_TYPE (FerryHttpSignIn, ferry_http_sign_in, G_TYPE_OBJECT)

static guint needs_token_signal;

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (FerryHttpUrl, ferry_http_url_clear)

static void
challenge_free (gpointer challenge)
{
  if (challenge != NULL)
    ferry_http_digest_free (challenge);
}

static void
ferry_http_sign_in_finalize (GObject *object)
{
  FerryHttpSignIn *self = FERRY_HTTP_SIGN_IN (object);

  ferry_http_bearer_unref (self->bearer);
  g_hash_table_unref (self->origins);
  g_free (self->password);
  g_free (self->account);

  G_OBJECT_CLASS (ferry_http_sign_in_parent_class)->finalize (object);
}

static void
ferry_http_sign_in_class_init (FerryHttpSignInClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = ferry_http_sign_in_finalize;

  /**
   * FerryHttpSignIn::needs-token:
   * @self: the sign-in
   *
   * Takes the place of a renew function, for a renewal that runs on a main loop. It is emitted once for
   * all the requests that wait, at the home of their client's scope. They wait until
   * [method@Ferry.HttpSignIn.set_token] is called, now or later. To give up, set `NULL`.
   *
   * A request for the token must not wait for it too, so send that on another client or with an
   * `Authorization` header of its own.
   *
   * Since: 0.2
   */
  needs_token_signal = g_signal_new ("needs-token", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void
ferry_http_sign_in_init (FerryHttpSignIn *self)
{
  self->bearer = ferry_http_bearer_new ();
  self->origins = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, challenge_free);
}

/**
 * ferry_http_sign_in_new:
 * @account: (nullable): the user's name, which no other user of these origins has
 *
 * Makes a sign-in, from any thread. A cache keeps its replies under @account, so that they outlast
 * a token, or with `NULL` under the token. Make another sign-in for another user.
 *
 * Returns: (transfer full): a sign-in with no origins
 * Since: 0.2
 */
FerryHttpSignIn *
ferry_http_sign_in_new (const char *account)
{
  FerryHttpSignIn *self = g_object_new (FERRY_TYPE_HTTP_SIGN_IN, NULL);

  self->account = g_strdup (account);
  return self;
}

/**
 * ferry_http_sign_in_add_origin:
 * @self: a sign-in
 * @url: an http or https URL, of which only the scheme, host and port count
 * @error: return location for an error
 *
 * Signs in the requests to this origin, from any thread. No other ever gets the credentials.
 *
 * Returns: `FALSE` if @url is not valid
 * Since: 0.2
 */
gboolean
ferry_http_sign_in_add_origin (FerryHttpSignIn *self,
                               const char *url,
                               GError **error)
{
  g_auto (FerryHttpUrl) parsed = { NULL };

  g_return_val_if_fail (FERRY_IS_HTTP_SIGN_IN (self), FALSE);
  g_return_val_if_fail (url != NULL, FALSE);

  if (!ferry_http_url_init (&parsed, url, error))
    return FALSE;

  ferry_lock (&self->lock);
  g_hash_table_replace (self->origins, g_steal_pointer (&parsed.origin), NULL);
  ferry_unlock (&self->lock);
  return TRUE;
}

/**
 * ferry_http_sign_in_set_token:
 * @self: a sign-in
 * @token: (nullable): a bearer token
 *
 * Sets the token, from any thread. The outcome of a renewal that is under way is dropped.
 *
 * Since: 0.2
 */
void
ferry_http_sign_in_set_token (FerryHttpSignIn *self,
                              const char *token)
{
  g_return_if_fail (FERRY_IS_HTTP_SIGN_IN (self));

  ferry_http_bearer_set_token (self->bearer, token);
}

/**
 * ferry_http_sign_in_dup_token:
 * @self: a sign-in
 *
 * Gets the token that was last set or renewed, from any thread.
 *
 * Returns: (transfer full) (nullable): the token
 * Since: 0.2
 */
char *
ferry_http_sign_in_dup_token (FerryHttpSignIn *self)
{
  guint64 version;

  g_return_val_if_fail (FERRY_IS_HTTP_SIGN_IN (self), NULL);

  return ferry_http_bearer_dup_token (self->bearer, &version);
}

/**
 * ferry_http_sign_in_set_renew_func:
 * @self: a sign-in
 * @func: (nullable) (scope notified) (closure data) (destroy data_free): gets a new token
 * @data: data for @func
 * @data_free: (nullable): frees @data, on any thread
 *
 * Has @func called when there is no token, or when a request that had the token gets status 401.
 * That request is then sent once more, unless its body is a stream. One call serves all the requests
 * that wait, and its error fails them all. Cancelling any of them does not cancel it.
 *
 * A request that the account's cached replies can answer needs no token. If the call fails because a
 * server is down, `stale-if-error` applies as if the request had failed so.
 *
 * Any thread may call it.
 *
 * Since: 0.2
 */
void
ferry_http_sign_in_set_renew_func (FerryHttpSignIn *self,
                                   FerryHttpRenewFunc func,
                                   gpointer data,
                                   GDestroyNotify data_free)
{
  g_return_if_fail (FERRY_IS_HTTP_SIGN_IN (self));

  ferry_http_bearer_set_renew_func (self->bearer, func, data, data_free);
}

/**
 * ferry_http_sign_in_set_password:
 * @self: a sign-in that has an account's name
 * @password: (nullable): that user's password, or `NULL` to use the token
 *
 * Answers challenges of Digest authentication, with MD5 or SHA-256, in place of sending a token.
 * The password itself is never sent. Any thread may call it.
 *
 * Since: 0.2
 */
void
ferry_http_sign_in_set_password (FerryHttpSignIn *self,
                                 const char *password)
{
  g_return_if_fail (FERRY_IS_HTTP_SIGN_IN (self));
  g_return_if_fail (self->account != NULL);

  ferry_lock (&self->lock);
  g_free (self->password);
  self->password = g_strdup (password);
  ferry_unlock (&self->lock);
}

/* Once a redirect has left the origin, another server chose where it led, so that gets no credentials. */
static gboolean
is_refused (FerryHttpResponse *response)
{
  return response != NULL && ferry_http_response_get_status (response) == 401 && !ferry_http_response_get_detour (response)->left_origin;
}

/* What came before a redirect has been done, so the request starts again where that led. Returns whether it moved. */
static gboolean
move_to (FerryHttpRequest *request,
         FerryHttpResponse *response)
{
  FerryHttpSpec *spec = ferry_http_request_edit_spec (request);
  gboolean became_get = ferry_http_response_get_detour (response)->became_get;
  gboolean has_moved = became_get || !g_str_equal (spec->url, ferry_http_response_get_url (response));

  g_object_set (request, "url", ferry_http_response_get_url (response), NULL);
  if (became_get)
    {
      g_object_set (request, "method", "GET", NULL);
      ferry_http_body_clear (&spec->body);
      ferry_http_headers_set (&spec->headers, "Content-Type", NULL);
    }

  return has_moved;
}

/* An interceptor further in may have sent the request elsewhere. */
static gboolean
is_refused_by (FerryHttpResponse *response,
               const char *origin)
{
  g_auto (FerryHttpUrl) url = { NULL };

  return is_refused (response) && ferry_http_url_init (&url, ferry_http_response_get_url (response), NULL) && g_str_equal (url.origin, origin);
}

/* With a token that is NULL, the request goes as nobody's. */
static FerryHttpResponse *
send_with_token (FerryHttpSignIn *self,
                 FerryHttpRequest *request,
                 FerryHttpChain *next,
                 guint64 *version,
                 GError **error)
{
  g_autofree char *token = ferry_http_bearer_dup_token (self->bearer, version);

  ferry_http_request_set_account (request, token != NULL ? self->account : NULL);
  if (token != NULL ? !ferry_http_request_set_bearer_auth (request, token, error) : !ferry_http_request_set_header (request, "Authorization", NULL, error))
    return NULL;

  return ferry_http_chain_send (next, request, error);
}

static FerryHttpSignIn *
get_asked (FerryHttpSignIn *self)
{
  return g_signal_has_handler_pending (self, needs_token_signal, 0, FALSE) ? self : NULL;
}

/* The cache knows an account by its name, so it needs no token. A sign-in that cannot get one is nobody's. */
static FerryHttpResponse *
ask_cache (FerryHttpSignIn *self,
           FerryHttpRequest *request,
           FerryHttpChain *next,
           const GError *failure)
{
  g_autoptr (FerryHttpRequest) copy = NULL;

  if (self->account == NULL || (get_asked (self) == NULL && !ferry_http_bearer_has_renew_func (self->bearer)))
    return NULL;

  /* Without the header, a sign-in further in would take the request for its own account's. */
  copy = ferry_http_request_copy (request);
  ferry_http_request_set_account (copy, self->account);
  ferry_http_request_set_header (copy, "Authorization", "Bearer", NULL);
  return ferry_http_chain_ask_cache (next, copy, failure);
}

/* For a request that has failed for want of a token. A stored reply clears @error. */
static FerryHttpResponse *
fall_back (FerryHttpSignIn *self,
           FerryHttpRequest *request,
           FerryHttpChain *next,
           GError **error)
{
  FerryHttpResponse *stored = ask_cache (self, request, next, *error);

  if (stored != NULL)
    g_clear_error (error);
  return stored;
}

static FerryHttpResponse *
send_as_bearer (FerryHttpSignIn *self,
                FerryHttpRequest *request,
                FerryHttpChain *next,
                const char *origin,
                GError **error)
{
  FerryHttpClient *client = ferry_http_chain_get_client (next);
  FerryHttpSignIn *asked = get_asked (self);
  guint64 version;
  g_autofree char *token = ferry_http_bearer_dup_token (self->bearer, &version);
  g_autoptr (FerryHttpResponse) response = token == NULL ? ask_cache (self, request, next, NULL) : NULL;

  if (response != NULL)
    return g_steal_pointer (&response);

  if (token == NULL && !ferry_http_bearer_renew (self->bearer, version, client, asked, error))
    {
      if (*error != NULL)
        return fall_back (self, request, next, error);

      /* Whoever has just declined is not asked again. */
      asked = NULL;
    }

  /* A request that went as nobody's has not met the account's replies. */
  response = send_with_token (self, request, next, &version, error);
  if (response == NULL)
    return ferry_http_request_get_header (request, "Authorization") == NULL ? fall_back (self, request, next, error) : NULL;

  if (!is_refused_by (response, origin) || !ferry_http_bearer_renew (self->bearer, version, client, asked, error))
    return *error == NULL ? g_steal_pointer (&response) : fall_back (self, request, next, error);

  move_to (request, response);
  return ferry_http_chain_can_send (next, request) ? send_with_token (self, request, next, &version, error) : g_steal_pointer (&response);
}

/* Takes @challenge, which is NULL to use the origin's last. */
static gboolean
answer_challenge (FerryHttpSignIn *self,
                  FerryHttpRequest *request,
                  FerryHttpDigest *challenge,
                  GError **error)
{
  g_autofree char *client_nonce = g_uuid_string_random ();
  g_autofree char *answer = NULL;
  g_autofree char *target = NULL;
  g_auto (FerryHttpUrl) url = { NULL };

  ferry_http_url_init (&url, ferry_http_request_get_url (request), NULL);
  target = ferry_http_url_dup_target (&url);

  ferry_lock (&self->lock);
  if (challenge != NULL)
    g_hash_table_insert (self->origins, g_strdup (url.origin), challenge);
  else
    challenge = g_hash_table_lookup (self->origins, url.origin);
  if (challenge != NULL && self->password != NULL)
    answer = ferry_http_digest_answer (challenge, self->account, self->password, ferry_http_request_get_method (request), target, client_nonce);
  ferry_unlock (&self->lock);

  return ferry_http_request_set_header (request, "Authorization", answer, error);
}

/* libcurl's own Digest would start afresh for each request, and could not send an upload twice. */
static FerryHttpResponse *
send_with_digest (FerryHttpSignIn *self,
                  FerryHttpRequest *request,
                  FerryHttpChain *next,
                  const char *origin,
                  GError **error)
{
  g_autoptr (FerryHttpDigest) challenge = NULL;

  ferry_http_request_set_account (request, self->account);
  ferry_http_request_edit_spec (request)->options.signs_url = TRUE;

  for (guint n_challenges = 0;; n_challenges++)
    {
      g_autoptr (FerryHttpResponse) response = NULL;

      if (answer_challenge (self, request, g_steal_pointer (&challenge), error))
        response = ferry_http_chain_send (next, request, error);
      if (n_challenges < MAX_CHALLENGES && is_refused_by (response, origin))
        challenge = ferry_http_digest_parse (&ferry_http_response_get_head (response)->headers);

      /* A second challenge for the same URL means a wrong password. */
      if (challenge == NULL || !(move_to (request, response) || n_challenges == 0 || ferry_http_digest_is_stale (challenge)) || !ferry_http_chain_can_send (next, request))
        return g_steal_pointer (&response);
    }
}

static FerryHttpResponse *
intercept (FerryHttpRequest *request,
           FerryHttpChain *next,
           gpointer data,
           GError **error)
{
  FerryHttpSignIn *self = data;
  g_auto (FerryHttpUrl) url = { NULL };
  gboolean is_ours = ferry_http_request_get_header (request, "Authorization") == NULL && ferry_http_url_init (&url, ferry_http_request_get_url (request), NULL);
  gboolean has_password;

  ferry_lock (&self->lock);
  is_ours = is_ours && g_hash_table_contains (self->origins, url.origin);
  has_password = self->password != NULL;
  ferry_unlock (&self->lock);

  if (!is_ours)
    return ferry_http_chain_send (next, request, error);

  return (has_password ? send_with_digest : send_as_bearer) (self, request, next, url.origin, error);
}

/**
 * ferry_http_client_add_sign_in:
 * @self: a client
 * @sign_in: (transfer none): an account
 *
 * Adds an interceptor that signs in the requests to the origins of @sign_in, unless they have an
 * `Authorization` header of their own. Any thread may call it.
 *
 * Returns: an id for [method@Ferry.HttpClient.remove_interceptor]
 * Since: 0.2
 */
guint
ferry_http_client_add_sign_in (FerryHttpClient *self,
                               FerryHttpSignIn *sign_in)
{
  g_return_val_if_fail (FERRY_IS_HTTP_CLIENT (self), 0);
  g_return_val_if_fail (FERRY_IS_HTTP_SIGN_IN (sign_in), 0);

  return ferry_http_client_add_interceptor (self, intercept, g_object_ref (sign_in), g_object_unref);
}
