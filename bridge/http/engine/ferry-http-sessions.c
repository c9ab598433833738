/* SPDX-License-Identifier: MIT */

#include "bridge/http/engine/ferry-http-sessions-private.h"

#include "bridge/http/engine/ferry-http-curl-private.h"

struct _FerryHttpSessions
{
  FerryLink link;
  FerryWorker *worker;
  char *trust;
  guint n_users;
  CURLSH *share; /* (nullable) only @worker's loop uses it, so it has no lock */
};

static FerryLock all_lock;
static FerryList all = { { &all.ends, &all.ends } };

static FerryHttpSessions *
find (FerryWorker *worker,
      const char *trust)
{
  FERRY_LIST_FOREACH (link, &all)
    {
      FerryHttpSessions *self = FERRY_CONTAINER_OF (link, FerryHttpSessions, link);

      if (self->worker == worker && g_str_equal (self->trust, trust))
        return self;
    }

  return NULL;
}

FerryHttpSessions *
ferry_http_sessions_acquire (FerryWorker *worker,
                             const char *trust)
{
  FerryHttpSessions *self;

  ferry_lock (&all_lock);
  self = trust != NULL ? find (worker, trust) : NULL;
  if (self == NULL)
    {
      self = g_new0 (FerryHttpSessions, 1);
      self->worker = worker;
      self->trust = g_strdup (trust);
      if (trust != NULL)
        ferry_list_append (&all, &self->link);
    }
  ferry_unlock (&all_lock);

  if (self->n_users++ == 0 && (self->share = curl_share_init ()) != NULL)
    curl_share_setopt (self->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);

  return self;
}

void
ferry_http_sessions_release (FerryHttpSessions *self)
{
  if (--self->n_users > 0)
    return;

  ferry_lock (&all_lock);
  ferry_link_try_remove (&self->link);
  ferry_unlock (&all_lock);

  if (self->share != NULL)
    ferry_http_curl_free ((GDestroyNotify) (GCallback) curl_share_cleanup, self->share);
  g_free (self->trust);
  g_free (self);
}

void
ferry_http_sessions_apply (FerryHttpSessions *self,
                           CURL *easy)
{
  curl_easy_setopt (easy, CURLOPT_SHARE, self->share);
}
