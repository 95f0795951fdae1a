"""`python -m benchmarks.finetune CORPUS FOLDER`: the scores of a plain PyTorch fine-tune, on a run's rows.

The mean token goes into one linear layer, and the last weights are scored. The preset gives the rows, tasks,
encoder, precision, epochs, batch size, warm-up and the rates of encoder and heads.
"""

import argparse
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

from benchmarks.pytorch.outputs import Logits, probabilities, total_loss
from rct_jax.config import Config, load_config
from rct_jax.data.splits import load_splits
from rct_jax.metrics.scores import score_task
from rct_jax.runtime.precision import announced
from rct_jax.schema import Example, Task, label_slices
from rct_jax.training.dataset import Dataset, Labelled, label_splits


class Plain(nn.Module):
    def __init__(self, config: Config, labels: int, pair: bool) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(config.model.encoder)
        self.encoder = AutoModel.from_pretrained(config.model.encoder)
        self.head = nn.Linear(self.encoder.config.hidden_size, labels)
        self.pair, self.max_length = pair, config.model.max_length * (1 + pair)
        self.bfloat16 = announced(config.runtime).dtype == "bfloat16"

    def forward(self, rows: Sequence[Example]) -> Logits:
        texts = [(row.text, row.knowledge) if self.pair and row.knowledge else row.text for row in rows]
        tokens = self.tokenizer(
            texts, padding=True, truncation=True, max_length=self.max_length, return_tensors="pt"
        )
        with torch.autocast("cpu", enabled=self.training and self.bfloat16):
            states = self.encoder(**tokens).last_hidden_state
        real = tokens["attention_mask"][..., None]
        return self.head((states.float() * real).sum(1) / real.sum(1))


def fine_tune(config: Config, data: Dataset, seed: int, pair: bool) -> Plain:
    torch.manual_seed(seed)
    train, rows = config.train, data.train.rows
    values, known = map(torch.from_numpy, data.train.labels)
    model = Plain(config, values.shape[1], pair).train()
    head = {"params": model.head.parameters(), "lr": train.head_learning_rate or train.learning_rate}
    optimizer = torch.optim.AdamW([{"params": model.encoder.parameters()}, head], train.learning_rate)
    steps = train.epochs * math.ceil(len(rows) / train.batch_size)
    schedule = get_linear_schedule_with_warmup(optimizer, round(train.warmup * steps), steps)
    for _ in range(train.epochs):
        for batch in torch.randperm(len(rows)).split(train.batch_size):
            logits = model([rows[index] for index in batch])
            shares = known[batch] / known[batch].sum(0).clamp(1)
            total_loss(data.tasks, logits, values[batch], shares, summed=True).backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    return model.eval()


@torch.inference_mode()
def f1_by_task(model: Plain, split: Labelled, tasks: tuple[Task, ...]) -> dict[str, float]:
    logits = torch.cat([model(split.rows[start : start + 32]) for start in range(0, len(split.rows), 32)])
    scores, results = probabilities(tasks, logits).numpy(), {}
    for task, part, known in zip(tasks, label_slices(tasks), split.labels.known.T, strict=True):
        results[task.name] = score_task(task, split.labels.values[known, part], scores[known, part])["f1"]
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("folder")
    parser.add_argument("--preset", default="fast", help="a preset or a YAML file")
    parser.add_argument("--seeds", nargs="+", type=int, default=[42, 256, 2023])
    parser.add_argument("--pair", action="store_true", help="read the knowledge as a second sentence")
    args = parser.parse_args()
    config = load_config(args.preset, {"data.name": args.corpus, "data.dir": args.folder})
    data = label_splits(config, load_splits(config.data))
    runs = []
    for seed in args.seeds:
        model = fine_tune(config, data, seed, args.pair)
        runs.append(
            {
                f"{name} {task}": 100 * f1
                for name, split in (("dev", data.dev), ("test", data.test))
                for task, f1 in f1_by_task(model, split, data.tasks).items()
            }
        )
        print(f"seed {seed}: " + ", ".join(f"{name} {f1:.2f}" for name, f1 in runs[-1].items()), flush=True)
    if len(runs) > 1:
        for name in runs[0]:
            f1s = [run[name] for run in runs]
            print(f"{name}: {np.mean(f1s):.1f} ± {np.std(f1s, ddof=1):.1f}")


if __name__ == "__main__":
    main()
