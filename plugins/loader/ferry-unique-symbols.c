/* SPDX-License-Identifier: MIT */

/* g++ marks the static variables of inline functions and templates as unique, and glibc then binds each
 * name to its first definition in the process, even across modules that were opened apart. So a rebuilt
 * plugin would get the old build's variable, of whatever type that had, and two plugins would share one.
 *
 * In the private copy of a plugin that defines such a name again, the symbol is made a weak one, as
 * -fno-gnu-unique would have made it. The first definition stays unique, since libraries may share it. */

#include "plugins/loader/ferry-unique-symbols-private.h"

#include <dlfcn.h>

#include "runtime/ferry-runtime-private.h"

static gboolean
is_first_definition (const char *name)
{
  static FerryLock lock;
  static GHashTable *names;
  gboolean is_first;

  ferry_lock (&lock);
  if (names == NULL)
    names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  is_first = g_hash_table_add (names, g_strdup (name));
  ferry_unlock (&lock);

  return is_first;
}

/* A library that is loaded already stays bound to the first definition, so a plugin that shares it must too. */
static gboolean
is_shared_with_library (const char *name,
                        char **libraries)
{
  gboolean shared = FALSE;

  for (; !shared && *libraries != NULL; libraries++)
    {
      void *library = dlopen (*libraries, RTLD_LAZY | RTLD_NOLOAD);

      if (library != NULL)
        {
          shared = dlsym (library, name) != NULL;
          dlclose (library);
        }
    }

  return shared;
}

void
ferry_unique_symbols_localize (const char *name,
                               FerryElfSymbol *symbol,
                               char **libraries)
{
  /* These macros are the same for 32 and 64 bits. */
  if (ELF64_ST_BIND (symbol->st_info) == STB_GNU_UNIQUE && !is_first_definition (name) && !is_shared_with_library (name, libraries))
    symbol->st_info = ELF64_ST_INFO (STB_WEAK, ELF64_ST_TYPE (symbol->st_info));
}
