"""Ridge and logistic regression as their definitions read, on dense rows and one rank."""

import numpy as np
from scipy.special import softmax


def ridge(X, y, alpha):
    """The weights and, last, the bias that minimise alpha |w|² + Σ (y − w · x − bias)²."""
    system = np.block(
        [[X, np.ones((len(X), 1))], [np.sqrt(alpha) * np.eye(X.shape[1], X.shape[1] + 1)]]
    )
    return np.linalg.lstsq(system, np.r_[y, np.zeros(X.shape[1])])[0]


def tied_product(X, costs, shares, vector):
    """The multinomial loss's Hessian · vector. `shares` and `vector` have a row for each class."""
    X = np.c_[X, np.ones(len(X))]
    product = np.zeros(vector.shape)
    for x, cost, p in zip(X, costs, shares.T, strict=True):
        product += cost * np.outer((np.diag(p) - np.outer(p, p)) @ vector @ x, x)
    return product


def logistic_gradient(X, y, C, weights, bias):
    """The gradient of ½ |weights|² − C Σ log p(y), with the bias last."""
    scores = X @ weights + bias
    if len(bias) == 1:
        scores = np.c_[np.zeros(len(X)), scores]
    errors = C * (softmax(scores, axis=1) - np.eye(scores.shape[1])[y])[:, -len(bias) :]
    return np.vstack([weights + X.T @ errors, errors.sum(axis=0)])
