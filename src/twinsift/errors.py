"""What twinsift raises when the fault is in the input or the settings."""

import importlib
from types import ModuleType


class Error(Exception):
    """A fault that the user can mend. The message is one line that names the thing and the mend."""


class InputError(Error):
    """A file, frame or row cannot be read, or an output cannot be written as asked."""


class Outage(InputError):
    """A store or a disk has failed, and the same request may succeed later."""


class SettingError(Error):
    """A setting is unknown, out of range, or at odds with another."""


def import_extra(module: str, extra: str, feature: str) -> ModuleType:
    """Import an optional dependency, or name the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise SettingError(
            f"{feature} needs the {module} package. Install twinsift with its [{extra}] extra."
        ) from None
