"""EXIF's tags, as the XMP properties that CIPA DC-010 and Windows give them.

Cameras and programs write tags of the wrong type, so no value's type is assumed: each is an `object`.
"""

import codecs
import re
from collections.abc import Iterator
from fractions import Fraction
from math import isfinite

from PIL.ExifTags import GPS, Base
from PIL.TiffImagePlugin import IFDRational

from tuplet.photos.files.blocks import Blocks
from tuplet.photos.files.texts import TextDecoder
from tuplet.photos.files.xmp import Property

_PLACE = "its EXIF fields"
_SAME_NAME = {  # by XMP prefix, the tags that keep their names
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
_RENAMED = [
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
_NOT_RENAMED = [(Base[name], f"{prefix}:{name}") for prefix, names in _SAME_NAME.items() for name in names.split()]
_PLAIN_TAGS = _NOT_RENAMED + _RENAMED  # tags whose values need no conversion but to text
_WINDOWS_TAGS = {
    Base.XPTitle: "dc:title",
    Base.XPComment: "exif:UserComment",
    Base.XPAuthor: "dc:creator",
    Base.XPKeywords: "dc:subject",
    Base.XPSubject: "dc:description",
}
_WINDOWS_LISTS = ("dc:subject", "dc:creator")  # whose items are separated by ";"
_TIMESTAMPS = {  # by the tags of a date and time, of its fraction of a second, and of its zone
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
_COORDINATES = {  # each with the tag of its hemisphere, and the letters of the positive and the negative one
    GPS.GPSLatitude: (GPS.GPSLatitudeRef, "NS"),
    GPS.GPSLongitude: (GPS.GPSLongitudeRef, "EW"),
    GPS.GPSDestLatitude: (GPS.GPSDestLatitudeRef, "NS"),
    GPS.GPSDestLongitude: (GPS.GPSDestLongitudeRef, "EW"),
}
# These become part of another tag's property.
_GPS_MERGED = {GPS.GPSDateStamp, *(hemisphere for hemisphere, _ in _COORDINATES.values())}
_GPS_CODED_TEXTS = (GPS.GPSProcessingMethod, GPS.GPSAreaInformation)
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")  # bytes that no text has
_DATE_TIME = re.compile(r"(?!0000)(\d{4})\D(\d\d)\D(\d\d)(?:\D(\d\d:\d\d(?::\d\d)?))?")


def properties(blocks: Blocks, decode: TextDecoder) -> Iterator[Property]:
    """XMP properties with their values, some of which may be blank. Of two with one name, the first is preferred."""
    tags = blocks.exif
    for tag, name in _PLAIN_TAGS:
        if tag in tags:
            yield name, _texts(name, tags[tag], decode)

    yield "exif:UserComment", [_coded_text(tags.get(Base.UserComment), blocks.big_endian, decode)]

    for tag, name in _WINDOWS_TAGS.items():
        text = _windows_text(tags.get(tag), decode)
        if name in _WINDOWS_LISTS:
            yield name, [item.strip() for item in text.split(";")]
        else:
            yield name, [text]

    for timestamp_tags, names in _TIMESTAMPS.items():
        date_time, fraction, zone = (str(tags.get(tag, "")) for tag in timestamp_tags)
        timestamp = _timestamp(date_time, fraction, zone)
        for name in names:
            yield name, [timestamp]

    flash = tags.get(Base.Flash)
    if isinstance(flash, int):
        yield "exif:Flash", [_flash(flash)]

    for tag in GPS:
        if blocks.gps.get(tag) is not None and tag not in _GPS_MERGED:
            yield f"exif:{tag.name}", _gps_texts(tag, blocks, decode)


def _texts(name: str, value: object, decode: TextDecoder) -> list[str]:
    """A tag's value as XMP writes it for the property `name`: one text for each item."""
    if isinstance(value, tuple):
        return [text for item in value for text in _texts(name, item, decode)]
    if isinstance(value, IFDRational):
        return [f"{value.numerator}/{value.denominator}"]
    if isinstance(value, bytes) and name in _NUMBERS_AS_BYTES:
        return list(map(str, value))
    if not isinstance(value, str | bytes):
        return [str(value)]
    # A text ends at a 0, and padding follows. Only a copyright has two: the photographer's, and then the editor's.
    count = 2 if name == "dc:rights" else 1
    parts = _stored_bytes(value).split(b"\0")[:count]
    lines = [decode(part, _PLACE) for part in parts]
    return ["\n".join(filter(None, lines))]


def _stored_bytes(text: str | bytes) -> bytes:
    """The bytes that the file holds. Pillow decodes any text as Latin-1, which this undoes."""
    return text.encode("latin-1", errors="replace") if isinstance(text, str) else text


def _windows_text(value: object, decode: TextDecoder) -> str:
    """The text of one of Windows's tags, which should be UTF-16 stored as bytes."""
    if isinstance(value, str):
        return decode(_stored_bytes(value), _PLACE)
    if not isinstance(value, bytes | tuple):
        return ""
    try:
        return _utf16_text(bytes(value), "utf-16-le")
    except (TypeError, ValueError):  # a tuple of something else than bytes
        return ""


def _coded_text(value: object, big_endian: bool, decode: TextDecoder) -> str:
    """The text after eight bytes that name its encoding. Many cameras keep binary data there, which gives ""."""
    if not isinstance(value, str | bytes):
        return ""
    content = _stored_bytes(value)
    if content.startswith(b"UNICODE\0"):
        return _utf16_text(content[8:], _utf16_encoding(content[8:], big_endian))
    if content.startswith((b"ASCII", b"JIS\0", b"\0")):
        content = content[8:]
    content = content.rstrip(b"\0\xff ")
    if _CONTROL.search(content):
        return ""
    return decode(content, _PLACE)


def _utf16_encoding(content: bytes, big_endian: bool) -> str:
    """The byte order should be the file's, but Windows always writes little-endian.

    The high byte of a Latin letter is 0, so a clear excess of zeros in even or in odd places shows the real order.
    """
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even_zeros = content[::2].count(0)
    odd_zeros = content[1::2].count(0)
    if abs(even_zeros - odd_zeros) > len(content.rstrip(b"\0")) // 8:
        big_endian = even_zeros > odd_zeros
    return "utf-16-be" if big_endian else "utf-16-le"


def _utf16_text(content: bytes, encoding: str) -> str:
    text, _, _ = content.decode(encoding, errors="ignore").partition("\0")
    return text.strip()


def _timestamp(date_time: str, fraction: str = "", zone: str = "") -> str:
    """XMP's form of "2019:07:08 09:10:11", "25" and "+02:00", which is 2019-07-08T09:10:11.25+02:00."""
    match = _DATE_TIME.match(date_time)
    if not match:
        return ""
    year, month, day, time = match.groups()
    if time is None:
        return f"{year}-{month}-{day}"
    digits = re.match(r"\d+", fraction)
    has_seconds = time.count(":") == 2
    if digits and has_seconds:
        time += f".{digits[0]}"
    offset = re.match(r"[-+]\d\d:\d\d", zone)
    if offset:
        time += offset[0]
    return f"{year}-{month}-{day}T{time}"


def _flash(bits: int) -> dict[str, str]:
    """EXIF packs five values into one number, and XMP spells them out."""
    return {
        "exif:Fired": str(bool(bits & 1)),
        "exif:Return": str((bits >> 1) & 3),
        "exif:Mode": str((bits >> 3) & 3),
        "exif:Function": str(bool(bits & 32)),
        "exif:RedEyeMode": str(bool(bits & 64)),
    }


def _gps_texts(tag: GPS, blocks: Blocks, decode: TextDecoder) -> list[str]:
    value = blocks.gps[tag]
    if tag in _COORDINATES:
        hemisphere_tag, letters = _COORDINATES[tag]
        return [_coordinate(value, str(blocks.gps.get(hemisphere_tag, "")), letters)]
    if tag is GPS.GPSTimeStamp:
        date = blocks.gps.get(GPS.GPSDateStamp) or blocks.exif.get(Base.DateTimeOriginal, "")
        return [_gps_timestamp(str(date), value)]
    if tag is GPS.GPSVersionID:
        numbers = value if isinstance(value, bytes | tuple) else [value]
        return [".".join(map(str, numbers))]
    if tag in _GPS_CODED_TEXTS:
        return [_coded_text(value, blocks.big_endian, decode)]
    return _texts(f"exif:{tag.name}", value, decode)


def _coordinate(value: object, hemisphere: str, letters: str) -> str:
    """Degrees, minutes and the hemisphere's letter, as in "33,51.40800000S". `letters` is "NS" or "EW"."""
    minutes = _in_minutes(value)
    if minutes is None:
        return ""
    positive, negative = letters[0], letters[1]
    is_negative = minutes < 0 or hemisphere[:1].upper() == negative
    degrees, minutes = divmod(round(abs(minutes), 8), 60)
    return f"{degrees},{float(minutes):.8f}{negative if is_negative else positive}"


def _gps_timestamp(date: str, time: object) -> str:
    """A date, and a time of day in UTC, as in "2019-07-08T13:10:11Z"."""
    day, _, _ = _timestamp(date).partition("T")
    minutes_of_day = _in_minutes(time)
    if not day or minutes_of_day is None:
        return ""
    whole_minutes, seconds = divmod(round(minutes_of_day * 60, 3), 60)
    hours, minutes = divmod(whole_minutes, 60)
    clock = f"{hours:02}:{minutes:02}:{float(seconds):06.3f}".removesuffix(".000")
    return f"{day}T{clock}Z"


def _in_minutes(value: object) -> Fraction | None:
    """(degrees or hours, minutes, seconds) in minutes. A camera with no fix writes 0/0, which gives None."""
    parts = value if isinstance(value, tuple) else (value,)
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
