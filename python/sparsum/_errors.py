"""The exceptions."""

from typing import Any


class InputError(ValueError):
    """Bad data or a bad option. `line` is that of the file, or 0."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


class DeviceError(RuntimeError):
    """There is no usable GPU, or it failed."""


class FileError(InputError, OSError):
    """A file cannot be read or written."""

    def __reduce__(self) -> Any:
        """OSError pickles only an errno that is among its arguments."""
        return type(self), self.args, self.__dict__ | {"errno": self.errno}


class MissingFileError(FileError, FileNotFoundError):
    pass
