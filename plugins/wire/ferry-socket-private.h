/* SPDX-License-Identifier: MIT */

/* Frames on a socket that keeps their bounds, and the sealed files that go with them. */

#pragma once

#include "plugins/wire/ferry-message-private.h"

typedef enum
{
  FERRY_SOCKET_DONE,
  FERRY_SOCKET_BUSY, /* try again when it is ready */
  FERRY_SOCKET_ENDED,
} FerrySocketResult;

/* It never waits. @file is a descriptor to pass, or -1. */
FerrySocketResult ferry_socket_send (int fd, GBytes *frame, int file);

/* *@file is the caller's, or -1. A frame that cannot be taken ends the socket with an error. */
FerrySocketResult ferry_socket_receive (int fd, gboolean may_wait, GBytes **frame, int *file, GError **error);

/* The same, but it waits, and leaves the frame to be received again. */
FerrySocketResult ferry_socket_peek (int fd, GBytes **frame, int *file, GError **error);

/* A file in memory that has the data of @value and can never change, or -1. */
int ferry_sealed_file_new (GVariant *value, GError **error);

/* Closes @file. It refuses any whose contents could change or go away while they are mapped. */
GBytes *ferry_sealed_file_map (int file, GError **error);
