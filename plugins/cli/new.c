/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <glib/gstdio.h>

#include "plugins/cli/cli.h"

#define TEMPLATE_PATH "/org/ferry/host/template/"

typedef struct
{
  const char *name;
  const char *suffix;
  const char *loader;
  const char *build_file; /* NULL if there is nothing to build */
} Language;

static const Language languages[] = {
  { "c", ".c", "C", "meson.build.in" },
  { "python", ".py", "python3", NULL },
  { "js", ".js", "gjs", NULL },
  { "vala", ".vala", "C", "vala.build.in" },
};

static const Language *
find_language (const char *name)
{
  for (gsize i = 0; i < G_N_ELEMENTS (languages); i++)
    if (name == NULL || g_ascii_strcasecmp (name, languages[i].name) == 0)
      return &languages[i];

  return NULL;
}

static gboolean
write_template (const char *name,
                const Language *language,
                const char *template,
                const char *file,
                GError **error)
{
  g_autofree char *resource = g_strconcat (TEMPLATE_PATH, template, NULL);
  g_autoptr (GBytes) bytes = g_resources_lookup_data (resource, G_RESOURCE_LOOKUP_FLAGS_NONE, error);
  g_autofree char *path = g_build_filename (name, file, NULL);
  g_autoptr (GString) text = NULL;

  if (bytes == NULL)
    return FALSE;

  text = g_string_new (g_bytes_get_data (bytes, NULL));
  g_string_replace (text, "@NAME@", name, 0);
  g_string_replace (text, "@LOADER@", language->loader, 0);

  return g_file_set_contents (path, text->str, (gssize) text->len, error);
}

Status
command_new (Session *session,
             char **words)
{
  const char *name = words[0];
  const Language *language = find_language (session->language);
  g_autofree char *source = NULL;
  g_autofree char *template = NULL;
  g_autofree char *manifest = g_strconcat (name, ".plugin", NULL);
  g_autoptr (GError) error = NULL;

  if (language == NULL)
    {
      print_notice ("--language takes c, python, js or vala, not “%s”", session->language);
      return STATUS_USAGE;
    }

  if (!g_regex_match_simple ("\\A[A-Za-z][A-Za-z0-9_-]{0,63}\\z", name, G_REGEX_RAW, 0))
    {
      print_notice ("“%s” cannot name a plugin: use up to 64 ASCII letters, digits, “-” and “_”, with a letter first", name);
      return STATUS_USAGE;
    }

  if (g_mkdir (name, 0777) != 0)
    {
      print_notice ("Cannot make the directory “%s”: %s", name, g_strerror (errno));
      return STATUS_FAILED;
    }

  source = g_strconcat (name, language->suffix, NULL);
  template = g_strconcat ("plugin", language->suffix, NULL);
  if ((language->build_file != NULL && !write_template (name, language, language->build_file, "meson.build", &error)) ||
      !write_template (name, language, template, source, &error) ||
      !write_template (name, language, "plugin.plugin.in", manifest, &error))
    {
      print_notice ("%s", error->message);
      return STATUS_FAILED;
    }

  if (language->build_file == NULL)
    {
      print_line ("Wrote a plugin in %s. To run it:\n\n  ferry-host %s/%s greet world", name, name, manifest);
      return STATUS_OK;
    }

  print_line ("Wrote a plugin project in %s. To build and run it:\n\n"
              "  cd %s\n"
              "  meson setup _build && ninja -C _build\n"
              "  ferry-host _build/%s greet world",
              name, name, manifest);

  return STATUS_OK;
}
