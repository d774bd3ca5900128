"""What a recipe may say. docs/recipes.md explains each key."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from spermorph.imaging.views import View

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Side = Annotated[int, Field(ge=16, le=1024)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Kernel = Literal["linear", "poly", "rbf", "sigmoid"]
Routing = Literal["hard", "soft", "unsure"]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Phases(Settings):
    """The two-stage paper's curriculum, in epochs: everything slowly, the classifier alone, then stage after stage."""

    warm_up: int = Field(2, ge=0)
    classifier_only: int = Field(3, ge=0)
    stages: Count = 4
    stage_every: Count = 2

    @property
    def fully_unfrozen(self) -> int:
        """The first epoch, from 0, in which the whole network trains at its full rate."""
        return self.warm_up + self.classifier_only + (self.stages - 1) * self.stage_every


class Network(Settings):
    """One network and how it is trained."""

    backbone: str
    weights: str = "pretrained"
    drop_stages: int = Field(0, ge=0, le=2)
    view: Literal["head", "whole", "level", "both", "auto"] = "auto"
    size: Side = 64
    whole_size: Side | Literal["auto"] = 96
    window: float = Field(2.0, ge=1, le=8)
    flips: bool = False

    epochs: Count = 8
    min_steps: int = Field(0, ge=0)
    epoch_length: float = Field(1.0, gt=0)
    patience: int = Field(0, ge=0)
    phases: Phases | None = None

    batch: int = Field(32, ge=2)
    accumulate: Count = 1
    checkpointing: bool = False
    optimizer: Literal["adamw", "sgd", "rmsprop"] = "adamw"
    lr: float | None = Field(None, gt=0)
    classifier_lr: float | None = Field(None, gt=0)
    first_layer_rate: float = Field(1.0, gt=0, le=1)
    weight_decay: float = Field(0.05, ge=0)
    smoothing: Share = 0.1
    augment: Literal["none", "mild", "stain", "wide", "paper", "auto"] = "mild"

    class_weights: bool = False
    focal: float = Field(0.0, ge=0, le=10)
    sampling: Literal["shuffled", "balanced"] = "shuffled"
    mixup: bool = False
    distil: Literal["plain", "augmented"] = "plain"

    for_grey_heads: "Network | None" = None
    """What takes this network's place on grey crops of heads alone. It is gone once the recipe has met its data."""

    @field_validator("class_weights", mode="before")
    @classmethod
    def _as_scikit_learn_says_it(cls, value: Any) -> Any:
        return True if value == "balanced" else value

    @property
    def is_own(self) -> bool:
        """Whether the backbone is the user's `module:Class`, and not one of timm's."""
        return ":" in self.backbone

    @property
    def views(self) -> tuple[View, ...]:
        """The inputs, each with a backbone of its own. `auto` is settled against the data before this is asked."""
        head = View("head", self.size, self.window)
        if self.view == "both":
            return head, View("whole", int(self.whole_size))
        return {"head": (head,), "whole": (View("whole", self.size),), "level": (View("level", self.size),)}[self.view]


class TwoStage(Settings):
    """A splitter routes each cell to a category, where every member is trained as a specialist and they vote."""

    splitter: Name
    categories: dict[Name, list[str]] = Field(min_length=1)
    routing: Routing = "hard"
    unsure_below: Share = 0.9
    ablation: bool = False


class Fusion(Settings):
    """Feature classifiers on the members' joined features, and soft votes over networks and classifiers."""

    deploy: str = "auto"
    reduced: Count = 128
    kernels: list[Kernel] = ["linear", "poly", "rbf", "sigmoid"]
    trees: Count = 200
    steps: Count = 2000


class Recipe(Settings):
    name: str
    description: str = ""
    protocol: Literal["nested", "paper"] = "nested"
    tune_share: float = Field(0.1, gt=0, le=0.5)
    members: dict[Name, Network] = Field(min_length=1)
    two_stage: TwoStage | None = None
    fusion: Fusion | None = None
    measurements: bool = False
    targets: Literal["soft", "majority"] = "soft"
    student: Network | None = None
    student_per_stain: bool = False
    teacher: str = ""
    balance: Share = 0.0
    review_below: Share = 0.8
    int8: bool = False
    credit: list[str] = []

    @property
    def networks(self) -> list[Network]:
        return [*self.members.values(), *([self.student] if self.student else [])]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.two_stage and self.fusion:
            raise ValueError("a recipe has two_stage or fusion, not both")
        if self.two_stage and self.two_stage.splitter not in self.members:
            raise ValueError(f"the splitter {self.two_stage.splitter!r} is none of the members")
        if self.two_stage and "splitter" in self.two_stage.categories:
            raise ValueError("the category name 'splitter' is reserved")
        if self.fusion and len(self.members) < 2:
            raise ValueError("fusion needs at least two members")
        if self.teacher and not self.student:
            raise ValueError("a teacher needs a [student]; use the recipe best")
        if self.student_per_stain and not self.student:
            raise ValueError("student_per_stain needs a [student]; use the recipe best")
        if self.measurements and (self.two_stage or self.fusion):
            raise ValueError("measurements join a soft vote, and do not go with two_stage or fusion")
        for name in ("student", *(("measurements", "finder") if self.measurements else ())):
            if name in self.members:
                raise ValueError(f"the member name {name!r} is reserved")
        return self
