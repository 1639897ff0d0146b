"""A bundle: everything that serving needs, in one checksummed folder with no pickle.

manifest.json        the format version and each other file's SHA-256
model.json           the network's shape, its named classes, the calibration and the card
tokenizer.json
weights.safetensors  W_final, and each long filter's taps
network.onnx         the same network as one graph for every length
"""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from ratecast_data.errors import BundleError
from ratecast_data.names import LabelSettings
from ratecast_data.tokens import Tokenizer
from ratecast_model.calibration import Calibration
from ratecast_model.config import HEADS, HyenaConfig

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
MODEL, TOKENIZER, WEIGHTS, GRAPH = FILES = (
    "model.json",
    "tokenizer.json",
    "weights.safetensors",
    "network.onnx",
)
TAPS_PREFIX = "taps."


@dataclass(frozen=True)
class Bundle:
    folder: Path
    id: str  # changes with any byte of any file
    config: HyenaConfig
    classes: dict[str, list[str]]  # of each head, in the order of its logits
    calibration: Calibration
    labels: LabelSettings
    trained_through: date
    card: dict[str, Any]
    tokenizer: Tokenizer

    def class_order(self, head: str) -> list[int]:
        """The indices that put a head's logits in the order of HEADS."""
        return [self.classes[head].index(name) for name in HEADS[head]]

    def taps(self) -> dict[str, NDArray[np.float32]]:
        """Each long filter as (taps, channels), by the name of its module."""
        with safe_open(self.folder / WEIGHTS, "np") as file:
            names = [name for name in file.keys() if name.startswith(TAPS_PREFIX)]  # noqa: SIM118
            return {name.removeprefix(TAPS_PREFIX): file.get_tensor(name) for name in names}


def load_bundle(folder: Path) -> Bundle:
    try:
        checksums = _verified_checksums(folder)
        model = json.loads((folder / MODEL).read_bytes())
        for head, names in HEADS.items():
            if sorted(model["classes"][head]) != sorted(names):
                raise ValueError(f"the classes of {head} are not {', '.join(names)}")
        config = HyenaConfig(**model["config"])
        digest = hashlib.sha256("".join(checksums).encode()).hexdigest()
        return Bundle(
            folder=folder,
            id=f"{model['name']}-{digest[:12]}",
            config=config,
            classes=model["classes"],
            calibration=Calibration.from_json(model["calibration"]),
            labels=LabelSettings(**model["labels"]),
            trained_through=date.fromisoformat(model["trained_through"]),
            card=model["card"],
            tokenizer=Tokenizer((folder / TOKENIZER).read_text("utf-8"), config.keep_last),
        )
    except FileNotFoundError as error:
        cause = f"{Path(error.filename).name} is missing"
    except json.JSONDecodeError as error:
        cause = f"a JSON file is damaged: {error}"
    except KeyError as error:
        cause = f"the entry {error} is missing"
    except (OSError, TypeError, ValueError) as error:
        cause = str(error)
    raise BundleError(f"{folder} is not a usable bundle: {cause}")


def write_bundle(out: Path, files: dict[str, bytes], check: Callable[[Bundle], object]) -> Bundle:
    """Write aside, check, and only then move into place. An older bundle at `out` is replaced."""
    out = out.resolve()
    if out.exists() and (out.is_file() or {p.name for p in out.iterdir()} - {MANIFEST, *FILES}):
        raise BundleError(f"{out} holds something other than a bundle: choose another folder")
    out.parent.mkdir(parents=True, exist_ok=True)
    aside = Path(tempfile.mkdtemp(prefix=f".{out.name}-", dir=out.parent))
    new, old = aside / "new", aside / "old"
    try:
        new.mkdir()
        checksums = {name: hashlib.sha256(files[name]).hexdigest() for name in FILES}
        manifest = json.dumps({"format": FORMAT_VERSION, "sha256": checksums}, indent=1) + "\n"
        for name, content in (files | {MANIFEST: manifest.encode()}).items():
            (new / name).write_bytes(content)
        check(load_bundle(new))
        if out.exists():
            out.rename(old)
        new.rename(out)
    finally:
        if old.exists() and not out.exists():
            old.rename(out)
        shutil.rmtree(aside)
    return load_bundle(out)


def _verified_checksums(folder: Path) -> list[str]:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if manifest["format"] != FORMAT_VERSION:
        raise ValueError(f"its format is {manifest['format']}; this release reads {FORMAT_VERSION}")
    for name in FILES:
        with (folder / name).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != manifest["sha256"][name]:
                raise ValueError(f"{name} does not match its checksum")
    return [manifest["sha256"][name] for name in FILES]
