from pathlib import Path

import pytest
import soundfile
import soxr

from spoken_lid import Recognizer
from spoken_lid.formats.language_codes import spell
from spoken_lid.recognition.identification import Identification
from spoken_lid.service.whisper_api import whisper_name

NO_LANGUAGE = {"detected_language": "unknown", "language_code": "und", "confidence": 0}


def test_a_file_and_bazarrs_samples_get_the_answer_of_identify(local, model, clip):
    client, recognizer = local(), Recognizer.load(model)
    samples = soxr.resample(soundfile.read(clip, dtype="int16")[0], 8000, 16000)
    for query, data, expected in (
        ("", Path(clip).read_bytes(), recognizer.identify(clip)),
        ("encode=false&video_file=a.mkv", samples.tobytes(), recognizer.identify(samples, 16000)),
    ):
        assert client.post(f"/detect-language?{query}", files={"audio_file": data}).json() == {
            "detected_language": expected.name.lower().partition(" (")[0],
            "language_code": spell(expected.language, "whisper"),
            "confidence": pytest.approx(expected.probability),
        }
    silence = client.post("/detect-language?encode=false", files={"audio_file": bytes(32000)})
    assert silence.json() == NO_LANGUAGE


def test_only_whispers_codes_are_given(local, clip, monkeypatch):
    def detected(label):
        monkeypatch.setattr(Recognizer, "identify", lambda *_, **__: Identification(label, 0.9))
        return (
            local().post("/detect-language", files={"audio_file": Path(clip).read_bytes()}).json()
        )

    assert [*detected("jv").values()] == ["javanese", "jw", 0.9]
    assert detected("quechua") == detected("unknown") == NO_LANGUAGE


def test_the_names_are_whispers():
    names = pytest.importorskip("transformers.models.whisper.tokenization_whisper").LANGUAGES
    assert {code: whisper_name(code) for code in names} == names
