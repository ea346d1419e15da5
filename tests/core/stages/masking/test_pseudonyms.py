import json
import random
import re
import string
import uuid

from replay_console.core.stages.masking.pseudonyms import Pseudonyms


def shape(text):
    for members in ("0-9", "a-z", "A-Z", "а-я", "一-龥"):
        text = re.sub(f"[{members}]", members[0], text)
    return text


def test_no_two_values_share_a_pseudonym_and_none_keeps_its_own():
    texts = [
        *map(str, range(20_000)),
        *(f"{n:03}" for n in range(100)),
        *(a + b for a in "aZ0-я" for b in "bQ7"),
    ]
    texts = list(dict.fromkeys(texts))
    masked = Pseudonyms("key").of_texts(texts)
    assert len(set(masked)) == len(texts)
    assert not any(map(str.__eq__, texts, masked))
    assert all(str(int(one)) == one for one in masked[:20_000])


def test_a_pseudonym_has_the_shape_and_depends_only_on_the_text_and_the_key():
    rng = random.Random(1)
    texts = ["".join(rng.choices('abXY019 .@"\\\0я世', k=rng.randrange(90))) for _ in range(200)]
    masked = Pseudonyms("key").of_texts(texts)
    assert list(map(shape, masked)) == list(map(shape, texts))
    assert [Pseudonyms("key").of_texts([text])[0] for text in texts[:40]] == masked[:40]
    assert Pseudonyms("other").of_texts(texts) != masked


def test_text_that_is_nearly_hexadecimal_never_shares_a_pseudonym_with_text_that_is():
    texts = [f"{digit}{'-' * 14}{letter}" for digit in range(10) for letter in string.ascii_lowercase]
    assert len(set(Pseudonyms("key").of_texts(texts))) == len(texts)


def test_a_key_gives_the_same_pseudonyms_on_every_machine_and_in_every_version():
    assert Pseudonyms("key").of_texts(["ann@example.com", "40213", "Zoë"]) == [
        "vmk@tonmimf.mpy",
        "90421",
        "Mrë",
    ]


def test_similar_values_get_unlike_pseudonyms():
    masked = Pseudonyms("key").of_texts([f"customer-{n}@example.com" for n in range(1000, 1200)])
    assert all(len({one[place] for one in masked}) > 5 for place in (0, 1, 2, 9, 12, 15, 24))


def test_ids_stay_valid():
    rng, pseudonyms = random.Random(1), Pseudonyms("key")
    for text in pseudonyms.of_texts([str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(50)]):
        assert str(uuid.UUID(text)) == text
    for bits in (31, 63):
        numbers = pseudonyms.of_texts([str(n - 2**bits) for n in range(200)])
        assert len(set(numbers)) == 200 and all(int(number) >= -(2**bits) for number in numbers)
    for bits in (31, 32, 63, 64):
        numbers = pseudonyms.of_texts([str(2**bits - n) for n in range(1, 200)])
        assert len(set(numbers)) == 199 and all(int(number) < 2**bits for number in numbers)


def test_equal_values_stay_equal_however_they_are_spelled_and_keep_their_type():
    values = [
        b"1250",
        b'"1250"',
        b"1250.00",
        b'"\\u00e9t\\u00e9"',
        '"été"'.encode(),
        b"-0.5e3",
        b"true",
        b"null",
        b'""',
    ]
    masked = list(map(json.loads, Pseudonyms("key").of_values(values)))
    assert masked[0] == int(masked[1]) == masked[2] != 1250 and masked[3] == masked[4] != "été"
    assert list(map(type, masked)) == [type(json.loads(value)) for value in values]
