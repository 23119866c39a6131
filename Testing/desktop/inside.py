"""Runs in Slicer: the journeys of one file, up to the next that asks for a fresh start.

A journey is a public function whose one argument is called `user`. Journeys run in the order they are written, each
on the scene that the last one left. One fails on an exception, or on any warning or error in Slicer's log. What it
returns is printed.
"""

import inspect
import json
import os
import runpy
import sys
import traceback
from pathlib import Path

import qt
import slicer

ORDER = json.loads(os.environ["PROSREGNET_JOURNEYS"])
sys.path[:0] = [ORDER["testing"], str(Path(ORDER["testing"]).parent)]


def run_journeys():
    from desktop.user import User

    members = runpy.run_path(ORDER["file"])
    journeys = [
        each
        for name, each in members.items()
        if inspect.isfunction(each) and each.__module__ == members["__name__"] and not name.startswith("_")
        if list(inspect.signature(each).parameters) == ["user"] and ORDER["word"] in name
    ]
    user = User(Path(ORDER["folder"]), Path(ORDER["out"]), tuple(map(int, ORDER["screen"].split("x"))))
    outcome, report, following = {"journeys": {}}, Path(ORDER["report"]), None
    for number, journey in list(enumerate(journeys))[ORDER["first"] :]:
        if getattr(journey, "starts_afresh", False) and number > ORDER["first"]:
            following = number
            break
        fault = remark = ""
        try:
            remark = journey(user) or ""
            user.settle()
        except Exception:
            fault = traceback.format_exc()
            user.picture(f"failed-{journey.__name__}")
        outcome["journeys"][journey.__name__] = fault + user.take_complaints(), remark
        report.write_text(json.dumps(outcome))
    report.write_text(json.dumps(outcome | {"next": following}))


def main():
    try:
        run_journeys()
    except Exception:
        traceback.print_exc()
    slicer.app.exit(0)


qt.QTimer.singleShot(0, main)
