/* SPDX-License-Identifier: MIT */

/* Any manifest gives text, and an id that cannot lead out of its directory, or an error. */

#include "plugins/sandbox/ferry-permissions-private.h"
#include "tests/fuzz/fuzz.h"

/* Each has one spelling, and words. */
static void
check_permissions (FerryManifest *manifest)
{
  g_autoptr (GError) error = NULL;
  g_auto (GStrv) permissions = ferry_permissions_parse (manifest, &error);

  check_outcome (permissions != NULL, error);
  for (char **permission = permissions; permission != NULL && *permission != NULL; permission++)
    {
      g_autofree char *again = ferry_permission_normalize (*permission, NULL);
      g_autofree char *words = ferry_permission_describe (*permission);

      g_assert_cmpstr (again, ==, *permission);
      check_text (words);
    }
}

int
LLVMFuzzerTestOneInput (const uint8_t *data,
                        size_t size)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FerryManifest) manifest = ferry_manifest_parse ((const char *) data, size, &error);

  check_outcome (manifest != NULL, error);
  if (manifest == NULL)
    return 0;

  g_assert_true (*manifest->id != '\0' && strchr (manifest->id, '/') == NULL);
  check_permissions (manifest);
  check_text (manifest->id);
  check_text (manifest->name);
  check_text (manifest->description != NULL ? manifest->description : "");
  check_text (manifest->version != NULL ? manifest->version : "");
  check_text (manifest->copyright != NULL ? manifest->copyright : "");

  for (char **author = manifest->authors; *author != NULL; author++)
    check_text (*author);

  for (char **id = manifest->dependencies; *id != NULL; id++)
    {
      g_assert_true (**id != '\0');
      check_text (*id);
    }

  return 0;
}
