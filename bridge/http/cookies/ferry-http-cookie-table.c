/* SPDX-License-Identifier: MIT */

#include "bridge/http/cookies/ferry-http-cookie-table-private.h"

#define MAX_COOKIES 10000

struct _FerryHttpCookieTable
{
  GTree *sites; /* each name to a GPtrArray of cookies, which is never empty */
  guint size;
};

static int
compare_names (gconstpointer name,
               gconstpointer other,
               gpointer data)
{
  return strcmp (name, other);
}

FerryHttpCookieTable *
ferry_http_cookie_table_new (void)
{
  FerryHttpCookieTable *self = g_new0 (FerryHttpCookieTable, 1);

  self->sites = g_tree_new_full (compare_names, NULL, g_free, (GDestroyNotify) g_ptr_array_unref);
  return self;
}

void
ferry_http_cookie_table_free (FerryHttpCookieTable *self)
{
  g_tree_unref (self->sites);
  g_free (self);
}

GPtrArray *
ferry_http_cookie_table_get_site (FerryHttpCookieTable *self,
                                  const char *host)
{
  return g_tree_lookup (self->sites, ferry_http_get_site (host));
}

static gboolean
is_same (gconstpointer a,
         gconstpointer b)
{
  const FerryHttpCookie *cookie = a, *other = b;

  return g_str_equal (cookie->name, other->name) && g_str_equal (cookie->domain, other->domain) && g_str_equal (cookie->path, other->path);
}

/* Sets *@site in any case. */
static gboolean
locate (FerryHttpCookieTable *self,
        const FerryHttpCookie *like,
        GPtrArray **site,
        guint *index)
{
  *site = ferry_http_cookie_table_get_site (self, ferry_http_cookie_get_host (like));
  return *site != NULL && g_ptr_array_find_with_equal_func (*site, like, is_same, index);
}

FerryHttpCookie *
ferry_http_cookie_table_find (FerryHttpCookieTable *self,
                              const FerryHttpCookie *like)
{
  GPtrArray *site;
  guint index;

  return locate (self, like, &site, &index) ? site->pdata[index] : NULL;
}

void
ferry_http_cookie_table_remove (FerryHttpCookieTable *self,
                                const FerryHttpCookie *like)
{
  GPtrArray *site;
  guint index;

  if (!locate (self, like, &site, &index))
    return;

  self->size--;
  if (site->len > 1)
    g_ptr_array_remove_index (site, index);
  else
    g_tree_remove (self->sites, ferry_http_get_site (ferry_http_cookie_get_host (like)));
}

void
ferry_http_cookie_table_insert (FerryHttpCookieTable *self,
                                FerryHttpCookie *cookie)
{
  GPtrArray *site;
  guint index;

  ferry_http_cookie_ref (cookie);
  if (locate (self, cookie, &site, &index))
    {
      ferry_http_cookie_unref (site->pdata[index]);
      site->pdata[index] = cookie;
      return;
    }

  if (site == NULL)
    {
      site = g_ptr_array_new_with_free_func ((GDestroyNotify) ferry_http_cookie_unref);
      g_tree_insert (self->sites, g_strdup (ferry_http_get_site (ferry_http_cookie_get_host (cookie))), site);
    }

  g_ptr_array_add (site, cookie);
  self->size++;
}

static GPtrArray *
find_largest_site (FerryHttpCookieTable *self)
{
  GPtrArray *largest = NULL;

  for (GTreeNode *node = g_tree_node_first (self->sites); node != NULL; node = g_tree_node_next (node))
    if (largest == NULL || ((GPtrArray *) g_tree_node_value (node))->len > largest->len)
      largest = g_tree_node_value (node);

  return largest;
}

/* The expired go first and the secure last, and otherwise the oldest. */
static void
evict (FerryHttpCookieTable *self,
       GPtrArray *site,
       gint64 now)
{
  FerryHttpCookie *victim = NULL;
  int lowest_worth = G_MAXINT;

  for (guint i = 0; i < site->len; i++)
    {
      FerryHttpCookie *cookie = site->pdata[i];
      int worth = ferry_http_cookie_has_expired (cookie, now) ? 0 : 1 + cookie->is_secure;

      if (worth < lowest_worth)
        victim = cookie;
      lowest_worth = MIN (worth, lowest_worth);
    }

  if (victim != NULL)
    ferry_http_cookie_table_remove (self, victim);
}

void
ferry_http_cookie_table_put (FerryHttpCookieTable *self,
                             FerryHttpCookie *cookie,
                             gint64 now)
{
  GPtrArray *site;
  gboolean is_new = !locate (self, cookie, &site, NULL);

  if (is_new && site != NULL && site->len >= FERRY_HTTP_MAX_COOKIES_PER_SITE)
    evict (self, site, now);
  else if (is_new && self->size >= MAX_COOKIES)
    evict (self, find_largest_site (self), now);

  ferry_http_cookie_table_insert (self, cookie);
}

GPtrArray *
ferry_http_cookie_table_list (FerryHttpCookieTable *self)
{
  GPtrArray *all = g_ptr_array_new_full (self->size, (GDestroyNotify) ferry_http_cookie_unref);

  for (GTreeNode *node = g_tree_node_first (self->sites); node != NULL; node = g_tree_node_next (node))
    {
      GPtrArray *site = g_tree_node_value (node);

      for (guint i = 0; i < site->len; i++)
        g_ptr_array_add (all, ferry_http_cookie_ref (site->pdata[i]));
    }

  return all;
}

void
ferry_http_cookie_table_clear (FerryHttpCookieTable *self,
                               const char *domain)
{
  g_autoptr (GPtrArray) all = ferry_http_cookie_table_list (self);

  for (guint i = 0; i < all->len; i++)
    if (*domain == '\0' || ferry_http_domain_covers (domain, ferry_http_cookie_get_host (all->pdata[i])))
      ferry_http_cookie_table_remove (self, all->pdata[i]);
}
