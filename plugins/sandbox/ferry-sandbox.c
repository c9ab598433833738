/* SPDX-License-Identifier: MIT */

/* The app plans a sandbox, and touches none of its folders. The runner makes them, and then locks itself in. */

#include "plugins/sandbox/ferry-sandbox-private.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

/* What the runner needs in order to start. It drops them before it loads the plugin. */
static const char *const start_variables[] = {
  "LD_LIBRARY_PATH",
  "LOCPATH",
#ifdef FERRY_SANITIZED
  "LD_PRELOAD",
  "ASAN_OPTIONS",
  "TSAN_OPTIONS",
  "UBSAN_OPTIONS",
  "G_SLICE",
#endif
};

/* One component of a path, whatever @name is. */
static char *
escape_name (const char *name)
{
  g_autofree char *escaped = g_uri_escape_string (name, NULL, TRUE);

  return escaped[0] == '.' || escaped[0] == '\0' ? g_strconcat ("%", escaped, NULL) : g_steal_pointer (&escaped);
}

static char *
get_own_folder (const char *base,
                FerryPlugin *plugin)
{
  g_autofree char *app = escape_name (g_get_prgname () != NULL ? g_get_prgname () : program_invocation_short_name);
  g_autofree char *id = escape_name (ferry_plugin_get_id (plugin));
  g_autofree char *path = g_build_filename (base, "ferry", "sandbox", app, id, NULL);

  return g_canonicalize_filename (path, NULL);
}

static char **
new_environment (const char *data,
                 const char *cache)
{
  g_autofree char *languages = g_strjoinv (":", (char **) g_get_language_names ());
  g_autofree char *config = g_build_filename (data, "config", NULL);
  g_autofree char *tmp = g_build_filename (cache, "tmp", NULL);
  const char *const own[][2] = {
    { "HOME", g_get_home_dir () },
    { "XDG_DATA_HOME", data },
    { "XDG_CONFIG_HOME", config },
    { "XDG_CACHE_HOME", cache },
    { "TMPDIR", tmp },
    { "LANGUAGE", languages },
    { "GIO_USE_VFS", "local" },
#ifdef FERRY_SANITIZED
    /* The search for leaks needs ptrace(). */
    { "LSAN_OPTIONS", "detect_leaks=0" },
#endif
  };
  char **environment = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (own); i++)
    environment = g_environ_setenv (environment, own[i][0], own[i][1], TRUE);
  for (gsize i = 0; i < G_N_ELEMENTS (start_variables); i++)
    if (g_getenv (start_variables[i]) != NULL)
      environment = g_environ_setenv (environment, start_variables[i], g_getenv (start_variables[i]), TRUE);

  return environment;
}

static gboolean
contains (const char *folder,
          const char *path)
{
  g_autofree char *real_folder = realpath (folder, NULL);
  g_autofree char *real_path = path != NULL ? realpath (path, NULL) : NULL;
  gsize length = real_folder != NULL ? strlen (real_folder) : 0;

  return length == 1 || (length > 0 && real_path != NULL && g_str_has_prefix (real_path, real_folder) && strchr ("/", real_path[length]) != NULL);
}

/* A plugin that is tried where it was downloaded must not get what lies around it. */
static gboolean
is_users_folder (const char *folder)
{
  g_autofree char *downloads = g_build_filename (g_get_home_dir (), "Downloads", NULL);
  const char *const others[] = { g_get_home_dir (), downloads, g_get_tmp_dir (), "/tmp", g_get_user_data_dir (),
                                 g_get_user_config_dir (), g_get_user_cache_dir (), g_getenv ("XDG_RUNTIME_DIR") };
  gboolean is_users = FALSE;

  for (GUserDirectory directory = 0; directory < G_USER_N_DIRECTORIES; directory++)
    is_users |= contains (folder, g_get_user_special_dir (directory));
  for (gsize i = 0; i < G_N_ELEMENTS (others); i++)
    is_users |= contains (folder, others[i]);

  return is_users;
}

/* The plugin or its author could put a link in the way, so the runner follows none. */
static void
add_exactly (GStrvBuilder *readable,
             const char *path)
{
  g_autofree char *marked = g_strconcat (FERRY_WITHOUT_LINKS, path, NULL);

  if (path != NULL)
    g_strv_builder_add (readable, marked);
}

/* It may be a link, but only to a file of its own kind. */
static void
add_file (GStrvBuilder *readable,
          const char *path)
{
  g_autofree char *real = realpath (path, NULL);
  const char *suffix = strrchr (path, '.');

  if (real != NULL && suffix != NULL && strstr (strrchr (real, '/'), suffix) != NULL && g_file_test (real, G_FILE_TEST_IS_REGULAR))
    add_exactly (readable, real);
}

static void
add_installed_files (GStrvBuilder *readable,
                     FerryPlugin *plugin)
{
  const char *path = ferry_plugin_get_path (plugin);
  const char *data_root = ferry_plugin_get_data_root (plugin);
  g_autofree char *folder = g_path_get_dirname (path);
  g_autofree char *real_folder = is_users_folder (folder) ? NULL : realpath (folder, NULL);
  g_autofree char *real_root = data_root != NULL && ferry_plugin_get_id (plugin)[0] != '.' ? realpath (data_root, NULL) : NULL;
  g_autofree char *data_dir = real_root != NULL ? g_build_filename (real_root, ferry_plugin_get_id (plugin), NULL) : NULL;
  g_autofree char *module = ferry_manifest_find_module (ferry_plugin_get_manifest (plugin), path);

  add_file (readable, path);
  add_file (readable, module);
  add_exactly (readable, real_folder);
  add_exactly (readable, data_dir);
}

/* Ferry's catalogs and the app's locale may lie outside the system's folders. Only those of the user's languages are added. */
static void
add_language_files (GStrvBuilder *readable)
{
  g_autofree char *catalogs = ferry_dup_catalog_folder ();
  g_auto (GStrv) locales = g_strsplit (secure_getenv ("LOCPATH") != NULL ? secure_getenv ("LOCPATH") : "", ":", -1);

  for (const char *const *language = g_get_language_names (); catalogs != NULL && *language != NULL; language++)
    {
      g_autofree char *catalog = g_build_filename (catalogs, *language, "LC_MESSAGES", FERRY_API_NAME ".mo", NULL);

      if (!g_ascii_isalpha (**language) || strchr (*language, '/') != NULL)
        continue;

      add_file (readable, catalog);
      for (char **folder = locales; *folder != NULL; folder++)
        {
          g_autofree char *locale = g_build_filename (*folder, *language, NULL);
          g_autofree char *real = g_path_is_absolute (*folder) ? realpath (locale, NULL) : NULL;

          add_exactly (readable, real);
        }
    }
}

GVariant *
ferry_sandbox_plan (FerryPlugin *plugin,
                    const FerryGrant *grant,
                    char **own_files,
                    char ***environment)
{
  const char *max_abi = secure_getenv ("FERRY_LANDLOCK_ABI");
  g_autofree char *data = get_own_folder (g_get_user_data_dir (), plugin);
  g_autofree char *cache = get_own_folder (g_get_user_cache_dir (), plugin);
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  g_autoptr (GString) special_folders = g_string_new (NULL);
  g_auto (GStrv) readable = NULL;

  add_installed_files (builder, plugin);
  add_language_files (builder);
  if (own_files != NULL)
    g_strv_builder_addv (builder, (const char **) own_files);
  for (char **permission = grant->granted; *permission != NULL; permission++)
    {
      g_autofree char *special = NULL;
      g_autofree char *path = g_str_has_prefix (*permission, "Read=") ? ferry_permission_get_path (*permission, &special) : NULL;

      add_exactly (builder, path);
      g_string_append (special_folders, special != NULL ? special : "");
    }

  readable = g_strv_builder_end (builder);
  *environment = new_environment (data, cache);

  return g_variant_new ("(^aay^aay^ayu)", readable, (const char *[]){ data, cache, NULL }, special_folders->str,
                        max_abi != NULL ? (guint32) g_ascii_strtoull (max_abi, NULL, 10) : G_MAXUINT32);
}

static gboolean
make_folder (const char *path,
             GError **error)
{
  g_autofree char *name = g_filename_display_name (path);

  if (g_mkdir_with_parents (path, 0700) == 0)
    return TRUE;

  g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_ISOLATION, _ ("Its folder “%s” cannot be made: %s"), name, g_strerror (errno));

  return FALSE;
}

static int
remove_member (const char *path,
               const struct stat *info,
               int kind,
               struct FTW *position)
{
  if (position->level > 0)
    (void) remove (path);

  return 0;
}

/* Each process holds a shared lock on the folder until it ends, so one that is alone can remove what crashes have left. */
static gboolean
take_tmp_folder (GError **error)
{
  int fd = make_folder (g_get_tmp_dir (), error) ? open (g_get_tmp_dir (), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

  if (fd >= 0 && flock (fd, LOCK_EX | LOCK_NB) == 0)
    nftw (g_get_tmp_dir (), remove_member, 8, FTW_DEPTH | FTW_PHYS);
  if (fd >= 0)
    flock (fd, LOCK_SH);

  return *error == NULL;
}

/* So that g_get_user_special_dir() finds those that are granted. */
static gboolean
list_special_folders (const char *lines,
                      GError **error)
{
  g_autofree char *path = g_build_filename (g_get_user_config_dir (), "user-dirs.dirs", NULL);

  return *lines == '\0' ||
         (make_folder (g_get_user_config_dir (), error) && g_file_set_contents_full (path, lines, -1, G_FILE_SET_CONTENTS_NONE, 0600, error));
}

static gboolean
restrict_files (GVariant *plan,
                gboolean may_execute,
                GError **error)
{
  g_autofree const char **readable = NULL;
  g_autofree const char **writable = NULL;
  guint32 max_abi;

  g_variant_get (plan, "(^a&ay^a&ay@ayu)", &readable, &writable, NULL, &max_abi);
  umask (077);

  /* Nothing inside the plugin's folders is touched before the lock, since it may be a link to anything. */
  return make_folder (writable[0], error) && make_folder (writable[1], error) && ferry_restrict_files (readable, writable, max_abi, may_execute, error);
}

gboolean
ferry_sandbox_enter_before_exec (GVariant *plan,
                                 GError **error)
{
  return restrict_files (plan, TRUE, error);
}

gboolean
ferry_sandbox_enter (GVariant *plan,
                     GError **error)
{
  g_autofree const char **writable = NULL;
  const char *special_folders;

  g_variant_get (plan, "(@aay^a&ay^&ayu)", NULL, &writable, &special_folders, NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (start_variables); i++)
    g_unsetenv (start_variables[i]);

  if (!restrict_files (plan, FALSE, error) || !ferry_restrict_system_calls (error))
    return FALSE;

  if (chdir (writable[0]) != 0)
    g_set_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NO_ISOLATION, _ ("Its data folder cannot be entered: %s"), g_strerror (errno));

  return *error == NULL && take_tmp_folder (error) && list_special_folders (special_folders, error);
}
