"""The names in hpcfs's files. Changing one changes the format; renaming a Python field does not.

A record is a group. Its entries are listed here as `entry`, or as `entry=field` where Python's name
differs. `@entry` is an attribute of the group, and a field that is not listed is not stored. A
group of options is one string of JSON, under the names that users type.

A record that is not listed is stored under Python's names: a checkpoint's, which only one version
reads, or that of a classifier which has yet to be released.
"""

import re

FORMAT_VERSION = 2

HEADER = (
    "kind command options input_fingerprint values summary slurm_job_id program_version "
    "format_version"
)
"""Attributes of the root group, each with `PREFIX` in front."""
PREFIX = "hpcfs_"
CLASS = "_class"
"""The entry that names a record's type."""
CHECKSUM = "hpcfs_checksum"
"""An attribute of a result file's root group, and of each of its arrays."""

# A dataset file has the layout of AnnData, with the `Preparation` in `ABOUT`.
ABOUT, DIGESTS = "uns/hpcfs", "obsm/hpcfs_digests"
INDEX, LABEL, GROUP = "_index", "label", "group"
WEIGHT, LABELLED = "row_weight", "has_labels"
LABEL_SETS, LABEL_NAMES = "obsm/labels", "uns/labels"
"""Sets are a sparse matrix with a name for each column. `obs` then has `LABELLED` for `LABEL`."""
NAMED_ROWS, HOLDS_COUNTS = "named_rows", "counts"
CATEGORICAL = "categorical"
"""In `ABOUT`: the name of each column that has categories."""
NEXT_ID = "next_id"
"""Among the header's `values`: the first id that is free in the source, held-out rows included."""

# The entries of a reduct that are read without its table.
FEATURES, COLUMNS, BOUNDARY_IDS = "features", "columns", "boundary_ids"
NAMES, COLUMNS_IN_USE = "preparation/names", "reduct/space/scale/columns"
STEPS, SIGNIFICANCE = "explanation/steps", "explanation/significance"

# The entries that a report reads without the rest of a model, or of predictions.
MODEL_WEIGHTS = "classifier/weights"
ROW_IDS, TELLING, CONTRIBUTIONS = "id", "telling", "contributions"

_RECORDS = """
Preparation        data.preparation:Preparation
    kind names named categories vocabulary reading first_index provenance sparse
Vocabulary         data.vocabulary:Vocabulary
    weighting stop_words idf document_frequency term_frequency cuts_unspaced examples
Fitting            data.provenance:ProvenanceStep
    digests @command @options

Selection          selection.protocol:Selection
    features columns categories scores points_to votes nominees n_features criterion stop_reason
    working=resume_state preparation provenance explained
SelectionRecord    evaluation.selection_record:SelectionRecord
    features columns categories scores points_to votes nominees n_features criterion stop_reason
    working=resume_state preparation provenance target category_names effect_sizes shares_inside
    shares_outside explained half_samples frequency missed missed_frequency gains shuffled_gains
    shuffled_explained p_values
Features           io.store.features:Features
    features columns n_features preparation provenance

ReductRecord       roughset.record:ReductRecord
    features columns n_features classes boundary_ids preparation reduct ledger=row_index explanation
    added_ids cases provenance core alternatives
Ledger             roughset.row_index:RowIndex             ids next_id batches batch
Reduct             roughset.result:Reduct                  space search
Space              roughset.space:Space                    cells y scale metric delta
Scale              roughset.space:Scale                    columns categorical low span
Explanation        roughset.result:Explanation             steps dependency significance lower upper
Alternatives       roughset.result:Alternatives            columns sought complete
Search             roughset.result:SearchState
    positive positive_all included forward forward_positive kept witnesses deleting tolerance losses

Model              models.model:Model
    preparation view classes training classifier=fitted target row_digests row_ids provenance
    kept_terms n_terms
TextView           data.numeric:TextView                   columns
TableView          data.numeric:TableView
    columns category mean deviation low high centred
DampedView         data.numeric:DampedView                 table
LinearModel        models.linear.fitted:LinearModel        weights bias iterations gap
LinearSetModel     models.linear.fitted:LinearSetModel     weights bias iterations gap
LogisticModel      models.linear.fitted:LogisticModel      weights bias iterations gap
LogisticSetModel   models.linear.fitted:LogisticSetModel   weights bias iterations gap
RidgeModel         models.linear.fitted:RidgeModel         weights bias iterations gap alpha
CascadeModel       models.cascade.fitted:CascadeModel
    kernel gamma support_vectors support_sizes coefficients bias passes stable converged
KnnModel           models.knn.fitted:KnnModel
    rows row_classes n_classes n_neighbors rough_sets
EuclideanKnnModel  models.knn.fitted:EuclideanKnnModel
    rows row_classes n_classes n_neighbors instead_of_rsknn
RoughSets          models.knn.approximations:RoughSets  centroids approximations self_check
Approximations     models.knn.approximations:Approximations  beta upper lower
SelfCheck          models.knn.approximations:SelfCheck  rows lost won

Predictions        evaluation.predictions:Predictions
    id predicted classes scores repeated empty unseen target label labelled probabilities confusion
    confusion_cells region compared neighbor_ids similarities telling contributions
Comparison         evaluation.comparison_record:Comparison
    criterion k stability delta n_features accuracy macro_f1 select_seconds classify_seconds scheme
    n_scored n_repeated accuracy_without_repeats macro_f1_without_repeats tolerance target terms
    micro_f1 r2 rmse micro_f1_without_repeats r2_without_repeats rmse_without_repeats interval
    difference p_unadjusted p_value chance beats_chance features chosen id fold classes label
    predicted
"""
"""Each record's name in a file, its type under `hpcfs`, and its entries, which may run on."""

RECORDS = {
    name: (kind, listed)
    for name, kind, listed in (text.split(None, 2) for text in re.split(r"\n(?=\w)", _RECORDS)[1:])
}


def entries(listed: str) -> dict[str, str]:
    """Return the field behind each entry of a list."""
    pairs = (word.partition("=") for word in listed.split())
    return {entry: field or entry.lstrip("@") for entry, _, field in pairs}
