/* SPDX-License-Identifier: MIT */

#include "runtime/task/ferry-fiber-private.h"

/* Address space that one loop keeps in spare stacks: 256 of a task's default size, or 8 of a local task's. */
#define SPARE_BYTES ((gsize) 64 * 1024 * 1024)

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
count_fibers (FerryLoop *loop,
              int change)
{
  guint count = atomic_load_explicit (&loop->n_fibers, memory_order_relaxed) + change;

  atomic_store_explicit (&loop->n_fibers, count, memory_order_relaxed);
  return count;
}

FerryFiber *
ferry_fiber_acquire (FerryLoop *loop,
                     gsize stack_size,
                     GError **error)
{
  guint serial = count_fibers (loop, 1);
  FerryFiber *self = loop->spare_fibers;

  if (self != NULL && self->asked_size == stack_size)
    {
      loop->spare_fibers = self->next_spare;
      loop->n_spare_fibers--;
      return self;
    }

  /* Any spares are of another runtime's size. */
  ferry_fiber_free_spares (loop);

  self = fiber_new (stack_size, serial, error);
  if (self == NULL)
    count_fibers (loop, -1);

  return self;
}

void
ferry_fiber_release (FerryFiber *self,
                     FerryLoop *loop)
{
  count_fibers (loop, -1);

  if (loop->n_spare_fibers * self->stack.size >= SPARE_BYTES)
    {
      fiber_free (self);
      return;
    }

  self->next_spare = loop->spare_fibers;
  loop->spare_fibers = self;
  loop->n_spare_fibers++;
}

void
ferry_fiber_free_spares (FerryLoop *loop)
{
  while (loop->spare_fibers != NULL)
    {
      FerryFiber *spare = loop->spare_fibers;

      loop->spare_fibers = spare->next_spare;
      fiber_free (spare);
    }

  loop->n_spare_fibers = 0;
}
