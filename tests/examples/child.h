/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/support/harness.h"

/* A program that a test talks to, a line at a time. It cannot outlive the test. */
typedef struct _Child Child;

#define child_start(...) child_startv ((const char *[]){ __VA_ARGS__, NULL })
Child *child_startv (const char *const *argv);
void child_free (Child *self);

void child_send (Child *self, const char *format, ...) G_GNUC_PRINTF (2, 3);
void child_signal (Child *self, int signal_number);

/* Reads stdout and stderr up to the next line that contains @part, and returns that line.
 * The default main context runs meanwhile. */
const char *child_expect (Child *self, const char *part);

/* Reads on until @count lines in all, earlier ones included, contain @part. */
void child_expect_count (Child *self, const char *part, guint count);

/* How many of the lines read so far contain @part. */
guint child_count_lines (Child *self, const char *part);
void child_forget_lines (Child *self);

guint child_count_threads (Child *self);
gboolean child_has_mapped (Child *self, const char *path);

/* Fails unless the program ends promptly, with @status, and has logged no warning or critical. */
void child_assert_exits (Child *self, int status);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Child, child_free)
