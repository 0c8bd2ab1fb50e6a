"""A folder of finished batches, from which a run that was killed goes on."""

import hashlib
import inspect
import json
import re
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from contest.footing.inputs import Floats, InputError
from contest.neyman.fits import Fits, spell

FORMAT = 1


class Batch(NamedTuple):
    """One call of a pipeline. Its two numbers choose its random stream."""

    input_number: int
    batch_number: int
    truth: Floats
    size: int


class SavedRun:
    """settings.json, and one .npz file a batch. Files appear whole or not at all."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()
        self._settings_file = self.folder / "settings.json"
        self.settings: dict[str, Any] = {}
        if self._settings_file.exists():
            try:
                self.settings = json.loads(self._settings_file.read_bytes())
                readable = self.settings["format"] == FORMAT
            except (ValueError, KeyError, TypeError):
                readable = False
            if not readable:
                raise self._refusal("a settings.json that this version of contest did not write")

    def claim(self, settings: dict[str, Any], rerun: Callable[[Batch], Fits]) -> None:
        """Make sure that whatever the folder holds is what these settings would compute."""
        settings = {"format": FORMAT} | settings
        if self.settings and self.settings != settings:
            changed = [key for key in settings if self.settings.get(key) != settings[key]]
            raise self._refusal(f"work from other settings (changed: {', '.join(changed)})")
        # A pipeline can change through a file or a global that no description of it would show.
        files = sorted(self.folder.glob("batch_*.npz"))
        for path in sorted({*files[:1], *files[-1:]}):
            batch, saved = self._read(path)
            if not _same_fits(saved, rerun(batch)):
                raise self._refusal(
                    f"fits that the pipeline no longer gives ({path.name} was run again): it has "
                    "changed, or draws random numbers that do not come from its rng"
                )
        self.folder.mkdir(parents=True, exist_ok=True)
        self._write(
            self._settings_file, lambda path: path.write_text(json.dumps(settings, indent=1))
        )

    def load(self, batch: Batch) -> Fits | None:
        if not self._path(batch).exists():
            return None
        saved, fits = self._read(self._path(batch))
        if saved.size != batch.size or not _close(saved.truth, batch.truth, 0.0):
            raise self._refusal(
                f"{saved.size} fits at input {spell(saved.truth)} where this run needs "
                f"{batch.size} at {spell(batch.truth)}"
            )
        return fits

    def save(self, batch: Batch, fits: Fits) -> None:
        arrays = {k: v for k, v in (batch._asdict() | fits._asdict()).items() if v is not None}
        self._write(self._path(batch), lambda path: np.savez(path, **arrays))

    def _path(self, batch: Batch) -> Path:
        return self.folder / f"batch_{batch.input_number:05d}_{batch.batch_number:05d}.npz"

    def _read(self, path: Path) -> tuple[Batch, Fits]:
        from zipfile import BadZipFile

        try:
            with path.open("rb") as file, np.load(file) as saved:
                batch = Batch(*(saved[field][()] for field in Batch._fields))
                return batch, Fits(saved["best"], saved.get("delta_chi2"))
        except (BadZipFile, EOFError, KeyError, ValueError):
            raise InputError(f"{path} is damaged. Delete it, and it will be run again.") from None

    def _write(self, path: Path, write: Callable[[Path], object]) -> None:
        unfinished = path.with_name(f"unfinished_{path.name}")
        write(unfinished)
        unfinished.replace(path)

    def _refusal(self, what: str) -> InputError:
        return InputError(
            f"save_to: {self.folder} holds {what}. Name another folder, or empty this one."
        )


def describe(pipeline: Any) -> dict[str, str]:
    """What can be seen of a pipeline from outside, in a form that is the same in every process."""
    shown = [pipeline]
    while isinstance(pipeline, partial):
        pipeline = pipeline.func
    if inspect.isfunction(pipeline):
        captured = inspect.getclosurevars(pipeline)
        values = [*captured.nonlocals.values(), *captured.globals.values()]
        values += [*(pipeline.__defaults__ or ()), *(pipeline.__kwdefaults__ or {}).values()]
        shown += [value for value in values if isinstance(value, int | float | str | np.ndarray)]
    try:
        source = inspect.getsource(pipeline if inspect.isroutine(pipeline) else type(pipeline))
    except (OSError, TypeError):
        source = ""
    return {
        "pipeline": re.sub(r" at 0x[0-9a-fA-F]+", "", ", ".join(map(repr, shown))),
        "pipeline_source": hashlib.sha256(source.encode()).hexdigest(),
    }


def _same_fits(saved: Fits, fresh: Fits) -> bool:
    """Equal but for the rounding of another machine."""
    if saved.delta_chi2 is None or fresh.delta_chi2 is None:
        return saved.delta_chi2 is fresh.delta_chi2 and _close(saved.best, fresh.best, 1e-4)
    return all(_close(np.asarray(a), np.asarray(b), 1e-4) for a, b in zip(saved, fresh))


def _close(saved: Floats, fresh: Floats, share_of_scatter: float) -> bool:
    slack = share_of_scatter * np.ma.filled(np.ma.masked_invalid(saved).std(axis=0), 0)
    return saved.shape == fresh.shape and np.allclose(saved, fresh, 1e-8, slack, equal_nan=True)
