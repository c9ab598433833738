/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* A Loader whose plugins are scripts, which an interpreter runs in a process of their own. */
typedef struct
{
  const char *loader;   /* also the name of the interpreter's program */
  const char *variable; /* of the environment, which may name another program */
  const char *option;
  const char *runner;         /* Ferry's script for it, from the folder of ferry-runner */
  const char *suffix;         /* makes a script's name of a Module */
  const char *package_suffix; /* (nullable) the same, for a folder of scripts */
  const char *package;        /* Debian's, which brings the interpreter and its bindings */
} FerryLanguage;

/* NULL for a @loader that is unknown or NULL. */
const FerryLanguage *ferry_language_find (const char *loader);

/* A bit that no other language has. */
guint ferry_language_get_flag (const FerryLanguage *self);

/* The script of the plugin @id, whether or not it exists. */
char *ferry_language_find_script (const FerryLanguage *self, const char *directory, const char *id);
