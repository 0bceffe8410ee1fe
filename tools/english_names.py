"""python -m tools.english_names: write the names of the commonest labels, from the Unicode CLDR."""

import json

from langcodes.data_dicts import LANGUAGE_ALPHA3

from spoken_lid import Recognizer
from spoken_lid.formats.language_names import COMMON_NAMES_PATH, look_up_name
from spoken_lid.recognition.ready import READY_MODELS


def main() -> None:
    labels = {"unknown", *(code for code in LANGUAGE_ALPHA3 if len(code) == 2)}
    for model in READY_MODELS:
        labels.update(Recognizer.load(model, prepare=False).languages)
    names = {label: look_up_name(label) for label in sorted(labels)}
    COMMON_NAMES_PATH.write_text(json.dumps(names) + "\n")


if __name__ == "__main__":
    main()
