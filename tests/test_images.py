import base64
import io
import itertools
import os
import random
import struct
import zlib

import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageDraw, ImageOps

import twinsift
from twinsift.io import load
from twinsift.match.matcher import Matcher
from twinsift.settings import Settings


def photo(seed, size=(360, 240)):
    """Noise with the spectrum of a natural scene."""
    rng = np.random.default_rng(seed)
    frequency = np.hypot(np.fft.fftfreq(size[1])[:, None], np.fft.rfftfreq(size[0])) + 0.01
    layers = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(3, *size[::-1]))) / frequency**1.5)
    pixels = 128 + 50 * layers / layers.std()
    return Image.fromarray(pixels.clip(0, 255).astype("u1").transpose(1, 2, 0))


def saved(image, kind="PNG", **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def run(cells, **settings):
    return twinsift.dedupe([{"image": cell} for cell in cells], **{"match": "image"} | settings)


def owners(cells, **settings):
    return run(cells, **settings).table["duplicate_of"].to_list()


def shape(draw, colour="black", background=(0, 0, 0, 0)):
    image = Image.new("RGBA", (200, 200), background)
    if draw == "circle":
        ImageDraw.Draw(image).ellipse((30, 30, 170, 170), colour)
    else:
        ImageDraw.Draw(image).rectangle((85, 30, 115, 170), colour)
        ImageDraw.Draw(image).rectangle((30, 85, 170, 115), colour)
    return image


def words(rng, count):
    return " ".join(
        "".join(rng.choices("aeioubcdfghklmnprst", k=rng.randint(3, 8))) for _ in range(count)
    )


def captioned(image):
    image = image.copy()
    ImageDraw.Draw(image).rectangle((0, 205, 360, 240), "navy")
    ImageDraw.Draw(image).text((8, 212), "BREAKING NEWS", font_size=18)
    return image


EDITS = {
    "thumbnail": lambda image: image.resize((120, 80)),
    "stretch": lambda image: image.resize((224, 224)),
    "square": lambda image: image.crop((60, 0, 300, 240)),
    "corner": lambda image: image.crop((100, 10, 350, 180)),
    "mirrored crop": lambda image: ImageOps.mirror(image.crop((10, 30, 290, 230))),
    "rotation": lambda image: image.rotate(3, Image.Resampling.BICUBIC),
    "letterbox": lambda image: ImageOps.pad(image, (400, 400)),
    "grey": lambda image: image.convert("L"),
    "caption": captioned,
}


@pytest.fixture(scope="module")
def album():
    return [
        saved(edit(photo(seed)), "JPEG")
        for edit in (Image.Image.copy, *EDITS.values())
        for seed in range(4)
    ]


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_matches_its_original_alone(edit):
    assert owners([photo(1), photo(2), saved(EDITS[edit](photo(1)), "JPEG")]) == [None, None, 0]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "AVIF"])
def test_each_format_is_read(kind):
    assert owners([photo(1), saved(photo(1), kind)]) == [None, 0]


def test_deep_and_print_colours_are_read():
    deep = Image.fromarray(np.asarray(photo(1).convert("L")).astype(np.uint16) * 257)
    assert owners([photo(1), saved(deep), saved(photo(1).convert("CMYK"), "JPEG")]) == [None, 0, 0]


@pytest.mark.parametrize(("orientation", "stored"), [(3, 180), (6, 90), (8, 270)])
def test_an_exif_rotation_is_applied(orientation, stored):
    exif, turned = Image.Exif(), photo(1).rotate(stored, expand=True)
    exif[0x0112] = orientation
    assert owners([photo(1), saved(turned, "JPEG", exif=exif), turned]) == [None, 0, None]


def test_transparency_is_white():
    flattened = saved(shape("circle", background="white").convert("RGB"), "JPEG")
    assert owners([shape("circle"), shape("cross"), flattened]) == [None, None, 0]


def test_colours_of_one_grey_differ():
    solids = [Image.new("RGB", (64, 64), colour) for colour in ("red", "green", "red")]
    assert run(solids).table["note"].to_list() == ["blank image"] * 3
    assert owners([shape("circle", "red"), shape("circle", "green")]) == [None, None]


def test_pages_and_charts_of_one_layout_differ():
    rng, pictures = random.Random(0), []
    for size, lines in [(11, 30), (16, 20), (36, 1)] * 4:
        page, chart = (Image.new("RGB", (640, 480), "white") for _ in range(2))
        ImageDraw.Draw(page).rectangle((0, 0, 640, 40), "navy")
        text = "\n".join(words(rng, 25) for _ in range(lines))
        ImageDraw.Draw(page).multiline_text((20, 60), text, "black", font_size=size)
        ImageDraw.Draw(chart).line((40, 20, 40, 440, 620, 440), "black", 2)
        for left in range(60, 600, 110):
            ImageDraw.Draw(chart).rectangle((left, rng.randint(40, 400), left + 80, 440), "teal")
        pictures += [page, chart]
    copies = [saved(picture, "JPEG", quality=90) for picture in pictures[:2]]
    assert owners(pictures + copies) == [None] * 24 + [0, 1]


def test_what_cannot_be_read_is_kept_with_a_note(tmp_path):
    good = saved(photo(1), "JPEG")
    header = b"IHDR" + struct.pack(">IIBBBBB", 30_000, 30_000, 8, 0, 0, 0, 0)
    tiny = saved(Image.new("L", (1, 1)))
    bomb = tiny[:12] + header + struct.pack(">I", zlib.crc32(header)) + tiny[33:]
    notes = {
        b"not a picture": "unreadable image",
        good[: len(good) // 2]: "unreadable image",
        saved(photo(1), "BMP"): "unreadable image",
        "data:image/png;base64,A": "unreadable image",
        bomb: "image over 80 megapixels",
        None: "no image",
        "ftp://localhost/a.jpg": "image not fetched (not a web address)",
        str(tmp_path / "gone.jpg"): "image file not found",
    }
    table = run([good, *notes, *notes, good]).table
    assert table["note"].to_list() == [None, *notes.values(), *notes.values(), None]
    assert table["keep"].to_list() == [True] * 17 + [False]


def test_longest_is_most_pixels():
    assert owners([photo(1).resize((120, 80)), photo(1)], keep="longest") == [1, None]


def test_every_form_of_cell_is_read(tmp_path):
    data, path = saved(photo(1)), tmp_path / "a.png"
    path.write_bytes(data)
    uri = f"data:image/png;base64,{base64.b64encode(data).decode()}"
    with Image.open(path) as unloaded:
        cells = [data, path, str(path), uri, photo(1), unloaded, {"bytes": data, "path": "b.png"}]
        table = run([*cells, {"bytes": None, "path": str(path)}]).table
    assert table["duplicate_of"].to_list() == [None] + [0] * 7
    assert table["similarity"].to_list() == [1] * 8


def test_a_hugging_face_dataset_is_read():
    datasets = pytest.importorskip("datasets")
    data = datasets.Dataset.from_dict({"image": [photo(1), photo(2), photo(1).resize((180, 120))]})
    assert twinsift.dedupe(data, match="image").table["keep"].to_list() == [True, True, False]


def test_folders_globs_and_relative_paths(tmp_path):
    (tmp_path / "sub").mkdir()
    for name, seed in [("a.jpg", 1), ("b.png", 2), ("sub/c.webp", 1)]:
        photo(seed).save(tmp_path / name)
    (tmp_path / "list.csv").write_text("Photo\na.jpg\nb.png\nsub/c.webp\n")
    files = [tmp_path / name for name in ("a.jpg", "b.png", "sub/c.webp")]
    for given in (tmp_path, tmp_path / "**" / "*.*", files):
        table = twinsift.dedupe(given, match="image").table
        assert table["id"].to_list() == ["a.jpg", "b.png", "sub/c.webp"]
        assert table["duplicate_of"].to_list() == [None, None, "a.jpg"]
    assert len(twinsift.dedupe(tmp_path / "list.csv", match="image", image="photo").kept) == 2
    against = twinsift.dedupe(tmp_path / "sub", against=[{"image": photo(1)}], match="image")
    assert against.table["in_reference"].to_list() == [True]
    for given in (tmp_path, tmp_path / "sub"):
        with pytest.raises(twinsift.Error, match="--match image"):
            twinsift.dedupe(given)
    with pytest.raises(twinsift.Error, match="--image Photo"):
        twinsift.dedupe(tmp_path / "list.csv", match="image")


def test_regrouping_reads_no_picture_again(tmp_path):
    photo(1).save(tmp_path / "a.png")
    photo(1).save(tmp_path / "b.jpg")
    result = twinsift.dedupe(tmp_path, match="image")
    for name in ("a.png", "b.jpg"):
        os.truncate(tmp_path / name, 0)
    assert result.regroup(keep="last").table["keep"].to_list() == [False, True]
    assert len(result.pairs()) == 1


@pytest.mark.parametrize("articles", [15, 200])
def test_a_logo_joins_no_articles_but_a_wire_photo_does(articles):
    rng, logo, wire = random.Random(0), photo(1), saved(photo(2))
    logos = [saved(logo.resize((180 + 3 * k, 120 + 2 * k)), "JPEG") for k in range(30)]
    rows = [{"text": words(rng, 30), "image": logos[k % 30]} for k in range(articles)]
    rows += [
        {"text": f"Earthquake strikes Chile {words(rng, 9)}", "image": wire} for _ in range(20)
    ]
    result = twinsift.dedupe(rows, match=["near", "image"])
    assert result.table["duplicate_of"].to_list() == [None] * (articles + 1) + [articles] * 19
    assert len(result.pairs()) == 20 * 19 // 2
    assert not result.explain(0, 1).matches
    assert result.explain(articles, articles + 1).matches
    assert result.regroup(match="image").table["note"][0] == "image is on many unrelated texts"


@pytest.mark.parametrize(
    "signed", ["{} - The Daily Harbour Post", "LEEDS (Daily Harbour Post) - {}"]
)
def test_a_publishers_name_does_not_make_a_logos_texts_related(signed):
    rng, logo = random.Random(0), saved(photo(1))
    rows = [{"text": signed.format(words(rng, 5)), "image": logo} for _ in range(7)]
    assert twinsift.dedupe(rows, match=["near", "image"]).kept == rows


def test_a_reference_of_texts_alone_is_compared_by_text():
    rows = [{"text": text, "image": saved(photo(k))} for k, text in enumerate(["one", "two"])]
    for reference in (["one"], [{"text": "one"}]):
        assert twinsift.dedupe(rows, match=["near", "image"], against=reference).kept == rows[1:]


def every_score(rows, **given):
    settings = Settings().update({"match": "image"} | given)
    matcher = Matcher(load(rows, settings).items(settings), settings)
    matcher.prepare(np.arange(len(rows)), every_score=True)
    a, b = np.indices((len(rows), len(rows))).reshape(2, -1)
    return matcher.rules["image"].score(a, b).reshape(len(rows), -1)


@pytest.mark.parametrize("threshold", [0.01, 0.65, 0.95])
@pytest.mark.parametrize("within", [None, "shop"])
def test_the_search_finds_what_scoring_every_pair_does(album, threshold, within):
    rows = [{"image": data, "shop": k % 3} for k, data in enumerate([*album, album[0], None])]
    scores = every_score(rows)
    assert (scores == scores.T).all()
    expected = [
        (a, b, scores[a, b])
        for a, b in itertools.combinations(range(len(rows)), 2)
        if scores[a, b] >= threshold and (not within or a % 3 == b % 3)
    ]
    pairs = twinsift.dedupe(rows, match={"image": threshold}, within=within).pairs()
    assert expected
    assert pairs.select("id_a", "id_b", "similarity").rows() == expected


@pytest.mark.parametrize("keep", ["first", "fewest", "longest"])
def test_threads_change_nothing(album, keep):
    one, three = (run(album, keep=keep, threads=threads).table for threads in (1, 3))
    assert one.equals(three)
    assert all(a % 4 == b % 4 for a, b in one.select("id", "duplicate_of").drop_nulls().rows())


def test_nothing_to_compare():
    assert run([]).table.is_empty()
    assert twinsift.dedupe(pl.DataFrame({"image": [None, None]}), match="image").table["keep"].all()


def test_a_model_adds_matches_and_takes_none_away(tmp_path, album):
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    transformers.Dinov2Model(config).save_pretrained(tmp_path)
    rows = [{"image": data} for data in [*album[:12], b"broken"]]
    plain, scores = every_score(rows), every_score(rows, image_model=str(tmp_path))
    assert (scores >= plain).all()
    threshold = float(np.median(scores[(plain == 0) & (scores > 0)]))
    result = twinsift.dedupe(rows, match={"image": threshold}, image_model=str(tmp_path))
    expected = np.argwhere(np.triu(scores >= threshold, 1))
    assert result.pairs().select("id_a", "id_b").rows() == list(map(tuple, expected))
    (tmp_path / "empty").mkdir()
    with pytest.raises(twinsift.Error, match="Cannot load the image model"):
        run(album, image_model=str(tmp_path / "empty"))
