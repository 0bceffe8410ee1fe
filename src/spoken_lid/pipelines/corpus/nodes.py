import logging
import shutil

import pandas as pd
from filelock import FileLock

from spoken_lid import corpora
from spoken_lid.core.cache import Cache, cache_key
from spoken_lid.core.files import file_digest
from spoken_lid.corpora.layouts import ldc
from spoken_lid.demo import DEMO_NOTICE, synthesise_corpus
from spoken_lid.formats.labels import LabelIndex
from spoken_lid.parameters.corpus import LdcSettings
from spoken_lid.parameters.demo import DemoSettings

logger = logging.getLogger(__name__)


def synthesise_demo(settings: DemoSettings, cache: Cache) -> pd.DataFrame:
    logger.warning(DEMO_NOTICE)
    key = cache_key(synthesise_corpus, settings)
    folder = cache.path("demo", key)
    path = folder / "manifest.csv"

    def digests() -> list[str]:
        return [file_digest(file) for file in sorted(folder.rglob("[!.]*")) if file.is_file()]

    def synthesise() -> list[str]:
        shutil.rmtree(folder, ignore_errors=True)
        synthesise_corpus(folder, settings)
        return digests()

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):  # experiments share the demo
        cache.remember("demo_digests", key, synthesise, lambda known: known == digests())
    manifest, labels = corpora.read_corpus(path), LabelIndex(path.with_name("phones.ctm"))
    phones = [str(labels.path) if labels.find(audio) else "" for audio in manifest["path"]]
    return manifest.assign(phones=phones)


def join_ldc(settings: LdcSettings, *parts: pd.DataFrame) -> pd.DataFrame:
    return ldc.join_ldc(dict(zip(ldc.LDC_READERS, parts, strict=True)), settings)
