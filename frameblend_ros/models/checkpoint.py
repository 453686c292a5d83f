"""Finds, downloads and opens published weights."""

import gc
import json
import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import huggingface_hub
import torch
import transformers
from safetensors import SafetensorError

from frameblend_ros.errors import UserError
from frameblend_ros.models.runtime import Runtime

log = logging.getLogger(__name__)

SMALL_FILES = ["*.json", "*.txt", "*.model"]
ALL_FILES = [*SMALL_FILES, "model*.safetensors"]
LONGEST_TIMEOUT = 2**31 // 1000  # seconds; more overflows epoll in the Hub's client


class Checkpoint(NamedTuple):
    model: Any  # transformers' own
    tokenizer: Any
    preprocessing: dict[str, Any]


Loader = Callable[[str, Collection[str], Runtime], Checkpoint]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A tokenizer's JSON is a million objects, which Python's collector would scan many times."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def load_checkpoint(name: str, model_types: Collection[str], runtime: Runtime) -> Checkpoint:
    """Open a folder or a Hub model, on the host. A wrong model is refused before its download."""
    transformers.logging.disable_progress_bar()
    # It warns of unused token ids in SigLIP's published configs.
    logging.getLogger("transformers.configuration_utils").setLevel(logging.ERROR)
    try:
        folder, _ = _identify(name, model_types)
        config = transformers.AutoConfig.from_pretrained(folder)
        if getattr(config, "quantization_config", None):
            raise UserError(f"{name} is quantised. Choose the model that it was made from.")
        family = model_class(config)
        _check_fit(name, family, config, runtime)
        sees = hasattr(config, "vision_config")
        folder = _find(name, ALL_FILES, partial(_is_complete, sees))
        model, report = family.from_pretrained(
            folder,
            dtype=runtime.dtype,
            use_safetensors=True,
            ignore_mismatched_sizes=True,  # reported, in place of a RuntimeError
            output_loading_info=True,
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        preprocessing = {}
        if sees:
            preprocessing = transformers.ImageProcessingMixin.get_image_processor_dict(folder)[0]
    except (OSError, ValueError, SafetensorError) as error:
        raise UserError(f"Cannot load {name}: {error}") from error
    # transformers fills these with noise.
    if absent := {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}:
        raise UserError(f"{name} lacks weights that fit its config.json, such as {min(absent)}.")
    return Checkpoint(model, tokenizer, preprocessing)


def download(name: str, model_types: Collection[str]) -> str:
    """Fetch what `load_checkpoint` needs, and return the model's type."""
    try:
        _, model_type = _identify(name, model_types)
        _find(name, ALL_FILES, partial(_is_complete, True))
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot load {name}: {error}") from error
    return model_type


def is_cached(name: str) -> bool:
    config = huggingface_hub.try_to_load_from_cache(name, "config.json")
    return isinstance(config, str) and _is_complete(True, Path(config).parent)


def _identify(name: str, model_types: Collection[str]) -> tuple[Path, str]:
    folder = _find(name, SMALL_FILES, lambda folder: (folder / "config.json").exists())
    model_type = json.loads((folder / "config.json").read_bytes()).get("model_type")
    if model_type not in model_types:
        supported = ", ".join(model_types)
        raise UserError(f"{name} is a {model_type} model. Choose one of type {supported}.")
    return folder, model_type


def model_class(config: Any) -> Any:
    tasks = (
        transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
        transformers.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING,
        transformers.MODEL_FOR_CAUSAL_LM_MAPPING,
        transformers.MODEL_MAPPING,
    )
    return next(task[type(config)] for task in tasks if type(config) in task)


def _find(name: str, patterns: list[str], is_enough: Callable[[Path], bool]) -> Path:
    """Prefer the cache to the network, which a robot often lacks."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    if name.startswith(("/", ".", "~")):
        raise UserError(f"The model folder {name} does not exist.")
    cached = huggingface_hub.try_to_load_from_cache(name, "config.json")
    if isinstance(cached, str) and is_enough(Path(cached).parent):
        return Path(cached).parent
    log.info("Downloading %s", name)
    hub = huggingface_hub.constants
    hub.HF_HUB_ETAG_TIMEOUT = min(hub.HF_HUB_ETAG_TIMEOUT, LONGEST_TIMEOUT)
    hub.HF_HUB_DOWNLOAD_TIMEOUT = min(hub.HF_HUB_DOWNLOAD_TIMEOUT, LONGEST_TIMEOUT)
    try:
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # the Hub's and its HTTP client's errors share no base
        raise UserError(
            f"Cannot download {name}: {str(error).strip().splitlines()[0]}\n"
            f"Check the name. With a network, `frameblend download` puts it in "
            f"{hub.HF_HUB_CACHE}; a folder that holds a copy works too."
        ) from error


def _is_complete(sees: bool, folder: Path) -> bool:
    """Another program may have cached only the files that it needed."""
    index = folder / "model.safetensors.index.json"
    weights = {"model.safetensors"}
    if index.exists():
        weights = set(json.loads(index.read_bytes())["weight_map"].values())
    preprocessing = not sees or any(folder.glob("*processor_config.json"))
    tokenizer = any((folder / name).exists() for name in ("tokenizer.json", "merges.txt"))
    return preprocessing and tokenizer and all((folder / name).exists() for name in weights)


def _check_fit(name: str, family: Any, config: Any, runtime: Runtime) -> None:
    with torch.device("meta"):
        parameters = family(config).num_parameters()
    needed = parameters * runtime.dtype.itemsize
    free = runtime.free_bytes()
    if needed > free:
        raise UserError(
            f"{name} needs {needed / 2**30:.1f} GiB for its weights, and {runtime.device} has "
            f"{free / 2**30:.1f} GiB free. Choose a smaller model, or use model auto."
        )
