"""A model's labels, spelled in the codes that the next tool expects."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from spoken_lid.errors import ParameterError
from spoken_lid.formats.language_names import language_code

CODES = ("whisper", "iso639-2", "iso639-3")

_WHISPER = (
    "af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he "
    "hi hr ht hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne "
    "nl nn no oc pa pl ps pt ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk "
    "ur uz vi yi yo yue zh"
)
_UNKNOWN = "unknown"


@lru_cache(maxsize=4096)
def spell(label: str, codes: str) -> str | None:
    """The label's language in one of the `CODES`, or None if that list lacks it.

    ISO 639-2 comes in its bibliographic form, as Matroska wants ("ger"). Where it lacks a language,
    it gives the macrolanguage that includes it, so Cantonese is "chi".
    """
    if codes not in CODES:
        raise ParameterError(f"codes must be one of {', '.join(CODES)}, not {codes!r}")
    if label == _UNKNOWN or (code := language_code(label)) is None:
        return None
    if codes == "whisper":
        code = {"jv": "jw", "fil": "tl"}.get(code, code)
        return code if code in _WHISPER.split() else None
    from iso639 import Lang, is_language

    # A label that is a code already may be more exact, as Tagalog is beside Filipino.
    own = label.replace("_", "-").partition("-")[0].lower()
    known = [each for each in (own, code) if is_language(each, ("pt1", "pt3"))]
    if not known:
        return None
    language = Lang(known[0])
    if codes == "iso639-3":
        return language.pt3 or None
    return language.pt2b or ((macro := language.macro()) and macro.pt2b) or None


def spell_label(label: str | None, codes: str | None) -> str | None:
    """As `spell`, but an answer stays an answer: a language that the list lacks is "unknown", or
    ISO's "mis", and "unknown" is ISO's "und". With no ``codes``, the label stays as it is."""
    if label is None or codes is None:
        return label
    missing = _UNKNOWN if codes == "whisper" else "und" if label == _UNKNOWN else "mis"
    return spell(label, codes) or missing


def spell_spans(spans: Iterable[Any], codes: str | None) -> list[Any]:
    """A timeline's spans, with `spell_label` applied."""
    return [span._replace(language=spell_label(span.language, codes)) for span in spans]


def spell_answer(answer: dict[str, Any], codes: str | None) -> dict[str, Any]:
    """An answer's JSON form, with `spell_label` applied to each language that it names.

    ``name`` still says which language it is, and ``scores`` keeps the model's labels, since
    several may share a code.
    """
    if codes is None:
        return answer
    spelled = answer | {key: spell_label(answer[key], codes) for key in ("language", "closest")}
    for key in answer.keys() & {"likeliest", "timeline"}:
        spelled[key] = [
            each | {"language": spell_label(each["language"], codes)} for each in answer[key]
        ]
    if "shares" in answer:
        shares = spelled["shares"] = {}
        for label, share in answer["shares"].items():
            code = spell_label(label, codes)
            shares[code] = shares.get(code, 0) + share
    return spelled
