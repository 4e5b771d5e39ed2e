"""Seeded pictures in which nothing happens: screenshots, charts, scans and blank frames."""

from io import BytesIO

import numpy as np
from faker import Faker
from matplotlib import font_manager, style
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFilter, ImageFont


def _font(family, size):
    return ImageFont.truetype(font_manager.findfont(f"DejaVu {family}"), size)


def _colour(random, low=0, high=256):
    return tuple(random.integers(low, high, 3).tolist())


def screenshot(random, words):
    """A chat on a phone, or a window with a table, code or a page of text."""
    dark, kind = random.random() < 0.4, random.integers(4)
    paper, ink = ("#1e2127", "#d7dae0") if dark else ("white", "#222222")
    width, height = (540, 1100) if kind == 0 else (1280, 800)
    draw = ImageDraw.Draw(image := Image.new("RGB", (width, height), paper))
    draw.rectangle((0, 0, width, 56), accent := _colour(random, 40, 200))
    draw.text((20, 16), "    ".join(words.words(5)).title(), "white", _font("Sans", 20))
    if kind:
        draw.rectangle((0, 56, 210, height), "#2b2f37" if dark else "#eceef2")
    for top in range(80, height - 40, 28 if kind else 84):
        if kind == 0:
            left = int(random.choice([16, 130]))
            draw.rounded_rectangle((left, top, left + 390, top + 60), 18, accent if left > 16 else "#8a8f98")
            draw.text((left + 16, top + 18), words.sentence(5)[:34], "white", _font("Sans", 19))
            continue
        draw.text((24, top), words.word().title(), ink, _font("Sans", 15))
        if kind == 1:
            for left in range(220, width, 150):
                draw.rectangle((left, top, left + 150, top + 28), outline="#999999")
                draw.text((left + 8, top + 5), f"{random.random() * 1e4:,.2f}", ink, _font("Sans", 15))
        elif kind == 2:
            code = "{} = {}({}, {})".format(*words.words(4))
            draw.text((240 + 36 * random.integers(4), top), code, _colour(random, 70, 220), _font("Sans Mono", 16))
        else:
            draw.text((250, top), words.sentence(16), ink, _font("Sans", 17))
    return image


def chart(random, words):
    with style.context(random.choice(["default", "ggplot", "dark_background", "bmh"])):
        figure = Figure(figsize=(8, 6), dpi=80)
        axes, values = figure.subplots(), random.random((6, 30))
        [
            lambda: axes.plot((values - 0.5).cumsum(axis=1).T),
            lambda: axes.bar(words.words(6, unique=True), values[:, 0]),
            lambda: axes.scatter(values[0], values[1], 400 * values[2], values[3]),
            lambda: axes.pie(values[:, 0], labels=words.words(6)),
            lambda: figure.colorbar(axes.imshow(values, aspect="auto")),
            lambda: axes.hist(random.normal(size=500), 30),
        ][random.integers(6)]()
        axes.set_title(words.sentence(4))
        figure.savefig(buffer := BytesIO())
    return Image.open(buffer).convert("RGB")


def scan(random, words):
    """A letter or a receipt, a little askew, blurred and grainy."""
    receipt = random.random() < 0.3
    paper = (int(random.integers(235, 256)), int(random.integers(228, 250)), int(random.integers(195, 245)))
    draw = ImageDraw.Draw(image := Image.new("RGB", (420 if receipt else 850, 1100), paper))
    draw.text((60, 60), words.word().upper(), "black", _font("Serif", 34))
    font = _font("Sans Mono" if receipt else random.choice(["Serif", "Sans Mono"]), 17)
    for top in range(140, int(random.integers(600, 1040)), 27):
        line = f"{words.word():<18}{random.random() * 90:8.2f}" if receipt else words.sentence(16)[:70]
        draw.text((60, top), line if random.random() < 0.9 else "", "#222222", font)
    image = image.rotate(random.normal(0, 1.2), Image.Resampling.BILINEAR, fillcolor="grey")
    return _grainy(np.asarray(image.filter(ImageFilter.GaussianBlur(0.7))), random)


def blank(random, words):
    """A lens cap, a white-out, a flat colour, or a gradient."""
    first = [_colour(random, 0, 12), _colour(random, 244), _colour(random)][random.integers(3)]
    last = first if random.random() < 0.6 else _colour(random)
    return _grainy(np.linspace(first, last, 480)[:, None].repeat(640, axis=1), random)


def _grainy(pixels, random):
    grain = random.normal(0, random.uniform(0, 8), (*pixels.shape[:2], 1))
    return Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8))


def write_non_photos(folder, each, seed):
    """Paths by kind."""
    random, words = np.random.default_rng(seed), Faker()
    words.seed_instance(seed)
    paths = {}
    for make in (screenshot, chart, scan, blank):
        paths[make.__name__] = [folder / f"{make.__name__}{number}.jpg" for number in range(each)]
        for path in paths[make.__name__]:
            make(random, words).save(path, quality=90)
    return paths
