/* SPDX-License-Identifier: MIT */

/* A program that is not linked to Ferry, and opens it with RTLD_LOCAL as it would a module of its own. */

#include <dlfcn.h>
#include <ferry.h>

#include "tests/support/harness.h"

#define LOOK_UP(library, function) ((typeof (&(function))) dlsym (library, #function))

static void
test_plugin_finds_ferry_outside_the_global_scope (void **state)
{
  void *library = dlopen (FERRY_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  g_autoptr (GError) error = NULL;
  FerryPluginHost *host;
  FerryPlugin *plugin;

  assert_non_null (library);
  assert_null (LOOK_UP (RTLD_DEFAULT, ferry_plugin_add_hook));

  host = LOOK_UP (library, ferry_plugin_host_new) (NULL);
  plugin = LOOK_UP (library, ferry_plugin_host_load) (host, MODULE_DIR "/libtoolbox.so", &error);
  assert_no_error (error);
  assert_true (LOOK_UP (library, ferry_plugin_get_loaded) (plugin));

  assert_true (LOOK_UP (library, ferry_plugin_host_shutdown) (host, FERRY_FOREVER, NULL));
  g_object_unref (plugin);
  g_object_unref (host);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (test_plugin_finds_ferry_outside_the_global_scope),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
