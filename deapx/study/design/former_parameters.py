"""The parameters that estimators had when stores were of format 1, whose keys name them all."""

FORMER_PARAMETERS = {
    "FuzzyClassifier": ("grid regions schedule scale random_state"),
    "GPClassifier": (
        "population_size generations tournament_size replacement elitism crossover_rate "
        "mutation_rate functions max_depth max_size init_depth fitness parsimony patience "
        "validation_fraction initial_formulas warm_start scale threshold_criterion configure "
        "n_jobs verbose random_state"
    ),
    "GPEnsembleClassifier": ("max_nodes max_terms functions configure random_state"),
    "PDIBaggingClassifier": (
        "estimator method n_estimators sigma direction weights points_per_source max_points "
        "position voting theta validation_fraction scale configure random_state"
    ),
    "ToolboxClassifier": (
        "factory options population_size generations crossover_rate mutation_rate random_state"
    ),
}
