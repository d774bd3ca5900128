"""A report's figures as SVG and PDF, its tables as CSV and LaTeX, and a document that holds them all."""

import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from spermorph.evaluation.plots import Plot
from spermorph.files import file_names, read_json, write_bytes, write_csv, write_json, write_text
from spermorph.page import Cell, Table

FIGURES, TABLES, METHODS = "figures", "tables", "methods"
DOCUMENT = "report.tex"
CONTENTS = ".contents.json"
"""Lists the files of the report, in its order."""

_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_SIGN = re.compile(r"(?<![^\s\[(])-(?=\d)")
_PUBLISHED_NUMBER = re.compile(r" \((Table|Figure)[^()]*\)$")
"""A title may end with the number of its counterpart in a published paper, which would mislead in another."""
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        "−": "$-$",
        "–": "--",
        "±": r"$\pm$",
    }
)
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=25mm]{geometry}
\usepackage{booktabs,graphicx}
\begin{document}
"""
_FLOATS_AT_ONCE = 12


def latex_text(text: Cell) -> str:
    """One line of LaTeX that prints as the text. Two hyphens, as in an option's name, stay two."""
    line = _SIGN.sub("−", " ".join(str(text).split()))
    return "-{}-".join(part.translate(_LATEX) for part in line.split("--"))


def latex_table(table: Table, name: str, caveat: str = "") -> str:
    """A float for the packages booktabs and graphicx. It shrinks if it is wider than the text."""
    header, *rows = (" & ".join(map(latex_text, cells)) + r" \\" for cells in (table.header, *table.rows))
    lines = [
        r"\begin{table}[htbp]",
        r"\centering",
        _caption(table.title, table.note, caveat) + rf"\label{{tab:{name}}}\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _latex_figure(plot: Plot, name: str, caveat: str) -> str:
    lines = [
        r"\begin{figure}[htbp]",
        r"\centering",
        rf"\includegraphics[width=0.7\linewidth]{{{FIGURES}/{name}.pdf}}",
        _caption(plot.title, plot.note, caveat) + rf"\label{{fig:{name}}}",
        r"\end{figure}",
    ]
    return "\n".join(lines) + "\n"


def _caption(title: str, *notes: str) -> str:
    sentences = [_PUBLISHED_NUMBER.sub("", title) + ".", *notes]
    return rf"\caption{{{latex_text(' '.join(sentences))}}}"


def _as_value(cell: Cell) -> object:
    """A number is written as one, so that its sign is not taken for the start of a formula."""
    return Decimal(cell) if isinstance(cell, str) and _NUMBER.fullmatch(cell) else "" if cell == "–" else cell


def write_for_a_paper(folder: Path, sections: Sequence[Table | Plot], methods: str, caveat: str) -> None:
    """`caveat` joins every caption, since a table or a figure travels without its report."""
    names = file_names(_PUBLISHED_NUMBER.sub("", section.title) for section in sections)
    paragraphs = "\n\n".join(map(latex_text, methods.split("\n\n")))
    texts = {f"{METHODS}.txt": methods + "\n", f"{METHODS}.tex": paragraphs + "\n"}
    written, body = [], [rf"\section*{{Methods}}\input{{{METHODS}}}" + "\n"]
    for number, (name, section) in enumerate(zip(names, sections, strict=True), 1):
        if isinstance(section, Table):
            written.append(f"{TABLES}/{name}.csv")
            write_csv(
                folder / written[-1], section.header, ([row[0], *map(_as_value, row[1:])] for row in section.rows)
            )
            texts[f"{TABLES}/{name}.tex"] = latex_table(section, name, caveat)
            body.append(rf"\input{{{TABLES}/{name}}}" + "\n")
        else:
            for suffix, content in (("svg", section.svg), ("pdf", section.pdf)):
                written.append(f"{FIGURES}/{name}.{suffix}")
                write_bytes(folder / written[-1], content)
            body.append(_latex_figure(section, name, caveat))
        # LaTeX holds only so many floats back.
        body.append("\\clearpage\n" if number % _FLOATS_AT_ONCE == 0 else "")
    texts[DOCUMENT] = _PREAMBLE + "".join(body) + "\\end{document}\n"
    for name, text in texts.items():
        write_text(folder / name, text)
    _forget_earlier(folder, [*written, *texts])


def listed_files(folder: Path) -> list[str]:
    return list(read_json(folder / CONTENTS)) if (folder / CONTENTS).exists() else []


def _forget_earlier(folder: Path, written: list[str]) -> None:
    """Delete what an earlier report in the folder had and this one lacks, but nothing of the user's."""
    stale = set(listed_files(folder)) - set(written)
    for file in [*folder.glob(f"{TABLES}/*"), *folder.glob(f"{FIGURES}/*")]:
        if file.relative_to(folder).as_posix() in stale:
            file.unlink()
    write_json(folder / CONTENTS, written)
