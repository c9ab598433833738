/* SPDX-License-Identifier: MIT */

#pragma once

#include <stddef.h>

/* This layer needs no GLib, so that it can be tested alone on other CPUs. */

/* The registers of code that is switched out. */
#ifdef FERRY_USE_UCONTEXT
#include <ucontext.h>

typedef struct
{
  ucontext_t registers;
} FerryContext;
#else
typedef struct
{
  void *stack_pointer; /* the rest is on that stack */
} FerryContext;
#endif

/* Saves the caller in @from and calls @entry on another stack. When that returns, the
 * context that it names goes on. */
void ferry_context_call (FerryContext *from, void *stack_low, size_t stack_size, FerryContext *(*entry) (void *data), void *data);
void ferry_context_switch (FerryContext *from, FerryContext *to);
