/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* An http or https URL that has been checked. */
typedef struct
{
  char *text;
  char *escaped; /* as it is sent */
  char *origin;  /* scheme://host:port, which is all that a message may show */
  gboolean is_secure;
  gboolean is_loopback;
  gboolean may_have_user;
} FerryHttpUrl;

/* Whether @target is another server on @self's host, other than the usual step from http to https. */
gboolean ferry_http_url_is_neighbour (const FerryHttpUrl *self, const FerryHttpUrl *target);
void ferry_http_url_clear (FerryHttpUrl *self);

/* Appends name=value as application/x-www-form-urlencoded, after a "&" unless @text is empty. */
void ferry_http_append_pair (GString *text, const char *name, const char *value);
