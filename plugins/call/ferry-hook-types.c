/* SPDX-License-Identifier: MIT */

/* What a hook declares of its values, and the checks that keep a wrong one from its caller. */

#include "plugins/call/ferry-hook-types-private.h"

#include "plugins/ferry-plugin-error.h"

#define ANY "*"

/* A channel owns it, since a hook's sender may outlive the call and the plugin. */
typedef struct
{
  FerryItemCheck check;
  char *type;
  char *plugin_id;
  char *hook;
  _Atomic (GError *) error; /* the first; set once */
} PartialCheck;

static gboolean
is_valid (const char *type)
{
  return type == NULL || g_variant_type_string_is_valid (type);
}

static gboolean
is_subtype (const char *type,
            const char *supertype)
{
  return g_variant_type_is_subtype_of ((const GVariantType *) type, (const GVariantType *) supertype);
}

gboolean
ferry_hook_types_are_valid (FerryHookTypes types)
{
  return is_valid (types.args) && is_valid (types.answer) && is_valid (types.partial);
}

static char *
name_owner (const char *plugin_id)
{
  return plugin_id != NULL ? g_strdup_printf ("plugin “%s”", plugin_id) : g_strdup ("the host");
}

gboolean
ferry_hook_types_check_declaration (FerryHookTypes types,
                                    const char *plugin_id,
                                    const char *hook)
{
  const char *declared[] = { types.args, types.answer, types.partial };

  for (gsize i = 0; i < G_N_ELEMENTS (declared); i++)
    if (!is_valid (declared[i]))
      {
        g_autofree char *owner = name_owner (plugin_id);

        g_critical ("Hook “%s” of %s is not added: “%s” is not a GVariant type string, such as “s” or “(su)”", hook, owner, declared[i]);
        return FALSE;
      }

  return TRUE;
}

FerryHookTypes
ferry_hook_types_copy (FerryHookTypes types)
{
  return (FerryHookTypes){
    g_strdup (types.args != NULL ? types.args : ANY),
    g_strdup (types.answer != NULL ? types.answer : ANY),
    g_strdup (types.partial != NULL ? types.partial : ANY),
  };
}

void
ferry_hook_types_clear (FerryHookTypes *self)
{
  g_free ((char *) self->args);
  g_free ((char *) self->answer);
  g_free ((char *) self->partial);
}

/* A hook that promises less than is expected, as one that declares nothing does, may yet give the right values. */
static gboolean
narrow (const char **type,
        const char *expected)
{
  if (expected == NULL || is_subtype (*type, expected))
    return TRUE;

  if (!is_subtype (expected, *type))
    return FALSE;

  *type = expected;

  return TRUE;
}

gboolean
ferry_hook_types_narrow (FerryHookTypes *self,
                         FerryHookTypes expected,
                         const char *plugin_id,
                         const char *hook,
                         GError **error)
{
  if (expected.args != NULL && !is_subtype (expected.args, self->args))
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_WRONG_TYPE, _ ("Hook “%s” of plugin “%s” takes arguments of type “%s”, but the host expects “%s”"),
                 hook, plugin_id, self->args, expected.args);
  else if (!narrow (&self->answer, expected.answer))
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_WRONG_TYPE, _ ("Hook “%s” of plugin “%s” gives an answer of type “%s”, but the host expects “%s”"),
                 hook, plugin_id, self->answer, expected.answer);
  else if (!narrow (&self->partial, expected.partial))
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_WRONG_TYPE, _ ("Hook “%s” of plugin “%s” gives partial answers of type “%s”, but the host expects “%s”"),
                 hook, plugin_id, self->partial, expected.partial);
  else
    return TRUE;

  return FALSE;
}

static GError *
check_value (GVariant *value,
             const char *what,
             const char *type,
             const char *plugin_id,
             const char *hook)
{
  g_autofree char *owner = NULL;

  if (value != NULL && g_variant_is_of_type (value, (const GVariantType *) type))
    return NULL;

  owner = name_owner (plugin_id);

  return g_error_new (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_WRONG_TYPE, "Hook “%s” of %s gave %s of type “%s”, but must give “%s”",
                      hook, owner, what, value != NULL ? g_variant_get_type_string (value) : "NULL", type);
}

GError *
ferry_check_answer (GVariant *value,
                    const char *type,
                    const char *plugin_id,
                    const char *hook)
{
  return g_str_equal (type, ANY) ? NULL : check_value (value, "an answer", type, plugin_id, hook);
}

static gboolean
accept_partial (FerryItemCheck *check,
                FerrySender *sender,
                gpointer item,
                GError **error)
{
  PartialCheck *self = (PartialCheck *) check;
  GError *failure = check_value (item, "a partial answer", self->type, self->plugin_id, self->hook);

  if (failure == NULL)
    return TRUE;

  g_propagate_error (error, g_error_copy (failure));
  if (!atomic_compare_exchange_strong (&self->error, &(GError *){ NULL }, failure))
    g_error_free (failure);
  ferry_sender_close_receiver (sender);

  return FALSE;
}

static void
free_partial_check (FerryItemCheck *check)
{
  PartialCheck *self = (PartialCheck *) check;

  if (self->error != NULL)
    g_error_free (self->error);
  g_free (self->type);
  g_free (self->plugin_id);
  g_free (self->hook);
  g_free (self);
}

void
ferry_sender_check_partials (FerrySender *sender,
                             const char *type,
                             const char *plugin_id,
                             const char *hook)
{
  PartialCheck *self;

  if (g_str_equal (type, ANY))
    return;

  self = g_new (PartialCheck, 1);
  *self = (PartialCheck){ { accept_partial, free_partial_check }, g_strdup (type), g_strdup (plugin_id), g_strdup (hook) };
  ferry_sender_set_check (sender, &self->check);
}

GError *
ferry_sender_dup_partial_error (FerrySender *sender)
{
  PartialCheck *self = (PartialCheck *) ferry_sender_get_check (sender);

  return self != NULL && self->error != NULL ? g_error_copy (self->error) : NULL;
}
