"""A result changes whole or not at all, and loses no verdict."""

import errno
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from prosregnet import InputError, load_result, register
from prosregnet.io.volumes.volume import read_volume
from prosregnet.results import histology
from prosregnet.results.reasons import MIRRORED, SIDE_UNCONFIRMED, Reason, State
from prosregnet.results.storage.staging import check_replaceable
from prosregnet.results.verdicts import Verdict, Verdicts


@pytest.fixture
def result(phantom_result, tmp_path):
    return load_result(shutil.copytree(phantom_result.folder, tmp_path / "result"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def reject(name):
    return lambda verdicts: verdicts.changed(name, verdict="rejected")


def test_a_full_disk_changes_nothing(result, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = contents(result.folder)
    monkeypatch.setattr(histology, "write_segments", full)

    with pytest.raises(OSError, match="No space"):
        result.update_verdicts(reject("s02"))
    assert contents(result.folder) == before and not result.section("s02").rejected


@pytest.mark.parametrize("moves", range(4))
def test_a_change_that_was_cut_off_is_finished_by_the_next_reader(result, monkeypatch, moves):
    replace, allowed = Path.replace, iter(range(moves))

    def dying(path, target):
        if ".pending" in path.parts and next(allowed, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        result.update_verdicts(reject("s02"))

    again = load_result(result.folder)
    assert again.record.rejected == ["s02"] and not again.is_behind
    assert not any(read_volume(path).array[7].any() for path in again.label_paths.values())
    check_replaceable(result.folder)


def test_an_emptied_label_is_mended_and_a_killed_write_is_no_strangers_file(result):
    before = result.label_paths["cancer"].read_bytes()
    result.label_paths["cancer"].write_bytes(b"")
    (result.folder / "labels" / ".0a1b2c3d.cancer.nii.gz").touch()

    assert result.is_behind
    result.update_verdicts(lambda verdicts: verdicts)

    assert result.label_paths["cancer"].read_bytes() == before
    check_replaceable(result.folder)


def test_two_reviewers_at_once_lose_nothing(result):
    names = [section.id for section in result.sections]
    with ThreadPoolExecutor(3) as reviewers:
        list(reviewers.map(lambda name: load_result(result.folder).update_verdicts(reject(name)), names))

    assert load_result(result.folder).record.state == State.REJECTED


def test_a_verdict_saved_while_the_new_report_is_written_is_kept(phantom, result):
    def judge_late(_, message):
        if message == "Writing the report" and not result.verdicts.sections:
            result.update_verdicts(lambda verdicts: verdicts.changed("s02", verdict="rejected", note="Torn"))

    again = register(phantom.case_path, result.folder, progress=judge_late)

    assert again.section("s02").verdict == Verdict(verdict="rejected", note="Torn", out_of_date=True)
    assert not read_volume(again.label_paths["gland"]).array[7].any()
    with pytest.raises(InputError, match="registered again"):
        result.update_verdicts(reject("s01"))


def test_a_result_that_a_killed_run_had_set_aside_comes_back(result):
    before = contents(result.folder)
    result.folder.rename(result.folder.with_name(".result.0a1b2c3d.earlier"))

    check_replaceable(result.folder)

    assert contents(result.folder) == before


def test_typed_verdicts_are_forgiven_their_case_and_spaces(result):
    (result.folder / "verdicts.json").write_text('{"Sections": {" S 02 ": {"Verdict": "Rejected "}}}', "utf-16")

    assert load_result(result.folder).record.rejected == ["s02"]


@pytest.mark.parametrize(
    ("names", "cause"), [(["s2"], "'s2'. Use one of: s01, s02"), (["s02", "S02"], "twice"), (["s02", "s02"], "twice")]
)
def test_an_unknown_or_repeated_section_is_refused_by_name(result, names, cause):
    entries = ", ".join(f'{json.dumps(name)}: {{"verdict": "rejected"}}' for name in names)
    (result.folder / "verdicts.json").write_text(f'{{"sections": {{{entries}}}}}')

    with pytest.raises(InputError, match=cause):
        load_result(result.folder)


@pytest.mark.parametrize(
    ("code", "first", "others", "state"),
    [
        (None, {}, None, State.PASSED),
        (None, {"verdict": "rejected"}, None, State.PARTLY_REJECTED),
        (None, {"side": "wrong"}, "rejected", State.REJECTED),
        (None, {"verdict": "rejected", "out_of_date": True}, None, State.NEEDS_REVIEW),
        ("poor-fit", {}, "accepted", State.NEEDS_REVIEW),
        ("poor-fit", {"verdict": "accepted"}, "accepted", State.ACCEPTED),
        ("poor-fit", {"verdict": "accepted", "out_of_date": True}, "accepted", State.NEEDS_REVIEW),
        ("poor-fit", {"side": "confirmed"}, None, State.NEEDS_REVIEW),
        (SIDE_UNCONFIRMED, {"verdict": "accepted"}, "accepted", State.NEEDS_REVIEW),
        (SIDE_UNCONFIRMED, {"side": "confirmed"}, None, State.PASSED),
        (MIRRORED, {"side": "confirmed", "out_of_date": True}, None, State.NEEDS_REVIEW),
    ],
)
def test_the_state_follows_the_reasons_and_verdicts(phantom_result, code, first, others, state):
    record = phantom_result.record.model_copy(deep=True)
    record.case_reasons = []
    for section in record.sections:
        section.reasons = [Reason(code=code, text="Look.", section="s01")] if code and section.id == "s01" else []
    judged = {"s01": Verdict(**first), "s02": Verdict(verdict=others), "s03": Verdict(verdict=others)}

    record.summarise(Verdicts(sections=judged))

    assert (record.state, bool(record.review)) == (state, state == State.NEEDS_REVIEW)
