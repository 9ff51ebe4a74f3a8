#include "jpeg.h"

enum {
    MARKER = 0xff,
    FIRST_SEGMENT_KIND = 0xc0,
    HUFFMAN_TABLES = 0xc4,
    FIRST_RESTART = 0xd0,
    END_OF_IMAGE = 0xd9,
    START_OF_SCAN = 0xda,
    APP1 = 0xe1,

    CODE_LENGTHS = 16,
    MAX_CODES = 256,
    AC_TABLE = 0x10 /* is added to its number, for a table's id */
};

typedef struct {
    uint32_t kind;
    View content;
} Segment;

static bool has_length(uint32_t kind)
{
    return kind >= FIRST_SEGMENT_KIND && kind != MARKER &&
           (kind < FIRST_RESTART || kind > END_OF_IMAGE);
}

/* It passes over padding, and the coded data that follows a scan's segment. */
static bool next_segment(View *rest, Segment *segment)
{
    for (; rest->size > 0; *rest = view_after(*rest, 1)) {
        uint32_t kind = rest->data[0] == MARKER ? view_byte(*rest, 1) : 0;
        if (kind == END_OF_IMAGE)
            break;
        if (has_length(kind)) {
            View whole = view_part(*rest, 0, 2 + view_number(*rest, 2, 2, true));
            *segment = (Segment){kind, view_after(whole, 4)};
            *rest = view_after(*rest, whole.size);
            return true;
        }
    }
    return false;
}

View jpeg_exif(View file)
{
    for (Segment segment; next_segment(&file, &segment);)
        if (segment.kind == APP1 && view_has_text(segment.content, 0, "Exif"))
            return view_after(segment.content, sizeof "Exif\0");
    return view_part(file, 0, 0);
}

static bool define_tables(View rest, bool *is_defined)
{
    while (rest.size > 0) {
        size_t codes = 0;
        for (size_t length = 1; length <= CODE_LENGTHS; length++)
            codes += view_byte(rest, length);
        if (codes > MAX_CODES || 1 + CODE_LENGTHS + codes > rest.size)
            return false;
        is_defined[rest.data[0]] = true;
        rest = view_after(rest, 1 + CODE_LENGTHS + codes);
    }
    return true;
}

/* A progressive scan has only some of the coefficients, and needs no table to refine the first. */
static bool has_its_tables(View scan, const bool *is_defined)
{
    size_t end = 1 + 2 * view_byte(scan, 0);
    bool needs_dc = view_byte(scan, end) == 0 && view_byte(scan, end + 2) >> 4 == 0;
    bool needs_ac = view_byte(scan, end + 1) > 0;
    for (size_t place = 2; place < end; place += 2) {
        uint32_t tables = view_byte(scan, place);
        if ((needs_dc && !is_defined[tables >> 4]) ||
            (needs_ac && !is_defined[AC_TABLE + (tables & 0xf)]))
            return false;
    }
    return true;
}

bool jpeg_check_tables(View file, Explanation *why_not)
{
    bool is_defined[UINT8_MAX + 1] = {false}, has_scan = false;
    for (Segment segment; next_segment(&file, &segment);) {
        if (segment.kind == HUFFMAN_TABLES && !define_tables(segment.content, is_defined))
            return REFUSE(why_not, "it is damaged or cut short in a Huffman table");
        if (segment.kind == START_OF_SCAN && !has_its_tables(segment.content, is_defined))
            return REFUSE(why_not, "it is damaged or of a rare kind (a Huffman table is missing)");
        has_scan = has_scan || segment.kind == START_OF_SCAN;
    }
    return has_scan || REFUSE(why_not, "it is cut short");
}
