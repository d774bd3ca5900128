"""Public datasets that can be asked for by name."""

from dataclasses import dataclass
from pathlib import Path

from spermorph.errors import DataError


@dataclass(frozen=True)
class Download:
    file: str
    url: str
    sha256: str
    credit: str


DOWNLOADS = {
    "smids": Download(
        "SMIDS.zip",
        "https://data.mendeley.com/public-files/datasets/6xvdhc9fyb/files/f8b3773f-d9c0-4f60-bfaf-5085378b4a1f/file_downloaded",
        "f46868e3a957414da55793973f75394ad2469fed48d3368e7f7f8a3aa59780a3",
        "SMIDS, Mendeley Data, doi:10.17632/6xvdhc9fyb.1, CC BY 4.0",
    ),
}


def fetch(download: Download) -> Path:
    """The file, from the user's cache folder if it is there and whole."""
    import pooch

    cache = pooch.os_cache("spermorph")
    try:
        return Path(pooch.retrieve(download.url, f"sha256:{download.sha256}", download.file, cache))
    except ValueError:
        cause = "the download does not have the expected SHA-256 hash, and was deleted"
    except OSError as error:
        cause = f"it could not be downloaded ({type(error).__name__})"
    raise DataError(f"{download.file}: {cause}. Get it yourself ({download.credit}) and give the file's path.")
