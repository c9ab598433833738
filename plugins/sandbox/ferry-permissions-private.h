/* SPDX-License-Identifier: MIT */

/* A permission is a line of a manifest with one value, in one spelling: "Network=https://example.org". */

#pragma once

#include "bridge/http/format/ferry-http-url-private.h"
#include "plugins/loader/ferry-manifest-private.h"

/* Any bytes are safe. Gives that spelling, or else says what is wrong. */
char *ferry_permission_normalize (const char *text, GError **error);

/* What @manifest asks for, its dependencies included, with none twice. The error does not name the file. */
char **ferry_permissions_parse (const FerryManifest *manifest, GError **error);

/* For a "Read=" permission: the absolute path, or NULL if the user has no such folder. If it
 * is in one of the user's special folders, *@special is set to that one's line in user-dirs.dirs. */
char *ferry_permission_get_path (const char *permission, char **special);

/* What one load of a sandboxed plugin may do: what it asks for and the host has granted. It never changes. */
typedef struct
{
  char *plugin_id;
  char **asked;
  char **granted;
} FerryGrant;

/* @offered may be NULL. */
FerryGrant *ferry_grant_new (const FerryManifest *manifest, const char *const *offered, GError **error);
void ferry_grant_free (FerryGrant *self);

/* Each fails with G_IO_ERROR_PERMISSION_DENIED, and names the line that is lacking. *@is_public_only
 * is set unless the permission names the address itself, or localhost. */
gboolean ferry_grant_check (const FerryGrant *self, const char *key, const char *value, GError **error);
gboolean ferry_grant_check_origin (const FerryGrant *self, const FerryHttpUrl *url, gboolean *is_public_only, GError **error);
