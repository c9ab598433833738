/* SPDX-License-Identifier: MIT */

/* The app's parts, a file for each. app.c puts them together. */

#pragma once

#include <ferry.h>
#include <gtk/gtk.h>

#define APP_ID "org.example.FerrySearch"
#define RESOURCE(name) "/org/example/FerrySearch/" name

/* app.c */

G_DECLARE_FINAL_TYPE (SearchApp, search_app, SEARCH, APP, GtkApplication)

SearchApp *search_app_new (const char *server, const char *add_on_dir);
GSettings *search_app_get_settings (SearchApp *self);
FerryPluginHost *search_app_get_host (SearchApp *self);

/* account.c and account-store.c */

G_DECLARE_FINAL_TYPE (SearchAccount, search_account, SEARCH, ACCOUNT, GObject)

/* Once this future has succeeded, search_account_open() finds the account. */
FerryFuture *search_account_sign_in (FerryHandle *handle, const char *server, const char *user, const char *password);

/* Returns NULL if nobody is signed in at @server. */
SearchAccount *search_account_open (const char *server);

const char *search_account_get_server (SearchAccount *self);
const char *search_account_get_user (SearchAccount *self);
FerryHttpClient *search_account_get_client (SearchAccount *self);
FerryHttpClient *search_account_get_picture_client (SearchAccount *self);
FerryHttpRequest *search_account_new_request (SearchAccount *self, const char *path);

/* Whether @error means that the server wants a password. It may be NULL. */
gboolean search_account_is_refusal (const GError *error);

gboolean account_store_save (const char *server, const char *user, const char *refresh_token, GError **error);
gboolean account_store_load (const char *server, char **user, char **refresh_token);
void account_store_clear (void);

/* host.c */

FerryPluginHost *host_new (GSettings *settings, const char *add_on_dir);

/* Sets and stores what @plugin may do. NULL takes it all back. */
void host_grant (GSettings *settings, FerryPlugin *plugin, const char *const *permissions);

/* The windows */

GtkWindow *sign_in_window_new (const char *server);
GtkWindow *search_window_new (SearchApp *app, SearchAccount *account);
SearchAccount *search_window_get_account (GtkWindow *window);

/* The future yields the permissions that the user has allowed, as a GStrv, or fails. */
FerryFuture *grant_dialog_ask (FerryHandle *handle, GtkWindow *parent, FerryPlugin *plugin);

/* The main window's parts. Each starts its work in the window's scope, which @handle is. That
 * work may use the account and the host with no reference, since it ends before they do. */

G_DECLARE_FINAL_TYPE (SearchHarboursPage, search_harbours_page, SEARCH, HARBOURS_PAGE, GtkBox)
G_DECLARE_FINAL_TYPE (SearchPage, search_page, SEARCH, PAGE, GtkBox)
G_DECLARE_FINAL_TYPE (SearchLiveCard, search_live_card, SEARCH, LIVE_CARD, GtkBox)
G_DECLARE_FINAL_TYPE (SearchChartCard, search_chart_card, SEARCH, CHART_CARD, GtkBox)

void search_harbours_page_start (SearchHarboursPage *self, FerryHandle *handle, SearchAccount *account);
void search_harbours_page_catch_up (SearchHarboursPage *self);
void search_page_start (SearchPage *self, FerryHandle *handle, SearchAccount *account, FerryPluginHost *host);
void search_page_set_query (SearchPage *self, const char *query);
void search_live_card_start (SearchLiveCard *self, FerryHandle *handle, SearchAccount *account);
void search_chart_card_start (SearchChartCard *self, FerryHandle *handle, SearchAccount *account);

/* A GtkListBoxCreateWidgetFunc for the plugin host. */
GtkWidget *plugin_row_new (gpointer plugin, gpointer app);

/* Rows and their pictures */

G_DECLARE_FINAL_TYPE (SearchRow, search_row, SEARCH, ROW, GtkBox)
G_DECLARE_FINAL_TYPE (SearchThumbnail, search_thumbnail, SEARCH, THUMBNAIL, GtkWidget)

SearchRow *search_row_new (GtkWidget *picture);
GtkWidget *search_row_get_picture (SearchRow *self);
void search_row_set_text (SearchRow *self, const char *name, const char *note);

GtkWidget *search_thumbnail_new (SearchAccount *account);

/* Shows the picture at @path on the server, and then fetches @next_path into the cache. Either may be NULL. */
void search_thumbnail_set_path (SearchThumbnail *self, const char *path, const char *next_path);
