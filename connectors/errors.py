"""The one kind of failure that is the user's to mend."""


class InputError(Exception):
    """A file, setting or server is not as it must be. The message is one line: cause, place and remedy."""


def missing_extra(feature: str, extra: str) -> InputError:
    """The command installs from the clone, since a package of this name in a registry is somebody else's."""
    return InputError(
        f"{feature} needs an extra. In corrwatch's folder, run: "
        f"pip install --constraint constraints.txt '.[{extra}]'"
    )
