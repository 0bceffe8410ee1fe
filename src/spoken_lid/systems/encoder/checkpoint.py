"""Finding a pretrained encoder's files, and making sure that they are the ones trained with."""

import hashlib
import json
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from spoken_lid.core.storage import Stored
from spoken_lid.errors import ModelError
from spoken_lid.systems.encoder.disk import weights_digest

logger = logging.getLogger(__name__)

FOLDER_VARIABLE = "SPOKEN_LID_ENCODER"
_WEIGHTS = "model.safetensors"
_INDEX = "model.safetensors.index.json"
_CONFIGS = (
    "config.json",
    "preprocessor_config.json",
    "processor_config.json",
    "generation_config.json",
)
_TOKENIZERS = ("added_tokens.json", "tokenizer.json")
_LANGUAGE_TOKEN = re.compile(r"<\|[a-z]{2,3}\|>")
_ENGLISH_TOKENS = 51864  # the vocabulary of an English-only Whisper
_TRAIN_WITHOUT = (
    "You can also set encoder.model to a folder with a copy, or train a system that needs no "
    "download, such as --system bottleneck_vsm"
)
_USE_A_COPY = f"You can also set {FOLDER_VARIABLE} to a folder with a copy"


@dataclass(frozen=True)
class EncoderFiles:
    """A folder in the layout that transformers' ``save_pretrained`` writes."""

    name: str
    """What to call it in a message."""
    folder: Path

    def json(self, file: str) -> dict[str, Any]:
        """The contents of a settings file, or nothing if there is none."""
        path = self.folder / file
        try:
            return dict(json.loads(path.read_bytes())) if path.is_file() else {}
        except (OSError, TypeError, ValueError) as error:
            raise ModelError(f"{path}: damaged ({error}); fetch the encoder again") from error

    def preprocessor(self) -> dict[str, Any]:
        """The feature extractor's settings, which transformers 5 puts with the processor's."""
        nested = self.json("processor_config.json").get("feature_extractor")
        return nested or self.json("preprocessor_config.json")

    def settings_digest(self) -> str:
        """SHA-256 over all that is read from the JSON files."""
        settings = [self.json("config.json"), self.preprocessor(), language_tokens(self)]
        return hashlib.sha256(json.dumps(settings).encode()).hexdigest()

    def weight_names(self) -> list[str]:
        if (self.folder / _WEIGHTS).is_file():
            return [_WEIGHTS]
        return sorted(
            {Path(name).name for name in self.json(_INDEX).get("weight_map", {}).values()}
        )

    def weights(self) -> list[Path]:
        return [self.folder / name for name in self.weight_names()]

    def is_complete(self) -> bool:
        needed = [self.folder / "config.json", *self.weights()]
        return len(needed) > 1 and all(path.is_file() for path in needed)

    def digest(self) -> str:
        """SHA-256 over the weights."""
        if not self.is_complete():
            raise ModelError(
                f"{self.name}: an encoder needs config.json and {_WEIGHTS}. Pickled weights are "
                "never read: convert them with transformers' save_pretrained, or set "
                "encoder.revision to a revision that has safetensors"
            )
        return weights_digest(self.weights())


@dataclass(frozen=True)
class Checkpoint(Stored, tag="checkpoint"):
    """Which encoder a model needs. The weights themselves are not part of a model."""

    name: str
    """A hub name, or the absolute path of a folder."""
    revision: str | None
    """The hub's commit hash; None for a folder."""
    digest: str

    @classmethod
    def find(cls, model: str, revision: str | None = None) -> Self:
        """Pin a folder or a hub name to the weights that it has now, fetching them if need be."""
        folder = Path(model).expanduser()
        if folder.is_dir():
            return cls(str(folder.resolve()), None, EncoderFiles(model, folder).digest())
        if folder.is_file():
            raise ModelError(f"{model}: is a file; set encoder.model to the folder that holds it")
        if folder.is_absolute() or model.startswith(".") or model.count("/") > 1:
            raise ModelError(f"{model}: no such folder; set encoder.model to one, or to a hub name")
        files = _from_hub(model, revision, _TRAIN_WITHOUT)
        return cls(model, files.folder.name, files.digest())

    def open(self) -> EncoderFiles:
        """The pinned files: in the folder that `FOLDER_VARIABLE` names, else where they were."""
        if copy := os.environ.get(FOLDER_VARIABLE):
            files = EncoderFiles(copy, Path(copy).expanduser())
            if files.is_complete() and files.digest() == self.digest:
                return files
            logger.warning("%s=%s is not a copy of %s: ignored", FOLDER_VARIABLE, copy, self.name)
        if self.revision is not None:
            return _from_hub(self.name, self.revision, _USE_A_COPY)
        files = EncoderFiles(self.name, Path(self.name))
        if files.is_complete() and files.digest() == self.digest:
            return files
        cause = "has changed since training" if files.is_complete() else "is missing"
        raise ModelError(
            f"{self.name}: the model's encoder {cause}; "
            f"set {FOLDER_VARIABLE} to a folder with the original weights, or train again"
        )


def language_tokens(files: EncoderFiles) -> dict[str, int]:
    """Each language's code and token; none for an English-only Whisper."""
    tokens = files.json("generation_config.json").get("lang_to_id")
    if not tokens and is_multilingual(files):
        # Many fine-tuned models lack that list, but their tokenizer still has the tokens.
        added = files.json("added_tokens.json") or {
            each["content"]: each["id"]
            for each in files.json("tokenizer.json").get("added_tokens", [])
        }
        tokens = {name: added[name] for name in sorted(added) if _LANGUAGE_TOKEN.fullmatch(name)}
    return {name.strip("<|>"): token for name, token in (tokens or {}).items()}


def is_multilingual(files: EncoderFiles) -> bool:
    """Whether this is a Whisper that was taught to name languages."""
    config = files.json("config.json")
    large = config.get("model_type") == "whisper" and config.get("vocab_size", 0) > _ENGLISH_TOKENS
    return bool(files.json("generation_config.json").get("is_multilingual", large))


def _from_hub(name: str, revision: str | None, remedy: str) -> EncoderFiles:
    """A snapshot in the hub client's cache. The network is used only if it is not there whole."""
    from huggingface_hub.constants import HF_HUB_CACHE

    repository = Path(HF_HUB_CACHE) / f"models--{name.replace('/', '--')}"
    # The cache's layout is documented, and the client that would look in it is slow to import.
    reference = repository / "refs" / (revision or "main")
    commit = reference.read_text().strip() if reference.is_file() else revision or "main"
    files = EncoderFiles(name, repository / "snapshots" / commit)
    if files.is_complete() and _has_settings(files):
        return files
    logger.info("Downloading the encoder %s, once, to %s (HF_HOME moves it)", name, repository)
    try:
        return _download(name, revision)
    except ModelError:
        raise
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        if files.is_complete() and is_multilingual(files):  # it runs without its language tokens
            return files
        raise ModelError(f"{name}: {_explain(error, name)}. {remedy}") from error


def _has_settings(files: EncoderFiles) -> bool:
    """Another program may have fetched the weights without the files that we need beside them."""
    if files.json("config.json").get("model_type") == "whisper":
        return bool(language_tokens(files)) or not is_multilingual(files)
    return bool(files.preprocessor())


def _download(name: str, revision: str | None) -> EncoderFiles:
    """The client shows its progress. Names are exact, as weights often come in several formats."""
    from huggingface_hub import snapshot_download

    first = [*_CONFIGS, _INDEX, _WEIGHTS]
    files = EncoderFiles(
        name, Path(snapshot_download(name, revision=revision, allow_patterns=first))
    )
    rest = [] if files.is_complete() else files.weight_names()
    if is_multilingual(files) and not language_tokens(files):
        rest += _TOKENIZERS
    if rest:
        snapshot_download(name, revision=files.folder.name, allow_patterns=rest)
    return files


def _explain(error: BaseException, name: str) -> str:
    from huggingface_hub import errors

    log_in = "log in with `hf auth login` or set HF_TOKEN"
    for each in (error, error.__cause__):
        if isinstance(each, errors.GatedRepoError):
            return f"is gated: accept its terms at https://huggingface.co/{name}, then {log_in}"
        if isinstance(each, errors.RepositoryNotFoundError):
            return (
                "no such folder, nor such a model on the Hugging Face Hub; check the name, and if "
                f"the model is private, {log_in}"
            )
        if isinstance(each, errors.RevisionNotFoundError):
            return "the Hugging Face Hub has no such revision of it"
    cause = str(error.__cause__ or error).strip().partition("\n")[0][:200]
    return f"is not on this machine, and cannot be downloaded from the Hugging Face Hub ({cause})"
