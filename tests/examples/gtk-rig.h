/* SPDX-License-Identifier: MIT */

/* Runs the GTK example in this process, and works its widgets. Each test has an empty home, fresh
 * settings, and a port that stays its own while the server is down. */

#pragma once

#include "examples/gtk-search/search.h"
#include "tests/examples/stage.h"

extern SearchApp *app;

/* Call it first in main(), before GLib has read the user's folders. */
void rig_init (void);

int rig_setup (void **state);
int rig_teardown (void **state);

#define APP_TEST(func) cmocka_unit_test_setup_teardown (func, rig_setup, rig_teardown)

/* Stops the server if it runs, and starts one on the same port with this --assume option. */
void server_start (const char *path_and_query);
void server_stop (void);

/* A test begins as the user "ada", who has a refresh token and no access token. */
void store_account (const char *refresh_token);

void app_start (void);
void app_stop (void);
GtkWindow *app_get_window (void);
FerryPlugin *app_get_plugin (const char *id);

/* Waits for frames that really are drawn. If none comes, the watchdog fails the test. */
void assert_paints (guint n_frames);

#define ITERATE_UNTIL(condition) \
  while (!(condition))           \
  g_main_context_iteration (NULL, TRUE)

/* The app has to paint in each state that a test waits for. */
#define WAIT_UNTIL(condition)    \
  do                             \
    {                            \
      ITERATE_UNTIL (condition); \
      assert_paints (1);         \
    }                            \
  while (FALSE)

/* As child_expect_count() for the server, and then paints. */
void server_expect (const char *part, guint count);

/* Finds a widget below @parent by its id or its name. */
gpointer find_in (gpointer parent, const char *id);
gpointer find (const char *id);

/* Lists the widgets of a type that are mapped. */
GPtrArray *list_shown (gpointer parent, GType wanted);

/* Whether the mapped labels of a style class, or all with NULL, have these texts. A semicolon follows
 * each, and here and in label_is() an asterisk stands for any text. */
gboolean labels_are (gpointer parent, const char *style, const char *expected);
gboolean label_is (const char *id, const char *expected);
guint count_pictures (gpointer parent);

void click (gpointer button);
void type (const char *text);
void show_page (const char *name);
void flip_switch (const char *plugin_id);
