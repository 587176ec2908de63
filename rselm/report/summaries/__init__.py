"""A result's summary, as text for a terminal and as HTML for a notebook."""

from base64 import b64encode
from html import escape
from pathlib import Path

from rselm.report.summaries import maps, scenes  # noqa: F401 (they register their summaries)
from rselm.report.summaries.parts import Part, summary
from rselm.results import Labelling, Plot
from rselm.results.record import Record, file_of


def as_text(record: Record, with_warnings: bool = True) -> str:
    parts = _parts(record, with_warnings)
    text = "\n".join(part if isinstance(part, str) else f"\n{part.as_text()}\n" for part in parts)
    return text.replace("\n\n\n", "\n\n").strip("\n")


def as_html(record: Record) -> str:
    blocks = (
        f"<div>{escape(part)}</div>" if isinstance(part, str) else part.as_html()
        for part in _parts(record, with_warnings=True)
    )
    figure = _figure(record) if isinstance(record, Plot) else ""
    if isinstance(record, Labelling) and "_server" in vars(record):
        style = "width: 100%; height: 760px; border: 0"
        figure = (
            f'<iframe src="{escape(record.address)}" style="{style}" title="rselm label"></iframe>'
        )
    picture = vars(record).get("_picture", str)()  # See report/notebook.py.
    # These CSS classes keep a notebook from typesetting a class name such as $x$.
    return f'{figure}<div class="tex2jax_ignore mathjax_ignore">{picture}{"".join(blocks)}</div>'


def _figure(plot: Plot) -> str:
    """An image of the plot's preview or of its file. It is empty if a notebook can show neither."""
    picture, kind = vars(plot).get("_preview"), "png"
    if not picture and plot.outputs:
        path = Path(file_of(plot, "figure"))
        kind = {".png": "png", ".svg": "svg+xml"}.get(path.suffix.lower(), "")
        picture = path.read_bytes() if kind and path.is_file() else None
    if not picture:
        return ""
    source = f"data:image/{kind};base64,{b64encode(picture).decode()}"
    return f'<img src="{source}" alt="Figure: {plot.kind}" width="700" style="max-width:100%">'


def _parts(record: Record, with_warnings: bool) -> list[Part]:
    parts = summary(record)  # It can begin with the gravest warning.
    if not with_warnings:  # The caller has printed them all already.
        parts = [part for part in parts if part not in record.warnings]
    warnings = [
        f"Warning: {text}" for text in record.warnings if with_warnings and text not in parts
    ]
    written = [
        f"{'Saving to' if '_server' in vars(record) else 'Wrote'} {path}"
        for key, path in getattr(record, "outputs", {}).items()
        if key not in ("report_json", "confusion_csv")
    ]
    return [*parts, *record.notes, *warnings, *written]
