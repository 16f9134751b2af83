"""Reading a command out of a model's reply."""

import re

from emurail.evaluation.chat_client import Reply
from emurail.text.input_lines import unwrapped

MOST_WORDS = 6  # In a line that looks like a command.
SEARCHED = 20_000  # Characters at the end of a reply.

FORM = 'End your reply with a line of the form "Command: ...".'
NO_COMMAND = f"Your reply had no command, and nothing happened. {FORM}"
ANSWERS = {  # By the reason why a reply has ended.
    "length": f"Your reply was cut off at its length limit, and nothing happened. Reply more briefly. {FORM}",
    "content_filter": f"Your reply was withheld by a content filter, and nothing happened. {FORM}",
    "refusal": f"You declined to answer, and nothing happened. This is a simulated game. {FORM}",
}

THINKING_ENDS = re.compile(r"</(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
THINKING_STARTS = re.compile(r"<(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
FENCE = re.compile(r"^[ \t]*```[\w-]*[ \t]*$", re.MULTILINE)
AFTER_LABEL = r"[*_]{0,2} ?:[*_]{0,2}\s*(?:```[\w-]*\n)?(.+)"
# The forms in which a reply marks its command, the most explicit first.
MARKED = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        rf"^[\W\d_]{{0,6}}command{AFTER_LABEL}",
        r'"(?:command|action)"\s*:\s*"([^"\n]+)"',
        r"<(?:command|action)>\s*([^<\n]+)",
        rf"(?<![a-z])commands?{AFTER_LABEL}",
        rf"^[\W_]{{0,6}}(?:(?:my|next|final) )?(?:action|answer){AFTER_LABEL}",
    )
]
LABELLED_BLOCK = re.compile(
    r"^[\W_]{0,6}commands?[*_: \t]{1,8}\n```[\w-]*\n([^`]+)```\s*\Z", re.IGNORECASE | re.MULTILINE
)
NEGATION = re.compile(r"\b(?:not|never|avoid|cannot|instead of|rather than)\b|n['’]t\b", re.IGNORECASE)
WORD = re.compile(r"[^\W_]|\?")  # A question mark alone asks for help.
EMPHASISED = re.compile(r"`[^`\n]+`|\*\*[^*\n]+\*\*|\"[^\"\n]+\"")
INTENDED = re.compile(
    r"\b(?:I(?: will|['’]ll| shall| should| choose)?|let me|let['’]s|(?:command|answer|move) is:?)"
    rf"(?: (?:now|to|type|use|go|play))* ({EMPHASISED.pattern})",
    re.IGNORECASE,
)


def without_thinking(text: str) -> str:
    """Return a reply without its `<think>` block, of which some servers send only one of the two tags."""
    return THINKING_STARTS.split(THINKING_ENDS.split(text)[-1])[0].strip()


def read(reply: Reply) -> tuple[str, str | None]:
    """Return a reply's command and None, or else "" and the answer that tells the model why it gave none."""
    if reply.finish_reason in ANSWERS:
        return "", ANSWERS[reply.finish_reason]
    command = command_in(reply.text)
    return (command, None) if WORD.search(command) else ("", NO_COMMAND)


def command_in(text: str) -> str:
    """Return what a reply most likely means as its command, or "" if it says nothing. The world judges the rest.

    Commands that are marked on lines in a row, or that share a block of code, are joined by semicolons.
    """
    text = without_thinking(text)[-SEARCHED:]
    if block := LABELLED_BLOCK.search(text):
        return "; ".join(map(unwrapped, _lines(block[1])))
    for form in MARKED:
        if found := list(form.finditer(text)):
            last = [found.pop()]
            while found and re.fullmatch(r"\n[\W\d_]{0,6}", text[found[-1].end() : last[0].start()]):
                last.insert(0, found.pop())
            return "; ".join(_marked(each[1].strip()) for each in last)
    blocks = FENCE.split(text)
    if fenced := [lines for block in blocks[1::2] if (lines := _lines(block))]:
        return "; ".join(map(unwrapped, fenced[-1]))
    return _unmarked(_lines("".join(blocks)))


def _marked(rest: str) -> str:
    """Return the command in what follows a label. If it stands in quotes, what follows those is a remark."""
    if not EMPHASISED.sub("", rest).strip(" ,.") and len(items := EMPHASISED.findall(rest)) > 1:
        return "; ".join(map(unwrapped, items))
    quoted = EMPHASISED.match(rest)
    return "; ".join(map(unwrapped, (quoted[0] if quoted and ";" not in rest else rest).split(";")))


def _unmarked(lines: list[str]) -> str:
    """Return a last or first line that looks like a command, or what the last sentence intends, or the last line.

    Other words in quotes do not count, since the reply may advise against them.
    """
    for line in lines[-1:] + lines[:1]:
        if len(line.split()) <= MOST_WORDS and line[-1] not in ".:?!" and not re.search("[`*]", line):
            return unwrapped(line)
    last = re.split(r"(?<=[.!?]) ", lines[-1])[-1] if lines else ""
    intended = [] if NEGATION.search(last) or last.endswith("?") else INTENDED.findall(last)
    return unwrapped((intended or lines or [""])[-1])


def _lines(text: str) -> list[str]:
    """Return the lines that have words and are no comments or headings."""
    return [line.strip() for line in text.splitlines() if WORD.search(line) and not line.lstrip().startswith("#")]
