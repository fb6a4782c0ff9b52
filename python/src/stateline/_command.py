"""Talks to the stateline command, as a server over pipes; cli/serve.go describes the frames."""

import json
import os
import struct
import subprocess
import sys
import tempfile
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

StrPath = str | os.PathLike[str]


class Error(Exception):
    """What the command reported: bad input, or a question that the trace cannot answer."""


class TraceWarning(UserWarning):
    """Something in a trace was skipped or repaired, or an answer needs care."""


class WarnOnce:
    """Raises each text once as a TraceWarning, at the first line outside this package."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def __call__(self, text: str) -> None:
        if text not in self._seen:
            self._seen.add(text)
            frame, level = sys._getframe(), 1
            while frame.f_back and frame.f_globals.get("__package__") == __package__:
                frame, level = frame.f_back, level + 1
            warnings.warn(text, TraceWarning, stacklevel=level)


def as_list(paths: StrPath | Iterable[StrPath]) -> list[str]:
    """Return one path or several as absolute ones, which a later chdir does not affect."""
    return [os.path.abspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _flags(options: Mapping[str, object]) -> list[str]:
    flags = []
    for key, value in options.items():
        name = {"start": "from", "end": "to"}.get(key, key).replace("_", "-")
        values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        if key in ("track", "category", "name", "type") and not values:  # without the flag, all would be taken
            raise ValueError(f"{key} is empty, and so selects nothing")
        flags += [f"--{name}={v}" for v in values if v is not None and v is not False]
    return flags


class _Process:
    """One life of a server. It ends when this is forgotten, and at the latest with the interpreter."""

    def __init__(self, binary: str) -> None:
        self.owner = os.getpid()
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        # In a session of its own, it does not get the interrupts that are meant for the notebook.
        self.child = subprocess.Popen(
            [binary, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.errors, start_new_session=True
        )
        if sys.platform == "linux" and self.child.stdout:
            import fcntl

            with suppress(OSError):  # a wider pipe only spares the server some waiting
                fcntl.fcntl(self.child.stdout, fcntl.F_SETPIPE_SZ, 1 << 20)
        self.stop = weakref.finalize(self, _stop, self.child, self.errors, self.owner)


def _stop(child: "subprocess.Popen[bytes]", errors: IO[bytes], owner: int) -> None:
    """End a server, giving it time to remove its temporary files."""
    if os.getpid() != owner:  # a fork must leave its parent's alone
        return
    child.terminate()
    for stream in (child.stdin, child.stdout, errors):
        with suppress(OSError):
            assert stream
            stream.close()
    try:
        child.wait(5)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


class Server:
    """A process that answers one request at a time. It is started when needed, and again after an interrupt."""

    def __init__(self, binary: StrPath | None, progress: bool, warn: Callable[[str], None]) -> None:
        own = Path(__file__).parent / "bin" / ("stateline.exe" if os.name == "nt" else "stateline")
        name = os.fspath(binary or os.environ.get("STATELINE_BINARY") or own)
        self.binary, self.progress, self.warn = os.path.abspath(name) if os.path.dirname(name) else name, progress, warn
        self._process: _Process | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Server, (self.binary, self.progress, self.warn)

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.stop()

    def call(self, verb: str, arguments: Iterable[object], options: Mapping[str, object]) -> list[bytes]:
        """Return what a command prints, write by write."""
        return self._request([verb, *_flags(options), "--", *map(str, arguments)])

    def catalog(self) -> dict[str, str]:
        """Return the help of each question, by its name."""
        return dict(json.loads(b"".join(self._request([]))))

    def _request(self, words: list[str]) -> list[bytes]:
        with self._lock:
            process = self._process
            if not process or process.owner != os.getpid() or process.child.poll() is not None:
                process = self._process = _Process(self.binary)
            try:
                output, texts, error = self._exchange(process, words)
            except BaseException:
                self.close()  # that stops the question, wherever the exchange had got to
                raise
        if error is not None:
            raise Error(error)
        for text in texts:
            self.warn(text)
        return output

    def _exchange(self, process: _Process, words: list[str]) -> tuple[list[bytes], list[str], str | None]:
        requests, frames = process.child.stdin, process.child.stdout
        assert requests and frames
        with suppress(BrokenPipeError):  # then there are no frames either
            requests.write(json.dumps(words).encode() + b"\n")
            requests.flush()
        output, texts, began, width = list[bytes](), [], time.monotonic(), 0
        try:
            while len(head := frames.read(5)) == 5 and head[0] in b"owped":
                kind, size = struct.unpack("<cI", head)
                body = frames.read(size)
                if kind == b"o":
                    output.append(body)
                elif kind == b"w":
                    texts.append(body.decode(errors="replace"))
                elif kind != b"p":
                    return output, texts, body.decode(errors="replace") if kind == b"e" else None
                elif self.progress:
                    line = f"stateline: {body.decode(errors='replace')} ({time.monotonic() - began:.0f} s)"
                    width = max(width, len(line))
                    print("\r" + line.ljust(width), end="", file=sys.stderr, flush=True)
        finally:
            if width:
                print("\r" + " " * width + "\r", end="", file=sys.stderr, flush=True)
        process.errors.seek(0)
        said = process.errors.read()[-2000:].decode(errors="replace").strip()
        raise Error(f"{self.binary} ended, or is no stateline command of this release" + (said and f": {said}"))
