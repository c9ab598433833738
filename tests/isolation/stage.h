/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/plugins/rig.h"
#include "tests/support/servers/servers.h"

/* First in main(). It points the user's folders at scratch ones, and tells the sanitizers of the plugins' processes what is meant. */
void stage_init (gboolean expects_deaths);

/* A rig whose host isolates its plugins as the test's initial state says, has no time limits, and offers these hooks:
 *
 *   note (s)    adds a word to the journal
 *   echo        answers with its arguments, on the pool
 *   bounce (sv) calls that hook of its caller's, on the pool
 *
 * Ferry's log messages are kept. A test fails if a plugin's process has printed a sanitizer's report that it has not taken. */
int stage_setup (void **state);
int stage_setup_current_thread (void **state);
int stage_teardown (void **state);

#define STAGE_TEST(func, isolation) \
  ((struct CMUnitTest){ #func " (" #isolation ")", func, stage_setup, stage_teardown, GINT_TO_POINTER (FERRY_ISOLATION_##isolation) })
#define STAGE_TEST_ON_CURRENT_THREAD(func, isolation) \
  ((struct CMUnitTest){ #func " (" #isolation ", current-thread)", func, stage_setup_current_thread, stage_teardown, GINT_TO_POINTER (FERRY_ISOLATION_##isolation) })

/* Skips the test where there can be no sandbox. Installing a plugin for one does that too. */
void stage_require_sandbox (void);

/* The kernel's version of Landlock, or 0. */
long stage_get_landlock_abi (void);

/* Writes @module as the plugin @id, in a folder of that name, and lists it. The host keeps the plugin.
 * @more, which may be NULL, follows its Module line. It asks for the host's hooks, and is granted all that it asks for. */
FerryPlugin *stage_install (Rig *rig, const char *module, const char *id, const char *more);
FerryPlugin *stage_load (Rig *rig, const char *module, const char *id, const char *more);

/* @args is in GVariant's text format, or NULL. */
FerryFuture *call (FerryPlugin *plugin, const char *hook, const char *args);
int call_for_number (FerryPlugin *plugin, const char *hook);

/* The messages that have been logged since the last time, a line for each. */
char *stage_take_log (void);
gboolean stage_has_logged (const char *part);

/* How often the host's hook "note" has run. */
guint stage_count_notes (void);

/* Whether the process runs or is stopped. */
gboolean is_alive (int pid);
