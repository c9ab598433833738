/* SPDX-License-Identifier: MIT */

#include "plugins/wire/ferry-socket-private.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "runtime/ferry-runtime-private.h"

#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE)

typedef union
{
  struct cmsghdr header;
  char bytes[CMSG_SPACE (sizeof (int))];
} Control;

FerrySocketResult
ferry_socket_send (int fd,
                   GBytes *frame,
                   int file)
{
  struct iovec part = { (gpointer) g_bytes_get_data (frame, NULL), g_bytes_get_size (frame) };
  struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
  Control control = { .bytes = { 0 } };

  if (file >= 0)
    {
      control.header = (struct cmsghdr){ .cmsg_len = CMSG_LEN (sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS };
      memcpy (CMSG_DATA (&control.header), &file, sizeof file);
      message.msg_control = &control;
      message.msg_controllen = sizeof control;
    }

  if (sendmsg (fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0)
    return FERRY_SOCKET_DONE;

  return errno == EAGAIN ? FERRY_SOCKET_BUSY : FERRY_SOCKET_ENDED;
}

static FerrySocketResult
receive (int fd,
         int flags,
         GBytes **frame,
         int *file,
         GError **error)
{
  char buffer[FERRY_MAX_FRAME_SIZE];
  struct iovec part = { buffer, sizeof buffer };
  Control control = { .bytes = { 0 } };

  /* With this length the kernel passes one descriptor at most, and closes the rest. */
  struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = CMSG_LEN (sizeof *file) };
  gssize size;

  /* A peer that has gone without reading causes one reset, which comes before what it sent. */
  do
    size = recvmsg (fd, &message, MSG_CMSG_CLOEXEC | flags);
  while (size < 0 && (errno == EINTR || errno == ECONNRESET));

  *file = -1;
  if (size < 0)
    return errno == EAGAIN ? FERRY_SOCKET_BUSY : FERRY_SOCKET_ENDED;

  if (control.header.cmsg_type == SCM_RIGHTS && control.header.cmsg_len == CMSG_LEN (sizeof *file))
    memcpy (file, CMSG_DATA (&control.header), sizeof *file);

  if ((message.msg_flags & MSG_TRUNC) != 0)
    ferry_message_reject (error, "a frame is too large");
  else if ((message.msg_flags & MSG_CTRUNC) != 0)
    ferry_message_reject (error, "a frame has more descriptors than can be taken");
  else if (size > 0)
    {
      *frame = g_bytes_new (buffer, size);
      return FERRY_SOCKET_DONE;
    }

  if (*file >= 0)
    close (*file);

  return FERRY_SOCKET_ENDED;
}

FerrySocketResult
ferry_socket_receive (int fd,
                      gboolean may_wait,
                      GBytes **frame,
                      int *file,
                      GError **error)
{
  return receive (fd, may_wait ? 0 : MSG_DONTWAIT, frame, file, error);
}

FerrySocketResult
ferry_socket_peek (int fd,
                   GBytes **frame,
                   int *file,
                   GError **error)
{
  return receive (fd, MSG_PEEK, frame, file, error);
}

int
ferry_sealed_file_new (GVariant *value,
                       GError **error)
{
  const char *data = g_variant_get_data (value);
  gsize left = g_variant_get_size (value);
  int file = memfd_create ("ferry-value", MFD_CLOEXEC | MFD_ALLOW_SEALING);

  while (file >= 0 && left > 0)
    {
      gssize n = write (file, data, left);

      if (n < 0 && errno != EINTR)
        break;
      data += MAX (n, 0);
      left -= MAX (n, 0);
    }

  if (left == 0 && fcntl (file, F_ADD_SEALS, SEALS) == 0)
    return file;

  ferry_set_no_resources (error, "pass a large value", errno);
  if (file >= 0)
    close (file);

  return -1;
}

static void
unmap (gpointer data)
{
  g_autofree struct iovec *mapping = data;

  munmap (mapping->iov_base, mapping->iov_len);
}

GBytes *
ferry_sealed_file_map (int file,
                       GError **error)
{
  int seals = fcntl (file, F_GET_SEALS);
  struct iovec mapping = { MAP_FAILED };
  struct statfs file_system;
  struct stat info;

  /* Reading a file of huge pages raises SIGBUS when none is free. */
  if (seals < 0 || (seals & SEALS) != SEALS || fstatfs (file, &file_system) != 0 || file_system.f_type != TMPFS_MAGIC)
    ferry_message_reject (error, "a value's file is not sealed");
  else if (fstat (file, &info) != 0 || (guint64) info.st_size <= FERRY_MAX_INLINE_SIZE || (guint64) info.st_size > FERRY_MAX_VALUE_SIZE)
    ferry_message_reject (error, "a value's file is of a wrong size");
  else if ((mapping = (struct iovec){ mmap (NULL, info.st_size, PROT_READ, MAP_PRIVATE, file, 0), info.st_size }).iov_base == MAP_FAILED)
    ferry_set_no_resources (error, "map a large value", errno);

  close (file);
  if (mapping.iov_base == MAP_FAILED)
    return NULL;

  return g_bytes_new_with_free_func (mapping.iov_base, mapping.iov_len, unmap, g_memdup2 (&mapping, sizeof mapping));
}
