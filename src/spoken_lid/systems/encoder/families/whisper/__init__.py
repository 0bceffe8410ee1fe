"""Whisper, whose decoder names the language too."""
