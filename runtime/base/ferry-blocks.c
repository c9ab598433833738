/* SPDX-License-Identifier: MIT */

#include "runtime/base/ferry-blocks-private.h"

#include <pthread.h>

#include "runtime/platform/ferry-checkers-private.h"

/* malloc() deals in steps of this size, less one word of its own. */
#define GRAIN 16
#define N_GRAINS(size) (((size) + sizeof (gsize) + GRAIN - 1) / GRAIN)

#define MAX_BLOCK_SIZE 384
#define MAX_KEPT_BYTES ((gsize) 768 * 1024)

typedef struct
{
  gpointer first[N_GRAINS (MAX_BLOCK_SIZE) + 1]; /* by size; each block points to the next */
  gsize room;                                    /* bytes that may still be kept */
} Cache;

static FERRY_THREAD_LOCAL Cache *cache;
static Cache no_cache;
static pthread_key_t cache_key;
static gboolean has_cache_key;

static void
free_cache (gpointer data)
{
  Cache *own = data;

  cache = &no_cache;
  for (gsize i = 0; i < G_N_ELEMENTS (own->first); i++)
    while (own->first[i] != NULL)
      {
        gpointer block = own->first[i];

        own->first[i] = *(gpointer *) block;
        g_free (block);
      }

  g_free (own);
}

static void
make_cache_key (void)
{
  /* A memory checker has to see each block go. */
  has_cache_key = !FERRY_ASAN && !RUNNING_ON_VALGRIND && pthread_key_create (&cache_key, free_cache) == 0;
}

/* Only a thread that allocates gets one: it would be of no use to the others. */
static G_GNUC_NO_INLINE void
make_cache (void)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;

  pthread_once (&once, make_cache_key);
  cache = &no_cache;

  if (has_cache_key)
    {
      cache = g_new0 (Cache, 1);
      cache->room = MAX_KEPT_BYTES;
      pthread_setspecific (cache_key, cache);
    }
}

gpointer
ferry_block_alloc0 (gsize size)
{
  gsize n_grains = N_GRAINS (size);
  gpointer block;

  if (G_UNLIKELY (cache == NULL))
    make_cache ();

  if (size <= MAX_BLOCK_SIZE && (block = cache->first[n_grains]) != NULL)
    {
      cache->first[n_grains] = *(gpointer *) block;
      cache->room += n_grains * GRAIN;
    }
  else
    {
      block = g_malloc (n_grains * GRAIN - sizeof (gsize));
    }

  return memset (block, 0, size);
}

void
ferry_block_free (gpointer block,
                  gsize size)
{
  gsize n_grains = N_GRAINS (size);

  if (size > MAX_BLOCK_SIZE || cache == NULL || cache->room < n_grains * GRAIN)
    {
      g_free (block);
      return;
    }

  *(gpointer *) block = cache->first[n_grains];
  cache->first[n_grains] = block;
  cache->room -= n_grains * GRAIN;
}
