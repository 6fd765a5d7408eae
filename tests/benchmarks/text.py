"""Made-up text whose words are as unevenly common as real ones, by Zipf's law."""

import numpy as np

VOCABULARY, SIZE = 50_000, 384


class Writer:
    def __init__(self, language):
        self.random = np.random.default_rng(0)
        if language == "English":
            letters, self.gap = self.random.integers(97, 123, (VOCABULARY, 6)), " "
        else:
            letters, self.gap = 0x4E00 + self._zipf(4000, (VOCABULARY, 2)), ""
        self.words = np.array(["".join(map(chr, word)) for word in letters])

    def _zipf(self, choices, shape):
        odds = 1 / np.arange(1, choices + 1)
        return self.random.choice(choices, shape, p=odds / odds.sum())

    def texts(self, count, words):
        return [self.gap.join(row) for row in self.words[self._zipf(VOCABULARY, (count, words))].tolist()]

    def vectors(self, count):
        return [row.tobytes() for row in self.random.standard_normal((count, SIZE), np.float32)]
