"""Remove what an archive's caption says about the photo rather than of what it shows."""

import html
import re

# The pieces that the patterns are made of.
_AGENCY = (
    r"(?:AP|AFP|EPA|UPI|PA|dpa|Reuters|REUTERS|Associated Press|Getty(?: Images)?|Xinhua|Bloomberg"
    r"|Shutterstock|Alamy|Unsplash|Flickr)"
)
_MAKER = r"(?i:olympus|sony|kodak|samsung|konica|minolta|nikon|canon|fujifilm|pentax|leica|panasonic|gopro|iphone)"
_PHOTO = r"(?:photo(?:graph)?|picture|image)"
_PICTURE = rf"(?:{_PHOTO}|portrait|snapshot|view|panorama|postcard|close-? ?up|detail)"
_MANNER = (  # of a picture, and so nothing that it shows
    r"(?:aerial|general|exterior|interior|side|front|rear|distant|panoramic|bird['’]?s[ -]eye|old|vintage|colou?r"
    r"|black[ -]and[ -]white|group|class|studio|formal|informal|official|outdoor|seated|standing|bust|profile"
    r"|(?:full|half|three[ -]quarter)[ -]length|head[ -]and[ -]shoulders)"
)
_ORDINAL = r"(?:first|second|third|fourth|fifth)"
_START = r"(?:^|(?<=[.!?|\n]))[ \t]*"  # of a sentence
_CLAUSE = rf"(?:{_START}|[,;/–—-]\s*)"
# The rest of a sentence. A full stop after an initial, or inside a number or an address, does not end it.
_REST = r"(?:[^.!?|\n]|(?<=\b[A-Z])\.|\.(?=\S))*"

# Each is removed in turn. Its key, a description or an example, is only for the reader.
_PATTERNS = {
    "markup": r"</?[A-Za-z][^<>]*>",
    "asides": r"\([^()]*\)|\[[^\[\]]*\]",
    "links, tags and addresses": r"\b(?:https?://|www\.)\S+|(?<!\S)[#@]\w+|(?<!\S)[^\s@]+@\S+",
    "file names": r"(?i:(?<!\S)\S+\.(?:jpe?g|png|tiff?|heic|cr[23]|nef|arw|dng)\b)",
    "frame numbers": r"\b(?:IMG|DSC[FN]?|DJI|GOPR|PXL|PICT|P)[_-]?\d{3,}\w*|\bDCIM\S*",
    "PARIS, FRANCE - JUNE 3:": (
        r"^\s*[A-Z][A-Z.,' ]{2,40}(?:, [A-Z][a-z.]+)?\s*[-–—]+\s"
        r"(?:[A-Z][A-Za-z.]+ \d\d?(?:, \d{4})?\s*[:–—-])?(?=.*[a-z])"
    ),
    "In this 2012 file photo,": rf"(?i:^\s*in this [^|\n]{{0,80}}?\b{_PHOTO}\b[^,]{{0,80}}(?:, \d{{4}})?,)",
    "rights": rf"(?i:©|\b(?:copyright|all rights reserved|courtesy of|(?:\w+ )?credit:|CC[ -]BY\b)){_REST}",
    "Army photo by": (
        rf"{_CLAUSE}(?:(?:\w+|(?:\w\.){{2,}}) ){{0,3}}?(?i:{_PHOTO}(?:s|ed)?(?: taken)? (?:by|courtesy|via)) "
        rf"(?=[A-Z]){_REST}"
    ),
    "Photo:": rf"{_CLAUSE}(?i:{_PHOTO}|photographer|source|camera|lens|negative|file name) ?:{_REST}",
    "Shot on": (
        rf"(?:{_START}|,\s*)(?i:(?:shot|taken|captured|created|processed|edited|scanned|made|uploaded|sent) "
        rf"(?:with|on|using|from|by) (?:an? |my )?)(?=i?[A-Z]){_REST}"
    ),
    "Picture taken": rf"{_START}(?i:(?:this )?{_PHOTO} (?:was )?(?:taken|released|provided|dated)\b){_REST}",
    "Name/Agency": (
        rf"(?:\b[A-Z][\w'-]* ){{0,3}}?(?:\b[A-Z][\w'-]*/)?\b{_AGENCY}\b(?: Photo)?(?:/{_REST})?(?= *(?:$|[.|\n]))"
    ),
    "camera models": rf"{_START}{_MAKER}\b(?: [A-Z0-9][\w-]*)*(?= *(?:$|[.,|\n]))",
    "exposure": r"\bf/\d+(?:\.\d+)?|\bISO ?\d+|\b\d+(?:-\d+)? ?mm\b|\b1/\d+ ?s(?:ec)?\b",
    "officials said": r", (?:according to [^.,]{1,60}|[^.,]{1,40} (?:said|says|reported))(?= *(?:\.|$))",
    "Studio portrait of": (
        rf"{_START}(?i:(?:an? |the |this )?(?:(?:{_MANNER}|close-? ?up) ){{0,4}}(?:{_PICTURE}|shot) "
        r"(?:of|shows|showing|depicts|depicting)\b)"
    ),
    ", half-length portrait,": rf"(?i:{_CLAUSE}(?:an? )?(?:{_MANNER} ){{0,3}}{_PICTURE}(?= *(?:$|[,:;.|\n])))",
    "View from": rf"{_START}(?i:(?:an? )?(?:{_MANNER} ){{0,3}}view(?= (?:from|across|along|towards?|looking)\b))",
    "front row": rf"(?i:{_CLAUSE}(?:{_ORDINAL}|front|back|rear|middle|top|bottom) row\b)",
    "from left to right": (
        rf"(?i:(?:{_CLAUSE}|\b)(?:(?:{_ORDINAL} |clockwise )?from (?:the )?(?:top )?(?:left|right|top)(?: to right)?"
        r"|left to right|l\.? ?(?:to|-) ?r\.?)(?= *(?:$|[,:;.|\n])))"
    ),
    ", facing left": (
        r"(?i:, *(?:facing|looking) (?:slightly )?(?:left|right|front|(?:north|south)?-?(?:east|west)|north|south)\b)"
    ),
}
_COMPILED = [re.compile(pattern) for pattern in _PATTERNS.values()]
_LEADING_PUNCTUATION = re.compile(r"^[\s,:;]+")

# What cameras and programs write where nobody wrote a caption.
_PLACEHOLDER = re.compile(
    rf"(?i)\W*(?:(?:\w+ ){{0,2}}digital (?:still )?camera|default|untitled|screenshot|n/?a|none|null|nan|unknown"
    rf"|(?:no )?(?:caption|description|title)|{_PHOTO}|scan|exif_jpeg_\w+|jpeg|lead technologies.*)[\W\d_]*"
)


def strip_boilerplate(caption: str) -> str:
    """The caption without credits, datelines, camera settings, file names, links or markup."""
    text = html.unescape(caption)
    text = re.sub(r"[^\S\n]+", " ", text)
    text = re.sub(r"\s*\n\s*", "\n", text)  # a line break stays, since it ends a sentence
    if _PLACEHOLDER.fullmatch(text):
        return ""
    for pattern in _COMPILED:
        text = pattern.sub(" ", text)
    return _LEADING_PUNCTUATION.sub("", text).replace("|", ".")
