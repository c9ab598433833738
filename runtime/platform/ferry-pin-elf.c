/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-pin-private.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include "runtime/platform/ferry-exceptions-private.h"
#include "runtime/platform/ferry-lock-private.h"
#include "runtime/platform/ferry-process-private.h"

typedef struct
{
  guintptr start;
  guintptr end;
} Range;

typedef struct
{
  guintptr address;
  Range range;
  char *name;
} Search;

atomic_uintptr_t ferry_pin_cache[FERRY_PIN_CACHE_SIZE];

/* dlopen() waits while another thread runs a module's constructors, which may in turn wait for
 * Ferry. So each module is opened once, and the libraries that are resident anyway never. */
static FerryLock lock;
static GArray *resident; /* (element-type Range) under @lock */

static int
match_module (struct dl_phdr_info *module,
              size_t size,
              gpointer data)
{
  Search *search = data;

  for (int i = 0; i < module->dlpi_phnum; i++)
    {
      guintptr start = module->dlpi_addr + module->dlpi_phdr[i].p_vaddr;
      guintptr end = start + module->dlpi_phdr[i].p_memsz;

      if (module->dlpi_phdr[i].p_type == PT_LOAD && search->address >= start && search->address < end)
        {
          search->range = (Range){ start, end };
          search->name = g_strdup (module->dlpi_name);
          return 1;
        }
    }

  return 0;
}

static void
make_resident (guintptr address,
               gboolean needs_opening)
{
  Search search = { .address = address };
  gpointer module = NULL;

  /* Code that is in no module, such as a closure's trampoline, cannot be closed. */
  if (dl_iterate_phdr (match_module, &search) == 0)
    return;

  if (needs_opening)
    module = search.name[0] != '\0' ? dlopen (search.name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) : dlopen (NULL, RTLD_LAZY);

  /* Every task's function is pinned first, so this is the place to learn that it may be C++. */
  if (module != NULL)
    ferry_exceptions_add_module (module);

  g_free (search.name);

  ferry_lock (&lock);
  g_array_append_val (resident, search.range);
  ferry_unlock (&lock);
}

static void
list_own_dependencies (void)
{
  const guintptr functions[] = {
    (guintptr) free,
    (guintptr) g_free,
    (guintptr) g_object_unref,
    (guintptr) g_cancellable_cancel,
    (guintptr) list_own_dependencies,
  };

  resident = g_array_new (FALSE, FALSE, sizeof (Range));
  for (gsize i = 0; i < G_N_ELEMENTS (functions); i++)
    make_resident (functions[i], FALSE);
}

static gboolean
is_resident (guintptr address)
{
  gboolean found = FALSE;

  ferry_lock (&lock);
  for (guint i = 0; i < resident->len && !found; i++)
    found = address >= g_array_index (resident, Range, i).start && address < g_array_index (resident, Range, i).end;
  ferry_unlock (&lock);

  return found;
}

void
ferry_pin_module_at (guintptr address)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  guintptr page = address >> 12;

  if (ferry_process_is_forked ())
    return;

  pthread_once (&once, list_own_dependencies);
  if (!is_resident (address))
    make_resident (address, TRUE);

  atomic_store_explicit (&ferry_pin_cache[page % FERRY_PIN_CACHE_SIZE], page, memory_order_relaxed);
}
