/* SPDX-License-Identifier: MIT */

#include "bridge/http/client/ferry-http-interceptors-private.h"

struct _FerryHttpInterceptors
{
  atomic_uint refs; /* the client's, and one for each owner that has yet to close */
  guint64 serial;
  atomic_uint length;

  FerryLock lock;
  GPtrArray *list; /* (element-type FerryHttpInterceptor) under @lock */
  guint last_id;
};

typedef struct
{
  FerryWaiter waiter;
  FerryHttpInterceptors *interceptors; /* (owned) */
  guint id;
} Remover;

static void
interceptor_unref (gpointer data)
{
  FerryHttpInterceptor *self = data;

  if (!ferry_refs_release (&self->refs))
    return;

  if (self->data_free != NULL)
    ferry_hand_off (self->owner, self->data_free, self->data);
  g_clear_pointer (&self->owner, ferry_handle_unref);
  g_free (self);
}

FerryHttpInterceptors *
ferry_http_interceptors_new (void)
{
  static _Atomic guint64 last_serial;
  FerryHttpInterceptors *self = g_new0 (FerryHttpInterceptors, 1);

  atomic_init (&self->refs, 1);
  self->serial = ++last_serial;
  self->list = g_ptr_array_new_with_free_func (interceptor_unref);
  return self;
}

static void
unref (FerryHttpInterceptors *self)
{
  if (!ferry_refs_release (&self->refs))
    return;

  g_ptr_array_unref (self->list);
  g_free (self);
}

void
ferry_http_interceptors_release (FerryHttpInterceptors *self)
{
  g_autoptr (GPtrArray) list = NULL;

  if (ferry_process_is_forked ())
    return;

  ferry_lock (&self->lock);
  list = self->list;
  self->list = g_ptr_array_new ();
  ferry_unlock (&self->lock);

  unref (self);
}

guint64
ferry_http_interceptors_get_serial (FerryHttpInterceptors *self)
{
  return self->serial;
}

/* Takes @added, which may be NULL, in place of what has @id. Returns the id. */
static guint
replace (FerryHttpInterceptors *self,
         guint id,
         FerryHttpInterceptor *added)
{
  FerryHttpInterceptor *removed = NULL;
  guint index = 0;

  ferry_lock (&self->lock);
  if (id == 0)
    id = ++self->last_id;

  while (index < self->list->len && ((FerryHttpInterceptor *) self->list->pdata[index])->id < id)
    index++;
  if (index < self->list->len && ((FerryHttpInterceptor *) self->list->pdata[index])->id == id)
    removed = g_ptr_array_steal_index (self->list, index);
  if (added != NULL)
    {
      added->id = id;
      g_ptr_array_insert (self->list, (int) index, added);
    }

  self->length = self->list->len;
  ferry_unlock (&self->lock);

  g_clear_pointer (&removed, interceptor_unref);
  return id;
}

static void
on_owner_closed (FerryWaiter *waiter)
{
  g_autofree Remover *remover = FERRY_CONTAINER_OF (waiter, Remover, waiter);

  ferry_http_interceptors_remove (remover->interceptors, remover->id);
  unref (remover->interceptors);
}

guint
ferry_http_interceptors_add (FerryHttpInterceptors *self,
                             guint id,
                             FerryHttpInterceptor interceptor)
{
  FerryHandle *owner = interceptor.owner != NULL ? ferry_handle_ref (interceptor.owner) : NULL;
  Remover *remover;

  ferry_pin (interceptor.func);
  ferry_pin (interceptor.data_free);
  atomic_init (&interceptor.refs, 1);
  id = replace (self, id, g_memdup2 (&interceptor, sizeof interceptor));
  if (owner == NULL)
    return id;

  remover = g_new0 (Remover, 1);
  remover->interceptors = self;
  remover->id = id;
  ferry_refs_acquire (&self->refs);
  if (!ferry_handle_observe_close (owner, &remover->waiter, on_owner_closed))
    on_owner_closed (&remover->waiter);

  return id;
}

void
ferry_http_interceptors_remove (FerryHttpInterceptors *self,
                                guint id)
{
  replace (self, id, NULL);
}

GPtrArray *
ferry_http_interceptors_list (FerryHttpInterceptors *self,
                              guint after)
{
  GPtrArray *list = NULL;

  if (self->length == 0 || ferry_process_is_forked ())
    return NULL;

  ferry_lock (&self->lock);
  for (guint i = 0; i < self->list->len; i++)
    {
      FerryHttpInterceptor *interceptor = self->list->pdata[i];

      if (interceptor->id <= after)
        continue;

      if (list == NULL)
        list = g_ptr_array_new_with_free_func (interceptor_unref);
      ferry_refs_acquire (&interceptor->refs);
      g_ptr_array_add (list, interceptor);
    }
  ferry_unlock (&self->lock);

  return list;
}
