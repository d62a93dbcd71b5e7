from ._base import plot_base as plot_base
from ._clusters import plot_clusters as plot_clusters
from ._clusters import plot_profiles as plot_profiles
from ._page import Listing as Listing
from ._page import Plot as Plot
from ._page import Section as Section
from ._page import write_page as write_page
from ._scores import plot_scores as plot_scores
