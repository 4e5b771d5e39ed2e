"""tuplet untag"""

import click

from tuplet.cli.options import dry_run_option, exclude_option
from tuplet.errors import require_extra


@click.command(short_help="Take Tuplet's keywords out of sidecars.")
@click.argument("photos", nargs=-1, required=True)
@exclude_option
@dry_run_option
def untag(photos: tuple[str, ...], exclude: tuple[str, ...], dry_run: bool) -> None:
    """Remove all that annotate --xmp wrote, and nothing else. PHOTOS are files, or folders to search."""
    require_extra("photos")
    from tuplet.cli.console import Console
    from tuplet.cli.tagging import untag_all
    from tuplet.photos.files.finding import find_photos
    from tuplet.photos.sidecars import Sidecars

    paths = find_photos(photos, exclude)
    with Console() as console:
        untag_all(paths, Sidecars(dry_run=dry_run, progress=console), console)
    console.exit_if_skipped()
