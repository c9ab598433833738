/* SPDX-License-Identifier: MIT */

#include "plugins/wire/ferry-message-private.h"

#include <stdatomic.h>
#include <string.h>

#include "bridge/http/ferry-http-error.h"
#include "plugins/ferry-plugin-error.h"
#include "runtime/ferry-error.h"

#define MAX_ERROR_LENGTH 8192
#define MAX_DOMAIN_LENGTH 128
#define MAX_DOMAINS_EACH 32
#define MAX_DOMAINS 1024

/* The mean size from which a container's members are checked one by one. */
#define LARGE_MEMBER_SIZE 1024

/* GLib's check takes up to a step for each byte and each character of the type. It is given no more at once. */
#define MAX_STEPS ((gsize) 1 << 27)

static const char *const value_types[FERRY_N_MESSAGES] = {
  [FERRY_MESSAGE_START] = "a{sv}",
  [FERRY_MESSAGE_HOOK] = "(sss)",
  [FERRY_MESSAGE_REFUSED] = "s",
  [FERRY_MESSAGE_CALL] = "*",
  [FERRY_MESSAGE_PARTIAL] = "*",
  [FERRY_MESSAGE_ANSWER] = "*",
  [FERRY_MESSAGE_ERROR] = "s",
  [FERRY_MESSAGE_HTTP_REQUEST] = "(ayaya(ayay)mayxx)",
  [FERRY_MESSAGE_HTTP_DATA] = "ay",
  [FERRY_MESSAGE_HTTP_PROGRESS] = "x",
  [FERRY_MESSAGE_HTTP_HEAD] = "(usayayx)",
  [FERRY_MESSAGE_HTTP_DONE] = "m(sis)",
};

/* The size of an element, if @type is that of an array in which any bits are valid, or else 0. */
static gsize
get_number_size (const char *type)
{
  if (type[0] != 'a')
    return 0;

  return type[1] == 'y' ? 1 : strchr ("nq", type[1]) ? 2
                          : strchr ("iuh", type[1])  ? 4
                          : strchr ("xtd", type[1])  ? 8
                                                     : 0;
}

/* A variant's type is at its end, after a NUL. GLib would allocate 32 bytes for each of its characters. */
static gboolean
has_short_type (GVariant *variant)
{
  gsize size = g_variant_get_size (variant);

  return size <= FERRY_MAX_TYPE_LENGTH ||
         memchr ((const char *) g_variant_get_data (variant) + size - FERRY_MAX_TYPE_LENGTH - 1, '\0', FERRY_MAX_TYPE_LENGTH + 1) != NULL;
}

/* GLib's check for normal form visits each byte of an “ay”, which takes a second for 64 MiB, and nothing can stop it.
 * So large containers are taken apart, by GLib's reader of untrusted data, which also limits the depth.
 * @give_up is NULL for a value of this process's own. */
static gboolean
is_well_formed (GVariant *value, /* NOLINT(misc-no-recursion) */
                const atomic_bool *give_up)
{
  const char *type = g_variant_get_type_string (value);
  gsize size = g_variant_get_size (value);
  gsize number_size = get_number_size (type);
  gboolean may_be_costly;
  gsize n_members;

  if (number_size != 0)
    return size % number_size == 0;

  n_members = size >= LARGE_MEMBER_SIZE && g_variant_is_container (value) ? g_variant_n_children (value) : 0;
  may_be_costly = n_members > 0 && give_up != NULL && (strchr (type, 'v') != NULL || size > MAX_STEPS / strlen (type));
  if (n_members == 0 || (size / n_members < LARGE_MEMBER_SIZE && !may_be_costly))
    return g_variant_is_normal_form (value);

  if (give_up != NULL && type[0] == 'v' && !has_short_type (value))
    return FALSE;

  for (gsize i = 0; i < n_members; i++)
    {
      g_autoptr (GVariant) member = g_variant_get_child_value (value, i);

      /* Members that overlap would be checked again and again. */
      if ((give_up != NULL && *give_up) || g_variant_get_size (member) > size || !is_well_formed (member, give_up))
        return FALSE;
      size -= g_variant_get_size (member);
    }

  return TRUE;
}

gboolean
ferry_message_check_size (const char *name,
                          GVariant *value,
                          GError **error)
{
  const char *excess = NULL;

  if (name != NULL && strlen (name) > FERRY_MAX_NAME_LENGTH)
    excess = "A name of more than " G_STRINGIFY (FERRY_MAX_NAME_LENGTH) " bytes";
  else if (value != NULL && strlen (g_variant_get_type_string (value)) > FERRY_MAX_TYPE_LENGTH)
    excess = "A value whose type string has more than " G_STRINGIFY (FERRY_MAX_TYPE_LENGTH) " characters";
  else if (value != NULL && g_variant_get_size (value) > FERRY_MAX_VALUE_SIZE)
    excess = "A value of more than 256 MiB";
  else
    return TRUE;

  g_set_error (error, G_IO_ERROR, G_IO_ERROR_MESSAGE_TOO_LARGE, "%s cannot pass between a plugin's process and its host", excess);

  return FALSE;
}

GVariant *
ferry_message_prepare_value (GVariant *value)
{
  GVariant *prepared = is_well_formed (value, NULL) ? g_variant_ref (value) : g_variant_get_normal_form (value);

  /* Serialising frees the members, whose data may have a user's destroy notify. */
  if (!ferry_value_is_large (prepared))
    g_variant_get_data (prepared);

  return prepared;
}

static gsize
get_value_offset (const char *name,
                  const char *type)
{
  return (sizeof (FerryFrameHeader) + strlen (name) + strlen (type) + 2 + 7) & ~(gsize) 7;
}

GBytes *
ferry_message_encode (const FerryMessage *self)
{
  const char *name = self->name != NULL ? self->name : "";
  const char *type = self->value != NULL ? g_variant_get_type_string (self->value) : "";
  gboolean is_large = ferry_value_is_large (self->value);
  gsize offset = get_value_offset (name, type);

  /* The frame of a large value is padded, so that the socket's buffer holds only a few of them, and so few files. */
  gsize size = offset + (is_large ? FERRY_MAX_INLINE_SIZE : self->value != NULL ? g_variant_get_size (self->value)
                                                                                : 0);
  char *frame = g_malloc (size);

  memset (frame, 0, is_large ? size : offset);
  memcpy (frame, &(FerryFrameHeader){ self->kind, self->id, self->number }, sizeof (FerryFrameHeader));
  g_stpcpy (g_stpcpy (frame + sizeof (FerryFrameHeader), name) + 1, type);
  if (self->value != NULL && !is_large)
    g_variant_store (self->value, frame + offset);

  return g_bytes_new_take (frame, size);
}

gboolean
ferry_message_reject (GError **error,
                      const char *reason)
{
  g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA, reason);

  return FALSE;
}

/* Moves *@at past a string and its NUL. */
static const char *
take_string (const char **at,
             const char *end,
             gsize max_length)
{
  const char *text = *at;
  const char *nul = memchr (text, '\0', MIN ((gsize) (end - text), max_length + 1));

  if (nul == NULL || !g_utf8_validate (text, -1, NULL))
    return NULL;

  *at = nul + 1;

  return text;
}

static gboolean
has_right_type (FerryMessageKind kind,
                const char *type)
{
  if (value_types[kind] == NULL)
    return *type == '\0';

  return g_variant_type_string_is_valid (type) && strpbrk (type, "*?r") == NULL &&
         (*value_types[kind] == '*' || g_str_equal (type, value_types[kind]));
}

gboolean
ferry_message_decode (FerryMessage *self,
                      GBytes *frame,
                      GBytes *file,
                      const atomic_bool *give_up,
                      GError **error)
{
  static atomic_bool never;
  g_autoptr (GBytes) data = NULL;
  g_autoptr (GVariant) value = NULL;
  FerryFrameHeader header;
  gsize size, offset;
  const char *start = g_bytes_get_data (frame, &size);
  const char *at, *name, *type;

  if (size < sizeof header)
    return ferry_message_reject (error, "a frame is cut short");

  memcpy (&header, start, sizeof header);
  if (header.kind >= FERRY_N_MESSAGES)
    return ferry_message_reject (error, "a frame is of no known kind");

  at = start + sizeof header;
  name = take_string (&at, start + size, FERRY_MAX_NAME_LENGTH);
  type = name != NULL ? take_string (&at, start + size, FERRY_MAX_TYPE_LENGTH) : NULL;
  if (type == NULL || !has_right_type (header.kind, type))
    return ferry_message_reject (error, "a frame has a wrong name or type");

  if (*type != '\0')
    {
      offset = MIN (get_value_offset (name, type), size);
      data = file != NULL ? g_bytes_ref (file) : g_bytes_new_from_bytes (frame, offset, size - offset);
      value = g_variant_ref_sink (g_variant_new_from_bytes (G_VARIANT_TYPE (type), data, FALSE));

      /* GLib drops data that is not of the size which its type demands. */
      if (g_variant_get_size (value) != g_bytes_get_size (data) || !is_well_formed (value, give_up != NULL ? give_up : &never))
        return ferry_message_reject (error, "a value is malformed");
    }

  *self = (FerryMessage){ header.kind, header.id, header.number, name, g_steal_pointer (&value) };

  return TRUE;
}

static char *
cut_message (const char *message)
{
  return g_utf8_make_valid (message, (gssize) strnlen (message, MAX_ERROR_LENGTH));
}

FerryMessage
ferry_message_for_error (FerryMessageKind kind,
                         guint32 id,
                         const GError *error)
{
  const char *domain = g_quark_to_string (error->domain);
  gboolean fits = domain != NULL && strlen (domain) <= MAX_DOMAIN_LENGTH && g_utf8_validate (domain, -1, NULL);

  return (FerryMessage){ kind, id, (guint32) error->code, fits ? domain : NULL, g_variant_new_take_string (cut_message (error->message)) };
}

static GQuark
find_domain (const char *name,
             guint *n_domains)
{
  static atomic_uint n_in_all;
  const GQuark usual[] = { G_IO_ERROR, FERRY_ERROR, FERRY_PLUGIN_ERROR, FERRY_HTTP_ERROR };
  GQuark domain;

  /* These are made first, since an extended domain must be registered before it has any error. */
  (void) usual;

  domain = g_quark_try_string (name);
  if (*name == '\0' || domain != 0)
    return *name != '\0' ? domain : 0;

  if (strlen (name) > MAX_DOMAIN_LENGTH || *n_domains >= MAX_DOMAINS_EACH || n_in_all >= MAX_DOMAINS)
    return 0;

  ++*n_domains;
  n_in_all++;

  return g_quark_from_string (name);
}

GError *
ferry_message_to_error (const FerryMessage *self,
                        guint *n_domains)
{
  g_autofree char *text = cut_message (g_variant_get_string (self->value, NULL));
  GQuark domain = find_domain (self->name, n_domains);

  if (domain == 0)
    return g_error_new_literal (FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_FAILED, text);

  return g_error_new_literal (domain, (int) self->number, text);
}
