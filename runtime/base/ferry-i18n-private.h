/* SPDX-License-Identifier: MIT */

/* Messages that an app shows its users. What tells a programmer of misuse is not marked.
 * After changing a marked message, run po/update. */

#pragma once

#include <glib.h>

#define _(text) ferry_gettext (text)

/* Each gives UTF-8 in every locale and keeps errno. Any thread may call them. */
const char *ferry_gettext (const char *text) G_GNUC_FORMAT (1);
const char *ferry_ngettext (const char *singular, const char *plural, gulong count) G_GNUC_FORMAT (1) G_GNUC_FORMAT (2);

/* The folder in which catalogs are looked for, or NULL if this process's messages are not translated. */
char *ferry_dup_catalog_folder (void);

/* Has a plugin's process do as its app does. @folder is what the function above gave there. */
void ferry_use_catalog_folder (const char *folder);
