"""What was done, in words and in a table, for a paper's methods."""

from collections import defaultdict
from collections.abc import Sequence

from spermorph import __version__
from spermorph.data.dataset import Dataset
from spermorph.evaluation.statistics import RESAMPLES
from spermorph.imaging.views import View
from spermorph.inference.manifest import Manifest
from spermorph.page import Cell, Table
from spermorph.recipes.members import STUDENT, TEACHERS_SHARE, categories
from spermorph.recipes.schema import Network
from spermorph.runs import Run

_OPTIMIZERS = {"adamw": "AdamW", "sgd": "SGD with a momentum of 0.9", "rmsprop": "RMSProp"}
_AUGMENTATIONS = {
    "none": "no augmentation",
    "mild": "random mirroring, turns, shifts, zoom and light",
    "stain": "random mirroring, turns, shifts, zoom, light, dye and focus",
    "wide": "random mirroring, turns, shifts, zoom, light, dye, focus, and depth and contrast of stain",
    "paper": "random mirroring, free turns, shifts, zoom, shear and erasing",
}
_VIEWS = {"head": "the aligned head", "whole": "the whole crop", "level": "the crop with its head centred and level"}


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def of_run(run: Run) -> str:
    sentences = [
        f"We used spermorph {__version__} with the recipe {run.recipe.name}.",
        *_data(run.dataset),
        *_folds(run),
        *(_network(run, name, settings) for name, settings in _networks(run).items()),
        *_combination(run),
        scoring(run.dataset),
    ]
    return " ".join(sentences)


def of_model(model: Manifest, dataset: Dataset) -> str:
    networks = [f"{graph.backbone} on {_views(graph.views)}, in {graph.precision}" for graph in model.graphs.values()]
    sentences = [
        f"We used spermorph {__version__} to test the model {model.identity} ({'; '.join(networks)}), unchanged.",
        *_data(dataset),
        scoring(dataset),
    ]
    return " ".join(sentences)


def scoring(dataset: Dataset) -> str:
    unit = "patients" if dataset.items[0].patient else "images"
    several = " An image counts as right if all of its labels are, and a label is given above a probability of 0.5."
    return (
        f"Scores are pooled over the test images, with 95% intervals from {RESAMPLES:,} bootstrap samples of {unit}; "
        "that of accuracy is at least as wide as Clopper and Pearson's. The baseline always gives the test images' "
        "commonest answer." + several * dataset.scheme.several
    )


def _data(dataset: Dataset) -> list[str]:
    patients, classes = len({item.patient for item in dataset.items} - {""}), len(dataset.classes)
    kinds = f"each with any of {classes} labels" if dataset.scheme.several else f"in {classes} classes"
    sentences = [
        f"The data were {len(dataset.items):,} {'synthetic ' * dataset.synthetic}images"
        + (f" of {patients:,} patients" if patients else "")
        + f", {kinds}."
    ]
    if dataset.has_votes:
        sentences.append("An image's label was its annotators' most frequent one, and tied images were not scored.")
    return sentences


def _folds(run: Run) -> list[str]:
    first, folds, design = run.dataset.items[0], len(run.folds), run.design
    together = "each patient's images and all duplicates" if first.patient else "duplicate images"
    if first.fold:
        made = f"The data's own {folds} folds were used" if folds > 1 else "The data's own split was used"
    else:
        made = f"They were divided into {folds} stratified folds" if folds > 1 else "A stratified fifth was held out"
    sentences = [f"{made}, keeping {together} on one side (seed {design.seed}, training seed {design.training_seed})."]
    if not first.patient:
        sentences.append("Patients were not known, so one man's cells may lie on both sides.")
    if run.recipe.protocol == "paper":
        sentences.append("All choices were made on the reported test images, so the scores are optimistic.")
    else:
        share = len(run.folds[0].tune) / (len(run.folds[0].tune) + len(run.folds[0].train))
        sentences.append(f"Of the other images, about {share:.0%} were set aside for every choice and for calibration.")
    if run.dataset.has_votes and run.recipe.targets == "soft":
        sentences.append("The networks learned the annotators' shares as soft targets.")
    return sentences


def _networks(run: Run) -> dict[str, Network]:
    return dict(run.recipe.members) | ({STUDENT: run.recipe.student} if run.recipe.student else {})


def _histories(run: Run) -> dict[Network, list[int]]:
    """How many epochs each job of these settings ran. Early stopping and `min_steps` make that differ."""
    epochs: defaultdict[Network, list[int]] = defaultdict(list)
    for member in run.members.values():
        epochs[member.settings] += [len(run.record(split, member.name)["history"]) for split in run.folds]
    return epochs


def _epochs(run: Run, settings: Network) -> str:
    epochs = _histories(run)[settings] or [0]
    return str(min(epochs)) if min(epochs) == max(epochs) else f"{min(epochs)} to {max(epochs)}"


def _views(views: Sequence[View]) -> str:
    return _listed([f"{_VIEWS[view.kind]} at {view.size} px" for view in views])


def _rate(run: Run, settings: Network) -> str:
    """Where the recipe names none, the job chose it by the backbone's family."""
    names = [member.name for member in run.members.values() if member.settings == settings]
    rate = settings.lr or (names and run.record(run.folds[0], names[0]).get("lr"))
    return f"{rate:g}" if rate else "its family's default"


def _network(run: Run, name: str, settings: Network) -> str:
    epochs = _epochs(run, settings)
    start = "as it builds itself" if settings.is_own else "pretrained"
    built = [{"pretrained": start, "random": "from random weights"}.get(settings.weights, "from a file of weights")]
    built += (
        [f"without its last {'stage' if settings.drop_stages == 1 else 'two stages'}"] if settings.drop_stages else []
    )
    built += ["one for each view"] if len(settings.views) > 1 else []
    options = {
        _OPTIMIZERS[settings.optimizer]: True,
        f"a peak rate of {_rate(run, settings)} under a warm-up and a cosine": True,
        f"a rate of {settings.classifier_lr or 0:g} for the last layer": settings.classifier_lr,
        f"{settings.first_layer_rate:g} times the peak rate for the first": settings.first_layer_rate < 1,
        "gradual unfreezing": settings.phases,
        f"weight decay of {settings.weight_decay:g}": settings.weight_decay,
        f"label smoothing of {settings.smoothing:g}": settings.smoothing,
        "class weights inverse to frequency": settings.class_weights,
        f"a focal loss with gamma {settings.focal:g}": settings.focal,
        "mixup": settings.mixup,
        "class-balanced sampling": settings.sampling == "balanced",
        f"epochs of {settings.epoch_length:g} times the training images": settings.epoch_length != 1,
        f"early stopping with a patience of {settings.patience}": settings.patience,
        _AUGMENTATIONS[settings.augment]: True,
    }
    return (
        f"The network {name} was {settings.backbone} ({', '.join(built)}) on {_views(settings.views)}. It was trained "
        f"for {epochs} epoch{'s' * (epochs != '1')} in batches of {settings.batch}, with "
        f"{'; '.join(words for words, applies in options.items() if applies)}."
        + (" Its answers were averaged over mirror images." if settings.flips else "")
    )


def _combination(run: Run) -> list[str]:
    recipe, sentences = run.recipe, []
    if recipe.two_stage:
        sentences.append(
            f"A copy of {recipe.two_stage.splitter} routed each cell ({recipe.two_stage.routing} routing) to one of "
            f"{len(categories(recipe.two_stage, run.classes))} categories, where a specialist of each network voted; "
            "second choices broke ties."
        )
    elif recipe.fusion:
        chosen = _listed(sorted({run.choice(split) for split in run.folds}))
        sentences.append(
            "SVMs, forests and attention classifiers were fitted on the networks' joined features. "
            + ("Each fold chose a combination on its tuning images: " if recipe.fusion.deploy == "auto" else "We used ")
            + f"{chosen}."
        )
    elif len(recipe.members) > 1 or recipe.measurements:
        forest = ", and those of a random forest on measurements of the outlined cell," if recipe.measurements else ""
        sentences.append(f"The networks' probabilities{forest} were averaged.")
    if recipe.student:
        shown = "the augmented images that it saw" if recipe.student.distil == "augmented" else "the training images"
        sentences.append(
            f"The student learned {TEACHERS_SHARE:g} of its target from that answer about {shown}, and the rest from "
            "the labels. The scores are the student's."
        )
    if recipe.balance:
        sentences.append(f"Each defect's probability was divided by its frequency to the power {recipe.balance:g}.")
    return [*sentences, "Probabilities were calibrated by temperature scaling."]


def networks_table(run: Run) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            settings.backbone,
            ", ".join(f"{view.kind} {view.size}" for view in settings.views),
            _epochs(run, settings),
            _rate(run, settings),
            settings.augment,
        ]
        for name, settings in _networks(run).items()
    ]
    return Table("Networks", ["Network", "Backbone", "Views, px", "Epochs", "Rate", "Augmentation"], rows)
