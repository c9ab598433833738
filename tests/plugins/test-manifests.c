/* SPDX-License-Identifier: MIT */

/* Manifests as people really save them. */

#include "tests/plugins/rig.h"

#define NBSP "\xc2\xa0"
#define BODY(end) \
  "[Plugin]" end "Module=cafe" end "Name=Café Crème" end "Description=Hot, with milk" end "Version=1.0" end "Depends=cup;milk"

static FerryPlugin *
try_manifest (Rig *rig,
              const char *text,
              gssize size,
              GError **error)
{
  rig_write (rig, "My files (copy 2)/咖啡/cafe.plugin", text, size);

  return rig_try_load (rig, "My files (copy 2)/咖啡/cafe.plugin", error);
}

static void
prepare (Rig *rig)
{
  rig_load (rig, "cup", NULL);
  rig_load (rig, "milk", NULL);
  rig_copy (rig, "stub", "My files (copy 2)/咖啡/libcafe.so");
}

static void
test_untidy_manifests_load_the_same (void **state)
{
  Rig *rig = *state;
  static const char *const texts[] = {
    BODY ("\n") "\n",
    BODY ("\n"),
    BODY ("\r\n") "\r\n",
    BODY ("\r") "\r",
    BODY ("\n") "\r\n\n\n",
    BODY ("\n\n   \n\t\n"),
    BODY (" \t\n") "  ",
    BODY ("\n    "),
    BODY (NBSP "\n") NBSP,
    BODY ("\n# A comment\n") ";",
    "\xef\xbb\xbf" BODY ("\r\n"),
    "\n# Made by hand\n" BODY ("\n") "\nLoader=C\nAuthors=Zoë\nName[tlh]=qa'vIn\n[Other]\nModule=tea\n",
    "[Plugin]\nDepends" NBSP "= cup, milk\nVersion = 1.0\nModule = cafe\nName=Café" NBSP "Crème\nDescription=Hot, with milk",
  };

  prepare (rig);

  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    {
      g_autoptr (GError) error = NULL;
      g_autoptr (FerryPlugin) plugin = try_manifest (rig, texts[i], -1, &error);
      g_autofree char *dependencies = NULL;

      assert_no_error (error);
      dependencies = g_strjoinv ("+", (char **) ferry_plugin_get_dependencies (plugin));
      journal_add ("%s|%s|%s|%s|%s", ferry_plugin_get_id (plugin), ferry_plugin_get_name (plugin),
                   ferry_plugin_get_description (plugin), ferry_plugin_get_version (plugin), dependencies);
      assert_journal ("cafe|Café Crème|Hot, with milk|1.0|cup+milk");
      rig_unload (rig, plugin);
    }
}

static void
test_names_stay_as_written (void **state)
{
  Rig *rig = *state;
  static const char *const names[] = { "Кофе", "咖啡", "커피", "Cafe\xcc\x81", "👩‍🔧 ✅", "11 ℃ № 68", "100%s", "a=b # c; d", "" };

  prepare (rig);

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    {
      g_autofree char *text = g_strconcat ("[Plugin]\nModule=cafe\nName=", names[i], NULL);
      g_autoptr (FerryPlugin) plugin = try_manifest (rig, text, -1, NULL);

      assert_string_equal (ferry_plugin_get_name (plugin), *names[i] != '\0' ? names[i] : "cafe");
      rig_unload (rig, plugin);
    }
}

#define FAULT(text, cause)         \
  {                                \
    text, sizeof (text) - 1, cause \
  }

static void
test_errors_name_the_file_and_the_cause (void **state)
{
  Rig *rig = *state;
  static const struct
  {
    const char *text;
    gssize size;
    const char *cause;
  } faults[] = {
    FAULT ("", "empty"),
    FAULT ("\xef\xbb\xbf", "no [Plugin] group"),
    FAULT ("[plugin]\nModule=cafe", "no [Plugin] group"),
    FAULT ("Module=cafe", "group"),
    FAULT ("[Plugin]\nName=Café", "no Module"),
    FAULT ("[Plugin]\nModule: cafe", "Module: cafe"),
    FAULT ("[Plugin]\nModule=cafe\ndepends=cup", "“depends” must be spelled “Depends”"),
    FAULT ("[Plugin]\nModule=\"cafe\"", "bare name"),
    FAULT ("[Plugin]\nModule=cafe  # checked", "bare name"),
    FAULT ("[Plugin]\nModule=libcafe.so", "bare name"),
    FAULT ("[Plugin]\nModule=../cafe", "bare name"),
    FAULT ("[Plugin]\nModule=CAFE", "is “CAFE”"),
    FAULT ("[Plugin]\nModule=cafe.", "is “cafe.”"),
    FAULT ("[Plugin]\nModule=ｃａｆｅ", "is “ｃａｆｅ”"),
    FAULT ("[Plugin]\nModule=cafe\nLoader=python3", "only shared objects"),
    FAULT ("[Plugin]\nModule=cafe\nDescription=C:\\data", "stray backslash"),
    FAULT ("[Plugin]\nModule=cafe\nName=Caf\xe9", "Line 3 is not UTF-8"),
    FAULT ("[Plugin]\nModule=ca\0fe", "Line 2 is not UTF-8"),
    FAULT ("\xff\xfe[\0P\0", "Line 1 is not UTF-8"),
  };
  g_autofree char *huge = g_strnfill (256 * 1024 + 1, '#');
  g_autoptr (GError) error = NULL;

  prepare (rig);

  for (gsize i = 0; i < G_N_ELEMENTS (faults); i++)
    {
      assert_null (try_manifest (rig, faults[i].text, faults[i].size, &error));
      assert_contains (error->message, faults[i].cause);
      assert_contains (error->message, "咖啡/cafe.plugin");
      assert_int_equal (error->domain, FERRY_PLUGIN_ERROR);
      g_clear_error (&error);
    }

  assert_null (try_manifest (rig, huge, -1, &error));
  assert_contains (error->message, "larger than 256");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST (test_untidy_manifests_load_the_same),
    RIG_TEST (test_names_stay_as_written),
    RIG_TEST (test_errors_name_the_file_and_the_cause),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
