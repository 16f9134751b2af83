"""The tables that emurail writes open in a spreadsheet, and emurail knows them again."""

import csv
import os
from codecs import BOM_UTF8
from pathlib import Path

from helpers import command, write
from processes import launch

from emurail.control.csv_files import csv_of, starts_with_columns


def test_a_table_has_a_byte_order_mark():
    assert csv_of([{"name": "José", "cells": 3}]) == BOM_UTF8 + '"name","cells"\r\n"José",3\r\n'.encode()


def test_a_table_is_recognised_with_and_without_its_mark():
    data = csv_of([{"rank": 1, "submission": "ada", "score": 2}])
    for each in (data, data.removeprefix(BOM_UTF8)):
        Path("table.csv").write_bytes(each)
        assert starts_with_columns(Path("table.csv"), "rank", "submission")
        assert not starts_with_columns(Path("table.csv"), "name", "account")


def test_results_replace_earlier_results_and_no_other_file(serve):
    server = serve("wumpus", "--turns", "--state", "state")
    server.visit("José").say("climb", "A new trial begins")
    for _ in range(2):
        assert command("results", "--state", "state", "--out", "marks.csv").returncode == 0
    assert Path("marks.csv").read_bytes().startswith(BOM_UTF8) and "José".encode() in Path("marks.csv").read_bytes()
    assert command("results", "--state", "state", "--out", write("mine.csv", "name")).returncode == 1


def test_passwords_that_are_appended_to_a_file_make_one_table():
    for name in ("José", "Zoë"):
        words = ["accounts", "import", write("class.csv", f"name\n{name}"), "--state", "state"]
        with Path(os.devnull).open("r+") as nothing, Path("passwords.csv").open("a") as output:
            assert launch(words, nothing, output, nothing).wait(300) == 0
    text = Path("passwords.csv").read_text(encoding="utf-8")
    assert [row[0] for row in csv.reader(text.splitlines())] == ['\ufeff"name"', "José", "Zoë"]
