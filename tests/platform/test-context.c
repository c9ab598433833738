/* SPDX-License-Identifier: MIT */

/* The stack switch alone. It needs only libc, so that it can run on another CPU under an emulator. */

#include "runtime/platform/ferry-context-private.h"

#include <fenv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

#define EXIT_SKIPPED 77
#define N_FIBERS 3
#define N_TURNS 1000
#define STACK_SIZE (64 * 1024)

#define CHECK(condition) ((condition) ? (void) 0 : fail (#condition, __LINE__))

typedef struct
{
  FerryContext context;
  FerryContext *next;
  int rounding;
  unsigned int n_turns;
  char stack[STACK_SIZE];
} Fiber;

static Fiber fibers[N_FIBERS];
static FerryContext main_context;

static FerryContext *fiber_main (void *data);

static void
fail (const char *condition,
      int line)
{
  (void) fprintf (stderr, "line %d: %s is false\n", line, condition);
  exit (EXIT_FAILURE);
}

#define EACH(f) f (0) f (1) f (2) f (3) f (4) f (5) f (6) f (7) f (8) f (9) f (10) f (11)
#define FILL(i) integers[i] = base + (i), reals[i] = (double) (base + (i));
#define LOAD(i)                      \
  uint64_t integer##i = integers[i]; \
  double real##i = reals[i];
#define COMPARE(i) CHECK (integer##i == integers[i] && real##i == reals[i]);

/* More values live across the switch than there are callee-saved registers, so an optimising
 * compiler uses every one of those. */
__attribute__ ((noinline)) static void
switch_with_full_registers (FerryContext *from,
                            FerryContext *to,
                            Fiber *new_fiber)
{
  static uint64_t base;
  volatile uint64_t integers[12];
  volatile double reals[12];

  base += 100;
  EACH (FILL)
  EACH (LOAD)

  /* The stacks' ends are not aligned. */
  if (new_fiber != NULL)
    ferry_context_call (from, new_fiber->stack, STACK_SIZE - 5 * (new_fiber - fibers), fiber_main, new_fiber);
  else
    ferry_context_switch (from, to);

  EACH (COMPARE)
}

#ifndef LACKS_UNWINDER
static _Unwind_Reason_Code
count_frame (struct _Unwind_Context *frame,
             void *n_frames)
{
  return ++*(int *) n_frames < 100 ? _URC_NO_REASON : _URC_NORMAL_STOP;
}
#endif

static FerryContext *
fiber_main (void *data)
{
  Fiber *self = data;
  volatile uintptr_t frame = (uintptr_t) __builtin_frame_address (0);

  CHECK (frame > (uintptr_t) self->stack && frame < (uintptr_t) self->stack + STACK_SIZE);
  CHECK (frame % 16 == 0);

#ifndef LACKS_UNWINDER
  /* A backtrace ends at the fiber's entry. */
  int n_frames = 0;

  CHECK (_Unwind_Backtrace (count_frame, &n_frames) == _URC_END_OF_STACK && n_frames <= 3);
#endif

  fesetround (self->rounding);
  switch_with_full_registers (&self->context, &main_context, NULL);

  for (; self->n_turns < N_TURNS; self->n_turns++)
    {
      CHECK (fegetround () == self->rounding);
      switch_with_full_registers (&self->context, self->next, NULL);
    }

  return self->next;
}

int
main (void)
{
  static const int roundings[N_FIBERS] = { FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO };

  for (int i = 0; i < N_FIBERS; i++)
    {
      fibers[i].next = i + 1 < N_FIBERS ? &fibers[i + 1].context : &main_context;
      fibers[i].rounding = roundings[i];
      switch_with_full_registers (&main_context, NULL, &fibers[i]);
      CHECK (fegetround () == FE_TONEAREST);
    }

  /* Round a ring. In the last turn each fiber returns into the next. */
  for (int turn = 0; turn <= N_TURNS; turn++)
    {
      switch_with_full_registers (&main_context, &fibers[0].context, NULL);
      CHECK (fegetround () == FE_TONEAREST);
    }

  for (int i = 0; i < N_FIBERS; i++)
    CHECK (fibers[i].n_turns == N_TURNS);

#ifdef LACKS_UNWINDER
  puts ("The switch keeps registers, rounding and alignment; for backtraces this test needs a libgcc that was built for this C library");
  return EXIT_SKIPPED;
#else
  puts ("The switch keeps registers, rounding, alignment and backtraces");
  return EXIT_SUCCESS;
#endif
}
