from .comparison import compare as compare
from .export import (
    export_table as export_table,
    to_csv as to_csv,
    to_latex as to_latex,
    to_markdown as to_markdown,
)
from .ranking import Ranking as Ranking, rank_across_datasets as rank_across_datasets
from .summary import (
    bias_variance_table as bias_variance_table,
    mean_intervals as mean_intervals,
    summarize as summarize,
)
