/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-blocks-private.h"

#include <malloc.h>
#include <pthread.h>

#include "runtime/platform/ferry-checkers-private.h"

/* malloc() deals in steps of this size, less one word of its own. */
#define GRAIN 16
#define N_GRAINS(size) (((size) + sizeof (gsize) + GRAIN - 1) / GRAIN)

#define MAX_BLOCK_SIZE 384
#define STEADY_BYTES ((gsize) 768 * 1024)
#define BURST_BYTES ((gsize) 256 * 1024 * 1024)
#define BURST_LIFE G_USEC_PER_SEC
#define BYTES_PER_TRIM ((gsize) 512 * 1024)
#define BYTES_PER_NOTICE ((gsize) 4 * 1024 * 1024)

typedef struct
{
  gpointer first[N_GRAINS (MAX_BLOCK_SIZE) + 1]; /* by size; each block points to the next */
  gsize kept;                                    /* bytes, like the next two */
  gsize earned;                                  /* what the thread has had to allocate since its last trim */
  gsize limit;
  gint64 trim_time; /* or 0 */
} Cache;

static FERRY_THREAD_LOCAL Cache *cache;
static FERRY_THREAD_LOCAL gsize surplus; /* bytes that the thread has freed beyond those that it allocated */
static Cache no_cache;
static pthread_key_t cache_key;
static gboolean has_cache_key;

/* Newest first, so that the heap shrinks from its top in small steps. Oldest first, the
 * last free() of a flood would give all of it back to the kernel in one long call. */
static void
shrink (Cache *own,
        gsize target)
{
  for (gsize n_grains = 0; n_grains < G_N_ELEMENTS (own->first); n_grains++)
    while (own->first[n_grains] != NULL && own->kept > target)
      {
        gpointer block = own->first[n_grains];

        own->first[n_grains] = *(gpointer *) block;
        own->kept -= n_grains * GRAIN;
        g_free (block);
      }
}

static void
free_cache (gpointer own)
{
  cache = &no_cache;
  shrink (own, 0);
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
      cache->limit = STEADY_BYTES;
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
      cache->kept -= n_grains * GRAIN;
    }
  else
    {
      block = g_malloc (n_grains * GRAIN - sizeof (gsize));
      if (cache->earned < BURST_BYTES)
        cache->earned += n_grains * GRAIN;
    }

  surplus -= MIN (surplus, size);

  return memset (block, 0, size);
}

gboolean
ferry_block_free (gpointer block,
                  gsize size)
{
  gsize n_grains = N_GRAINS (size);

  if (size > MAX_BLOCK_SIZE || cache == NULL || cache->kept + n_grains * GRAIN > MIN (cache->earned, cache->limit))
    {
      g_free (block);
    }
  else
    {
      *(gpointer *) block = cache->first[n_grains];
      cache->first[n_grains] = block;
      cache->kept += n_grains * GRAIN;
    }

  surplus += size;
  if (surplus < BYTES_PER_NOTICE)
    return FALSE;

  surplus = 0;
  return TRUE;
}

void
ferry_blocks_keep_bursts (void)
{
  if (cache == NULL)
    make_cache ();

  if (cache != &no_cache)
    cache->limit = BURST_BYTES;
}

gint64
ferry_blocks_trim (void)
{
  gint64 now;

  if (cache == NULL || cache->kept <= STEADY_BYTES)
    return FERRY_NEVER;

  now = g_get_monotonic_time ();
  if (cache->trim_time == 0)
    cache->trim_time = now + BURST_LIFE;
  if (now < cache->trim_time)
    return cache->trim_time - now;

  cache->earned = STEADY_BYTES;
  shrink (cache, MAX (cache->kept - BYTES_PER_TRIM, STEADY_BYTES));
  if (cache->kept > STEADY_BYTES)
    return 0;

  cache->trim_time = 0;
  return FERRY_NEVER;
}

/* glibc shrinks a heap only from its top, so one live block keeps all that a burst left below it. */
void
ferry_heap_trim (void)
{
#ifdef __GLIBC__
  malloc_trim (0);
#endif
}
