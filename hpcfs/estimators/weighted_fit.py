"""A `fit` that offers `sample_weight` only with a method that takes weights.

scikit-learn reads the signature to decide whether to pass weights, or to resample the rows instead.
"""

import inspect
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, TypeVar

Fit = TypeVar("Fit", bound=Callable[..., Any])


def weighted_if(takes_weights: Callable[[Any], bool]) -> Callable[[Fit], Fit]:
    """Decorate `fit`, given what tells whether an estimator takes weights."""
    decorator: Any = partial(_WeightedFit, takes_weights=takes_weights)
    return decorator


class _WeightedFit:
    def __init__(self, fit: Any, takes_weights: Callable[[Any], bool]) -> None:
        self._fit, self._takes_weights = fit, takes_weights

    def __get__(self, estimator: Any, owner: type) -> Any:
        bound = self._fit.__get__(estimator, owner)
        if estimator is None or self._takes_weights(estimator):
            return bound
        # It still accepts them, so that the refusal can name the methods that would do.
        fit, signature = update_wrapper(partial(bound), bound), inspect.signature(bound)
        kept = [one for one in signature.parameters.values() if one.name != "sample_weight"]
        vars(fit)["__signature__"] = signature.replace(parameters=kept)
        return fit
