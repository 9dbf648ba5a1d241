"""The libraries' errors, put in the user's terms."""

import csv
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading.files.sources import UNPACKING_ERRORS


@contextmanager
def as_our_error(name: str) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise RarscopeError(f"{name} cannot be opened: permission denied. Make it readable.") from error
    except UnicodeError as error:
        raise RarscopeError(f"{name} cannot be decoded ({error}). Name its encoding (--encoding).") from error
    except (MemoryError, pa.ArrowCapacityError) as error:
        raise RarscopeError(f"{name} unpacks to more than memory can hold. Leave out the long text columns.") from error
    except (OSError, EOFError, zlib.error, csv.Error, pa.ArrowException, RecursionError, *UNPACKING_ERRORS) as error:
        raise damaged(name, error) from error


def damaged(name: str, error: Exception) -> RarscopeError:
    cause = " ".join(str(error).split())[:200] or type(error).__name__
    return RarscopeError(f"{name} is damaged or incomplete ({cause}). Save or download it again.")
