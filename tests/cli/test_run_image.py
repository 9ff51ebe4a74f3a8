"""`polyop run --image` and `--labels`. python/tests compares the resizing with PyTorch's."""

import json
import math
import unittest

from command import CommandTest
from image_files import bmp, exif, jpeg, netpbm, picture, png
from model_files import copying_model, npy, read_npy

MEANS, DEVIATIONS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def ramp(x, y):
    return (7 * x + 3, 9 * y + 1, 250 - 3 * x - 4 * y)


def recoloured(rows, change):
    return [[change(pixel) for pixel in row] for row in rows]


def transposed(rows):
    return [list(column) for column in zip(*rows, strict=True)]


def mirrored(rows):
    return [row[::-1] for row in rows]


def flat(rows):
    return [sample for row in rows for pixel in row for sample in pixel]


# For a 14 by 14 input the short side becomes 16, so this one is only cropped.
PICTURE = picture(24, 16, ramp)
CROP = [row[5:19] for row in PICTURE[1:15]]


class ImageTest(CommandTest):
    def run_image(self, data, code="u1", shape=(1, 14, 14, 3), status=0):
        model = self.write("model.onnx", copying_model(("x", "y", code, shape)))
        image = self.write("image", data)
        return self.polyop("run", model, "--image", image, "--output-dir=.", status=status)

    def prepared(self, *arguments, **settings):
        """The shape and values that the model was given."""
        self.run_image(*arguments, **settings)
        return read_npy(self.folder / "y.npy")[1:]

    def assert_near(self, got, expected, tolerance):
        self.assertLessEqual(max(abs(a - b) for a, b in zip(got, expected, strict=True)), tolerance)


class Formats(ImageTest):
    def assert_shows(self, files, crop):
        for name, data in files.items():
            with self.subTest(name):
                # JPEG rounds its luma, chroma and cosine terms even at quality 100.
                self.assert_near(self.prepared(data)[1], flat(crop), 4 if "JPEG" in name else 0)

    def test_colour(self):
        deep = recoloured(PICTURE, lambda pixel: [256 * v + 128 - (128 - v) // 2 for v in pixel])
        files = {
            "PNG": png(PICTURE),
            "PNG with alpha": png(recoloured(PICTURE, lambda pixel: (*pixel, pixel[0]))),
            "16-bit PNG": png(deep, bits=16),
            "JPEG": jpeg(PICTURE),
            "progressive JPEG": jpeg(PICTURE, "-progressive"),
            "BMP": bmp(PICTURE),
            "BMP from the top": bmp(PICTURE, top_down=True),
            "PPM": netpbm(PICTURE),
            "PPM whose white is 1020": netpbm(
                recoloured(PICTURE, lambda p: [4 * v for v in p]), 1020
            ),
        }
        self.assert_shows(files, CROP)

    def test_grey(self):
        grey = recoloured(PICTURE, lambda pixel: pixel[2:])
        files = {
            "PNG": png(grey),
            "16-bit PNG with alpha": png(recoloured(grey, lambda pixel: (257 * pixel[0], 9)), 16),
            "JPEG": jpeg(grey),
            "PGM": netpbm(grey),
        }
        self.assert_shows(files, recoloured(CROP, lambda pixel: pixel[2:] * 3))

    def test_orientations(self):
        # Exif names the sides of the upright picture that the first stored row and column are on.
        stored = {
            2: mirrored(PICTURE),  # top, right
            3: mirrored(PICTURE)[::-1],  # bottom, right
            4: PICTURE[::-1],  # bottom, left
            5: transposed(PICTURE),  # left, top
            6: transposed(PICTURE)[::-1],  # right, top
            7: mirrored(transposed(PICTURE))[::-1],  # right, bottom
            8: mirrored(transposed(PICTURE)),  # left, bottom
            9: PICTURE,  # no such code
        }
        files = {f"JPEG {n}": jpeg(rows, exif=exif(n, "<>"[n % 2])) for n, rows in stored.items()}
        files["PNG"] = png(stored[6], exif=exif(6, ">"))
        files["JPEG with Exif cut short"] = jpeg(PICTURE, exif=exif(6, "<")[:31])
        files["JPEG with Exif pointing outside"] = jpeg(PICTURE, exif=b"II*\0\xff\xff\xff\xff")
        self.assert_shows(files, CROP)

    def test_bad_files(self):
        long_table = b"\xff\xc4\2\x11\0" + bytes(14) + b"\xff\xff" + bytes(510)
        for data, reason in (
            (b"\xff\xd8" + long_table + jpeg(PICTURE)[2:], "it is damaged or cut short in a Huff"),
            (jpeg(PICTURE).replace(b"\xff\xc4", b"\xff\xfe"), "it is damaged or of a rare kind"),
            (b"", "it is not a JPEG, PNG, BMP, or binary PPM or PGM image"),
            (jpeg(PICTURE)[:-40], "it is cut short"),
            (png(PICTURE)[:-8], "it is cut short"),
            (bmp(PICTURE)[:-40], "it is cut short"),
            (netpbm(PICTURE)[:-1], "it is cut short"),
            (b"P6 1 1 0\nabc", "its header is malformed"),
            (png(PICTURE, claimed_size=(24, 17)), "it is damaged"),
            (png(PICTURE, claimed_size=(17000, 17000)), "it is 17000 by 17000; it must have 1 to"),
        ):
            message = self.run_image(data, status=1).stderr
            self.assertIn(f"cannot read 'image' for input 'x': {reason}", message)


class Preparing(ImageTest):
    def test_normalized_in_either_layout(self):
        pixels = [pixel for row in CROP for pixel in row]
        planes = [[(p[c] / 255 - MEANS[c]) / DEVIATIONS[c] for p in pixels] for c in range(3)]
        first, last = flat([planes]), flat([transposed(planes)])
        for code, declared, shape, expected in (
            ("f4", ("batch", 3, 14, 14), (1, 3, 14, 14), first),
            ("f4", (2, 14, 14, 3), (2, 14, 14, 3), last * 2),
            ("f2", (3, 14, 14), (3, 14, 14), first),
        ):
            got_shape, values = self.prepared(png(PICTURE), code, declared)
            self.assertEqual(got_shape, shape)
            self.assert_near(values, expected, 2**-10 if code == "f2" else 2**-22)

    def test_free_sizes_are_224(self):
        for declared, shape in (
            (None, (1, 3, 224, 224)),
            (("n", "c", "h", "w"), (1, 3, 224, 224)),
            (("n", "h", "w", 3), (1, 224, 224, 3)),
        ):
            got_shape, values = self.prepared(png([[(9, 9, 9)]]), shape=declared)
            self.assertEqual((got_shape, set(values)), (shape, {9}))

    def test_shrinking_skips_no_pixel(self):
        stripes = picture(80, 80, lambda x, y: (250 * (x % 5 == 0), 250 * (y % 5 == 0), 0))
        self.assertEqual(self.prepared(png(stripes))[1], [50, 50, 0] * 14 * 14)

    def test_input_that_is_not_square(self):
        values = self.prepared(png(PICTURE), shape=(1, 7, 21, 3))[1]
        self.assertEqual(values, flat(row[2:23] for row in PICTURE[4:11]))

    def test_inputs_that_are_no_images(self):
        for code, shape, reason in (
            ("f4", (1, 1, 28, 28), "float32 [1,1,28,28]: an image has 3 channels"),
            ("f4", (1, 784), "an image has 3 dimensions, or 4"),
            ("i8", (1, 3, 8, 8), "an image has a floating type, or uint8"),
            ("f4", (1, 3, 20000, 20000), "has 1 to 268435456 elements"),
        ):
            self.assertIn(reason, self.run_image(png(PICTURE), code, shape, status=1).stderr)


class Classes(ImageTest):
    SCORES = (1, 1003, 1000, -math.inf, 1002, 1000, 1001)

    def classify(self, scores=SCORES, labels=None, shape=None, status=0):
        """The model's first output is the image, which is no row of scores."""
        model = copying_model(("x", "x copy", "f4", (1, 3, 4, 4)), ("scores", "y"))
        self.write("scores", npy(scores, shape=shape or (1, len(scores))))
        words = ["--image", self.write("image", png(PICTURE)), "--input=scores=scores"]
        if labels is not None:
            words += ["--labels", self.write("labels", labels)]
        return self.polyop("run", self.write("model.onnx", model), *words, status=status)

    def test_softmax_of_scores(self):
        total = math.e**3 + math.e**2 + math.e + 2
        top = ((1, 3), (4, 2), (6, 1), (2, 0), (5, 0))
        expected = "".join(f"{math.exp(power) / total:.4f}  {i:4}\n" for i, power in top)
        for shape in ((1, 7), (7,), (1, 7, 1, 1)):
            self.assertEqual(self.classify(shape=shape).stdout, expected)

    def test_probabilities_are_kept(self):
        printed = self.classify([0.25, 0, 0.75]).stdout
        self.assertEqual(printed, "0.7500     2\n0.2500     0\n0.0000     1\n")
        self.assertEqual(self.classify([2, -1]).stdout, "0.9526     0\n0.0474     1\n")

    def test_scores_that_are_not_finite(self):
        for score in (math.nan, math.inf):
            self.assertIn("scores are not finite", self.classify([0, score], status=1).stderr)

    def test_other_outputs_are_summarized(self):
        done = self.classify([1, 2, 3, 4], b"a\n", shape=(1, 2, 2))
        self.assertIn("y: float32 [1,2,2]\n  1 2 3 4\n", done.stdout)
        self.assertIn("--labels is not used", done.stderr)

    def test_labels_as_editors_save_them(self):
        names = ["tench, Tinca tinca", "", "é 显 \U0001f680"]
        for data in (
            "\n".join(names).encode(),
            "\r".join(names).encode(),
            "\r\n".join([*names, "", ""]).encode("utf-8-sig"),
            ("\ufeff" + "\r\n".join(names)).encode("utf-16-le"),
            ("\ufeff" + "\n".join(names)).encode("utf-16-be"),
        ):
            done = self.classify([0.5, 0.3, 0.2], data)
            expected = f"0.5000     0  {names[0]}\n0.3000     1\n0.2000     2  {names[2]}\n"
            self.assertEqual((done.stdout, done.stderr), (expected, ""))

    def test_labels_as_models_come_with_them(self):
        names = ["tench, Tinca tinca", "10 pence", "shark"]
        by_index = dict(enumerate(names))

        def lines(form, heading="", first=0):
            return heading + "".join(form.format(i + first, name) for i, name in by_index.items())

        for text in (
            json.dumps(names),
            json.dumps(names, indent=1),
            json.dumps(dict(reversed(by_index.items()))),
            json.dumps({"layers": [1], "id2label": by_index, "label2id": {}}, indent=2),
            json.dumps({name: i for i, name in by_index.items()}),
            json.dumps({i: ["n01", name] for i, name in by_index.items()}),
            "{" + ",\n ".join(f"{i}: {name!r}" for i, name in by_index.items()) + "}",
            lines("{}: {}\n"),
            lines("{}  {}\n"),
            lines("{}. {}\n", first=1),
            lines("  {}: {}\n", "path: data # a comment\nnames:\n") + "download: x\n",
            lines('{},"{}"\r\n', "\ufeffindex,name\r\n"),
            lines('{},/m/1,"{}"\n', "index,mid,display_name\n"),
            lines('{},"{}"\n', "Nummer,Art\n"),
            lines("{1};{0}\n", "class;label\n"),
            lines("{1}\n", "label\n"),
            lines("  - {1}\n", "nc: 3\nnames:\n"),
            lines('"{1}",{0}\n', "# fish\n\nname,target\n"),
            lines("{1}\n", "background\n"),
        ):
            for data in (text.encode(), text.lstrip("\ufeff").encode("utf-16")):
                done = self.classify([0.5, 0.3, 0.2], data)
                printed = [line[14:] for line in done.stdout.splitlines()]
                self.assertEqual((printed, done.stderr), (names, ""), text)

    def test_names_that_only_look_numbered(self):
        for names in (
            ["30 km/h", "50 km/h", "60 km/h"],
            ["1 star", "2 stars", "3 stars"],
            ["0:00", "1:00", "2:00"],
            ["0 - 2", "3 - 9", "10 - 19"],
            ["0", "1", "2"],
            ["[PAD]", "1 a", "b"],
        ):
            done = self.classify([0.5, 0.3, 0.2], "\n".join(names).encode())
            self.assertEqual([line[14:] for line in done.stdout.splitlines()], names)

    def test_labels_that_could_be_shifted_are_refused(self):
        for data, reason in (
            (b'["a", "b"', "it ends too soon"),
            (b'{"hidden_size": 1.5}', "has no list of names"),
            (b'[{"name": "a"}]', "has no list of names"),
            (b"0: a\n1: b\n1: c", "names class 1 twice"),
            (b"0: a\n1: b\n7: c", "names class 7"),
            (b"Art\na\nb\nc", "may be shifted"),
            (b'{"hidden_size": 30, "layers": 2}', "has no list of names"),
            (b"name,count\na,2\nb,1\nc,0", "may be shifted"),
        ):
            done = self.classify([0.5, 0.3, 0.2], data, status=1)
            self.assertEqual(done.stdout, "")
            self.assertIn(reason, done.stderr)

    def test_too_few_or_too_many_labels(self):
        done = self.classify([0.25, 0.75], b"a\n")
        self.assertEqual(done.stdout, "0.7500     1\n0.2500     0  a\n")
        self.assertIn("there are 1 labels for 2 classes", done.stderr)
        self.assertIn("3 labels for 2 classes", self.classify([0, 1], b"a\nb\nc").stderr)

    def test_labels_that_cannot_be_read(self):
        self.assertIn("it is not text", self.classify(labels=png(PICTURE), status=1).stderr)
        done = self.polyop("run", "model.onnx", "--labels=absent", status=1)
        self.assertIn("cannot read 'absent' for --labels: No such file", done.stderr)


if __name__ == "__main__":
    unittest.main()
