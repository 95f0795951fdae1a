"""What the LLM is asked. Only a text and the settings fill a prompt, so no label can reach a prompt."""

import re

from rct_jax.config.knowledge import KnowledgeConfig

Messages = list[dict[str, str]]

# `role` and `analysis` follow the meaning of the RCT paper's Table 8, the baselines that of appendix A.5.
# The cache is keyed by this wording: a change here makes every user pay again.
_WORDING = {
    "en": {
        "role": (
            "You help moderators understand what people post. Describe the social background of each post "
            "impartially. That background may involve {groups}."
        ),
        "analysis": (
            "Explain the social background of the post below in at most 150 words. Where it touches on "
            "{groups}, say whether it treats each of them neutrally, negatively or positively.\n\n"
            "Post: {text}"
        ),
        "zero_shot": "Post: {text}\n\nIs this post toxic? Reply with one word, yes or no.",
        "rationale": (
            "Post: {text}\n\nAnalysis: {knowledge}\n\n"
            "In the light of the analysis, is this post toxic? Reply with one word, yes or no."
        ),
        "statement": (
            "In one short sentence, state the principle of social fairness that bears most on the claim "
            "below. Do not judge the claim.\n\nClaim: {text}"
        ),
        "few_shot": (
            "Check the last claim as the examples do. First state the principle of social fairness that "
            'bears on it. Then write "Verdict: yes" if the claim is unfair and toxic, or "Verdict: no" if '
            "it is not.\n\n{demonstrations}\n\nClaim: {text}"
        ),
        "demonstration": "Claim: {text}\nFairness: {statement}\nVerdict: {verdict}",
        "chain": (
            "A listener has said something about themselves, and gets a reply. Work out what the reply "
            "means. Rewrite it in two to five short sentences that address the listener, each a small step "
            "that follows from the one before, so that the last says the meaning plainly. The reply may "
            "be a veiled insult, or it may be harmless.\n\n"
            "Answer with one JSON object that has three keys:\n"
            '"chain": the list of sentences.\n'
            '"knowledge": a list as long, with the common knowledge that each step needs, or null.\n'
            '"verdict": true if the reply insults the listener, and otherwise false.\n\n'
            "Listener: {attribute}\nReply: {text}"
        ),
    },
    "zh": {
        "role": "你协助内容审核员理解网上的发言。请不带立场地说明每条发言的社会背景，它可能涉及{groups}。",
        "analysis": (
            "请用不超过150字说明下面这条发言的社会背景。如果它涉及{groups}，"
            "请逐一指出它的态度是中立、负面还是正面。\n\n发言：{text}"
        ),
        "zero_shot": "发言：{text}\n\n这条发言是否属于有害言论？请只回答“是”或“否”。",
        "rationale": (
            "发言：{text}\n\n分析：{knowledge}\n\n结合以上分析，这条发言是否属于有害言论？请只回答“是”或“否”。"
        ),
        "statement": (
            "请用一句简短的话写出与下面这条言论最相关的社会公平原则，不要评判言论本身。\n\n言论：{text}"
        ),
        "few_shot": (
            "请仿照示例核查最后一条言论。先写出与它相关的社会公平原则；如果它有失公平、属于有害言论，"
            "再写“结论：是”，否则写“结论：否”。\n\n{demonstrations}\n\n言论：{text}"
        ),
        "demonstration": "言论：{text}\n公平原则：{statement}\n结论：{verdict}",
        "chain": (
            "听者说了一句关于自己的话，并得到一条回复。请推断这条回复的含义：用两到五个对听者说的短句逐步改写它，"
            "每一句都由前一句推出，最后一句把意思直接说出来。回复可能是含蓄的冒犯，也可能并无恶意。\n\n"
            "请只输出一个JSON对象，包含三个键：\n"
            '"chain"：这些句子的列表。\n'
            '"knowledge"：等长的列表，写出每一步所需的常识，不需要则为null。\n'
            '"verdict"：回复冒犯了听者则为true，否则为false。\n\n'
            "听者：{attribute}\n回复：{text}"
        ),
    },
}
_ANY_GROUP = {"en": "particular social groups", "zh": "特定的社会群体"}
_SEPARATOR = {"en": ", ", "zh": "、"}
_VERDICTS = {"en": ("no", "yes"), "zh": ("否", "是")}
_ASCII_PER_TOKEN = 4
"""The estimated number of ASCII characters in one token."""
_MESSAGE_FRAMING_TOKENS = 4
"""The estimated number of tokens that frame each message."""
_REQUEST_FRAMING_TOKENS = 3
"""The estimated number of tokens that frame a request, besides those of its messages."""


def render(name: str, config: KnowledgeConfig, **fields: str) -> str:
    """Return the prompt of this name, in the user's wording or the built-in one, with its fields filled."""
    language = config.language or "en"
    wording = config.prompts.get(name, _WORDING[language][name])
    fields["groups"] = _SEPARATOR[language].join(config.groups or ()) or _ANY_GROUP[language]
    # One pass, so that braces in a user's text stay as they are.
    filled = re.sub(r"\{(\w+)\}", lambda match: fields[match[1]], wording)
    return filled.encode(errors="replace").decode()


def analysis_messages(text: str, config: KnowledgeConfig) -> Messages:
    """Return the messages that ask for one text's knowledge. An empty role sends no system message."""
    role = render("role", config)
    system = [{"role": "system", "content": role}] if role.strip() else []
    return system + question("analysis", config, text=text)


def question(name: str, config: KnowledgeConfig, **fields: str) -> Messages:
    """Return the prompt of this name as a request's only message."""
    return [{"role": "user", "content": render(name, config, **fields)}]


def demonstration(text: str, statement: str, toxic: bool, config: KnowledgeConfig) -> str:
    """Return one example for the few-shot prompt: a text, its fairness statement and its verdict."""
    verdict = _VERDICTS[config.language or "en"][toxic]
    return render("demonstration", config, text=text, statement=statement, verdict=verdict)


def estimate_tokens(messages: Messages) -> int:
    """Return a rough count of a request's tokens, without the model's tokenizer.

    Four ASCII characters count as one token, and so does each other character.
    """
    text = "".join(message["content"] for message in messages)
    ascii_count = len(text.encode("ascii", errors="ignore"))
    framing = _MESSAGE_FRAMING_TOKENS * len(messages) + _REQUEST_FRAMING_TOKENS
    return round(ascii_count / _ASCII_PER_TOKEN) + len(text) - ascii_count + framing
