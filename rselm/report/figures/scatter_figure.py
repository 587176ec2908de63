"""Draw the observed values of held-out plots against the predicted ones."""

from dataclasses import dataclass

from rselm.errors import InputError
from rselm.report.charts import BLUE, scatter_chart
from rselm.report.figures.lettering import INK
from rselm.report.figures.sheet import Sheet
from rselm.report.formats import decimal, measured
from rselm.results import HeldOutPlots, Regression


@dataclass(frozen=True)
class Scatter:
    name: str
    plots: HeldOutPlots
    figures: str
    caption: str

    @classmethod
    def of(cls, result: Regression, name: str) -> "Scatter":
        field = next(item for item in result.fields if item.name == name)
        if not field.held_out or not field.held_out.observed:
            raise InputError(
                "This report has no held-out plots, since a model file does not keep them. Give "
                "the map, or the .report.json that regress wrote."
            )
        errors, drawn = result.errors_of(name), len(field.held_out.observed)
        tested = field.held_out.count or drawn
        rmse, r2 = measured(errors.rmse, errors.rmse or 0), decimal(errors.r2, 2)
        caption = "Each dot is a plot that the model did not see. The dashed line is 1:1."
        if tested > drawn:
            caption += f" Only {drawn:,} of the plots are drawn."
        if not field.has_skill:
            caption += " The model has no skill."
        return cls(name, field.held_out, f"RMSE = {rmse}\nR² = {r2}\nn = {tested:,}", caption)


def draw_scatter(sheet: Sheet, scatter: Scatter, title: str | None) -> None:
    ax, lettering, size, plots = sheet.ax, sheet.lettering, sheet.lettering.size, scatter.plots
    axis = scatter_chart(scatter.name, plots).x  # The report has the same range and ticks.
    places, texts = zip(*axis.ticks, strict=True)
    widest = max(map(lettering.width, texts))
    side = sheet.room - 1.5 * widest - 4 * size if sheet.page_width else sheet.room
    if sheet.page_width:
        sheet.resize(side, side)
    step = 1 if side / len(texts) > widest + size else 2
    for edge, word in ((ax.xaxis, "Predicted"), (ax.yaxis, "Observed")):
        edge.set_ticks(places[::step], texts[::step], **lettering.style())
        edge.set_tick_params(length=0.35 * size, width=size / 14)
        label = lettering.wrapped(f"{word} {scatter.name}", side, 2)
        edge.set_label_text(label, **lettering.style())
    ends = (axis.low, axis.high)
    ax.set(xlim=ends, ylim=ends, aspect="equal")
    area, opacity = (0.35, 0.65) if len(plots.observed) <= 300 else (0.16, 0.4)
    area *= size * max(size, side / 40)
    ax.scatter(plots.predicted, plots.observed, area, BLUE, alpha=opacity, linewidths=0)
    ax.plot(ends, ends, color=INK, linewidth=size / 10, linestyle=(0, (5, 4)))
    ax.annotate(
        scatter.figures,
        (0, 1),
        (size, -size),
        xycoords="axes fraction",
        textcoords="offset points",
        va="top",
        linespacing=1.4,
        bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 2},
        **lettering.style(),
    )
    sheet.add_title(title, side, loc="left")
    sheet.add_caption(scatter.caption, side)
