/* SPDX-License-Identifier: MIT */

/* Keeps the refresh token between runs, in a file that only the user can read.
 * An app that can count on a desktop gives it to libsecret instead, and has only this file to change. */

#include "examples/gtk-search/search.h"

#include <glib/gstdio.h>

#define GROUP "Account"

static char *
dup_path (void)
{
  return g_build_filename (g_get_user_state_dir (), APP_ID ".account", NULL);
}

gboolean
account_store_save (const char *server,
                    const char *user,
                    const char *refresh_token,
                    GError **error)
{
  g_autoptr (GKeyFile) file = g_key_file_new ();
  g_autofree char *path = dup_path ();
  g_autofree char *text = NULL;

  g_key_file_set_string (file, GROUP, "Server", server);
  g_key_file_set_string (file, GROUP, "User", user);
  g_key_file_set_string (file, GROUP, "RefreshToken", refresh_token);
  text = g_key_file_to_data (file, NULL, NULL);

  g_mkdir_with_parents (g_get_user_state_dir (), 0700);
  return g_file_set_contents_full (path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
}

gboolean
account_store_load (const char *server,
                    char **user,
                    char **refresh_token)
{
  g_autoptr (GKeyFile) file = g_key_file_new ();
  g_autofree char *path = dup_path ();
  g_autofree char *issuer = NULL;

  if (!g_key_file_load_from_file (file, path, G_KEY_FILE_NONE, NULL))
    return FALSE;

  issuer = g_key_file_get_string (file, GROUP, "Server", NULL);
  *user = g_key_file_get_string (file, GROUP, "User", NULL);
  *refresh_token = g_key_file_get_string (file, GROUP, "RefreshToken", NULL);

  /* One server's token must not go to another. */
  return g_strcmp0 (issuer, server) == 0 && *user != NULL && *refresh_token != NULL;
}

void
account_store_clear (void)
{
  g_autofree char *path = dup_path ();

  g_remove (path);
}
