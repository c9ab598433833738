/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* Header fields in order. A zeroed one is empty. Names are compared without regard to case. */
typedef struct
{
  GString *text; /* (nullable) each name and each value, followed by a NUL */
} FerryHttpHeaders;

/* Set @offset to 0 to start. */
typedef struct
{
  const char *name;
  const char *value;
  gsize offset;
} FerryHttpField;

gboolean ferry_http_is_token (const char *text, gsize length);

/* Fails if the field could not be sent as it is. The message never repeats the value. */
gboolean ferry_http_check_field (const char *name, const char *value, GError **error);

void ferry_http_headers_clear (FerryHttpHeaders *self);
FerryHttpHeaders ferry_http_headers_copy (const FerryHttpHeaders *self);
gboolean ferry_http_headers_next (const FerryHttpHeaders *self, FerryHttpField *field);
const char *ferry_http_headers_get (const FerryHttpHeaders *self, const char *name);
void ferry_http_headers_add (FerryHttpHeaders *self, const char *name, const char *value);

/* Replaces every field called @name. A NULL @value leaves none. */
void ferry_http_headers_set (FerryHttpHeaders *self, const char *name, const char *value);

/* For the value of a Content-Type field or another with parameters, which may be NULL. */
gboolean ferry_http_media_type_is (const char *value, const char *type);
char *ferry_http_media_type_dup_parameter (const char *value, const char *name);

/* The names are in lower case, and each comes once. */
char **ferry_http_headers_dup_names (const FerryHttpHeaders *self);
char **ferry_http_headers_dup_values (const FerryHttpHeaders *self, const char *name);
