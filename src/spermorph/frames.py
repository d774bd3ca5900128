"""pandas, for those who work in a notebook. Nothing else needs it."""

from types import ModuleType

from spermorph.errors import SpermorphError


def pandas() -> ModuleType:
    try:
        import pandas
    except ModuleNotFoundError:
        raise SpermorphError('A DataFrame needs pandas. In a clone, run: pip install ".[notebook]"') from None
    return pandas  # type: ignore[no-any-return]
