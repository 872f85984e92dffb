"""Published models as bytes and as a folder. They are arrays in safetensors form, never code."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import safetensors.numpy
from safetensors import SafetensorError

from pripro_common.arrays import Model
from pripro_common.errors import InputError, PeerError
from pripro_common.plan import MAX_LENGTH, build_task
from pripro_common.study import Study
from pripro_common.tasks.contract import Task
from pripro_common.tasks.registry import Registry

FORMAT = 1
MANIFEST = "manifest.json"
MAX_MODEL_BYTES = 16 * MAX_LENGTH


def model_bytes(model: Model) -> bytes:
    # safetensors writes an array's memory as it lies, so a transposed view would be scrambled.
    return safetensors.numpy.save({name: array.copy(order="C") for name, array in model.items()})


def read_model(data: bytes, task: Task) -> Model:
    """Raises PeerError unless `data` is a model that `task` accepts."""
    if len(data) > MAX_MODEL_BYTES:
        raise PeerError(f"the {task.name} model is larger than {MAX_MODEL_BYTES:,} bytes")
    try:
        model: Model = safetensors.numpy.load(data)
    except (SafetensorError, KeyError, ValueError):
        raise PeerError(f"the {task.name} model is cut short or not in safetensors form") from None
    task.validate(model)
    for array in model.values():
        array.flags.writeable = False
    return model


class _Version(msgspec.Struct):
    format: int


class _Manifest(_Version):
    labels: list[str]
    study: Study
    sha256: dict[str, str]
    switched_off: list[str] = []


@dataclass(frozen=True)
class Published:
    study: Study
    tasks: dict[str, Task]
    models: dict[str, Model]
    labels: list[str]
    """What anyone who uses these models must know, such as that the people were synthetic."""
    switched_off: list[str] = field(default_factory=list)
    """Protections that a research run did without. No device may rely on such models."""

    def files(self) -> dict[str, bytes]:
        """The contents of its folder, by file name."""
        models = {name: model_bytes(model) for name, model in self.models.items()}
        hashes = {name: hashlib.sha256(data).hexdigest() for name, data in models.items()}
        manifest = msgspec.json.encode(_Manifest(FORMAT, self.labels, self.study, hashes, self.switched_off))
        return {_file_name(name): data for name, data in models.items()} | {MANIFEST: msgspec.json.format(manifest)}

    @classmethod
    def of_files(cls, read: Callable[[str], bytes], registry: Registry) -> "Published":
        """Models of tasks that are not installed are left out."""
        manifest = _manifest(read(MANIFEST))
        names = [name for name in manifest.study.tasks if name in manifest.sha256 and name in registry]
        tasks = {name: build_task(name, manifest.study, registry) for name in names}
        models = {name: _model(read(_file_name(name)), task, manifest.sha256[name]) for name, task in tasks.items()}
        return cls(manifest.study, tasks, models, manifest.labels, manifest.switched_off)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        for name, data in self.files().items():
            (folder / name).write_bytes(data)

    @classmethod
    def load(cls, folder: Path, registry: Registry) -> "Published":
        """Takes a model folder, or the run that holds one."""
        try:
            if not (folder / MANIFEST).exists() and (folder / "model" / MANIFEST).exists():
                folder /= "model"
            return cls.of_files(lambda name: _head(folder / name), registry)
        except OSError as error:
            raise InputError(f"{folder} is not a whole model folder: {error.filename}: {error.strerror}") from None
        except (PeerError, InputError) as error:
            raise InputError(f"{folder}: {error}") from None


def foreign_files(folder: Path) -> list[Path]:
    """Whatever in `folder` is not part of a model that PriPro saved there."""
    if not folder.is_dir():
        return [folder]
    try:
        ours = {MANIFEST, *map(_file_name, _manifest(_head(folder / MANIFEST)).sha256)}
    except (OSError, InputError):
        ours = set()
    return sorted(path for path in folder.iterdir() if path.name not in {*ours, ".DS_Store"})


def _file_name(task: str) -> str:
    return f"{task}.safetensors"


def _manifest(data: bytes) -> _Manifest:
    try:
        if (version := msgspec.json.decode(data, type=_Version).format) != FORMAT:
            raise InputError(f"it has format {version}, and this PriPro reads format {FORMAT}; upgrade PriPro")
        return msgspec.json.decode(data, type=_Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{MANIFEST} is damaged: {error}") from None


def _model(data: bytes, task: Task, sha256: str) -> Model:
    model = read_model(data, task)
    if hashlib.sha256(data).hexdigest() != sha256:
        raise InputError(f"the {task.name} model is not the one that {MANIFEST} names; it was changed or damaged")
    return model


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_MODEL_BYTES + 1)
