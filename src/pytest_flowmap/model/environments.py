"""Finds the names of environments in the names of places, as teams spell and shorten them."""

from collections import Counter
from functools import lru_cache
from itertools import accumulate, islice, takewhile

from pytest_flowmap.model.regexes import lazy_regex

_PRODUCTION = ("prod", "production", "prd", "live")
_SYNONYMS = (_PRODUCTION, ("staging", "stage", "stg"), ("dev", "develop", "development"), ("test", "tst"))
_NEGATIONS = ("pre", "non")
_PIECE = lazy_regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+|\d+")


def is_production(environment: str) -> bool:
    return "".join(_pieces(environment)[:1]) in _PRODUCTION


def environment_called(name: str, environments: tuple[str, ...]) -> str | None:
    """The environment that the whole name stands for, as `Production` does for `prod`."""
    return _by_spelling(environments).get("".join(_pieces(name)))


@lru_cache(maxsize=4096)
def environments_named_in(text: str, environments: tuple[str, ...]) -> Counter[str]:
    """Counts the environments that the text names.

    The longest name wins, so `O_PreProd` names `preprod`. `pre-prod` and `non-prod` never name `prod`.
    """
    by_spelling, pieces = _by_spelling(environments), _pieces(text)
    named: Counter[str] = Counter()
    start, beginnings = 0, _beginnings(environments)
    while start < len(pieces):
        runs = takewhile(beginnings.__contains__, accumulate(islice(pieces, start, None)))
        ends = [end for end, run in enumerate(runs, start + 1) if run in by_spelling]
        end = ends[-1] if ends else None
        if end and (start == 0 or pieces[start - 1] not in _NEGATIONS):
            named[by_spelling["".join(pieces[start:end])]] += 1
        start = end or start + 1
    return named


@lru_cache(maxsize=64)
def _by_spelling(environments: tuple[str, ...]) -> dict[str, str]:
    own = {"".join(_pieces(name)): name for name in sorted(environments)}
    by_spelling: dict[str, str] = {}
    for synonyms in _SYNONYMS:
        # If both `stage` and `staging` are environments, `stg` could mean either, so it is not used.
        if len(meant := [own[word] for word in synonyms if word in own]) == 1:
            by_spelling |= dict.fromkeys(synonyms, meant[0])
    return by_spelling | own


@lru_cache(maxsize=64)
def _beginnings(environments: tuple[str, ...]) -> set[str]:
    return {beginning for spelling in _by_spelling(environments) for beginning in accumulate(spelling)}


def _pieces(name: str) -> list[str]:
    return [piece.lower() for piece in _PIECE.findall(name)]
