"""Made-up notes of about 200 bytes, whose words are as unevenly common as a language's."""

from __future__ import annotations

import itertools
import random

NOTE_BYTES = 200
VOCABULARY = 30_000


class Notes:
    def __init__(self, seed: int) -> None:
        spelling = random.Random(0)
        syllables = [consonant + vowel for consonant in "bcdfghklmnprstvz" for vowel in "aeiou"]
        self._words = ["".join(spelling.choices(syllables, k=spelling.randint(1, 4))) for _ in range(VOCABULARY)]
        self._weights = list(itertools.accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
        self._random = random.Random(seed)

    def words(self, count: int) -> str:
        return " ".join(self._random.choices(self._words, cum_weights=self._weights, k=count))

    def note(self) -> str:
        return self.words(NOTE_BYTES // 3)[: NOTE_BYTES + 3].rsplit(" ", 1)[0]

    def query(self) -> str:
        return self.words(4)

    def many(self, count: int) -> list[str]:
        return [self.note() for _ in range(count)]
