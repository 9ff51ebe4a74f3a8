#include "photo.h"

#include "allocate.h"
#include "exif.h"
#include "jpeg.h"

#include <ctype.h>
#include <stb/stb_image.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FILE_MIB = 1024,
    MAX_PIXELS = 1 << 28
};

static bool check_size(int width, int height, Explanation *why_not)
{
    return (width > 0 && height > 0 && (int64_t)width * height <= MAX_PIXELS) ||
           REFUSE(why_not, "it is %d by %d; it must have 1 to %d pixels", width, height,
                  MAX_PIXELS);
}

/* The next number in a PPM's or PGM's header, or 0. A zero byte follows the file. */
static int netpbm_number(const char **rest)
{
    while (isspace((unsigned char)**rest) || **rest == '#')
        *rest += **rest == '#' ? strcspn(*rest, "\r\n") : 1;
    char *end;
    long long number = strtoll(*rest, &end, 10);
    *rest = end;
    return number > 0 && number <= INT32_MAX ? (int)number : 0;
}

/* stb_image 2.27 overruns its buffer on 16-bit ones, and ignores the value of white. */
static bool decode_netpbm(View file, Photo *photo, Explanation *why_not)
{
    const char *rest = (const char *)file.data + 2;
    photo->width = netpbm_number(&rest);
    photo->height = netpbm_number(&rest);
    uint32_t white = (uint32_t)netpbm_number(&rest);
    if (white == 0 || white > UINT16_MAX || !isspace((unsigned char)*rest))
        return REFUSE(why_not, "its header is malformed");
    if (!check_size(photo->width, photo->height, why_not))
        return false;

    const uint8_t *samples = (const uint8_t *)rest + 1;
    int sample_bytes = white > UINT8_MAX ? 2 : 1,
        repeats = view_has_text(file, 0, "P5") ? COLOURS : 1;
    int64_t count = (int64_t)photo->width * photo->height * COLOURS;
    if (file.data + file.size - samples < count / repeats * sample_bytes)
        return REFUSE(why_not, "it is cut short");
    photo->storage = must_allocate(count, 1);
    for (int64_t i = 0; i < count; i++) {
        uint32_t sample = number_at(samples + i / repeats * sample_bytes, sample_bytes, true);
        photo->storage[i] = (uint8_t)((MIN(sample, white) * UINT8_MAX + white / 2) / white);
    }
    return true;
}

/* stb_image makes up zeros after a file's end, so it is watched for asking for them. */
typedef struct {
    View file;
    size_t place;
    bool overrun;
} Source;

static int source_read(void *context, char *data, int size)
{
    Source *source = context;
    size_t count = MIN((size_t)size, source->file.size - source->place);
    memcpy(data, source->file.data + source->place, count);
    source->place += count;
    source->overrun |= size > 0 && count == 0;
    return (int)count;
}

static void source_skip(void *context, int size)
{
    Source *source = context;
    source->place = (size_t)clamp((int64_t)source->place + size, 0, (int64_t)source->file.size);
}

static int source_ended(void *context)
{
    const Source *source = context;
    return source->place == source->file.size;
}

static bool decode_with_stb(View file, Photo *photo, Explanation *why_not)
{
    int width, height;
    /* A BMP that is stored from the top down has a negative height. */
    if (stbi_info_from_memory(file.data, (int)file.size, &width, &height, NULL) &&
        !check_size(width, (int)MIN(llabs(height), INT32_MAX), why_not))
        return false;
    Source source = {.file = file};
    stbi_io_callbacks callbacks = {source_read, source_skip, source_ended};
    photo->storage =
        stbi_load_from_callbacks(&callbacks, &source, &photo->width, &photo->height, NULL, COLOURS);
    if (!photo->storage && !source.overrun)
        return REFUSE(why_not, "it is damaged or of a rare kind (%s)", stbi_failure_reason());
    if (!source.overrun)
        return true;
    free(photo->storage);
    return REFUSE(why_not, "it is cut short");
}

static bool decode(View file, Photo *photo, Explanation *why_not)
{
    if (view_has_text(file, 0, "P5") || view_has_text(file, 0, "P6"))
        return decode_netpbm(file, photo, why_not);
    if (view_has_text(file, 0, "\xff\xd8"))
        return jpeg_check_tables(file, why_not) && decode_with_stb(file, photo, why_not);
    if (view_has_text(file, 0, "\x89PNG") || view_has_text(file, 0, "BM"))
        return decode_with_stb(file, photo, why_not);
    return REFUSE(why_not, "it is not a JPEG, PNG, BMP, or binary PPM or PGM image");
}

static void orient(Photo *photo, Orientation orientation)
{
    ptrdiff_t row = (ptrdiff_t)photo->width * COLOURS;
    photo->top_left = photo->storage;
    photo->step_right = orientation.transposed ? row : COLOURS;
    photo->step_down = orientation.transposed ? COLOURS : row;
    if (orientation.transposed) {
        int width = photo->width;
        photo->width = photo->height;
        photo->height = width;
    }
    if (orientation.mirrored) {
        photo->top_left += (photo->width - 1) * photo->step_right;
        photo->step_right = -photo->step_right;
    }
    if (orientation.upside_down) {
        photo->top_left += (photo->height - 1) * photo->step_down;
        photo->step_down = -photo->step_down;
    }
}

bool photo_read(const char *path, Photo *photo, Explanation *why_not)
{
    Bytes bytes;
    if (!read_file(path, MAX_FILE_MIB, &bytes, why_not))
        return false;
    View file = {bytes.data, bytes.size};
    bool decoded = decode(file, photo, why_not);
    if (decoded)
        orient(photo, exif_orientation(file));
    free(bytes.data);
    return decoded;
}
