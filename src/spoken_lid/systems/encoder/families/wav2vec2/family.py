"""What can be said of the family without importing PyTorch."""

import json
from typing import Any

from spoken_lid.errors import import_extra
from spoken_lid.systems.encoder.family import Family
from spoken_lid.systems.encoder.network import Job, Network


class Wav2Vec2(Family):
    settings_files = ("preprocessor_config.json", "processor_config.json")

    def preprocessor(self) -> dict[str, Any]:
        """The feature extractor's settings, which transformers 5 puts with the processor's."""
        nested = self.files.json("processor_config.json").get("feature_extractor")
        return nested or self.files.json("preprocessor_config.json")

    def lacks_settings(self) -> bool:
        return not self.preprocessor()

    def settings(self) -> str:
        return json.dumps([self.config, self.preprocessor()])

    def load(self, job: Job) -> Network:
        for module in ("torch", "transformers"):
            import_extra(module, extra="neural", purpose=f"the encoder {self.files.name}")
        from spoken_lid.systems.encoder.families.wav2vec2.network import TransformersNetwork

        return TransformersNetwork(self, job, self.preprocessor().get("do_normalize", True))
