"""Tell a caption from what cameras and programs write where a caption would go."""

import re

# Words that cameras and programs write: makers' names, words for any photo, and phones' codes for their camera modes.
_MAKERS = """acer agfa agfaphoto apple asus benq blackberry canon casio dji epson fuji fujifilm ge
    gopro hasselblad hewlett hp htc huawei insta360 jvc kodak konica kyocera leica lenovo lg lumix medion minolta
    motorola nikon nokia olympus om oneplus oppo packard panasonic pentax polaroid praktica ricoh rollei samsung sanyo
    sharp sigma sony techwin toshiba vivitar vivo vluu xiaomi"""
_GENERIC = """ascii binary by camcorder camera caption comment coolpix csc cyber cybershot default description digimax
    digital dsc easyshare eos exif finepix galaxy here ii iii image imaging img iphone iv jpeg jpg mark my na no none
    null optio photo photos pic picture pictures png powershot screenshot shot still title undefined unknown untitled
    user zoom"""
_MODES = "bst btf btm cof dav edf fbt hdr hdrpl mde mmexport nfd nor oznor ptfbty ptr qrf rbsh rbt rhdr rpt sdr"
_MACHINE_WORDS = frozenset(f"{_MAKERS} {_GENERIC} {_MODES}".split())
_WORD = re.compile(r"[^\W_]+")
_CODE = re.compile(r"[a-z]|[a-z]*[0-9][a-z0-9]*")  # a letter, or a model's or a file's number
_MACHINE_TEXT = re.compile(
    # "Created with GIMP"
    r"^(file )?(created|made|written|processed|generated|edited|optimi[sz]ed|compressed|converted|resized|scanned) "
    r"(with|by|using|on|in) \S+( \S+){0,4}$"
    r"|^(creator|software|maker|ver|filter|dcim)\s*[:\\/]"  # "Software: …", or a path on the camera's card
    r"|\bjpeg (library|encoder|v\d)|lead technologies|acd systems|applemark|\bffmpeg|^lav[cf]\d"  # an encoder's stamp
    r"|^<[^<>]*>$|^<\?xml|^\[?\{\s*\""  # a camera's name in brackets, markup, or JSON
    r"|(\b\w+ ?[=:] ?-?\d[\d.]*\b[^=:]{1,9}?){3}"  # settings
    r"|^\S+\.(jpe?g|png|tiff?|heic|gif|webp|dng|cr[23]|nef|arw)$",  # a file's name
    re.IGNORECASE | re.DOTALL,
)
_LOOKED_AT = 300  # characters. What a program writes shows by then.


def is_placeholder(text: str, file_stem: str = "") -> bool:
    """Whether a text is blank, or no more than a camera's name, a program's note, or a name such as `file_stem`."""
    text = text[:_LOOKED_AT]
    is_file_name = text == file_stem and " " not in text  # a name with spaces may well be a caption
    if is_file_name or _MACHINE_TEXT.search(text):
        return True
    words = [word for word in _WORD.findall(text.casefold()) if not _CODE.fullmatch(word)]
    return all(word in _MACHINE_WORDS for word in words)
