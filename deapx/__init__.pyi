from . import (
    data as data,
    estimators as estimators,
    evolution as evolution,
    formulas as formulas,
    fuzzy as fuzzy,
    gp as gp,
    metrics as metrics,
    model_files as model_files,
    pdi as pdi,
    plots as plots,
    study as study,
    tasks as tasks,
    trees as trees,
)
from .data import (
    DATASETS as DATASETS,
    load_dataset as load_dataset,
    make_2d_problem as make_2d_problem,
    read_frame as read_frame,
    read_table as read_table,
)
from .estimators import (
    FuzzyClassifier as FuzzyClassifier,
    GPClassifier as GPClassifier,
    GPEnsembleClassifier as GPEnsembleClassifier,
    GPRegressor as GPRegressor,
    GPTransformer as GPTransformer,
    ToolboxClassifier as ToolboxClassifier,
)
from .evolution import (
    AdaptiveTournament as AdaptiveTournament,
    Generation as Generation,
    batch_map as batch_map,
    cx_replace_parents as cx_replace_parents,
    evolve as evolve,
    iter_evolve as iter_evolve,
    replace_crowding as replace_crowding,
    replace_generational as replace_generational,
    replace_parents as replace_parents,
    replace_sweep as replace_sweep,
    sel_crowded as sel_crowded,
    sel_elite as sel_elite,
    sel_lexicase as sel_lexicase,
    sel_nsga2 as sel_nsga2,
    sel_tournament as sel_tournament,
    sort_nondominated as sort_nondominated,
)
from .formulas import (
    Formula as Formula,
    feature_counts as feature_counts,
    formula_latex as formula_latex,
    formula_numpy as formula_numpy,
    formula_sympy as formula_sympy,
    formula_text as formula_text,
    parse_formula as parse_formula,
    simplify as simplify,
)
from .gp import (
    AUCFitness as AUCFitness,
    ErrorFitness as ErrorFitness,
    LabelFitness as LabelFitness,
    ScoreFitness as ScoreFitness,
    WithSize as WithSize,
    genotype_diversity as genotype_diversity,
    gp_toolbox as gp_toolbox,
    output_diversity as output_diversity,
    regression_toolbox as regression_toolbox,
    tune_constants as tune_constants,
)
from .metrics import (
    auc as auc,
    auc_interval as auc_interval,
    fit_calibration as fit_calibration,
    fit_threshold as fit_threshold,
)
from .model_files import load as load, save as save
from .pdi import (
    PDIBaggingClassifier as PDIBaggingClassifier,
    assign_class as assign_class,
    class_criteria as class_criteria,
    generate_points as generate_points,
    pdi_bagging as pdi_bagging,
    pdi_toolbox as pdi_toolbox,
    select_sources as select_sources,
    vote as vote,
)
from .study import (
    Study as Study,
    load_results as load_results,
    run_study as run_study,
    write_paper as write_paper,
    write_report as write_report,
)
from .trees import (
    Tree as Tree,
    by_columns as by_columns,
    by_rows as by_rows,
    clone as clone,
    constant as constant,
    cx_subtree as cx_subtree,
    evaluate_trees as evaluate_trees,
    gen_half_and_half as gen_half_and_half,
    mut_point as mut_point,
    mut_subtree as mut_subtree,
    primitive_report as primitive_report,
    primitive_set as primitive_set,
)
from .trees.tuning import constant_gradients as constant_gradients

__version__: str
