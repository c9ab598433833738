/* SPDX-License-Identifier: MIT */

#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ferry.h>

/* Arms the watchdog, and makes a GLib warning or critical fail the program. */
int harness_setup (void **state);
int harness_teardown (void **state);

#define TEST(func) cmocka_unit_test_setup_teardown (func, harness_setup, harness_teardown)

/* cmocka's assertions jump, so they belong on the test's own thread and stack.
 * In a task, job or callback use GLib's g_assert_*() instead. */
#define assert_no_error(error) assert_string_equal ((error) != NULL ? (error)->message : "no error", "no error")

#define assert_error(error, domain, code) harness_assert_error (error, domain, code, #code, __FILE__, __LINE__)

#define assert_contains(text, part) harness_assert_contains (text, part, __FILE__, __LINE__)

void harness_assert_error (const GError *error, GQuark domain, int code, const char *name, const char *file, int line);
void harness_assert_contains (const char *text, const char *part, const char *file, int line);

/* Skips the test, and says that it needs @what, unless the platform or the build has that. */
void harness_require (gboolean is_there, const char *what);

/* Whether the program runs under qemu-user, which the script that starts it says. */
gboolean harness_is_emulated (void);

#ifdef __GLIBC__
#define WITH_GLIBC 1
#else
#define WITH_GLIBC 0
#endif

/* Lets one warning or critical that contains @part through. The test fails if none comes. */
void harness_expect_log (const char *part);
