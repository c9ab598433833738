/* SPDX-License-Identifier: MIT */

#include "tests/support/heap.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>

#ifdef __GLIBC__

size_t
heap_get_arena_size (void)
{
  return mallinfo2 ().uordblks;
}

size_t
heap_get_size (void)
{
  struct mallinfo2 heap = mallinfo2 ();

  return heap.uordblks + heap.hblkhd;
}

#else

/* musl keeps no count, so these stand before its allocator. Its other allocating functions call them. */

#define NEXT(name)                        \
  static __typeof__ (name) *_Atomic next; \
  next = next != NULL ? next : (__typeof__ (name) *) dlsym (RTLD_NEXT, #name)

static atomic_size_t allocated;

static void *
count (void *block)
{
  allocated += malloc_usable_size (block);
  return block;
}

void *
malloc (size_t size)
{
  NEXT (malloc);

  return count (next (size));
}

void *
aligned_alloc (size_t alignment,
               size_t size)
{
  NEXT (aligned_alloc);

  return count (next (alignment, size));
}

void *
realloc (void *block,
         size_t size)
{
  size_t old_size = malloc_usable_size (block);
  NEXT (realloc);

  block = next (block, size);
  if (block != NULL)
    allocated -= old_size;

  return count (block);
}

void
free (void *block)
{
  NEXT (free);

  allocated -= malloc_usable_size (block);
  next (block);
}

size_t
heap_get_arena_size (void)
{
  return allocated;
}

size_t
heap_get_size (void)
{
  return allocated;
}

#endif
