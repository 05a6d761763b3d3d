"""The `image` rule beside imagehash's pHash: what it finds, and how fast.

Usage: images.py PHOTOS [--copies FOLDER] [--count N] [--seed N] [--model NAME] [--only PART]

PHOTOS is a folder of distinct JPEG photos. FOLDER holds labelled copies: its labels.csv has the
columns path, label and edit, and the edit of each label's source is "original". Times are CPU time.
"""

import argparse
import io
import random
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import imagehash
import numpy as np
import polars as pl
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from timing import header, row

import twinsift
from twinsift.encoders.image import blank, describe

Edit = Callable[[Image.Image, random.Random], Image.Image]


def jpeg(image: Image.Image, quality: int = 85) -> bytes:
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=quality)
    return stream.getvalue()


def cpu_seconds(job: Callable[[], object]) -> float:
    began = time.process_time()
    job()
    return time.process_time() - began


def free_crop(image: Image.Image, rng: random.Random) -> Image.Image:
    width, height = (round(side * rng.uniform(0.55, 0.95)) for side in image.size)
    left, top = rng.randint(0, image.width - width), rng.randint(0, image.height - height)
    return image.crop((left, top, left + width, top + height))


def rotation(image: Image.Image, rng: random.Random) -> Image.Image:
    angle = rng.choice([-1, 1]) * rng.uniform(1, 6)
    return image.rotate(angle, Image.Resampling.BICUBIC, expand=rng.random() < 0.3)


def _banner(image: Image.Image, rng: random.Random) -> Image.Image:
    image, top = image.copy(), image.height * rng.uniform(0.8, 0.88)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, top, *image.size), "darkred")
    draw.text((5, top), "LIVE FROM THE SCENE", font_size=image.height / 12)
    return image


_SMALL_EDITS: list[Edit] = [
    _banner,
    lambda image, rng: ImageOps.mirror(image),
    lambda image, rng: ImageOps.scale(image, rng.uniform(0.4, 0.8)),
    lambda image, rng: ImageEnhance.Brightness(image).enhance(rng.uniform(0.7, 1.3)),
    lambda image, rng: ImageOps.pad(image, (max(image.size),) * 2),
]


def three_edits(image: Image.Image, rng: random.Random) -> Image.Image:
    for edit in [rng.choice([free_crop, rotation]), *rng.sample(_SMALL_EDITS, 2)]:
        image = edit(image, rng)
    return image


def hard_copies(photos: Sequence[Path], rng: random.Random) -> pl.DataFrame:
    rows = []
    for photo in photos:
        image = Image.open(photo).convert("RGB")
        rows.append((photo.read_bytes(), photo.name, "original"))
        for edit in (free_crop, rotation, three_edits):
            rows.append((jpeg(edit(image, rng), 75), photo.name, edit.__name__.replace("_", " ")))
    return pl.DataFrame(rows, ["image", "label", "edit"], orient="row")


def quality(name: str, copies: pl.DataFrame, model: str | None) -> None:
    """The share of copies that match their original, and the precision of all pairs."""
    label, edit = copies["label"].to_numpy(), copies["edit"].to_numpy()
    same = label[:, None] == label
    pairs = twinsift.dedupe(copies, match="image", image_model=model).pairs()
    ours = np.zeros_like(same)
    ours[pairs["id_a"], pairs["id_b"]] = True
    hashes = [
        int(str(imagehash.phash(Image.open(io.BytesIO(data)))), 16) for data in copies["image"]
    ]
    codes = np.array(hashes, np.uint64)
    apart = np.bitwise_count(codes[:, None] ^ codes)
    # pHash gets the widest distance at which 99% of its pairs are right.
    widest = max(d for d in range(33) if not d or same[np.triu(apart <= d, 1)].mean() >= 0.99)
    found = [ours, np.triu(apart <= widest, 1)]
    hits = [((each | each.T) & same)[:, edit == "original"].any(axis=1) for each in found]
    is_copy = ~np.isin(edit, ["original", "distractor"])
    header(f"{name}, {len(copies):,} pictures", "twinsift", f"pHash within {widest} bits")
    for kind in sorted(set(edit[is_copy])):
        row(kind, *(f"{hit[edit == kind].mean():.3f}" for hit in hits))
    row("all copies", *(f"{hit[is_copy].mean():.3f}" for hit in hits))
    row("pair precision", *(f"{same[each].mean():.4f} of {each.sum():,}" for each in found))


def speed(photos: Sequence[Path]) -> None:
    """Enlarged photos get some grain, without which they would decode too easily."""
    grain = np.random.default_rng(0).normal(0, 3, (1152, 1728, 1))
    enlarged = (Image.open(photo).convert("RGB").resize((1728, 1152)) for photo in photos)
    files = [jpeg(Image.fromarray((each + grain).clip(0, 255).astype("u1"))) for each in enlarged]
    jobs: dict[str, Callable[[], object]] = {
        "imagehash.phash": lambda: [imagehash.phash(Image.open(io.BytesIO(f))) for f in files],
        "twinsift.dedupe": lambda: twinsift.dedupe([{"image": f} for f in files], match="image"),
    }
    seconds = {name: min(cpu_seconds(job) for _ in range(4)) for name, job in jobs.items()}
    header(
        f"2-megapixel JPEGs of {np.mean(list(map(len, files))) / 1000:.0f} kB", "ms each", "Speed"
    )
    for name, taken in seconds.items():
        row(name, f"{taken / len(files) * 1000:.2f}", f"{seconds['imagehash.phash'] / taken:.1f}x")


def scale(photos: Sequence[Path], count: int, seed: int) -> None:
    """Distinct pictures are collages of four scraps of photos. One in ten is a crop of another."""
    images = [Image.open(photo).convert("RGB") for photo in photos]

    def scrap(size: tuple[int, int], rng: random.Random) -> Image.Image:
        image, angle = rng.choice(images), rng.uniform(0, 2 * np.pi)
        zoom = rng.uniform(0.4, 0.8) * min(image.size) / np.hypot(*size)
        spare = zoom * np.hypot(*size) / 2
        x, y = (rng.uniform(spare, side - spare) for side in image.size)
        cos, sin, (u, v) = zoom * np.cos(angle), zoom * np.sin(angle), np.divide(size, 2)
        view = (cos, -sin, x - cos * u + sin * v, sin, cos, y - sin * u - cos * v)
        return image.transform(size, Image.Transform.AFFINE, view)

    def make(number: int) -> bytes:
        is_copy = number % 10 == 9
        rng = random.Random(f"{seed} {number - is_copy}")
        collage, x, y = Image.new("RGB", (480, 320)), rng.randint(160, 320), rng.randint(110, 210)
        for left, width in ((0, x), (x, 480 - x)):
            for top, height in ((0, y), (y, 320 - y)):
                collage.paste(scrap((width, height), rng), (left, top))
        return jpeg(free_crop(collage, rng) if is_copy else collage)

    with ThreadPoolExecutor() as pool:
        table = pl.DataFrame({"image": list(pool.map(make, range(count)))})
    twinsift.dedupe(table.head(100), match="image")
    began = time.process_time()
    result = twinsift.dedupe(table, match="image")
    both = time.process_time() - began
    sample, room = table["image"].head(2000), blank(1)
    reading = (
        cpu_seconds(lambda: [describe(data, room, 0) for data in sample]) / len(sample) * count
    )
    header(f"{count:,} JPEGs of 480 by 320", "Decoding and describing", "All the rest", "Dropped")
    dropped = (~result.table["keep"]).sum()
    row("CPU seconds", f"{reading:.1f}", f"{both - reading:.1f}", f"{dropped:,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--copies", type=Path)
    parser.add_argument("--count", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--model")
    parser.add_argument("--only", choices=["quality", "speed", "scale"])
    args = parser.parse_args()
    photos = sorted(args.photos.glob("*.jpg"))
    if args.only in (None, "quality"):
        if args.copies:
            labels = pl.read_csv(args.copies / "labels.csv")
            files = pl.Series([(args.copies / path).read_bytes() for path in labels["path"]])
            quality("Labelled copies", labels.with_columns(image=files), args.model)
        quality("Harder edits", hard_copies(photos, random.Random(args.seed)), args.model)
    if args.only in (None, "speed"):
        speed(photos[:30])
    if args.only in (None, "scale"):
        scale(photos, args.count, args.seed)


if __name__ == "__main__":
    main()
