"""Says which of many names a text may contain, at a cost that does not grow with their number."""

import string
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Set

_LETTERS = (string.ascii_letters + string.digits).encode()
_TO_WORDS = bytes(code if code in _LETTERS else ord(" ") for code in range(256)).lower()


def ascii_words(text: str | bytes) -> set[bytes]:
    """The runs of letters and digits, in lower case."""
    return set(_word_list(text))


def _word_list(text: str | bytes) -> list[bytes]:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    return data.translate(_TO_WORDS).split()


class NameIndex(Collection[str]):
    """An index of lower-case names, by the rarest word of each."""

    def __init__(self, names: Iterable[str]) -> None:
        self._words = {name: ascii_words(name) for name in names}
        uses = Counter(word for words in self._words.values() for word in words)
        self._by_word: dict[bytes, list[str]] = {}
        for name, words in self._words.items():
            self._by_word.setdefault(min(words, key=uses.__getitem__, default=b""), []).append(name)
        self._rarest = set(self._by_word)

    def among(self, words: Set[bytes]) -> list[str]:
        """The names whose words are all in `words`."""
        rarest = self._rarest.intersection(words)
        if b"" in self._by_word:
            rarest.add(b"")
        if not rarest:
            return []
        filed = (name for word in rarest for name in self._by_word[word])
        return sorted(name for name in filed if self._words[name] <= words)

    def texts_with_any(self, texts: Collection[str]) -> list[str]:
        """The texts that have all the words of some name."""
        words, rarest = map(_word_list, texts), self._rarest
        return [
            text
            for text, own in zip(texts, words, strict=True)
            if (b"" in rarest or not rarest.isdisjoint(own)) and self.among(set(own))
        ]

    def __contains__(self, name: object) -> bool:
        return name in self._words

    def __iter__(self) -> Iterator[str]:
        return iter(self._words)

    def __len__(self) -> int:
        return len(self._words)
