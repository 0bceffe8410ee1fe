import pytest
from manual.steps import Command, File, Script, comparable, read_steps


def test_every_kind_of_block_becomes_steps():
    page = (
        "```sh\n# a note\none \\\n    --more   # why\ntwo '#kept'\n```\n"
        "```console\n$ three\n$ four\nshown\n```\n"
        "Save this as `a.js`:\n\n```js\ncode\n```\n"
        "```python\nx = 1\n```\nThen:\n```python\nprint(x)\n```\n"
    )
    assert read_steps(page) == [
        Command("one --more"),
        Command("two '#kept'"),
        Command("three"),
        Command("four", "shown\n"),
        File("a.js", "code\n"),
        Script("x = 1\nprint(x)\n"),
    ]


@pytest.mark.parametrize(
    "page", ["Run:\n\n    hidden\n", "```\nhidden\n```\n", "```console\nhidden\n```\n"]
)
def test_code_that_would_not_be_run_is_refused(page):
    with pytest.raises(ValueError, match="hidden"):
        read_steps(page)


def test_outputs_may_differ_only_in_their_decimals():
    assert comparable("a.wav\tde\t0.99\n") == comparable("a.wav  de  1.00")
    assert comparable("a.wav\tde\t0.99\n") != comparable("a.wav\tnl\t0.99\n")
