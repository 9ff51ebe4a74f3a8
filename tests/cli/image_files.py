"""Small image files. A picture is a list of rows of tuples of samples."""

import struct
import subprocess
import zlib


def picture(width, height, colour_at):
    return [[colour_at(x, y) for x in range(width)] for y in range(height)]


def samples(row, bits):
    return b"".join(sample.to_bytes(bits // 8, "big") for pixel in row for sample in pixel)


def netpbm(rows, white=255):
    kind = 5 if len(rows[0][0]) == 1 else 6
    header = f"P{kind}\n# a comment\n{len(rows[0])} {len(rows)}\n{white}\n"
    return header.encode() + b"".join(samples(row, 8 if white < 256 else 16) for row in rows)


def bmp(rows, top_down=False):
    lines = [samples([pixel[::-1] for pixel in row], 8) for row in rows]
    data = b"".join(line + bytes(-len(line) % 4) for line in lines[:: 1 if top_down else -1])
    height = -len(rows) if top_down else len(rows)
    header = struct.pack(
        "<2sI4xIIiiHH24x", b"BM", 54 + len(data), 54, 40, len(rows[0]), height, 1, 24
    )
    return header + data


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(rows, bits=8, exif=None, claimed_size=None):
    colour_type = {1: 0, 2: 4, 3: 2, 4: 6}[len(rows[0][0])]
    size = claimed_size or (len(rows[0]), len(rows))
    return (
        b"\x89PNG\r\n\x1a\n"
        + png_chunk(b"IHDR", struct.pack(">IIBB3x", *size, bits, colour_type))
        + (png_chunk(b"eXIf", exif) if exif else b"")
        + png_chunk(b"IDAT", zlib.compress(b"".join(b"\0" + samples(row, bits) for row in rows)))
        + png_chunk(b"IEND", b"")
    )


def jpeg(rows, *options, exif=None):
    """By libjpeg's encoder."""
    command = ["cjpeg", "-quality", "100", "-sample", "1x1", *options]
    data = subprocess.run(command, input=netpbm(rows), capture_output=True, check=True).stdout
    if not exif:
        return data
    notes = (b"http://ns.adobe.com/xap/1.0/\0", b"Exif\0\0" + exif)
    segments = b"".join(b"\xff\xe1" + struct.pack(">H", 2 + len(note)) + note for note in notes)
    return data[:2] + segments + data[2:]


def exif(orientation, order):
    """A TIFF directory that has the camera's make, and then the orientation."""
    entries = struct.pack(f"{order}HHI4sHHIH2x", 0x10F, 2, 4, b"cam", 0x112, 3, 1, orientation)
    start = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, 8, 2)
    return start + entries + bytes(4)
