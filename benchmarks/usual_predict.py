"""The usual way to classify files with timm, with the network and views of the bundled model.

python -m benchmarks.usual_predict FOLDER OUT.csv

Its weights are random, since their values do not change the time.
"""

import csv
import os
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from spermorph.imaging.views import cut_views
from spermorph.recipes.load import load_recipe
from spermorph.training.networks import Classifier

(SETTINGS,) = load_recipe(Path(__file__).parents[1] / "bundle" / "screen.toml").members.values()


class Files(torch.utils.data.Dataset):
    def __init__(self, paths):
        self.paths = paths

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        (view,) = cut_views(np.array(Image.open(self.paths[index]).convert("RGB")), SETTINGS.views).values()
        return view, str(self.paths[index])


def main(folder, out):
    network = Classifier(SETTINGS, 3, load=False).eval()
    loader = torch.utils.data.DataLoader(Files(sorted(Path(folder).iterdir())), 64, num_workers=os.cpu_count())
    with open(out, "w", newline="") as stream, torch.inference_mode():
        for pixels, paths in loader:
            csv.writer(stream).writerows(zip(paths, *network(pixels)[0].softmax(1).T.tolist(), strict=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
