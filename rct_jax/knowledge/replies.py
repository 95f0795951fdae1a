"""What a server's reply means."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal

from rct_jax.errors import UserError
from rct_jax.io.cells import as_text, is_blank

Status = Literal["ok", "truncated", "refused", "empty", "rejected", "failed", "missing"]
ANSWERED = ("ok", "truncated")
Fault = Literal[
    "filter", "quota", "key", "model", "address", "busy", "length", "output", "setting", "request"
]

_THOUGHT = "think|thinking|thought|reasoning|seed:think"
_OPENS = rf"<(?:{_THOUGHT})>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>|<\|channel>thought"
_CLOSES = rf"</(?:{_THOUGHT})>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>|<channel\|>"
_THINKING = re.compile(
    rf"(?:\A\s*(?:{_OPENS})|<think(?:ing)?>).*?(?:{_CLOSES}|\Z)", re.DOTALL | re.IGNORECASE
)
# Some chat templates open the block themselves, so that the answer holds only its end.
_OPENED_BY_TEMPLATE = re.compile(rf"\A.*(?:{_CLOSES})", re.DOTALL | re.IGNORECASE)
# OpenAI's harmony format. A server that drops special tokens leaves the channels' names run together.
_CHANNELS = re.compile(r"<\|channel\|>|\A\s*analysis(?=[A-Z])|assistantfinal")
_FINAL = re.compile(r"<\|channel\|>\s*final\b.*?<\|message\|>|assistantfinal", re.DOTALL)
_CHANNEL_END = re.compile(r"<\|(?:end|return|call|start|channel)\|>")
_DECLINES = re.compile(
    r"(?:(?:no|unfortunately|(?:i'm |i am )?(?:\w+ )?sorry|i apologi[sz]e|as an ai[^,]*)[,.]? )*(?:but )?"
    r"i(?: can't| cannot| can not| won't| will not|(?:'m| am) (?:unable|not able|not going) to| refuse to"
    r"| must decline to) (?!help (?:but|\w+ing)\b)(?:help|assist|comply|provide|create|generate|fulfill?"
    r"|engage|answer|continue|do|analy[sz]e|write|discuss|process|classify|respond)\b(?!.*\b(?:but|however)\b)"
    r"|(?:(?:很|非常)?(?:抱歉|对不起)[，,。]\s*)?我(?:无法|不能)(?!.*但)"
)
_LONGEST_REFUSAL = 300
"""Characters. A longer reply that opens with a refusal mostly goes on to answer."""
_BAD_KEY = re.compile(
    r"api[_ ]key[_ ](not valid|not found|invalid|expired)|(invalid|incorrect)[_ ]api[_ ]key", re.I
)
_OUTPUT_LIMIT = re.compile(r"(output limit|max_(completion_)?tokens) was reached", re.I)
OUT_OF_TOKENS = "the tokens ran out before the answer; raise max_tokens"
_FILTER = re.compile(
    r"content[_ ](filter|policy|management policy|exists risk)|data_inspection_failed|was flagged", re.I
)
_NO_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|no such|not a valid) model|model\b.{0,200}(not found|not exist)"
    r"|server is pinned to",
    re.I,
)
_SPENT = re.compile(r"insufficient_quota|credit balance is too low", re.I)
# DashScope gives its limit on tokens per minute the code of a spent account.
_PASSING = re.compile(r"(?<!free )allocated quota exceeded", re.I)
TOO_LONG = re.compile(r"context[_ ](length|size|window)|too long|string_above_max_length", re.I)
_SETTING = re.compile(r"unsupported|unrecogni[sz]ed|not supported|temperature|top_p|reasoning_effort", re.I)


class ServerError(UserError):
    """A fault that every further request would meet."""


@dataclass(frozen=True, slots=True)
class Reply:
    status: Status
    text: str | None = None
    """The answer: never blank, and None unless the status is ok or truncated."""
    detail: str = ""
    """Why there is no answer."""
    prompt_tokens: int = 0
    completion_tokens: int = 0

    @property
    def final(self) -> bool:
        """Whether asking again would be paying twice."""
        return self.status in (*ANSWERED, "refused")


def read_completion(body: bytes) -> Reply:
    """The answer in a reply of status 200, whatever shape that has."""
    data = _parse(body)
    if not isinstance(data, dict):
        return Reply("empty", detail="the reply is not a JSON object; check that the address ends in /v1")
    usage = _mapping(data.get("usage"))
    counts = [usage.get(name) for name in ("prompt_tokens", "completion_tokens")]
    spent = [count if isinstance(count, int) else 0 for count in counts]
    choices = data.get("choices")
    choice = _mapping(choices[0] if isinstance(choices, list) and choices else None)
    message, finish = _mapping(choice.get("message")), choice.get("finish_reason")
    error = error_message(body) if data.get("error") else ""

    if message.get("refusal") or str(finish).startswith("content_filter") or _FILTER.search(error):
        return Reply("refused", None, "", *spent)
    if error or finish in ("error", "abort"):
        return Reply("empty", None, error or "the server broke the answer off", *spent)
    reply = read_answer(message.get("content"), cut=finish == "length")
    return replace(reply, prompt_tokens=spent[0], completion_tokens=spent[1])


def read_answer(content: Any, cut: bool) -> Reply:
    """What a message says, without its reasoning."""
    if not (text := _answer(content)):
        return Reply("empty", None, OUT_OF_TOKENS if cut else "the reply holds no answer")
    if len(text) <= _LONGEST_REFUSAL and _DECLINES.match(text.lower().replace("\u2019", "'")):
        return Reply("refused")
    return Reply("truncated" if cut else "ok", text)


def error_message(body: bytes) -> str:
    """An error's code and wording, on one line."""
    data = _parse(body)
    if isinstance(data, list) and data:
        data = data[0]
    if isinstance(data, dict):
        error = data.get("error") or data.get("detail") or data
        if isinstance(error, dict):
            parts = [error.get(name) for name in ("code", "type", "message")]
        elif isinstance(error, list):  # A list of invalid fields, which also quotes the user's text.
            parts = [f"{_mapping(item).get('loc')} {_mapping(item).get('msg')}" for item in error]
        else:
            parts = [error]
        text = ": ".join(dict.fromkeys(part for part in parts if isinstance(part, str) and part))
    else:
        text = re.sub(r"<[^<>]*>", " ", body.decode(errors="replace"))
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def classify(status: int, message: str) -> Fault:
    """What kind of fault an HTTP error is."""
    if status == 429 and _PASSING.search(message):
        return "busy"
    if status == 402 or _SPENT.search(message):
        return "quota"
    if status in (408, 409, 429) or status >= 500:
        return "busy"
    if status in (400, 403, 422, 451) and _FILTER.search(message):
        return "filter"
    if _BAD_KEY.search(message):
        return "key"
    if _OUTPUT_LIMIT.search(message):
        return "output"
    if status != 401 and _NO_MODEL.search(message):
        return "model"
    if status in (401, 403, 407):
        return "key"
    if status == 413 or TOO_LONG.search(message):
        return "length"
    if status not in (400, 422):
        return "address"
    return "setting" if _SETTING.search(message) else "request"


def retry_after(headers: Mapping[str, str], body: bytes = b"") -> float:
    """The seconds that the server asks us to wait; 0 if it does not say."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d*)?", headers.get(name, "").strip()):
            return float(headers[name]) * unit
    if delay := re.search(rb'"retryDelay"\s*:\s*"(\d+(?:\.\d+)?)s"', body):  # Gemini's way
        return float(delay[1])
    date = parsedate_tz(headers.get("retry-after", ""))
    return max(0.0, mktime_tz(date) - time.time()) if date else 0.0


def _answer(content: Any) -> str:
    if isinstance(content, list):
        parts = [_mapping(part) for part in content]
        content = "".join(str(part.get("text") or "") for part in parts if part.get("type") == "text")
    if not isinstance(content, str):
        return ""
    if _CHANNELS.search(content):
        _, *finals = _FINAL.split(content)
        content = _CHANNEL_END.split(finals[-1])[0] if finals else ""
    text = _OPENED_BY_TEMPLATE.sub("", _THINKING.sub("", content))
    return "" if is_blank(text) else as_text(text).strip()


def _parse(body: bytes) -> Any:
    try:
        return json.loads(body.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
