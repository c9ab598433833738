/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-plugin-error.h"

#define FERRY_MANIFEST_SUFFIX ".plugin"

/* What is known of a plugin without running it. It never changes, and is a GRcBox. */
typedef struct
{
  char *id;
  char *name;
  char *description;   /* (nullable) */
  char *version;       /* (nullable) */
  char **dependencies; /* never NULL */
} FerryManifest;

/* Any bytes are safe. The error does not name the file. */
FerryManifest *ferry_manifest_parse (const char *data, gsize size, GError **error);

/* Reads a .plugin file. For any other path it gives what ferry_manifest_new_for_name() does. */
FerryManifest *ferry_manifest_load (const char *path, GError **error);

/* What the file's name alone tells. */
FerryManifest *ferry_manifest_new_for_name (const char *path);
void ferry_manifest_unref (FerryManifest *self);

/* The shared object of the plugin at @path, whether or not it exists. */
char *ferry_manifest_find_module (const FerryManifest *self, const char *path);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryManifest, ferry_manifest_unref)
