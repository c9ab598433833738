/* SPDX-License-Identifier: MIT */

/* Linked with -z initfirst and preloaded, this starts AddressSanitizer before any
 * other library. Otherwise gcc 12's starts inside the first malloc(). In Geany that
 * is under gettext's lock, and the program hangs. */

#include <stdlib.h>

__attribute__ ((constructor)) static void
allocate (void)
{
  void *volatile block = malloc (1);

  free (block);
}
