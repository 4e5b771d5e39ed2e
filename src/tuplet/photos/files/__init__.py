"""Photos on disk: finding and decoding them, their metadata, and XMP.

Which files there are:
    finding        photos in folders, and the photo that a name in a table means
    beside         a photo's sidecars, notes and RAW twins

Their pixels:
    opening        open a file, or say why it cannot be read
    decoding       the picture as a viewer shows it

Their metadata, from bytes to one XMP packet:
    blocks         find the XMP, EXIF and IPTC blocks in a file, with `png` for that format's chunks
    exif, iptc     turn a block into XMP properties, with `texts` to decode its text
    metadata       merge them all, as a sidecar must hold them
    xmp            read and edit a packet
    keyword_lists  the three properties that hold keywords

Their captions:
    own_captions   the caption that a person left in or beside a photo
    placeholders   what cameras write where a caption would go
"""
