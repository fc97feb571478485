"""Everything that the SDK raises.

LeadlineError
  ApiError                the server refused a call; `status` is the HTTP status
    AuthenticationError
    NotFoundError
    ConflictError
    InvalidInputError
  UnavailableError        no server answered, however often it was asked
  StudyDone               there is no trial left to ask for
  WaitTimeoutError        no trial came free in time
  TooManyFailuresError
  NoResultsError
Pruned                    raised by your objective, to give up on a trial
"""


class LeadlineError(Exception):
    pass


class ApiError(LeadlineError):
    status = 500


class AuthenticationError(ApiError):
    status = 401


class NotFoundError(ApiError):
    status = 404


class ConflictError(ApiError):
    status = 409


class InvalidInputError(ApiError, ValueError):
    status = 422


class UnavailableError(LeadlineError):
    pass


class StudyDone(LeadlineError):
    pass


class WaitTimeoutError(LeadlineError, TimeoutError):
    pass


class TooManyFailuresError(LeadlineError):
    pass


class NoResultsError(LeadlineError):
    pass


class Pruned(Exception):
    pass


class StudyMismatchWarning(UserWarning):
    """The study that was joined is not quite the one that was asked for."""


def refusal(status: int, detail: str) -> ApiError:
    kinds = {
        **dict.fromkeys([400, 413, 422], InvalidInputError),
        **dict.fromkeys([401, 403], AuthenticationError),
        404: NotFoundError,
        409: ConflictError,
    }
    error = kinds.get(status, ApiError)(detail)
    error.status = status
    return error
