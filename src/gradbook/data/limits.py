"""The largest inputs that gradbook takes. Past them it refuses at once, and says so."""

MAX_CLASSES = 25_000
MAX_COLUMNS = 25_000
MAX_PIXELS = 250_000_000
MAX_TEXT_CHARACTERS = 1_000_000
MAX_AUDIO_SECONDS = 3_600
