"""From the `model` setting to a loaded model: in a folder, in the hub's cache, or fetched."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from twinsift.encoders.model import Model, first_line
from twinsift.encoders.objects import ObjectModel
from twinsift.encoders.runtime import OnnxModel, Recipe, digest, find_graph, find_recipe
from twinsift.errors import Error, SettingError, import_extra

_DEFAULT_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_DEFAULT_NAMES = ("sentence-transformers/all-MiniLM-L6-v2", _DEFAULT_REPOSITORY)
# The margin is measured for these very weights.
_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_DEFAULT_DIGEST = "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"
_DEFAULT_LIMIT = 256
_DEFAULT_MARGIN = 0.02
_DEFAULT_FILES = ("onnx/model.onnx", "tokenizer.json")
_UNWRITABLE = (errno.EACCES, errno.EROFS, errno.ENOSPC, errno.EDQUOT, errno.ENOTDIR, errno.EEXIST)
_DESCRIPTIONS = ["*.json", "*.txt", "*.model"]


def load(model: Any) -> Model:
    """The model that a setting names. One with a name loads once in a process."""
    if not isinstance(model, str):
        return ObjectModel(model)
    if model.lower() == "none":
        raise SettingError("Matching by meaning needs a model, not none. Leave --model out.")
    # Path raises for an unknown user's home, and for an overlong name.
    with suppress(OSError, RuntimeError):
        if (folder := Path(model).expanduser()).is_dir():
            return _load(folder.resolve())
    if Path(model).is_absolute() or model.startswith((".", "~")) or model.count("/") > 1:
        raise SettingError(f"The model {model} is not a folder. Pass a folder or a model's name.")
    return _load(model if "/" in model else f"sentence-transformers/{model}")


@cache
def _load(source: str | Path) -> Model:
    try:
        if isinstance(source, Path):
            return _from_folder(source)
        return _default() if source in _DEFAULT_NAMES else _from_folder(_fetch(source))
    except Error:
        raise
    except Exception as fault:  # tokenizers raises bare Exceptions, and torch many kinds.
        raise SettingError(
            f"Cannot load the model {source}: {first_line(fault)}. Pass another --model."
        ) from fault


def _default_from(graph: Path, tokenizer: Path) -> Model:
    return OnnxModel(Recipe(graph, tokenizer, _DEFAULT_LIMIT, margin=_DEFAULT_MARGIN))


def _default() -> Model:
    def fetch(name: str) -> Path:
        if path := _cached(_DEFAULT_REPOSITORY, name, _DEFAULT_REVISION):
            return path
        with _hub(_DEFAULT_REPOSITORY, _DEFAULT_REVISION) as hub:
            return Path(hub.hf_hub_download(_DEFAULT_REPOSITORY, name, revision=_DEFAULT_REVISION))

    return _default_from(*map(fetch, _DEFAULT_FILES))


def _from_folder(folder: Path) -> Model:
    if recipe := find_recipe(folder):
        return OnnxModel(recipe)
    graph, tokenizer = find_graph(folder), folder / "tokenizer.json"
    # The default's repository does not describe its pooling, so a copy is known by its weights.
    if graph and tokenizer.is_file() and digest(graph) == _DEFAULT_DIGEST:
        return _default_from(graph, tokenizer)
    if not _has_weights(folder):
        raise SettingError(
            f"{folder} holds no model that twinsift can run. It needs model.safetensors, or "
            "model.onnx with tokenizer.json, modules.json and the pooling's config.json."
        )
    load_folder = _sentence_transformers(folder).SentenceTransformer
    # transformers draws a bar for loading weights even into a log.
    bars = import_module("transformers.utils.logging")
    shown = bars.is_progress_bar_enabled()
    bars.disable_progress_bar()
    try:
        return ObjectModel(load_folder(str(folder), trust_remote_code=False, local_files_only=True))
    finally:
        if shown:
            bars.enable_progress_bar()


def _has_weights(folder: Path) -> bool:
    patterns = ("*.safetensors", "*/*.safetensors", "pytorch_model*.bin")
    return any(any(folder.glob(pattern)) for pattern in patterns)


def _sentence_transformers(model: str | Path) -> Any:
    return import_extra("sentence_transformers", "torch", f"The model {model}")


def _fetch(repository: str) -> Path:
    """The repository's folder in the cache, with no more of it fetched than can be used."""
    # Without modules.json the pooling is unknown, unless the repository is known to have none.
    asked = _client().try_to_load_from_cache(repository, "modules.json") is not None
    found = _cached(repository, "modules.json") or _cached(repository, "config.json")
    if asked and found:
        folder = found.parent
        onnx = find_recipe(folder)
        runs = onnx or (_has_weights(folder) and find_spec("sentence_transformers"))
        pieces = "onnx/model.onnx_data" if onnx else "model-*-of-*.safetensors"
        if runs and not _is_cut_short(repository, pieces):
            return folder
    with _hub(repository) as hub:

        def fetch(*patterns: str) -> Path:
            return Path(hub.snapshot_download(repository, allow_patterns=list(patterns)))

        # Asking for it by name makes the cache remember its absence.
        with suppress(hub.errors.EntryNotFoundError):
            hub.hf_hub_download(repository, "modules.json")
        folder = fetch(*_DESCRIPTIONS, "onnx/model.onnx", "onnx/model.onnx_data")
        if not find_recipe(folder):
            _sentence_transformers(repository)
            if not _has_weights(fetch("*.safetensors")):
                fetch("*pytorch_model*.bin")
        return folder


def _is_cut_short(repository: str, pieces: str) -> bool:
    """Whether a download stopped before it had all the files that the weights are split over."""
    hub = _client()
    try:
        hub.snapshot_download(repository, allow_patterns=pieces, local_files_only=True)
    except hub.errors.IncompleteSnapshotError:
        return True
    return False


def _client() -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub

    return huggingface_hub


def _cached(repository: str, name: str, revision: str | None = None) -> Path | None:
    found = _client().try_to_load_from_cache(repository, name, revision=revision)
    return Path(found) if isinstance(found, str) else None


@contextmanager
def _hub(repository: str, revision: str | None = None) -> Iterator[Any]:
    """The hub's client once the hub answers, with its failures reduced to one line."""
    hub = _client()
    try:
        # A download retries for half a minute before it admits that there is no connection.
        with suppress(hub.errors.RemoteEntryNotFoundError):
            url = hub.hf_hub_url(repository, "config.json", revision=revision)
            hub.get_hf_file_metadata(url, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
        on_terminal = sys.stderr is not None and sys.stderr.isatty()
        with nullcontext() if on_terminal else hub.utils.disable_progress_bars():
            yield hub
    except Error:
        raise
    except Exception as fault:  # The client passes on the errors of its HTTP library.
        raise SettingError(_why_not(hub, repository, fault)) from fault


def _why_not(hub: Any, repository: str, fault: Exception) -> str:
    status = getattr(getattr(fault, "response", None), "status_code", None)
    if isinstance(fault, hub.errors.GatedRepoError):
        return f"The model {repository} is gated. Accept its terms and run `hf auth login`."
    if status in (401, 403, 404):
        return (
            f"Hugging Face has no model {repository} that you may read. Check the name, run "
            "`hf auth login` if it is private, or pass a folder as --model."
        )
    if isinstance(fault, OSError) and fault.errno in _UNWRITABLE:
        return (
            f"Cannot put the model {repository} in the cache {hub.constants.HF_HUB_CACHE}: "
            f"{fault.strerror}. Set HF_HUB_CACHE to a folder that you can write to."
        )
    if isinstance(fault, hub.errors.OfflineModeIsEnabled):
        cause, mend = "HF_HUB_OFFLINE is set", "Run once without it"
    elif status:
        cause, mend = f"the hub answers with status {status}", "Try again later"
    else:
        cause, mend = "the hub cannot be reached", "Run once with a connection"
    wanted = repository
    if repository == _DEFAULT_REPOSITORY:  # It holds many more exports, and may change.
        wanted += f" {' '.join(_DEFAULT_FILES)} --revision {_DEFAULT_REVISION}"
    return (
        f"The model {repository} is not in the Hugging Face cache, and {cause}. {mend}, or run "
        f"`hf download {wanted} --local-dir DIR` elsewhere and pass --model DIR."
    )
