"""Quality flags: which columns hold them, which column each describes, and which values fail."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from foredune.io.errors import MissingSettingError
from foredune.io.tables.cells import Table
from foredune.io.tables.rows import BLANKS, normalise_name
from foredune.io.tables.units import split_unit

_FLAG_TOKEN = re.compile(
    r"fla?gs?|q[cf]|qa(?:qc)?|qual(?:it\w*)?|qartod|status|kwaliteit\w*|validity|checks?"
)
# Divides hsFlag, hsflag and QCHs into the subject and a word for a flag.
_FLAG_BOUNDARY = re.compile(r"(?i)(?<=\w)(?=flags?$|qc$)|(?<=^qc)(?=\w)|(?<=[a-z])(?=(?-i:Flag))")
_TRUE_IS_GOOD = re.compile(r"(?:is)?(?:valid|good|ok|usable)|accepted|passed")
_TRUE_IS_BAD = re.compile(
    r"(?:is)?(?:bad|spike|outlier|suspect|invalid)|rejected|excluded?|flagged"
)
_FILLER = re.compile(
    r"q|is|data|row|value|code|control|primary|overall|level|index|indicator|agg\w*"
)
_GOOD_WORDS = re.compile(
    r"(?:probably_)?good|ok$|pass|valid|correct|accept|approved|verified|preliminary|provisional|"
    r"interpolated|estimated|nominal|value_changed|changed|not_evaluated|no_q[cu]|unchecked|goed"
)
_BAD_WORDS = re.compile(
    r"(?:^|_)(?:bad|fail|suspect|questionable|doubtful|improbable|missing|spike|erroneous|error|"
    r"invalid|reject|outlier|poor|wrong|faulty|out_of_range|not_(?:ok|good|valid)|afgekeurd)"
)
_BOOLEANS = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0"}
# Bad in the IOC, OceanSITES and QARTOD schemes, in which 1 and 2 are usable.
_BAD_CODES = {"3", "4", "9"}
_MAX_CODE_LENGTH = 2
# The Channel Coastal Observatory's wave files: 0 passes all tests, and 1 fails all.
_CCO_WAVE_HEIGHT = "hs_hm0_m"


def _get_flag_subject(column_name: str) -> list[str] | None:
    """Return the tokens that say what the flag is about, or None if `column_name` is not a flag."""
    tokens = (
        normalise_name(_FLAG_BOUNDARY.sub(" ", column_name))
        .replace("error_code", "flag")
        .split("_")
    )
    patterns = _FLAG_TOKEN, _TRUE_IS_GOOD, _TRUE_IS_BAD
    subject = [token for token in tokens if not any(p.fullmatch(token) for p in patterns)]
    return None if subject == tokens or {"time", "date"} & set(subject) else subject


def find_flag_columns(column_names: Sequence[str]) -> dict[int, list[int] | None]:
    """Map each flag column's index to those of the columns it describes, or to None for all."""
    subjects = {i: s for i, h in enumerate(column_names) if (s := _get_flag_subject(h)) is not None}
    keys, described_columns = list(map(normalise_name, column_names)), dict[int, list[int] | None]()
    for index, subject in subjects.items():
        prefix = "_".join([*subject, ""])
        value_indices = [i for i in range(len(keys)) if i not in subjects]
        matches = [i for i in value_indices if f"{split_unit(column_names[i])[0]}_" == prefix]
        if not matches and not is_general_flag(column_names[index]):
            matches = [i for i in value_indices if f"_{prefix}" in f"_{keys[i]}_"]
        if keys.count(keys[index]) > 1:  # one after each column
            described_columns[index] = [index - 1]
        else:
            described_columns[index] = matches or None
    return described_columns


def get_applicable_flags(flags: Mapping[int, list[int] | None], column_index: int) -> list[int]:
    """Return the indices of the `flags`, from `find_flag_columns`, that apply to a column."""
    return [
        index
        for index, described_columns in flags.items()
        if not described_columns or column_index in described_columns
    ]


def _normalise_flag(flag: object) -> str:
    text = str(flag).strip().lower()
    text = re.sub(r"^0*(\d+)(?:[.,]0*)?$", r"\1", "" if text in BLANKS else text)
    return _BOOLEANS.get(text, text)


def _classify_flags(counts: pd.Series, column_name: str, is_cco: bool) -> tuple[set[str], set[str]]:
    """Return the bad and the unknown flags. `counts` has the number of rows with each flag."""
    flags, modal_flag = set(counts.index) - {""}, counts.idxmax()
    tokens = normalise_name(column_name).split("_")
    if flags <= {"0", "1"}:
        for pattern, bad_flag in ((_TRUE_IS_GOOD, "0"), (_TRUE_IS_BAD, "1")):
            if any(map(pattern.fullmatch, tokens)):
                return flags & {bad_flag}, set()
    if is_cco:
        return flags & {"1", "9"}, flags - {"0", "1", "9"}
    if all(re.fullmatch(r"[-\d.,]+", flag) for flag in flags) and re.search("[.,]", "".join(flags)):
        return set(), set()  # a measurement, such as an accuracy
    if all(flag.lstrip("-").isdecimal() for flag in flags):
        if modal_flag in ("", "0", "1"):
            good = {"1", "2"} if modal_flag == "1" else {modal_flag}
            return flags & _BAD_CODES, flags - _BAD_CODES - good
        return set(), flags if len(flags) > 1 or flags & _BAD_CODES else set()
    bad = {flag for flag in flags if _BAD_WORDS.search(normalise_name(flag))}
    unknown = {flag for flag in flags - bad if not _GOOD_WORDS.match(normalise_name(flag))}
    # Words such as GPS and SONAR, on every row and none of them good or bad, name methods.
    names_methods = unknown == flags and modal_flag and min(map(len, flags)) > _MAX_CODE_LENGTH
    return bad, set() if names_methods or len(counts) == 1 else unknown


def _get_specific_subject(column_name: str) -> list[str]:
    return [token for token in _get_flag_subject(column_name) or [] if not _FILLER.fullmatch(token)]


def is_general_flag(column_name: str) -> bool:
    """Whether a flag's name has no quantity of its own, as `temp_qc` does."""
    return _get_specific_subject(column_name) in ([], ["wave"])


def find_flagged_rows(
    table: Table,
    field: str,
    flag_fields: Sequence[str],
    good_flags: Sequence[str],
    has_value: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return masks, by reason, of the rows whose value in `field` is flagged as bad.

    Raises MissingSettingError if a row that `has_value` has a flag of unknown meaning.
    """
    if not flag_fields:
        return {}
    configured, rejected, unknown_flags = set(map(_normalise_flag, good_flags)), {}, []
    is_cco = _CCO_WAVE_HEIGHT in map(normalise_name, table.column_names.values())
    for flag_field in flag_fields:
        column_name = table.column_names[flag_field]
        codes, cells = pd.factorize(table.cells[flag_field].to_numpy(), use_na_sentinel=False)
        flags = pd.Index(list(map(_normalise_flag, cells)))
        counts = pd.Series(np.bincount(codes), flags).groupby(level=0).sum()
        bad, unknown = _classify_flags(counts, column_name, is_cco)
        subject = _get_specific_subject(column_name)
        if subject and not any(token in table.get_normalised_name(field) for token in subject):
            bad, unknown = set(), bad | unknown  # it may be about another quantity
        if configured and (unknown or configured & set(flags)):
            bad, unknown = set(flags) - configured - {""}, set()
        rejected[f"flagged as bad in {column_name}"] = flags.isin(bad)[codes]
        unknown_flags.append((flag_field, flags.isin(unknown)[codes], counts))
    is_usable = has_value & ~np.any([np.zeros_like(has_value), *rejected.values()], axis=0)
    for flag_field, is_unknown, counts in unknown_flags:
        if (is_unknown & is_usable).any():
            cause = (
                f"is a quality flag of unknown meaning (the column has "
                f"{', '.join(filter(None, counts.index[:12]))}); list the flags of usable values "
                "in `good_flags`, or the column in `ignore_columns`"
            )
            message = table.describe_rows(flag_field, is_unknown & is_usable, cause)
            raise MissingSettingError(message, "good_flags", [[counts.idxmax()]])
    return rejected
