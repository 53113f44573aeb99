"""The exceptions that Timeloom raises, one for each kind of failure.

An argument or record of the wrong type raises a plain `TypeError`, and a record without a field a plain `KeyError`.
What a user's own function raises passes through unchanged.
"""


class TimeloomError(Exception):
    """The base of all of Timeloom's exceptions."""


class ValidationError(TimeloomError, ValueError):
    """An input, option or recipe breaks a rule."""


class StateError(ValidationError):
    """A checkpoint belongs to other data, another recipe or another seed, or is partial."""


class NotFoundError(TimeloomError, LookupError):
    """A dataset, parent or ID names nothing, or an object of another kind."""


class ExistsError(TimeloomError, FileExistsError):
    """The target is already there."""


class FormatError(TimeloomError):
    """Stored data is corrupt or unsupported."""


class FormatVersionError(FormatError):
    """A dataset is of an unknown generation of TimeF."""


class FileError(FormatError):
    """A file is missing, or has the wrong size or checksum."""


class RegistryError(TimeloomError):
    """A registry or remote store failed or refused."""


class EngineError(TimeloomError):
    """The `timeloom` child process or a worker could not start, or has died."""
