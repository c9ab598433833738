/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/instance/ferry-plugin-private.h"
#include "plugins/sandbox/ferry-permissions-private.h"

/* ferry-sandbox.c. In the app: what the runner needs to know, as a floating value, and the environment to start it in.
 * @own_files, which may be NULL, are what the runner itself will read. */
GVariant *ferry_sandbox_plan (FerryPlugin *plugin, const FerryGrant *grant, char **own_files, char ***environment);

/* In the runner, while it has only one thread, and before any of the plugin's code has run. It cannot be undone.
 * @error is not NULL. */
gboolean ferry_sandbox_enter (GVariant *plan, GError **error);

/* Landlock binds only the calling thread and those that it starts later, and an interpreter has threads before it runs a line.
 * So this restricts the files before the interpreter is executed, which then enters the sandbox on its main thread: the
 * filter of system calls binds every thread at once. */
gboolean ferry_sandbox_enter_before_exec (GVariant *plan, GError **error);

/* ferry-landlock-linux.c. Leaves the process no files but the system's and these, of which it may write the last.
 * It uses no more of Landlock than @max_abi has. */
gboolean ferry_restrict_files (const char *const *readable, const char *const *writable, guint max_abi, gboolean may_execute, GError **error);

/* Put before one of those paths, this denies it its rule if there is a link in it. */
#define FERRY_WITHOUT_LINKS "/."

/* Whether ferry_restrict_files() has also left it no way to signal a process outside. */
gboolean ferry_signals_are_scoped (void);

/* ferry-seccomp-linux.c. Leaves it the system calls that reach nothing outside it but files, in ways that
 * the first version of Landlock controls. So the sandbox is the same with every later one. */
gboolean ferry_restrict_system_calls (GError **error);
