from pytest_flowmap.files.archive import Archive


def detect(archive: Archive) -> bool:
    return False
