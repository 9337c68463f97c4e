from .analysis.comparison import compare as compare
from .analysis.export import (
    export_table as export_table,
    to_csv as to_csv,
    to_latex as to_latex,
    to_markdown as to_markdown,
)
from .analysis.methods import method_names as method_names
from .analysis.ranking import Ranking as Ranking, rank_across_datasets as rank_across_datasets
from .analysis.summary import (
    bias_variance_table as bias_variance_table,
    mean_intervals as mean_intervals,
    summarize as summarize,
)
from .analysis.table import ResultsTable as ResultsTable, results_table as results_table
from .design.entries import (
    Dataset as Dataset,
    Measure as Measure,
    Model as Model,
    Problem as Problem,
    Split as Split,
    Study as Study,
)
from .paper.figures import paper_figures as paper_figures
from .paper.files import write_paper as write_paper
from .report import write_report as write_report
from .running.runner import run_study as run_study
from .store.results import Results as Results, load_results as load_results
