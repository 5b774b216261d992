"""Several results from one call: as a list, or from a generator, which may be async."""
import inspect
from typing import Any, AsyncIterator, Iterable, Iterator, List

from .loading import Function, event_loop


def listed(result: Any) -> List[Any]:
    """All that one record has given."""
    return list(items_of(result)) if isinstance(result, (list, Iterator, AsyncIterator)) else [result]


def items_of(results: Any) -> Iterable[Any]:
    items: Iterable[Any] = _awaited_items_of(results) if isinstance(results, AsyncIterator) else results
    return items


def run_to_its_end(function: Function) -> Function:
    """A generator function comes as one that returns a list, so that a record fails before the next runs."""
    inner = inspect.unwrap(function)
    if not inspect.isgeneratorfunction(inner) and not inspect.isasyncgenfunction(inner):
        return function
    return lambda item, **context: listed(function(item, **context))


def _awaited_items_of(results: AsyncIterator[Any]) -> Iterator[Any]:
    """One task takes all the items, since a time-out or a task group in a generator belongs to its task."""
    items = []

    async def take_all() -> None:
        async for item in results:
            items.append(item)

    try:
        event_loop().run_until_complete(take_all())
    except Exception:
        yield from items
        raise
    yield from items
