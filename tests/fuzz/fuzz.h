/* SPDX-License-Identifier: MIT */

#pragma once

#include <ferry.h>
#include <stdint.h>

/* Each target defines this, and aborts if the input breaks a rule. */
int LLVMFuzzerTestOneInput (const uint8_t *data, size_t size);

static inline void
check_text (const char *text)
{
  g_assert_true (g_utf8_validate (text, -1, NULL));
}

/* A failure, and nothing else, comes with a message that can be shown. */
static inline void
check_outcome (gboolean succeeded,
               const GError *error)
{
  g_assert_true (succeeded == (error == NULL));
  if (error != NULL)
    check_text (error->message);
}
