"""Every setting, with its default and meaning.

The defaults are the paper's sizes under a recipe that learns. A new setting may need a line in `migrate`.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PrivateAttr,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from rct_jax.config.knowledge import KnowledgeConfig
from rct_jax.config.section import Role, Section
from rct_jax.config.variants import BUILT_IN_VARIANTS, REGISTERED_VARIANTS, Variant

Rate = Annotated[float, Field(ge=0, lt=1)]
Weight = Annotated[float, Field(gt=0, le=1e6)]
Float32 = Annotated[float, Field(ge=-1e38, le=1e38)]
Criterion = Literal["auto", "average_precision", "f1", "macro_f1", "auroc", "loss"]

Names = Annotated[tuple[str, ...], Field(min_length=1)]
_TABLE = ("columns", "header", "labels", "cutoffs", "encoding", "sheet", "partial_labels")
LAYOUT = (*_TABLE, "split_column")
"""The `data` settings that say how a file is read."""
SHIPPED = "shipped"
"""The value of `data.knowledge` that stands for the analyses which come with the package."""
DataPath = Annotated[str | None, Role.PATH, Role.INCIDENTAL, Role.PER_WORKER]


def _layers(least: int, *shares: str) -> WrapValidator:
    """Return a validator for a number of layers: a whole number from `least` up, a named share or null."""

    def check(value: object, validate: ValidatorFunctionWrapHandler) -> object:
        with suppress(ValidationError):
            if (layers := validate(value)) in (None, *shares) or layers >= least:
                return layers
        raise ValueError(f"must be a whole number of at least {least}, {', '.join(shares)} or null")

    return WrapValidator(check)


class TaskConfig(Section):
    """A task of the user's own, or changes to one of the four built in."""

    name: str
    """The task's name, and the column that holds its labels."""
    labels: tuple[str, ...] | None = None
    """The allowed labels. By default those built in, or else those found in the training data."""
    multi_label: bool | None = None
    """Whether a row may have several labels."""
    question: str | None = None
    """What the task asks of a text."""
    definition: str | None = None
    """What its labels mean."""
    unscored: tuple[str, ...] | None = None
    """Labels to leave out of the averaged scores."""


class DataConfig(Section):
    name: str | None = None
    """A known corpus, such as toxicn, hatexplain or toxigen; or tfds:NAME."""
    dir: DataPath = None
    """The folder that holds the corpus's files. Without it, a corpus is downloaded."""
    train: DataPath = None
    """A file of training rows, in place of a known corpus."""
    dev: DataPath = None
    """A file of dev rows, on which the best checkpoint is chosen. By default they are split off train."""
    test: DataPath = None
    """A file of rows to score after training."""
    knowledge: Annotated[DataPath, Role.AT_USE] = None
    """Analyses to join to the rows that have none: a file, or shipped for ToxiGen, HateXplain and ToxiCN."""
    dev_fraction: float = Field(default=0.1, gt=0, lt=1)
    """The share of training rows that is split off where there is no dev file."""
    seed: int = Field(default=0, ge=0)
    """The seed of the dev split. It is separate from train.seed, so that all seeds share their dev rows."""
    stratify: Annotated[bool, Role.HIDDEN] = True
    """Give the dev rows their share of each rare class, and each fold its share of every class."""
    folds: Annotated[int | None, Role.HIDDEN] = Field(default=None, ge=2)
    """Cut the training rows into so many folds, one of which is the dev split. `sweep --folds` sets it."""
    fold: Annotated[int, Role.HIDDEN] = Field(default=1, ge=1)
    """Which one, counted from 1."""
    language: Literal["en", "zh"] | None = None
    """The language of the tasks' built-in questions: en or zh. By default the corpus's, or else English."""
    columns: Annotated[dict[str, str | Names], Role.INCIDENTAL, Role.AT_USE] = Field(default_factory=dict)
    """Which of a file's columns to read, such as {text: comment, toxic: rude}. A list of 0/1 columns is read
    as one multi-label task."""
    header: Annotated[Names | None, Role.INCIDENTAL, Role.AT_USE] = None
    """The columns of a file that has no header, such as [text, toxic]."""
    labels: Annotated[dict[str, dict[str, str | None]], Role.INCIDENTAL, Role.AT_USE] = Field(
        default_factory=dict
    )
    """What a file's labels mean, such as {toxic: {OFF: toxic, NOT: non_toxic}}. null means unlabelled."""
    cutoffs: Annotated[dict[str, float], Role.INCIDENTAL, Role.AT_USE] = Field(default_factory=dict)
    """For a column of scores, the value from which a row has the label, such as {toxic: 0.5}."""
    encoding: Annotated[str | None, Role.INCIDENTAL, Role.AT_USE] = None
    """The files' encoding, where it is neither UTF-8 nor UTF-16."""
    sheet: Annotated[str | None, Role.INCIDENTAL, Role.AT_USE] = None
    """The one sheet of a workbook to read, by name or number. By default all that have the header."""
    split_column: Annotated[str | None, Role.INCIDENTAL, Role.AT_USE] = "split"
    """The column that says whether a row is for train, dev or test, where a file has it. null ignores it."""
    partial_labels: Annotated[bool | Literal["if_yes"], Role.INCIDENTAL, Role.AT_USE] = True
    """Where some of a task's 0/1 columns are empty, label the row by the others. With false the row is
    unlabelled. With if_yes it is labelled only if one of the others is 1."""
    _remembered: frozenset[str] = PrivateAttr(frozenset())
    """The names in `columns` whose mapping is a run's and not the user's, so that a file may lack it."""
    _remapped: frozenset[str] = PrivateAttr(frozenset())
    """The tasks whose `labels` or `cutoffs` are the user's, and hold wherever their column is found."""

    @field_validator("labels", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        """Return the maps of labels with their numbers and booleans, which Python callers give, as text."""

        def text(item: object) -> object:
            return str(item) if isinstance(item, int | float) else item

        if not (isinstance(value, dict) and all(isinstance(label_map, dict) for label_map in value.values())):
            raise ValueError(
                "must map each task to its values, such as {toxic: {OFF: toxic, NOT: non_toxic}}"
            )
        return {
            task: {text(spelling): text(label) for spelling, label in label_map.items()}
            for task, label_map in value.items()
        }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name in ("id", "text", "knowledge"):
            if not isinstance(self.columns.get(name, ""), str):
                raise ValueError(f"columns: {name} takes one column. Only a task can have several")
        if self.fold > (self.folds or 1):
            raise ValueError(f"fold is {self.fold}, so folds must be at least that")
        return self

    @property
    def layout(self) -> dict[str, Any]:
        """The arguments of `read_examples` that say how a table is read."""
        return {name: getattr(self, name) for name in _TABLE} | {
            "remembered": self._remembered,
            "remapped": self._remapped,
        }

    def remembering(self, names: Iterable[str], remapped: Iterable[str] = ()) -> "DataConfig":
        """Return a copy for files that may lack the columns which are mapped to these names."""
        copy = self.model_copy()
        copy._remembered = frozenset(names)
        copy._remapped = frozenset(remapped)
        return copy


class ModelConfig(Section):
    encoder: str = "google-bert/bert-base-uncased"
    """A checkpoint of a supported family, such as BERT: a folder, or a Hugging Face NAME[@REVISION]."""
    variant: str = "rct"
    """The architecture: rct, its ablations no_knowledge, no_transport and no_tree, the baselines prompt, cls,
    tke and pair, or a variant of your own."""
    switches: Variant | None = None
    """The parts of a variant that is not built in, such as {query: task_tokens}."""
    lexicon: Annotated[str | None, Role.PATH, Role.INCIDENTAL] = None
    """For the variant tke: a JSON file of word lists by category, or a folder with a file for each."""
    encoder_layers: int | None = Field(default=None, ge=1)
    """Keep only this many of the encoder's lowest layers. By default all."""
    knowledge_layers: Annotated[
        int | Literal["half", "two_thirds"] | None, _layers(1, "two_thirds", "half")
    ] = None
    """How many of the lowest layers knowledge goes through: a number, half or two_thirds. By default all."""
    adapter_rank: Annotated[int | None, Role.NUMERIC] = Field(default=None, ge=1)
    """Train low-rank adapters (LoRA) of this rank, and leave the encoder's own weights alone."""
    ignore_weights: tuple[str, ...] = ()
    """Ignore the checkpoint's weights whose names have these prefixes, such as [adapter]."""
    lowercase: bool | None = None
    """Lower-case all input. By default only if the vocabulary has no Latin capitals."""
    emoji: Annotated[Literal["unknown", "names"], Role.HIDDEN] = "names"
    """An emoji that the vocabulary lacks is read by its name, or as an unknown token."""
    max_length: int = Field(default=160, ge=8)
    """The most tokens in a window of a text or of its knowledge, special and task tokens included."""
    template: str = "{text}"
    """A template that each text is put into, with {text} in its place."""
    width: int | None = Field(default=None, ge=2)
    """The hidden size of the trees. By default the encoder's; any other size adds a projection."""
    heads: int = Field(default=8, ge=1)
    """Attention heads in the trees."""
    blocks: int = Field(default=2, ge=1)
    """Attention blocks in each of the upward and downward passes."""
    share_tree: bool = False
    """Use the same tree weights for the text and for the knowledge."""
    conv_init: Annotated[Literal["small", "he"], Role.NUMERIC, Role.HIDDEN] = "he"
    """How the trees' convolutions start. Under he, every level starts at about the scale of the leaves."""
    level_pooling: Literal["sum", "mean"] = "mean"
    """How the gated nodes of a tree's level are pooled: sum, as in the paper, or mean."""
    readout: Literal["levels", "mean"] = "levels"
    """levels applies the heads to each level of the tree. mean averages the levels first, as the authors'
    code does, and then needs no transport solver."""
    head_width: int = Field(default=256, ge=1)
    """The hidden width of each task's head."""
    encoder_dropout: Annotated[Rate | None, Role.NUMERIC] = None
    """Dropout in the encoder. By default the checkpoint's own."""
    tree_dropout: Annotated[Rate, Role.NUMERIC] = 0.3
    """Dropout in the trees' attention blocks."""
    conv_dropout: Annotated[Rate, Role.NUMERIC] = 0.5
    """Dropout between the trees' two convolutions."""
    head_dropout: Annotated[Rate, Role.NUMERIC] = 0.5
    """Dropout before the heads."""
    alpha: Annotated[float, Role.NUMERIC] = Field(default=1.0, gt=0)
    """The starting weight of the knowledge, where the text has the weight 1. Each task learns its own."""
    epsilon: Annotated[float, Role.NUMERIC] = Field(default=0.01, gt=0)
    """The starting entropic regularisation of the transport. Each task learns its own."""
    epsilon_floor: float = Field(default=0.005, gt=0)
    """The least that epsilon can become."""
    sinkhorn_iterations: int = Field(default=100, ge=10, multiple_of=10)
    """Sinkhorn iterations. Raise them if the logged marginal error is large."""

    @model_validator(mode="before")
    @classmethod
    def _with_registered_switches(cls, values: object) -> object:
        if isinstance(values, dict) and values.get("switches") is None:
            return values | {"switches": REGISTERED_VARIANTS.get(str(values.get("variant")))}
        return values

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.switches is None and self.variant not in BUILT_IN_VARIANTS:
            names = ", ".join(BUILT_IN_VARIANTS | REGISTERED_VARIANTS)
            raise ValueError(f"variant must be one of {names}, not {self.variant!r:.200}")
        if self.switches is not None and self.variant in BUILT_IN_VARIANTS:
            raise ValueError(f"switches need a variant with a name of its own, as {self.variant} is built in")
        if self.epsilon <= self.epsilon_floor:
            raise ValueError("epsilon must be above epsilon_floor")
        if self.template.count("{text}") != 1:
            raise ValueError("template must hold {text} exactly once")
        return self

    def structure(self) -> "ModelConfig":
        """Return a copy with the defaults in place of the settings that do not shape the network."""
        fields = type(self).model_fields.items()
        return self.model_copy(
            update={name: field.default for name, field in fields if Role.NUMERIC in field.metadata}
        )

    @property
    def architecture(self) -> Variant:
        """The switches of the variant, whether it is built in or not."""
        return self.switches or BUILT_IN_VARIANTS[self.variant]

    @property
    def reads_knowledge(self) -> bool:
        return self.architecture.knowledge != "none"

    @property
    def reads_pairs(self) -> bool:
        """Whether a text and its knowledge are encoded as one sequence."""
        return self.architecture.knowledge == "pair"

    @property
    def has_transport(self) -> bool:
        return self.architecture.knowledge == "transport"

    @property
    def has_task_tokens(self) -> bool:
        return self.architecture.query in ("learned", "task_tokens")

    @property
    def has_queries(self) -> bool:
        return self.architecture.query == "learned"

    @property
    def has_tree(self) -> bool:
        return self.architecture.features == "tree"

    @property
    def reads_each_level(self) -> bool:
        """Whether the heads are applied to each level of the tree, and not to the levels' mean."""
        return self.readout == "levels" and self.has_tree and self.architecture.knowledge != "mean"


class TrainConfig(Section):
    epochs: int = Field(default=40, ge=1)
    """Passes over the training rows."""
    max_steps: int | None = Field(default=None, ge=1)
    """Stop after this many optimiser steps, if the epochs have not ended first."""
    batch_size: Annotated[int, Role.FIXED] = Field(default=32, ge=1)
    """Rows in an optimiser step, over all devices."""
    micro_batches: Annotated[int, Role.INCIDENTAL] = Field(default=1, ge=1)
    """Accumulate each batch's gradients over this many parts, to save memory."""
    optimizer: Annotated[str, Role.FIXED] = "adamw"
    """The name of an optimiser in optax or optax.contrib, such as adamw, lion, muon or adafactor."""
    learning_rate: float = Field(default=1e-5, gt=0)
    """The peak learning rate of the encoder."""
    head_learning_rate: float | None = Field(default=5e-3, gt=0)
    """The peak learning rate of the heads. With null it is the encoder's."""
    tree_learning_rate: float = Field(default=5e-5, gt=0)
    """The peak learning rate of the task queries, the trees and the transport."""
    warmup: float = Field(default=0.1, ge=0, le=1)
    """The share of steps over which the learning rates rise from zero."""
    schedule: Literal["linear", "cosine", "constant"] = "linear"
    """How the learning rates fall after the warm-up: linear, cosine or constant."""
    weight_decay: float = Field(default=0.01, ge=0)
    """The weight decay. Biases, norms, queries, alpha and epsilon do not decay."""
    clip_norm: float = Field(default=1.0, gt=0)
    """The largest global gradient norm."""
    init_from: Annotated[str | None, Role.PATH, Role.FIXED] = None
    """A run, an export or builtin to start from. Its encoder is used, and all other weights that fit."""
    replay: Annotated[Literal["auto", "english", "multilingual"] | None, Role.FIXED] = "auto"
    """When the built-in detector is trained further, also train on shipped texts with its own scores as
    targets, so that it does not forget. null turns this off."""
    frozen_layers: Annotated[int | Literal["half"] | None, _layers(0, "half"), Role.FIXED] = None
    """Freeze the embeddings and this many lower layers, or half of them; 0 freezes the embeddings alone."""
    feature_cache: Annotated[str | None, Role.PATH, Role.INCIDENTAL, Role.PER_WORKER, Role.NOT_INHERITED] = (
        None
    )
    """A folder in which the frozen layers' output is kept for later runs. By default it lasts for one run."""
    long_texts: Annotated[Literal["windows", "cut"], Role.FIXED] = "windows"
    """windows trains on all of a long text and its knowledge. cut keeps the first model.max_length tokens."""
    multi_label_loss: Annotated[Literal["mean", "sum"], Role.HIDDEN] = "sum"
    """How a multi-label task's loss is taken over its labels. Under mean, rare labels are slow to learn."""
    prior_bias: Annotated[bool, Role.FIXED, Role.HIDDEN] = True
    """Start the heads' biases at the labels' frequencies, and not at zero."""
    class_weights: Literal["balanced"] | dict[str, dict[str, Weight]] | None = None
    """Weights in the loss: balanced, or by task and label, such as {toxic: {toxic: 3}}."""
    rare_class_probe: Annotated[bool, Role.FIXED] = True
    """If one of two classes is rare, also learn the scores of a linear model on the pretrained encoder."""
    focal_gamma: float = Field(default=0.0, ge=0, le=100)
    """The exponent of the focal loss, which gives hard rows more weight. With 0 it is cross-entropy."""
    loss_args: dict[str, Float32] = Field(default_factory=dict)
    """Numbers that a loss of your own gets as targets.args. A sweep varies one as train.loss_args.NAME."""
    debias: bool = False
    """Give more weight to harmless texts that name a group, for fewer false alarms on them."""
    text_weight: float = Field(default=1.0, ge=0)
    """The weight of an auxiliary loss on the text alone, in rows that have knowledge."""
    knowledge_weight: float = Field(default=1.0, ge=0)
    """The weight of an auxiliary loss on the knowledge alone."""
    hide_knowledge: float = Field(default=0.1, ge=0, le=1)
    """The probability that training hides a row's knowledge, so that the model learns to do without it."""
    balance_knowledge: Annotated[bool, Role.FIXED] = True
    """If one class lacks knowledge more often, hide as much in the others, so that missing knowledge does not
    give the label away."""
    patience: int | None = Field(default=5, ge=1)
    """Stop after this many dev scores without a new best; null never stops early."""
    select_on: Annotated[Literal["dev", "test"], Role.FIXED] = "dev"
    """The split that chooses the checkpoint. The paper chose on test, which flatters the test scores."""
    select_by: Annotated[Criterion, Role.FIXED] = "auto"
    """The score that ranks checkpoints and trials: auto, f1, macro_f1, average_precision, auroc or loss."""
    fit_thresholds: bool = True
    """Fit each rare label's threshold on the dev rows, since at 0.5 it may never be predicted."""
    evaluate_every: int | None = Field(default=None, ge=1)
    """The steps between scores of the dev split. By default it is scored after each epoch."""
    checkpoint_every: Annotated[int | None, Role.INCIDENTAL] = Field(default=None, ge=1)
    """The steps between further checkpoints. A run always saves one when it scores the dev split."""
    log_every: Annotated[int, Role.INCIDENTAL] = Field(default=10, ge=1)
    """Steps between lines of metrics.jsonl."""
    seed: Annotated[int, Role.FIXED, Role.INCIDENTAL] = Field(default=42, ge=0, lt=2**32)
    """The seed of the new weights, the row order and dropout."""

    @field_validator("class_weights", mode="wrap")
    @classmethod
    def _one_message(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(
                "must be balanced, or weights from above 0 to a million, such as {toxic: {toxic: 3}}"
            ) from None


class DistillConfig(Section):
    teacher: Annotated[str | None, Role.PATH, Role.INCIDENTAL] = None
    """A run or a Hugging Face classifier whose scores are trained on. `rct-jax distill` sets it."""
    offensive_labels: Annotated[str | None, Role.FIXED] = None
    """The teacher's labels that count as toxic. The student then learns only the task toxic."""
    teacher_weight: Annotated[float, Role.FIXED] = Field(default=0.5, ge=0, le=1)
    """The weight of the teacher's scores in a labelled row's target. The label has the rest."""
    unlabelled: Annotated[str | None, Role.PATH, Role.INCIDENTAL] = None
    """A file of further texts for the teacher to score. Their labels, if any, are not read."""
    inherit_weights: Annotated[bool, Role.FIXED] = True
    """Start from the teacher's weights, if the student names the same encoder."""


class RuntimeConfig(Section):
    """How the model is computed. None of this changes the weights that a run holds."""

    dtype: Annotated[
        Literal["auto", "float32", "tensorfloat32", "bfloat16", "int8"], Role.AT_USE, Role.NOT_INHERITED
    ] = "float32"
    """The precision of matmuls: float32, tensorfloat32, bfloat16, or int8 to predict. auto is the fastest."""
    attention: Annotated[
        Literal["auto", "plain", "fused", "cudnn"], Role.AT_USE, Role.NOT_INHERITED, Role.INCIDENTAL
    ] = "auto"
    """The attention kernel: plain, fused or cudnn. auto takes cudnn where it can run, and else plain."""
    remat: Annotated[bool, Role.INCIDENTAL] = False
    """Recompute each layer in the backward pass, to save memory."""
    shard_optimizer: Annotated[bool, Role.INCIDENTAL] = False
    """Give each device a slice of the optimiser's state in place of a copy, to save memory."""
    trackers: Annotated[
        tuple[Literal["tensorboard", "wandb"], ...], Role.INCIDENTAL, Role.PER_WORKER, Role.NOT_INHERITED
    ] = ()
    """Where else to send the metrics, such as [tensorboard, wandb]."""


class Config(Section):
    data: DataConfig = DataConfig()
    tasks: tuple[TaskConfig, ...] | None = None
    """The tasks. By default the built-in ones whose columns the training data has."""
    model: Annotated[ModelConfig, Role.FIXED] = ModelConfig()
    train: TrainConfig = TrainConfig()
    distill: DistillConfig = DistillConfig()
    runtime: RuntimeConfig = RuntimeConfig()
    knowledge: Annotated[KnowledgeConfig, Role.AT_USE, Role.INCIDENTAL] = KnowledgeConfig()

    @property
    def task_names(self) -> tuple[str, ...] | None:
        return None if self.tasks is None else tuple(task.name for task in self.tasks)

    @property
    def has_features(self) -> bool:
        """Whether some layers' output never changes. tke learns below the frozen layers."""
        return self.train.frozen_layers is not None and not self.model.architecture.lexicon

    @model_validator(mode="before")
    @classmethod
    def _names_as_tasks(cls, values: object) -> object:
        if isinstance(values, dict) and isinstance(values.get("tasks"), list | tuple):
            tasks = [{"name": task} if isinstance(task, str) else task for task in values["tasks"]]
            return {**values, "tasks": tasks}
        return values
