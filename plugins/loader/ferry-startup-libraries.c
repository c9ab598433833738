/* SPDX-License-Identifier: MIT */

/* At each dlopen(), glibc finds every library below the new one by comparing names. For the trees of GTK and
 * libcurl, that is most of a plugin's load. But a library that was loaded with the program is in the global
 * scope for good, and a relocation looks there first. So a private copy need not name such a library.
 *
 * That changes two things: what dlsym() finds from the plugin, and that its destructors may run after
 * those of the library. A plugin that has either keeps the names. */

#include "plugins/loader/ferry-startup-libraries-private.h"

#include <link.h>
#include <stdatomic.h>
#include <sys/auxv.h>

/* Objects come in the order of their loading, so all that precede the dynamic linker came with the program. */
static int
add_unless_linker (struct dl_phdr_info *object,
                   size_t size,
                   void *names)
{
  if (object->dlpi_addr == getauxval (AT_BASE))
    return TRUE;

  g_hash_table_add (names, g_path_get_basename (object->dlpi_name));

  return FALSE;
}

static GHashTable *
list_names (void)
{
  GHashTable *names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  /* AT_BASE is 0 if the dynamic linker was run as a command. */
  if (!dl_iterate_phdr (add_unless_linker, names))
    g_hash_table_remove_all (names);

  return names;
}

gboolean
ferry_is_startup_library (const char *name)
{
  static _Atomic (GHashTable *) names;

  /* A constructor may load a plugin, under the dynamic linker's lock, so no thread waits here for another. */
  if (names == NULL)
    {
      GHashTable *ours = list_names ();

      if (!atomic_compare_exchange_strong (&names, &(GHashTable *){ NULL }, ours))
        g_hash_table_unref (ours);
    }

  return g_hash_table_contains (names, name);
}
