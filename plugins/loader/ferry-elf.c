/* SPDX-License-Identifier: MIT */

#include "plugins/loader/ferry-elf-private.h"

#include <string.h>

#include "runtime/ferry-runtime-private.h"

typedef ElfW (Ehdr) ElfHeader;
typedef ElfW (Phdr) ElfSegment;
typedef ElfW (Shdr) ElfSection;
typedef ElfW (Dyn) ElfDynamic;

typedef struct
{
  const guint8 *data;
  gsize size;
} Span;

/* The linker's name for the header of the object that this code is in. */
extern const ElfHeader own_header __asm__("__ehdr_start") __attribute__ ((visibility ("hidden")));

static gboolean
span_has (Span span,
          guint64 offset,
          guint64 size)
{
  return offset <= span.size && size <= span.size - offset;
}

/* Copies item @index of the table at @offset, which need not be aligned. */
static gboolean
span_read (Span span,
           guint64 offset,
           guint64 index,
           gpointer item,
           gsize item_size)
{
  if (!span_has (span, offset, (index + 1) * item_size))
    return FALSE;

  memcpy (item, span.data + offset + index * item_size, item_size);

  return TRUE;
}

static gboolean
span_has_string (Span span,
                 const char *string)
{
  return memmem (span.data, span.size, string, strlen (string) + 1) != NULL;
}

/* Linkers write the section table last, some into a file that already has its full size. */
static gboolean
is_complete (Span file,
             const ElfHeader *header)
{
  ElfSegment segment;
  ElfSection section;

  if (header->e_phentsize != sizeof segment)
    return FALSE;

  for (guint i = 0; i < header->e_phnum; i++)
    if (!span_read (file, header->e_phoff, i, &segment, sizeof segment) ||
        !span_has (file, segment.p_offset, segment.p_filesz))
      return FALSE;

  return header->e_shnum == 0 ||
         (span_read (file, header->e_shoff, header->e_shnum - 1, &section, sizeof section) &&
          section.sh_type != SHT_NULL);
}

/* What the file has at @address and after it, within a segment of @type. Any address is G_MAXUINT64. */
static gboolean
find_segment (Span file,
              const ElfHeader *header,
              guint type,
              guint64 address,
              Span *found)
{
  ElfSegment segment;

  for (guint i = 0; i < header->e_phnum && span_read (file, header->e_phoff, i, &segment, sizeof segment); i++)
    {
      guint64 skip = address == G_MAXUINT64 ? 0 : address - segment.p_vaddr;

      if (segment.p_type == type && address >= segment.p_vaddr && skip < segment.p_filesz)
        {
          *found = (Span){ file.data + segment.p_offset + skip, segment.p_filesz - skip };
          return TRUE;
        }
    }

  return FALSE;
}

static gboolean
find_tag (Span dynamic,
          gint64 tag,
          guint64 *value)
{
  ElfDynamic entry;

  for (guint64 i = 0; span_read (dynamic, 0, i, &entry, sizeof entry) && entry.d_tag != DT_NULL; i++)
    if (entry.d_tag == tag)
      {
        *value = entry.d_un.d_val;
        return TRUE;
      }

  return FALSE;
}

/* The table of symbol names, library names and search paths. It ends with a nul. */
static gboolean
find_strings (Span file,
              const ElfHeader *header,
              Span *strings)
{
  guint64 address;
  guint64 size;
  Span dynamic;

  if (!find_segment (file, header, PT_DYNAMIC, G_MAXUINT64, &dynamic) ||
      !find_tag (dynamic, DT_STRTAB, &address) ||
      !find_tag (dynamic, DT_STRSZ, &size) ||
      !find_segment (file, header, PT_LOAD, address, strings) ||
      size == 0 || size > strings->size)
    return FALSE;

  strings->size = size;

  return strings->data[size - 1] == '\0';
}

static guint
count_origin_levels (Span strings)
{
  const char *end = (const char *) strings.data + strings.size;
  guint most = 0;
  guint levels = 0;

  for (const char *c = (const char *) strings.data; c < end; c++)
    {
      if (*c == '\0' || *c == ':')
        levels = 0;
      else if (*c == '$' && (strncmp (c, "$ORIGIN", 7) == 0 || strncmp (c, "${ORIGIN}", 9) == 0))
        levels = 1;
      else if (levels > 0 && strncmp (c, "/..", 3) == 0)
        levels++;

      most = MAX (most, levels);
    }

  return most;
}

static gboolean
opens_files (Span strings)
{
  return span_has_string (strings, "dlopen") || span_has_string (strings, "dlinfo") ||
         span_has_string (strings, "dladdr") || span_has_string (strings, "dladdr1");
}

static gboolean
has_destructors (Span file)
{
  ElfHeader header;
  Span dynamic;
  guint64 size;

  return span_read (file, 0, 0, &header, sizeof header) && find_segment (file, &header, PT_DYNAMIC, G_MAXUINT64, &dynamic) &&
         find_tag (dynamic, DT_FINI_ARRAYSZ, &size) && size > sizeof (ElfW (Addr));
}

static const char *
find_fault (Span file,
            Span *strings)
{
  ElfHeader header;

  if (file.size == 0)
    return _ ("The file is empty");

  if (memcmp (file.data, ELFMAG, MIN (file.size, SELFMAG)) != 0)
    return _ ("It is not a shared object");

  if (!span_read (file, 0, 0, &header, sizeof header))
    return _ ("The file is incomplete");

  if (header.e_ident[EI_CLASS] != own_header.e_ident[EI_CLASS] ||
      header.e_ident[EI_DATA] != own_header.e_ident[EI_DATA] ||
      header.e_machine != own_header.e_machine)
    return _ ("It was built for another kind of processor");

  if (header.e_type != ET_DYN)
    return _ ("It is not a shared object");

  if (!is_complete (file, &header) || !find_strings (file, &header, strings))
    return _ ("The file is incomplete or damaged");

  if (!span_has_string (*strings, FERRY_PLUGIN_ENTRY_SYMBOL))
    return _ ("It is not a Ferry plugin: it lacks the symbol ferry_plugin_entry, which FERRY_PLUGIN_DEFINE() adds");

  return NULL;
}

gboolean
ferry_elf_check (const guint8 *data,
                 gsize size,
                 FerryElfInfo *info,
                 GError **error)
{
  Span strings = { data, 0 };
  const char *fault = find_fault ((Span){ data, size }, &strings);

  if (fault != NULL)
    {
      g_set_error_literal (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_NOT_A_PLUGIN, fault);
      return FALSE;
    }

  info->origin_levels = count_origin_levels (strings);
  info->has_type_module = span_has_string (strings, FERRY_PLUGIN_TYPES_SYMBOL);
  info->has_static_types = span_has_string (strings, "g_type_register_static_simple") ||
                           span_has_string (strings, "g_boxed_type_register_static") ||
                           span_has_string (strings, "g_pointer_type_register_static") ||
                           span_has_string (strings, "g_enum_register_static") ||
                           span_has_string (strings, "g_flags_register_static");
  info->has_static_types &= !info->has_type_module;
  info->has_destructors = has_destructors ((Span){ data, size });
  info->looks_up_symbols = span_has_string (strings, "dlsym") || span_has_string (strings, "dlvsym") || opens_files (strings);

  return TRUE;
}

/* For a file that has not been checked. */
static gboolean
read_tables (Span file,
             ElfHeader *header,
             Span *strings)
{
  return span_read (file, 0, 0, header, sizeof *header) && is_complete (file, header) && find_strings (file, header, strings);
}

char **
ferry_elf_list_strings (const guint8 *data,
                        gsize size,
                        gint64 tag)
{
  g_autoptr (GStrvBuilder) list = g_strv_builder_new ();
  Span file = { data, size };
  ElfHeader header;
  ElfDynamic entry;
  Span dynamic;
  Span strings;

  if (read_tables (file, &header, &strings) && find_segment (file, &header, PT_DYNAMIC, G_MAXUINT64, &dynamic))
    for (guint64 i = 0; span_read (dynamic, 0, i, &entry, sizeof entry) && entry.d_tag != DT_NULL; i++)
      if (entry.d_tag == tag && entry.d_un.d_val < strings.size)
        g_strv_builder_add (list, (const char *) strings.data + entry.d_un.d_val);

  return g_strv_builder_end (list);
}

gboolean
ferry_elf_opens_files (const guint8 *data,
                       gsize size)
{
  ElfHeader header;
  Span strings;

  return read_tables ((Span){ data, size }, &header, &strings) && opens_files (strings);
}

static gboolean
find_symbols (Span file,
              const ElfHeader *header,
              ElfSection *section)
{
  for (guint i = 0; i < header->e_shnum && span_read (file, header->e_shoff, i, section, sizeof *section); i++)
    if (section->sh_type == SHT_DYNSYM)
      return span_has (file, section->sh_offset, section->sh_size);

  return FALSE;
}

/* Notes it if @entry differs from what @file has at @offset. */
static void
add_edit (GArray *edits,
          Span file,
          gsize offset,
          gconstpointer entry,
          gsize size)
{
  FerryElfEdit edit = { .offset = offset, .size = size };

  if (memcmp (file.data + offset, entry, size) == 0)
    return;

  memcpy (edit.before, file.data + offset, size);
  memcpy (edit.after, entry, size);
  g_array_append_val (edits, edit);
}

void
ferry_elf_edit_symbols (const guint8 *data,
                        gsize size,
                        FerryElfEditFunc edit,
                        gpointer edit_data,
                        GArray *edits)
{
  Span file = { data, size };
  FerryElfSymbol symbol;
  ElfSection section;
  ElfHeader header;
  Span strings;

  if (read_tables (file, &header, &strings) && find_symbols (file, &header, &section))
    for (guint64 i = 0; span_read ((Span){ data + section.sh_offset, section.sh_size }, 0, i, &symbol, sizeof symbol); i++)
      if (symbol.st_name < strings.size)
        {
          edit ((const char *) strings.data + symbol.st_name, &symbol, edit_data);
          add_edit (edits, file, section.sh_offset + i * sizeof symbol, &symbol, sizeof symbol);
        }
}

void
ferry_elf_drop_needed (const guint8 *data,
                       gsize size,
                       const char *library,
                       GArray *edits)
{
  /* It means nothing outside an executable, whereas DT_NULL would end the table. */
  static const ElfDynamic blank = { .d_tag = DT_DEBUG };
  Span file = { data, size };
  ElfHeader header;
  ElfDynamic entry;
  Span dynamic;
  Span strings;

  G_STATIC_ASSERT (sizeof blank <= sizeof (FerryElfSymbol));

  if (read_tables (file, &header, &strings) && find_segment (file, &header, PT_DYNAMIC, G_MAXUINT64, &dynamic))
    for (guint64 i = 0; span_read (dynamic, 0, i, &entry, sizeof entry) && entry.d_tag != DT_NULL; i++)
      if (entry.d_tag == DT_NEEDED && entry.d_un.d_val < strings.size && g_str_equal (strings.data + entry.d_un.d_val, library))
        add_edit (edits, file, dynamic.data - data + i * sizeof entry, &blank, sizeof blank);
}
