import numpy as np
import pytest

from lingdrift import Profile
from lingdrift.profile import folder


def assert_same_profile(one, other):
    """Up to the order of floating-point additions."""
    ours, theirs = (folder.read_tables(path, folder.read_manifest(path, "profile")) for path in (one, other))
    assert ours.keys() == theirs.keys()
    for name, table in ours.items():
        assert table.keys == theirs[name].keys
        np.testing.assert_allclose(table.values, theirs[name].values, rtol=1e-4, atol=1e-4, err_msg=name)
    ours, theirs = (Profile.load(path).manifest for path in (one, other))
    assert (ours.training, ours.validation, ours.classes) == (theirs.training, theirs.validation, theirs.classes)
    for name, spread in ours.normal.drift.items():
        assert spread.quantiles == pytest.approx(theirs.normal.drift[name].quantiles, abs=1e-4)
    if ours.calibration or theirs.calibration:
        assert ours.calibration.residual == pytest.approx(theirs.calibration.residual, abs=1e-4)
