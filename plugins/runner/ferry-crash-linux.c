/* SPDX-License-Identifier: MIT */

#include "plugins/runner/ferry-crash-private.h"

#include <signal.h>
#include <ucontext.h>

/* A fault this near the stack pointer is in the guard below the stack. */
#define OVERFLOW_REACH ((guintptr) 64 * 1024)

static struct
{
  int number;
  const char *name;
  struct sigaction previous;
} signals[] = {
  { SIGSEGV, "SIGSEGV" },
  { SIGBUS, "SIGBUS" },
  { SIGILL, "SIGILL" },
  { SIGFPE, "SIGFPE" },
  { SIGABRT, "SIGABRT" },
  { SIGTRAP, "SIGTRAP" },
  { SIGSYS, "SIGSYS" },
};

static FerryCrashFunc report;

static guintptr
get_stack_pointer (const ucontext_t *context)
{
#if defined(__x86_64__)
  return context->uc_mcontext.gregs[REG_RSP];
#elif defined(__aarch64__)
  return context->uc_mcontext.sp;
#else
  return 0;
#endif
}

static gboolean
is_stack_overflow (const siginfo_t *info,
                   const ucontext_t *context)
{
  guintptr pointer = get_stack_pointer (context);

  return info->si_signo == SIGSEGV && info->si_code > 0 && pointer != 0 &&
         (guintptr) info->si_addr - (pointer - OVERFLOW_REACH) < 2 * OVERFLOW_REACH;
}

static void
on_fatal_signal (int number,
                 siginfo_t *info,
                 void *context)
{
  gsize i = 0;

  while (signals[i].number != number)
    i++;

  report (number, signals[i].name, is_stack_overflow (info, context));
  sigaction (number, &signals[i].previous, NULL);

  /* A fault comes again by itself, and only so does an earlier handler, such as a sanitizer's, learn its address. */
  if (info->si_code <= 0 || number == SIGTRAP || number == SIGSYS)
    (void) raise (number);
}

void
ferry_catch_crashes (FerryCrashFunc func)
{
  /* Ferry's threads have such a stack already. Local hooks overflow on this one. */
  static char stack[128 * 1024];
  struct sigaction action = { .sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK };
  stack_t present;

  report = func;
  if (sigaltstack (NULL, &present) == 0 && (present.ss_flags & SS_DISABLE) != 0)
    sigaltstack (&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (signals); i++)
    sigaction (signals[i].number, &action, &signals[i].previous);
}
