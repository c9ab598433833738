/* SPDX-License-Identifier: MIT */

#pragma once

#include "bridge/http/ferry-http-client.h"
#include "runtime/ferry-types.h"

/* clang-format off */
G_BEGIN_DECLS

#define FERRY_TYPE_PLUGIN (ferry_plugin_get_type ())
#define FERRY_TYPE_HOOK_MODE (ferry_hook_mode_get_type ())

/* Properties, all of which notify: "id", "name", "description", "version", "path",
 * "dependencies", "icon-name", "authors", "copyright", "website", "help-uri", "hidden",
 * "builtin", "loaded" and "error" are read-only; "queue-limit" can be set. */
FERRY_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (FerryPlugin, ferry_plugin, FERRY, PLUGIN, GObject)

typedef struct _FerryCall FerryCall;

/**
 * FerryHookMode:
 * @FERRY_HOOK_MODE_MAIN: on the host's loop; it returns at once, or defers
 * @FERRY_HOOK_MODE_BLOCKING: on a thread of the blocking pool; it may block
 * @FERRY_HOOK_MODE_TASK: as a task on a worker; it may await
 * @FERRY_HOOK_MODE_LOCAL: as a task on the host's loop; it may await and touch widgets
 *
 * Where a hook runs.
 *
 * Since: 0.1
 */
typedef enum
{
  FERRY_HOOK_MODE_MAIN,
  FERRY_HOOK_MODE_BLOCKING,
  FERRY_HOOK_MODE_TASK,
  FERRY_HOOK_MODE_LOCAL,
} FerryHookMode;

/**
 * FerryHookFunc: (skip)
 * @call: the call, which is valid until the hook returns
 * @args: the arguments, of the type that the hook declared
 * @data: the data that was given with the function
 * @error: return location for an error; never `NULL`
 *
 * The body of a hook. It has failed when it sets @error.
 *
 * Returns: (transfer full) (nullable): the answer, which may be floating; `NULL` answers `()`
 * Since: 0.1
 */
typedef GVariant *(*FerryHookFunc) (FerryCall  *call,
                                    GVariant   *args,
                                    gpointer    data,
                                    GError    **error);

/**
 * FerryPartialFunc:
 * @partial: a partial answer
 * @data: (closure): the data that was given with the function
 *
 * Receives one partial answer of [method@Ferry.Plugin.call_streaming_async].
 *
 * Since: 0.1
 */
typedef void (*FerryPartialFunc) (GVariant *partial,
                                  gpointer  data);

/**
 * FerryActivateFunc:
 * @plugin: the plugin that is being loaded
 * @error: return location for an error; never `NULL`
 *
 * Starts a plugin and adds its hooks. It runs on the thread that loads the
 * plugin, with the plugin's scope as the current one.
 *
 * Returns: `TRUE`, or `FALSE` with @error set to refuse the load
 * Since: 0.1
 */
typedef gboolean (*FerryActivateFunc) (FerryPlugin  *plugin,
                                       GError      **error);

/**
 * FERRY_PLUGIN_ABI_VERSION:
 *
 * The version of the interface between a host and its plugins. A host loads
 * only plugins that were built with the same one.
 *
 * Since: 0.1
 */
#define FERRY_PLUGIN_ABI_VERSION 1

/* Private: a part of FERRY_PLUGIN_DEFINE. */
#ifdef __cplusplus
#define _FERRY_ENTRY_POINT extern "C" __attribute__ ((visibility ("default")))
#else
#define _FERRY_ENTRY_POINT __attribute__ ((visibility ("default")))
#endif

/**
 * FERRY_PLUGIN_DEFINE:
 * @activate: the plugin's [callback@Ferry.ActivateFunc]
 *
 * Makes a shared object a plugin. Use it once, at file scope, followed by a semicolon.
 * It works in C++ too.
 *
 * Since: 0.1
 */
#define FERRY_PLUGIN_DEFINE(activate)                                         \
  _FERRY_ENTRY_POINT guint ferry_plugin_entry (FerryActivateFunc *func_out);  \
  guint ferry_plugin_entry (FerryActivateFunc *func_out)                      \
  {                                                                           \
    *func_out = (activate);                                                   \
    return FERRY_PLUGIN_ABI_VERSION;                                          \
  }                                                                           \
  struct FerryPluginNeedsSemicolon

/**
 * FERRY_PLUGIN_DEFINE_TYPES:
 * @register_types: a `void (GTypeModule *)` that registers the plugin's dynamic types
 *
 * Lets a plugin that has GTypes be rebuilt and reloaded. Use it once, beside `FERRY_PLUGIN_DEFINE`.
 * The function is called once for each build, before its activate function.
 *
 * The types of a later build get new names, such as `Thing-2`, and so do its static types.
 *
 * Since: 0.2
 */
#define FERRY_PLUGIN_DEFINE_TYPES(register_types)                             \
  _FERRY_ENTRY_POINT void ferry_plugin_register_types (GTypeModule *module);  \
  void ferry_plugin_register_types (GTypeModule *module)                      \
  {                                                                           \
    (register_types) (module);                                                \
  }                                                                           \
  struct FerryPluginNeedsSemicolon

FERRY_AVAILABLE_IN_ALL
GType               ferry_hook_mode_get_type           (void);

/* What is known without running the plugin */
FERRY_AVAILABLE_IN_ALL
const char         *ferry_plugin_get_id                (FerryPlugin *self);
FERRY_AVAILABLE_IN_ALL
const char         *ferry_plugin_get_name              (FerryPlugin *self);
FERRY_AVAILABLE_IN_ALL
const char         *ferry_plugin_get_description       (FerryPlugin *self);
FERRY_AVAILABLE_IN_ALL
const char         *ferry_plugin_get_version           (FerryPlugin *self);
FERRY_AVAILABLE_IN_ALL
const char         *ferry_plugin_get_path              (FerryPlugin *self);
FERRY_AVAILABLE_IN_ALL
const char *const  *ferry_plugin_get_dependencies      (FerryPlugin *self);
FERRY_AVAILABLE_IN_0_2
const char         *ferry_plugin_get_icon_name         (FerryPlugin *self);
FERRY_AVAILABLE_IN_0_2
const char *const  *ferry_plugin_get_authors           (FerryPlugin *self);
FERRY_AVAILABLE_IN_0_2
const char         *ferry_plugin_get_copyright         (FerryPlugin *self);
FERRY_AVAILABLE_IN_0_2
const char         *ferry_plugin_get_website           (FerryPlugin *self);
FERRY_AVAILABLE_IN_0_2
const char         *ferry_plugin_get_help_uri          (FerryPlugin *self);
FERRY_AVAILABLE_IN_0_2
gboolean            ferry_plugin_get_hidden            (FerryPlugin *self);
FERRY_AVAILABLE_IN_0_2
gboolean            ferry_plugin_get_builtin           (FerryPlugin *self);
FERRY_AVAILABLE_IN_0_2
const char         *ferry_plugin_get_external_data     (FerryPlugin *self,
                                                        const char  *key);
FERRY_AVAILABLE_IN_ALL
gboolean            ferry_plugin_get_loaded            (FerryPlugin *self);
FERRY_AVAILABLE_IN_ALL
const GError       *ferry_plugin_get_error             (FerryPlugin *self);

/* What is installed with it */
FERRY_AVAILABLE_IN_0_2
const char         *ferry_plugin_get_data_dir          (FerryPlugin *self);
FERRY_AVAILABLE_IN_0_2
GSettings          *ferry_plugin_open_settings         (FerryPlugin  *self,
                                                        const char   *schema_id,
                                                        GError      **error);
FERRY_AVAILABLE_IN_0_2
gboolean            ferry_plugin_load_resource         (FerryPlugin  *self,
                                                        const char   *filename,
                                                        GError      **error);

/* For the plugin's own code */
FERRY_AVAILABLE_IN_0_2
void                ferry_plugin_add_extension         (FerryPlugin *self,
                                                        GType        interface_type,
                                                        GType        type);
FERRY_AVAILABLE_IN_ALL
void                ferry_plugin_add_hook              (FerryPlugin    *self,
                                                        const char     *name,
                                                        const char     *args_type,
                                                        FerryHookMode   mode,
                                                        FerryHookFunc   func,
                                                        gpointer        data,
                                                        GDestroyNotify  data_free);
FERRY_AVAILABLE_IN_0_2
void                ferry_plugin_add_typed_hook        (FerryPlugin    *self,
                                                        const char     *name,
                                                        const char     *args_type,
                                                        const char     *answer_type,
                                                        const char     *partial_type,
                                                        FerryHookMode   mode,
                                                        FerryHookFunc   func,
                                                        gpointer        data,
                                                        GDestroyNotify  data_free);
FERRY_AVAILABLE_IN_ALL
void                ferry_plugin_set_concurrency       (FerryPlugin *self,
                                                        guint        concurrency);
FERRY_AVAILABLE_IN_ALL
FerryHandle        *ferry_plugin_get_handle            (FerryPlugin *self);
FERRY_AVAILABLE_IN_0_2
FerryHandle        *ferry_plugin_get_handle_for_object (FerryPlugin *self,
                                                        gpointer     object);
FERRY_AVAILABLE_IN_ALL
FerryPlugin        *ferry_plugin_find_dependency       (FerryPlugin *self,
                                                        const char  *id);
FERRY_AVAILABLE_IN_ALL
FerryFuture        *ferry_plugin_call_host             (FerryPlugin *self,
                                                        const char  *hook,
                                                        GVariant    *args) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_0_2
GVariant           *ferry_plugin_call_host_sync        (FerryPlugin   *self,
                                                        const char    *hook,
                                                        GVariant      *args,
                                                        gint64         timeout_ms,
                                                        GCancellable  *cancellable,
                                                        GError       **error);
FERRY_AVAILABLE_IN_0_2
void                ferry_plugin_call_host_async       (FerryPlugin         *self,
                                                        const char          *hook,
                                                        GVariant            *args,
                                                        gint64               timeout_ms,
                                                        GCancellable        *cancellable,
                                                        GAsyncReadyCallback  callback,
                                                        gpointer             user_data);
FERRY_AVAILABLE_IN_0_2
GVariant           *ferry_plugin_call_host_finish      (FerryPlugin   *self,
                                                        GAsyncResult  *result,
                                                        GError       **error);

/* For its callers */
FERRY_AVAILABLE_IN_0_2
GType              *ferry_plugin_list_extensions       (FerryPlugin *self,
                                                        guint       *n_types);
FERRY_AVAILABLE_IN_ALL
char              **ferry_plugin_list_hooks            (FerryPlugin *self);
FERRY_AVAILABLE_IN_ALL
gboolean            ferry_plugin_query_hook            (FerryPlugin    *self,
                                                        const char     *hook,
                                                        char          **args_type,
                                                        FerryHookMode  *mode);
FERRY_AVAILABLE_IN_0_2
gboolean            ferry_plugin_query_hook_answers    (FerryPlugin    *self,
                                                        const char     *hook,
                                                        char          **answer_type,
                                                        char          **partial_type);
FERRY_AVAILABLE_IN_ALL
guint               ferry_plugin_get_queue_limit       (FerryPlugin *self);
FERRY_AVAILABLE_IN_ALL
void                ferry_plugin_set_queue_limit       (FerryPlugin *self,
                                                        guint        queue_limit);
FERRY_AVAILABLE_IN_0_2
void                ferry_plugin_set_http_client       (FerryPlugin     *self,
                                                        FerryHttpClient *client);

/* Each future yields a GVariant. For a deadline, wrap it in ferry_timeout(). */
FERRY_AVAILABLE_IN_ALL
FerryFuture        *ferry_plugin_call                  (FerryPlugin *self,
                                                        const char  *hook,
                                                        GVariant    *args) G_GNUC_WARN_UNUSED_RESULT;
FERRY_AVAILABLE_IN_ALL
FerryFuture        *ferry_plugin_call_streaming        (FerryPlugin    *self,
                                                        const char     *hook,
                                                        GVariant       *args,
                                                        gsize           capacity,
                                                        FerryReceiver **partials) G_GNUC_WARN_UNUSED_RESULT;

FERRY_AVAILABLE_IN_0_2
GVariant           *ferry_plugin_call_sync             (FerryPlugin   *self,
                                                        const char    *hook,
                                                        GVariant      *args,
                                                        gint64         timeout_ms,
                                                        GCancellable  *cancellable,
                                                        GError       **error);

FERRY_AVAILABLE_IN_ALL
void                ferry_plugin_call_async            (FerryPlugin         *self,
                                                        const char          *hook,
                                                        GVariant            *args,
                                                        gint64               timeout_ms,
                                                        GCancellable        *cancellable,
                                                        GAsyncReadyCallback  callback,
                                                        gpointer             user_data);
FERRY_AVAILABLE_IN_ALL
GVariant           *ferry_plugin_call_finish           (FerryPlugin   *self,
                                                        GAsyncResult  *result,
                                                        GError       **error);
FERRY_AVAILABLE_IN_ALL
void                ferry_plugin_call_streaming_async  (FerryPlugin         *self,
                                                        const char          *hook,
                                                        GVariant            *args,
                                                        gint64               timeout_ms,
                                                        GCancellable        *cancellable,
                                                        FerryPartialFunc     partial_func,
                                                        gpointer             partial_data,
                                                        GDestroyNotify       partial_data_free,
                                                        GAsyncReadyCallback  callback,
                                                        gpointer             user_data);
FERRY_AVAILABLE_IN_ALL
GVariant           *ferry_plugin_call_streaming_finish (FerryPlugin   *self,
                                                        GAsyncResult  *result,
                                                        GError       **error);

G_END_DECLS
