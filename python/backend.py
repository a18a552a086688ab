"""Builds the package with the standard library alone, so that building it needs no network."""

import base64
import hashlib
import re
import tarfile
import zipfile
from io import BytesIO
from pathlib import Path

ROOT = Path(__file__).parent
# The generated module has the npm package's version, which is this one's too.
VERSION = re.findall(r"holon (\S+)\. Generated", (ROOT / "src/holon/types.py").read_text("utf-8"))[0]
NAME = f"holon_runtime-{VERSION}"
METADATA = f"""Metadata-Version: 2.4
Name: holon-runtime
Version: {VERSION}
Summary: Typed clients, a step worker and durable functions for Holon, a durable runtime for agent tools.
License-Expression: MIT
Requires-Python: >=3.10
Classifier: Typing :: Typed
""".encode()
WHEEL = b"Wheel-Version: 1.0\nGenerator: holon\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def _sources() -> list[Path]:
    return [*sorted(ROOT.glob("src/holon/**/*.py")), ROOT / "src/holon/py.typed"]


def _record(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    info = f"{NAME}.dist-info"
    files = {path.relative_to(ROOT / "src").as_posix(): path.read_bytes() for path in _sources()}
    files |= {f"{info}/METADATA": METADATA, f"{info}/WHEEL": WHEEL}
    files[f"{info}/RECORD"] = ("".join(_record(*file) for file in files.items()) + f"{info}/RECORD,,\n").encode()
    wheel = f"{NAME}-py3-none-any.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return wheel


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    with tarfile.open(Path(sdist_directory, f"{NAME}.tar.gz"), "w:gz") as archive:
        for path in [*_sources(), ROOT / "pyproject.toml", ROOT / "backend.py"]:
            archive.add(path, f"{NAME}/{path.relative_to(ROOT).as_posix()}")
        info = tarfile.TarInfo(f"{NAME}/PKG-INFO")
        info.size = len(METADATA)
        archive.addfile(info, BytesIO(METADATA))
    return f"{NAME}.tar.gz"
