"""A student's teachers, who answer about the very pictures that the student is shown."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from spermorph.data.folds import Rows, Split
from spermorph.ensemble.classifiers import LiveVoters, Outputs
from spermorph.ensemble.combination import decide
from spermorph.imaging.views import View
from spermorph.labels import Floats, Indices
from spermorph.recipes.members import FINDER, TEACHERS_SHARE
from spermorph.runs import Run
from spermorph.training import hardware
from spermorph.training.features import FeatureFitter
from spermorph.training.networks import trained_network


def blended(taught: Floats, labelled: Floats) -> Floats:
    return TEACHERS_SHARE * taught + (1 - TEACHERS_SHARE) * labelled


class Teachers:
    """One split's combination of members, with its networks on the student's device.

    Attributes:
        views: All that the networks need.
    """

    def __init__(self, run: Run, split: Split, device: torch.device) -> None:
        self._combination, self._scheme, self._device = run.teachers(split), run.scheme, device
        classifiers, members = run.behind(self._combination)
        self._fitter = FeatureFitter(run, split)
        self._classifiers = {one.name: (one, self._fitter.fit(one)) for one in classifiers}
        self._networks = {member.name: trained_network(run, split, member) for member in members}
        for network in self._networks.values():
            network.place(device)
        self.views = sorted({view for network in self._networks.values() for view in network.views})

    def probabilities(self, rows: Rows, pictures: Mapping[View, Tensor]) -> Floats:
        """`pictures` are the augmented views of the images in `rows`."""

        def run(member: str, cells: Indices) -> Outputs:
            if member == FINDER and member not in self._networks:
                # A cell is measured once, as it was photographed.
                return np.empty((len(cells), 0)), self._fitter.features(FINDER)[rows[cells]]
            network = self._networks[member]
            inputs = [pictures[view][torch.from_numpy(cells)] for view in network.views]
            return network.answer(network.unflipped, inputs, hardware.fast_dtype(self._device))

        voters = LiveVoters(run, self._classifiers)
        return decide(self._combination, self._scheme, voters.ask, np.arange(len(rows))).probabilities
