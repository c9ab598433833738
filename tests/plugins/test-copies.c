/* SPDX-License-Identifier: MIT */

/* What a load copies and links, and when it uses an earlier mapping again. */

#include <dlfcn.h>
#include <ftw.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "tests/plugins/rig.h"

#define N_BYSTANDERS 3000

static guint n_links;

static int
count_link (const char *path,
            const struct stat *info,
            int kind,
            struct FTW *position)
{
  n_links += kind == FTW_SL;

  return 0;
}

/* The paths from which the rig's file @name is mapped. */
static GPtrArray *
list_mappings (Rig *rig,
               const char *name)
{
  GPtrArray *paths = g_ptr_array_new_with_free_func (g_free);
  g_autofree char *suffix = g_build_filename (strrchr (rig->directory, '/'), name, NULL);
  g_autofree char *maps = NULL;
  g_auto (GStrv) lines = NULL;

  assert_true (g_file_get_contents ("/proc/self/maps", &maps, NULL, NULL));
  lines = g_strsplit (maps, "\n", -1);

  for (char **line = lines; *line != NULL; line++)
    if (g_str_has_suffix (*line, suffix) && !g_ptr_array_find_with_equal_func (paths, strchr (*line, '/'), g_str_equal, NULL))
      g_ptr_array_add (paths, g_strdup (strchr (*line, '/')));

  return paths;
}

static guint
count_mappings (Rig *rig,
                const char *name,
                gboolean of_copies)
{
  g_autoptr (GPtrArray) paths = list_mappings (rig, name);
  guint count = 0;

  for (guint i = 0; i < paths->len; i++)
    count += (strstr (paths->pdata[i], "/ferry-plugin-") != NULL) == of_copies;

  return count;
}

static guint
count_links_around (Rig *rig,
                    const char *name)
{
  g_autoptr (GPtrArray) paths = list_mappings (rig, name);
  char *copy = paths->pdata[0];

  *strchr (strstr (copy, "/ferry-plugin-") + 1, '/') = '\0';
  n_links = 0;
  assert_int_equal (nftw (copy, count_link, 8, FTW_PHYS), 0);

  return n_links;
}

/* Meson puts the libraries on the loader's path, so they are asked for by other names. */
static void
copy_renaming (Rig *rig,
               const char *module,
               const char *name,
               const char *needed,
               const char *instead)
{
  g_autoptr (GByteArray) bytes = g_bytes_unref_to_array (read_module (module));
  char *at = memmem (bytes->data, bytes->len, needed, strlen (needed) + 1);

  assert_non_null (at);
  g_strlcpy (at, instead, strlen (needed) + 1);
  rig_write (rig, name, bytes->data, bytes->len);
}

static FerryPlugin *
load (Rig *rig,
      const char *name)
{
  g_autoptr (GError) error = NULL;
  FerryPlugin *plugin = rig_try_load (rig, name, &error);

  assert_no_error (error);

  return plugin;
}

static void
test_only_what_is_asked_for_is_linked (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) plugin = NULL;

  for (int i = 0; i < N_BYSTANDERS; i++)
    {
      g_autofree char *name = g_strdup_printf ("%slibother-%d.so", i % 2 == 0 ? "" : "plugins/", i);

      rig_write (rig, name, "", 0);
    }

  /* The plugin finds one library beside it, and that finds the next by a search path of its own. */
  copy_renaming (rig, "beside", "plugins/liba.so", "libouter.so", "libOUTER.so");
  copy_renaming (rig, "outer", "plugins/libOUTER.so", "libinner.so", "libINNER.so");
  rig_copy (rig, "inner", "deps/libINNER.so");

  plugin = load (rig, "plugins/liba.so");
  assert_answers (ferry_plugin_call (plugin, "build", NULL), "43");
  assert_in_range (count_links_around (rig, "plugins/liba.so"), 2, 20);
}

static void
test_plugin_that_looks_around_finds_any_file (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) plugin = NULL;

  rig_copy (rig, "curious", "plugins/liba.so");
  rig_copy (rig, "inner", "plugins/libunnamed.so");

  plugin = load (rig, "plugins/liba.so");
  assert_answers (ferry_plugin_call (plugin, "finds", g_variant_new_string ("libunnamed.so")), "true");
}

/* Whether a look-up in the copy of @module, and the libraries that the copy names, finds Ferry. */
static gboolean
copy_names_ferry (Rig *rig,
                  const char *module)
{
  g_autofree char *name = g_strconcat ("lib", module, ".so", NULL);
  g_autoptr (FerryPlugin) plugin = NULL;
  g_autoptr (GPtrArray) paths = NULL;
  void *copy;
  gboolean found;

  rig_copy (rig, module, name);
  plugin = load (rig, name);
  assert_answers (ferry_plugin_call (plugin, "build", NULL), "1");

  paths = list_mappings (rig, name);
  copy = dlopen (paths->pdata[0], RTLD_LAZY | RTLD_NOLOAD);
  assert_non_null (copy);
  found = dlsym (copy, "ferry_plugin_add_hook") != NULL;
  dlclose (copy);

  return found;
}

static void
test_copy_names_ferry_only_if_the_plugin_could_tell (void **state)
{
  assert_false (copy_names_ferry (*state, "plain"));
  assert_true (copy_names_ferry (*state, "tidy"));
  assert_true (copy_names_ferry (*state, "curious"));

  /* On musl, RTLD_NEXT means what was loaded later, not what the caller names. */
  if (WITH_GLIBC)
    assert_true (copy_names_ferry (*state, "interposer"));
}

static void
make_read_only (Rig *rig,
                const char *name)
{
  g_autofree char *path = rig_path (rig, name);

  assert_int_equal (g_chmod (path, 0555), 0);
}

static void
test_file_that_cannot_change_is_not_copied (void **state)
{
  Rig *rig = *state;
  g_autofree char *path = rig_path (rig, "liba.so");
  g_autoptr (FerryPlugin) plugin = NULL;

  rig_copy (rig, "stub", "liba.so");
  assert_int_equal (truncate (path, (off_t) 100 * 1024 * 1024), 0);
  make_read_only (rig, "liba.so");

  plugin = load (rig, "liba.so");
  rig_unload (rig, plugin);
  assert_true (ferry_plugin_host_load_plugin (rig->host, plugin, NULL));
  assert_answers (ferry_plugin_call (plugin, "build", NULL), "1");
  assert_int_equal (count_mappings (rig, "liba.so", FALSE), 1);
  assert_int_equal (count_mappings (rig, "liba.so", TRUE), 0);

  /* The dynamic linker knows the name now, and would give the old code. */
  assert_int_equal (g_remove (path), 0);
  rig_copy (rig, "stub-2", "liba.so");
  make_read_only (rig, "liba.so");
  assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
  assert_answers (ferry_plugin_call (plugin, "build", NULL), "2");
}

static void
test_read_only_plugins_may_name_their_types_alike (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) first = NULL;
  g_autoptr (FerryPlugin) second = NULL;

  rig_require_type_renaming ();
  rig_copy (rig, "typed", "libfirst.so");
  rig_copy (rig, "typed-3", "libsecond.so");
  make_read_only (rig, "libfirst.so");
  make_read_only (rig, "libsecond.so");
  first = load (rig, "libfirst.so");
  second = load (rig, "libsecond.so");

  assert_answers (ferry_plugin_call (second, "types", NULL), "'StubThing-2 StubBox StubPointer StubKind StubFlags StubDirect'");
}

static void
test_same_bytes_are_mapped_no_more_than_twice (void **state)
{
  Rig *rig = *state;
  FerryPlugin *plugin = rig_load (rig, "a", NULL);

  for (int i = 0; i < 5; i++)
    {
      rig_copy (rig, "stub", "liba.so");
      assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
    }

  assert_int_equal (count_mappings (rig, "liba.so", TRUE), 2);
}

static void
test_earlier_build_gets_its_own_resources_back (void **state)
{
  Rig *rig = *state;
  g_autoptr (FerryPlugin) plugin = NULL;

  rig_copy (rig, "resourceful-a", "liba.so");
  plugin = load (rig, "liba.so");
  assert_answers (ferry_plugin_call (plugin, "read", NULL), "'build a'");

  rig_copy (rig, "resourceful-b", "liba.so");
  assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
  assert_answers (ferry_plugin_call (plugin, "read", NULL), "'build b'");

  rig_copy (rig, "resourceful-a", "liba.so");
  assert_true (ferry_plugin_host_reload (rig->host, plugin, NULL));
  assert_answers (ferry_plugin_call (plugin, "read", NULL), "'build a'");

  rig_unload (rig, plugin);
  rig_copy (rig, "resourceful-b", "liba.so");
  assert_true (ferry_plugin_host_load_plugin (rig->host, plugin, NULL));
  assert_answers (ferry_plugin_call (plugin, "read", NULL), "'build b'");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    RIG_TEST (test_only_what_is_asked_for_is_linked),
    RIG_TEST (test_plugin_that_looks_around_finds_any_file),
    RIG_TEST (test_copy_names_ferry_only_if_the_plugin_could_tell),
    RIG_TEST (test_file_that_cannot_change_is_not_copied),
    RIG_TEST (test_read_only_plugins_may_name_their_types_alike),
    RIG_TEST (test_same_bytes_are_mapped_no_more_than_twice),
    RIG_TEST (test_earlier_build_gets_its_own_resources_back),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
