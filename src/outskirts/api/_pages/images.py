"""The report of `images`, and of `apply` with its model."""

from typing import Any

from outskirts.api._image_run import ImageFolder, Inspection, pictures_of_worst
from outskirts.api._pages._rows import LISTED_ROWS
from outskirts.report import Listing, Plot, Section, plot_finding, plot_scores


def sections(model: Any, folder: ImageFolder, found: Inspection) -> list[Section]:
    pictures = [
        Plot(
            str(name),
            plot_finding(finding),
            f"Score {finding.score:.2f}: "
            + ("flagged." if finding.score > found.threshold else "not flagged."),
        )
        for name, finding in found.pictures or pictures_of_worst(model, folder, found)
    ]
    spread = plot_scores(found.scores, found.threshold, noun="images")
    flagged = int(found.flags.sum())
    rows = [(str(found.names[i]), found.scores[i]) for i in found.worst(min(flagged, LISTED_ROWS))]
    caption = f"The worst {len(rows):,} of {flagged:,}." if flagged > len(rows) else ""
    return [
        *pictures,
        Plot("How unusual the images are", spread, "Images right of the threshold are flagged."),
        Listing("Flagged images, the most unusual first", ["image", "score"], rows, caption),
    ]
