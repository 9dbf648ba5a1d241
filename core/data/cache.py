"""Results that are computed once and kept on the object that they describe. Private to the core.

Browser sessions are threads that may share a table. Each result has a lock of its own, so two threads that want the
same result compute it once, and a slow result never holds up another.

A kept result must not refer back to its owner. Then the owner and all its results are freed as soon as the last
reference goes, with no need for the garbage collector.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

Owner = TypeVar("Owner")
Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")


class _Slot:
    """Holds one result, once some thread has computed it."""

    value: Any

    def __init__(self) -> None:
        self.lock = threading.Lock()

    def get(self, compute: Callable[[], Value]) -> Value:
        with self.lock:
            if not hasattr(self, "value"):
                self.value = compute()
            return self.value


class _Shelf:
    """One function's results for one owner, with the most recently used last."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.slots: OrderedDict[Hashable, _Slot] = OrderedDict()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Locks cannot be pickled or copied, so a copy of the owner starts with an empty shelf."""
        return _Shelf, ()

    def slot(self, key: Hashable, keep: int | None) -> _Slot:
        with self.lock:
            slot = self.slots.setdefault(key, _Slot())
            self.slots.move_to_end(key)
            if keep is not None and len(self.slots) > keep:
                self.slots.popitem(last=False)
            return slot


def memoized(
    *, keep: int | None = 1
) -> Callable[[Callable[Concatenate[Owner, Arguments], Value]], Callable[Concatenate[Owner, Arguments], Value]]:
    """Keep a function's results on its first argument, for the `keep` most recently used values of the others."""

    def decorate(
        function: Callable[Concatenate[Owner, Arguments], Value],
    ) -> Callable[Concatenate[Owner, Arguments], Value]:
        name = f"_results_of_{function.__module__}.{function.__qualname__}"

        @wraps(function)
        def remembering(owner: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
            shelf = vars(owner).get(name) or vars(owner).setdefault(name, _Shelf())
            return shelf.slot((args, *kwargs.items()), keep).get(lambda: function(owner, *args, **kwargs))

        return remembering

    return decorate


class lazy(Generic[Value]):
    """A property that is computed when first read. It works on frozen dataclasses."""

    def __init__(self, function: Callable[[Any], Value]) -> None:
        self._compute = memoized()(function)
        self._name = function.__name__
        self.__doc__ = function.__doc__

    @overload
    def __get__(self, owner: None, kind: type) -> Self: ...
    @overload
    def __get__(self, owner: object, kind: type) -> Value: ...
    def __get__(self, owner: object, kind: type) -> Value | Self:
        if owner is None:
            return self
        # An instance attribute of the same name hides this descriptor, so later reads take no lock.
        return vars(owner).setdefault(self._name, self._compute(owner))
