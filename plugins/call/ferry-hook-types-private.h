/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/ferry-runtime-private.h"

/* The GVariant type strings of a hook. As a declaration, each may be NULL for any type. */
typedef struct
{
  const char *args;
  const char *answer;
  const char *partial;
} FerryHookTypes;

gboolean ferry_hook_types_are_valid (FerryHookTypes types);

/* The same, with a critical that names the hook if they are not. @plugin_id is NULL for a hook of the host's. */
gboolean ferry_hook_types_check_declaration (FerryHookTypes types, const char *plugin_id, const char *hook);

/* The copy has "*" for NULL. */
FerryHookTypes ferry_hook_types_copy (FerryHookTypes types);
void ferry_hook_types_clear (FerryHookTypes *self);

/* Narrows the types of a plugin's hook to those that its host expects, if they fit. */
gboolean ferry_hook_types_narrow (FerryHookTypes *self, FerryHookTypes expected, const char *plugin_id, const char *hook, GError **error);

/* NULL if @value is of @type. @plugin_id is NULL for a hook of the host's. */
GError *ferry_check_answer (GVariant *value, const char *type, const char *plugin_id, const char *hook);

/* Has @sender refuse a partial answer that is not of @type, and then close. */
void ferry_sender_check_partials (FerrySender *sender, const char *type, const char *plugin_id, const char *hook);

/* A copy of the error with which it did so, or NULL. */
GError *ferry_sender_dup_partial_error (FerrySender *sender);
