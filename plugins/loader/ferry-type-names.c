/* SPDX-License-Identifier: MIT */

/* GLib refuses a second type of one name, and the next call of its get_type function then hangs.
 * A plugin's names are not known until it registers them, so its registrations come through here. */

#include "plugins/loader/ferry-type-names-private.h"

#include "plugins/loader/ferry-elf-private.h"
#include "runtime/ferry-runtime-private.h"

static FerryLock names_lock;
static GHashTable *names; /* interned; those given out, which may not be registered yet */

static gboolean
reserve (const char *name)
{
  gboolean is_new;

  if (g_type_from_name (name) != G_TYPE_INVALID)
    return FALSE;

  ferry_lock (&names_lock);
  if (names == NULL)
    names = g_hash_table_new (NULL, NULL);
  is_new = g_hash_table_add (names, (gpointer) name);
  ferry_unlock (&names_lock);

  return is_new;
}

static const char *
choose_name (const char *wanted)
{
  const char *name = g_intern_string (wanted);

  if (name == NULL || reserve (name))
    return name;

  for (guint n = 2;; n++)
    {
      g_autofree char *numbered = g_strdup_printf ("%s-%u", wanted, n);

      name = g_intern_string (numbered);
      if (reserve (name))
        break;
    }

  g_message ("There is a type “%s” already, so a plugin's is registered as “%s”", wanted, name);

  return name;
}

static GType
register_static (GType parent,
                 const char *name,
                 const GTypeInfo *info,
                 GTypeFlags flags)
{
  return g_type_register_static (parent, choose_name (name), info, flags);
}

static GType
register_static_simple (GType parent,
                        const char *name,
                        guint class_size,
                        GClassInitFunc class_init,
                        guint instance_size,
                        GInstanceInitFunc instance_init,
                        GTypeFlags flags)
{
  return g_type_register_static_simple (parent, choose_name (name), class_size, class_init, instance_size, instance_init, flags);
}

static GType
register_boxed (const char *name,
                GBoxedCopyFunc boxed_copy,
                GBoxedFreeFunc boxed_free)
{
  return g_boxed_type_register_static (choose_name (name), boxed_copy, boxed_free);
}

static GType
register_pointer (const char *name)
{
  return g_pointer_type_register_static (choose_name (name));
}

static GType
register_enum (const char *name,
               const GEnumValue *values)
{
  return g_enum_register_static (choose_name (name), values);
}

static GType
register_flags (const char *name,
                const GFlagsValue *values)
{
  return g_flags_register_static (choose_name (name), values);
}

GBytes *
ferry_type_names_guard (GBytes *contents)
{
  gsize size;
  guint8 *data = g_bytes_unref_to_data (contents, &size);

  ferry_elf_redirect (data, size, "g_type_register_static", G_CALLBACK (register_static));
  ferry_elf_redirect (data, size, "g_type_register_static_simple", G_CALLBACK (register_static_simple));
  ferry_elf_redirect (data, size, "g_boxed_type_register_static", G_CALLBACK (register_boxed));
  ferry_elf_redirect (data, size, "g_pointer_type_register_static", G_CALLBACK (register_pointer));
  ferry_elf_redirect (data, size, "g_enum_register_static", G_CALLBACK (register_enum));
  ferry_elf_redirect (data, size, "g_flags_register_static", G_CALLBACK (register_flags));

  return g_bytes_new_take (data, size);
}
