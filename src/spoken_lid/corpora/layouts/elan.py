"""ELAN annotation files (.eaf)."""

from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from spoken_lid.corpora.layouts.tiers import Annotation, Tier
from spoken_lid.corpora.paths import locate
from spoken_lid.errors import CorpusError

Span = tuple[float, float]


def parse(path: Path) -> Annotation:
    try:
        document = ElementTree.parse(path).getroot()
        links = document.findall("HEADER/MEDIA_DESCRIPTOR")
        links = [link for link in links if "audio" in link.get("MIME_TYPE", "")] or links
        origin = float(links[0].get("TIME_ORIGIN", 0)) if links else 0.0
        spans = _spans(document, origin)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise CorpusError(f"{path} is not an ELAN file that can be read: {error}") from error
    speakers = {tier.get("TIER_ID"): tier.get("PARTICIPANT") for tier in document.iter("TIER")}
    tiers = []
    for tier in document.iter("TIER"):
        name = tier.get("TIER_ID", "")
        speaker = speakers.get(name) or speakers.get(tier.get("PARENT_REF", ""))
        labels: dict[Span, set[str]] = defaultdict(set)
        for annotation in tier.findall("ANNOTATION/*"):
            label = annotation.findtext("ANNOTATION_VALUE", "").strip()
            if label and (span := spans.get(annotation.get("ANNOTATION_ID", ""))):
                labels[span].add(label)
        # Words in different languages that share their parent's time cannot be placed.
        placed = [(*span, min(names)) for span, names in labels.items() if len(names) == 1]
        tiers.append(Tier(name, speaker or name.partition("@")[2], placed))
    # Only the first link is used, as the others may have another origin.
    addresses = [link.get(key) for link in links[:1] for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL")]
    media = [unquote(address).removeprefix("file:") for address in addresses if address]
    return Annotation(tiers, [Path(locate(_one_slash(name), [path.parent])) for name in media])


def _one_slash(name: str) -> str:
    return "/" + name.lstrip("/") if name.startswith("/") else name


def _spans(document: Element, origin: float) -> dict[str, Span]:
    """The seconds that each annotation covers, its own or those of the one that it refers to."""
    slots = {
        slot.attrib["TIME_SLOT_ID"]: (float(slot.attrib["TIME_VALUE"]) + origin) / 1000
        for slot in document.iter("TIME_SLOT")
        if "TIME_VALUE" in slot.attrib
    }
    spans = {}
    for annotation in document.iter("ALIGNABLE_ANNOTATION"):
        first, last = annotation.attrib["TIME_SLOT_REF1"], annotation.attrib["TIME_SLOT_REF2"]
        if first in slots and last in slots:
            spans[annotation.attrib["ANNOTATION_ID"]] = (slots[first], slots[last])
    children = defaultdict(list)
    for annotation in document.iter("REF_ANNOTATION"):
        children[annotation.attrib["ANNOTATION_REF"]].append(annotation.attrib["ANNOTATION_ID"])
    parents = list(spans)
    while parents:
        parent = parents.pop()
        for child in children.pop(parent, []):
            spans[child] = spans[parent]
            parents.append(child)
    return spans
