from tests.fold_changes import compare_halves
from trumicount_cli.simulate.design import Design
from trumicount_cli.simulate.library import simulate


def test_a_library_that_was_sequenced_less_deeply_does_not_look_changed():
    design = Design(genes=400, sizes=(300, 1000, 3000), depth=3, depth_spread=0.7)
    figures = compare_halves(simulate(design).umis[["gene", "reads"]].assign(umis=1), seed=0)
    assert figures["outside"]["uncorrected"] > 0.2
    assert figures["outside"][["apart", "together"]].max() <= 0.03
    assert figures["variance"]["together"] <= 0.7
    assert figures["found"][["apart", "together"]].min() > 0.7
