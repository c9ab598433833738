/* SPDX-License-Identifier: MIT */

#pragma once

#include <glib.h>

/* The first certificate of @pem, spelt in one way, so that equal ones are equal strings. NULL if there is none. */
char *ferry_http_certificate_normalize (const char *pem);
