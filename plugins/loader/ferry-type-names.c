/* SPDX-License-Identifier: MIT */

/* GLib refuses a second type of one name, and the next call of its get_type function then hangs the
 * host. Two plugins may well choose one name, and each build of a Vala plugin does. GLib has no hook
 * for this, and a name is not known until it is registered, which may be long after the load. So
 * in the private copy of a plugin that imports a registering function, that import is bound to a
 * function here, which chooses a free name. No other module is changed. */

#include "plugins/loader/ferry-type-names-private.h"

/* glibc looks no further for a hidden symbol, and takes an absolute one as it is. Other
 * dynamic linkers add the load address to it. */
#ifdef __GLIBC__
#define HAS_ABSOLUTE_SYMBOLS TRUE
#else
#define HAS_ABSOLUTE_SYMBOLS FALSE
#endif

/* Fails for a name that is registered, or that another thread is about to register. */
static gboolean
reserve (const char *name)
{
  static GData *reserved;

  return g_type_from_name (name) == G_TYPE_INVALID &&
         g_datalist_id_replace_data (&reserved, g_quark_from_string (name), NULL, &reserved, NULL, NULL);
}

static const char *
choose_quietly (const char *wanted)
{
  const char *name = wanted;

  for (guint n = 2; name != NULL && !reserve (name); n++)
    {
      g_autofree char *numbered = g_strdup_printf ("%s-%u", wanted, n);

      name = g_intern_string (numbered);
    }

  return name;
}

static const char *
choose_name (const char *wanted)
{
  const char *name = choose_quietly (wanted);

  if (name != wanted)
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

/* A dynamic type gets a new name with each build, so that is no news. One that its own module registers again keeps it. */
static const char *
choose_dynamic_name (GTypeModule *module,
                     const char *wanted)
{
  GType earlier = g_type_from_name (wanted);

  return earlier != G_TYPE_INVALID && module != NULL && g_type_get_plugin (earlier) == G_TYPE_PLUGIN (module) ? wanted : choose_quietly (wanted);
}

static GType
register_dynamic (GTypeModule *module,
                  GType parent,
                  const char *name,
                  const GTypeInfo *info,
                  GTypeFlags flags)
{
  return g_type_module_register_type (module, parent, choose_dynamic_name (module, name), info, flags);
}

static GType
register_dynamic_enum (GTypeModule *module,
                       const char *name,
                       const GEnumValue *values)
{
  return g_type_module_register_enum (module, choose_dynamic_name (module, name), values);
}

static GType
register_dynamic_flags (GTypeModule *module,
                        const char *name,
                        const GFlagsValue *values)
{
  return g_type_module_register_flags (module, choose_dynamic_name (module, name), values);
}

void
ferry_type_names_redirect (const char *name,
                           FerryElfSymbol *symbol)
{
  static const struct
  {
    const char *name;
    GCallback replacement;
  } imports[] = {
    { "g_type_register_static", G_CALLBACK (register_static) },
    { "g_type_register_static_simple", G_CALLBACK (register_static_simple) },
    { "g_boxed_type_register_static", G_CALLBACK (register_boxed) },
    { "g_pointer_type_register_static", G_CALLBACK (register_pointer) },
    { "g_enum_register_static", G_CALLBACK (register_enum) },
    { "g_flags_register_static", G_CALLBACK (register_flags) },
    { "g_type_module_register_type", G_CALLBACK (register_dynamic) },
    { "g_type_module_register_enum", G_CALLBACK (register_dynamic_enum) },
    { "g_type_module_register_flags", G_CALLBACK (register_dynamic_flags) },
  };

  for (gsize i = 0; HAS_ABSOLUTE_SYMBOLS && i < G_N_ELEMENTS (imports); i++)
    if (symbol->st_shndx == SHN_UNDEF && g_str_equal (name, imports[i].name))
      {
        symbol->st_other = STV_HIDDEN;
        symbol->st_shndx = SHN_ABS;
        symbol->st_value = (guintptr) imports[i].replacement;
      }
}
