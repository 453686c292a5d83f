"""One choice of settings, and the folder that keeps its results.

Each result is a file of its own, written whole. So a run can stop at any moment, and workers on
several machines can share the folder with no locks.
"""

import hashlib
import json
import uuid
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from frameblend_ros.errors import UserError
from frameblend_ros.evaluation.cases import Case, Suite
from frameblend_ros.records import Baseline, Question
from frameblend_ros.settings import Resolved, Settings

Record = dict[str, Any]
_OUTPUTS = ("answers.jsonl", "summary.json", "report.html", "submission.csv", "progress")
_MACHINE_SETTINGS = ("device", "host_budget_gib")  # `auto` may differ between workers and days


def write_whole(path: Path, text: str) -> None:
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
        draft.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error


@dataclass(frozen=True)
class Run:
    name: str
    suite: Suite
    settings: Settings
    baseline: Baseline | None
    folder: Path

    def question(self, case: Case) -> Question:
        return replace(case.question, baseline=self.baseline)

    def check_folder(self) -> None:
        """Raise UserError unless the folder is free, or holds results of this very run."""
        taken = [name for name in _OUTPUTS if (self.folder / name).exists()]
        if earlier := _read(self.folder / "run.json"):
            self._refuse_changes(earlier.get("given", {}), self._given)
        elif taken:
            raise UserError(f"{self.folder} already holds {taken[0]}. Choose another --out.")
        if any(path.is_file() for path in (self.folder, *self.folder.parents)):
            raise UserError(f"--out must be a folder, and {self.folder} cannot be one.")

    def begin(self, resolved: Resolved) -> None:
        """Claim the folder. This waits for the model, so a mistyped one claims nothing."""
        values = asdict(self.settings) | asdict(resolved)
        used = {k: v for k, v in values.items() if k not in _MACHINE_SETTINGS}
        self.check_folder()
        if earlier := self.used_settings():
            self._refuse_changes(earlier, used)
        write_whole(self.folder / "run.json", json.dumps({"given": self._given, "used": used}))

    def used_settings(self) -> Record:
        return (_read(self.folder / "run.json") or {}).get("used", {})

    def load(self, kind: Literal["answer", "replay"], index: int) -> Record | None:
        return _read(self.folder / "progress" / f"{kind}-{index}.json")

    def save(self, kind: Literal["answer", "replay"], index: int, record: Record) -> None:
        write_whole(self.folder / "progress" / f"{kind}-{index}.json", json.dumps(record))

    @cached_property
    def _given(self) -> Record:
        cases = [(index, asdict(case)) for index, case in self.suite.cases.items()]
        return {
            "the recording": _digest(self.suite.content),
            "the questions": _digest(cases),
            "baseline": self.baseline,
            **asdict(self.settings),
        }

    def _refuse_changes(self, earlier: Record, now: Record) -> None:
        if changed := [name for name in now if earlier.get(name, ...) != now[name]]:
            raise UserError(
                f"{self.folder} holds the results of another run, which differs in "
                f"{', '.join(changed)}. Choose another --out, or delete that folder."
            )


def _read(path: Path) -> Record | None:
    """A file that a power cut left empty counts as not written."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return record if isinstance(record, dict) else None


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
