"""What the name of a column says about its values."""

import re
from functools import lru_cache

KEYS = ("arm", "task", "run", "sample", "cluster")
COUNTERS = ("run", "sample")  # keys that are integers if every label is written as one
TEXTS = frozenset(
    {"a", "b", "measure", "metric", "strategy", "status", "error", "stop_reason"}
    | {"kind", "tool", "args", "text"}
)
YES_NO = frozenset(
    {"terminal", "evidence", "check_pass", "check_fail", "recovery", "novelty", "ok"}
    | {"verified", "timeout", "missing", "steps_unknown", "admitted"}
    | {"premature", "recovered", "passed", "productive", "overrun"}
    | {"distractor", "represented", "yes_no"}
)
NUMBERS = frozenset(
    {"time", "value", "reward", "cost", "tokens", "seconds", "effect", "output_tokens", "token_cap"}
)
KNOWN = frozenset({*KEYS, *TEXTS, *YES_NO, *NUMBERS})

# What harnesses call the task, a run's score and its crash.
TASK_FIELDS = (
    *("task_id", "instance_id", "problem_id", "question_id", "task"),
    *("sample_id", "example_id", "env_index", "id"),
)
TASK_LIKE = ("task_name", *TASK_FIELDS)
SCORES = (
    *("reward", "score", "scores", "success", "correct", "passed", "resolved", "solved", "pass"),
    *("is_success", "is_correct", "is_resolved", "acc", "accuracy"),
)
EXCEPTIONS = ("exception", "exception_type", "error_type", "error_message")

# Only where yes is the good result: "failed" under `error` or `check_fail` is not a no.
VERDICTS = frozenset({"verified", "ok", "check_pass", *SCORES})
VERDICT_WORDS = dict.fromkeys(("pass", "passed", "correct", "success"), True) | dict.fromkeys(
    ("fail", "failed", "incorrect", "failure"), False
)


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """A header without its choice of case and spaces: " Check Pass" is check_pass."""
    if name.startswith("factor_"):  # The rest is the user's own name for the factor.
        return name.strip()
    spaced = "_".join(name.lower().split())
    joined = re.sub("[-.]", "_", spaced)
    return joined if joined in KNOWN else spaced
