"""A training step of the PyTorch model. The tuned form groups rows by length and uses the fused AdamW."""

import numpy as np
import torch

from rct_jax.benchmark.pytorch.rivals import Rival, Rows, chunks
from rct_jax.config import TrainConfig
from rct_jax.nn.batching import Tokenized
from rct_jax.schema import Labels


class Trainer:
    def __init__(self, rival: Rival, table: Tokenized, labels: Labels, train: TrainConfig) -> None:
        self.rival, self.table, self.labels, self.train = rival, table, labels, train
        order = np.lexsort(table.lengths.T)
        self.batches = chunks(order if rival.tuned else np.arange(len(order)), train.batch_size)
        self.optimizer = torch.optim.AdamW(
            rival.model.parameters(),
            train.learning_rate,
            weight_decay=train.weight_decay,
            fused=rival.tuned or None,
        )

    def step(self, index: int) -> tuple[float, float]:
        """The loss and the gradients' norm."""
        loss, parameters = self._backward(self.batches[index], dropout=True), self.rival.model.parameters()
        norm = torch.nn.utils.clip_grad_norm_(parameters, self.train.clip_norm)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.item(), norm.item()

    def measure(self, rows: Rows) -> tuple[float, float]:
        """The same without dropout or a change to the weights. The norm is in float64, to check parity."""
        loss = self._backward(rows, dropout=False)
        gradients = (weight.grad for weight in self.rival.model.parameters())
        norm = torch.stack([own.double().norm() for own in gradients if own is not None]).norm()
        self.optimizer.zero_grad()
        return loss.item(), norm.item()

    def _backward(self, rows: Rows, dropout: bool) -> torch.Tensor:
        self.rival.model.train(dropout)
        losses = []
        for part in chunks(rows, -(-self.train.batch_size // self.train.micro_batches)):
            loss = self.rival.loss(self.table, self.labels, part, self.train, rows)
            loss.backward()
            losses.append(loss.detach())
        return torch.stack(losses).sum()
