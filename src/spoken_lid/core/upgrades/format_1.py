"""From format 1 to format 2."""

from typing import Any

_ADAPTATION = "n_best posterior_scale relevance top_n normalisation"
_TOKENS = "n_best posterior_scale square_root"
_GMM_FEATURES = (
    "sample_rate rasta_pole cepstra sdc_n sdc_d sdc_p sdc_k sdc_centred dynamic_range stride"
)
_BRNO = "bands contexts frame_length hop networks penalty phones removes_mean sample_rate"
_POOL_WEIGHTS = {"dict": [["peaks", 1.0], ["spread", 0.8], ["attention", 0.6]]}

_CLASSES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "Mixture": ("mixture", "weights means variances", {}),
    "Selector": ("selector", "mixture groups beam", {}),
    "Eigenchannels": ("eigenchannels", "loadings", {}),
    "LinearCoder": ("linear_coder", "weights biases", {"cost": None}),
    "Ranking": ("ranking", "partitions abilities", {}),
    "OutputCodes": ("output_codes", "coder_ ranking_ detectors_", {}),
    "OneVersusRest": ("one_versus_rest", "coder_", {}),
    "GaussianDetectors": ("gaussian_detectors", "weights_ biases_", {}),
    "CodewordDetectors": ("codeword_detectors", "weights_ biases_", {}),
    "MixtureDetectors": ("mixture_detectors", "centre_ scale_ targets_ competitors_", {}),
    "HammingDetectors": ("hamming_detectors", "partitions", {}),
    "Calibration": (
        "calibration",
        "classes class_targets fuser out_of_set",
        {"change_probability": 0.2},
    ),
    "Fuser": ("fuser", "settings svms_ scales_ shortest_ longest_ weights_ offsets_", {}),
    "FusionSettings": ("fusion_settings", "by_duration", {}),
    "PolynomialSvms": ("polynomial_svms", "scales_ machines_", {}),
    "OutOfSetModel": (
        "out_of_set",
        "absolute_ offsets_ centre_ scale_ log_seconds_ weights_ bias_",
        {},
    ),
    "Cepstra": ("cepstra", "count warp mixture_", {"mixture_": None, "widest_warp": 1.15}),
    "PhoneFrontEnd": ("phone_front_end", "sets order soft", {}),
    "HmmRecognizers": ("hmm_recognizers", "settings cepstra_ hmms_ held_out_", {}),
    "RecognizerSettings": ("hmm_settings", "normalisation penalty posterior_scale", {}),
    "PhoneHmm": ("phone_hmm", "phones mixture", {}),
    "BrnoRecognizers": ("brno_recognizers", "settings recognizers log_priors_", {}),
    "BrnoSettings": ("brno_settings", "penalty posterior_scale", {}),
    "BrnoRecognizer": ("brno_recognizer", _BRNO, {}),
    "BrnoNetwork": ("brno_network", "hidden output output_biases", {}),
    "ImportedStrings": ("imported_strings", "phones sources", {"corpus": ""}),
    "BagOfSounds": ("bag_of_sounds", "weighting weights_ mean_", {}),
    "LanguageModels": ("language_models", "log_probabilities_", {"biases_": 0.0}),
    "SdcFrontEnd": ("sdc_front_end", "settings cepstra_ whitening_ scales_", {"whitening_": None}),
    "SdcSettings": ("sdc_settings", "n d p k static temper warp", {}),
    "GldsVectors": ("glds_vectors", "mean_", {}),
    "GmmFrontEnd": ("gmm_front_end", "features settings pitch_boundary_ selectors_ held_out_", {}),
    "GmmFeatureSettings": ("gmm_feature_settings", _GMM_FEATURES, {}),
    "BackgroundSettings": ("background_settings", "n_best", {}),
    "GmmUbmSettings": ("gmm_ubm_settings", _ADAPTATION, {}),
    "GmmSvmSettings": ("gmm_svm_settings", f"{_ADAPTATION} kernel", {}),
    "GmmUnigramSettings": ("gmm_unigram_settings", _TOKENS, {}),
    "GmmBigramSettings": ("gmm_bigram_settings", f"{_TOKENS} pair_best lag", {}),
    "Adapter": ("adapter", "settings background_", {}),
    "MapScorer": ("map_scorer", "settings adapter_ channels_ offsets_", {"biases_": 0.0}),
    "PushedScorer": ("pushed_scorer", "settings adapter_ channels_ offsets_", {"biases_": 0.0}),
    "Supervectors": ("supervectors", "settings adapter_", {}),
    "TokenUnigrams": ("token_unigrams", "settings ngrams_ weights_ centre_", {}),
    "TokenBigrams": ("token_bigrams", "settings ngrams_ weights_", {}),
    "EliminatingSvms": ("eliminating_svms", "columns_ coder_", {}),
    "EncoderFrontEnd": (
        "encoder_front_end",
        "checkpoint family depth decoder codes precision",
        {"pooled": None},
    ),
    "Checkpoint": ("checkpoint", "name revision digest", {}),
    "PooledLayers": ("pooled_layers", "layers_ scalers_", {"weights": _POOL_WEIGHTS}),
    "UnitScaler": ("unit_scaler", "centre_ scale_", {}),
    "RidgeCodes": ("ridge_codes", "vectorizer weights_ detectors_", {}),
    "Model": (
        "model",
        "audio target front_ends systems calibration parameters warnings",
        {"card": None, "growth": None, "ask_below": None},
    ),
    "System": ("system", "name front_end_name vectorizer scorers", {}),
    "Resemblance": ("resemblance", "scaler_ means_", {}),
    "WhitenedMeans": ("whitened_means", "directions_ cuts_ means_", {"support_": None}),
    "WhisperScores": (
        "whisper_scores",
        "classes_ members_",
        {"confusions_": None, "as_odds": True},
    ),
    "AudioSettings": (
        "audio_settings",
        "session_seconds narrow_band detect_speech margin_seconds pause_seconds",
        {},
    ),
}
"""Each class's tag, the fields that it keeps, and those that it gains."""


def upgrade(tree: Any) -> Any:
    """Give each class its tag, drop what only training used, and add what were constants."""
    if isinstance(tree, list):
        return [upgrade(item) for item in tree]
    if not isinstance(tree, dict) or "array" in tree:
        return tree
    if "dict" in tree:
        return {"dict": [[key, upgrade(item)] for key, item in tree["dict"]]}
    if "settings" in tree:
        fields = {name: _plain(value) for name, value in tree["settings"].items()}
    else:
        fields = {name: upgrade(value) for name, value in tree["state"].items()}
    if tree["class"] not in _CLASSES:  # a user's own stage
        return {"type": tree["class"], "fields": fields}
    tag, kept, added = _CLASSES[tree["class"]]
    kept_fields = {name: fields[name] for name in kept.split() if name in fields}
    return {"type": tag, "fields": added | kept_fields}


def _plain(value: Any) -> Any:
    """Format 1 held settings as plain JSON."""
    if isinstance(value, dict):
        return {"dict": [[key, _plain(item)] for key, item in value.items()]}
    return [_plain(item) for item in value] if isinstance(value, list) else value
