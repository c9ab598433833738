/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-types-private.h"

/* A C++ runtime keeps the exceptions that are being handled for each thread, but they belong to a stack.
 * So whoever leaves a stack takes them off the thread, and puts them back on returning to it. */

/* libstdc++, libc++abi, and copies that modules have linked statically. */
#define FERRY_MAX_CXX_RUNTIMES 8

/* __cxa_eh_globals, of the Itanium C++ ABI. */
typedef struct
{
  gpointer caught;
  guint n_uncaught;
} FerryCxxGlobals;

typedef struct
{
  guint n_runtimes;
  FerryCxxGlobals globals[FERRY_MAX_CXX_RUNTIMES];
} FerryExceptions;

extern atomic_uint ferry_n_cxx_runtimes;

/* Looks for a C++ runtime in a dlopen() handle and its dependencies, which must stay loaded. */
void ferry_exceptions_add_module (gpointer module);

void ferry_exceptions_save (FerryExceptions *self);
void ferry_exceptions_restore (const FerryExceptions *self);

static inline gboolean
ferry_exceptions_are_possible (void)
{
  return atomic_load_explicit (&ferry_n_cxx_runtimes, memory_order_relaxed) > 0;
}
