/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-context-private.h"

#include <signal.h>
#include <stdint.h>

typedef struct
{
  FerryContext *(*entry) (void *data);
  void *data;
} Call;

/* The signal mask is the thread's, and a switch would put back an old one. */
static ucontext_t *
with_present_mask (FerryContext *context)
{
  pthread_sigmask (SIG_BLOCK, NULL, &context->registers.uc_sigmask);
  return &context->registers;
}

/* makecontext() passes only ints. */
static void
enter (unsigned int high,
       unsigned int low)
{
  Call *call = (Call *) (uintptr_t) ((uint64_t) high << 32 | low);

  setcontext (with_present_mask (call->entry (call->data)));
}

void
ferry_context_call (FerryContext *from,
                    void *stack_low,
                    size_t stack_size,
                    FerryContext *(*entry) (void *data),
                    void *data)
{
  Call call = { entry, data };
  uint64_t address = (uintptr_t) &call;
  ucontext_t start;

  getcontext (&start);
  start.uc_stack.ss_sp = stack_low;
  start.uc_stack.ss_size = stack_size;
  start.uc_link = NULL;
  makecontext (&start, (void (*) (void)) enter, 2, (unsigned int) (address >> 32), (unsigned int) address);
  swapcontext (&from->registers, &start);
}

void
ferry_context_switch (FerryContext *from,
                      FerryContext *to)
{
  swapcontext (&from->registers, with_present_mask (to));
}
