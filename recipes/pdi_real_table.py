"""
pdi-Bagging on a real table
===========================

pdi-Bagging on the breast cancer table, beside its controls and scikit-learn's ensembles.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score

import deapx


def main(trials=20):
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    models = {
        "pdi-Bagging": deapx.PDIBaggingClassifier(random_state=0),
        "vote": deapx.PDIBaggingClassifier(method="vote", random_state=0),
        "bootstrap": deapx.PDIBaggingClassifier(method="bootstrap", random_state=0),
        "one learner": deapx.FuzzyClassifier(random_state=0),
        "bagged trees": BaggingClassifier(random_state=0),
        "AdaBoost": AdaBoostClassifier(random_state=0),
    }
    splits = StratifiedShuffleSplit(trials, test_size=0.25, random_state=0)
    scores, spreads = {}, {}
    for name, model in models.items():
        aucs = cross_val_score(model, X, y, cv=splits, scoring="roc_auc")
        scores[name], spreads[name] = aucs.mean(), aucs
        print(f"{name:13} test AUC {aucs.mean():.4f} (sd {aucs.std():.4f})")
    print(f"\n{models['pdi-Bagging'].fit(X, y).member().rules_text(top=5)}")

    _, ax = plt.subplots(figsize=(6, 4), layout="constrained")
    ax.boxplot(list(spreads.values()), tick_labels=list(spreads), orientation="horizontal")
    ax.set_xlabel("Test AUC")
    return scores


if __name__ == "__main__":
    main()
    plt.show()
