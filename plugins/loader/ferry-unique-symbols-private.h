/* SPDX-License-Identifier: MIT */

#pragma once

#include "plugins/loader/ferry-elf-private.h"

/* Edits @symbol so that the plugin keeps its own definition, if it is one that the dynamic linker
 * would take from an earlier plugin or build. @libraries names those that the plugin links to. */
void ferry_unique_symbols_localize (const char *name, FerryElfSymbol *symbol, char **libraries);
