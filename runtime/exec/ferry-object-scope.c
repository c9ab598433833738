/* SPDX-License-Identifier: MIT */

/* Scopes whose life is tied to an object's. */

#include "runtime/exec/ferry-executor-struct.h"
#include "runtime/scope/ferry-scope.h"

#define SCOPE_KEY g_quark_from_static_string ("ferry-scope")

/* An object that ferry_object_new_in_scope() is making. Its address is not known yet, so it is
 * recognized as the first of its type for which code in its scope asks. */
typedef struct
{
  GType type;
  FerryScope *scope;
} Construction;

static FerryLock constructions_lock;
static GSList *constructions; /* (element-type Construction) those that have not been claimed */

static void
on_object_disposed (gpointer scope,
                    GObject *object)
{
  ferry_handle_begin_close (ferry_scope_get_handle (scope), FERRY_SCOPE_CANCELLED);
}

/* Takes @scope, and drops it if @object has one. */
static void
give_scope (gpointer object,
            FerryScope *scope)
{
  if (g_object_replace_qdata (object, SCOPE_KEY, NULL, scope, g_object_unref, NULL))
    g_object_weak_ref (object, on_object_disposed, scope);
  else
    g_object_unref (scope);
}

/* In the instance_init of a base class an object has that class's type, which only an abstract one gives away. */
static FerryScope *
claim_construction (GType type)
{
  FerryHandle *running = ferry_get_running_scope ();
  gboolean is_abstract = G_TYPE_IS_ABSTRACT (type);
  FerryScope *scope = NULL;

  ferry_lock (&constructions_lock);
  for (GSList *link = constructions; link != NULL; link = link->next)
    {
      Construction *construction = link->data;

      if ((is_abstract ? g_type_is_a (construction->type, type) : construction->type == type) &&
          ferry_handle_contains (ferry_scope_get_handle (construction->scope), running))
        {
          scope = g_object_ref (construction->scope);
          constructions = g_slist_delete_link (constructions, link);
          break;
        }
    }
  ferry_unlock (&constructions_lock);

  return scope;
}

FerryHandle *
ferry_object_find_scope (gpointer object)
{
  FerryScope *scope = g_object_get_qdata (object, SCOPE_KEY);

  if (scope == NULL && ferry_get_running_scope () != NULL && !ferry_process_is_forked () &&
      (scope = claim_construction (G_OBJECT_TYPE (object))) != NULL)
    {
      give_scope (object, scope);
      scope = g_object_get_qdata (object, SCOPE_KEY);
    }

  return scope != NULL ? ferry_scope_get_handle (scope) : NULL;
}

GObject *
ferry_object_new_in_scope (FerryScope *scope,
                           GType type,
                           guint n_properties,
                           const char **names,
                           const GValue *values)
{
  Construction construction = { type, scope };
  FerryFrame frame;
  GObject *object;

  ferry_handle_set_name (ferry_scope_get_handle (scope), g_type_name (type));

  ferry_lock (&constructions_lock);
  constructions = g_slist_prepend (constructions, &construction);
  ferry_unlock (&constructions_lock);

  ferry_frame_enter (&frame, ferry_scope_get_handle (scope));
  object = g_object_new_with_properties (type, n_properties, names, values);
  ferry_frame_leave (&frame);

  ferry_lock (&constructions_lock);
  constructions = g_slist_remove (constructions, &construction);
  ferry_unlock (&constructions_lock);

  if (object == NULL)
    return NULL;

  give_scope (object, g_object_ref (scope));

  /* A widget that has taken a parent as it was made has given that its first reference. */
  return G_IS_INITIALLY_UNOWNED (object) ? g_object_ref_sink (object) : g_object_take_ref (object);
}

/**
 * ferry_handle_for_object:
 * @object: (type GObject.Object): a window, or any other object
 *
 * Gets the handle of a scope that closes, with no grace, when @object is
 * disposed. The scope is made by the first call, on any thread, in the default
 * runtime. Its home is the caller's; once that `GMainContext` or pollable scope
 * has been freed, it is the next caller's.
 *
 * Work in the scope must not hold a strong reference to @object, or that is
 * never disposed; where it has to, use [method@Ferry.Scope.close_on_signal].
 *
 * The scope outlives any plugin, so a plugin uses its own handle for @object. An extension
 * is the exception: its scope is inside its plugin's, and closes when it leaves its set.
 *
 * Returns: (transfer none): the handle, which @object keeps
 * Since: 0.1
 */
FerryHandle *
ferry_handle_for_object (gpointer object)
{
  FerryHandle *handle;

  g_return_val_if_fail (G_IS_OBJECT (object), NULL);

  while ((handle = ferry_object_find_scope (object)) == NULL)
    {
      FerryScope *scope = ferry_scope_new (ferry_executor_get_default_handle ());

      ferry_handle_set_name (ferry_scope_get_handle (scope), G_OBJECT_TYPE_NAME (object));
      ferry_handle_follow_callers (ferry_scope_get_handle (scope));
      give_scope (object, scope);
    }

  return handle;
}

/* The signal's handler and its emission hook each hold a reference. Disposing of an object
 * destroys its handlers, so the end of the handler is the end of the tie, whatever caused it. */
typedef struct
{
  FerryScope *scope; /* (owned) until the handler has gone */
  gpointer object;   /* (unowned) */
  guint signal_id;
  gulong hook_id;            /* or 0 */
  _Atomic gulong handler_id; /* 0 once an emission has claimed it */
} Tie;

static void
on_emission (Tie *self)
{
  gulong handler_id = atomic_exchange (&self->handler_id, 0);

  if (handler_id == 0)
    return;

  ferry_handle_begin_close (ferry_scope_get_handle (self->scope), FERRY_SCOPE_CANCELLED);

  /* A destroy notify of the scope's work may have disposed of the object. */
  if (g_signal_handler_is_connected (self->object, handler_id))
    g_signal_handler_disconnect (self->object, handler_id);
}

static void
marshal_emission (GClosure *closure,
                  GValue *return_value,
                  guint n_values,
                  const GValue *values,
                  gpointer hint,
                  gpointer marshal_data)
{
  on_emission (closure->data);
}

static gboolean
hook_emission (GSignalInvocationHint *hint,
               guint n_values,
               const GValue *values,
               gpointer data)
{
  Tie *self = data;

  if (g_value_peek_pointer (&values[0]) == self->object)
    on_emission (self);

  return TRUE;
}

static void
untie (gpointer data,
       GClosure *closure)
{
  Tie *self = data;

  atomic_store (&self->handler_id, 0);
  if (self->hook_id != 0)
    g_signal_remove_emission_hook (self->signal_id, self->hook_id);

  ferry_handle_begin_close (ferry_scope_get_handle (self->scope), FERRY_SCOPE_CANCELLED);
  g_object_unref (self->scope);
  g_atomic_rc_box_release (self);
}

/**
 * ferry_scope_close_on_signal:
 * @self: a scope
 * @object: (type GObject.Object): a window, or any other object
 * @detailed_signal: one of its signals, such as `unrealize`
 *
 * Closes the scope, with no grace, when @object emits the signal or is disposed.
 * Until then @object keeps the scope, and the scope never references @object.
 *
 * Use it where work cannot help holding a reference to its owner, as in a language
 * with closures, so that [func@Ferry.Handle.for_object] would never close.
 *
 * The signal's return value is left as it is. Any emission counts, even of a request
 * that a handler then refuses.
 *
 * Call it on a thread that may connect to @object.
 *
 * Since: 0.2
 */
void
ferry_scope_close_on_signal (FerryScope *self,
                             gpointer object,
                             const char *detailed_signal)
{
  GSignalQuery signal;
  GClosure *closure;
  guint signal_id;
  GQuark detail;
  Tie *tie;

  g_return_if_fail (FERRY_IS_SCOPE (self));
  g_return_if_fail (G_IS_OBJECT (object));
  g_return_if_fail (detailed_signal != NULL);

  if (!g_signal_parse_name (detailed_signal, G_OBJECT_TYPE (object), &signal_id, &detail, TRUE))
    {
      g_critical ("%s: %s has no signal “%s”", G_STRFUNC, G_OBJECT_TYPE_NAME (object), detailed_signal);
      return;
    }

  tie = g_atomic_rc_box_new0 (Tie);
  tie->scope = g_object_ref (self);
  tie->object = object;
  tie->signal_id = signal_id;

  closure = g_closure_new_simple (sizeof (GClosure), tie);
  g_closure_set_marshal (closure, marshal_emission);
  g_closure_add_finalize_notifier (closure, tie, untie);
  tie->handler_id = g_signal_connect_closure_by_id (object, signal_id, detail, closure, FALSE);

  /* A signal's accumulator counts every handler's answer, even one that is not given. It does not count hooks. */
  g_signal_query (signal_id, &signal);
  if (signal.return_type != G_TYPE_NONE && !(signal.signal_flags & G_SIGNAL_NO_HOOKS))
    {
      g_signal_handler_block (object, tie->handler_id);
      tie->hook_id = g_signal_add_emission_hook (signal_id, detail, hook_emission, g_atomic_rc_box_acquire (tie), g_atomic_rc_box_release);
    }
}
