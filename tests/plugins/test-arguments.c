/* SPDX-License-Identifier: MIT */

/* How ferry-host reads words as the arguments of a hook. */

#include "plugins/cli/cli.h"
#include "tests/support/harness.h"

typedef struct
{
  const char *type;
  const char *line;
  const char *expected;
} Case;

static GVariant *
parse (const Case *item,
       GError **error)
{
  g_auto (GStrv) words = g_strsplit (item->line, "|", -1);

  return parse_arguments (item->type, words, error);
}

static void
test_words_become_values (void **state)
{
  static const Case cases[] = {
    { "s", "two words", "'two words'" },
    { "s", "42", "'42'" },
    { "s", "'quoted'", "\"'quoted'\"" },
    { "s", "café", "'café'" },
    { "()", "", "()" },
    { "i", "-7", "-7" },
    { "i", "010", "10" },
    { "i", "-010", "-10" },
    { "u", "0", "uint32 0" },
    { "d", "2", "2.0" },
    { "b", "true", "true" },
    { "o", "/org/ferry", "objectpath '/org/ferry'" },
    { "v", "7", "<7>" },
    { "(si)", "a|1", "('a', 1)" },
    { "(si)", "('a', 1)", "('a', 1)" },
    { "(s)", "a", "('a',)" },
    { "(sas)", "a|b|c", "('a', ['b', 'c'])" },
    { "(sas)", "a", "('a', @as [])" },
    { "as", "", "@as []" },
    { "as", "http://a/?b=c", "['http://a/?b=c']" },
    { "as", "['a', 'b']", "['a', 'b']" },
    { "a*", "1|2", "[1, 2]" },
    { "a{ss}", "a=b=c|d=", "{'a': 'b=c', 'd': ''}" },
    { "a{sv}", "n=1|name=Ada", "{'n': <1>, 'name': <'Ada'>}" },
    { "*", "", "()" },
    { "*", "word", "'word'" },
    { "*", "'\\u00e9\\\\ud800'", "'é\\\\ud800'" },
    { "*", "\"\\ud83d\\ude00\"", "'\"\\\\ud83d\\\\ude00\"'" },
    { "*", "word|2", "('word', 2)" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GError) error = NULL;
      g_autoptr (GVariant) value = parse (&cases[i], &error);
      g_autofree char *text = value != NULL ? g_variant_print (value, TRUE) : g_strdup (error->message);

      assert_string_equal (text, cases[i].expected);
    }
}

static void
test_words_that_do_not_fit (void **state)
{
  static const Case cases[] = {
    { "s", "", "Expected 1 argument but got 0" },
    { "s", "a|b", "Expected 1 argument but got 2" },
    { "s", "caf\xe9", "Argument 1 is not UTF-8" },
    { "()", "a", "Expected 0 arguments but got 1" },
    { "(si)", "a", "Expected 2 arguments but got 1" },
    { "(si)", "a|b", "“b” is not a whole number" },
    { "u", "-1", "“-1” is not a whole number" },
    { "y", "256", "“256” is not a whole number" },
    { "i", "1.5", "“1.5” is not a whole number" },
    { "d", "1,5", "“1,5” is not a number" },
    { "b", "yes", "true or false" },
    { "o", "relative", "“relative” is not a value of type “o”" },
    { "ms", "'\\U7fffffff'", "is not a value" },
    { "a*", "", "needs a type" },
    { "a{ss}", "no-value", "“no-value” is not a value" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GError) error = NULL;

      assert_null (parse (&cases[i], &error));
      assert_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_INVALID_ARGS);
      assert_contains (error->message, cases[i].expected);
    }
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (test_words_become_values),
    TEST (test_words_that_do_not_fit),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
