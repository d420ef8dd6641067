"""In-memory file systems that nothing else sees."""

from pyfakefs.fake_filesystem import FakeFilesystem


def private_filesystem() -> FakeFilesystem:
    """Behaves alike on every host, so long as it is used through its folder objects and not by path."""
    filesystem = FakeFilesystem(path_separator="/")
    # The setters `os`, `is_macos` and `is_windows_fs` would rebind the pathlib of a user's own `fs` fixture.
    filesystem.is_case_sensitive = True
    return filesystem
