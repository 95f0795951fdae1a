"""The ways to run the PyTorch model.

The padded form works as the authors' code does: rows in file order, everything padded to the longest length
allowed, a loop over the tasks and up to 100 Sinkhorn iterations.

The tuned form batches the tasks and pads each batch only to its own longest row. For prediction it sorts
texts and knowledge by length apart from each other, and skips absent knowledge. On a GPU it never waits for
the device before the end. Both use fused attention and inference mode.
"""

import warnings
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int
from torch.nn.attention import SDPBackend, sdpa_kernel

from rct_jax.benchmark.pytorch.graphs import Graphed
from rct_jax.benchmark.timing import Pass, finish
from rct_jax.config import TrainConfig
from rct_jax.data.tokens import Tally
from rct_jax.nn.batching import Tokenized
from rct_jax.pytorch.model import Model, Padded, Side
from rct_jax.pytorch.modules import Block
from rct_jax.pytorch.outputs import probabilities, total_loss
from rct_jax.rct import RCT
from rct_jax.schema import Example, Labels

Rows = Int[np.ndarray, " n"]

_GRAPHED_MULTIPLE = 16
_ANY_SHAPE = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""Without cuDNN's kernel, which compiles anew for each shape."""


def chunks(rows: Rows, size: int) -> list[Rows]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


class Rival:
    def __init__(self, model: RCT, tuned: bool, device: str = "cpu", dtype: str = "float32") -> None:
        self.tuned, self.device, self.dtype, self.spec = tuned, device, dtype, model.spec
        self.model = Model(model, released=not tuned).to(device)
        if dtype == "int8":
            with warnings.catch_warnings(action="ignore"):  # it is deprecated, and still what users run
                torch.ao.quantization.quantize_dynamic(self.model, {torch.nn.Linear}, inplace=True)
        self.tokenizer = model.tokenizer()
        self._stages: list[Any] = [self.model.read_text, self.model.read_knowledge, self.model.decide]
        self._multiple = 1

    def compile(self) -> None:
        """torch.compile on each layer and attention block, which compiles once for all lengths."""
        torch._dynamo.config.recompile_limit = 64
        for module in self.model.modules():
            if isinstance(module, Block) or type(module).__name__.endswith("Layer"):
                module.forward = torch.compile(module.forward, dynamic=True)

    def use_graphs(self) -> None:
        """For prediction. Lengths are rounded up, so that few graphs serve."""
        self._stages, self._multiple = list(map(Graphed, self._stages)), _GRAPHED_MULTIPLE

    def round_weights(self) -> None:
        """For prediction, in which autocast would round them at each call."""
        for module in self.model.modules():
            if self.dtype == "bfloat16" and isinstance(module, torch.nn.Linear | torch.nn.Conv1d):
                module.to(torch.bfloat16)

    def _precision(self) -> ExitStack:
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = (
            self.dtype == "tensorfloat32"
        )
        stack = ExitStack()
        stack.enter_context(sdpa_kernel(_ANY_SHAPE))
        if self.dtype == "bfloat16":
            cached = torch.is_grad_enabled()  # a CUDA graph must not outlive a cached weight
            stack.enter_context(torch.autocast(self.device, torch.bfloat16, cache_enabled=cached))
        return stack

    def _send(self, array: np.ndarray) -> torch.Tensor:
        """A copy from memory that is not pinned would wait for the GPU."""
        tensor = torch.from_numpy(np.ascontiguousarray(array))
        return (tensor.pin_memory() if self.device == "cuda" else tensor).to(self.device, non_blocking=True)

    def pad(self, table: Tokenized, side: int, rows: Rows) -> Padded:
        """Absent knowledge becomes one token, whose result goes unused."""
        ids, width = (table.texts, table.knowledge)[side], self.spec.geometry.longest
        lengths = np.array([max(len(ids[row]), 1) for row in rows])
        if self.tuned:
            width = min(width, -(-lengths.max() // self._multiple) * self._multiple)

        def filled(column: Sequence[np.ndarray], kind: type) -> torch.Tensor:
            array: np.ndarray = np.zeros((len(rows), width, *column[0].shape[1:]), kind)
            for place, row in enumerate(rows):
                array[place, : len(column[row])] = column[row]
            return self._send(array)

        return Padded(
            filled(ids, np.int64),
            self._send(lengths),
            filled(table.segments, np.int64) if table.segments else None,
            filled(table.marks, np.float32) if table.marks else None,
        )

    def forward(self, table: Tokenized, rows: Rows, alone: bool = False) -> tuple[torch.Tensor, ...]:
        """The logits, which rows have knowledge, and if asked for those of knowledge and text alone."""
        read_text, read_knowledge, decide = self._stages
        has = np.array([len(table.knowledge[row]) > 0 for row in rows])
        wanted, use = self.spec.geometry.sides == 2 and (has.any() or not self.tuned), self._send(has)
        with self._precision():
            query, text = read_text(self.pad(table, 0, rows))
            knowledge = read_knowledge(self.pad(table, 1, rows), query) if wanted else None
            sides = [decide(query, side, None, None) for side in (knowledge, text) if alone and wanted]
            return decide(query, text, knowledge, use), use, *sides

    def scores(self, examples: Sequence[Example], batch_size: int) -> Float[np.ndarray, "rows labels"]:
        return finish(self.start(examples, batch_size))

    @torch.inference_mode()
    def start(self, examples: Sequence[Example], batch_size: int) -> Pass:
        read = self.tokenizer.windows(examples, self.spec.knowledge, Tally())
        logits = yield from self.logits(read.table, batch_size)
        return read.scores(probabilities(self.spec.tasks, logits).cpu().numpy(), self.spec.tasks)

    def logits(self, table: Tokenized, batch_size: int) -> Generator[float, None, torch.Tensor]:
        if self.model.training:
            self.model.eval()
        count, done, parts = len(table.texts), 0, []
        if not count:  # the model can read none of the texts
            return torch.zeros(0, sum(len(task.labels) for task in self.spec.tasks))
        if self.tuned and self.spec.config.has_tree and count > 1:
            return (yield from self._sides_apart(table, batch_size))
        order = np.lexsort(table.lengths.T) if self.tuned else np.arange(count)
        for rows in chunks(order, batch_size):
            parts.append(self.forward(table, rows)[0])
            yield (done := done + len(rows)) / count
        return torch.cat(parts)[self._send(np.argsort(order))]

    def _sides_apart(self, table: Tokenized, batch_size: int) -> Generator[float, None, torch.Tensor]:
        spec, lengths, count, done = self.spec, table.lengths, len(table.texts), 0
        read_text, read_knowledge, decide = self._stages
        queries = torch.empty(count, len(spec.tasks), spec.width, device=self.device)
        features = queries.new_zeros(2, count, len(spec.tasks), spec.levels, spec.width)
        real = (torch.arange(spec.levels, device=self.device) == 0).repeat(2, count, 1)
        for side in (0, 1):
            order = np.argsort(lengths[:, side])
            for rows in chunks(order[lengths[order, side] > 0], batch_size):
                padded, places = self.pad(table, side, rows), self._send(rows)
                with self._precision():
                    if side:
                        result = read_knowledge(padded, queries[places])
                    else:
                        query, result = read_text(padded)
                        queries[places] = query.float()
                levels = result.real.shape[1]
                features[side, places, :, :levels], real[side, places, :levels] = result
                yield (done := done + lengths[rows, side].sum()) / lengths.sum()
        use, logits = self._send(lengths[:, 1] > 0), []
        for part in (slice(start, start + batch_size) for start in range(0, count, batch_size)):
            text, knowledge = (Side(features[side, part], real[side, part]) for side in (0, 1))
            with self._precision():
                logits.append(decide(queries[part], text, knowledge if spec.knowledge else None, use[part]))
        return torch.cat(logits)

    def loss(
        self, table: Tokenized, labels: Labels, rows: Rows, train: TrainConfig, batch: Rows | None = None
    ) -> torch.Tensor:
        """The share of these rows in the loss of their `batch`, which by default they are the whole of."""
        values, total, summed = self._send(labels.values[rows]), 0, train.multi_label_loss == "sum"
        both = labels.known & (table.lengths[:, 1:] > 0)
        terms = (labels.known, 1), (both, train.knowledge_weight), (both, train.text_weight)
        whole, _, *sides = self.forward(table, rows, alone=True)
        for logits, (known, weight) in zip((whole, *sides), terms, strict=False):
            if weight:
                shares = known[rows] / np.maximum(known[rows if batch is None else batch].sum(0), 1)
                total += weight * total_loss(
                    self.model.spec.tasks, logits, values, self._send(shares.astype(np.float32)), summed
                )
        return total
