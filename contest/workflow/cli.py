"""The ``contest`` command."""

import argparse
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import contest
from contest.footing.inputs import InputError
from contest.footing.paths import BUNDLE, project_dir

#: What `contest init` copies besides the package; pyproject.toml puts the same into the wheel.
LAID_OUT = (
    *("data", "docs", "notebooks", ".gitignore", "CITATION.cff", "LICENSE", "Makefile"),
    *("README.md", "environment.yml", "pyproject.toml", "requirements.lock"),
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    options = _parser().parse_args(arguments)
    # jsonschema's optional IRI checker takes two seconds to import, and no notebook needs it.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    try:
        options.command(options)
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        print(f"Error: {error}. Install contest with its [notebooks] extra.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="contest", description="Lay out and run the notebooks.")
    parser.add_argument("--version", action="version", version=contest.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    init = commands.add_parser("init", help="lay out a project folder; no file is overwritten")
    init.add_argument("folder", type=Path)
    init.set_defaults(command=_init)

    run = commands.add_parser("run", help="execute a notebook")
    run.add_argument("source", type=Path, help="such as notebooks/template_curve.py")
    run.add_argument("parameters", nargs="*", metavar="name=value", help="implies --own-folder")
    run.add_argument("--own-folder", action="store_true", help="write to runs/, not figures/")
    run.set_defaults(command=_run)

    html = commands.add_parser("html", help="write a linked HTML copy to build/html")
    html.set_defaults(command=_html)

    compare = commands.add_parser("compare", help="fail if a result is no longer reproduced")
    compare.add_argument("scorecard", type=Path, help="an earlier figures/scorecard.csv")
    compare.set_defaults(command=_compare)
    return parser


def _init(options: argparse.Namespace) -> None:
    """Copy the package too, so that the folder's results do not move with a later upgrade."""
    package = Path(contest.__file__).parent
    copies = {
        options.folder / file.relative_to(root): file
        for root, top in [
            *((BUNDLE, BUNDLE / name) for name in LAID_OUT),
            (package.parent, package),
        ]
        for file in (top, *top.rglob("*"))
        if file.is_file() and file.suffix != ".ipynb"
        if not {"bundle", "__pycache__", ".ipynb_checkpoints"} & set(file.relative_to(root).parts)
    }
    for target, file in copies.items():
        if not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
        elif not target.is_file() or target.read_bytes() != file.read_bytes():
            print(f"Kept your {target}, which differs from ours.")
    print(f"{options.folder} is ready. There, `make help` lists what you can do.")


def _run(options: argparse.Namespace) -> None:
    from contest.workflow import runner

    if options.parameters or options.own_folder:
        folder, sentence = runner.run_in_own_folder(options.source, options.parameters)
        print(f"{sentence}Saved in {folder}")
    else:
        print(*map(os.path.relpath, runner.run_in_place(options.source)), sep="\n")


def _html(options: argparse.Namespace) -> None:
    from contest.workflow.pages import write_site

    print("Open", os.path.relpath(write_site(project_dir(), project_dir() / "build" / "html")))


def _compare(options: argparse.Namespace) -> None:
    from contest.workflow import scorecard

    card = scorecard.read(project_dir() / "figures" / "scorecard.csv")
    scorecard.require_no_loss(card, scorecard.read(options.scorecard))
    print("Every result that was reproduced still is.")
