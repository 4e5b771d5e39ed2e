"""Decode the text in and beside photos, which seldom says what its encoding is."""

from contextlib import suppress
from dataclasses import dataclass, field


@dataclass
class TextDecoder:
    """Text that is valid as UTF-8 is UTF-8. Any other needs `encoding`, and is never guessed at."""

    encoding: str = "utf-8-sig"
    failed: list[str] = field(default_factory=list)  # the places whose text was passed over

    def __call__(self, content: bytes, place: str, marked: str | None = None) -> str:
        """The text without its padding, or "" if no encoding fits.

        `place` tells the user where the text is, as in "its EXIF fields". `marked` is any encoding that the file
        declares for it.
        """
        for encoding in filter(None, ("utf-8-sig", marked, self.encoding)):
            with suppress(UnicodeError):
                text = content.decode(encoding).rstrip("\0")
                if "\0" not in text:  # UTF-16 may be valid as UTF-8, but is then full of these
                    return text.strip()
        self.failed.append(place)
        return ""

    @property
    def problem(self) -> str:
        """What to tell the user, if any text was passed over."""
        if not self.failed:
            return ""
        places = " and ".join(dict.fromkeys(self.failed))
        return f"the text of {places} is not UTF-8. Name its encoding, as in --encoding cp1252"
