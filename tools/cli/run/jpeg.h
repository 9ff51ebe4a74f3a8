/* The segments of a JPEG file, for what stb_image does not do with them. */
#ifndef POLYOP_CLI_RUN_JPEG_H
#define POLYOP_CLI_RUN_JPEG_H

#include "view.h"

/* Empty if there is none. */
View jpeg_exif(View file);

/* stb_image 2.27 overruns its memory if a Huffman table is too long, and makes a picture up if one
 * is missing. */
bool jpeg_check_tables(View file, Explanation *why_not);

#endif
