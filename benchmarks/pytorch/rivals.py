"""Two ways to run the PyTorch model.

`padded` works as the authors' code does: rows in file order, everything padded to the longest length
allowed, a loop over the tasks and up to 100 Sinkhorn iterations.

`tuned` batches the tasks and pads each batch only to its own longest row. For prediction it sorts texts and
knowledge by length apart from each other, and skips absent knowledge. For training it groups rows by length
and uses the fused AdamW. Both use fused attention and inference mode.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int

from benchmarks.pytorch.model import Model, Padded, Side
from benchmarks.pytorch.modules import Block
from rct_jax.config import TrainConfig
from rct_jax.data.tokens import Ids, Tally, Tokenized
from rct_jax.models.bundle import Bundle
from rct_jax.schema import Example, Labels

Rows = Int[np.ndarray, " n"]


def _chunks(rows: Rows, size: int) -> list[Rows]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


class Rival:
    def __init__(self, bundle: Bundle, tuned: bool, device: str = "cpu", dtype: str = "float32") -> None:
        self.tuned, self.device, self.spec = tuned, device, bundle.spec
        self.model = Model(bundle, released=not tuned).to(device)
        torch.backends.cudnn.allow_tf32 = False  # float32 is true float32 on both sides
        self.tokenizer = bundle.tokenizer()
        self._autocast = lambda: torch.autocast(device, torch.bfloat16, enabled=dtype == "bfloat16")
        self._eager: dict[torch.nn.Module, Any] = {}

    def use_compiled(self, compiled: bool) -> None:
        """torch.compile on each layer and attention block, which compiles once for all lengths."""
        torch._dynamo.config.recompile_limit = 64
        blocks = [module for module in self.model.modules() if isinstance(module, Block)]
        for module in [*self.model.encoder.encoder.layer, *blocks]:
            eager = self._eager.setdefault(module, module.forward)
            module.forward = torch.compile(eager, dynamic=True) if compiled else eager

    def trainer(self, table: Tokenized, labels: Labels, train: TrainConfig) -> "Trainer":
        return Trainer(self, table, labels, train)

    def pad(self, column: Sequence[Ids], rows: Rows) -> Padded:
        """Absent knowledge becomes one token, whose result goes unused."""
        lengths = [max(len(column[row]), 1) for row in rows]
        ids = np.zeros((len(rows), max(lengths) if self.tuned else self.spec.config.max_length), np.int64)
        for place, row in enumerate(rows):
            ids[place, : len(column[row])] = column[row]
        return Padded(torch.from_numpy(ids).to(self.device), torch.tensor(lengths, device=self.device))

    def forward(self, table: Tokenized, rows: Rows, alone: bool = False) -> tuple[torch.Tensor, ...]:
        """The logits, those of the knowledge alone, and which rows have knowledge."""
        has = torch.tensor([len(table.knowledge[row]) > 0 for row in rows], device=self.device)
        wanted = self.spec.knowledge and (has.any() or not self.tuned)
        knowledge = self.pad(table.knowledge, rows) if wanted else None
        with self._autocast():
            return (*self.model(self.pad(table.texts, rows), knowledge, has, alone), has)

    @torch.inference_mode()
    def scores(self, examples: Sequence[Example], batch_size: int) -> Float[np.ndarray, "rows labels"]:
        self.model.eval()
        table = self.tokenizer(examples, self.spec.knowledge, Tally())
        if self.tuned and self.spec.config.has_tree and len(examples) > 1:
            with self._autocast():
                logits = self._sorted_logits(table, batch_size)
        else:
            logits = torch.cat(
                [self.forward(table, r)[0] for r in _chunks(np.arange(len(examples)), batch_size)]
            )
        return self.model.probabilities(logits).cpu().numpy()

    def _sorted_logits(self, table: Tokenized, batch_size: int) -> torch.Tensor:
        spec, lengths, count = self.spec, table.lengths, len(table.texts)
        queries = torch.empty(count, len(spec.tasks), spec.width, device=self.device)
        features = queries.new_zeros(2, count, len(spec.tasks), spec.levels, spec.width)
        real = (torch.arange(spec.levels, device=self.device) == 0).repeat(2, count, 1)

        def keep(side: int, rows: Rows, result: Side) -> None:
            levels = result.real.shape[1]
            features[side, rows, :, :levels], real[side, rows, :levels] = result

        for rows in _chunks(np.argsort(lengths[:, 0]), batch_size):
            query, side = self.model.read_text(self.pad(table.texts, rows))
            queries[rows] = query.float()
            keep(0, rows, side)
        order = np.argsort(lengths[:, 1])
        for rows in _chunks(order[lengths[order, 1] > 0], batch_size):
            keep(1, rows, self.model.read_knowledge(self.pad(table.knowledge, rows), queries[rows]))
        use, logits = torch.from_numpy(lengths[:, 1] > 0).to(self.device), []
        for rows in _chunks(np.arange(count), batch_size):
            text, knowledge = (Side(features[side, rows], real[side, rows]) for side in (0, 1))
            logits.append(
                self.model.decide(queries[rows], text, knowledge if spec.knowledge else None, use[rows])
            )
        return torch.cat(logits)

    def loss(self, table: Tokenized, labels: Labels, rows: Rows, knowledge_weight: float) -> torch.Tensor:
        values, known = (torch.from_numpy(array[rows]).to(self.device) for array in labels)
        logits, alone, has = self.forward(table, rows, alone=True)
        loss = self.model.loss(logits, values, known)
        if alone is not None:
            loss = loss + knowledge_weight * self.model.loss(alone, values, known & has[:, None])
        return loss


class Trainer:
    def __init__(self, rival: Rival, table: Tokenized, labels: Labels, train: TrainConfig) -> None:
        self.rival, self.table, self.labels, self.train = rival, table, labels, train
        order = np.lexsort(table.lengths.T)
        self.batches = _chunks(order if rival.tuned else np.arange(len(order)), train.batch_size)
        self.optimizer = torch.optim.AdamW(
            rival.model.parameters(),
            train.learning_rate,
            weight_decay=train.weight_decay,
            fused=rival.tuned or None,
        )

    def step(self, index: int) -> tuple[float, float]:
        return self.step_on(self.batches[index])

    def step_on(self, rows: Rows, dropout: bool = True) -> tuple[float, float]:
        """The loss and the gradients' norm."""
        model = self.rival.model.train(dropout)
        loss = self.rival.loss(self.table, self.labels, rows, self.train.knowledge_weight)
        loss.backward()
        # The norm that clipping takes in float32 is too rough for the parity check.
        exact = None if dropout else torch.stack([p.grad.double().norm() for p in model.parameters()]).norm()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), self.train.clip_norm)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.item(), (norm if exact is None else exact).item()
