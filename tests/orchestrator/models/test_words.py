import random

import pytest

from deputy_orchestrator.models.words import Words

CASES = [
    ("<think>a < b</think>\n\nYes.", "a < b", "Yes."),
    ("\n<thinking>a</thinking> <reasoning>b</reasoning><thought>c</thought>Yes.", "abc", "Yes."),
    ("<think>cut off </thi", "cut off </thi", ""),
    ("<think>a</thought>b</think>Yes.", "a</thought>b", "Yes."),
    ("</think>\n\nYes.", "", "Yes."),
    ("One.<think>Hmm.</think> Two.", "Hmm.", "One. Two."),
    *(
        (text, "", text)
        for text in (
            "  1 < 2, <b>bold</b>, <thinker> and <thi",
            "Put it between <think> and </think>.",
            "It starts with `<think>x` and ends with `</think>`.",
            "Like so:\n```xml\n<think>\nHmm.\n</think>\n```\nDone.",
            "Never closed: <think>the rest of the answer",
            " \n",
        )
    ),
]


def split(pieces):
    heard = {True: "", False: ""}

    def on_words(text, offset, is_reasoning):
        assert offset == len(heard[is_reasoning])
        heard[is_reasoning] += text

    words = Words(on_words)
    for piece in pieces:
        words.write(piece)
    words.flush()
    assert (words.reasoning, words.text) == (heard[True], heard[False])
    return words.reasoning, words.text


@pytest.mark.parametrize(("written", "reasoning", "answer"), CASES)
def test_reasoning_is_told_from_the_answer_wherever_the_text_is_cut(written, reasoning, answer):
    for pieces in [written, *([written[:cut], written[cut:]] for cut in range(len(written)))]:
        assert split(pieces) == (reasoning, answer)


def test_chunk_boundaries_never_change_the_outcome():
    atoms = ["<think>", "</think>", "<thinking>", "</thinking>", "<th", "<", ">", "`", "```", "\n", " ", "a"]
    rng = random.Random(1)
    for _ in range(5000):
        written = "".join(rng.choices(atoms, k=rng.randint(1, 14)))
        cuts = sorted(rng.choices(range(len(written)), k=rng.randint(1, 12)))
        pieces = [written[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        assert split(pieces) == split([written]), pieces


def test_words_are_passed_on_as_soon_as_they_are_settled():
    words = Words(lambda *_: None)
    words.write("<think>Hm")
    assert words.reasoning == "Hm"
    words.write("</think>Use the <think> tag")
    assert words.text == "Use the <think> tag"
