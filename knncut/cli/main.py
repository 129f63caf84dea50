"""Runs a command, and turns whatever goes wrong into one line."""

import gc
import json
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from io import TextIOWrapper

from knncut.cli.arguments import parse_arguments
from knncut.cli.wording import for_shell

_FAILED, _INTERRUPTED, _PIPE_CLOSED = 1, 130, 141
_OBJECTS_PER_COLLECTION = 500_000


def program() -> int:
    """Run the command in a process of its own, which ends with it."""
    # On a small table, a third of the time would go to searching the libraries for garbage.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    args = parse_arguments(argv)
    try:
        if args.command == "compile":
            _compile()
        else:
            _run(args)
    except KeyboardInterrupt:
        return _fail("Interrupted.", _INTERRUPTED)
    except BrokenPipeError:
        # Python would complain again when it flushes on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except Exception as error:
        if args.traceback:
            raise
        return _fail(_describe(error), _FAILED)
    return 0


def _compile() -> None:
    from knncut.precompile import compile_all

    compile_all()
    print("The kernels are compiled and cached.")


def _run(args: Namespace) -> None:
    from knncut.cli import commands, report
    from knncut.runtime.checks import KnncutWarning

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", KnncutWarning)
        facts = commands.run(args)
    for_users = (warning for warning in caught if issubclass(warning.category, UserWarning))
    notes = list(dict.fromkeys(for_shell(str(warning.message)) for warning in for_users))
    print(json.dumps({**facts, "notes": notes}) if args.json else report.render(facts), flush=True)
    for note in [] if args.json else notes:
        print(f"note: {note}", file=sys.stderr)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, ValueError | OSError | MemoryError | ImportError):
        return for_shell(str(error)) or "There is not enough memory."
    return for_shell(f"{type(error).__name__}: {error} (--traceback shows where)")


def _fail(message: str, status: int) -> int:
    print(f"knncut: error: {message}", file=sys.stderr)
    return status
