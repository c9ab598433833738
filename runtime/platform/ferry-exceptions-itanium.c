/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-exceptions-private.h"

#include <dlfcn.h>

#include "runtime/platform/ferry-lock-private.h"

typedef FerryCxxGlobals *(*GetGlobalsFunc) (void);

/* An entry is written under @lock before it is counted, and never changes. */
static GetGlobalsFunc runtimes[FERRY_MAX_CXX_RUNTIMES];
static FerryLock lock;
atomic_uint ferry_n_cxx_runtimes;

void
ferry_exceptions_add_module (gpointer module)
{
  GetGlobalsFunc get_globals = (GetGlobalsFunc) dlsym (module, "__cxa_get_globals");
  guint i = 0;

  if (get_globals == NULL)
    {
      /* The host's next dlerror() must not report our failure. */
      dlerror ();
      return;
    }

  ferry_lock (&lock);
  while (i < ferry_n_cxx_runtimes && runtimes[i] != get_globals)
    i++;

  if (i == ferry_n_cxx_runtimes && i < FERRY_MAX_CXX_RUNTIMES)
    {
      runtimes[i] = get_globals;
      ferry_n_cxx_runtimes++;
    }
  ferry_unlock (&lock);
}

void
ferry_exceptions_save (FerryExceptions *self)
{
  self->n_runtimes = ferry_n_cxx_runtimes;

  for (guint i = 0; i < self->n_runtimes; i++)
    {
      FerryCxxGlobals *globals = runtimes[i]();

      self->globals[i] = *globals;
      globals->caught = NULL;
      globals->n_uncaught = 0;
    }
}

void
ferry_exceptions_restore (const FerryExceptions *self)
{
  for (guint i = 0; i < self->n_runtimes; i++)
    {
      FerryCxxGlobals *globals = runtimes[i]();

      /* Field by field, since 32-bit ARM has a third. */
      globals->caught = self->globals[i].caught;
      globals->n_uncaught = self->globals[i].n_uncaught;
    }
}
