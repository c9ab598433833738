/* SPDX-License-Identifier: MIT */

/* Turns words into a value of the type that a hook takes. Each function returns a full reference. */

#include <string.h>

#include "plugins/cli/cli.h"

static GVariant *parse_words (const GVariantType *type, char **words, guint n_words, GError **error);

/* GLib's parser logs a critical for an escape that is no character, such as JSON's halves of a pair. */
static gboolean
has_bad_escape (const char *text)
{
  for (const char *at = text; (at = strchr (at, '\\')) != NULL && at[1] != '\0'; at += 2)
    if (at[1] == 'u' || at[1] == 'U')
      {
        g_autofree char *digits = g_strndup (at + 2, at[1] == 'u' ? 4 : 8);

        if (!g_unichar_validate ((gunichar) g_ascii_strtoull (digits, NULL, 16)))
          return TRUE;
      }

  return FALSE;
}

/* GVariant's own text format. The parser wants a definite type, or none. */
static GVariant *
parse_text (const GVariantType *type,
            const char *text)
{
  GVariant *value;

  if (has_bad_escape (text))
    return NULL;

  value = g_variant_parse (g_variant_type_is_definite (type) ? type : NULL, text, NULL, NULL, NULL);
  if (value != NULL && !g_variant_is_of_type (value, type))
    g_clear_pointer (&value, g_variant_unref);

  return value;
}

static const char *
describe_type (const GVariantType *type)
{
  char code = *g_variant_type_peek_string (type);

  if (strchr ("ynqiuxth", code) != NULL)
    return "a whole number that fits";
  if (code == 'd')
    return "a number of";
  if (code == 'b')
    return "true or false, for";

  return "a value of";
}

static GVariant *
parse_word (const GVariantType *type,
            const char *word,
            GError **error)
{
  g_autofree char *type_string = g_variant_type_dup_string (type);
  g_autoptr (GString) text = g_string_new (word);
  gssize sign = word[0] == '-' || word[0] == '+';
  GVariant *value;

  if (g_str_equal (type_string, "s"))
    return g_variant_ref_sink (g_variant_new_string (word));

  if (g_str_equal (type_string, "o") && g_variant_is_object_path (word))
    return g_variant_ref_sink (g_variant_new_object_path (word));

  if (g_str_equal (type_string, "v"))
    {
      g_autoptr (GVariant) inner = parse_word (G_VARIANT_TYPE_ANY, word, error);

      return g_variant_ref_sink (g_variant_new_variant (inner));
    }

  /* The parser would read 010 as eight. */
  while (text->str[sign] == '0' && g_ascii_isdigit (text->str[sign + 1]))
    g_string_erase (text, sign, 1);

  value = parse_text (type, text->str);
  if (value != NULL)
    return value;

  if (g_variant_type_is_subtype_of (G_VARIANT_TYPE_STRING, type))
    return g_variant_ref_sink (g_variant_new_string (word));

  g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_INVALID_ARGS, "“%s” is not %s type “%s”",
               word, describe_type (type), type_string);

  return NULL;
}

static GVariant *
parse_element (const GVariantType *type,
               char *word,
               GError **error)
{
  g_auto (GStrv) pair = g_strsplit (word, "=", 2);

  if (g_variant_type_is_dict_entry (type) && g_strv_length (pair) == 2)
    {
      g_autoptr (GVariant) key = parse_word (g_variant_type_key (type), pair[0], error);
      g_autoptr (GVariant) value = key != NULL ? parse_word (g_variant_type_value (type), pair[1], error) : NULL;

      return value != NULL ? g_variant_ref_sink (g_variant_new_dict_entry (key, value)) : NULL;
    }

  return parse_word (type, word, error);
}

static GVariant *
parse_array (const GVariantType *type,
             char **words,
             guint n_words,
             GError **error)
{
  g_autoptr (GPtrArray) items = g_ptr_array_new_with_free_func ((GDestroyNotify) g_variant_unref);
  const GVariantType *element = g_variant_type_element (type);

  for (guint i = 0; i < n_words; i++)
    {
      GVariant *item = parse_element (element, words[i], error);

      if (item == NULL)
        return NULL;

      /* Where the type leaves it open, the first element decides. */
      element = g_variant_get_type (item);
      g_ptr_array_add (items, item);
    }

  if (!g_variant_type_is_definite (element))
    {
      g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_INVALID_ARGS,
                           "An empty array needs a type here, as in “@as []”");
      return NULL;
    }

  return g_variant_ref_sink (g_variant_new_array (element, (GVariant **) items->pdata, items->len));
}

static GVariant *
fail_count (guint wanted,
            guint given,
            GError **error)
{
  g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_INVALID_ARGS, "Expected %u argument%s but got %u",
               wanted, wanted == 1 ? "" : "s", given);

  return NULL;
}

/* A word for each member; an array in last place takes all that are left. */
static GVariant *
parse_tuple (const GVariantType *type,
             char **words,
             guint n_words,
             GError **error)
{
  g_autoptr (GPtrArray) items = g_ptr_array_new_with_free_func ((GDestroyNotify) g_variant_unref);
  guint n_members = g_variant_type_n_items (type);
  guint used = 0;

  for (const GVariantType *member = g_variant_type_first (type); member != NULL; member = g_variant_type_next (member))
    {
      guint share = items->len + 1 == n_members && g_variant_type_is_array (member) ? n_words - used : 1;
      GVariant *item;

      if (used + share > n_words)
        return fail_count (n_members, n_words, error);

      item = parse_words (member, words + used, share, error);
      if (item == NULL)
        return NULL;

      g_ptr_array_add (items, item);
      used += share;
    }

  if (used < n_words)
    return fail_count (n_members, n_words, error);

  return g_variant_ref_sink (g_variant_new_tuple ((GVariant **) items->pdata, items->len));
}

static GVariant *
parse_words (const GVariantType *type,
             char **words,
             guint n_words,
             GError **error)
{
  gboolean any = g_variant_type_equal (type, G_VARIANT_TYPE_ANY);
  gboolean is_list = g_variant_type_is_array (type) || g_variant_type_is_tuple (type);
  GVariant *whole = n_words == 1 && is_list ? parse_text (type, words[0]) : NULL;

  if (whole != NULL)
    return whole;

  if ((any && n_words != 1) || g_variant_type_equal (type, G_VARIANT_TYPE_TUPLE))
    {
      g_autofree char *stars = g_strnfill (n_words, '*');
      g_autofree char *tuple = g_strconcat ("(", stars, ")", NULL);

      return parse_tuple (G_VARIANT_TYPE (tuple), words, n_words, error);
    }

  if (g_variant_type_is_array (type))
    return parse_array (type, words, n_words, error);

  if (g_variant_type_is_tuple (type))
    return parse_tuple (type, words, n_words, error);

  return n_words == 1 ? parse_word (type, words[0], error) : fail_count (1, n_words, error);
}

GVariant *
parse_arguments (const char *type,
                 char **words,
                 GError **error)
{
  for (guint i = 0; words[i] != NULL; i++)
    if (!g_utf8_validate (words[i], -1, NULL))
      {
        g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_INVALID_ARGS, "Argument %u is not UTF-8 text", i + 1);
        return NULL;
      }

  return parse_words (G_VARIANT_TYPE (type), words, g_strv_length (words), error);
}
