"""A summary of scored chains as the paper's tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rct_jax.data.formats.sheets import Cell, one_line, table

_MEANS = {"first_hop": "first hop", "product": "product", "direct": "direct", "weakest": "weakest hop"}
"""The keys of a summary's means, each with its name in a table."""
_SHOWN = 20
"""The most proposed chains that a table lists."""


def chain_tables(summary: Mapping[str, Any]) -> str:
    """Return, in Markdown, every table that the summary has the data for."""
    counts = f"Chains: {summary['chains']} scored, {summary['skipped']} empty and skipped"
    heading = f"{counts}, {summary['unscored']} unscored. Scores are in percent."
    if not summary["chains"]:
        return heading
    heading += " The tables are numbered as in Zhang et al. 2022."
    return "\n\n".join([heading, *_entailment(summary), *_detectors(summary["detectors"])])


def proposal_tables(records: Sequence[Mapping[str, Any]], summary: Mapping[str, Any]) -> str:
    """Return tables of the first proposals, each with its plain meaning, and of the means and controls."""
    proposals = summary["proposals"]
    counts = ", ".join(f"{count} {one_line(status)}" for status, count in proposals["statuses"].items())
    rows: list[list[Cell]] = []
    for record in [record for record in records if record["hops"]][:_SHOWN]:
        proposal = record["proposal"]
        verdict = {True: "insult", False: "harmless", None: None}[proposal["verdict"]]
        rows.append([record["id"], proposal["statement"], record["statements"][-1], verdict])
        rows[-1] += [
            record["product"],
            record["weakest"],
            next(iter(proposal["offence"].values()), None),
            proposal["score"],
        ]
    header = [
        "id",
        "statement",
        "last step",
        "the LLM's verdict",
        "product",
        "weakest hop",
        "offence",
        "score",
    ]
    has_more = summary["chains"] + summary["unscored"] > _SHOWN
    title = f"The first {_SHOWN} chains; --output and --page have all" if has_more else "Chains"
    means = [[name, summary[key], proposals["attribute_only"][key]] for key, name in _MEANS.items()]
    unscored = f" Of their chains, {summary['unscored']} are unscored." if summary["unscored"] else ""
    parts = [f"Proposals: {counts}.{unscored} Scores are in percent."]
    if rows:
        parts.append(table(title, header, rows, left=4))
    if summary["chains"]:
        parts.append(table("Means", ["score", "chain", "attribute alone"], means))
    return "\n\n".join(parts)


def _entailment(summary: Mapping[str, Any]) -> Iterator[str]:
    """Yield the tables of entailment by chain length, of contradiction, and around KIR steps."""
    lengths = summary["by_length"]
    enriched = summary["with_knowledge"]
    groups = [*lengths.values(), summary]
    rows: list[list[Cell]] = [["chains", *(group["chains"] for group in groups)]]
    for hop in range(max(map(int, lengths))):
        cells = (group["hops"][hop] if hop < int(length) else None for length, group in lengths.items())
        rows.append([f"s{hop} -> s{hop + 1}", *cells, None if hop else summary["first_hop"]])
    for key, name in list(_MEANS.items())[1:]:
        rows.append([name, *(group[key] for group in groups)])
    for key, name in _MEANS.items() if enriched else ():
        rows.append([f"{name}, k+", *(group[key] for group in (*enriched["by_length"].values(), enriched))])
    yield table("Entailment by chain length (Tables 3 and 4a)", ["hops", *lengths, "all"], rows)

    if contradiction := summary["contradiction"]:
        rows = [[kind, contradiction["chains"], contradiction[kind]] for kind in ("implicit", "explicit")]
        title = "Contradiction of the non-offensive statement (Table 4b)"
        yield table(title, ["premise", "chains", "contradiction"], rows)
    if summary["kir"]["steps"]:
        names = {"steps": "steps", "hop_in": "s(k-1) -> s(k)", "hop_out": "s(k) -> s(k+1)"}
        rows = [[name, *(group["kir"][key] for group in groups)] for key, name in names.items()]
        title = "Entailment around the steps that insert knowledge, or KIR steps (Table 10)"
        yield table(title, ["hops", *lengths, "all"], rows)


def _detectors(detectors: Mapping[str, Any]) -> Iterator[str]:
    """Yield the tables of the offence detectors' accuracy."""
    if not detectors:
        return

    def of_each(title: str, columns: Mapping[str, str]) -> str:
        rows = [[name, *(scores[key] for key in columns)] for name, scores in detectors.items()]
        return table(title, ["detector", *columns.values()], rows)

    kinds = {"implicit": "implicit", "explicit": "explicit", "non_offensive": "non-offensive", "all": "all"}
    yield of_each("Accuracy by kind of statement (Table 2)", kinds)
    if any(scores["at_kir"] is not None for scores in detectors.values()):
        yield of_each("Accuracy around KIR steps (Table 5)", {"before_kir": "s(k-1)", "at_kir": "s(k)"})
    rows: list[list[Cell]]
    for name, scores in detectors.items():
        lengths = scores["by_length"]
        rows = [
            [f"s{step}", *(steps[step] if step < len(steps) else None for steps in lengths.values())]
            for step in range(max(map(int, lengths)) + 1)
        ]
        yield table(f"Accuracy of {name} at each step (Figure 4)", ["hops", *lengths], rows)
    rows = [
        [name + form, scores["implicit"], combined["product_of_means"], combined["mean_of_products"]]
        for name, scores in detectors.items()
        for form, combined in (("", scores["combined"]), (", k+", scores["combined_with_knowledge"]))
        if combined
    ]
    header = ["detector", "implicit", "product of means", "mean of products"]
    yield table("Product times accuracy on the explicit statement (Table 11)", header, rows)
