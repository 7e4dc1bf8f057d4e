import numpy as np
import pytest
from sklearn.datasets import load_wine

import hpcfs


@pytest.mark.parametrize("name", hpcfs.__all__)
def test_pandas_frame_gives_the_answer_of_its_array_and_its_names_are_kept(name):
    frame, y = load_wine(return_X_y=True, as_frame=True)
    # Shuffled, so that a row's index is not its position.
    frame = frame.astype({"proline": int}).sample(frac=1, random_state=0)
    labels = y[frame.index].map("wine {}".format)
    make = getattr(hpcfs, name)
    options = {"k": 4} if "k" in make().get_params() else {}
    on_frame = make(**options).fit(frame, labels)
    on_array = make(**options).fit(frame.to_numpy(), labels.to_numpy(str))

    assert on_frame.feature_names_in_.tolist() == frame.columns.tolist()
    if hasattr(on_frame, "predict"):
        np.testing.assert_array_equal(on_frame.predict(frame), on_array.predict(frame.to_numpy()))
    else:
        kept = on_frame.set_output(transform="pandas").transform(frame)
        assert kept.equals(frame.loc[:, on_array.get_support()])
