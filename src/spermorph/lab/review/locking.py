"""A signed or void sample takes no change until it is reopened."""

from spermorph.errors import ConflictError, SampleError
from spermorph.lab.records import ChangeKind
from spermorph.lab.store import changes, settings
from spermorph.lab.store.database import Connection

MAX_NAME = 200
MAX_REASON = 2000


def lock_reason(db: Connection) -> str:
    """Say why the sample is locked, or give an empty text if it is open."""
    step = changes.last_step(db)
    if step is None or step.kind == ChangeKind.REOPEN:
        return ""
    state = f"is already signed by {step.who}" if step.kind == ChangeKind.SIGN_OFF else "is void"
    return f"{settings.identity(db).name} {state}, and is locked."


def require_open(db: Connection) -> None:
    if reason := lock_reason(db):
        raise ConflictError(f"{reason} To correct it, reopen it, in the app or with spermorph sample --reopen.")


def checked_name(text: str) -> str:
    return checked_line(text, "A name", MAX_NAME)


def checked_reason(text: str) -> str:
    return checked_line(text, "A reason", MAX_REASON)


def checked_line(text: str, what: str, longest: int) -> str:
    """Put what a person typed on one line, as text that can be stored."""
    line = " ".join(text.encode(errors="backslashreplace").decode().split())
    if len(line) > longest:
        raise SampleError(f"{what} has at most {longest:,} characters.")
    return line
