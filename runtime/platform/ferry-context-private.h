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
  void (*entry) (void *data);
  void *data;
} FerryContext;
#else
typedef struct
{
  void *stack_pointer; /* the rest is on that stack */
} FerryContext;
#endif

/* The first switch to @self calls @entry, which must never return. */
void ferry_context_init (FerryContext *self, void *stack_low, size_t stack_size, void (*entry) (void *data), void *data);
void ferry_context_switch (FerryContext *from, FerryContext *to);
