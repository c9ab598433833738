/* SPDX-License-Identifier: MIT */

#include "bridge/http/format/ferry-http-address-private.h"

#include <string.h>

typedef struct
{
  guint8 bytes[12];
  guint n_bits;
} Prefix;

static const Prefix special_ipv4[] = {
  { { 0 }, 8 },             /* this network */
  { { 10 }, 8 },            /* private */
  { { 100, 64 }, 10 },      /* shared by a carrier's customers */
  { { 127 }, 8 },           /* loopback */
  { { 169, 254 }, 16 },     /* link-local */
  { { 172, 16 }, 12 },      /* private */
  { { 192, 0, 0 }, 24 },    /* protocols' own */
  { { 192, 0, 2 }, 24 },    /* documentation */
  { { 192, 88, 99 }, 24 },  /* relays of 6to4 */
  { { 192, 168 }, 16 },     /* private */
  { { 198, 18 }, 15 },      /* benchmarks */
  { { 198, 51, 100 }, 24 }, /* documentation */
  { { 203, 0, 113 }, 24 },  /* documentation */
  { { 224 }, 3 },           /* multicast, reserved and broadcast */
};

static const Prefix global_ipv6 = { { 0x20 }, 3 };

static const Prefix special_ipv6[] = {
  { { 0x20, 0x01 }, 23 },             /* protocols' own, such as Teredo */
  { { 0x20, 0x01, 0x0d, 0xb8 }, 32 }, /* documentation */
  { { 0x3f, 0xff }, 20 },             /* documentation */
};

/* Each is followed by the IPv4 address that it leads to. */
static const Prefix carriers_of_ipv4[] = {
  { { [10] = 0xff, 0xff }, 96 },      /* mapped */
  { { 0x00, 0x64, 0xff, 0x9b }, 96 }, /* NAT64 */
  { { 0x20, 0x02 }, 16 },             /* 6to4 */
};

static const Prefix *
find_prefix (const guint8 *address,
             const Prefix *prefixes,
             gsize n_prefixes)
{
  for (const Prefix *prefix = prefixes; prefix < prefixes + n_prefixes; prefix++)
    {
      guint n_bytes = prefix->n_bits / 8;
      guint n_bits = prefix->n_bits % 8;

      if (memcmp (address, prefix->bytes, n_bytes) == 0 && (n_bits == 0 || (address[n_bytes] ^ prefix->bytes[n_bytes]) >> (8 - n_bits) == 0))
        return prefix;
    }

  return NULL;
}

gboolean
ferry_http_address_is_public (const guint8 *address,
                              gsize size)
{
  const Prefix *carrier = size == 16 ? find_prefix (address, carriers_of_ipv4, G_N_ELEMENTS (carriers_of_ipv4)) : NULL;

  if (size == 4 || carrier != NULL)
    return find_prefix (address + (carrier != NULL ? carrier->n_bits / 8 : 0), special_ipv4, G_N_ELEMENTS (special_ipv4)) == NULL;

  return size == 16 && find_prefix (address, &global_ipv6, 1) != NULL && find_prefix (address, special_ipv6, G_N_ELEMENTS (special_ipv6)) == NULL;
}
