"""The URIs of files."""

from typing import NamedTuple

from pytest_flowmap.model.uris import Uri, as_sheet_uri, parse_uri

S3_KINDS = ("s3", "s3a", "s3n")
BUCKET_KINDS = (*S3_KINDS, "gs")
CONTAINER_KINDS = ("wasb", "wasbs", "abfs", "abfss")
STORE_KINDS = (
    *BUCKET_KINDS,
    *CONTAINER_KINDS,
    "adl",
    "hdfs",
    "webhdfs",
    "dbfs",
    "tfs",
    "sftp",
    "file",
    "gsheets",
)

# Schemes that name the same store. Messages show the result, so the secure form is the one chosen.
_SAME_STORE = {"s3a": "s3", "s3n": "s3", "wasb": "wasbs", "abfs": "abfss"}


class FileUri(NamedTuple):
    """A URI in the fields that Trifacta keeps, exactly as written."""

    kind: str | None
    scheme: str
    userinfo: str | None
    bucket: str | None
    host: str | None
    port: str
    path: str

    @classmethod
    def parse(cls, text: str) -> "FileUri":
        text = as_sheet_uri(text)
        uri = parse_uri(text)
        if uri and ":" not in uri.scheme:
            kind, name = uri.scheme.lower(), uri.host or None
            bucket, host = (name, None) if kind in BUCKET_KINDS else (None, name)
            return cls(kind, f"{uri.scheme}://", uri.login, bucket, host, uri.port, uri.path)
        # Trifacta also writes `dbfs:/folder` for `dbfs:///folder`.
        uri = parse_uri(text.replace(":", "://", 1))
        if uri and text == f"{uri.scheme}:{uri.path}":
            return cls(uri.scheme.lower(), f"{uri.scheme}:", None, None, None, "", uri.path)
        return cls(None, "", None, None, None, "", text)


def store_of(kind: str | None, userinfo: str | None = None, name: str | None = None) -> str:
    """The root of a store's URIs, without its port, and with one scheme for each kind of store."""
    scheme = _SAME_STORE.get(kind or "", kind or "")
    return Uri(scheme, userinfo or None, name or "", "", "").root
