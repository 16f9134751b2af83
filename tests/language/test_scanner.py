"""The quick scanner for well-formed files gives what Lark gives, and leaves every mistake to it."""

from random import Random

import mutations
import pytest
from helpers import ROOT
from lark import UnexpectedInput

from emurail.language import parser

TEXTS = [path.read_text("utf-8") for path in sorted((ROOT / "worlds").rglob("*.emud")) if path.stat().st_size < 3000]


def plain(couples):
    def token(each):
        return each and (each.type, str(each), each.line, each.column, each.start_pos)

    return couples and [(token(c.name), [*map(token, c.atoms)], token(c.label), plain(c.children)) for c in couples]


def by_lark(text):
    try:
        return parser._parser().parse(text)
    except UnexpectedInput:
        return None


@pytest.mark.parametrize("seed", range(5))
def test_the_scanner_agrees_with_the_grammar_on_bundled_and_spoilt_files(seed):
    random = Random(seed)
    spoilt = [mutations.by_token(random, random.choice(TEXTS), ["one", "two", "three"]) for _ in range(60)]
    texts = [TEXTS[seed], *spoilt]
    assert [plain(parser._scan(text)) for text in texts] == [plain(by_lark(text)) for text in texts]
    assert {parser._scan(text) is None for text in texts} == {True, False}
