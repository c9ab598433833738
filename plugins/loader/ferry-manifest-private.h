/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/ferry-plugin-error.h"

#define FERRY_MANIFEST_SUFFIX ".plugin"

/* What is known of a plugin without running it. It never changes, and is an atomic GRcBox. */
typedef struct
{
  char *id;
  char *name;
  char *description;   /* (nullable) */
  char *version;       /* (nullable) */
  char **dependencies; /* never NULL */
  char **authors;      /* never NULL */
  gboolean hidden;
  gboolean builtin;

  /* Each may be NULL */
  char *icon_name;
  char *copyright;
  char *website;
  char *help_uri;
  char *loader;              /* in lower case; NULL for a shared object */
  GHashTable *external_data; /* from the name of an X- key, without that prefix, to its value */
  char *language;            /* the user's first, when it was read */
  char *text;                /* of the file, tidied; NULL if there is none */
  GKeyFile *key_file;        /* of @text, if that names a loader or has other groups; only to be read */
} FerryManifest;

/* Any bytes are safe. The error does not name the file. */
FerryManifest *ferry_manifest_parse (const char *data, gsize size, GError **error);

/* Reads a .plugin file. For any other path it gives what ferry_manifest_new_for_name() does.
 * If the file says what @known does, which may be NULL, it may give a reference to that. */
FerryManifest *ferry_manifest_load (const char *path, FerryManifest *known, GError **error);

/* What the file's name alone tells. */
FerryManifest *ferry_manifest_new_for_name (const char *path);
void ferry_manifest_unref (FerryManifest *self);

/* @key may have its "X-" or not. */
const char *ferry_manifest_get_external_data (const FerryManifest *self, const char *key);

/* The shared object or the script of the plugin at @path, whether or not it exists. */
char *ferry_manifest_find_module (const FerryManifest *self, const char *path);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FerryManifest, ferry_manifest_unref)
