/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/bridge/http/checks.h"

#define KIB ((gsize) 1024)
#define MIB (KIB * KIB)

#define FRESH "Cache-Control: max-age=3600\r\n"
#define STALE "Cache-Control: max-age=0\r\n"
#define TAG "ETag: \"1\"\r\n"
#define OFFLINE "Cache-Control: only-if-cached, max-stale"

/* A client with a cache in a folder of its own, and a server for it. */
typedef struct
{
  FerryHandle *handle;
  FerryHttpClient *client;
  Script *script;
  const char *url;
  const char *folder;
} Rig;

Rig *rig_new (Fixture *f, guint64 max_bytes);
void rig_free (Rig *self);

/* Each line of @fields ends with CRLF. The second takes @body. */
void add_reply (Rig *self, guint status, const char *fields, const char *body);
void add_bytes (Rig *self, const char *fields, GBytes *body);

/* A ScriptFunc that passes a Gate, and then gives the fresh body "late". */
ScriptEnding reply_after_gate (int fd, gpointer gate);

guint count_requests (Rig *self);

/* As request(), for a path on the rig's server and with the fields of "Name: value\nName: value". Any status is a response. */
FerryHttpRequest *prepare (Rig *self, const char *method, const char *path, const char *fields);

#define fetch(rig, path, fields) ferry_http_send ((rig)->handle, (rig)->client, prepare (rig, "GET", path, fields))

/* Takes @future. Gives such as "200 cache hello", with the nick of the source. */
const char *describe (FerryFuture *future);

#define assert_gets(rig, path, fields, expected) assert_string_equal (describe (fetch (rig, path, fields)), expected)

/* Reads an opened body to its end. */
GBytes *read_all (FerryHttpResponse *response);

/* The paths of the files in @folder and below it whose names match @pattern. */
GPtrArray *list_files (const char *folder, const char *pattern);
guint count_entries (const char *folder);
guint count_drafts (const char *folder);

/* The entries' sizes, as the limit counts them. */
guint64 measure_entries (const char *folder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Rig, rig_free)
