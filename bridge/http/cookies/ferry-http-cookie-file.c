/* SPDX-License-Identifier: MIT */

/* A writer locks the file, and renames a whole new one over it. So a reader needs no
 * lock, and a kill or a full disk leaves the old file. */

#include "bridge/http/cookies/ferry-http-cookie-file-private.h"

#include "bridge/http/body/ferry-http-disk-private.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define HEADING "# Netscape HTTP Cookie File\n"
#define HTTP_ONLY "#HttpOnly_"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_FILE_SIZE ((gsize) 64 * 1024 * 1024)

enum
{
  FIELD_DOMAIN,
  FIELD_HAS_SUBDOMAINS,
  FIELD_PATH,
  FIELD_IS_SECURE,
  FIELD_EXPIRES,
  FIELD_NAME,
  FIELD_VALUE,
  FIELD_SAME_SITE, /* only libsoup writes it */
};

static gboolean
parse_flag (const char *text,
            gboolean *flag)
{
  *flag = g_ascii_strcasecmp (text, "TRUE") == 0;
  return *flag || g_ascii_strcasecmp (text, "FALSE") == 0;
}

/* Python leaves it empty for a session cookie, and some browsers' exporters add a fraction. */
static gboolean
parse_expiry (const char *text,
              gint64 *time)
{
  *time = g_ascii_strtoll (text, NULL, 10);
  return text[strspn (text, G_CSET_DIGITS ".")] == '\0' && strchr (text, '.') == strrchr (text, '.');
}

static FerryHttpCookie *
parse_line (const char *line)
{
  g_autoptr (FerryHttpCookie) self = ferry_http_cookie_new ();
  g_autofree char *host = NULL;
  g_auto (GStrv) fields = NULL;
  gboolean has_subdomains;

  self->is_http_only = g_str_has_prefix (line, HTTP_ONLY);
  fields = g_strsplit (line + (self->is_http_only ? strlen (HTTP_ONLY) : 0), "\t", FIELD_SAME_SITE + 2);

  /* An editor may have stripped the tab before an empty value. */
  if (g_strv_length (fields) <= FIELD_NAME || g_strv_length (fields) > FIELD_SAME_SITE + 1 ||
      !parse_flag (fields[FIELD_HAS_SUBDOMAINS], &has_subdomains) || !parse_flag (fields[FIELD_IS_SECURE], &self->is_secure) ||
      !parse_expiry (fields[FIELD_EXPIRES], &self->expires))
    return NULL;

  host = g_ascii_strdown (fields[FIELD_DOMAIN] + (*fields[FIELD_DOMAIN] == '.'), -1);
  self->domain = g_strconcat (has_subdomains ? "." : "", host, NULL);
  self->path = g_strdup (fields[FIELD_PATH]);
  self->name = g_strdup (fields[FIELD_NAME]);
  self->value = g_strdup (fields[FIELD_VALUE] != NULL ? fields[FIELD_VALUE] : "");
  self->line = g_strdup (line);
  return ferry_http_cookie_is_sound (self) ? g_steal_pointer (&self) : NULL;
}

static gboolean
is_remark (const char *line)
{
  return line[strspn (line, " \t")] == '\0' || (*line == '#' && !g_str_has_prefix (line, HTTP_ONLY));
}

FerryHttpCookieTable *
ferry_http_cookie_file_parse (GBytes *text,
                              GString *rest,
                              gsize *damaged,
                              gint64 now)
{
  FerryHttpCookieTable *cookies = ferry_http_cookie_table_new ();
  gsize size;
  const char *data = g_bytes_get_data (text, &size);
  gsize start = size >= 3 && memcmp (data, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;

  for (gsize end = start, number = 1; start < size; start = ++end, number++)
    {
      g_autoptr (FerryHttpCookie) cookie = NULL;
      g_autofree char *line = NULL;

      while (end < size && data[end] != '\n' && data[end] != '\r')
        end++;

      line = g_strndup (data + start, end - start);
      cookie = strlen (line) == end - start ? parse_line (line) : NULL;
      if (end + 1 < size && data[end] == '\r' && data[end + 1] == '\n')
        end++;

      if (cookie == NULL && damaged != NULL && *damaged == 0 && !is_remark (line))
        *damaged = number;

      if (cookie == NULL && rest != NULL)
        g_string_append_len (rest, data + start, (gssize) (MIN (end + 1, size) - start));
      else if (cookie != NULL && !ferry_http_cookie_has_expired (cookie, now))
        ferry_http_cookie_table_insert (cookies, cookie);
    }

  return cookies;
}

GBytes *
ferry_http_cookie_file_format (FerryHttpCookieTable *cookies,
                               GString *rest)
{
  g_autoptr (GPtrArray) all = ferry_http_cookie_table_list (cookies);
  GString *text = rest->len > 0 ? g_string_new_len (rest->str, (gssize) rest->len) : g_string_new (HEADING);

  if (text->str[text->len - 1] != '\n')
    g_string_append_c (text, '\n');

  for (guint i = 0; i < all->len; i++)
    {
      FerryHttpCookie *cookie = all->pdata[i];

      if (cookie->line != NULL)
        g_string_append_printf (text, "%s\n", cookie->line);
      else
        g_string_append_printf (text, "%s%s\t%s\t%s\t%s\t%" G_GINT64_FORMAT "\t%s\t%s\n", cookie->is_http_only ? HTTP_ONLY : "",
                                cookie->domain, *cookie->domain == '.' ? "TRUE" : "FALSE", cookie->path,
                                cookie->is_secure ? "TRUE" : "FALSE", cookie->expires, cookie->name, cookie->value);
    }

  return g_string_free_to_bytes (text);
}

GBytes *
ferry_http_cookie_file_read (const char *path,
                             GError **error)
{
  int fd = open (path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  GBytes *text;

  if (fd < 0 && errno == ENOENT)
    return g_bytes_new_static ("", 0);
  if (fd < 0)
    {
      ferry_http_disk_fail (error);
      return NULL;
    }

  text = ferry_http_disk_read (fd, MAX_FILE_SIZE, error);
  close (fd);
  return text;
}

/* g_file_set_contents() would keep an old file's mode, and leave a new temporary file for each kill. */
static gboolean
replace (const char *path,
         GBytes *text,
         GError **error)
{
  g_autofree char *next = g_strconcat (path, ".ferry-new", NULL);
  gboolean is_done;
  int fd;

  unlink (next);
  fd = open (next, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (fd < 0)
    return ferry_http_disk_fail (error);

  is_done = ferry_http_disk_write (fd, g_bytes_get_data (text, NULL), g_bytes_get_size (text), error) &&
            ferry_http_disk_flush (fd, error) && (rename (next, path) == 0 || ferry_http_disk_fail (error));
  if (!is_done)
    unlink (next);

  close (fd);
  return is_done;
}

GBytes *
ferry_http_cookie_file_update (const char *path,
                               FerryHttpEditFunc func,
                               gpointer data,
                               gint64 patience_ms,
                               GError **error)
{
  g_autofree char *folder = g_path_get_dirname (path);
  g_autofree char *linked = realpath (path, NULL);
  g_autoptr (GBytes) before = NULL;
  g_autoptr (GBytes) after = NULL;
  int fd;

  /* Where the path is a symbolic link, it stays one. */
  path = linked != NULL ? linked : path;
  g_mkdir_with_parents (folder, 0700);
  fd = ferry_http_disk_open_locked (path, O_RDWR | O_CREAT, 0600, patience_ms, error);
  if (fd < 0)
    return NULL;

  before = ferry_http_disk_read (fd, MAX_FILE_SIZE, error);
  after = before != NULL ? func (before, data) : NULL;
  if (after != NULL && !g_bytes_equal (after, before) && !replace (path, after, error))
    g_clear_pointer (&after, g_bytes_unref);

  ferry_http_disk_close_locked (fd);
  return g_steal_pointer (&after);
}
