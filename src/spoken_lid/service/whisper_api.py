"""POST /detect-language, as whisper-asr-webservice has it and subtitle tools call it."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from spoken_lid.formats.language_codes import spell
from spoken_lid.formats.language_names import english_name
from spoken_lid.service.schemas import Detection, DetectionQuery, UploadQuery
from spoken_lid.service.state import TheService
from spoken_lid.service.uploads import answer, received, upload_route

router = APIRouter()

# Where Whisper's name for a language is not the usual one in lower case.
_NAMES = {"bn": "bengali", "mi": "maori", "my": "myanmar", "nn": "nynorsk"}


@router.post("/detect-language", **upload_route("audio_file"))
async def detect_language(
    request: Request, _query: Annotated[DetectionQuery, Query()], service: TheService
) -> Detection:
    """Tell the language of the form field `audio_file`, as whisper-asr-webservice does."""
    async with received(request, service, "audio_file") as (file, options):
        query = DetectionQuery.read(options)
        headerless = {} if query.encode else {"rate": 16000, "encoding": "s16le"}
        chosen = query.model_dump(exclude={"encode", "video_file"})
        result = await answer(request, service, file, UploadQuery(**chosen, **headerless))
    # Callers pass the code on to Whisper, so a language that it lacks is as good as none.
    if not (code := result["language"] and spell(result["language"], "whisper")):
        return Detection(detected_language="unknown", language_code="und", confidence=0)
    return Detection(
        detected_language=whisper_name(code), language_code=code, confidence=result["probability"]
    )


def whisper_name(code: str) -> str:
    return _NAMES.get(code) or (english_name(code) or code).lower()
