/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-context-private.h"

#include <signal.h>
#include <stdint.h>

/* makecontext() passes only ints. */
static void
enter (unsigned int high,
       unsigned int low)
{
  FerryContext *self = (FerryContext *) (uintptr_t) ((uint64_t) high << 32 | low);

  self->entry (self->data);
}

void
ferry_context_init (FerryContext *self,
                    void *stack_low,
                    size_t stack_size,
                    void (*entry) (void *data),
                    void *data)
{
  uint64_t address = (uintptr_t) self;

  self->entry = entry;
  self->data = data;

  getcontext (&self->registers);
  self->registers.uc_stack.ss_sp = stack_low;
  self->registers.uc_stack.ss_size = stack_size;
  self->registers.uc_link = NULL;
  makecontext (&self->registers, (void (*) (void)) enter, 2, (unsigned int) (address >> 32), (unsigned int) address);
}

void
ferry_context_switch (FerryContext *from,
                      FerryContext *to)
{
  /* The signal mask is the thread's, and swapcontext() would put back an old one. */
  pthread_sigmask (SIG_BLOCK, NULL, &to->registers.uc_sigmask);
  swapcontext (&from->registers, &to->registers);
}
