"""The report of `select`."""

from numpy.typing import NDArray

from outskirts.report import Listing, Plot, Section, plot_importances

_LISTED_COLUMNS = 1000
_MEANINGS = {
    "brfvs": "the balanced accuracy that a tree loses when the column is shuffled",
    "efsbs": "about the share of balanced samples that chose the column",
    "pree": "the AUC that is lost when the column is replaced by its mean",
}


def sections(ranked: dict[str, NDArray], method: str) -> list[Section]:
    names, importances, selected = ranked.values()
    caption = f"Importance is {_MEANINGS[method]}. Grey columns were not selected."
    rows = [
        [j + 1, names[j], importances[j], "yes" if selected[j] else "no"]
        for j in range(min(len(names), _LISTED_COLUMNS))
    ]
    cut = f"{len(rows):,} of {len(names):,} are listed." if len(rows) < len(names) else ""
    return [
        Plot("The leading columns", plot_importances(list(names), importances, selected), caption),
        Listing("Ranked columns", ["rank", *ranked], rows, cut),
    ]
