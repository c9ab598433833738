/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/platform/ferry-stack-private.h"

/* What the sanitizers and Valgrind must be told about stacks. In a plain
 * build all that remains is Valgrind's request, once for each stack. */

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define FERRY_ASAN 1
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#else
#define FERRY_ASAN 0
#endif

#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#define FERRY_TSAN 1
#include <sanitizer/tsan_interface.h>
#else
#define FERRY_TSAN 0
#endif

#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#else
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_STACK_REGISTER(low, high) 0
#define VALGRIND_STACK_DEREGISTER(id)
#endif

/* One side of a switch. */
typedef struct _FerryCheckedStack FerryCheckedStack;

struct _FerryCheckedStack
{
  guint valgrind_id;
#if FERRY_ASAN
  FerryCheckedStack *entered_from;
  const void *low;
  size_t size;
  void *fake_stack;
#endif
#if FERRY_TSAN
  void *tsan_fiber;
#endif
};

static inline void
ferry_checkers_add_stack (FerryCheckedStack *checked,
                          FerryStack *stack)
{
  checked->valgrind_id = VALGRIND_STACK_REGISTER (stack->low, stack->low + stack->size);
#if FERRY_ASAN
  checked->low = stack->low;
  checked->size = stack->size;
  __lsan_register_root_region (stack->low, stack->size);
#endif
#if FERRY_TSAN
  checked->tsan_fiber = __tsan_create_fiber (0);
#endif
}

static inline void
ferry_checkers_remove_stack (FerryCheckedStack *checked,
                             FerryStack *stack)
{
  VALGRIND_STACK_DEREGISTER (checked->valgrind_id);
#if FERRY_ASAN
  __lsan_unregister_root_region (stack->low, stack->size);
#endif
#if FERRY_TSAN
  __tsan_destroy_fiber (checked->tsan_fiber);
#endif
}

/* Always inlined: ThreadSanitizer would see it entered on one fiber and left on another. */
FERRY_HOT void
ferry_checkers_before_switch (FerryCheckedStack *from,
                              FerryCheckedStack *to)
{
#if FERRY_ASAN
  to->entered_from = from;
  __sanitizer_start_switch_fiber (&from->fake_stack, to->low, to->size);
#endif
#if FERRY_TSAN
  from->tsan_fiber = __tsan_get_current_fiber ();
  __tsan_switch_to_fiber (to->tsan_fiber, 0);
#endif
}

/* The side that was left learns the bounds of its stack. */
static inline void
ferry_checkers_after_switch (FerryCheckedStack *to)
{
#if FERRY_ASAN
  __sanitizer_finish_switch_fiber (to->fake_stack, &to->entered_from->low, &to->entered_from->size);
#endif
}

/* The same pair, for a fiber whose function returns. ThreadSanitizer hears of it
 * only afterwards, so that it counts the last returns on the right stack. */
static inline void
ferry_checkers_before_return (FerryCheckedStack *from,
                              FerryCheckedStack *to)
{
#if FERRY_ASAN
  to->entered_from = from;
  from->fake_stack = NULL;
  __sanitizer_start_switch_fiber (NULL, to->low, to->size);
#endif
}

FERRY_HOT void
ferry_checkers_after_return (FerryCheckedStack *to)
{
#if FERRY_TSAN
  __tsan_switch_to_fiber (to->tsan_fiber, 0);
#endif
  ferry_checkers_after_switch (to);
}
