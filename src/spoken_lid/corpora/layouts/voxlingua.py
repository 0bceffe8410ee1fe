"""VoxLingua107: a folder for each language, of clips named for their video and times."""

import re

from spoken_lid.corpora.listing import Listing, Request
from spoken_lid.corpora.manifest import Row, build_manifest

_CLIP = re.compile(r"(.+?)(?:__U__S\d+)?---\d+\.\d+-\d+\.\d+")


def matches(request: Request) -> bool:
    tree = request.tree
    clips = sum(bool(_CLIP.fullmatch(file.stem)) for file in tree.audio)
    return not tree.is_file and 2 * clips > len(tree.audio)


def read(request: Request) -> Listing:
    """The video stands in for the speaker. ``dev`` is the corpus's only test set."""
    tree = request.tree
    rows: list[Row] = []
    for file in tree.audio:
        clip = _CLIP.fullmatch(file.stem)
        is_held_out = tree.split_of(file.parent) != "train"
        rows.append(
            {
                "path": str(file),
                "language": file.parent.name,
                "speaker": clip[1] if clip else "",
                "split": "test" if is_held_out else "train",
            }
        )
    return Listing(request.without_leaks(build_manifest(rows)))
