/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/loader/ferry-language-private.h"

/* What it takes to start the runner of a script on this system. */
typedef struct
{
  char **argv;
  char **files;      /* those of Ferry's and the interpreter's that a sandbox must be able to read */
  char *libraries;   /* the folder that holds Ferry's library */
  char *typelibs;    /* and the one that holds its typelib */
  char *no_bindings; /* what to say of FERRY_RUNNER_EXIT_NO_BINDINGS */
} FerryInterpreter;

/* Fails with FERRY_PLUGIN_ERROR_NO_LOADER, and names what to install. */
FerryInterpreter *ferry_interpreter_new (const FerryLanguage *language, const char *plugin_id, gboolean is_sandboxed, GError **error);
void ferry_interpreter_free (FerryInterpreter *self);

/* Takes @environment, and returns one in which the interpreter finds Ferry. */
char **ferry_interpreter_extend_environment (FerryInterpreter *self, char **environment);
