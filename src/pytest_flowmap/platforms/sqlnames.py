"""The patterns of names in SQL, for text that the parser has not read."""

# A part may have parameters, and `*` for an unknown value. `$$)` ends the string of `IDENTIFIER($$a.b$$)`.
PART = r"""(?:"[^"']++"|`[^`']++`|\[[^\]']++\]|(?:\$\{[^{}]*+\}|[\w*]|\$(?!\$\s*\)))++)"""
TABLE = rf"{PART}(?:\.\.?{PART})*+"
BUCKET_SCHEME = r"(?:s3[an]?|gc?s|abfss?|wasbs?|azure)://"
