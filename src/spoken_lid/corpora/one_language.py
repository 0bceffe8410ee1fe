"""Speech to add to a model, which may be the folder of a single language, named for it."""

import pandas as pd

from spoken_lid.core.files import AnyPath
from spoken_lid.corpora.layouts import folders
from spoken_lid.corpora.listing import Request
from spoken_lid.corpora.manifest import some_of
from spoken_lid.corpora.paths import Tree
from spoken_lid.corpora.reading import has_layout, read_corpus
from spoken_lid.errors import CorpusError
from spoken_lid.formats.language_names import language_code
from spoken_lid.formats.text import escape_name
from spoken_lid.parameters.corpus import CorpusSettings


def read_added_corpus(path: AnyPath, settings: CorpusSettings) -> pd.DataFrame:
    """As `read_corpus`, but the folder's own name may stand in for ``settings.language``."""
    tree = Tree.at(path)
    if settings.language or tree.is_file:
        return read_corpus(path, settings)
    if has_layout(path, settings) and any(read_corpus(path, settings, labelled=False)["language"]):
        return read_corpus(path, settings)
    name = escape_name(tree.root.name)
    subfolders = folders.read(Request(tree, settings, labelled=False)).manifest["language"]
    if _is_one_language(name, set(subfolders) - {""}):
        settings = settings.model_copy(update={"language": name})
    return read_corpus(path, settings)


def _is_one_language(name: str, subfolders: set[str]) -> bool:
    """Most short words are some language's code: those of people, like Ben, and like raw too."""
    own, codes = language_code(name), {each: language_code(each) for each in subfolders}
    if own is None or set(codes.values()) == {own}:
        return not subfolders
    languages = sorted(each for each, code in codes.items() if code)
    is_doubtful = len(name) == len(own) == 3
    if not languages or (len(languages) < len(subfolders) / 2 and not is_doubtful):
        return True
    if is_doubtful and len(languages) == len(subfolders):
        return False
    raise CorpusError(
        f"both {name} and its subfolders {some_of(languages)} are named like languages; if the "
        f"subfolders are speakers, give --language {name}, and if they "
        f"are languages, rename {name}"
    )
