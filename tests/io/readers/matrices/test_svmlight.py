import numpy as np
import pytest

from hpcfs.core.errors import InputError
from hpcfs.data.options import Reading
from hpcfs.io.readers import open_source
from hpcfs.io.readers.matrices import svmlight
from hpcfs.parallel.world import World
from hpcfs.text.preparing import prepare_like
from tests.support import dataset_of


@pytest.fixture
def read(tmp_path):
    def read_text(text, like=None, **options):
        (tmp_path / "rows").write_text(text)
        return open_source([tmp_path / "rows"], Reading(kind="table", **options), World(), like)

    return read_text


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["1", "1.0", "+1", "-1"], ["-1", "1"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["01", "1"], ["01", "1"]),
        (["NA", "None", "nan"], ["NA", "None", "nan"]),
    ],
)
def test_labels_are_taken_as_written(labels, classes, read):
    assert read("".join(f"{label} 1:2\n" for label in labels)).classes.names.tolist() == classes


def test_comments_queries_and_rows_with_no_label_or_no_value(read):
    rows = read("\ufeff# first\n2 qid:7 1:1 3:0 # 4:4\n\n2:5\n3\tqid:8\n", group="qid")
    assert rows.X.toarray().tolist() == [[1, 0, 0], [0, 5, 0], [0, 0, 0]]
    assert rows.classes.y.tolist() == [0, -1, 1]
    assert rows.groups.tolist() == ["7", "", "8"]


@pytest.mark.parametrize(("training", "row"), [("1 0:1 2:1", [0, 7, 0]), ("1 1:1 3:1", [7, 0, 0])])
def test_later_files_get_the_training_base_and_width(training, row, read):
    like = read(training).preparation
    assert read("1:7", like).X.toarray().tolist() == [row]
    wider = read("1 1:7 9:1 10:1", like)
    assert wider.X.toarray().tolist() == [row]
    assert any("past the training data's last: 2" in note for note in wider.notes)


def test_a_file_in_other_columns_is_not_cut_to_the_training_width(read):
    with pytest.raises(InputError, match="50% of its values past"):
        read("1 1:7 9:1\n" * 30, read("1 1:1 3:1").preparation)
    from_a_table = dataset_of(np.eye(3), [0, 1, 2]).preparation
    with pytest.raises(InputError, match="9 feature columns"):
        prepare_like(read("1 1:7 9:1", from_a_table), from_a_table)


def test_a_base_in_doubt_is_refused_until_a_comment_states_it(read):
    with pytest.raises(InputError, match="has the index 0"):
        read("1 0:1", read("1 1:1").preparation)
    from_a_table = dataset_of(np.eye(3), [0, 1, 2]).preparation
    with pytest.raises(InputError, match="could start at 0 or at 1"):
        read("1 1:7", from_a_table)
    assert read("# Column indices are zero-based\n1 1:7", from_a_table).X.toarray().tolist() == [
        [0, 7, 0]
    ]
    assert read("1 3:7", from_a_table).X.toarray().tolist() == [[0, 0, 7]]


def test_a_list_of_labels_is_a_set_and_no_label_the_empty_one(read):
    target = read("1 1:1\n1,2 1:1\n 2:1\n").target
    assert target.lists() == [["1"], ["1", "2"], []] and target.labelled.all()


@pytest.mark.mpi
@pytest.mark.parametrize("broken", ["1 2:x", "1 2:1 2:1", "1 4", "1 -1:2", "1 99999999999:1"])
def test_a_broken_line_is_named_on_every_rank(broken, tmp_path, world, monkeypatch):
    monkeypatch.setattr(svmlight, "BLOCK_BYTES", 50)
    lines = ["# a comment", *["1 1:0.5 2:1"] * 40]
    lines[33] = broken
    (tmp_path / "rows").write_text("\n".join(lines))
    with pytest.raises(InputError, match="rows, line 34: expected"):
        open_source([world.broadcast(tmp_path / "rows")], Reading(), world)
