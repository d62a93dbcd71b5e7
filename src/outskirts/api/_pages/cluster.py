"""The report of `cluster`, and of `apply` with its model."""

from outskirts.api._pages._rows import plotted_rows
from outskirts.api._table_run import TableRun
from outskirts.preprocessing.frame import Frame
from outskirts.report import Listing, Plot, Section, plot_clusters, plot_profiles
from outskirts.tables import Added


def sections(job: TableRun, added: Added, descriptions: list[str]) -> list[Section]:
    rows, frame = job.sample(plotted_rows(job))
    numbers = Frame(tuple(column for column in frame.data if column.levels is None))
    labels, counts = added.values("cluster", rows), added.counts("cluster")
    plots: list[Section] = []
    if numbers.data:
        caption = "Grey crosses are in no cluster. " if -1 in counts else ""
        caption += "Clusters that overlap here may differ in other directions." * (
            len(numbers.data) > 2
        )
        plots = [
            Plot("Map", plot_clusters(numbers, labels), caption),
            Plot("Profiles", plot_profiles(numbers, labels), "Each cell is a cluster's median."),
        ]
    texts = {**dict(enumerate(descriptions)), -1: "in no cluster"}
    listed = [
        [label, counts[label], round(100 * counts[label] / len(job.table), 1), text]
        for label, text in texts.items()
        if label in counts
    ]
    return [*plots, Listing("Clusters", ["cluster", "rows", "%", "what sets it apart"], listed)]
