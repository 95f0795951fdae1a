"""The files that say how to ask are inputs too."""

import pytest


@pytest.mark.parametrize(
    ("flag", "content"), [("--prompt-file", {"analysis": "{text}"}), ("--config", {"base": "fast"})]
)
def test_an_output_never_replaces_the_prompts_or_the_config(command, server, write, flag, content):
    rows = write("rows.jsonl", {"text": "A text."})
    given = write("given.json", content)
    before = given.read_bytes()
    source = ["--base-url", server.url, "--model", "tiny"]
    result = command("knowledge", "--input", rows, flag, given, "--output", given, *source)
    assert result.returncode == 2 and "would overwrite the input" in result.stderr
    assert given.read_bytes() == before and not server.requests
