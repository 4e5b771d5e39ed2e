"""EXIF's tags, as the XMP properties that CIPA DC-010 and Windows give them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from math import isfinite
from typing import Any

from PIL.ExifTags import GPS, Base
from PIL.TiffImagePlugin import IFDRational

from tuplet.photos.files.blocks import Blocks
from tuplet.photos.files.texts import TextDecoder
from tuplet.photos.files.xmp import Value

_PLACE = "its EXIF fields"
_SAME_NAME = {
    "tiff": """ImageWidth ImageLength BitsPerSample Compression PhotometricInterpretation Orientation SamplesPerPixel
        PlanarConfiguration YCbCrSubSampling YCbCrPositioning XResolution YResolution ResolutionUnit TransferFunction
        WhitePoint PrimaryChromaticities YCbCrCoefficients ReferenceBlackWhite Make Model Software""",
    "exif": """ExifVersion ColorSpace ComponentsConfiguration CompressedBitsPerPixel RelatedSoundFile ExposureTime
        FNumber ExposureProgram SpectralSensitivity ISOSpeedRatings ShutterSpeedValue ApertureValue BrightnessValue
        ExposureBiasValue MaxApertureValue SubjectDistance MeteringMode LightSource FocalLength FlashEnergy
        FocalPlaneXResolution FocalPlaneYResolution FocalPlaneResolutionUnit SubjectLocation ExposureIndex SensingMethod
        FileSource SceneType CustomRendered ExposureMode WhiteBalance DigitalZoomRatio FocalLengthIn35mmFilm
        SceneCaptureType GainControl Contrast Saturation Sharpness SubjectDistanceRange ImageUniqueID""",
    "exifEX": """Gamma SensitivityType StandardOutputSensitivity RecommendedExposureIndex ISOSpeed ISOSpeedLatitudeyyy
        ISOSpeedLatitudezzz CameraOwnerName BodySerialNumber LensSpecification LensMake LensModel LensSerialNumber""",
}
_TAGS = [(Base[name], f"{prefix}:{name}") for prefix, names in _SAME_NAME.items() for name in names.split()] + [
    (Base.ImageDescription, "dc:description"),
    (Base.Artist, "dc:creator"),
    (Base.Copyright, "dc:rights"),
    (Base.Software, "xmp:CreatorTool"),
    (Base.Rating, "xmp:Rating"),
    (Base.RatingPercent, "MicrosoftPhoto:Rating"),
    (Base.FlashPixVersion, "exif:FlashpixVersion"),
    (Base.ExifImageWidth, "exif:PixelXDimension"),
    (Base.ExifImageHeight, "exif:PixelYDimension"),
    (0x9214, "exif:SubjectArea"),
]
_WINDOWS_TAGS = {
    Base.XPTitle: "dc:title",
    Base.XPComment: "exif:UserComment",
    Base.XPAuthor: "dc:creator",
    Base.XPKeywords: "dc:subject",
    Base.XPSubject: "dc:description",
}
_MOMENTS = {  # a timestamp, its fraction of a second, and its zone
    (Base.DateTime, Base.SubsecTime, Base.OffsetTime): ["xmp:ModifyDate"],
    (Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal): [
        "exif:DateTimeOriginal",
        "photoshop:DateCreated",
    ],
    (Base.DateTimeDigitized, Base.SubsecTimeDigitized, Base.OffsetTimeDigitized): [
        "exif:DateTimeDigitized",
        "xmp:CreateDate",
    ],
}
_NUMBERS_AS_BYTES = {"exif:ComponentsConfiguration", "exif:FileSource", "exif:SceneType", "exif:GPSAltitudeRef"}
_COORDINATES = ("GPSLatitude", "GPSLongitude", "GPSDestLatitude", "GPSDestLongitude")
_MERGED = (GPS.GPSDateStamp, *(GPS[f"{name}Ref"] for name in _COORDINATES))  # into another tag's property
_CODED = (GPS.GPSProcessingMethod, GPS.GPSAreaInformation)  # start with the name of their encoding
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")


def properties(blocks: Blocks, decode: TextDecoder) -> Iterator[tuple[str, list[Value]]]:
    """XMP properties with their values, the preferred first. A tag of the wrong type is taken as it is."""
    tags = blocks.exif
    for tag, name in _TAGS:
        if tag in tags:
            yield name, [*_values(name, tags[tag], decode)]
    yield "exif:UserComment", [_coded_text(tags.get(Base.UserComment), blocks.big_endian, decode)]
    for tag, name in _WINDOWS_TAGS.items():
        text = _windows_text(tags.get(tag), decode)
        yield name, [part.strip() for part in text.split(";")] if name in ("dc:subject", "dc:creator") else [text]
    for parts, names in _MOMENTS.items():
        moment = _moment(*(str(tags.get(tag, "")) for tag in parts))
        for name in names:
            yield name, [moment]
    if isinstance(flash := tags.get(Base.Flash), int):
        yield "exif:Flash", [_flash(flash)]
    yield from _gps_properties(blocks, decode)


def _values(name: str, value: Any, decode: TextDecoder) -> list[str]:
    if isinstance(value, tuple):
        return [text for part in value for text in _values(name, part, decode)]
    if isinstance(value, IFDRational):
        return [f"{value.numerator}/{value.denominator}"]
    if isinstance(value, bytes) and name in _NUMBERS_AS_BYTES:
        return list(map(str, value))
    if not isinstance(value, str | bytes):
        return [str(value)]
    parts = _stored(value).split(b"\0")  # after the first there is only padding, but for an editor's copyright
    texts = [decode(part, _PLACE) for part in parts[: 2 if name == "dc:rights" else 1]]
    return ["\n".join(filter(None, texts))]


def _stored(text: str | bytes) -> bytes:
    """Undoes Pillow's guess at the encoding."""
    return text.encode("latin-1", errors="replace") if isinstance(text, str) else text


def _windows_text(value: Any, decode: TextDecoder) -> str:
    if isinstance(value, str):
        return decode(_stored(value), _PLACE)
    with suppress(TypeError, ValueError):
        if isinstance(value, bytes | tuple):
            return bytes(value).decode("utf-16-le", errors="ignore").partition("\0")[0].strip()
    return ""


def _coded_text(value: Any, big_endian: bool, decode: TextDecoder) -> str:
    """Text after eight bytes that name its encoding. Many cameras keep their own binary data there."""
    content = _stored(value) if isinstance(value, str | bytes) else b""
    if content.startswith(b"UNICODE\0"):
        text = content[8:]
        if text.startswith((b"\xff\xfe", b"\xfe\xff")):
            encoding = "utf-16"
        else:  # Windows writes little-endian whatever the file's order, which the high bytes of Latin letters show
            high_first, high_last = text[::2].count(0), text[1::2].count(0)
            if abs(high_first - high_last) > len(text.rstrip(b"\0")) // 8:
                big_endian = high_first > high_last
            encoding = "utf-16-be" if big_endian else "utf-16-le"
        return text.decode(encoding, errors="ignore").partition("\0")[0].strip()
    if content.startswith((b"ASCII", b"JIS\0", b"\0")):
        content = content[8:]
    content = content.rstrip(b"\0\xff ")
    return "" if _CONTROL.search(content) else decode(content, _PLACE)


def _moment(timestamp: str, fraction: str, zone: str) -> str:
    if not (parts := re.match(r"(?!0000)(\d{4})\D(\d\d)\D(\d\d)(?:\D(\d\d:\d\d(?::\d\d)?))?", timestamp)):
        return ""
    year, month, day, time = parts.groups()
    if time is None:
        return f"{year}-{month}-{day}"
    if (digits := re.match(r"\d+", fraction)) and time.count(":") == 2:
        time += f".{digits[0]}"
    if offset := re.match(r"[-+]\d\d:\d\d", zone):
        time += offset[0]
    return f"{year}-{month}-{day}T{time}"


def _flash(bits: int) -> dict[str, str]:
    return {
        "exif:Fired": str(bool(bits & 1)),
        "exif:Return": str(bits >> 1 & 3),
        "exif:Mode": str(bits >> 3 & 3),
        "exif:Function": str(bool(bits & 32)),
        "exif:RedEyeMode": str(bool(bits & 64)),
    }


def _gps_properties(blocks: Blocks, decode: TextDecoder) -> Iterator[tuple[str, list[Value]]]:
    for tag in GPS:
        name, value = f"exif:{tag.name}", blocks.gps.get(tag)
        if value is None or tag in _MERGED:
            continue
        if tag.name in _COORDINATES:
            yield name, [_coordinate(value, str(blocks.gps.get(GPS[f"{tag.name}Ref"], "")), tag.name)]
        elif tag is GPS.GPSTimeStamp:
            yield name, [_gps_time(blocks.gps, blocks.exif)]
        elif tag is GPS.GPSVersionID:
            yield name, [".".join(map(str, value)) if isinstance(value, bytes | tuple) else str(value)]
        elif tag in _CODED:
            yield name, [_coded_text(value, blocks.big_endian, decode)]
        else:
            yield name, [*_values(name, value, decode)]


def _minutes(parts: Any) -> Fraction | None:
    """Degrees or hours, minutes and seconds, in minutes. A camera with no fix writes 0/0."""
    parts = parts if isinstance(parts, tuple) else (parts,)
    try:
        numbers = [float(part) for part in parts]
    except (TypeError, ValueError):
        return None
    if not numbers or not isfinite(numbers[0]):
        return None
    minutes = Fraction()
    for place, number in enumerate(numbers):
        if isfinite(number):
            minutes += Fraction(number) * 60 / 60**place
    return minutes


def _coordinate(parts: Any, side: str, name: str) -> str:
    if (minutes := _minutes(parts)) is None:
        return ""
    sides = "NS" if "Latitude" in name else "EW"
    side = sides[side[:1].upper() == sides[1] or minutes < 0]
    degrees, minutes = divmod(round(abs(minutes), 8), 60)
    return f"{degrees},{float(minutes):.8f}{side}"


def _gps_time(gps: Mapping[int, Any], tags: Mapping[int, Any]) -> str:
    day = _moment(str(gps.get(GPS.GPSDateStamp) or tags.get(Base.DateTimeOriginal, "")), "", "")[:10]
    if not day or (minutes := _minutes(gps[GPS.GPSTimeStamp])) is None:
        return ""
    whole, seconds = divmod(round(minutes * 60, 3), 60)
    return f"{day}T{whole // 60:02}:{whole % 60:02}:{float(seconds):06.3f}".removesuffix(".000") + "Z"
