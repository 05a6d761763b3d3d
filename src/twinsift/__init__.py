"""Find duplicate content exactly and fast, and keep the right copy."""

from twinsift.errors import Error, InputError, SettingError

__all__ = ["Error", "InputError", "SettingError"]
