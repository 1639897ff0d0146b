"""Every error that Ratecast raises on purpose.

RatecastError
├── InputError          a field of a request is wrong
├── CorpusError         a corpus folder is incomplete or damaged
├── SourceError         a publisher did not send what was asked for
│   └── AbsentError     it has no such page
├── RecipeError         a recipe is wrong, or does not fit the run it would resume
├── BundleError         a bundle is damaged, or of an unknown format
├── EngineError         an engine cannot start, or disagrees with the reference
├── StudyError          a market study lacks its data, or its signal source fails
└── MissingExtraError   a command needs an extra that is not installed
"""


class RatecastError(Exception):
    """The message is written for the user, and names the cause."""


class InputError(RatecastError, ValueError):
    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"{field}: {cause}")
        self.field = field
        self.cause = cause


class CorpusError(RatecastError):
    pass


class SourceError(RatecastError):
    pass


class AbsentError(SourceError):
    pass


class RecipeError(RatecastError):
    pass


class BundleError(RatecastError):
    pass


class EngineError(RatecastError):
    pass


class StudyError(RatecastError):
    pass


class MissingExtraError(RatecastError):
    pass
