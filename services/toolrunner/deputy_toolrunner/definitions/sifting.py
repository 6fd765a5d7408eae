"""Takes as many of a source's changes as hold together. One that is refused leaves its last good version."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from deputy.agents.check import LACKS
from deputy.agents.kinds import declared, kind_of, read_declaration
from deputy.sources import State, Verdict
from deputy.workflows.check import Checker, blocking, check
from deputy.workflows.findings import Finding, Invalid
from deputy.workflows.folder import Folder
from deputy.workflows.library import Library
from deputy.workflows.paths import MAX_PATH, clean
from deputy.workflows.snapshot import Snapshot
from deputy_toolrunner.definitions.source_files import File, Files, identity

MAX_FINDINGS = 10
_TWICE = "Another item of this source defines it too."


def privilege(file: File) -> str | None:
    if not (one := file.declared):
        return "such files can run commands and name secrets"
    return read_declaration(one.id.partition("/")[0], json.loads(one.body), file.path).privilege


def denial(file: File) -> Verdict:
    need = "needs a privileged source, with the key of the deployment's operator"
    return Verdict("Denied", f"{file.path} {need}, because {privilege(file)}.")


@dataclass
class Sieve:
    others: Snapshot  # all that is in force and not this source's, as files
    kept: Files
    is_privileged: bool
    verdicts: dict[str, Verdict] = field(default_factory=dict)

    def sift(self, offered: dict[str, File | None], may_remove_files: bool) -> Files:
        """What is offered as None stays as it is, and what is not offered is removed."""
        self._wanted = {key: file for key, file in self.kept.items() if key in offered}
        self._taken = {*map(identity, self.others.files)}
        for key, file in offered.items():
            if file:
                self._admit(key, file)
        for key, file in self.kept.items():
            if not (file.declared or may_remove_files or self._wanted.get(key) == file):
                self._wanted[key], self.verdicts[key] = file, self.verdicts.get(key) or denial(file)
        self._refuse_twins()
        files = self._after(self._sound_changes())
        findings = check(self._library(files))
        for key in files.keys() - self.verdicts.keys():
            own = [finding for finding in findings if finding.file == files[key].path]
            lacks = any(finding.is_error or finding.message.startswith(LACKS) for finding in own)
            self.verdicts[key] = _verdict("Incomplete" if lacks else "Applied", own)
        return files

    def _admit(self, key: str, given: File) -> None:
        """What can be told of one file alone."""
        try:
            file, before = self._read(given), self.kept.get(key)
            if before and file == File(before.path, before.content, before.trusted and self.is_privileged):
                return
            if privilege(file) and not self.is_privileged:
                self.verdicts[key] = denial(file)
            elif identity(file.path) in self._taken:
                elsewhere = "by a folder, the console or another source. Delete it there first"
                self.verdicts[key] = Verdict("Conflict", f"{file.path} is already defined {elsewhere}.")
            else:
                checker = Checker(Library(Snapshot({file.path: file.content})))
                checker.every_file()
                if errors := [finding for finding in checker.found if finding.is_error]:
                    raise Invalid(*errors)
                self._wanted[key] = file
        except Invalid as invalid:
            self.verdicts[key] = _verdict("Invalid", invalid.findings)

    def _read(self, file: File) -> File:
        if kind := kind_of(file.path):
            one = declared(kind, Folder({file.path: file.content}).content(file.path), file.path)
            return File.declaring(one.id, one.body, self.is_privileged)
        if clean(file.path) != file.path or not file.path.isprintable() or not 0 < len(file.path) <= MAX_PATH:
            raise Invalid(Finding(file.path[:200], "", "It is not a plain path within the folder."))
        return File(file.path, file.content, self.is_privileged)

    def _refuse_twins(self) -> None:
        """Of two items that define one thing, the one that had it keeps it."""
        had = {(key, identity(file.path)) for key, file in self.kept.items()}
        wants = [(key, identity(file.path)) for key, file in self._wanted.items()]
        holders: dict[str, str] = {}
        for key, what in sorted(wants, key=lambda want: (want not in had, want)):
            if (holder := holders.setdefault(what, key)) != key:
                path = self._wanted.pop(key).path
                self.verdicts[key] = Verdict("Conflict", f"{path} is already defined by {holder}.")
                self._wanted |= {key: self.kept[key]} if key in self.kept else {}

    def _sound_changes(self) -> set[str]:
        changes = {key for key in {*self.kept, *self._wanted} if self.kept.get(key) != self._wanted.get(key)}
        if not changes:
            return changes
        self._old_errors = {(error.file, error.field) for error in blocking(self._library(self.kept))}
        taken = set(changes)
        while errors := self._errors(taken):
            files = {error.file for error in errors}
            blamed = {key for key in taken if key in self._wanted and self._wanted[key].path in files}
            taken -= blamed or {self._cause(errors[0], sorted(taken))}
        while True:  # some were blamed for another's fault
            refused = {}
            for key in sorted(left := changes - taken):
                if errors := self._errors(taken | {key}):
                    refused[key] = _verdict(self._state(key, errors), errors)
                else:
                    taken.add(key)
            if len(refused) == len(left):
                self.verdicts |= refused
                return taken

    def _cause(self, error: Finding, changes: list[str]) -> str:
        """The change that it goes away with, when they are dropped one after another."""

        def is_gone(last: int) -> bool:
            left = self._errors({*changes[last + 1 :]})
            return all((other.file, other.field) != (error.file, error.field) for other in left)

        return changes[bisect_left(range(len(changes)), True, key=is_gone)]

    def _state(self, key: str, errors: list[Finding]) -> State:
        if any(error.message == _TWICE for error in errors):
            return "Conflict"
        return "Invalid" if key in self._wanted else "InUse"

    def _errors(self, changes: set[str]) -> list[Finding]:
        """Those that the changes bring. What was wrong before is not held against them."""
        files = self._after(changes)
        counts = Counter(identity(file.path) for file in files.values())
        paths = {files[key].path for key in changes & files.keys()}
        return [Finding(path, "", _TWICE) for path in paths if counts[identity(path)] > 1] or [
            error
            for error in blocking(self._library(files))
            if error.file in paths or (error.file, error.field) not in self._old_errors
        ]

    def _after(self, changes: set[str]) -> Files:
        unchanged = {key: file for key, file in self.kept.items() if key not in changes}
        return unchanged | {key: file for key, file in self._wanted.items() if key in changes}

    def _library(self, files: Files) -> Library:
        own = {file.path: file.content for file in files.values()}
        return Library(Snapshot(self.others.files | own, self.others.profiles))


def _verdict(state: State, findings: Iterable[Finding]) -> Verdict:
    lines = sorted(map(str, findings))[:MAX_FINDINGS]
    return Verdict(state, " ".join(lines).replace(LACKS, "There is no"))
