/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-link-private.h"

#include "bridge/http/format/ferry-http-headers-private.h"

/* The next comma outside quotes, or the end. */
static const char *
find_end (const char *at)
{
  for (gboolean is_quoted = FALSE; *at != '\0' && (is_quoted || *at != ','); at++)
    if (*at == '"')
      is_quoted = !is_quoted;
    else if (*at == '\\' && is_quoted && at[1] != '\0')
      at++;

  return at;
}

static gboolean
has_relation (const char *parameters,
              const char *relation)
{
  g_autofree char *relations = ferry_http_media_type_dup_parameter (parameters, "rel");
  g_autofree char *anchor = ferry_http_media_type_dup_parameter (parameters, "anchor");
  g_auto (GStrv) names = g_strsplit_set (relations != NULL ? relations : "", " \t", -1);

  /* With an anchor, the link leads from some other resource. */
  for (char **name = names; *name != NULL && anchor == NULL; name++)
    if (g_ascii_strcasecmp (*name, relation) == 0)
      return TRUE;

  return FALSE;
}

char *
ferry_http_link_find (const char *value,
                      const char *relation)
{
  const char *start, *end;

  while ((start = strchr (value, '<')) != NULL && (end = strchr (start, '>')) != NULL)
    {
      g_autofree char *parameters = NULL;

      value = find_end (end);
      parameters = g_strndup (end, value - end);
      if (has_relation (parameters, relation))
        return g_strstrip (g_strndup (start + 1, end - start - 1));
    }

  return NULL;
}
