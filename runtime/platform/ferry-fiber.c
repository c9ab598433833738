/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-fiber-private.h"

/* A spare keeps every page that its tasks have touched. So when there are more than a few, all of them go after a second. */
#define STEADY_SPARES 4
#define SPARE_LIFE G_USEC_PER_SEC
#define SPARES_PER_TRIM 4

/* Stacks start at different offsets in their page, or all would compete for the same cache sets. */
#define N_OFFSETS 16

FerryContext *
ferry_fiber_main (gpointer data)
{
  FerryFiber *self = data;

  ferry_checkers_after_switch (&self->checked);
  self->func (self->data);
  self->func = NULL;
  ferry_checkers_before_return (&self->checked, &self->resumer->checked);

  return &self->resumer->context;
}

static FerryFiber *
fiber_new (gsize stack_size,
           guint serial,
           GError **error)
{
  gsize header_lines = sizeof (FerryFiber) / FERRY_CACHE_LINE + 1 + serial % N_OFFSETS;
  FerryStack stack;
  FerryFiber *self;

  if (!ferry_stack_map (&stack, stack_size, error))
    return NULL;

  self = (gpointer) (stack.low + stack.size - header_lines * FERRY_CACHE_LINE);
  self->stack = stack;
  self->asked_size = stack_size;
  ferry_checkers_add_stack (&self->checked, &self->stack);

  return self;
}

static void
fiber_free (FerryFiber *self)
{
  ferry_checkers_remove_stack (&self->checked, &self->stack);
  ferry_stack_unmap (self->stack);
}

/* Only the loop's thread writes the count, so this needs no read-modify-write. */
static guint
count_fibers (FerryFibers *fibers,
              int change)
{
  guint count = atomic_load_explicit (&fibers->n_in_use, memory_order_relaxed) + change;

  atomic_store_explicit (&fibers->n_in_use, count, memory_order_relaxed);
  return count;
}

FerryFiber *
ferry_fibers_acquire (FerryFibers *fibers,
                      gsize stack_size,
                      GError **error)
{
  guint serial = count_fibers (fibers, 1);
  FerryFiber *self = fibers->spares;

  if (self != NULL && self->asked_size == stack_size)
    {
      fibers->spares = self->next_spare;
      fibers->n_spares--;
      return self;
    }

  /* Any spares are of another runtime's size. */
  ferry_fibers_free_spares (fibers, G_MAXUINT);

  self = fiber_new (stack_size, serial, error);
  if (self == NULL)
    count_fibers (fibers, -1);

  return self;
}

void
ferry_fibers_release (FerryFibers *fibers,
                      FerryFiber *self)
{
  count_fibers (fibers, -1);

  if (fibers->n_spares >= fibers->max_spares)
    {
      fiber_free (self);
      return;
    }

  self->next_spare = fibers->spares;
  fibers->spares = self;
  fibers->n_spares++;
}

void
ferry_fibers_free_spares (FerryFibers *fibers,
                          guint count)
{
  for (; count > 0 && fibers->spares != NULL; count--)
    {
      FerryFiber *spare = fibers->spares;

      fibers->spares = spare->next_spare;
      fibers->n_spares--;
      fiber_free (spare);
    }
}

gint64
ferry_fibers_trim (FerryFibers *fibers)
{
  gint64 now;

  if (fibers->trim_time == 0 && fibers->n_spares <= STEADY_SPARES)
    return FERRY_NEVER;

  now = g_get_monotonic_time ();
  if (fibers->trim_time == 0)
    fibers->trim_time = now + SPARE_LIFE;
  if (now < fibers->trim_time)
    return fibers->trim_time - now;

  ferry_fibers_free_spares (fibers, SPARES_PER_TRIM);
  if (fibers->n_spares > 0)
    return 0;

  fibers->trim_time = 0;
  return FERRY_NEVER;
}
