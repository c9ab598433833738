/* SPDX-License-Identifier: MIT */

/* Reference counts, data attached to objects, and freeing. */

#include "tests/support/tsan-glib.h"

#include <link.h>

typedef struct
{
  GDestroyNotify func;
  gpointer data;
} Notify;

/* One GBytes can release another out of sight, so they all share one clock. */
static char any_bytes;

static _Thread_local GDestroyNotify box_clear_func;

/* clang-format off */
UNREFS (g_array_unref, GArray *)
UNREFS (g_async_queue_unref, GAsyncQueue *)
UNREFS (g_hash_table_unref, GHashTable *)
UNREFS (g_ptr_array_unref, GPtrArray *)
UNREFS (g_datalist_clear, GData **)
/* clang-format on */

/* tsan.supp hides all that GLib frees. This brings back what it frees for Ferry and its tests. */
void (g_free) (gpointer mem)
{
  GDestroyNotify free_func = REAL (g_free);
  struct dl_find_object caller;

  if (_dl_find_object (__builtin_return_address (0), &caller) == 0 &&
      (caller.dlfo_link_map->l_name[0] == '\0' || strstr (caller.dlfo_link_map->l_name, "/libferry-") != NULL))
    free_func = free;

  free_func (mem);
}

/* Only the last owner acquires, so the count is lowered here until it is known who that is. */
void
g_object_unref (gpointer object)
{
  if (G_IS_OBJECT (object))
    {
      guint *count = &((GObject *) object)->ref_count;
      guint seen = __atomic_load_n (count, __ATOMIC_SEQ_CST);

      release (object);
      while (seen > 1)
        if (__atomic_compare_exchange_n (count, &seen, seen - 1, FALSE, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
          return;

      acquire (object);
    }

  REAL (g_object_unref)
  (object);
}

gboolean
g_atomic_ref_count_dec (gatomicrefcount *arc)
{
  release (arc);
  return acquire_if (REAL (g_atomic_ref_count_dec) (arc), arc);
}

static void
clear_box (gpointer box)
{
  acquire (box);
  if (box_clear_func != NULL)
    box_clear_func (box);
}

void
g_atomic_rc_box_release_full (gpointer mem_block,
                              GDestroyNotify clear_func)
{
  release (mem_block);
  box_clear_func = clear_func;
  REAL (g_atomic_rc_box_release_full)
  (mem_block, clear_box);
}

static void
free_bytes (gpointer data)
{
  Notify notify = *(Notify *) data;

  REAL (g_free)
  (data);
  acquire (&any_bytes);
  if (notify.func != NULL)
    notify.func (notify.data);
}

GBytes *
g_bytes_new_with_free_func (gconstpointer data,
                            gsize size,
                            GDestroyNotify free_func,
                            gpointer user_data)
{
  Notify *notify = g_new (Notify, 1);

  *notify = (Notify){ free_func, user_data };
  return REAL (g_bytes_new_with_free_func) (data, size, free_bytes, notify);
}

void
g_bytes_unref (GBytes *bytes)
{
  release (&any_bytes);
  REAL (g_bytes_unref)
  (bytes);
}

/* A variant may hold bytes. */
void
g_variant_unref (GVariant *value)
{
  release (&any_bytes);
  REAL (g_variant_unref)
  (value);
}

void
g_datalist_id_set_data_full (GData **datalist,
                             GQuark key_id,
                             gpointer data,
                             GDestroyNotify destroy_func)
{
  release (datalist);
  acquire (datalist);
  REAL (g_datalist_id_set_data_full)
  (datalist, key_id, data, destroy_func);
}

gboolean
g_datalist_id_replace_data (GData **datalist,
                            GQuark key_id,
                            gpointer oldval,
                            gpointer newval,
                            GDestroyNotify destroy,
                            GDestroyNotify *old_destroy)
{
  gboolean replaced;

  release (datalist);
  replaced = REAL (g_datalist_id_replace_data) (datalist, key_id, oldval, newval, destroy, old_destroy);
  acquire (datalist);
  return replaced;
}

gpointer
g_datalist_id_get_data (GData **datalist,
                        GQuark key_id)
{
  gpointer data = REAL (g_datalist_id_get_data) (datalist, key_id);

  acquire_if (data != NULL, datalist);
  return data;
}

gpointer
g_datalist_get_data (GData **datalist,
                     const gchar *key)
{
  return g_datalist_id_get_data (datalist, g_quark_try_string (key));
}
