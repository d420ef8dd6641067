"""The one place where a URI is taken apart."""

from functools import lru_cache

from msgspec import Struct

from pytest_flowmap.model.regexes import lazy_regex
from pytest_flowmap.model.secret_shapes import LOGIN

_SCHEME = lazy_regex(r"[A-Za-z][\w+.:-]+(?=://)")
_SHEET = lazy_regex(
    r"(?:https?://)?docs\.google\.com/(?:a/[^/]+/)?spreadsheets/(?:u/\d+/)?d/([\w-]{2,})(?:[/?#].*)?"
)


class Uri(Struct, frozen=True, gc=False):
    """The parts exactly as written. Nothing is decoded, and an `@` in the path is part of the path."""

    scheme: str
    login: str | None
    """The part before the `@`: a user with a password, or an Azure container."""
    host: str
    """The host or bucket."""
    port: str
    """The port with its colon, or empty."""
    path: str

    @property
    def root(self) -> str:
        """The URI without its path."""
        login = "" if self.login is None else f"{self.login}@"
        return f"{self.scheme}://{login}{self.host}{self.port}"

    def __str__(self) -> str:
        return self.root + self.path


@lru_cache(maxsize=4096)
def parse_uri(text: str) -> Uri | None:
    """None for a text that does not start with `scheme://`."""
    scheme = _SCHEME.match(text)
    if scheme is None:
        return None
    start = scheme.end() + len("://")
    # A password may contain `/`. Keep all of it in `login`, so that it is masked as a whole.
    with_password = LOGIN.match(text, scheme.end()) if "@" in text else None
    slash = text.find("/", with_password.end() if with_password else start)
    end = len(text) if slash < 0 else slash
    login, at, address = text[start:end].rpartition("@")
    host, colon, port = address.rpartition(":")
    if not (colon and port.isascii() and port.isdigit()):
        host, colon, port = address, "", ""
    return Uri(scheme[0], login if at else None, host, colon + port, text[end:])


def has_scheme(text: str) -> bool:
    return _SCHEME.match(text) is not None


def without_scheme(text: str) -> str:
    scheme = _SCHEME.match(text)
    return text[scheme.end() + len("://") :] if scheme else text


def as_sheet_uri(text: str) -> str:
    """Turns the web address of a Google Sheet into `gsheets:///ID`. Any other text is returned unchanged."""
    sheet = _SHEET.fullmatch(text)
    return f"gsheets:///{sheet[1]}" if sheet else text
