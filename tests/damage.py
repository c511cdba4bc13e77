"""Seeded damage, to bytes and to what JSON holds. `chance` is a `random.Random`."""

from copy import deepcopy

PIECES = [
    *(bytes([byte]) for byte in b'\0\xff\r\n\t ,;|"#.-e09{}[]:'),
    b"nan",
    b"1e999",
    b"9" * 30,
    b"null",
    b"",
]
ODD_VALUES = [
    *(None, True, 0, -1, 2, 1.5, 30_000, 2**31, 2**64, 1e308, -1e308),
    *("", "x", "1", "nan", [], [[]], [None], [1, 2, 3, 4], {}, {"a": 1}),
]


def damage(content, chance):
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(content) + 1)
        content = (
            content[:start] + chance.choice(PIECES) + content[start + chance.choice([0, 0, 1, 1, 5, 30]) :]
        )
    return content


def with_odd_values(whole, chance):
    """One or two values, at any depth, are replaced or deleted."""
    for _ in range(chance.randint(1, 2)):
        if places := list(_places(whole)):
            holder, key = chance.choice(places)
            if chance.random() < 0.15:
                del holder[key]
            else:
                holder[key] = deepcopy(chance.choice(ODD_VALUES))
    return whole


def _places(holder):
    """Of a long list, the first few stand for all."""
    for key in holder if isinstance(holder, dict) else range(min(len(holder), 6)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])
