"""Where the labelled audio is, and how it is split."""

from typing import Literal

from pydantic import Field

from spoken_lid.parameters.base import Settings


class CorpusSettings(Settings):
    """The corpus to train and evaluate on."""

    path: str | None = Field(
        default=None,
        description="A manifest, a folder per language or another known layout; "
        "null runs the synthetic demo.",
    )
    language: str | None = Field(
        default=None,
        pattern=r"\S",
        description="The label of every recording, for a corpus of one language.",
    )
    target: Literal["language", "dialect"] = Field(
        default="language", description="Whether dialects are scored as their language or apart."
    )
    folds: int = Field(
        default=10, ge=2, le=50, description="The number of speaker-disjoint cross-fitting folds."
    )
    dev_share: float = Field(
        default=0.0,
        ge=0.0,
        le=0.9,
        description="The share of training speakers that becomes the development set "
        "when the corpus has none; 0 cross-fits instead.",
    )
    merge_dev: bool = Field(
        default=False, description="Whether the development set joins the train set."
    )
    max_skipped_share: float = Field(
        default=0.1,
        ge=0.0,
        le=1.0,
        description="The share of unreadable recordings above which training stops.",
    )
    subfolders: Literal["speaker", "dialect", "ignore"] = Field(
        default="speaker", description="What the folders inside a language's folder stand for."
    )
    tier: str | None = Field(
        default=None,
        description="The ELAN or TextGrid tier that holds languages; "
        "null takes the tiers named like 'language'.",
    )


class LdcSettings(Settings):
    """CallFriend and the NIST test sets, and the papers' protocol for them."""

    callfriend: str | None = Field(
        default=None, description="The folder that holds the CallFriend discs, of either edition."
    )
    lre96: str | None = Field(
        default=None,
        description="The folder that holds lid96e1 (LDC2006S31), which trains the fusion.",
    )
    lre03: str | None = Field(
        default=None, description="The folder that holds lid03e1 and LID03_KEY.v3 (LDC2006S31)."
    )
    lre05: str | None = Field(
        default=None, description="The folder that holds lid05e1 (LDC2008S05)."
    )
    split_list: str | None = Field(
        default=None,
        description="A table with the columns call and split, for CallFriend editions "
        "that have no split folders.",
    )
    out_of_set: Literal["drop", "score"] = Field(
        default="drop",
        description="What becomes of segments outside their test set's targets: "
        "Russian in LRE03 and German in LRE05.",
    )
    indian_english: Literal["drop", "target", "out_of_set"] = Field(
        default="drop",
        description="Whether LRE05's Indian English is dropped, English or out of set.",
    )
    sources: list[Literal["callfriend", "callhome", "switchboard", "ohsu", "mixer"]] = Field(
        default=[],
        description="The source corpora whose LRE03 and LRE05 segments count; empty keeps all.",
    )
    durations: list[Literal[30, 10, 3]] = Field(
        default=[30, 10, 3],
        min_length=1,
        description="The nominal segment lengths to score, in seconds.",
    )
