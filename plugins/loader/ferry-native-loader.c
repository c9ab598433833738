/* SPDX-License-Identifier: MIT */

/* A mapping is never unmapped, since GLib keeps pointers into it: quark names, static strings, destroy
 * notifies. One that has been closed is used again for the same bytes, so that switching a plugin
 * off and on costs no memory. */

#include "plugins/loader/ferry-loader-private.h"

#include <dlfcn.h>
#include <gmodule.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "plugins/loader/ferry-edits-private.h"
#include "plugins/loader/ferry-origin-private.h"
#include "plugins/loader/ferry-private-copy-private.h"
#include "plugins/loader/ferry-type-module-private.h"
#include "runtime/ferry-runtime-private.h"

#define MAX_SIZE ((gsize) 1024 * 1024 * 1024)

/* A file system may give two writes within this time the same time stamp. */
#define TIME_STAMP_GRAIN_S 2

/* The plugin's file, on its way to being mapped. */
typedef struct
{
  const char *path;
  FILE *file;
  struct stat stat;
  gboolean stat_is_proof; /* any change of the file will change @stat */
  FerryPrivateCopy *copy; /* NULL while none is needed */
  GMappedFile *contents;  /* of the copy, if the file can change */
  FerryElfInfo elf;
  GArray *edits; /* (element-type FerryElfEdit) */
} Source;

/* Only @n_users and @type_module change once it is listed. */
typedef struct _Mapping Mapping;

struct _Mapping
{
  FerryModule module;
  Mapping *older;
  char *path;
  char *copy_path; /* NULL if the file itself is mapped */
  GArray *edits;   /* (element-type FerryElfEdit) what was changed in the copy */
  struct stat stat;
  gboolean stat_is_proof;
  gboolean has_static_types;
  guint abi_version;
  FerryActivateFunc activate;                   /* NULL if the entry point gave none */
  void (*register_types) (GTypeModule *module); /* (nullable) */
  GTypeModule *type_module;                     /* once that has been called; such a mapping has one user at a time */
  atomic_uint n_users;
};

static _Atomic (Mapping *) newest;

static void
source_clear (Source *source)
{
  g_clear_pointer (&source->edits, g_array_unref);
  g_clear_pointer (&source->contents, g_mapped_file_unref);
  g_clear_pointer (&source->copy, ferry_private_copy_free);
  g_clear_pointer (&source->file, fclose);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Source, source_clear)

/* Until @source has its contents, this knows only a file that has not been touched. */
static gboolean
is_same_build (Mapping *mapping,
               Source *source)
{
  const struct stat *before = &mapping->stat;
  g_autoptr (GMappedFile) copy = NULL;
  gsize size = source->stat.st_size;

  if (before->st_size != source->stat.st_size)
    return FALSE;

  if (mapping->stat_is_proof && before->st_dev == source->stat.st_dev && before->st_ino == source->stat.st_ino &&
      before->st_ctim.tv_sec == source->stat.st_ctim.tv_sec && before->st_ctim.tv_nsec == source->stat.st_ctim.tv_nsec)
    return TRUE;

  if (source->contents == NULL || mapping->copy_path == NULL || (copy = ferry_map_file (mapping->copy_path, TRUE)) == NULL ||
      g_mapped_file_get_length (copy) != size)
    return FALSE;

  ferry_edits_undo (mapping->edits, g_mapped_file_get_contents (copy));

  return memcmp (g_mapped_file_get_contents (copy), g_mapped_file_get_contents (source->contents), size) == 0;
}

/* Static GTypes force every load to use one mapping, since a second could not register them under their own
 * names. Any other must be idle, so that two instances share no static variable, and of the last build to
 * have been mapped, since what a later one's constructors registered, such as its resources, hides its own. */
static Mapping *
reuse_mapping (Source *source)
{
  gboolean is_last_build = TRUE;

  for (Mapping *mapping = newest; mapping != NULL; mapping = mapping->older)
    if (mapping->has_static_types && is_same_build (mapping, source))
      {
        mapping->n_users++;
        return mapping;
      }
    else if (is_last_build && g_str_equal (mapping->path, source->path))
      {
        is_last_build = !mapping->has_static_types && is_same_build (mapping, source);
        if (is_last_build && atomic_compare_exchange_strong (&mapping->n_users, &(guint){ 0 }, 1))
          return mapping;
      }

  return NULL;
}

static gboolean
check_types_are_new (Source *source,
                     GError **error)
{
  for (Mapping *mapping = newest; source->elf.has_static_types && mapping != NULL; mapping = mapping->older)
    if (mapping->has_static_types && g_str_equal (mapping->path, source->path))
      {
        g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NEEDS_RESTART,
                             _ ("An earlier build has registered its static GTypes, which GLib cannot "
                                "replace; restart the program to use this one, or use FERRY_PLUGIN_DEFINE_TYPES()"));
        return FALSE;
      }

  return TRUE;
}

/* Whether the file cannot change, may be run where it is, and is new to the dynamic linker. */
static gboolean
can_map_in_place (Source *source)
{
  struct statvfs mount;
  void *earlier;

  if (fstatvfs (fileno (source->file), &mount) != 0 || (mount.f_flag & ST_NOEXEC) != 0 ||
      ((mount.f_flag & ST_RDONLY) == 0 && (source->stat.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) != 0))
    return FALSE;

  /* GModule knows a library by its name, and musl's linker only by its inode. */
  for (Mapping *mapping = newest; mapping != NULL; mapping = mapping->older)
    if (mapping->copy_path == NULL && g_str_equal (mapping->path, source->path))
      return FALSE;

  earlier = dlopen (source->path, RTLD_LAZY | RTLD_NOLOAD);
  if (earlier != NULL)
    dlclose (earlier);

  return earlier == NULL;
}

static gboolean
ensure_copy (Source *source,
             GError **error)
{
  if (source->copy == NULL)
    source->copy = ferry_private_copy_new (source->path, source->file, &source->stat, error);

  return source->copy != NULL;
}

static gboolean
check_contents (Source *source,
                GError **error)
{
  gboolean in_place = can_map_in_place (source);

  source->stat_is_proof = in_place || source->stat.st_ctim.tv_sec + TIME_STAMP_GRAIN_S < g_get_real_time () / G_USEC_PER_SEC;
  if (!in_place && !ensure_copy (source, error))
    return FALSE;

  source->contents = g_mapped_file_new_from_fd (in_place ? fileno (source->file) : source->copy->fd, FALSE, error);

  return source->contents != NULL &&
         ferry_elf_check ((const guint8 *) g_mapped_file_get_contents (source->contents),
                          g_mapped_file_get_length (source->contents), &source->elf, error);
}

/* Most plugins need no edit. One that does gets a copy, even if its file cannot change. */
static gboolean
edit_copy (Source *source,
           GError **error)
{
  source->edits = ferry_edits_plan (source->contents, &source->elf, source->copy != NULL);

  return source->edits->len == 0 || (ensure_copy (source, error) && ferry_edits_write (source->edits, source->copy->fd, error));
}

static GModule *
open_library (Source *source,
              GError **error)
{
  FerryPrivateCopy *copy = source->copy;
  const char *path = copy != NULL ? copy->path : source->path;
  g_autoptr (GError) local_error = NULL;
  g_autoptr (GString) message = NULL;
  g_autofree char *own_prefix = g_strconcat (path, ": ", NULL);
  g_autofree char *text = NULL;
  GModule *library;

  if (copy != NULL && source->elf.origin_levels > 0)
    ferry_mirror_origin (copy->directory, path + strlen (copy->directory), source->contents, source->elf.origin_levels);

  /* Not lazy, so that a missing symbol is an error now rather than a crash later. */
  library = g_module_open_full (path, G_MODULE_BIND_LOCAL, &local_error);
  if (library != NULL)
    return library;

  /* The error speaks of the original files. */
  message = g_string_new (local_error->message);
  g_string_replace (message, own_prefix, "", 0);
  if (copy != NULL)
    g_string_replace (message, copy->directory, "", 0);
  text = g_utf8_make_valid (message->str, -1);
  g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_LINK_FAILED, text);

  return NULL;
}

static Mapping *
mapping_new (Source *source,
             GModule *library)
{
  guint (*entry) (FerryActivateFunc *) = NULL;
  Mapping *self = g_new (Mapping, 1);

  g_module_make_resident (library);
  if (source->copy != NULL)
    source->copy->is_kept = TRUE;

  *self = (Mapping){
    .module.loader = &ferry_native_loader,
    .path = g_strdup (source->path),
    .copy_path = source->copy != NULL ? g_strdup (source->copy->path) : NULL,
    .edits = g_steal_pointer (&source->edits),
    .stat = source->stat,
    .stat_is_proof = source->stat_is_proof,
    .abi_version = FERRY_PLUGIN_ABI_VERSION,
    .n_users = 1,
  };

  if (g_module_symbol (library, FERRY_PLUGIN_ENTRY_SYMBOL, (gpointer *) &entry) && entry != NULL)
    self->abi_version = entry (&self->activate);
  if (source->elf.has_type_module)
    g_module_symbol (library, FERRY_PLUGIN_TYPES_SYMBOL, (gpointer *) &self->register_types);

  /* Code that is refused registers nothing. */
  self->has_static_types = source->elf.has_static_types && self->abi_version == FERRY_PLUGIN_ABI_VERSION;

  self->older = newest;
  while (!atomic_compare_exchange_weak (&newest, &self->older, self))
    continue;

  return self;
}

static Mapping *
find_or_map (const char *path,
             GError **error)
{
  g_auto (Source) source = { .path = path };
  GModule *library;
  Mapping *self;

  source.file = ferry_open_file (path, MAX_SIZE, &source.stat, error);
  if (source.file == NULL)
    return NULL;

  /* The first try reads nothing, and the second compares contents. */
  self = reuse_mapping (&source);
  if (self != NULL || !check_contents (&source, error))
    return self;

  self = reuse_mapping (&source);
  if (self != NULL || !check_types_are_new (&source, error) || !edit_copy (&source, error))
    return self;

  if (source.copy != NULL && source.elf.origin_levels > 0 && !ferry_private_copy_set_apart (source.copy, error))
    return NULL;

  library = open_library (&source, error);

  return library != NULL ? mapping_new (&source, library) : NULL;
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
                 _ ("It was built for plugin ABI %u, but this host has ABI %u; rebuild it"),
                 self->abi_version, FERRY_PLUGIN_ABI_VERSION);
  else if (self->activate == NULL)
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NOT_A_PLUGIN,
                 _ ("It is not a Ferry plugin: %s gives no activate function"), FERRY_PLUGIN_ENTRY_SYMBOL);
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
  Mapping *self = (Mapping *) module;

  /* Only once, since a second call would reset the private offset of a class that is in use. */
  if (self->register_types != NULL && self->type_module == NULL)
    {
      self->type_module = ferry_type_module_new (self->path);
      self->register_types (self->type_module);
    }

  return self->activate (plugin, error);
}

const FerryLoader ferry_native_loader = { native_open, native_activate, native_close };
