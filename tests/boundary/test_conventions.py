from sklearn.utils.estimator_checks import parametrize_with_checks

from outskirts import IBBE, BackgroundBase, BasePointClassifier, IsolationForest

_FLAGS_ON_CLEAN_DATA = "The region holds every kept row, so clean training data has no outlier."


def expected_failures(estimator):
    if getattr(estimator, "detector", None) == "auto":
        return dict.fromkeys(
            ["check_outliers_train", "check_outliers_fit_predict"], _FLAGS_ON_CLEAN_DATA
        )
    return {}


@parametrize_with_checks(
    [
        BackgroundBase(),
        BackgroundBase(detector=IsolationForest(contamination=0.1, random_state=0)),
        IBBE(),
        BasePointClassifier(),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
