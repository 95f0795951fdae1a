"""Where an LLM's knowledge comes from. These settings are saved in run folders, so none may hold a key."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, model_validator

from rct_jax.config.section import Role, Section
from rct_jax.errors import did_you_mean

PROMPT_FIELDS = {
    "role": (),
    "analysis": ("text",),
    "zero_shot": ("text",),
    "rationale": ("text", "knowledge"),
    "statement": ("text",),
    "few_shot": ("text", "demonstrations"),
    "chain": ("attribute", "text"),
}
"""Each prompt that can be replaced, and the fields that it must hold. Any may also hold {groups}."""


class KnowledgeConfig(Section):
    model_config = ConfigDict(hide_input_in_errors=True)

    base_url: Annotated[str | None, Role.PER_WORKER, Role.NOT_INHERITED] = None
    """An OpenAI-compatible server, such as http://127.0.0.1:8080/v1. Without one, only the cache is read."""
    model: str | None = None
    """The LLM's name on that server. Without one, missing knowledge stays missing."""
    cache: Annotated[str | None, Role.PATH, Role.PER_WORKER, Role.NOT_INHERITED] = None
    """The SQLite file of answers. By default rct_jax/knowledge.sqlite in the user's cache folder."""
    offline: Annotated[bool, Role.PER_WORKER, Role.NOT_INHERITED] = False
    """Read the answers of base_url from the cache, and ask it nothing."""
    api_key_env: Annotated[str | None, Role.PER_WORKER, Role.NOT_INHERITED] = None
    """The environment variable that holds the server's key. By default OPENAI_API_KEY, for OpenAI alone."""
    api_version: str | None = None
    """Azure's api-version, for an address that ends in /openai/deployments/NAME."""
    language: Literal["en", "zh"] | None = None
    """The language of the built-in prompts. By default the data's, or else English."""
    groups: tuple[str, ...] | None = None
    """The groups that the prompts name, such as [women, migrants]. By default the corpus's, or else none."""
    prompts: dict[str, str] = Field(default_factory=dict)
    """Prompts of your own, by name: role, analysis, chain, zero_shot, rationale, statement or few_shot."""
    temperature: float | None = Field(default=0.0, ge=0)
    """The sampling temperature; null leaves it to the server, as reasoning models require."""
    top_p: float | None = Field(default=None, gt=0, le=1)
    """Nucleus sampling. By default the server's."""
    seed: int | None = None
    """The sampling seed, for servers that take one."""
    max_tokens: int = Field(default=256, ge=1)
    """The most tokens of an answer, its reasoning included. A reply that is cut off is no answer."""
    reasoning_effort: str | None = None
    """How long a reasoning model may think, such as low. By default the server's."""
    concurrency: int = Field(default=8, ge=1, le=1000)
    """The most requests under way at once. Fewer are sent after a timeout."""
    requests_per_minute: float | None = Field(default=None, gt=0)
    """The most requests to start in a minute, retries included. By default no limit."""
    timeout: float = Field(default=120.0, gt=0)
    """Seconds to wait for one answer."""
    retries: int = Field(default=5, ge=0)
    """The most retries after a timeout, a dropped connection, or a status of 408, 409, 429 or 5xx."""
    keep_truncated: Annotated[bool, Role.HIDDEN, Role.INCIDENTAL, Role.NOT_INHERITED] = False
    """Read answers that were cut off. A run that was trained on such answers has this, so that it resumes."""

    # Checked on the whole section: a field's own error would quote the value, which may be a secret.
    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.api_key_env is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.api_key_env):
            raise ValueError("api_key_env must be a variable's name in capitals, never the key itself")
        if self.model is not None and not self.model.strip():
            raise ValueError("model is empty")
        if self.cache is not None and not self.cache.strip():
            raise ValueError("cache is empty")
        if self.base_url is not None:
            _check_address(self.base_url)
        for name, wording in self.prompts.items():
            _check_prompt(name, wording)
        return self


def _check_address(url: str) -> None:
    if any(mark in url for mark in "@?#"):
        raise ValueError(
            "base_url may hold no user, password or query, since settings are saved. "
            "Put the key in the variable that api_key_env names, and Azure's version in api_version"
        )
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[\s\x00-\x1f]", url):
        raise ValueError("base_url must be an address such as http://127.0.0.1:8080/v1")


def _check_prompt(name: str, wording: str) -> None:
    if name not in PROMPT_FIELDS:
        hint = did_you_mean(name, PROMPT_FIELDS)
        raise ValueError(f"prompts has no '{name}'.{hint} Its names are {', '.join(PROMPT_FIELDS)}")
    allowed = (*PROMPT_FIELDS[name], "groups")
    used_fields = re.findall(r"\{(\w+)\}", wording)
    for field in used_fields:
        if field not in allowed:
            fields = ", ".join(f"{{{other}}}" for other in allowed)
            raise ValueError(f"the prompt '{name}' holds {{{field}}}, but only {fields} can be filled in")
    for field in PROMPT_FIELDS[name]:
        if field not in used_fields:
            raise ValueError(f"the prompt '{name}' must hold {{{field}}}")
