/* SPDX-License-Identifier: MIT */

/* Asks the user whether a plugin may do what its manifest lists. A promise carries the answer.
 * Closing the dialog in any other way than by Allow rejects it as cancelled. */

#include "examples/gtk-search/search.h"

G_DECLARE_FINAL_TYPE (SearchGrantDialog, search_grant_dialog, SEARCH, GRANT_DIALOG, GtkWindow)

struct _SearchGrantDialog
{
  GtkWindow parent_instance;

  FerryPromise *promise; /* until it is settled */
  GStrv permissions;     /* those that are shown, and so the only ones that may be granted */

  GtkImage *icon;
  GtkLabel *question;
  GtkBox *wishes;
};

G_DEFINE_FINAL_TYPE (SearchGrantDialog, search_grant_dialog, GTK_TYPE_WINDOW)

static void
allow (SearchGrantDialog *self)
{
  ferry_promise_resolve (g_steal_pointer (&self->promise), g_steal_pointer (&self->permissions));
  gtk_window_destroy (GTK_WINDOW (self));
}

static void
search_grant_dialog_unrealize (GtkWidget *widget)
{
  SearchGrantDialog *self = SEARCH_GRANT_DIALOG (widget);

  if (self->promise != NULL)
    ferry_promise_reject (g_steal_pointer (&self->promise), g_error_new_literal (G_IO_ERROR, G_IO_ERROR_CANCELLED, "Not allowed"));
  g_clear_pointer (&self->permissions, g_strfreev);

  GTK_WIDGET_CLASS (search_grant_dialog_parent_class)->unrealize (widget);
}

static void
search_grant_dialog_class_init (SearchGrantDialogClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (klass);

  widget_class->unrealize = search_grant_dialog_unrealize;

  gtk_widget_class_set_template_from_resource (widget_class, RESOURCE ("grant-dialog.ui"));
  gtk_widget_class_bind_template_child (widget_class, SearchGrantDialog, icon);
  gtk_widget_class_bind_template_child (widget_class, SearchGrantDialog, question);
  gtk_widget_class_bind_template_child (widget_class, SearchGrantDialog, wishes);
  gtk_widget_class_bind_template_callback (widget_class, allow);
  gtk_widget_class_add_binding_action (widget_class, GDK_KEY_Escape, 0, "window.close", NULL);
}

static void
search_grant_dialog_init (SearchGrantDialog *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}

static void
describe (SearchGrantDialog *self,
          FerryPlugin *plugin)
{
  g_autofree char *question = g_strdup_printf ("Switch on “%s”?", ferry_plugin_get_name (plugin));

  gtk_image_set_from_icon_name (self->icon, ferry_plugin_get_icon_name (plugin));
  gtk_label_set_text (self->question, question);

  for (char **permission = self->permissions; *permission != NULL; permission++)
    {
      g_autofree char *words = ferry_permission_describe (*permission);

      gtk_box_append (self->wishes, g_object_new (GTK_TYPE_LABEL, "label", words, "wrap", TRUE, "max-width-chars", 48, NULL));
    }
}

FerryFuture *
grant_dialog_ask (FerryHandle *handle,
                  GtkWindow *parent,
                  FerryPlugin *plugin)
{
  FerryFuture *answer;
  FerryPromise *promise = ferry_promise_new (handle, (GDestroyNotify) g_strfreev, &answer);
  GError *error = NULL;
  GStrv permissions = ferry_plugin_list_permissions (plugin, &error);
  SearchGrantDialog *self;

  if (permissions == NULL)
    ferry_promise_reject (promise, error);
  else if (*permissions == NULL)
    ferry_promise_resolve (promise, permissions);
  else
    {
      self = g_object_new (search_grant_dialog_get_type (), "transient-for", parent, NULL);
      self->promise = promise;
      self->permissions = permissions;
      describe (self, plugin);
      gtk_window_present (GTK_WINDOW (self));
    }

  return answer;
}
