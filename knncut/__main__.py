"""Runs the command as `python -m knncut`."""

from knncut.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
