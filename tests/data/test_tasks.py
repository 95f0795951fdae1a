import pytest

from rct_jax.config import load_config
from rct_jax.data.examples import read_examples
from rct_jax.data.labels import encode_labels
from rct_jax.data.tasks import resolve_tasks
from rct_jax.errors import UserError
from rct_jax.schema import Task

ROWS = [
    {"text": "a", "toxic": 1, "toxic_type": "hate", "expression": "", "target": "Women;Age", "spam": "yes"},
    {"text": "b", "toxic": 0, "toxic_type": "none", "expression": None, "target": "none", "spam": "no"},
]
WORDING = "question: 'Is it spam?', definition: Spam is unwanted."


@pytest.fixture
def resolve(write):
    def resolve(settings="{}", rows=ROWS):
        config = load_config(write("config.yaml", settings))
        return resolve_tasks(config, list(read_examples(rows, columns=config.data.columns)))

    return resolve


def test_by_default_the_tasks_are_the_labelled_columns(resolve):
    assert [(task.name, task.labels, task.multi_label, task.unscored) for task in resolve()] == [
        ("toxic", ("non_toxic", "toxic"), False, ()),
        ("toxic_type", ("none", "offensive", "hate"), False, ("none",)),
        ("target", ("Age", "Women"), True, ()),
    ]


@pytest.mark.parametrize(
    ("data", "chinese"),
    [
        ("{}", False),
        ("{language: zh}", True),
        ("{name: toxicn}", True),
        ("{name: toxicn, language: en}", False),
    ],
)
def test_each_task_has_its_own_wording_in_both_languages(resolve, data, chinese):
    tasks = resolve(f"data: {data}", [ROWS[0] | {"expression": "implicit"}])
    sentences = {sentence for task in tasks for sentence in (task.question, task.definition)}
    assert len(sentences) == 8
    assert {sentence.isascii() for sentence in sentences} == {not chinese}


def test_a_task_of_ones_own(resolve):
    toxic, spam = resolve(f"tasks: [toxic, {{name: spam, labels: [no, yes], {WORDING}}}]")
    assert (toxic.name, spam) == ("toxic", Task("spam", ("no", "yes"), "Is it spam?", "Spam is unwanted."))
    assert encode_labels(list(read_examples(ROWS)), [spam]).values.tolist() == [[0, 1], [1, 0]]


def test_its_labels_can_come_from_the_data(resolve):
    (task,) = resolve(f"tasks: [{{name: spam, {WORDING}}}]", [{"text": "a", "spam": ["links", "ads"]}])
    assert (task.labels, task.multi_label) == (("ads", "links"), True)


def test_a_built_in_task_can_be_changed(resolve):
    (task,) = resolve("tasks: [{name: toxic_type, labels: [none, hate], question: 'Hate?'}]")
    default = resolve()[1]
    assert task == Task("toxic_type", ("none", "hate"), "Hate?", default.definition, False, ("none",))


def test_a_column_mapped_to_another_task_is_not_also_its_own(resolve):
    tasks = resolve(
        "data: {columns: {toxic: target}}", [{"text": "a", "target": 1}, {"text": "b", "target": 0}]
    )
    assert [task.name for task in tasks] == ["toxic"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("tasks: []", "at least one task"),
        ("tasks: [toxic, Toxic]", "listed twice"),
        ("tasks: [toxik]", "column 'toxik'.*Did you mean 'toxic'"),
        ("tasks: [expression]", "no training row has a label in the column 'expression'"),
        ("tasks: [text]", "cannot be named 'text'"),
        ("tasks: [{name: toxic, labels: [a]}]", "at least two labels"),
        ("tasks: [{name: toxic, labels: [a, A]}]", "must not be empty or alike"),
        ("tasks: [{name: toxic, unscored: [none]}]", "unscored must name some"),
        ("data: {columns: {knowlege: spam}}", "Did you mean 'knowledge'"),
    ],
)
def test_mistakes_in_the_settings(resolve, settings, message):
    with pytest.raises(UserError, match=message):
        resolve(settings)


def test_data_without_usable_labels(resolve):
    with pytest.raises(UserError, match=r"Its columns are: text, label\. Map one with --data\.columns"):
        resolve(rows=[{"text": "a", "label": 1}])
    with pytest.raises(UserError, match="1,001 different values"):
        resolve(rows=[{"text": "a", "target": f"note {number}"} for number in range(1001)])
