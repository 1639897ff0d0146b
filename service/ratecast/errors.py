"""The service's branch of the exception tree, and the one mapping between errors and statuses.

RatecastError
├── InputError              422
├── SettingsError           the service cannot start as configured
└── ServiceError            500
    ├── UnauthorizedError   401
    ├── NotFoundError       404
    ├── MethodError         405
    ├── ModelMismatchError  409
    ├── TooLargeError       413
    ├── OverloadedError     429
    ├── UnavailableError    503
    └── DeadlineError       504
"""

from dataclasses import dataclass
from typing import Self

from ratecast_data.errors import InputError, RatecastError


class SettingsError(RatecastError):
    pass


class ServiceError(RatecastError):
    status: int = 500
    code: str = "internal_error"


class UnauthorizedError(ServiceError):
    status, code = 401, "unauthorized"


class NotFoundError(ServiceError):
    status, code = 404, "not_found"


class MethodError(ServiceError):
    status, code = 405, "method_not_allowed"


class ModelMismatchError(ServiceError):
    status, code = 409, "model_mismatch"


class TooLargeError(ServiceError):
    status, code = 413, "too_large"


class OverloadedError(ServiceError):
    status, code = 429, "overloaded"


class UnavailableError(ServiceError):
    status, code = 503, "unavailable"


class DeadlineError(ServiceError):
    status, code = 504, "deadline_exceeded"


_INVALID_INPUT = "invalid_input"
_ALL: list[type[ServiceError]] = [ServiceError, *ServiceError.__subclasses__()]
_KINDS = {kind.code: kind for kind in _ALL}
STATUSES = {_INVALID_INPUT: 422} | {code: kind.status for code, kind in _KINDS.items()}


@dataclass(frozen=True, slots=True)
class Problem:
    """An error as it travels in a response."""

    code: str
    message: str
    field: str | None = None

    @classmethod
    def of(cls, error: Exception) -> Self:
        if isinstance(error, InputError):
            return cls(_INVALID_INPUT, str(error), error.field)
        if isinstance(error, ServiceError):
            return cls(error.code, str(error))
        # A foreign exception's message could quote the text.
        cause = error if isinstance(error, RatecastError) else "see the service's log"
        return cls(ServiceError.code, f"the request failed: {cause}")

    @property
    def status(self) -> int:
        return STATUSES[self.code]

    def to_error(self) -> RatecastError:
        if self.field is not None:
            return InputError(self.field, self.message.removeprefix(f"{self.field}: "))
        return _KINDS.get(self.code, ServiceError)(self.message)
