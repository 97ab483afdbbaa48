"""Edit the text of a keyword file such as params.txt, and leave every other byte as it is."""

import re

from foredune.engines.xbeach.numbers import FIELD_WIDTH, fit_number

# The groups are the text before the value, the keyword, the value, and the gap before a comment.
_ASSIGNMENT = r"^((?:\xef\xbb\xbf)?[ \t]*({})[ \t]*=[ \t]*)([^\s%#!]*)([ \t]*(?=[^\s]))?"
_TRAILING_COMMENT = re.compile(r"^([^=%#!\r\n]*=[^\r\n]*?)(?:[ \t][#!]|%)[^\r\n]*", re.MULTILINE)


def _replace_value(assignment: re.Match[str], value: str) -> str:
    """Substitute `value`, and keep a comment outside the 10-character field if it was outside."""
    prefix, _, old_value, gap = assignment.groups("")
    if assignment[4] is not None and len(old_value + gap) >= FIELD_WIDTH:
        return prefix + (value + gap).ljust(FIELD_WIDTH)
    return prefix + value + gap


def set_keyword(text: str, keyword: str, value: str) -> str:
    """Return `text` with `keyword` set to `value`. An absent keyword is appended."""
    value, pattern = fit_number(keyword, value), _ASSIGNMENT.format(re.escape(keyword))
    edited, match_count = re.subn(
        pattern, lambda m: _replace_value(m, value), text, flags=re.I | re.M
    )
    line_ending = "\r\n" if "\r\n" in text else "\n"
    separator = "" if text.endswith(line_ending) else line_ending
    return edited if match_count else f"{text}{separator}{keyword} = {value}{line_ending}"


def fit_numbers(text: str) -> str:
    """Return `text` with each number shortened that XBeach would misread."""
    pattern = _ASSIGNMENT.format(r"\w+")
    return re.sub(pattern, lambda m: _replace_value(m, fit_number(m[2], m[3])), text, flags=re.M)


def strip_trailing_comments(text: str) -> str:
    """Remove comments after values: XBeach aborts on one after an integer, word or short number."""
    return _TRAILING_COMMENT.sub(r"\1", text)
