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
  static const char *const names[] = { "Кофе", "咖啡", "커피", "Cafe\xcc\x81", "👩‍🔧 ✅", "11 ℃ № 68", "© ｆｕｌｌ", "100%s", "a=b # c; d", "" };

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
    FAULT ("[Plugin]\nModule=cafe\nLoader=python3", "has not enabled"),
    FAULT ("[Plugin]\nModule=cafe\nDescription=C:\\data", "stray backslash"),
    FAULT ("[Plugin]\nModule=cafe\nName[fr]=a\\\nName=b", "“Name[fr]” has a stray backslash"),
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

static FerryPlugin *
list_manifest (Rig *rig,
               const char *keys)
{
  g_autofree char *text = g_strconcat ("[Plugin]\nModule=cafe\n", keys, NULL);
  FerryPlugin *plugin;

  rig_write (rig, "cafe.plugin", text, -1);
  ferry_plugin_host_add_search_path (rig->host, rig->directory);
  plugin = ferry_plugin_host_find_plugin (rig->host, "cafe");
  assert_no_error (ferry_plugin_get_error (plugin));

  return plugin;
}

static const char *
or_dash (const char *text)
{
  return text != NULL ? text : "-";
}

static void
note_keys (FerryPlugin *plugin)
{
  g_autofree char *authors = g_strjoinv ("+", (char **) ferry_plugin_get_authors (plugin));

  journal_add ("%s|%s|%s|%s|%s|%d|%d|%s", or_dash (ferry_plugin_get_icon_name (plugin)), authors,
               or_dash (ferry_plugin_get_copyright (plugin)), or_dash (ferry_plugin_get_website (plugin)),
               or_dash (ferry_plugin_get_help_uri (plugin)), ferry_plugin_get_hidden (plugin),
               ferry_plugin_get_builtin (plugin), or_dash (ferry_plugin_get_external_data (plugin, "Size")));
}

static void
test_keys_for_a_plugin_manager (void **state)
{
  static const char *const cases[][2] = {
    { "", "-||-|-|-|0|0|-" },
    { "Icon=cup\nAuthors=Zoë;Al\\;Bo;\nCopyright=2001 Zoë;2002 Al\nWebsite=https://a.example/?x;y\nHelp=help:cafe\n"
      "Hidden=true\nBuiltin=1\nX-Size=tall\\tone",
      "cup|Zoë+Al;Bo|2001 Zoë\n2002 Al|https://a.example/?x;y|help:cafe|1|1|tall\tone" },
    { "Authors= Zoë ; ;Al \r\nHidden=True \r\nBuiltin=false\r\nX-Size=\r\n", "-|Zoë+Al|-|-|-|1|0|" },
    { "Help=other\nHelp-GNOME=ours\nHelp-Windows=theirs", "-||-|-|ours|0|0|-" },

    /* These keys describe the plugin, and no fault in them keeps it from loading. */
    { "icon=cup\nAuthors=A\\B\\C;D\nWebsite=C:\\data\\\nHidden=maybe\nX-Size=1\\2", "-|A\\B\\C+D|-|C:\\data\\|-|0|0|1\\2" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      note_keys (list_manifest (*state, cases[i][0]));
      assert_journal (cases[i][1]);
    }
}

static void
test_keys_are_translated (void **state)
{
  FerryPlugin *plugin = list_manifest (*state, "Name[fr]=Café\nName=Coffee\nIcon=cup\nIcon[fr_CA]=tasse\nIcon[fr]=bol\nAuthors=A\n"
                                               "Authors[fr]=B;C\nHelp=h\nHelp[de]=d\nX-Size[fr]=grand\nX-Size=tall");

  note_keys (plugin);
  assert_journal ("tasse|B+C|-|-|h|0|0|grand");
  assert_string_equal (ferry_plugin_get_name (plugin), "Café");
  assert_string_equal (ferry_plugin_get_external_data (plugin, "X-Size"), "grand");
}

static void
note_notification (GObject *plugin,
                   GParamSpec *pspec)
{
  journal_add ("%s", pspec->name);
}

static void
test_changed_keys_notify (void **state)
{
  FerryPlugin *plugin = list_manifest (*state, "Icon=cup\nX-Size=tall");
  const char *borrowed = ferry_plugin_get_icon_name (plugin);
  g_auto (GStrv) authors = NULL;
  g_autofree char *icon_name = NULL;
  gboolean hidden;

  g_signal_connect (plugin, "notify", G_CALLBACK (note_notification), NULL);
  list_manifest (*state, "Icon=cup\nX-Size=short");
  assert_journal ("");
  assert_string_equal (borrowed, "cup");
  assert_string_equal (ferry_plugin_get_external_data (plugin, "Size"), "short");

  list_manifest (*state, "Icon=cup\nAuthors=Zoë\nHidden=true");
  assert_journal ("authors hidden");
  g_object_get (plugin, "authors", &authors, "hidden", &hidden, "icon-name", &icon_name, NULL);
  assert_string_equal (authors[0], "Zoë");
  assert_string_equal (icon_name, "cup");
  assert_true (hidden);
}

static void
test_unknown_loader_is_listed_and_fails_at_load (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = list_manifest (rig, "Name=Moon\nLoader=lua5.1");

  assert_string_equal (ferry_plugin_get_name (plugin), "Moon");
  assert_false (ferry_plugin_host_load_plugin (rig->host, plugin, NULL));
  assert_error (ferry_plugin_get_error (plugin), FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_LOADER);
  assert_contains (ferry_plugin_get_error (plugin)->message, "“lua5.1”");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST (test_untidy_manifests_load_the_same),
    RIG_TEST (test_names_stay_as_written),
    RIG_TEST (test_errors_name_the_file_and_the_cause),
    RIG_TEST (test_keys_for_a_plugin_manager),
    RIG_TEST (test_keys_are_translated),
    RIG_TEST (test_changed_keys_notify),
    RIG_TEST (test_unknown_loader_is_listed_and_fails_at_load),
  };

  g_setenv ("LANGUAGE", "fr_CA", TRUE);

  return cmocka_run_group_tests (tests, NULL, NULL);
}
