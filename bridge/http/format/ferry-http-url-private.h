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

/* These two work on the text of a URL that starts with http:// or https://, and leave it to be checked. */

/* Gives the host in Punycode, and escapes spaces and the bytes beyond ASCII elsewhere. NULL means a bad host. */
char *ferry_http_url_escape (const char *text);

/* The URL that @reference leads to from @base, by RFC 3986, except that dot segments stay. */
char *ferry_http_url_join (const char *base, const char *reference);

/* @target with the user and password of @source, or NULL unless only @source has them. */
char *ferry_http_url_add_user (const char *target, const char *source);

/* A copy of @text, with http in place of the scheme ws, and https in place of wss. */
char *ferry_http_url_from_web_socket (const char *text);

/* The start of an HTTP/1.1 GET of @self: its first line, and unless they are not wanted, the fields for its host and its user. */
GString *ferry_http_url_begin_request (const FerryHttpUrl *self, gboolean with_host, gboolean with_user);

/* Whether @target is another server on @self's host, other than the usual step from http to https. */
gboolean ferry_http_url_is_neighbour (const FerryHttpUrl *self, const FerryHttpUrl *target);

/* The path and the query, as a request line has them. */
char *ferry_http_url_dup_target (const FerryHttpUrl *self);

/* In lower case, and without the brackets of an IPv6 address. */
char *ferry_http_url_dup_host (const FerryHttpUrl *self);
void ferry_http_url_clear (FerryHttpUrl *self);

/* As it is sent, with no query. It starts with a "/". */
char *ferry_http_url_dup_path (const FerryHttpUrl *self);

/* Appends name=value as application/x-www-form-urlencoded, after a "&" unless @text is empty. */
void ferry_http_append_pair (GString *text, const char *name, const char *value);
