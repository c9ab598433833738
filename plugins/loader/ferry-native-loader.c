/* SPDX-License-Identifier: MIT */

/* A mapping is never unmapped, since GLib keeps pointers into it: quark names, static strings, destroy
 * notifies. One that has been closed is used again for the same bytes, so that switching a plugin
 * off and on costs no memory. */

#include "plugins/loader/ferry-loader-private.h"

#include "plugins/loader/ferry-private-copy-private.h"
#include "plugins/loader/ferry-read-file-private.h"
#include "plugins/loader/ferry-type-names-private.h"
#include "runtime/ferry-runtime-private.h"

#define MAX_SIZE ((gsize) 1024 * 1024 * 1024)

typedef struct
{
  FerryModule module;
  char *path;
  char *checksum;
  gboolean has_static_types;
  guint abi_version;
  FerryActivateFunc activate; /* NULL if the entry point gave none */
  atomic_uint n_users;        /* grows under mappings_lock */
} Mapping;

static FerryLock mappings_lock;
static GSList *mappings; /* (element-type Mapping) */

/* Two instances do not share static variables unless static GTypes force them to: a second
 * mapping could not register its types under their own names. */
static Mapping *
reuse_mapping (const char *path,
               const char *checksum,
               gboolean *path_has_static_types)
{
  Mapping *found = NULL;

  ferry_lock (&mappings_lock);
  for (GSList *link = mappings; found == NULL && link != NULL; link = link->next)
    {
      Mapping *mapping = link->data;
      gboolean same_path = g_str_equal (mapping->path, path);

      *path_has_static_types |= same_path && mapping->has_static_types;

      if (g_str_equal (mapping->checksum, checksum) && (mapping->has_static_types || (same_path && mapping->n_users == 0)))
        {
          found = mapping;
          found->n_users++;
        }
    }
  ferry_unlock (&mappings_lock);

  return found;
}

static Mapping *
map_copy (const char *path,
          const char *checksum,
          GByteArray *contents,
          const FerryElfInfo *info,
          GError **error)
{
  guint (*entry) (FerryActivateFunc *) = NULL;
  GModule *library;
  Mapping *self;

  ferry_elf_edit_symbols (contents->data, contents->len, ferry_type_names_redirect);
  library = ferry_private_copy_open (path, contents, info->origin_levels, error);
  if (library == NULL)
    return NULL;

  g_module_make_resident (library);

  self = g_new (Mapping, 1);
  *self = (Mapping){
    .module.loader = &ferry_native_loader,
    .path = g_strdup (path),
    .checksum = g_strdup (checksum),
    .abi_version = FERRY_PLUGIN_ABI_VERSION,
    .n_users = 1,
  };

  if (g_module_symbol (library, FERRY_PLUGIN_ENTRY_SYMBOL, (gpointer *) &entry) && entry != NULL)
    self->abi_version = entry (&self->activate);

  /* Code that is refused registers nothing. */
  self->has_static_types = info->has_static_types && self->abi_version == FERRY_PLUGIN_ABI_VERSION;

  ferry_lock (&mappings_lock);
  mappings = g_slist_prepend (mappings, self);
  ferry_unlock (&mappings_lock);

  return self;
}

static Mapping *
find_or_map (const char *path,
             GError **error)
{
  g_autoptr (GByteArray) contents = ferry_read_file (path, MAX_SIZE, error);
  g_autofree char *checksum = NULL;
  gboolean path_has_static_types = FALSE;
  FerryElfInfo info;
  Mapping *self;

  if (contents == NULL || !ferry_elf_check (contents->data, contents->len, &info, error))
    return NULL;

  checksum = g_compute_checksum_for_data (G_CHECKSUM_SHA256, contents->data, contents->len);
  self = reuse_mapping (path, checksum, &path_has_static_types);
  if (self != NULL)
    return self;

  if (path_has_static_types && info.has_static_types)
    {
      g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NEEDS_RESTART,
                           "An earlier build has registered its static GTypes, which GLib cannot "
                           "replace; restart the program to use this one");
      return NULL;
    }

  return map_copy (path, checksum, contents, &info, error);
}

static void
native_close (FerryModule *module)
{
  ((Mapping *) module)->n_users--;
}

static FerryModule *
native_open (const char *path,
             GError **error)
{
  Mapping *self = find_or_map (path, error);

  if (self == NULL)
    return NULL;

  if (self->abi_version != FERRY_PLUGIN_ABI_VERSION)
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_WRONG_ABI,
                 "It was built for plugin ABI %u, but this host has ABI %u; rebuild it",
                 self->abi_version, FERRY_PLUGIN_ABI_VERSION);
  else if (self->activate == NULL)
    g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NOT_A_PLUGIN,
                         "It is not a Ferry plugin: " FERRY_PLUGIN_ENTRY_SYMBOL " gives no activate function");
  else
    return &self->module;

  native_close (&self->module);

  return NULL;
}

static gboolean
native_activate (FerryModule *module,
                 FerryPlugin *plugin,
                 GError **error)
{
  return ((Mapping *) module)->activate (plugin, error);
}

const FerryLoader ferry_native_loader = { native_open, native_activate, native_close };
