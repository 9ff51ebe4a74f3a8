#include "exif.h"

#include "jpeg.h"

enum {
    PNG_SIGNATURE_BYTES = 8,
    PNG_CHUNK_HEADER = 8,
    PNG_CHECKSUM_BYTES = 4,
    TIFF_ENTRY_BYTES = 12,
    TIFF_ORIENTATION_TAG = 0x112,
    TIFF_TYPE_LONG = 4
};

static View exif_in_png(View file)
{
    View rest = view_after(file, PNG_SIGNATURE_BYTES);
    while (rest.size > 0) {
        View content = view_part(rest, PNG_CHUNK_HEADER, view_number(rest, 0, 4, true));
        if (view_has_text(rest, 4, "eXIf"))
            return content;
        rest = view_after(rest, PNG_CHUNK_HEADER + content.size + PNG_CHECKSUM_BYTES);
    }
    return rest;
}

/* Exif is laid out as a TIFF file, whose first directory has the orientation. */
static uint32_t orientation_code(View exif)
{
    bool big_endian = view_has_text(exif, 0, "MM");
    View directory = view_after(exif, view_number(exif, 4, 4, big_endian));
    for (size_t i = 0; i < view_number(directory, 0, 2, big_endian); i++) {
        View entry = view_after(directory, 2 + i * TIFF_ENTRY_BYTES);
        bool is_long = view_number(entry, 2, 2, big_endian) == TIFF_TYPE_LONG;
        if (view_number(entry, 0, 2, big_endian) == TIFF_ORIENTATION_TAG)
            return view_number(entry, 8, is_long ? 4 : 2, big_endian);
    }
    return 0;
}

Orientation exif_orientation(View file)
{
    static const Orientation orientations[] = {
        [2] = {.mirrored = true},
        [3] = {.mirrored = true, .upside_down = true},
        [4] = {.upside_down = true},
        [5] = {.transposed = true},
        [6] = {.transposed = true, .mirrored = true},
        [7] = {.transposed = true, .mirrored = true, .upside_down = true},
        [8] = {.transposed = true, .upside_down = true}};
    uint32_t code = view_has_text(file, 0, "\xff\xd8")  ? orientation_code(jpeg_exif(file))
                    : view_has_text(file, 0, "\x89PNG") ? orientation_code(exif_in_png(file))
                                                        : 0;
    return orientations[code < COUNT_OF(orientations) ? code : 0];
}
