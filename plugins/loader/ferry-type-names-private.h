/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/loader/ferry-elf-private.h"

/* Edits @symbol, if it imports a function that registers a type, so that a type whose
 * name is in use gets another. The edited file is for this process alone. */
void ferry_type_names_redirect (const char *name, FerryElfSymbol *symbol);
