"""Masks the pieces of a secret that a message quotes without the text that shows them to be secret."""

import re
from collections.abc import Callable, Collection

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.secret_data import secrets_in
from pytest_flowmap.model.secrets import MASK, masked_text

_SHORTEST_PIECE = 3
_QUOTED = lazy_regex(r"""`[^`]+`|"(?:[^"\\]|\\.)+(?:")""")
_WORD = lazy_regex(r"[^\W_]+")


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


class SecretPieces:
    def __init__(self, secrets: Collection[str], open_words: Callable[[], Collection[str]] = tuple) -> None:
        """`open_words` also occur outside secrets, and stay readable: `prod`, with the password
        `prod-pw1`.
        """
        self._secrets = secrets
        self._joined = "\0".join(secrets).casefold()
        self._open_words = open_words

    def masked_in_quotations(self, message: str) -> str:
        return _QUOTED.sub(self._masked_quotation, message) if self._secrets else message

    def masked_in(self, text: str) -> str:
        if not self._secrets:
            return text
        return _WORD.sub(lambda word: MASK if self._is_piece(word[0].casefold()) else word[0], text)

    def _masked_quotation(self, match: re.Match[str]) -> str:
        mark, quoted = match[0][0], match[0][1:-1]
        masked = self.masked_in(quoted)
        is_all_secret = quoted in self._secrets or (masked != quoted and quoted.casefold() in self._joined)
        return mark + (MASK if is_all_secret else masked) + mark

    def _is_piece(self, word: str) -> bool:
        return len(word) >= _SHORTEST_PIECE and word in self._joined and word not in self._open_words()


def masked_message(message: str) -> str:
    """Masks a message that belongs to no dry run. Only its own text can show what is secret."""
    return SecretPieces(secrets_in(message)).masked_in_quotations(masked_text(message))
