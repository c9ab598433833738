/* SPDX-License-Identifier: MIT */

/* Names the plugin and the hook when a fatal signal ends the process. The handler calls
 * only what is safe in one, and then lets the signal take its course. */

#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "plugins/cli/cli.h"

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
write_all (const char *const *parts)
{
  for (; *parts != NULL; parts++)
    if (write (STDERR_FILENO, *parts, strlen (*parts)) < 0)
      return;
}

static void
report (const char *signal_name,
        gboolean overflowed)
{
  const char *plugin;
  const char *hook;

  if (!ferry_get_running_hook (&plugin, &hook) || plugin == NULL)
    return;

  if (hook != NULL)
    write_all ((const char *[]){ "\nferry-host: Hook “", hook, "” of “", plugin, NULL });
  else
    write_all ((const char *[]){ "\nferry-host: Plugin “", plugin, NULL });

  write_all ((const char *[]){ overflowed ? "” overflowed its stack (" : "” crashed (", signal_name, ")\n", NULL });
}

static void
on_fatal_signal (int number,
                 siginfo_t *info,
                 void *context)
{
  gsize i = 0;

  while (signals[i].number != number)
    i++;

  report (signals[i].name, is_stack_overflow (info, context));
  sigaction (number, &signals[i].previous, NULL);

  /* A fault comes again by itself, and only so does an earlier handler, such as a sanitizer's, learn its address. */
  if (info->si_code <= 0 || number == SIGTRAP || number == SIGSYS)
    (void) raise (number);
}

void
name_crashes (void)
{
  /* Ferry's threads have such a stack already. Local hooks overflow on this one. */
  static char stack[128 * 1024];
  struct sigaction action = { .sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK };
  stack_t present;

  if (sigaltstack (NULL, &present) == 0 && (present.ss_flags & SS_DISABLE) != 0)
    sigaltstack (&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (signals); i++)
    sigaction (signals[i].number, &action, &signals[i].previous);
}
