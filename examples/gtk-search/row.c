/* SPDX-License-Identifier: MIT */

/* A picture, and a name with a note below it. A list makes hundreds of these at
 * once, so it has no template to parse. */

#include "examples/gtk-search/search.h"

struct _SearchRow
{
  GtkBox parent_instance;

  GtkLabel *name;
  GtkLabel *note;
};

G_DEFINE_FINAL_TYPE (SearchRow, search_row, GTK_TYPE_BOX)

static GtkLabel *
add_label (GtkBox *box,
           const char *style)
{
  GtkWidget *label = g_object_new (GTK_TYPE_LABEL, "xalign", 0.0, "valign", GTK_ALIGN_CENTER, NULL);

  gtk_widget_add_css_class (label, style);
  gtk_box_append (box, label);
  return GTK_LABEL (label);
}

static void
search_row_class_init (SearchRowClass *klass)
{
}

static void
search_row_init (SearchRow *self)
{
  GtkBox *labels = g_object_new (GTK_TYPE_BOX, "orientation", GTK_ORIENTATION_VERTICAL, "spacing", 2,
                                 "hexpand", TRUE, "valign", GTK_ALIGN_CENTER, NULL);

  self->name = add_label (labels, "name");
  self->note = add_label (labels, "note");
  gtk_label_set_ellipsize (self->name, PANGO_ELLIPSIZE_END);
  gtk_label_set_ellipsize (self->note, PANGO_ELLIPSIZE_END);
  gtk_box_append (GTK_BOX (self), GTK_WIDGET (labels));
}

SearchRow *
search_row_new (GtkWidget *picture)
{
  SearchRow *self = g_object_new (search_row_get_type (), "spacing", 12, NULL);

  gtk_box_prepend (GTK_BOX (self), picture);
  return self;
}

GtkWidget *
search_row_get_picture (SearchRow *self)
{
  return gtk_widget_get_first_child (GTK_WIDGET (self));
}

void
search_row_set_text (SearchRow *self,
                     const char *name,
                     const char *note)
{
  gtk_label_set_text (self->name, name);
  gtk_label_set_text (self->note, note);
}
