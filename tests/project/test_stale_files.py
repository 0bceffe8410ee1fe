"""A rerun uses and keeps nothing that belongs to an earlier corpus."""

import numpy as np
import pandas as pd
import soundfile

from spoken_lid.core.cache import Cache
from spoken_lid.corpora import read_corpus
from spoken_lid.corpora.cutting import cut_recordings
from spoken_lid.corpora.session_table import describe_sessions
from spoken_lid.parameters.audio import AudioSettings
from spoken_lid.project.datasets import TextFolderDataset
from spoken_lid.stages.extraction import extract_records
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.phones.front_end import PhoneFrontEnd
from spoken_lid.systems.phones.imported import ImportedStrings


def test_result_files_are_those_of_the_latest_run_and_stay_in_their_folder(put, tmp_path):
    put("nist/notes.txt", "mine")
    dataset = TextFolderDataset(str(tmp_path / "nist"))
    dataset.save({"lre96": "old"})
    dataset.save({"../radio": "new"})
    assert dataset.load() == {"notes": "mine", "../radio": "new"}


def test_imported_strings_follow_a_renamed_recording(corpus, put, tmp_path):
    samples, rate = soundfile.read(read_corpus(corpus)["path"][0])
    strings = put("phones.ctm", "a 1 0 4 x\nb 1 0 2 y\nb 1 2 2 y\n")
    front_end = PhoneFrontEnd([ImportedStrings([str(strings)])], order=1, soft=False)
    cache = Cache(tmp_path / "cache")
    for name in "ab":
        soundfile.write(path := tmp_path / f"{name}.wav", samples[: 4 * rate], rate)
        rows = read_corpus(pd.DataFrame({"path": [path], "language": "de"}))
        rows = rows.assign(label="de", truth="de")
        cuts = cut_recordings(rows, AudioSettings(), cache).sessions
        sessions = SessionTable.from_table(describe_sessions(rows, cuts, rows, cache))
        np.testing.assert_equal(
            dict(extract_records(front_end, sessions, cache)[0]),
            front_end.transform(list(sessions.speech()))[0],
        )
