/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/plugins/rig.h"

/* An interface of the host's, with the properties "window" (a GListModel), "rows" (1 to 9) and the read-only "height". */
G_DECLARE_INTERFACE (TestPanel, test_panel, TEST, PANEL, GObject)

struct _TestPanelInterface
{
  GTypeInterface parent_iface;
};

/* It derives from an abstract class. Each step of its construction asks for its scope. */
G_DECLARE_FINAL_TYPE (TestClock, test_clock, TEST, CLOCK, GObject)

struct _TestClock
{
  GObject parent_instance;
  FerryHandle *scopes[3];
  gpointer window;
  guint rows;
  FerryPlugin *plugin;
};

/* If it is set, each clock calls it as its construction ends. */
extern void (*on_clock_constructed) (TestClock *clock);

gboolean add_clock (FerryPlugin *plugin, GError **error);

/* A set of panels that writes "+ID" and "-ID" in the journal. */
FerryExtensionSet *new_panels (Rig *rig, gpointer window);

/* Borrowed. */
TestClock *get_clock (FerryExtensionSet *set, guint position);

#define assert_length(set, length) assert_int_equal (g_list_model_get_n_items (G_LIST_MODEL (set)), length)
