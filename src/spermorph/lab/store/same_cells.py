"""Which stored cells are views of one cell, in overlapping photographs.

Of the views whose photographs belong to the sample, the one with the highest preference counts. So when a photograph
is removed, another view of each of its cells takes over.
"""

from spermorph.lab.store.database import Connection

_PRESENT_VIEWS = """SELECT cell, first, preference FROM same_cells JOIN cells ON cells.id = cell
    WHERE search IN (SELECT search FROM fields WHERE removed_by IS NULL)"""


def _first(db: Connection, cell: int) -> int:
    """The number that all the views of a cell share."""
    row = db.execute("SELECT first FROM same_cells WHERE cell = ?", (cell,)).fetchone()
    return int(row["first"]) if row else cell


def are_linked(db: Connection, cell: int, other: int) -> bool:
    return _first(db, cell) == _first(db, other)


def link(db: Connection, new: int, earlier: int, is_preferred: bool) -> None:
    """Record that two cells, and whatever each is linked to already, are one. The new one goes first or last."""
    first, joining = _first(db, earlier), _first(db, new)
    for cell in (earlier, new):
        db.execute("INSERT OR IGNORE INTO same_cells (cell, first, preference) VALUES (?, ?, 0)", (cell, cell))
    span = "SELECT min(preference), max(preference) FROM same_cells WHERE first = ?"
    (lowest, highest), (own_lowest, own_highest) = (db.execute(span, (group,)).fetchone() for group in (first, joining))
    shift = highest + 1 - own_lowest if is_preferred else lowest - 1 - own_highest
    db.execute("UPDATE same_cells SET first = ?, preference = preference + ? WHERE first = ?", (first, shift, joining))


def counting_view(db: Connection, cell: int) -> int:
    """The view of this cell that counts. If none of its photographs is in use, that is the cell itself."""
    row = db.execute(f"{_PRESENT_VIEWS} AND first = ? ORDER BY preference DESC", (_first(db, cell),)).fetchone()
    return int(row["cell"]) if row else cell


def uncounted_views(db: Connection) -> set[int]:
    """The cells in the sample's photographs that are counted in another photograph."""
    views = db.execute(f"{_PRESENT_VIEWS} ORDER BY preference").fetchall()
    counting = {view["first"]: view["cell"] for view in views}
    return {view["cell"] for view in views} - set(counting.values())
