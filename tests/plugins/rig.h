/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/support/runtimes.h"

/* The state of a test that has a runtime, a host on it and an empty directory: `Rig *rig = *state;`
 * Afterwards the host, unless the test has cleared it, must shut down in time. */
typedef struct
{
  Fixture *fixture;
  FerryPluginHost *host;
  char *directory;
} Rig;

int rig_setup_multi_thread (void **state);
int rig_setup_current_thread (void **state);
int rig_teardown (void **state);

#define RIG_TEST(func) cmocka_unit_test_setup_teardown (func, rig_setup_multi_thread, rig_teardown)
#define RIG_TEST_ON_BOTH(func) \
  RIG_TEST (func), ((struct CMUnitTest){ #func " (current-thread)", func, rig_setup_current_thread, rig_teardown })

#define N_MODES (FERRY_HOOK_MODE_LOCAL + 1)

/* Has each stub plugin call @func as it activates, until the test ends. */
void on_activate (FerryActivateFunc func);

/* The bytes of one of the modules that modules/meson.build lists. */
GBytes *read_module (const char *module);

/* Each of these names a file in the rig's directory. A write overwrites it in place. */
char *rig_path (Rig *rig, const char *name);
void rig_write (Rig *rig, const char *name, gconstpointer data, gssize size);
void rig_copy (Rig *rig, const char *module, const char *name);
FerryPlugin *rig_try_load (Rig *rig, const char *name, GError **error);

/* Writes the stub as libID.so, and ID.plugin. @depends may be NULL. */
void rig_install (Rig *rig, const char *id, const char *depends);

/* Installs the stub and loads it. The rig's directory is then a search path, so the host keeps the plugin. */
FerryPlugin *rig_load (Rig *rig, const char *id, const char *depends);
void rig_unload (Rig *rig, FerryPlugin *plugin);

/* Hooks that many tests need. */
GVariant *hook_echo (FerryCall *call, GVariant *args, gpointer data, GError **error);
GVariant *hook_signal (FerryCall *call, GVariant *args, gpointer event, GError **error);
GVariant *hook_pass_gate (FerryCall *call, GVariant *args, gpointer gate, GError **error); /* deaf to cancellation */

/* Signals @event, unless it is NULL, and lasts until it is cancelled. It suits every mode. */
void add_stalling_hook (FerryPlugin *plugin, const char *name, FerryHookMode mode, Event *event);

/* Each takes @future and waits with iterate_for(). @text is the answer as GVariant prints it. */
#define assert_answers(future, text) rig_assert_answers (future, text, __FILE__, __LINE__)
#define assert_fails_with(future, domain, code, part) \
  G_STMT_START                                        \
  {                                                   \
    g_autoptr (GError) failure = NULL;                \
    assert_null (iterate_for (future, &failure));     \
    assert_error (failure, domain, code);             \
    assert_contains (failure->message, part);         \
  }                                                   \
  G_STMT_END
#define assert_not_loaded(future) assert_fails (future, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NOT_LOADED)
#define assert_ends(future) assert_yields (future, GINT_TO_POINTER (TRUE))

void rig_assert_answers (FerryFuture *future, const char *text, const char *file, int line);

/* A GAsyncReadyCallback that keeps its result in a GAsyncResult pointer. */
void keep_result (GObject *source, GAsyncResult *result, gpointer location);

/* What has happened, in order, as words that any thread may add. The check empties it. */
void journal_add (const char *format, ...) G_GNUC_PRINTF (1, 2);
#define assert_journal(text) rig_assert_journal (text, __FILE__, __LINE__)

void rig_assert_journal (const char *text, const char *file, int line);

#define rig_require_type_renaming() harness_require (WITH_GLIBC, "glibc's dynamic linker, to rename a plugin's types")
