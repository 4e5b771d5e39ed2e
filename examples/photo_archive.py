"""For the keeper of a photo archive: label a folder, search it, and preview its keywords.

    python examples/photo_archive.py FOLDER ["a sentence to search for"]

It writes gallery.html, and changes nothing in the folder. `scripts/demo` leaves six photos in samples/ to try it on.
"""

import argparse
from collections import Counter
from pathlib import Path

from tuplet import Annotator, Sidecars

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("folder")
parser.add_argument("sentence", nargs="?", help="The first one downloads the text network, 1.2 GB.")
arguments = parser.parse_args()

# Label every photo. Its vector is cached, so the searches below do not read it again.
annotator = Annotator(progress=True)
results = annotator.annotate(arguments.folder)
Path("gallery.html").write_text(results.to_html(), encoding="utf-8")
print(f"Wrote gallery.html, with {len(results)} photos.")

# Screenshots and scans are marked uncertain, and their labels mean little.
photos = [result for result in results if not result["uncertain"]]
subjects = Counter(photo["tuples"][0]["labels"]["actor"] for photo in photos)
print("The commonest subjects:", ", ".join(f"{subject} ({count})" for subject, count in subjects.most_common(5)))

# A word finds its kinds too, so "animal" finds cats and dogs.
print("Animals with nobody around:")
for match in annotator.search(arguments.folder, actor="animal", without="person", k=3):
    print(f"  {match['probability']:4.0%}  {match['image']}")

if arguments.sentence:
    print(f"Most like {arguments.sentence!r}:")
    for match in annotator.search(arguments.folder, text=arguments.sentence, k=3):
        print(f"  {match['image']}")

# Without dry_run, the keywords go to XMP sidecars, where photo managers find them.
print("The keywords that the first photos would get:")
sidecars = Sidecars(dry_run=True)
for photo in photos[:5]:
    for change in sidecars.write(photo):
        print(f"  {change.sidecar}: {', '.join(change.added)}")
