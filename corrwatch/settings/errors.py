"""A fault in the settings as one line."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from pydantic import BaseModel, ValidationError

from connectors.errors import InputError


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """
    >>> did_you_mean("bank", ["fx", "banks"]), did_you_mean("gold", ["fx", "banks"])
    (' Did you mean banks?', '')
    """
    similar = get_close_matches(word, list(known), n=1, cutoff=cutoff)
    return f" Did you mean {similar[0]}?" if similar else ""


def table_in(model: type[BaseModel], name: object) -> type[BaseModel] | None:
    """The model of a field that is a table of its own."""
    field = model.model_fields.get(str(name))
    kind = field.annotation if field else None
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None


@contextmanager
def explaining(
    model: type[BaseModel], origin: str, table: str = "", also: Iterable[str] = ()
) -> Iterator[None]:
    """Name the first faulty setting of the `model`, but never its value, which may be a secret.

    `table` is where the model stands in the file, and `also` are other names that it can hold there.
    """
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        steps = [str(step) for step in fault["loc"] if step != "[key]"]
        path = ".".join(filter(None, [table, *steps]))
        if fault["type"] != "extra_forbidden":
            why = fault["msg"].removeprefix("Value error, ")
            raise InputError(": ".join(filter(None, [origin, path, f"{why}."]))) from None
        for step in steps[:-1]:
            model = table_in(model, step) or model
        hint = did_you_mean(steps[-1], [*model.model_fields, *also])
        raise InputError(f"{origin}: there is no setting {path}.{hint}") from None
