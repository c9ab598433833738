/* SPDX-License-Identifier: MIT */

#include "bridge/http/sign-in/ferry-http-bearer-private.h"

#include "bridge/ferry-deliver.h"
#include "bridge/http/client/ferry-http-client-private.h"
#include "runtime/pool/ferry-job.h"

typedef struct
{
  atomic_uint refs;
  FerryHttpRenewFunc func;
  gpointer data;
  GDestroyNotify data_free;
} Renewer;

struct _FerryHttpBearer
{
  atomic_uint refs;
  FerryLock lock; /* guards all below */
  char *token;
  guint64 version;
  GError *error;    /* (nullable) of the renewal that made this version */
  Renewer *renewer; /* (nullable) */
  gboolean is_renewing;
  FerryList waiters; /* for the next version */
};

/* The data of a renewal's job. Freeing it publishes the outcome, since a job that is cancelled may never run. */
typedef struct
{
  FerryHttpBearer *bearer;
  Renewer *renewer; /* NULL if the renewal is a signal of @asked */
  FerryHttpClient *client;
  guint64 version; /* that it replaces */
  char *token;
  GError *error;
  FerryHttpSignIn *asked;
  gboolean was_asked; /* so whoever sets the token ends the renewal */
} Renewal;

static void
renewer_unref (Renewer *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  if (self->data_free != NULL)
    self->data_free (self->data);
  g_free (self);
}

FerryHttpBearer *
ferry_http_bearer_new (void)
{
  FerryHttpBearer *self = g_new0 (FerryHttpBearer, 1);

  atomic_init (&self->refs, 1);
  self->version = 1;
  ferry_list_init (&self->waiters);
  return self;
}

void
ferry_http_bearer_unref (FerryHttpBearer *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  g_clear_pointer (&self->renewer, renewer_unref);
  g_clear_error (&self->error);
  g_free (self->token);
  g_free (self);
}

/* Takes @token and @error, and releases the lock. */
static void
publish_and_unlock (FerryHttpBearer *self,
                    char *token,
                    GError *error)
{
  g_free (self->token);
  g_clear_error (&self->error);
  self->token = token;
  self->error = error;
  self->is_renewing = FALSE;
  self->version++;
  ferry_notify_all_and_unlock (&self->waiters, &self->lock);
}

void
ferry_http_bearer_set_token (FerryHttpBearer *self,
                             const char *token)
{
  ferry_lock (&self->lock);
  publish_and_unlock (self, g_strdup (token), NULL);
}

void
ferry_http_bearer_set_renew_func (FerryHttpBearer *self,
                                  FerryHttpRenewFunc func,
                                  gpointer data,
                                  GDestroyNotify data_free)
{
  Renewer renewer = { 1, func, data, data_free };
  Renewer *previous;

  ferry_pin (func);
  ferry_pin (data_free);
  ferry_lock (&self->lock);
  previous = self->renewer;
  self->renewer = g_memdup2 (&renewer, sizeof renewer);
  ferry_unlock (&self->lock);

  g_clear_pointer (&previous, renewer_unref);
}

gboolean
ferry_http_bearer_has_renew_func (FerryHttpBearer *self)
{
  gboolean has_one;

  ferry_lock (&self->lock);
  has_one = self->renewer != NULL && self->renewer->func != NULL;
  ferry_unlock (&self->lock);

  return has_one;
}

char *
ferry_http_bearer_dup_token (FerryHttpBearer *self,
                             guint64 *version)
{
  char *token;

  ferry_lock (&self->lock);
  token = g_strdup (self->token);
  *version = self->version;
  ferry_unlock (&self->lock);

  return token;
}

static gpointer
renew_in_job (gpointer data,
              GError **error)
{
  Renewal *self = data;

  self->token = self->renewer->func (self->client, self->renewer->data, &self->error);
  if (self->token == NULL && self->error == NULL)
    self->error = g_error_new_literal (G_IO_ERROR, G_IO_ERROR_FAILED, "The renewal gave neither a token nor an error");

  return NULL;
}

static void
ask_at_home (gpointer value,
             const GError *error,
             gpointer data)
{
  Renewal *self = data;

  self->was_asked = TRUE;
  g_signal_emit_by_name (self->asked, "needs-token");
}

static void
renewal_free (gpointer data)
{
  g_autofree Renewal *self = data;
  FerryHttpBearer *bearer = self->bearer;

  if (self->token == NULL && self->error == NULL)
    self->error = ferry_handle_new_closed_error (ferry_http_client_get_handle (self->client));

  /* A token that was set meanwhile, as by signing out, wins. After a failure the old one stays. */
  ferry_lock (&bearer->lock);
  if (bearer->version != self->version || self->was_asked)
    ferry_unlock (&bearer->lock);
  else
    {
      char *token = g_strdup (self->error == NULL ? self->token : bearer->token);

      publish_and_unlock (bearer, token, g_steal_pointer (&self->error));
    }

  g_free (self->token);
  g_clear_error (&self->error);
  g_object_unref (self->client);
  g_clear_pointer (&self->renewer, renewer_unref);
  g_clear_object (&self->asked);
  ferry_http_bearer_unref (bearer);
}

/* Under the lock. NULL if there is no way to renew. */
static Renewal *
begin_renewal (FerryHttpBearer *self,
               FerryHttpClient *client,
               FerryHttpSignIn *asked)
{
  Renewal renewal = { self, self->renewer != NULL && self->renewer->func != NULL ? self->renewer : NULL, client, self->version };

  if (renewal.renewer != NULL)
    ferry_refs_acquire (&renewal.renewer->refs);
  else if (!g_set_object (&renewal.asked, asked))
    return NULL;

  g_object_ref (client);
  ferry_refs_acquire (&self->refs);
  self->is_renewing = TRUE;
  return g_memdup2 (&renewal, sizeof renewal);
}

static void
spawn_renewal (Renewal *renewal)
{
  FerryHandle *scope = ferry_http_client_get_handle (renewal->client);
  g_autoptr (FerryFuture) job = NULL;

  if (renewal->asked != NULL)
    {
      ferry_deliver (scope, ferry_future_new_resolved (FERRY_NO_VALUE, NULL), ask_at_home, renewal, renewal_free);
      return;
    }

  /* Every thread of the pool may be waiting for this token. */
  job = ferry_spawn_blocking (scope, renew_in_job, renewal, renewal_free, NULL);
  ferry_job_promote (job);
}

gboolean
ferry_http_bearer_renew (FerryHttpBearer *self,
                         guint64 version,
                         FerryHttpClient *client,
                         FerryHttpSignIn *asked,
                         GError **error)
{
  static const FerryWaitSite site = { FERRY_WAIT_SUSPEND, "The renewal of a token", NULL, "a task" };
  Renewal *renewal = NULL;
  gboolean is_renewed;
  FerryWait wait;

  if (!ferry_wait_begin (&wait, &site, error))
    return FALSE;

  ferry_lock (&self->lock);
  if (self->version == version && !self->is_renewing)
    renewal = begin_renewal (self, client, asked);
  ferry_unlock (&self->lock);

  g_clear_pointer (&renewal, spawn_renewal);

  ferry_lock (&self->lock);
  while (self->version == version && self->is_renewing && ferry_wait_on (&wait, &self->lock, &self->waiters))
    continue;

  is_renewed = self->version != version && self->error == NULL && self->token != NULL;
  if (self->version != version && self->error != NULL && !ferry_wait_has_failed (&wait))
    g_propagate_error (error, g_error_copy (self->error));
  ferry_unlock (&self->lock);

  return ferry_wait_has_failed (&wait) ? ferry_wait_fail (&wait, error) : is_renewed;
}
