"""Loads the user's module, and finds its functions."""
import functools
import inspect
import os
import sys
import warnings
from contextlib import suppress
from types import ModuleType
from typing import TYPE_CHECKING, Any, Callable, Dict, Optional, Tuple

from .errors import describe, refuse

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

Function = Callable[..., Any]
Context = Dict[str, Optional[str]]


def load_module() -> ModuleType:
    """Runs the module as an import would, with its directory first on the path as a script's is."""
    path = os.environ["GANGSAW_MODULE"]
    # It takes the place of the host's own directory.
    sys.path[0] = os.path.dirname(path)
    sys.argv = [path]
    name = os.path.splitext(os.path.basename(path))[0]
    # The standard library must keep a module of its own by that name.
    module = ModuleType(f"{name}_module" if name in sys.modules else name)
    module.__file__ = path
    sys.modules[module.__name__] = module
    try:
        with open(path, "rb") as source:
            code = compile(source.read(), path, "exec")
        exec(code, module.__dict__)
    except ModuleNotFoundError as error:
        refuse(f"cannot load it with {sys.executable}: {describe(error)}")
    except (Exception, SystemExit) as error:
        refuse(f"cannot load it: {describe(error)}")
    return module


def function_of(module: ModuleType, name: str) -> Optional[Function]:
    """An `async def` comes as a plain function, which waits for its result."""
    function: Optional[Function] = getattr(module, name, None)
    if not callable(function):
        return None
    return _awaited(function) if inspect.iscoroutinefunction(function) else function


def context_names_of(function: Function) -> Tuple[str, ...]:
    """The parameters after its first by which a function asks for the input's path or header."""
    try:
        names = list(inspect.signature(function).parameters)
    except ValueError:
        # Some built-in functions have no signature.
        return ()
    return tuple(name for name in names[1:] if name in ("path", "header"))


def with_context(function: Function, names: Tuple[str, ...], context: Context) -> Function:
    if not names:
        return function
    return functools.partial(function, **{name: context[name] for name in names})


@functools.lru_cache(maxsize=None)
def event_loop() -> "AbstractEventLoop":
    """The loop that the module's top level used, if it is still open, or else a new one for every function.

    A connection belongs to the loop that opened it. Before Python 3.10, so does a lock or a semaphore.
    """
    import asyncio

    # Where there is no loop yet, Python 3.12 warns and 3.14 raises. Any version raises after asyncio.run().
    with warnings.catch_warnings(), suppress(RuntimeError):
        warnings.simplefilter("ignore", DeprecationWarning)
        loop = asyncio.get_event_loop()
        if not loop.is_closed():
            return loop
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


def _awaited(function: Function) -> Function:
    loop = event_loop()

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return loop.run_until_complete(function(*arguments, **keywords))

    return call
