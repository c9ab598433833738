/* SPDX-License-Identifier: MIT */

#include "bridge/http/cookies/ferry-http-jar-private.h"

#include "bridge/http/cookies/ferry-http-cookie-file-private.h"
#include "runtime/ferry-runtime-private.h"

/* Servers refuse a longer line. */
#define MAX_FIELD_SIZE 8180
#define LOCK_PATIENCE_MS 3000

/* What the file has yet to hear of. The domains are cleared first. */
typedef struct
{
  GPtrArray *cleared;
  FerryHttpCookieTable *cookies; /* an expired one or a session cookie stands for a removal */
} Changes;

/* A jar writes only its own changes, over the file as it then is, so it loses nobody else's.
 * @cookies is the file as it was last read, with @changes and then @sessions applied. */
struct _FerryHttpJar
{
  atomic_uint refs;
  char *path; /* (nullable) */

  FerryLock lock; /* guards this group */
  FerryHttpCookieTable *cookies;
  FerryHttpCookieTable *sessions; /* the session cookies that this jar has been sent, if it has a file */
  Changes *changes;               /* (nullable) */
  GPtrArray *waiting;             /* (nullable) the futures of the next sync */
  gboolean has_chore;

  /* The chore's */
  GBytes *text; /* (nullable) of the file, as it was last read */
  gboolean has_failed;
};

static gint64
get_now (void)
{
  return g_get_real_time () / G_USEC_PER_SEC;
}

static void
changes_free (Changes *self)
{
  g_ptr_array_unref (self->cleared);
  ferry_http_cookie_table_free (self->cookies);
  g_free (self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Changes, changes_free)

static Changes *
ensure_changes (FerryHttpJar *self)
{
  if (self->changes == NULL)
    {
      self->changes = g_new (Changes, 1);
      *self->changes = (Changes){ g_ptr_array_new_with_free_func (g_free), ferry_http_cookie_table_new () };
    }

  return self->changes;
}

static void
changes_clear (Changes *self,
               const char *domain)
{
  if (!g_ptr_array_find_with_equal_func (self->cleared, domain, g_str_equal, NULL))
    g_ptr_array_add (self->cleared, g_strdup (domain));
  ferry_http_cookie_table_clear (self->cookies, domain);
}

static void
changes_apply (Changes *self,
               FerryHttpCookieTable *stored,
               gint64 now)
{
  g_autoptr (GPtrArray) cookies = ferry_http_cookie_table_list (self->cookies);

  for (guint i = 0; i < self->cleared->len; i++)
    ferry_http_cookie_table_clear (stored, self->cleared->pdata[i]);

  for (guint i = 0; i < cookies->len; i++)
    if (((FerryHttpCookie *) cookies->pdata[i])->expires > now)
      ferry_http_cookie_table_put (stored, cookies->pdata[i], now);
    else
      ferry_http_cookie_table_remove (stored, cookies->pdata[i]);
}

static void
put_all (FerryHttpCookieTable *table,
         FerryHttpCookieTable *source,
         gint64 now)
{
  g_autoptr (GPtrArray) cookies = ferry_http_cookie_table_list (source);

  for (guint i = 0; i < cookies->len; i++)
    ferry_http_cookie_table_put (table, cookies->pdata[i], now);
}

FerryHttpJar *
ferry_http_jar_new (const char *path)
{
  FerryHttpJar *self = g_new0 (FerryHttpJar, 1);

  atomic_init (&self->refs, 1);
  self->path = g_strdup (path);
  self->cookies = ferry_http_cookie_table_new ();
  self->sessions = ferry_http_cookie_table_new ();
  return self;
}

FerryHttpJar *
ferry_http_jar_ref (FerryHttpJar *self)
{
  ferry_refs_acquire (&self->refs);
  return self;
}

void
ferry_http_jar_unref (FerryHttpJar *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  ferry_http_cookie_table_free (self->cookies);
  ferry_http_cookie_table_free (self->sessions);
  g_clear_pointer (&self->changes, changes_free);
  g_clear_pointer (&self->text, g_bytes_unref);
  g_free (self->path);
  g_free (self);
}

const char *
ferry_http_jar_get_path (FerryHttpJar *self)
{
  return self->path;
}

static int
compare_paths (gconstpointer a,
               gconstpointer b)
{
  return (int) strlen ((*(FerryHttpCookie *const *) b)->path) - (int) strlen ((*(FerryHttpCookie *const *) a)->path);
}

char *
ferry_http_jar_dup_field (FerryHttpJar *self,
                          const FerryHttpCookieTarget *target)
{
  g_autoptr (GPtrArray) chosen = g_ptr_array_new ();
  GString *field = g_string_new (NULL);
  gint64 now = get_now ();
  GPtrArray *site;

  ferry_lock (&self->lock);
  site = ferry_http_cookie_table_get_site (self->cookies, target->host);
  for (guint i = 0; site != NULL && i < site->len; i++)
    if (ferry_http_cookie_matches (site->pdata[i], target) && !ferry_http_cookie_has_expired (site->pdata[i], now))
      g_ptr_array_add (chosen, site->pdata[i]);

  /* The longest path goes first. The sort is stable, so the oldest leads among equals. */
  g_ptr_array_sort (chosen, compare_paths);
  for (guint i = 0; i < chosen->len; i++)
    {
      FerryHttpCookie *cookie = chosen->pdata[i];

      if (field->len + strlen (cookie->name) + strlen (cookie->value) + strlen ("; =") <= MAX_FIELD_SIZE)
        g_string_append_printf (field, "%s%s=%s", field->len > 0 ? "; " : "", cookie->name, cookie->value);
    }
  ferry_unlock (&self->lock);

  return g_string_free (field, field->len == 0);
}

static gboolean
shadows_any (FerryHttpJar *self,
             FerryHttpCookie *cookie,
             gint64 now)
{
  GPtrArray *site = ferry_http_cookie_table_get_site (self->cookies, ferry_http_cookie_get_host (cookie));

  for (guint i = 0; site != NULL && i < site->len; i++)
    if (ferry_http_cookie_shadows (cookie, site->pdata[i]) && !ferry_http_cookie_has_expired (site->pdata[i], now))
      return TRUE;

  return FALSE;
}

/* Many servers renew a cookie with every reply. A hundredth more of its life is not worth a write. */
static gboolean
is_mere_renewal (const FerryHttpCookie *cookie,
                 const FerryHttpCookie *old,
                 gint64 now)
{
  return old != NULL && old->expires > now && cookie->expires >= old->expires &&
         cookie->expires - old->expires <= (cookie->expires - now) / 100 &&
         g_str_equal (cookie->value, old->value) && cookie->is_secure == old->is_secure && cookie->is_http_only == old->is_http_only;
}

/* With the lock held. Returns whether the file must change. */
static gboolean
accept_cookie (FerryHttpJar *self,
               FerryHttpCookie *cookie,
               gint64 now)
{
  FerryHttpCookie *old = ferry_http_cookie_table_find (self->cookies, cookie);
  gboolean was_stored = old != NULL && (old->expires != 0 || old->line != NULL);

  if (self->path != NULL && is_mere_renewal (cookie, old, now))
    return FALSE;

  if (ferry_http_cookie_has_expired (cookie, now))
    ferry_http_cookie_table_remove (self->cookies, cookie);
  else
    ferry_http_cookie_table_put (self->cookies, cookie, now);

  if (self->path == NULL)
    return FALSE;

  if (cookie->expires == 0)
    ferry_http_cookie_table_put (self->sessions, cookie, now);
  else
    ferry_http_cookie_table_remove (self->sessions, cookie);

  if (cookie->expires == 0 && !was_stored)
    return FALSE;

  ferry_http_cookie_table_put (ensure_changes (self)->cookies, cookie, now);
  return TRUE;
}

gboolean
ferry_http_jar_receive (FerryHttpJar *self,
                        const FerryHttpHeaders *headers,
                        const FerryHttpCookieTarget *source)
{
  gboolean must_write = FALSE;
  gint64 now = get_now ();
  guint count = 0;

  for (FerryHttpField field = { 0 }; ferry_http_headers_next (headers, &field);)
    {
      g_autoptr (FerryHttpCookie) cookie = NULL;

      if (g_ascii_strcasecmp (field.name, "Set-Cookie") != 0 || count++ >= FERRY_HTTP_MAX_COOKIES_PER_SITE ||
          (cookie = ferry_http_cookie_parse (field.value, source, now)) == NULL)
        continue;

      ferry_lock (&self->lock);
      if (source->is_secure || !shadows_any (self, cookie, now))
        must_write |= accept_cookie (self, cookie, now);
      ferry_unlock (&self->lock);
    }

  return must_write;
}

GPtrArray *
ferry_http_jar_list (FerryHttpJar *self)
{
  g_autoptr (GPtrArray) all = NULL;
  GPtrArray *live = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_http_cookie_unref);
  gint64 now = get_now ();

  ferry_lock (&self->lock);
  all = ferry_http_cookie_table_list (self->cookies);
  ferry_unlock (&self->lock);

  for (guint i = 0; i < all->len; i++)
    if (!ferry_http_cookie_has_expired (all->pdata[i], now))
      g_ptr_array_add (live, ferry_http_cookie_ref (all->pdata[i]));

  return live;
}

void
ferry_http_jar_clear (FerryHttpJar *self,
                      const char *domain)
{
  ferry_lock (&self->lock);
  ferry_http_cookie_table_clear (self->cookies, domain);
  ferry_http_cookie_table_clear (self->sessions, domain);
  if (self->path != NULL)
    changes_clear (ensure_changes (self), domain);
  ferry_unlock (&self->lock);
}

static GBytes *
edit_text (GBytes *text,
           gpointer changes)
{
  gint64 now = get_now ();
  g_autoptr (GString) rest = g_string_new (NULL);
  g_autoptr (FerryHttpCookieTable) stored = ferry_http_cookie_file_parse (text, rest, NULL, now);

  /* A damaged line may hold a secret too. */
  if (g_ptr_array_find_with_equal_func (((Changes *) changes)->cleared, "", g_str_equal, NULL))
    g_string_truncate (rest, 0);

  changes_apply (changes, stored, now);
  return ferry_http_cookie_file_format (stored, rest);
}

/* Takes @older, which could not be written, and puts it under the changes that have come since. */
static void
restore_changes (FerryHttpJar *self,
                 Changes *older)
{
  g_autoptr (Changes) newer = NULL;

  ferry_lock (&self->lock);
  newer = g_steal_pointer (&self->changes);
  self->changes = older;
  for (guint i = 0; newer != NULL && i < newer->cleared->len; i++)
    changes_clear (older, newer->cleared->pdata[i]);
  if (newer != NULL)
    put_all (older->cookies, newer->cookies, get_now ());
  ferry_unlock (&self->lock);
}

static void
adopt_text (FerryHttpJar *self,
            GBytes *text)
{
  gint64 now = get_now ();
  gsize damaged = 0;
  FerryHttpCookieTable *cookies = ferry_http_cookie_file_parse (text, NULL, &damaged, now);
  g_autoptr (FerryHttpCookieTable) previous = NULL;
  g_autofree char *name = damaged != 0 && self->text == NULL ? g_filename_display_name (self->path) : NULL;

  if (name != NULL)
    g_message ("Line %zu of “%s” is not a cookie's seven fields, parted by tabs; such lines are skipped", damaged, name);

  ferry_lock (&self->lock);
  if (self->changes != NULL)
    changes_apply (self->changes, cookies, now);
  put_all (cookies, self->sessions, now);
  previous = self->cookies;
  self->cookies = cookies;
  ferry_unlock (&self->lock);

  g_clear_pointer (&self->text, g_bytes_unref);
  self->text = g_bytes_ref (text);
}

/* Takes @changes, which may be NULL. The text is compared, as a time stamp is too coarse to show every write. */
static GError *
sync_file (FerryHttpJar *self,
           Changes *changes)
{
  g_autoptr (GBytes) text = NULL;
  g_autofree char *name = NULL;
  GError *error = NULL;

  if (changes != NULL)
    {
      text = ferry_http_cookie_file_update (self->path, edit_text, changes, self->has_failed ? 0 : LOCK_PATIENCE_MS, &error);
      if (text != NULL)
        changes_free (changes);
      else
        restore_changes (self, changes);
    }

  if (text == NULL)
    text = ferry_http_cookie_file_read (self->path, error == NULL ? &error : NULL);
  if (text != NULL && (self->text == NULL || !g_bytes_equal (text, self->text)))
    adopt_text (self, text);

  if (error != NULL)
    {
      name = g_filename_display_name (self->path);
      g_prefix_error (&error, _ ("Cannot keep cookies in “%s”: "), name);
      if (!self->has_failed)
        g_message ("%s", error->message);
    }

  self->has_failed = error != NULL;
  return error;
}

/* Takes @futures. */
static void
finish_all (GPtrArray *futures,
            const GError *error)
{
  for (guint i = 0; i < futures->len; i++)
    ferry_future_finish (futures->pdata[i], error == NULL ? GINT_TO_POINTER (TRUE) : NULL, error != NULL ? g_error_copy (error) : NULL);

  g_ptr_array_unref (futures);
}

typedef struct
{
  FerryHttpJar *jar;
  gboolean has_run;
} Chore;

static gpointer
sync_in_chore (gpointer data,
               GError **unused)
{
  Chore *chore = data;
  FerryHttpJar *self = chore->jar;

  for (chore->has_run = TRUE;;)
    {
      g_autoptr (GError) error = NULL;
      GPtrArray *futures;
      Changes *changes;

      ferry_lock (&self->lock);
      futures = g_steal_pointer (&self->waiting);
      changes = futures != NULL ? g_steal_pointer (&self->changes) : NULL;
      self->has_chore = futures != NULL;
      ferry_unlock (&self->lock);

      if (futures == NULL)
        return NULL;

      error = sync_file (self, changes);
      finish_all (futures, error);
    }
}

static void
chore_free (gpointer data)
{
  g_autofree Chore *chore = data;
  g_autoptr (FerryHttpJar) self = chore->jar;
  g_autoptr (GError) error = NULL;
  GPtrArray *futures;

  if (chore->has_run)
    return;

  ferry_lock (&self->lock);
  futures = g_steal_pointer (&self->waiting);
  self->has_chore = FALSE;
  ferry_unlock (&self->lock);

  error = g_error_new_literal (FERRY_ERROR, FERRY_ERROR_NO_RESOURCES, _ ("Cannot reach the cookie file: the runtime has stopped, or has no thread"));
  finish_all (futures, error);
}

FerryFuture *
ferry_http_jar_sync (FerryHttpJar *self,
                     FerryHandle *scope)
{
  static const FerryFutureClass sync_class = { .kind = "cookie file", .size = sizeof (FerryFuture *), .is_internal = TRUE };
  g_autoptr (FerryFuture) work = NULL;
  FerryFuture *future;
  gboolean had_chore;
  Chore *chore;

  if (self->path == NULL || ferry_process_is_forked ())
    return NULL;

  future = *(FerryFuture **) ferry_future_new (&sync_class, NULL);
  ferry_lock (&self->lock);
  if (self->waiting == NULL)
    self->waiting = g_ptr_array_new ();
  g_ptr_array_add (self->waiting, future);
  had_chore = self->has_chore;
  self->has_chore = TRUE;
  ferry_unlock (&self->lock);

  if (had_chore)
    return future;

  /* It serves the requests of many scopes, and none of those may cancel it. */
  chore = g_new0 (Chore, 1);
  chore->jar = ferry_http_jar_ref (self);
  work = ferry_work_new (&ferry_chore_class, ferry_handle_get_root (scope), sync_in_chore, chore, chore_free, NULL);
  ferry_work_enter (work);
  ferry_work_submit (work);
  return future;
}
