"""A finder's folder: two ONNX files, and a manifest that says how they were made and holds their checksums."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from spermorph.errors import ModelError
from spermorph.files import file_hash, value_hash

FORMAT = 1
"""Raise this when the networks' inputs or maps change."""

MANIFEST = "manifest.json"
FIELD_NETWORK, CLOSE_UP_NETWORK = NETWORKS = ("field.onnx", "close-up.onnx")
BUNDLED = Path(__file__).parents[1] / "finder"


class FinderManifest(BaseModel, frozen=True):
    """`outlined_fields` counts the real fields that it learned from, beside the drawn ones."""

    finder_format: int
    name: str
    seed: int
    steps: int
    batch: int
    device: str
    outlined_fields: int
    sha256: dict[str, str]

    @property
    def identity(self) -> str:
        return f"{self.name}@{value_hash(self.sha256)[:8]}"


def read_manifest(folder: Path) -> FinderManifest:
    """Read a finder's manifest, and check that its networks are the files that it names."""
    try:
        manifest = FinderManifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValidationError):
        raise ModelError(f"{folder} holds no finder. Give a folder that spermorph train-finder wrote.") from None
    if manifest.finder_format != FORMAT:
        raise ModelError(f"The finder in {folder} has format {manifest.finder_format}, not {FORMAT}. Train it again.")
    for name in NETWORKS:
        if not (folder / name).is_file() or file_hash(folder / name) != manifest.sha256.get(name):
            raise ModelError(f"{folder / name} is missing or damaged. Copy or install the finder again.")
    return manifest
