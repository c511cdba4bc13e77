"""The `tracker` command. Each command imports its machinery when it runs, so `--help` is instant."""

import atexit
import gc
import os
import sys
import warnings
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

import tracker
from tracker.cli import counts, jobs, scoring
from tracker.errors import TrackerError

_UsageError: Any = typer.BadParameter.__base__  # Click's, which later versions of Typer keep private.


class _Commands(TyperGroup):
    """Turns what a user can cure into one line. Typer itself would pass over a closed pipe in silence."""

    def invoke(self, ctx: Any) -> None:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except (TrackerError, OSError) as error:
            _fail(str(error))
        except MemoryError:
            _fail("out of memory; give a smaller input, or free some")


app = typer.Typer(
    cls=_Commands, help="Track objects in video.", add_completion=False, pretty_exceptions_enable=False
)
for command in (jobs.run, jobs.live, jobs.annotate, jobs.watch, counts.counts, scoring.eval, scoring.tune):
    app.command()(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print("tracker", tracker.__version__)
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Numba's imports make a great many lasting objects. Collecting among them costs half a second a run.
    gc.set_threshold(250_000)
    atexit.register(gc.freeze)
    # Codecs, networks and cameras have threads of their own. These two pools would only spin beside them.
    for pool in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(pool, "1")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.formatwarning = lambda message, *_, **__: f"{message}\n"
    try:
        # On Windows, Click expands wildcards such as *.mp4 only if it reads the arguments itself.
        sys.exit(app(None if sys.argv[1:] else ["--help"], prog_name="tracker", standalone_mode=False))
    except _UsageError as error:
        _fail(f"{error.format_message().rstrip('.')} (see --help)", 2)
    except OSError as error:  # From printing the help.
        _fail(str(error))


def _fail(message: str, status: int = 1) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again on the way out, and report it a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    print("tracker:", *message.splitlines(), file=sys.stderr)
    sys.exit(status)
