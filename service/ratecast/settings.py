"""The server's settings. Each is a flag of `ratecast serve`, and a RATECAST_* variable."""

import argparse
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from ratecast.errors import SettingsError

_SWITCH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def _setting(default: object, parse: Callable[[str], object], help: str, **bounds: float) -> Any:
    secret = parse is _secret
    return field(default=default, repr=not secret, metadata={"parse": parse, "help": help} | bounds)


def _switch(value: str) -> bool:
    return _SWITCH[value.lower()]


def _secret(value: str) -> str:
    return value.strip()  # one read from a file ends in a newline


@dataclass(frozen=True)
class Settings:
    host: str = _setting("127.0.0.1", str, "address to listen on")
    port: int = _setting(8000, int, "port; 0 picks a free one", least=0, most=65_535)
    model: Path | None = _setting(None, Path, "bundle folder, if not the shipped one")  # noqa: RUF009
    engine: str = _setting("auto", str, "inference engine")
    threads: int | None = _setting(None, int, "threads within one inference", least=1)
    workers: int = _setting(2, int, "statements computed at once", least=1)
    queue_size: int = _setting(256, int, "statements that may wait before a 429", least=1)
    no_cache: bool = _setting(False, _switch, "compute every request, even identical ones")
    cache_size: int = _setting(4096, int, "answers kept in memory", least=1)
    redis_url: str | None = _setting(None, _secret, "Redis for shared answers and the stream")
    api_key: str | None = _setting(None, _secret, "the bearer token that requests must carry")
    allow_unauthenticated: bool = _setting(False, _switch, "listen beyond loopback with no key")
    compare: bool = _setting(False, _switch, "load Longformer, and enable POST /compare")
    longformer: str | None = _setting(None, str, "Longformer's hub name or folder")
    stall_seconds: float = _setting(30.0, float, "time on one job that marks a stall", least=0.1)
    drain_seconds: float = _setting(0.0, float, "time to serve on, unready, at SIGTERM", least=0)

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, least = getattr(self, setting.name), setting.metadata.get("least")
            most = setting.metadata.get("most", float("inf"))
            if value is not None and least is not None and not least <= value <= most:
                bound = f"at most {most}" if value > most else f"at least {least}"
                raise SettingsError(f"{_flag(setting.name)} must be {bound}")
        if self.api_key == "":
            raise SettingsError("--api-key is empty")

    @classmethod
    def add_flags(cls, parser: argparse.ArgumentParser) -> None:
        for setting in fields(cls):
            flag, parse, help = _flag(setting.name), *map(setting.metadata.get, ("parse", "help"))
            if parse is _switch:
                parser.add_argument(flag, action="store_true", default=None, help=help)
            else:
                default = "" if setting.default is None else f" (default: {setting.default})"
                parser.add_argument(flag, type=setting.metadata["parse"], help=f"{help}{default}")

    @classmethod
    def from_flags(cls, flags: argparse.Namespace) -> Self:
        """A flag wins over its variable. An empty variable counts as unset."""
        values = {}
        for setting in fields(cls):
            variable = f"RATECAST_{setting.name.upper()}"
            if (given := getattr(flags, setting.name)) is not None:
                values[setting.name] = given
            elif text := os.environ.get(variable):
                try:
                    values[setting.name] = setting.metadata["parse"](text)
                except (KeyError, ValueError):
                    raise SettingsError(f"{variable} cannot be {text!r}") from None
        return cls(**values)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
