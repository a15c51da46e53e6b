"""Markdown tables with one row for each contender."""

from collections.abc import Callable, Iterable, Mapping

from trials import Figures, Trials

Column = Callable[[Trials], str]

MISSING = "n/a"

# The runs behind each table that has been made, by its heading and row, until the report takes them.
RECORDED: dict[str, dict[str, list[Figures]]] = {}


def median(figure: str, style: str) -> Column:
    return lambda trials: format(trials.median(figure), style) if figure in trials.runs[0] else MISSING


def median_and_range(figure: str, style: str) -> Column:
    def cell(trials: Trials) -> str:
        values = trials.values(figure)
        return f"{trials.median(figure):{style}} ({min(values):{style}} to {max(values):{style}})"

    return cell


def every_seed(figure: str, style: str) -> Column:
    return lambda trials: ", ".join(format(value, style) for value in trials.values(figure))


def ratio(figure: str, baseline: Trials, style: str = ".2f") -> Column:
    """The row's median over the baseline's."""
    return lambda trials: f"{trials.median(figure) / baseline.median(figure):{style}}x" if baseline.runs else MISSING


def table(heading: str, rows: Mapping[str, Trials], columns: Mapping[str, Column]) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    RECORDED.setdefault(heading, {}).update({name: trials.runs for name, trials in rows.items()})
    lines = [line([heading, *columns]), "|---|" + "---:|" * len(columns)]
    for name, trials in rows.items():
        if trials.runs:
            lines.append(line([name, *(column(trials) for column in columns.values())]))
        else:
            lines.append(line([name, f"not run: {trials.reason_not_run}", *[""] * (len(columns) - 1)]))
    return "\n".join(lines)
