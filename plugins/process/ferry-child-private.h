/* SPDX-License-Identifier: MIT */

#pragma once

#include <gio/gio.h>

/* A runner's process, as the operating system has it. It leads a process group, which is
 * killed when the struct is cleared or the app ends. Each descriptor is -1 unless open. */
typedef struct
{
  GPid pid;
  int socket; /* whoever takes it sets it to -1 */
  int output; /* its standard output and error; it never blocks */
  int exit;   /* readable once it has ended */
  int memory;
  int lifeline[2];
} FerryChild;

typedef struct
{
  int signal; /* 0 if it exited, or if that is not known */
  int status; /* -1 unless it exited, and that is known */
} FerryChildEnd;

void ferry_child_init (FerryChild *self);
void ferry_child_clear (FerryChild *self);

/* The file of this copy of the library, or NULL if that has been replaced since it was loaded. */
char *ferry_find_library (void);

/* The runner that belongs to this copy of the library. */
char *ferry_find_runner (GError **error);

/* It waits for the disk. Nothing is left running after a failure. */
gboolean ferry_child_spawn (FerryChild *self, char **argv, char **environment, GError **error);

/* In the runner, as it starts: closes any descriptor of the app's that ferry_child_spawn() let through. */
void ferry_child_close_inherited (void);

void ferry_child_kill (FerryChild *self);

/* Blocks until it has ended. A host that reaps all children, or ignores SIGCHLD, takes the news of how. */
FerryChildEnd ferry_child_reap (FerryChild *self);

/* In bytes, or 0 if that is not known. */
guint64 ferry_child_get_resident_size (FerryChild *self);

/* "SIGSEGV", or "signal 40". */
char *ferry_name_signal (int number);
