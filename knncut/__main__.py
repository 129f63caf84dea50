"""Runs the command as `python -m knncut`."""

from knncut.cli.main import program

if __name__ == "__main__":
    raise SystemExit(program())
