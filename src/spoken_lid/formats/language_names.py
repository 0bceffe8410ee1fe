"""Which language a label names, if any: de, de-DE, deu, German and Deutsch are all German.

Labels are whatever a corpus calls its classes, and there are so many ISO 639 codes and names that
most short words are one. A wrong name is worse than none, so doubtful labels get none.
"""

import json
import re
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from langcodes import Language

COMMON_NAMES_PATH = Path(__file__).with_name("english_names.json")
"""`look_up_name` of the commonest labels, as the full tables take a tenth of a second to load."""

# Valid codes that, as labels, nearly always mean something else. The first four are ISO's own
# for "no particular language".
_EVERYDAY_WORDS = re.compile(
    "und|mul|mis|zxx|aaa|abc|all|any|bad|bar|baz|boy|car|cow|dev|dog|kid|low|men|mid|mix|new|non"
    "|off|old|one|oos|pig|red|sad|sil|six|ten|top|two|unk|val|yes"
)
# Usual names that the Unicode data lack, or give to another code.
_OTHER_NAMES = {"farsi": "fa", "mandarin": "cmn", "slovene": "sl", "tagalog": "tl"}


def language_code(label: str) -> str | None:
    """The code that every label of one language shares, such as "zh" for cmn, zh-TW or Chinese."""
    tag = language_tag(label)
    return tag and tag.partition("-")[0]


def language_tag(label: str) -> str | None:
    """The label as a standard BCP 47 tag, which keeps its region or variant: en_us is en-US."""
    if (language := _parse(label)) is None:
        return None
    tag = language.get(language.to_tag()).prefer_macrolanguage().to_tag()
    # Corpora and Whisper write Bokmål and Norwegian for the same speech.
    return re.sub(r"^nb\b", "no", tag)


def is_commonest_variety(tag: str) -> bool:
    """Whether a tag adds only the region and script that go without saying, as de-DE does."""
    from langcodes import Language

    return Language.get(tag).maximize() == Language.get(tag.partition("-")[0]).maximize()


@lru_cache(maxsize=4096)
def english_name(label: str) -> str | None:
    """The language in English, with any region: "German", or "English (India)" for en-IN."""
    return _common_names()[label] if label in _common_names() else look_up_name(label)


def look_up_name(label: str) -> str | None:
    """`english_name`, from the full tables."""
    language = _parse(label)
    if language is None:
        return None
    if language.territory or language.script:
        return language.display_name()
    # ISO 639 tells namesakes apart in brackets, as in "Luo (Kenya and Tanzania)".
    return language.display_name().partition(" (")[0]


def speaker_count(label: str) -> int:
    """How many people speak the language, by the Unicode CLDR's figures; 0 if that is not known."""
    language = _parse(label)
    if language is None:
        return 0
    return language.speaking_population() or language.get(language.to_tag()).speaking_population()


@cache
def _common_names() -> dict[str, str | None]:
    return json.loads(COMMON_NAMES_PATH.read_bytes())


@lru_cache(maxsize=4096)
def _parse(label: str) -> "Language | None":
    text = label.strip().casefold()
    # Written as names, Mon and Ga are languages of their own, and not the codes of two others.
    is_name = label.strip().istitle() and len(text) <= 3
    if is_name and (named := _from_name(text)) and named.speaking_population():
        return named
    return _from_tag(text.replace("_", "-")) or _from_name(text.replace("_", " "))


def _from_tag(tag: str) -> "Language | None":
    import langcodes

    code = tag.partition("-")[0]
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{2,8})*", tag) or not langcodes.tag_is_valid(tag):
        return None
    if re.fullmatch(r"zh(-han[st])?-(hk|mo)", tag):  # what is spoken there, as in Common Voice
        return langcodes.Language.get("yue")
    # Standardising turns Tagalog into Filipino, which is not what its label says.
    language = langcodes.Language.get(tag, normalize=code != "tl")
    if tag == language.language and len(tag) == 3 and _is_abbreviation(tag):
        return None
    name = language.language_name()
    if _EVERYDAY_WORDS.fullmatch(code) or name.startswith("Unknown") or name.endswith("languages"):
        return None
    return language


def _from_name(name: str) -> "Language | None":
    """The language of which this is an English name, or its own name for itself."""
    import langcodes
    from language_data.names import name_to_code, normalize_name

    if name in _OTHER_NAMES:
        return _from_tag(_OTHER_NAMES[name])
    if not name.isprintable():
        return None
    if code := name_to_code("language", name, "en"):
        language = langcodes.Language.get(code)
        # The search also takes a name with anything after it, so "Germany" finds German.
        is_whole = name_to_code("language", name[:-1], "en") != code
        # Little-known languages have other names such as "Male", which labels seldom mean.
        is_major = len(language.language or "") == 2
        if (is_whole and is_major) or normalize_name(name) == normalize_name(
            language.display_name()
        ):
            return _from_tag(code.casefold())
    code = name_to_code("language", name)
    if code and normalize_name(langcodes.Language.get(code).autonym()) == normalize_name(name):
        return _from_tag(code.casefold())
    return None


def _is_abbreviation(code: str) -> bool:
    """Whether it begins another, major language's name: "man" is seldom meant as Mandingo."""
    return any(name.startswith(code) and own != code for name, own in _major_languages().items())


@cache
def _major_languages() -> dict[str, str]:
    """The codes, by English name, of the languages that have a two-letter one."""
    from langcodes import Language
    from langcodes.data_dicts import LANGUAGE_ALPHA3

    languages = (Language.get(code) for code in LANGUAGE_ALPHA3 if len(code) == 2)
    return {each.language_name().casefold(): each.to_tag() for each in languages} | _OTHER_NAMES
