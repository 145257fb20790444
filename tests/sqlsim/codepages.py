"""Windows code pages, with a round trip for every byte string.

Bytes that stand for no character are held as the surrogates U+DC80 to U+DCFF.
"""

import codecs
from functools import cache

UTF8 = 65001
DOUBLE_BYTE = frozenset({932, 936, 949, 950})


@cache
def _characters(code_page: int) -> str:
    # Windows maps the unassigned bytes 80 to 9F to the C1 controls.
    return "".join(
        bytes([byte]).decode(f"cp{code_page}", "ignore") or chr(byte if byte < 0xA0 else 0xDC00 + byte)
        for byte in range(256)
    )


@cache
def _bytes(code_page: int) -> dict[int, int]:
    return {ord(char): byte for byte, char in enumerate(_characters(code_page))}


def _codec(code_page: int) -> str:
    return "utf-8" if code_page == UTF8 else f"cp{code_page}"


def is_single_byte(code_page: int) -> bool:
    """Tell whether every character takes one byte."""
    return code_page != UTF8 and code_page not in DOUBLE_BYTE


def encode(text: str, code_page: int) -> bytes:
    """Encode text; what the code page lacks becomes a question mark."""
    if text.isascii():
        return text.encode("ascii")
    if is_single_byte(code_page):
        return codecs.charmap_encode(text, "replace", _bytes(code_page))[0]
    try:
        return text.encode(_codec(code_page), "surrogateescape")
    except UnicodeEncodeError:
        return b"".join(_encode_one(char, code_page) for char in text)


def _encode_one(char: str, code_page: int) -> bytes:
    if "\udc00" <= char <= "\udcff":
        return bytes([ord(char) - 0xDC00])
    return char.encode(_codec(code_page), "replace")


def decode(data: bytes, code_page: int) -> str:
    """Decode stored bytes so that ``encode`` gives them back."""
    if data.isascii():
        return data.decode("ascii")
    if is_single_byte(code_page):
        return data.decode("latin-1").translate(_characters(code_page))
    text = data.decode(_codec(code_page), "surrogateescape")
    if encode(text, code_page) == data:
        return text
    # Code page 932 has characters with two encodings.
    return data.decode("ascii", "surrogateescape")
