/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/runtime/probes.h"

/* Runs @func in a process of its own and returns the wait status. The child's
 * Ferry is a fresh one only if the caller has never started a runtime. */
int run_in_child (void (*func) (void));

/* The status of a child whose function returned. */
#define CHILD_PASSED 0

/* Ends a child that cannot set up what its test needs, and says that it needs @what. */
void child_skip (const char *what) G_GNUC_NORETURN;

void assert_child_passes (void (*func) (void));

/* Defines a test whose body runs in a child. */
#define DEFINE_CHILD_TEST(name)            \
  static void name##_in_child (void);      \
  static void name (void **state)          \
  {                                        \
    assert_child_passes (name##_in_child); \
  }                                        \
  static void name##_in_child (void)

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#define WITH_TSAN 1
#else
#define WITH_TSAN 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer) || WITH_TSAN
#define WITH_SANITIZER 1
#else
#define WITH_SANITIZER 0
#endif
