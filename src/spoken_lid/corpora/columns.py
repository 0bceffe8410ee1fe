"""The other names that people and tools give to the columns of manifests, keys and score files."""

_OTHER_NAMES = {
    "path": "file_path filepath audio_path audio_filepath audio_file file filename file_name "
    "audio wav",
    "language": "lang language_code locale source_lang label lang_id language_id",
    "speaker": "speaker_id speakerid speaker-id speaker_name spk spk_id client_id",
    "gender": "sex",
    "split": "set subset partition",
}
ALIASES = {alias: name for name, aliases in _OTHER_NAMES.items() for alias in aliases.split()}
"""Our name for each of theirs, in order of preference."""


def names_of(column: str) -> tuple[str, ...]:
    return column, *_OTHER_NAMES[column].split()
