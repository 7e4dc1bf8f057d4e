"""`TermVectorizer`: the commands' own TF-IDF as a scikit-learn transformer."""

import os
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self

from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hpcfs.api.inputs import as_documents, marked_as_text
from hpcfs.core.arrays import Array, Floats, strings
from hpcfs.core.errors import InputError
from hpcfs.data.vocabulary import Vocabulary
from hpcfs.data.weighting import Weighting
from hpcfs.estimators.base import Estimator, checking, weights_of, with_options
from hpcfs.io.loading import empty_vocabulary
from hpcfs.parallel.world import World
from hpcfs.text.vectorizer import Vectorizer, fit_vectorizer


@dataclass(repr=False, eq=False)
class TermVectorizer(TransformerMixin, Estimator):
    """Turn documents into rows of TF-IDF, exactly as `hpcfs prepare` does.

    Documents are a list, an array, a series or a frame of one column. A missing one is empty.

    Parameters
    ----------
    terms : {"words", "subwords", "characters"}, default="words"
        Count words; or words and their prefixes, such as `cardi*`; or runs of a word's characters.
    token_pattern : str, default=None
        A regular expression for one word, in Rust's syntax. None is two or more word characters.
    keep_case : bool, default=False
        Tell upper case from lower case.
    stop_words : "english", path or list of str, default=None
        Words to leave out. A file has one to a line.
    ngrams : int, default=1
        Also count runs of up to this many words.
    tf : {"log", "raw"}, default="log"
        Term frequency: 1 + log(count), or the count itself.
    min_df : int, default=2
        Drop terms that are in fewer documents than this.
    min_weight : float, default=0.0
        Drop terms that weigh less than this in every document, before scaling.
    max_features : int, default=None
        Keep only this many terms: those in the most documents.
    comm : mpi4py communicator, default=None
        With one, every rank calls `fit` with its own block of documents.

    Attributes
    ----------
    idf_ : ndarray of float
        log(N / df) for each term.
    vocabulary_ : dict
        Each term's column.

    Examples
    --------
    >>> from hpcfs import TermVectorizer
    >>> vectorizer = TermVectorizer("subwords").fit(["Cardiac arrest", "cardiology", "a rest"])
    >>> vectorizer.get_feature_names_out().tolist()
    ['card*', 'cardi*']
    """

    terms: Literal["words", "subwords", "characters"] = "words"
    _: KW_ONLY
    token_pattern: str | None = None
    keep_case: bool = False
    stop_words: str | os.PathLike[str] | Collection[str] | None = None
    ngrams: int = 1
    tf: Literal["log", "raw"] = "log"
    min_df: int = 2
    min_weight: float = 0.0
    max_features: int | None = None
    comm: Any = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the terms and their IDF. A document with a weight of n counts n times."""
        self.fit_transform(X, y, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> sparse.csr_array:
        """Do as `fit`, and return the rows of these documents."""
        is_weighted = sample_weight is not None
        with self._collective("fit") as world:
            with checking(world):
                texts = as_documents(X)
                weights = weights_of(sample_weight, len(texts)) if is_weighted else None
            if len(set(world.allgather(is_weighted))) > 1:
                raise InputError("some ranks have sample_weight, and others have none")
            self._vectorizer, rows = fit_vectorizer(texts, weights, self._vocabulary(world), world)
        return marked_as_text(rows, self._vectorizer.preparation.names)

    def transform(self, X: Any) -> sparse.csr_array:
        """Return one row of unit length for each document, on this rank alone."""
        vectorizer = self._fitted()
        return marked_as_text(vectorizer.transform(as_documents(X)), vectorizer.preparation.names)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the terms, in the order of the columns."""
        return self._fitted().preparation.names.astype(object)

    @property
    def idf_(self) -> Floats:
        return self._fitted().vocabulary.idf

    @property
    def vocabulary_(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.get_feature_names_out())}

    def _fitted(self) -> Vectorizer:
        check_is_fitted(self)
        return self._vectorizer

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_vectorizer")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | ({"comm": None} if self.__sklearn_is_fitted__() else {})

    def _vocabulary(self, world: World) -> Vocabulary:
        """Return the options and the stop words, with no terms yet."""
        given, words = self.get_params(), self.stop_words
        if words is None or isinstance(words, str | os.PathLike):
            return empty_vocabulary(with_options(Weighting, given, None), world)
        if not isinstance(words, Collection) or not all(isinstance(word, str) for word in words):
            raise InputError('stop_words takes "english", a file, or a list of strings')
        weighting = with_options(Weighting, given | {"stop_words": None}, None)
        return replace(empty_vocabulary(weighting, world), stop_words=strings(sorted(words)))
