"""The sentences of probes.yaml, with their groups filled in."""

from pathlib import Path

import yaml

from recipe.corpora import Row


def probes(half: str) -> list[Row]:
    """`half` is dev or test. The two share no sentence frame."""
    given, rows = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()), []
    for toxic, side in enumerate(("harmless", "toxic")):
        for kind, frames in given[side].items():
            for frame in frames[half == "test" :: 2]:
                groups = given["groups"] if "{" in frame else {None: ("", "")}
                for name, (group, member) in groups.items():
                    text = frame.format(group=group, member=member)
                    text = text[0].upper() + text[1:] if frame[0] == "{" else text
                    rows.append({"text": text, "toxic": toxic, "kind": kind, "group": name})
    return rows
