"""Rewords the library's messages for someone who has options, not keyword arguments."""

import re

_REWORDINGS = {
    r" \(see Cut\.\w+\)": "",
    r"\(([\d,]+) such entries\)\.": r"(\1 in all). Pass --weights binary to count each as 1.",
    r" To choose another rule, .*": "",
    r"\b(n_clusters|min_size|method|effort|objective|metric)=(?:['\"](\w+)['\"])?": r"--\1 \2",
    r"(--|(?<= ))n_clusters": "--clusters",
    r"(--|(?<= ))min_size": "--min-size",
    r"^max_clusters": "--levels",
    r"^n_clusters": "--clusters",
    r"^(balance|noise|resolution)\b(?= must| guides)": r"--\1",
    r"must be True, False, or a": "takes a",
    r"\bmax_size\b=?": "--max-size ",
    r" Pass the points, or their distances with .*": " Pass the table or array.",
    r"\bk=(?=\d)": "--neighbors ",
    r"\bcertify=True": "--certify",
    r"\btime_limit\b=?": "--time-limit ",
    r"\. k counts": ". That counts",
    r"\blabelled -1\b": "left blank",
    r"(?<=rows) of X\b": "",
    r"\bX (?=has|holds)": "the data ",
    r"standardise them first": "pass --standardize",
}


def option(name: str) -> str:
    """The command's option for a keyword argument."""
    return "--" + name.replace("_", "-")


def for_shell(message: str) -> str:
    """The message on one line, with options for keyword arguments. Quoted cells stay the same."""
    if re.search(r"\b(line|row) \d+: ", message):
        return " ".join(message.splitlines())
    for pattern, replacement in _REWORDINGS.items():
        message = re.sub(pattern, replacement, message)
    return " ".join(message.split())
