import pytest

from contest import InputError
from contest.workflow import Outputs, scorecard
from contest.workflow.outputs import status


@pytest.fixture
def outputs(tmp_path):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "notebooks" / "01_a.py").touch()
    return Outputs("01_a", tmp_path / "figures")


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ((14.9, 0, 3, 4, False), "reproduced"),
        ((15.1, 0, 3, 4, False), "differs"),
        ((float("nan"), 0, 3, 4, False), "differs"),
        (("rejected", "rejected", 0, 0, False), "reproduced"),
        (("not rejected", "rejected", 0, 0, False), "differs"),
        (("rejected", "rejected", 0, 0, True), "stand-in data"),
        ((1, None, 0, 0, False), "no published value"),
    ],
)
def test_status(claim, expected):
    assert status(*claim) == expected


def test_claims_are_collected_in_order_and_a_rerun_cell_replaces_its_own(outputs, tmp_path):
    outputs.claim("A", "Figure 10", "x", ours=1.0, published=2.0)
    outputs.claim("A", "Figure 10", "x", ours=2.0, published=2.0)
    outputs.claim("A", "Figure 9", "x", ours=-0.5, error=0.1)
    Outputs("deleted", outputs.folder).claim("A", "Figure 1", "x", ours=1.0)
    card = scorecard.collect(tmp_path)
    assert card[["item", "ours"]].to_numpy().tolist() == [["Figure 9", "-0.5"], ["Figure 10", "2"]]
    assert "| -0.5 ± 0.1 | no published value |" in scorecard.show(card).data


def test_a_difference_without_a_reason_says_so(outputs, tmp_path):
    outputs.claim("A", "Table 1", "x", ours=1.0, published=2.0)
    assert scorecard.collect(tmp_path).reason.tolist() == [scorecard.UNEXPLAINED]


def test_losing_a_reproduced_result_fails(outputs, tmp_path):
    outputs.claim("A", "Table 1", "x", ours=2.0, published=2.0)
    before = scorecard.collect(tmp_path)
    outputs.claim("A", "Table 1", "x", ours=1.0, published=2.0, reason="unknown")
    after = scorecard.collect(tmp_path)
    scorecard.require_no_loss(before, earlier=after)
    with pytest.raises(InputError, match="differs"):
        scorecard.require_no_loss(after, earlier=before)
    with pytest.raises(InputError, match="missing"):
        scorecard.require_no_loss(before[:0], earlier=before)
