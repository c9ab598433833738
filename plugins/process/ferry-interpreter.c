/* SPDX-License-Identifier: MIT */

#include "plugins/process/ferry-interpreter-private.h"

#include <glob.h>
#include <stdlib.h>

#include "plugins/ferry-plugin-error.h"
#include "plugins/process/ferry-child-private.h"
#include "plugins/wire/ferry-message-private.h"
#include "runtime/ferry-runtime-private.h"

#define TYPELIB "Ferry-1.typelib"

/* Python reads this as it starts, and Debian links to it from /usr. */
#define SITE_FILES "/etc/python3*/sitecustomize.py"

/* The first python3 on the path is often a private one that lacks the system's modules. */
static char *
find_program (const FerryLanguage *language,
              GError **error)
{
  const char *chosen = secure_getenv (language->variable);
  gboolean is_chosen = chosen != NULL && *chosen != '\0';
  g_autofree char *usual = g_build_filename ("/usr/bin", language->loader, NULL);
  char *program = g_find_program_in_path (is_chosen ? chosen : usual);

  if (program == NULL && !is_chosen)
    program = g_find_program_in_path (language->loader);

  if (program == NULL && is_chosen)
    /* Translators: a program, the environment variable that gives its path, and a package */
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_LOADER, _ ("It needs %s, and there is no such program at $%s; install the package “%s”"),
                 language->loader, language->variable, language->package);
  else if (program == NULL)
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_LOADER, _ ("It needs %s, and there is no such program; install the package “%s”"),
                 language->loader, language->package);

  return program;
}

/* Returns the folder. It is the library's own in a build directory. */
static char *
find_typelibs (const char *libraries,
               GError **error)
{
  static const char *const folders[] = { "girepository-1.0", "" };

  for (gsize i = 0; i < G_N_ELEMENTS (folders); i++)
    {
      g_autofree char *path = g_build_filename (libraries, folders[i], TYPELIB, NULL);

      if (g_file_test (path, G_FILE_TEST_IS_REGULAR))
        return g_path_get_dirname (path);
    }

  g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_LOADER,
               _ ("It needs %s, which is missing; install Ferry's introspection data (-Dintrospection=enabled)"), TYPELIB);

  return NULL;
}

static char **
list_files (const char *library,
            const char *typelibs,
            const char *script)
{
  g_autoptr (GStrvBuilder) files = g_strv_builder_new ();
  g_autofree char *typelib = g_build_filename (typelibs, TYPELIB, NULL);
  g_autofree char *scripts = g_path_get_dirname (script);
  glob_t site = { 0 };

  g_strv_builder_add_many (files, library, typelib, scripts, NULL);
  if (glob (SITE_FILES, 0, NULL, &site) == 0)
    g_strv_builder_addv (files, (const char **) site.gl_pathv);
  globfree (&site);

  return g_strv_builder_end (files);
}

FerryInterpreter *
ferry_interpreter_new (const FerryLanguage *language,
                       const char *plugin_id,
                       gboolean is_sandboxed,
                       GError **error)
{
  g_autoptr (GStrvBuilder) argv = g_strv_builder_new ();
  g_autofree char *runner = ferry_find_runner (error);
  g_autofree char *library = ferry_find_library ();
  g_autofree char *libraries = g_path_get_dirname (library != NULL ? library : "");
  g_autofree char *typelibs = runner != NULL ? find_typelibs (libraries, error) : NULL;
  g_autofree char *program = typelibs != NULL ? find_program (language, error) : NULL;
  g_autofree char *runners = NULL;
  g_autofree char *script = NULL;
  g_autofree char *name = NULL;
  FerryInterpreter *self;

  if (program == NULL)
    return NULL;

  runners = g_path_get_dirname (runner);
  script = g_build_filename (runners, language->runner, NULL);
  name = g_filename_display_name (program);

  /* ferry-runner restricts the files before the interpreter can start a thread. */
  if (is_sandboxed)
    g_strv_builder_add_many (argv, runner, FERRY_PROTOCOL_VERSION, plugin_id, NULL);
  g_strv_builder_add_many (argv, program, language->option, script, FERRY_PROTOCOL_VERSION, plugin_id, NULL);

  self = g_new (FerryInterpreter, 1);
  self->argv = g_strv_builder_end (argv);
  self->files = list_files (library, typelibs, script);
  self->libraries = g_steal_pointer (&libraries);
  self->typelibs = g_steal_pointer (&typelibs);
  self->no_bindings = g_strdup_printf (_ ("“%s” has no GObject Introspection (gi); install the package “%s”"), name, language->package);

  return self;
}

void
ferry_interpreter_free (FerryInterpreter *self)
{
  g_strfreev (self->argv);
  g_strfreev (self->files);
  g_free (self->libraries);
  g_free (self->typelibs);
  g_free (self->no_bindings);
  g_free (self);
}

/* At the end, since the folder may be the system's, which must not hide what the user has put first. */
static char **
append_to_path (char **environment,
                const char *variable,
                const char *folder)
{
  const char *old = g_environ_getenv (environment, variable);
  g_autofree char *value = old != NULL && *old != '\0' ? g_strconcat (old, G_SEARCHPATH_SEPARATOR_S, folder, NULL) : g_strdup (folder);

  return g_environ_setenv (environment, variable, value, TRUE);
}

char **
ferry_interpreter_extend_environment (FerryInterpreter *self,
                                      char **environment)
{
  return append_to_path (append_to_path (environment, "LD_LIBRARY_PATH", self->libraries), "GI_TYPELIB_PATH", self->typelibs);
}
