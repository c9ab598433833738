/* SPDX-License-Identifier: MIT */

/* The main window. It has the scope in which its pages and cards work, so closing it cancels all
 * of that, and none of their callbacks runs again. */

#include "examples/gtk-search/extension.h"
#include "examples/gtk-search/search.h"

G_DECLARE_FINAL_TYPE (SearchWindow, search_window, SEARCH, WINDOW, GtkApplicationWindow)

struct _SearchWindow
{
  GtkApplicationWindow parent_instance;

  SearchAccount *account;
  FerryScope *scope;
  FerryExtensionSet *extensions;

  GtkEditable *entry;
  GtkStack *pages;
  SearchHarboursPage *harbours_page;
  SearchPage *search_page;
  GtkListBox *plugins;
  SearchLiveCard *live_card;
  SearchChartCard *chart_card;
  GtkListBox *plugin_cards;
  GtkLabel *user;
};

G_DEFINE_FINAL_TYPE (SearchWindow, search_window, GTK_TYPE_APPLICATION_WINDOW)

static void
on_typed (SearchWindow *self)
{
  search_page_set_query (self->search_page, gtk_editable_get_text (self->entry));
  gtk_stack_set_visible_child (self->pages, GTK_WIDGET (self->search_page));
}

static GtkWidget *
create_plugin_card (gpointer extension,
                    gpointer data)
{
  SearchWindow *self = data;
  GtkWidget *card = SEARCH_EXTENSION_GET_IFACE (extension)->create_card (extension, search_account_get_server (self->account));

  gtk_widget_add_css_class (card, "card");
  return g_object_new (GTK_TYPE_LIST_BOX_ROW, "child", card, "activatable", FALSE, "focusable", FALSE, NULL);
}

/* The set is a GListModel, so a card comes and goes with its plugin. */
static void
add_extensions (SearchWindow *self,
                FerryPluginHost *host)
{
  self->extensions = ferry_extension_set_new (host, SEARCH_TYPE_EXTENSION, NULL);
  gtk_list_box_bind_model (self->plugin_cards, G_LIST_MODEL (self->extensions), create_plugin_card, self, NULL);
  g_signal_connect_swapped (self, "unrealize", G_CALLBACK (g_object_run_dispose), self->extensions);
}

static void
search_window_finalize (GObject *object)
{
  SearchWindow *self = SEARCH_WINDOW (object);

  g_clear_object (&self->extensions);
  g_clear_object (&self->scope);
  g_clear_object (&self->account);

  G_OBJECT_CLASS (search_window_parent_class)->finalize (object);
}

static void
search_window_class_init (SearchWindowClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = search_window_finalize;

  g_type_ensure (search_harbours_page_get_type ());
  g_type_ensure (search_page_get_type ());
  g_type_ensure (search_live_card_get_type ());
  g_type_ensure (search_chart_card_get_type ());

  gtk_widget_class_set_template_from_resource (widget_class, RESOURCE ("window.ui"));
  gtk_widget_class_bind_template_child (widget_class, SearchWindow, entry);
  gtk_widget_class_bind_template_child (widget_class, SearchWindow, pages);
  gtk_widget_class_bind_template_child (widget_class, SearchWindow, harbours_page);
  gtk_widget_class_bind_template_child (widget_class, SearchWindow, search_page);
  gtk_widget_class_bind_template_child (widget_class, SearchWindow, plugins);
  gtk_widget_class_bind_template_child (widget_class, SearchWindow, live_card);
  gtk_widget_class_bind_template_child (widget_class, SearchWindow, chart_card);
  gtk_widget_class_bind_template_child (widget_class, SearchWindow, plugin_cards);
  gtk_widget_class_bind_template_child (widget_class, SearchWindow, user);
  gtk_widget_class_bind_template_callback (widget_class, on_typed);
  gtk_widget_class_bind_template_callback (widget_class, search_harbours_page_catch_up);
}

static void
search_window_init (SearchWindow *self)
{
  g_autoptr (GPropertyAction) page = NULL;

  gtk_widget_init_template (GTK_WIDGET (self));
  page = g_property_action_new ("page", self->pages, "visible-child-name");
  g_action_map_add_action (G_ACTION_MAP (self), G_ACTION (page));

  /* A window that is closed is unrealized, even if a reference keeps it from being disposed. */
  self->scope = ferry_scope_new (ferry_handle_for_object (self));
  ferry_scope_close_on_signal (self->scope, self, "unrealize");
}

GtkWindow *
search_window_new (SearchApp *app,
                   SearchAccount *account)
{
  SearchWindow *self = g_object_new (search_window_get_type (), NULL);
  FerryHandle *handle = ferry_scope_get_handle (self->scope);
  FerryPluginHost *host = search_app_get_host (app);

  self->account = g_object_ref (account);
  gtk_label_set_text (self->user, search_account_get_user (account));
  gtk_list_box_bind_model (self->plugins, G_LIST_MODEL (host), plugin_row_new, app, NULL);
  add_extensions (self, host);

  search_harbours_page_start (self->harbours_page, handle, account);
  search_page_start (self->search_page, handle, account, host);
  search_live_card_start (self->live_card, handle, account);
  search_chart_card_start (self->chart_card, handle, account);

  gtk_widget_grab_focus (GTK_WIDGET (self->entry));
  return GTK_WINDOW (self);
}

SearchAccount *
search_window_get_account (GtkWindow *window)
{
  return SEARCH_WINDOW (window)->account;
}
