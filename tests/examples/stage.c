/* SPDX-License-Identifier: MIT */

#include "tests/examples/stage.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#define EXIT_SKIPPED 77

Stage stage;

void
stage_assume (const char *path_and_query)
{
  g_clear_pointer (&stage.server, child_free);
  stage.server = child_start (stage_require_built ("DEMO_SERVER"), "--log", "--assume", path_and_query);
  stage.url = child_expect (stage.server, "http://127.0.0.1:");
}

int
stage_setup (void **state)
{
  stage.home = g_dir_make_tmp ("ferry-example-XXXXXX", NULL);
  assert_non_null (stage.home);

  stage_assume ("");
  return harness_setup (state);
}

static int
remove_entry (const char *path,
              const struct stat *status,
              int type,
              struct FTW *position)
{
  return remove (path);
}

int
stage_teardown (void **state)
{
  g_clear_pointer (&stage.server, child_free);
  nftw (stage.home, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  g_clear_pointer (&stage.home, g_free);
  return harness_teardown (state);
}

G_NORETURN static void
give_up (const char *name,
         const char *reason)
{
  g_printerr ("Skipped, as %s %s\n", name, reason);
  exit (g_strcmp0 (g_getenv ("FERRY_TESTS_REQUIRE_ALL"), "1") == 0 ? EXIT_FAILURE : EXIT_SKIPPED);
}

const char *
stage_require_built (const char *variable)
{
  const char *path = g_getenv (variable);

  if (path == NULL)
    give_up (variable, "was not built: its host's headers are missing, or its option is off");

  return path;
}

void
stage_require_program (const char *name)
{
  g_autofree char *path = g_find_program_in_path (name);

  if (path == NULL)
    give_up (name, "is not installed");
}

void
stage_require_display (void)
{
  static Child *x_server;
  g_autofree char *display = NULL;
  const char *line;

  stage_require_program ("Xvfb");
  x_server = child_start ("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0",
                          "1024x768x24", "-extension", "GLX");

  /* The display's number may come after remarks on stderr. */
  do
    line = child_expect (x_server, "");
  while (!g_ascii_string_to_unsigned (line, 10, 0, G_MAXINT, NULL, NULL));

  display = g_strconcat (":", line, NULL);
  g_setenv ("DISPLAY", display, TRUE);
}
