"""Which rate file serves which bank."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ratecast_data.errors import InputError
from ratecast_data.names import BANKS, Bank
from ratecast_data.rate_file import RateFile, read_rate_file


@dataclass(frozen=True)
class RateBook:
    files: Mapping[Bank | None, RateFile]
    """Under None, the file whose bank neither its flag nor its series' name gives."""

    @classmethod
    def read(cls, paths: Mapping[Bank | None, str], columns: Mapping[Bank | None, str]) -> Self:
        if None in paths and len(paths) > 1:
            raise InputError("rates", "with two files, name both banks: fomc=FILE and ecb=FILE")
        if strays := sorted(filter(None, columns.keys() - paths.keys())):
            raise InputError(
                "column", f"names {strays[0]}, but there is no --rates {strays[0]}=FILE"
            )
        files = {}
        for bank, name in paths.items():
            file = read_rate_file(Path(name).expanduser(), columns.get(bank, columns.get(None)))
            file.require_overnight_rate()
            if bank and file.bank and bank != file.bank:
                raise InputError(
                    "rates",
                    f"{name} holds the {file.bank.upper()}'s rate, not the {bank.upper()}'s",
                )
            files[bank or file.bank] = file
        return cls(files)

    def require_own_rates(self, banks: Set[Bank | None]) -> None:
        """A file of unknown bank may serve either, but not both."""
        if None in self.files and banks >= set(BANKS):
            raise InputError(
                "rates",
                "the documents are from both banks; give --rates fomc=FILE --rates ecb=FILE",
            )

    def file(self, bank: Bank) -> RateFile:
        if found := self.files.get(bank) or self.files.get(None):
            return found
        raise InputError(
            "rates",
            f"the text is the {bank.upper()}'s, and the rates are another bank's; give "
            f"--rates {bank}=FILE",
        )
