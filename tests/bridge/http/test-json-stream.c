/* SPDX-License-Identifier: MIT */

/* Runs examples/json-stream. */

#include "tests/bridge/http/checks.h"

#include <stdio.h>

static ScriptEnding
reply_in_halves (int fd,
                 gpointer event)
{
  script_say (fd, "HTTP/1.1 200 OK\r\n\r\n{\"first\": 1, ");
  event_wait (event, 1);
  script_say (fd, "\"second\": 2}");
  return THEN_CLOSE;
}

static void
test_json_is_read_as_it_arrives (void **state)
{
  const char *program = g_getenv ("JSON_STREAM");
  Event go_on = { 0 };
  g_autoptr (GString) output = NULL;
  g_autoptr (Script) script = NULL;
  char line[256];
  FILE *pipe;

  require_package (program != NULL, "libjson-glib-dev");
  script = script_new ();
  script_add_func (script, reply_in_halves, &go_on);

  /* NOLINTNEXTLINE(cert-env33-c) */
  pipe = popen (lasting ("\"$JSON_STREAM\" %s 2>&1", script_get_url (script)), "re");
  output = g_string_new (NULL);
  while (fgets (line, sizeof line, pipe) != NULL)
    {
      g_string_append (output, line);
      if (g_str_equal (line, "13 bytes have arrived\n"))
        event_signal (&go_on);
    }

  event_signal (&go_on);
  assert_contains (output->str, "\"second\" : 2");
  assert_int_equal (pclose (pipe), 0);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST_ON_MULTI_THREAD (test_json_is_read_as_it_arrives),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
