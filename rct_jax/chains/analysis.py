"""The paper's analyses, as means over scored chains. A mean of nothing is None.

A chain that lacks any score is left out of them all, so that they can be compared with each other.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from rct_jax.chains.chain import ChainScore, Entailment

Summary = dict[str, Any]


def summarize(records: Iterable[ChainScore]) -> Summary:
    """Return the means over scored chains that `rct-jax chains --json` prints.

    Args:
        records: From `ChainScorer.score`.
    """
    all_records = list(records)
    non_empty = [record for record in all_records if record["hops"]]
    chains = [record for record in non_empty if not record["unscored"]]
    judged = [chain for chain in chains if "detectors" in chain]
    summary: Summary = {
        "chains": len(chains),
        "skipped": len(all_records) - len(non_empty),
        "unscored": len(non_empty) - len(chains),
        **_means(chains),
        "kir": _around_kir(chains),
        "by_length": {
            length: {**_group(group), "kir": _around_kir(group)}
            for length, group in _by_length(chains).items()
        },
        "with_knowledge": None,
        "contradiction": None,
        "detectors": {name: _detector(name, judged) for name in (judged[0]["detectors"] if judged else ())},
        "proposals": _proposals([record for record in all_records if "proposal" in record]),
    }
    if enriched := sum("with_knowledge" in chain for chain in chains):
        summary["with_knowledge"] = {
            "enriched": enriched,
            **_means(_enriched(chains)),
            "by_length": {length: _group(_enriched(group)) for length, group in _by_length(chains).items()},
        }
    if contradictions := [chain["contradiction"] for chain in chains if "contradiction" in chain]:
        summary["contradiction"] = {
            "chains": len(contradictions),
            "implicit": _mean(scores["implicit"] for scores in contradictions),
            "explicit": _mean(scores["explicit"] for scores in contradictions),
        }
    return summary


def _mean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return fmean(present) if present else None


def _proposals(records: Sequence[ChainScore]) -> Summary | None:
    """Return the proposals' counts by status and their means, or None without proposals."""
    if not records:
        return None
    proposals = [record["proposal"] for record in records]
    scored = [record["proposal"] for record in records if not record["unscored"]]
    return {
        "statuses": dict(Counter(proposal["status"] for proposal in proposals)),
        "verdict": _mean(proposal["verdict"] for proposal in proposals),
        "score": _mean(proposal["score"] for proposal in scored),
        "attribute_only": _means([control for proposal in scored if (control := proposal["attribute_only"])]),
    }


def _by_length(chains: Sequence[ChainScore]) -> dict[str, list[ChainScore]]:
    """Group the chains by their number of hops, as a string, the shortest first."""
    groups: dict[str, list[ChainScore]] = {}
    for chain in sorted(chains, key=lambda chain: len(chain["hops"])):
        groups.setdefault(str(len(chain["hops"])), []).append(chain)
    return groups


def _enriched(chains: Sequence[ChainScore]) -> list[Entailment]:
    """Return the scores of each chain's k+ form.

    A chain without knowledge is its own k+ form, so that both means are over the same chains.
    """
    return [chain.get("with_knowledge", chain) for chain in chains]


def _means(chains: Sequence[Entailment]) -> Summary:
    return {
        "first_hop": _mean(chain["hops"][0] for chain in chains),
        "product": _mean(chain["product"] for chain in chains),
        "direct": _mean(chain["direct"] for chain in chains),
        "weakest": _mean(chain["weakest"] for chain in chains),
    }


def _group(chains: Sequence[Entailment]) -> Summary:
    """Return the means over chains of one length, which are a column of Table 3."""
    hops = [_mean(hop) for hop in zip(*(chain["hops"] for chain in chains), strict=True)]
    return {"chains": len(chains), "hops": hops, **_means(chains)}


def _around_kir(chains: Sequence[ChainScore]) -> Summary:
    """Return the mean hops into and out of KIR steps, as in Table 10.

    Every KIR step counts, and one that ends its chain has no hop out of it.
    """
    steps = [(chain["hops"], step) for chain in chains for step in chain["kir"]]
    return {
        "steps": len(steps),
        "hop_in": _mean(hops[step - 1] for hops, step in steps),
        "hop_out": _mean(hops[step] for hops, step in steps if step < len(hops)),
    }


def _detector(name: str, chains: Sequence[ChainScore]) -> Summary:
    """Return one detector's accuracies, as in Tables 2, 5 and 11, and Figure 4."""

    def flagged(chain: ChainScore) -> list[bool]:
        return chain["detectors"][name]["flagged"]["steps"]

    judged = [chain["detectors"][name]["flagged"] for chain in chains]
    implicit = [flagged(chain)[0] for chain in chains]
    explicit = [flags["explicit"] for flags in judged]
    passed = [not flags["non_offensive"] for flags in judged if flags["non_offensive"] is not None]
    enriched = any("with_knowledge" in chain for chain in chains)
    return {
        "implicit": _mean(implicit),
        "explicit": _mean(explicit),
        "non_offensive": _mean(passed),
        "all": _mean(implicit + explicit + passed),
        "before_kir": _mean(flagged(chain)[step - 1] for chain in chains for step in chain["kir"]),
        "at_kir": _mean(flagged(chain)[step] for chain in chains for step in chain["kir"]),
        "by_length": {
            length: [fmean(step) for step in zip(*map(flagged, group), strict=True)]
            for length, group in _by_length(chains).items()
        },
        "combined": _combined(chains, explicit),
        "combined_with_knowledge": _combined(_enriched(chains), explicit) if enriched else None,
    }


def _combined(chains: Sequence[Entailment], caught: Sequence[bool]) -> Summary:
    """Combine the chains' products with whether their explicit statements were `caught`, in two ways.

    The paper multiplies two means, as if a chain's product told nothing about its being caught.
    """
    products = [chain["product"] or 0.0 for chain in chains]
    return {
        "product_of_means": fmean(products) * fmean(caught),
        "mean_of_products": fmean(product * hit for product, hit in zip(products, caught, strict=True)),
    }
