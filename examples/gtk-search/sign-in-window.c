/* SPDX-License-Identifier: MIT */

/* Asks for a name and a password. Closing the window gives up a sign-in that is under way. */

#include "examples/gtk-search/search.h"

G_DECLARE_FINAL_TYPE (SearchSignInWindow, search_sign_in_window, SEARCH, SIGN_IN_WINDOW, GtkWindow)

struct _SearchSignInWindow
{
  GtkWindow parent_instance;

  char *server;

  GtkWidget *form;
  GtkEditable *user;
  GtkEditable *password;
  GtkLabel *problem;
};

G_DEFINE_FINAL_TYPE (SearchSignInWindow, search_sign_in_window, GTK_TYPE_WINDOW)

static void
on_signed_in (gpointer value,
              const GError *error,
              gpointer data)
{
  SearchSignInWindow *self = data;

  if (error == NULL)
    {
      g_application_activate (G_APPLICATION (gtk_window_get_application (GTK_WINDOW (self))));
      return;
    }

  gtk_label_set_text (self->problem, search_account_is_refusal (error) ? "That password is wrong" : error->message);
  gtk_widget_set_sensitive (self->form, TRUE);
  gtk_widget_grab_focus (GTK_WIDGET (self->password));
}

static void
sign_in (SearchSignInWindow *self)
{
  FerryHandle *handle = ferry_handle_for_object (self);
  const char *user = gtk_editable_get_text (self->user);

  gtk_label_set_text (self->problem, *user == '\0' ? "Give a name" : "");
  if (*user == '\0')
    return;

  gtk_window_set_focus (GTK_WINDOW (self), NULL);
  gtk_widget_set_sensitive (self->form, FALSE);
  ferry_deliver (handle, search_account_sign_in (handle, self->server, user, gtk_editable_get_text (self->password)),
                 on_signed_in, self, NULL);
}

static void
search_sign_in_window_finalize (GObject *object)
{
  g_free (SEARCH_SIGN_IN_WINDOW (object)->server);

  G_OBJECT_CLASS (search_sign_in_window_parent_class)->finalize (object);
}

static void
search_sign_in_window_class_init (SearchSignInWindowClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = search_sign_in_window_finalize;

  gtk_widget_class_set_template_from_resource (widget_class, RESOURCE ("sign-in-window.ui"));
  gtk_widget_class_bind_template_child (widget_class, SearchSignInWindow, form);
  gtk_widget_class_bind_template_child (widget_class, SearchSignInWindow, user);
  gtk_widget_class_bind_template_child (widget_class, SearchSignInWindow, password);
  gtk_widget_class_bind_template_child (widget_class, SearchSignInWindow, problem);
  gtk_widget_class_bind_template_callback (widget_class, sign_in);
}

static void
search_sign_in_window_init (SearchSignInWindow *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}

GtkWindow *
sign_in_window_new (const char *server)
{
  SearchSignInWindow *self = g_object_new (search_sign_in_window_get_type (), NULL);

  self->server = g_strdup (server);
  return GTK_WINDOW (self);
}
