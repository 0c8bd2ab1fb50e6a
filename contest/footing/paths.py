"""Where the embedded files and the user's project folder are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]

#: Holds data/, notebooks/ and the Makefile: inside the package in a wheel, else the checkout.
BUNDLE = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parent


def data_path(name: str) -> Path:
    """Return the path of an embedded data file or folder.

    Examples
    --------
    >>> data_path("m31_globular_clusters.csv").is_file()
    True
    """
    path = BUNDLE / "data" / name
    if not path.exists():
        available = ", ".join(sorted(entry.name for entry in (BUNDLE / "data").iterdir()))
        raise FileNotFoundError(f"There is no embedded file {name!r}. There are: {available}.")
    return path


def project_dir() -> Path:
    """Return the nearest folder that holds a Makefile and notebooks/, or else the current one.

    JupyterLab starts a kernel in notebooks/ and make starts it one level up.
    """
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / "Makefile").is_file() and (folder / "notebooks").is_dir():
            return folder
    return here
