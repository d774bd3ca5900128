"""A job's key holds all that decides its result and nothing else, so equal keys in two runs are the same job."""

from pathlib import Path
from typing import Any

from spermorph.data.folds import Split
from spermorph.files import file_hash, value_hash
from spermorph.recipes.members import Member, members
from spermorph.recipes.schema import Fusion, Network, Recipe, Settings, TwoStage
from spermorph.runs import Design
from spermorph.training.networks import Classifier
from spermorph.training.own_backbone import fingerprint

REVISION = 1
"""Part of every key. Raise it when the same settings would train a different network."""

# Any other setting enters a key only when it is used, so that adding one changes the key of no stored job.
# Therefore these lists never grow, and a later setting's default never changes.
_ALWAYS_IN_KEYS: dict[type[Settings], str] = {
    Network: """backbone weights drop_stages view size whole_size window flips epochs min_steps epoch_length patience
        phases batch accumulate checkpointing optimizer lr classifier_lr first_layer_rate weight_decay smoothing
        augment""",
    TwoStage: "splitter categories routing unsure_below ablation",
    Fusion: "deploy reduced kernels trees steps",
}


def _in_use(settings: Settings) -> dict[str, Any]:
    wanted = {*_ALWAYS_IN_KEYS[type(settings)].split(), *settings.model_dump(exclude_defaults=True)}
    return settings.model_dump(include=wanted)


def job_keys(design: Design) -> dict[str, dict[str, str]]:
    """By split and member. The design's own `jobs` are not looked at."""
    recipe, dataset, seed, training_seed = design.recipe, design.dataset, design.seed, design.training_seed
    content: list[Any] = [design.hashes, [item.label for item in dataset.items]]
    if dataset.scheme.several:
        content.append("several labels")
    if dataset.has_votes and recipe.targets == "soft":
        content.append([sorted(vote.label for vote in item.votes) for item in dataset.items])
    common = [REVISION, value_hash(content), seed, *([training_seed] if training_seed != seed else [])]
    settings = {network: _in_use(network) | _contents(network, design.sources) for network in set(recipe.networks)}
    method = {"two_stage": recipe.two_stage, "fusion": recipe.fusion}
    voting: dict[str, Any] = {name: section and _in_use(section) for name, section in method.items()}
    voting |= {"measurements": True} if recipe.measurements else {}

    def of_split(split: Split) -> dict[str, str]:
        rows, teachers = value_hash([split.train.tolist(), split.tune.tolist()]), dict[str, str]()

        def key(member: Member) -> str:
            taught_by = [teachers, voting] if member.is_student else []
            own_rows = [[item.stain == member.stain for item in dataset.items]] if member.stain else []
            return value_hash([common, rows, settings[member.settings], member.groups, taught_by, *own_rows])

        listed = members(recipe, dataset.classes, dataset.stains)
        teachers |= {member.name: key(member) for member in listed if not member.is_student}
        return teachers | {member.name: key(member) for member in listed if member.is_student}

    return {split.name: of_split(split) for split in design.splits}


def source_hashes(recipe: Recipe) -> dict[str, str]:
    """A file of weights, and a user's class, count by their content and not by their name."""
    found = {}
    for settings in recipe.networks:
        if settings.weights not in ("pretrained", "random"):
            found[settings.weights] = file_hash(Path(settings.weights))
        if settings.is_own and settings.backbone not in found:
            tower = Classifier(settings, 2, load=False).each_tower()[0]
            found[settings.backbone] = fingerprint(tower.backbone, settings.views[0].size)
    return found


def _contents(settings: Network, sources: dict[str, str]) -> dict[str, str]:
    own = {"code": sources[settings.backbone]} if settings.is_own else {}
    return own | {"weights": sources.get(settings.weights, settings.weights)}
