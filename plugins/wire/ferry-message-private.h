/* SPDX-License-Identifier: MIT */

/* The private protocol between an app and the runner of one of its plugins. */

#pragma once

#include <gio/gio.h>
#include <stdatomic.h>

/* Raise it with any change to this file. The runner gets it as its first argument. */
#define FERRY_PROTOCOL_VERSION "2"

/* The runner's end of the socket pair, and the statuses with which it gives up. */
#define FERRY_RUNNER_FD 3
#define FERRY_RUNNER_EXIT_DISCONNECTED 121
#define FERRY_RUNNER_EXIT_WRONG_VERSION 122
#define FERRY_RUNNER_EXIT_NO_BINDINGS 123 /* from a script's runner, which then cannot call the library */

#define FERRY_MAX_NAME_LENGTH 1024
#define FERRY_MAX_TYPE_LENGTH 1024
#define FERRY_MAX_VALUE_SIZE ((gsize) 256 * 1024 * 1024)

/* A larger value travels beside its frame, in a sealed file. */
#define FERRY_MAX_INLINE_SIZE ((gsize) 32 * 1024)
#define FERRY_MAX_FRAME_SIZE (FERRY_MAX_INLINE_SIZE + 4096)

/* The comments say what a kind has, beside the id of its call. */
typedef enum
{
  /* From the app */
  FERRY_MESSAGE_START, /* a{sv}; the first message */
  FERRY_MESSAGE_QUIT,  /* number: whether work may still finish by itself */

  /* From the runner */
  FERRY_MESSAGE_HOOK,        /* name; number: its mode; (sss): the types of its arguments, answer and partial answers */
  FERRY_MESSAGE_CONCURRENCY, /* number */
  FERRY_MESSAGE_READY,
  FERRY_MESSAGE_REFUSED,    /* an error, in place of READY */
  FERRY_MESSAGE_BUSY,       /* it has used more CPU time, so its memory may have grown */
  FERRY_MESSAGE_LAST_WORDS, /* name: the running hook; number: the signal, or 0; id: whether a stack overflowed */

  /* From a caller, who numbers its own calls */
  FERRY_MESSAGE_CALL,   /* name: "target/hook"; number: the capacity for partial answers, or 0; the arguments */
  FERRY_MESSAGE_CANCEL, /* the call is still answered */
  FERRY_MESSAGE_CREDIT, /* number: the cost of the partial answers that have been passed on */
  FERRY_MESSAGE_ENOUGH, /* nobody reads the partial answers any more */

  /* From a callee */
  FERRY_MESSAGE_PARTIAL,  /* a value */
  FERRY_MESSAGE_DEFERRED, /* the blocking hook has returned, so the next may start */
  FERRY_MESSAGE_AWAITS,   /* number: the callee's own call for which the hook now waits, or 0 */
  FERRY_MESSAGE_ANSWER,   /* a value */
  FERRY_MESSAGE_ERROR,    /* name: the domain; number: the code; s: the message */

  /* The HTTP of a sandboxed plugin, whose runner numbers the exchanges. From the runner */
  FERRY_MESSAGE_HTTP_REQUEST, /* number: FerryExchangeFlags; (method, URL, fields, a small body, the body's size, the connect timeout) */
  FERRY_MESSAGE_HTTP_STOP,    /* number: whether it had stalled */

  /* From either side */
  FERRY_MESSAGE_HTTP_DATA,   /* ay: a piece of a body; an empty one ends a request's */
  FERRY_MESSAGE_HTTP_CREDIT, /* number: how many more bytes may come */

  /* From the app */
  FERRY_MESSAGE_HTTP_CONNECTED,
  FERRY_MESSAGE_HTTP_PROGRESS, /* x: the bytes that have been sent */
  FERRY_MESSAGE_HTTP_HEAD,     /* (status, version, fields, raw fields, Retry-After) */
  FERRY_MESSAGE_HTTP_DONE,     /* number: FerryHttpLoss; maybe an error: (domain, code, message) */

  FERRY_N_MESSAGES
} FerryMessageKind;

typedef struct
{
  FerryMessageKind kind;
  guint32 id;
  guint32 number;
  const char *name; /* a message that is sent may have NULL for "" */
  GVariant *value;  /* NULL for a kind that has none */
} FerryMessage;

/* A frame is this, then the name and the value's type, each with a NUL, and at the next multiple of 8 the value. */
typedef struct
{
  guint32 kind;
  guint32 id;
  guint32 number;
} FerryFrameHeader;

/* Fails with G_IO_ERROR_MESSAGE_TOO_LARGE if @name or @value, which may be NULL, cannot be sent. */
gboolean ferry_message_check_size (const char *name, GVariant *value, GError **error);

/* A new reference to @value as the other side accepts it. A small one can then be sent with no more than a copy. */
GVariant *ferry_message_prepare_value (GVariant *value);

static inline gboolean
ferry_value_is_large (GVariant *value)
{
  return value != NULL && g_variant_get_size (value) > FERRY_MAX_INLINE_SIZE;
}

/* The frame leaves out a large value. */
GBytes *ferry_message_encode (const FerryMessage *self);

/* Any bytes are safe. @file is the contents of the frame's file, or NULL. The name points
 * into @frame, and the value is the caller's. It takes time in proportion to their size,
 * but fails soon after @give_up, which may be NULL, is set. */
gboolean ferry_message_decode (FerryMessage *self, GBytes *frame, GBytes *file, const atomic_bool *give_up, GError **error);

/* For a message that breaks the protocol. Returns FALSE. */
gboolean ferry_message_reject (GError **error, const char *reason);

/* The value is floating. */
FerryMessage ferry_message_for_error (FerryMessageKind kind, guint32 id, const GError *error);

/* Quarks are never freed, so only so many new domains are made: *@n_domains counts those of the sender. */
GError *ferry_message_to_error (const FerryMessage *self, guint *n_domains);
