/* SPDX-License-Identifier: MIT */

#include "plugins/loader/ferry-module-private.h"

#include <gmodule.h>
#include <stdlib.h>

#include "plugins/loader/ferry-elf-private.h"
#include "plugins/loader/ferry-private-copy-private.h"
#include "plugins/loader/ferry-read-file-private.h"
#include "plugins/loader/ferry-type-names-private.h"
#include "runtime/ferry-runtime-private.h"

#define MAX_SIZE ((gsize) 1024 * 1024 * 1024)

struct _FerryModule
{
  FerryModule *next;
  char *path;
  char *checksum;
  gboolean has_static_types;
  guint abi_version;
  FerryActivateFunc activate; /* NULL if the entry point gave none */
  guint n_users;              /* under modules_lock */
};

static FerryLock modules_lock;
static FerryModule *modules;

/* Two instances do not share static variables unless static GTypes force them to: a second
 * mapping could not register its types under their own names. */
static FerryModule *
reuse_module (const char *path,
              const char *checksum,
              gboolean *path_has_static_types)
{
  FerryModule *module;

  ferry_lock (&modules_lock);
  for (module = modules; module != NULL; module = module->next)
    {
      gboolean same_path = g_str_equal (module->path, path);

      *path_has_static_types |= same_path && module->has_static_types;

      if (g_str_equal (module->checksum, checksum) && (module->has_static_types || (same_path && module->n_users == 0)))
        {
          module->n_users++;
          break;
        }
    }
  ferry_unlock (&modules_lock);

  return module;
}

static GModule *
open_copy (const char *path,
           GBytes *contents,
           const FerryElfInfo *info,
           GError **error)
{
  /* The ".." of a search path is that of the real directory, whatever links led to it. */
  g_autofree char *directory = g_path_get_dirname (path);
  g_autofree char *real_directory = realpath (directory, NULL);
  g_autofree char *name = g_path_get_basename (path);
  g_autofree char *original = g_build_filename (real_directory != NULL ? real_directory : directory, name, NULL);
  g_autoptr (GError) local_error = NULL;
  FerryPrivateCopy *copy;
  GModule *library;

  /* One level more serves the search paths of the libraries that lie beside it. */
  copy = ferry_private_copy_new (original, contents, info->origin_levels > 0 ? info->origin_levels + 1 : 0, error);
  if (copy == NULL)
    return NULL;

  /* Not lazy, so that a missing symbol is an error now rather than a crash later. */
  library = g_module_open_full (copy->path, G_MODULE_BIND_LOCAL, &local_error);
  if (library == NULL)
    {
      g_autoptr (GString) message = g_string_new (local_error->message);
      g_autofree char *own_prefix = g_strconcat (copy->path, ": ", NULL);
      g_autofree char *text = NULL;

      g_string_replace (message, own_prefix, "", 0);
      g_string_replace (message, copy->directory, "", 0);
      text = g_utf8_make_valid (message->str, -1);
      g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_LINK_FAILED, text);
      ferry_private_copy_discard (copy);
      return NULL;
    }

  g_module_make_resident (library);

  return library;
}

static FerryModule *
map_module (const char *path,
            const char *checksum,
            GBytes *contents,
            const FerryElfInfo *info,
            GError **error)
{
  GModule *library = open_copy (path, contents, info, error);
  guint (*entry) (FerryActivateFunc *) = NULL;
  FerryModule *self;

  if (library == NULL)
    return NULL;

  self = g_new0 (FerryModule, 1);
  self->path = g_strdup (path);
  self->checksum = g_strdup (checksum);
  self->n_users = 1;
  self->abi_version = FERRY_PLUGIN_ABI_VERSION;

  if (g_module_symbol (library, FERRY_PLUGIN_ENTRY_SYMBOL, (gpointer *) &entry) && entry != NULL)
    self->abi_version = entry (&self->activate);

  /* Code that is refused registers nothing. */
  self->has_static_types = info->has_static_types && self->abi_version == FERRY_PLUGIN_ABI_VERSION;

  ferry_lock (&modules_lock);
  self->next = modules;
  modules = self;
  ferry_unlock (&modules_lock);

  return self;
}

static FerryModule *
find_or_map_module (const char *path,
                    GError **error)
{
  g_autoptr (GBytes) contents = ferry_read_file (path, MAX_SIZE, error);
  g_autofree char *checksum = NULL;
  gboolean path_has_static_types = FALSE;
  FerryModule *self;
  FerryElfInfo info;

  if (contents == NULL ||
      !ferry_elf_check (g_bytes_get_data (contents, NULL), g_bytes_get_size (contents), &info, error))
    return NULL;

  checksum = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, contents);
  self = reuse_module (path, checksum, &path_has_static_types);
  if (self != NULL)
    return self;

  if (path_has_static_types && info.has_static_types)
    {
      g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NEEDS_RESTART,
                           "An earlier build has registered its static GTypes, which GLib cannot "
                           "replace; restart the program to use this one");
      return NULL;
    }

  contents = ferry_type_names_guard (contents);

  return map_module (path, checksum, contents, &info, error);
}

static gboolean
check_entry (FerryModule *self,
             GError **error)
{
  if (self->abi_version != FERRY_PLUGIN_ABI_VERSION)
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_WRONG_ABI,
                 "It was built for plugin ABI %u, but this host has ABI %u; rebuild it",
                 self->abi_version, FERRY_PLUGIN_ABI_VERSION);
  else if (self->activate == NULL)
    g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NOT_A_PLUGIN,
                         "It is not a Ferry plugin: " FERRY_PLUGIN_ENTRY_SYMBOL " gives no activate function");
  else
    return TRUE;

  return FALSE;
}

FerryModule *
ferry_module_acquire (const char *path,
                      GError **error)
{
  FerryModule *self = find_or_map_module (path, error);

  if (self != NULL && !check_entry (self, error))
    g_clear_pointer (&self, ferry_module_release);

  if (self == NULL)
    ferry_prefix_load_error (error, path);

  return self;
}

void
ferry_module_release (FerryModule *self)
{
  ferry_lock (&modules_lock);
  self->n_users--;
  ferry_unlock (&modules_lock);
}

FerryActivateFunc
ferry_module_get_activate (FerryModule *self)
{
  return self->activate;
}
