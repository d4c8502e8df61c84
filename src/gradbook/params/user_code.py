"""References from params.yaml to a user's own code."""

import importlib
import inspect
import sys
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from gradbook.errors import GradbookError, suggestion
from gradbook.params.section import Section


class UserCode(Section):
    """`{name: module:name, ...}`, where the other keys are its arguments.

    Without arguments, the plain string `module:name` says the same.
    """

    model_config = ConfigDict(extra="allow")

    name: str

    @staticmethod
    def of(setting: "str | UserCode") -> "UserCode":
        return UserCode(name=setting) if isinstance(setting, str) else setting

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @property
    def module(self) -> str | None:
        """None for the name of one of our own parts."""
        return self.name.partition(":")[0] if ":" in self.name else None

    def load(self, key: str) -> Any:
        """Import the named object, looking in the current folder too. `key` is for messages."""
        module_name, _, attribute = self.name.partition(":")
        if not (module_name and attribute):
            raise GradbookError(f'params.yaml: {key} is "{self.name}", but must look like module:name.')
        if str(Path.cwd()) not in sys.path:
            sys.path.insert(0, str(Path.cwd()))
        try:
            module = importlib.import_module(module_name)
        except (ImportError, SyntaxError) as error:
            raise GradbookError(f'params.yaml: {key} needs the module "{module_name}": {error}.') from error
        if not hasattr(module, attribute):
            public = [name for name in vars(module) if not name.startswith("_")]
            raise GradbookError(
                f'params.yaml: {key}: "{module_name}" has no "{attribute}". {suggestion(attribute, public)}'
            )
        return getattr(module, attribute)

    def call(self, key: str, *leading: Any) -> Any:
        """Call the named object with `leading` and then the arguments from params.yaml."""
        return call_with_options(self.load(key), key, *leading, **self.arguments)


def call_with_options(function: Any, key: str, /, *leading: Any, **options: Any) -> Any:
    """Call `function`, blaming the params `key` for arguments that it does not take."""
    try:
        inspect.signature(function).bind(*leading, **options)
    except TypeError as error:
        raise GradbookError(f"params.yaml: {key}: {function.__name__} {error}.") from error
    return function(*leading, **options)
