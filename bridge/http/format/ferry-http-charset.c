/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-charset-private.h"

#include <errno.h>
#include <string.h>

#include "runtime/ferry-runtime-private.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct
{
  const char *name;      /* iconv's, for the nearest that it has to the standard's encoding */
  gboolean has_controls; /* the bytes from 0x80 to 0x9f that iconv leaves out stand for themselves */
  const char *labels;
} Encoding;

static const Encoding encodings[] = {
  { "UTF-8", FALSE, "unicode-1-1-utf-8 unicode11utf8 unicode20utf8 utf-8 utf8 x-unicode20utf8" },
  { "CP866", FALSE, "866 cp866 csibm866 ibm866" },
  { "ISO-8859-2", FALSE, "csisolatin2 iso-8859-2 iso-ir-101 iso8859-2 iso88592 iso_8859-2 iso_8859-2:1987 l2 latin2" },
  { "ISO-8859-3", FALSE, "csisolatin3 iso-8859-3 iso-ir-109 iso8859-3 iso88593 iso_8859-3 iso_8859-3:1988 l3 latin3" },
  { "ISO-8859-4", FALSE, "csisolatin4 iso-8859-4 iso-ir-110 iso8859-4 iso88594 iso_8859-4 iso_8859-4:1988 l4 latin4" },
  { "ISO-8859-5", FALSE, "csisolatincyrillic cyrillic iso-8859-5 iso-ir-144 iso8859-5 iso88595 iso_8859-5 iso_8859-5:1988" },
  { "ISO-8859-6", FALSE,
    "arabic asmo-708 csiso88596e csiso88596i csisolatinarabic ecma-114 iso-8859-6 iso-8859-6-e "
    "iso-8859-6-i iso-ir-127 iso8859-6 iso88596 iso_8859-6 iso_8859-6:1987" },
  { "ISO-8859-7", FALSE,
    "csisolatingreek ecma-118 elot_928 greek greek8 iso-8859-7 iso-ir-126 iso8859-7 iso88597 iso_8859-7 "
    "iso_8859-7:1987 sun_eu_greek" },
  { "ISO-8859-8", FALSE,
    "csiso88598e csisolatinhebrew hebrew iso-8859-8 iso-8859-8-e iso-ir-138 iso8859-8 iso88598 iso_8859-8 "
    "iso_8859-8:1988 visual csiso88598i iso-8859-8-i logical" },
  { "ISO-8859-10", FALSE, "csisolatin6 iso-8859-10 iso-ir-157 iso8859-10 iso885910 l6 latin6" },
  { "ISO-8859-13", FALSE, "iso-8859-13 iso8859-13 iso885913" },
  { "ISO-8859-14", FALSE, "iso-8859-14 iso8859-14 iso885914" },
  { "ISO-8859-15", FALSE, "csisolatin9 iso-8859-15 iso8859-15 iso885915 iso_8859-15 l9" },
  { "ISO-8859-16", FALSE, "iso-8859-16" },
  { "KOI8-R", FALSE, "cskoi8r koi koi8 koi8-r koi8_r" },
  { "KOI8-U", FALSE, "koi8-ru koi8-u" },
  { "MACINTOSH", FALSE, "csmacintosh mac macintosh x-mac-roman" },
  { "CP874", TRUE, "dos-874 iso-8859-11 iso8859-11 iso885911 tis-620 windows-874" },
  { "CP1250", TRUE, "cp1250 windows-1250 x-cp1250" },
  { "CP1251", TRUE, "cp1251 windows-1251 x-cp1251" },
  { "CP1252", TRUE,
    "ansi_x3.4-1968 ascii cp1252 cp819 csisolatin1 ibm819 iso-8859-1 iso-ir-100 iso8859-1 iso88591 "
    "iso_8859-1 iso_8859-1:1987 l1 latin1 us-ascii windows-1252 x-cp1252" },
  { "CP1253", TRUE, "cp1253 windows-1253 x-cp1253" },
  { "CP1254", TRUE,
    "cp1254 csisolatin5 iso-8859-9 iso-ir-148 iso8859-9 iso88599 iso_8859-9 iso_8859-9:1989 l5 latin5 "
    "windows-1254 x-cp1254" },
  { "CP1255", TRUE, "cp1255 windows-1255 x-cp1255" },
  { "CP1256", TRUE, "cp1256 windows-1256 x-cp1256" },
  { "CP1257", TRUE, "cp1257 windows-1257 x-cp1257" },
  { "CP1258", TRUE, "cp1258 windows-1258 x-cp1258" },
  { "MAC-CYRILLIC", FALSE, "x-mac-cyrillic x-mac-ukrainian" },
  { "GB18030", FALSE, "chinese csgb2312 csiso58gb231280 gb2312 gb_2312 gb_2312-80 gbk iso-ir-58 x-gbk gb18030" },
  { "BIG5-HKSCS", FALSE, "big5 big5-hkscs cn-big5 csbig5 x-x-big5" },
  { "EUC-JP-MS", FALSE, "cseucpkdfmtjapanese euc-jp x-euc-jp" },
  { "ISO-2022-JP-2", FALSE, "csiso2022jp iso-2022-jp" },
  { "CP932", FALSE, "csshiftjis ms932 ms_kanji shift-jis shift_jis sjis windows-31j x-sjis" },
  { "CP949", FALSE,
    "cseuckr csksc56011987 euc-kr iso-ir-149 korean ks_c_5601-1987 ks_c_5601-1989 ksc5601 ksc_5601 "
    "windows-949" },
  { "UTF-16BE", FALSE, "unicodefffe utf-16be" },
  { "UTF-16LE", FALSE, "csunicode iso-10646-ucs-2 ucs-2 unicode unicodefeff utf-16 utf-16le" },
};

static const Encoding *
find_encoding (const char *label)
{
  gsize length = strlen (label);

  for (gsize i = 0; i < G_N_ELEMENTS (encodings); i++)
    for (const char *at = encodings[i].labels; *at != '\0'; at += strspn (at, " "))
      {
        if (strcspn (at, " ") == length && g_ascii_strncasecmp (at, label, length) == 0)
          return &encodings[i];
        at += strcspn (at, " ");
      }

  return NULL;
}

/* Returns the label that a byte order mark stands for, or NULL. */
static const char *
read_mark (const char *data,
           gsize size)
{
  if (size >= 3 && memcmp (data, BYTE_ORDER_MARK, 3) == 0)
    return "utf-8";
  if (size >= 2 && memcmp (data, "\xfe\xff", 2) == 0)
    return "utf-16be";

  return size >= 2 && memcmp (data, "\xff\xfe", 2) == 0 ? "utf-16le" : NULL;
}

/* A NULL @input gets what the converter has held back. Returns errno, or 0. */
static int
convert_some (GIConv converter,
              char **input,
              gsize *size,
              GString *text)
{
  char buffer[4096];
  char *end = buffer;
  gsize room = sizeof buffer;
  int failure = g_iconv (converter, input, size, &end, &room) == (gsize) -1 && errno != E2BIG ? errno : 0;

  g_string_append_len (text, buffer, end - buffer);
  return failure;
}

/* g_convert() could not go on after a byte that iconv leaves out. */
static gboolean
convert (GIConv converter,
         gboolean has_controls,
         const char *data,
         gsize size,
         GString *text,
         GError **error)
{
  char *at = (char *) data;

  while (size > 0)
    {
      int failure = convert_some (converter, &at, &size, text);

      if (failure == EILSEQ && has_controls && (guint8) *at < 0xa0)
        {
          convert_some (converter, NULL, NULL, text);
          g_string_append_unichar (text, (guint8) *at++);
          size--;
        }
      else if (failure != 0)
        {
          g_set_error (error, G_CONVERT_ERROR, failure == EINVAL ? G_CONVERT_ERROR_PARTIAL_INPUT : G_CONVERT_ERROR_ILLEGAL_SEQUENCE,
                       _ ("There is no character at byte %zu"), (gsize) (at - data));
          return FALSE;
        }
    }

  convert_some (converter, NULL, NULL, text);
  if (g_utf8_validate_len (text->str, text->len, NULL))
    return TRUE;

  g_set_error_literal (error, G_CONVERT_ERROR, G_CONVERT_ERROR_ILLEGAL_SEQUENCE, _ ("It holds binary data"));
  return FALSE;
}

char *
ferry_http_charset_convert (const char *label,
                            const char *data,
                            gsize size,
                            GError **error)
{
  const Encoding *encoding = find_encoding (label != NULL ? label : "utf-8");
  const char *mark = read_mark (data, size);
  g_autoptr (GString) text = NULL;
  gboolean is_text;
  GIConv converter;

  if (encoding != NULL && mark != NULL)
    encoding = find_encoding (mark);

  converter = g_iconv_open ("UTF-8", encoding != NULL ? encoding->name : label);

  /* musl lacks some of the table's names, but knows the common labels. */
  if (GPOINTER_TO_SIZE (converter) == (gsize) -1 && encoding != NULL && mark == NULL && label != NULL)
    converter = g_iconv_open ("UTF-8", label);

  if (GPOINTER_TO_SIZE (converter) == (gsize) -1)
    {
      g_set_error_literal (error, G_CONVERT_ERROR, G_CONVERT_ERROR_NO_CONVERSION, _ ("This system does not know the charset"));
      return NULL;
    }

  text = g_string_sized_new (size);
  is_text = convert (converter, encoding != NULL && encoding->has_controls, data, size, text, error);
  g_iconv_close (converter);
  if (!is_text)
    return NULL;

  if (g_str_has_prefix (text->str, BYTE_ORDER_MARK))
    g_string_erase (text, 0, sizeof BYTE_ORDER_MARK - 1);

  return g_string_free (g_steal_pointer (&text), FALSE);
}
