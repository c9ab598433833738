/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/examples/child.h"

/* What surrounds an example while it is tested. Each test has a new one. */
typedef struct
{
  Child *server; /* ferry-demo-server --log */
  const char *url;
  char *home; /* an empty folder */
} Stage;

extern Stage stage;

int stage_setup (void **state);
int stage_teardown (void **state);

#define STAGE_TEST(func) cmocka_unit_test_setup_teardown (func, stage_setup, stage_teardown)

/* Replaces the server with one that has this --assume option. */
void stage_assume (const char *path_and_query);

/* If what they ask for is missing, these end the program: as skipped, or as
 * failed under FERRY_TESTS_REQUIRE_ALL=1. Meson names what it built in variables. */
const char *stage_require_built (const char *variable);
void stage_require_program (const char *name);

/* Starts an X server that lasts as long as this program, and points GTK at it. */
void stage_require_display (void);

/* Put before a program that was built elsewhere, so that it can load a sanitized plugin.
 * Such programs leak, and every WeeChat plugin defines the same global variables. */
#define FOREIGN(program) \
  "env", stage_require_built ("FOREIGN_PRELOAD"), "ASAN_OPTIONS=detect_leaks=0:detect_odr_violation=0", program
