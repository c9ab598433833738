/* SPDX-License-Identifier: MIT */

/* Paints an island at sea, a different one for each name, and writes it as a PNG. */

#include "examples/demo-server/demo-server.h"

#define SIZE 96
#define HORIZON 62.0

typedef struct
{
  guint32 sky_top, sky_bottom, sun, land, sea; /* 0xRRGGBB */
} Palette;

typedef struct
{
  const Palette *palette;
  double sun_x, sun_y;
  double peak_x[2], peak_height[2];
} Scene;

static const Palette palettes[] = {
  { 0x4a90d9, 0xcfe8fa, 0xfffbe0, 0x2e7d5b, 0x1c64a8 },
  { 0x5b4b9e, 0xffb38a, 0xfff1c4, 0x3b2f5c, 0x4a4a94 },
  { 0xf08a5d, 0xffe3a3, 0xffffff, 0x8a4b3c, 0x2f8f9d },
  { 0x16264d, 0x4f7cac, 0xf2f4ff, 0x101a33, 0x1d3563 },
  { 0x4fc1c9, 0xe9fbf0, 0xfff3b0, 0x3f8f4f, 0x16879a },
  { 0xd76d9b, 0xffd9c7, 0xfff8e7, 0x5d3a6b, 0x6a5aa8 },
};

static guint32
mix (guint32 from,
     guint32 to,
     double amount)
{
  guint32 mixed = 0;

  amount = CLAMP (amount, 0, 1);
  for (int shift = 0; shift < 24; shift += 8)
    mixed |= (guint32) ((from >> shift & 0xff) * (1 - amount) + (to >> shift & 0xff) * amount) << shift;

  return mixed;
}

static guint32
color_above_horizon (const Scene *scene,
                     double x,
                     double y)
{
  const Palette *palette = scene->palette;
  double to_sun = (x - scene->sun_x) * (x - scene->sun_x) + (y - scene->sun_y) * (y - scene->sun_y);
  guint32 color = mix (palette->sky_top, palette->sky_bottom, y / HORIZON);

  color = mix (color, palette->sun, (100 - to_sun) / 20);
  for (int i = 0; i < 2; i++)
    {
      double distance = (x - scene->peak_x[i]) / 16;
      double ridge = HORIZON + 4 - scene->peak_height[i] / (1 + distance * distance);

      color = mix (color, mix (palette->land, palette->sky_bottom, i == 0 ? 0.35 : 0), y - ridge);
    }

  return color;
}

static guint32
color_at (const Scene *scene,
          double x,
          double y)
{
  double depth = y - HORIZON;

  if (depth < 0)
    return color_above_horizon (scene, x, y);

  return mix (color_above_horizon (scene, x, HORIZON - depth), scene->palette->sea, 0.6 + depth / 80);
}

/* Returns the rows as PNG wants them: each behind a filter byte, and all deflated. */
static GBytes *
paint (const char *name)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (g_str_hash (name));
  g_autoptr (GZlibCompressor) zlib = g_zlib_compressor_new (G_ZLIB_COMPRESSOR_FORMAT_ZLIB, 1);
  g_autoptr (GOutputStream) memory = g_memory_output_stream_new_resizable ();
  g_autoptr (GOutputStream) rows = g_converter_output_stream_new (memory, G_CONVERTER (zlib));
  Scene scene = { .palette = &palettes[g_rand_int_range (rand, 0, G_N_ELEMENTS (palettes))] };

  scene.sun_x = g_rand_double_range (rand, 18, 78);
  scene.sun_y = g_rand_double_range (rand, 18, 36);
  for (int i = 0; i < 2; i++)
    {
      scene.peak_x[i] = g_rand_double_range (rand, 12, 84);
      scene.peak_height[i] = g_rand_double_range (rand, 18, 36 - 8 * i);
    }

  for (int y = 0; y < SIZE; y++)
    {
      guint8 row[1 + SIZE * 3] = { 0 };

      for (int x = 0; x < SIZE; x++)
        {
          guint32 color = color_at (&scene, x, y);

          for (int channel = 0; channel < 3; channel++)
            row[1 + x * 3 + channel] = color >> (16 - 8 * channel);
        }
      g_output_stream_write_all (rows, row, sizeof row, NULL, NULL, NULL);
    }

  g_output_stream_close (rows, NULL, NULL);
  return g_memory_output_stream_steal_as_bytes (G_MEMORY_OUTPUT_STREAM (memory));
}

static void
append_uint32 (GByteArray *png,
               guint32 value)
{
  value = GUINT32_TO_BE (value);
  g_byte_array_append (png, (const guint8 *) &value, sizeof value);
}

static void
append_chunk (GByteArray *png,
              const char *type,
              gconstpointer data,
              gsize size)
{
  guint32 crc = G_MAXUINT32;

  append_uint32 (png, size);
  g_byte_array_append (png, (const guint8 *) type, 4);
  g_byte_array_append (png, data, size);

  /* GChecksum has no CRC-32. */
  for (gsize i = png->len - size - 4; i < png->len; i++)
    {
      crc ^= png->data[i];
      for (int bit = 0; bit < 8; bit++)
        crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
  append_uint32 (png, ~crc);
}

GBytes *
thumbnail_new_png (const char *name)
{
  static const guint8 signature[] = { 0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n' };
  static const guint8 header[] = { 0, 0, 0, SIZE, 0, 0, 0, SIZE, 8 /* bits */, 2 /* RGB */, 0, 0, 0 };
  g_autoptr (GBytes) pixels = paint (name);
  GByteArray *png = g_byte_array_new ();

  g_byte_array_append (png, signature, sizeof signature);
  append_chunk (png, "IHDR", header, sizeof header);
  append_chunk (png, "IDAT", g_bytes_get_data (pixels, NULL), g_bytes_get_size (pixels));
  append_chunk (png, "IEND", "", 0);

  return g_byte_array_free_to_bytes (png);
}
