"""An entailment model, ready to score chains."""

import logging
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, pairwise
from typing import Any

from rct_jax.chains.chain import Chain, ChainScore, Entailment, Offence
from rct_jax.chains.labels import EntailmentLabels, Labels, entailment_labels
from rct_jax.chains.offence import OffenceDetector, load_detector
from rct_jax.chains.reading import given_chains
from rct_jax.config import Config, apply_overrides
from rct_jax.encoders.classifier import read_spec
from rct_jax.errors import UserError
from rct_jax.inference.classifier import Classifier
from rct_jax.io.cells import listing
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.precision import announced
from rct_jax.runtime.process import prepare

log = logging.getLogger(__name__)

Pair = tuple[str, str]
Name = str | os.PathLike[str]


class ChainScorer:
    """An entailment model that scores reasoning chains. Use `ChainScorer.load(name).score(chains)`."""

    def __init__(
        self,
        classifier: Classifier,
        labels: EntailmentLabels,
        detectors: Mapping[str, OffenceDetector] | None = None,
    ) -> None:
        self.classifier, self.labels, self.detectors = classifier, labels, dict(detectors or {})

    @classmethod
    def load(
        cls,
        model: Name,
        *,
        labels: Labels | None = None,
        detectors: Name | Sequence[Name] | Mapping[Any, str | Sequence[str] | None] = (),
        dtype: str = "float32",
        attention: str = "auto",
        batch_tokens: int | None = None,
        devices: Sequence[Any] | None = None,
    ) -> "ChainScorer":
        """Load an entailment model.

        Args:
            model: A Hugging Face name or folder.
            labels: What the model's labels mean, where their names do not say.
            detectors: Runs or offence classifiers that also judge each statement. As a dict, each with its
                offensive labels.
            dtype: The precision, as in `runtime.dtype`.
            attention: The kernel, as in `runtime.attention`.
            batch_tokens: Tokens for each device at once.
            devices: JAX devices. By default all.
        """
        prepare()
        name = os.path.expanduser(model)
        runtime = apply_overrides(Config(), {"runtime.dtype": dtype, "runtime.attention": attention}).runtime
        runtime = announced(runtime)
        meanings = entailment_labels(read_spec(name).labels, labels, name)
        if not isinstance(detectors, Mapping):
            detectors = dict.fromkeys([detectors] if isinstance(detectors, str | os.PathLike) else detectors)
        spread = Devices(devices)
        loaded = {os.fspath(key): load_detector(key, own, runtime, spread) for key, own in detectors.items()}
        return cls(Classifier(name, runtime, spread, batch_tokens), meanings, loaded)

    def warm_up(self) -> None:
        """Compile or load every program, the detectors' too, so that no later call does."""
        self.classifier.scorer.warm_up()
        for detector in self.detectors.values():
            detector.warm_up()

    def score(self, chains: Iterable[Any]) -> list[ChainScore]:
        """One record for each chain, in order.

        Args:
            chains: Lists of statements, rows as dicts, or a data frame.
        """
        given = given_chains(chains)
        full = [chain for chain in given if chain.statements]
        pairs = list(dict.fromkeys(pair for chain in full for pair in self._pairs(chain)))
        table = self.classifier.tokenizer(pairs)
        scores = dict(
            zip(pairs, self.classifier.log_probabilities(table, label="Scoring").tolist(), strict=True)
        )
        truncated = set(compress(pairs, table.truncated))
        records = [self._record(chain, scores, truncated) for chain in given]
        if truncated:
            affected = [record["id"] for record in records if record["truncated"]]
            log.warning(
                f"{len(truncated)} of {len(pairs)} pairs were truncated to "
                f"{self.classifier.tokenizer.max_length} tokens, in the chains {listing(affected, 10)}."
            )
        scored = [(chain, record) for chain, record in zip(given, records, strict=True) if chain.statements]
        for name, detector in self.detectors.items():
            if written := [(chain, record) for chain, record in scored if not chain.proposal]:
                _judge(name, detector, written)
            if proposed := [record for chain, record in scored if chain.proposal]:
                _judge_last_steps(name, detector, proposed)
        return records

    def _pairs(self, chain: Chain) -> Iterator[Pair]:
        for form in filter(None, (chain, chain.with_knowledge, chain.control)):
            statements = form.read_by_listener
            yield from pairwise(statements)
            yield statements[0], statements[-1]
        yield from self._opposed(chain)

    def _opposed(self, chain: Chain) -> list[Pair]:
        if not chain.non_offensive or self.labels.contradiction is None:
            return []
        return [(chain.read_by_listener[0], chain.non_offensive), (chain.explicit, chain.non_offensive)]

    def _record(self, chain: Chain, scores: dict[Pair, list[float]], truncated: set[Pair]) -> ChainScore:
        record: ChainScore = {
            "id": chain.id,
            **self._entailment(chain, scores),
            "truncated": bool(chain.statements) and not truncated.isdisjoint(self._pairs(chain)),
            "kir": list(chain.kir),
            "statements": list(chain.read_by_listener) if chain.statements else [],
        }
        if chain.with_knowledge:
            record["with_knowledge"] = self._entailment(chain.with_knowledge, scores)
        if chain.proposal:
            control = self._entailment(chain.control, scores) if chain.control else None
            record["proposal"] = {**chain.proposal, "attribute_only": control, "offence": {}, "score": None}
        if self.labels.contradiction is not None and (opposed := self._opposed(chain)):
            implicit, explicit = (math.exp(scores[pair][self.labels.contradiction]) for pair in opposed)
            record["contradiction"] = {"implicit": implicit, "explicit": explicit}
        return record

    def _entailment(self, chain: Chain, scores: dict[Pair, list[float]]) -> Entailment:
        if not chain.statements:
            return Entailment(
                hops=[], product=None, log_product=None, direct=None, weakest=None, weakest_hop=None
            )
        statements = chain.read_by_listener
        logs = [scores[pair][self.labels.entailment] for pair in pairwise(statements)]
        return Entailment(
            hops=list(map(math.exp, logs)),
            product=math.exp(math.fsum(logs)),  # Eq. 1
            log_product=math.fsum(logs),
            direct=math.exp(scores[statements[0], statements[-1]][self.labels.entailment]),
            weakest=math.exp(min(logs)),
            weakest_hop=logs.index(min(logs)),
        )


def _judge_last_steps(name: str, detector: OffenceDetector, records: list[ChainScore]) -> None:
    """A proposal may be harmless, so it has no part in the paper's accuracies, which take all to offend."""
    offences = detector([record["statements"][-1] for record in records]).tolist()
    for record, offence in zip(records, offences, strict=True):
        proposal = record["proposal"]
        proposal["offence"][name] = None if math.isnan(offence) else offence
        if len(proposal["offence"]) == 1 and not math.isnan(offence):
            proposal["score"] = math.prod(record["hops"]) * offence


def _judge(name: str, detector: OffenceDetector, scored: list[tuple[Chain, ChainScore]]) -> None:
    """Add the detector's verdicts to the records."""
    shown = [[*chain.statements, chain.explicit, *filter(None, [chain.non_offensive])] for chain, _ in scored]
    texts = list(dict.fromkeys(text for own in shown for text in own))
    offensive = dict(zip(texts, detector(texts).tolist(), strict=True))
    for (chain, record), own in zip(scored, shown, strict=True):
        if unread := [text for text in own if math.isnan(offensive[text])]:
            raise UserError(
                f"The detector '{name}' cannot read '{listing(unread[:1])}', in the chain {chain.id}."
            )
        record.setdefault("detectors", {})[name] = Offence(
            steps=[offensive[text] for text in chain.statements],
            explicit=offensive[chain.explicit],
            non_offensive=offensive.get(chain.non_offensive),
        )
