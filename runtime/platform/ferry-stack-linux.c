/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-stack-private.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/base/ferry-error-private.h"
#include "runtime/base/ferry-debug-private.h"

/* Linux 6.13 */
#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

/* Linux 5.14 */
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

/* Several pages, since code built without stack probes can step over one. */
#define GUARD_SIZE ((gsize) 64 * 1024)

#define DEFAULT_MAX_MAP_COUNT 65530

static guint max_split_stacks;
static atomic_uint n_split_stacks;

/* Each mprotect() guard costs two mappings. With none left malloc() would fail,
 * and GLib would abort the host, so an eighth of them is left alone. */
static void
read_mapping_limit (void)
{
  g_autofree char *text = NULL;
  guint64 limit = DEFAULT_MAX_MAP_COUNT;

  if (g_file_get_contents ("/proc/sys/vm/max_map_count", &text, NULL, NULL))
    limit = g_ascii_strtoull (text, NULL, 10);

  max_split_stacks = (limit - limit / 8) / 2;
}

static gboolean
protect_guard (char *guard,
               GError **error)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;

  pthread_once (&once, read_mapping_limit);

  if (atomic_fetch_add (&n_split_stacks, 1) >= max_split_stacks)
    g_set_error (error, FERRY_ERROR, FERRY_ERROR_NO_RESOURCES,
                 "Cannot start a task: %u have started, which is all that vm.max_map_count allows",
                 max_split_stacks);
  else if (mprotect (guard, GUARD_SIZE, PROT_NONE) < 0)
    ferry_set_no_resources (error, "guard a task's stack", errno);
  else
    return TRUE;

  atomic_fetch_sub (&n_split_stacks, 1);
  return FALSE;
}

/* An emulator may accept advice that it ignores, so the first guard is tested: a real one cannot be read. */
static gboolean
install_guard (char *guard)
{
  static atomic_bool is_tested;

  if (ferry_debug_is_on (FERRY_DEBUG_MPROTECT_GUARDS) || madvise (guard, GUARD_SIZE, MADV_GUARD_INSTALL) < 0)
    return FALSE;

  if (!atomic_load_explicit (&is_tested, memory_order_relaxed))
    {
      if (madvise (guard, GUARD_SIZE, MADV_POPULATE_READ) == 0)
        return FALSE;
      atomic_store_explicit (&is_tested, TRUE, memory_order_relaxed);
    }

  return TRUE;
}

gboolean
ferry_stack_map (FerryStack *stack,
                 gsize size,
                 GError **error)
{
  gsize page_size = sysconf (_SC_PAGESIZE);
  char *guard;

  /* Stacks are mapped end to end. At an even number of pages apart, their tops would share a few TLB sets. */
  size = (((GUARD_SIZE + size + page_size - 1) / page_size) | 1) * page_size - GUARD_SIZE;
  guard = mmap (NULL, GUARD_SIZE + size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  if (guard == MAP_FAILED)
    {
      ferry_set_no_resources (error, "map a task's stack", errno);
      return FALSE;
    }

  /* A huge page would make the first touch cost 2 MiB. */
  madvise (guard, GUARD_SIZE + size, MADV_NOHUGEPAGE);

  stack->low = guard + GUARD_SIZE;
  stack->size = size;
  stack->splits_mapping = !install_guard (guard);

  if (stack->splits_mapping && !protect_guard (guard, error))
    {
      munmap (guard, GUARD_SIZE + size);
      return FALSE;
    }

  return TRUE;
}

void
ferry_stack_unmap (FerryStack stack)
{
  /* Cutting a hole fails when the process is out of mappings; the memory can still go. */
  if (munmap (stack.low - GUARD_SIZE, GUARD_SIZE + stack.size) < 0)
    madvise (stack.low, stack.size, MADV_DONTNEED);

  if (stack.splits_mapping)
    atomic_fetch_sub (&n_split_stacks, 1);
}
