"""Write a family's published.json: the digests by which parts of these encoders are checked.

    python -m tools.encoder_digests facebook/w2v-bert-2.0 openai/whisper-small

Each is downloaded whole at its newest commit, and checked against the hub's own SHA-256.
"""

import inspect
import json
import sys
from pathlib import Path

from huggingface_hub import snapshot_download

from spoken_lid.systems.encoder import hub
from spoken_lid.systems.encoder.families import open_family
from spoken_lid.systems.encoder.files import EncoderFiles, part_digest


def main(names: list[str]) -> None:
    for name in names:
        folder = snapshot_download(name, allow_patterns=["*.json", "model.safetensors"])
        files = EncoderFiles(name, Path(folder))
        if not hub.is_intact(files):
            sys.exit(f"{folder}: the weights are damaged")
        family = open_family(files)
        split = family.split(files.tensors())
        parts = family.parts(family.layers, family.has_decoder)
        digests = {part: part_digest(split[part]) for part in parts}
        table = family.published() | {name: {"revision": files.folder.name, "digests": digests}}
        path = Path(inspect.getfile(type(family))).with_name("published.json")
        path.write_text(json.dumps(table, indent=2) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
