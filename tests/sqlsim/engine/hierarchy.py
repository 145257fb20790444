"""The hierarchyid type, in the binary form that [MS-SSCLRT] describes."""

import re

from sqlsim.engine.errors import clr_error

# The lowest label of each range and its bits: x is a digit of the offset.
_PATTERNS = (
    (-281479271682120, "000100xxxxxxxxxxxxxx0xxxxxxxxxxxxxxxxxxxxx0xxxxxx0xxx0x1xxx"),
    (-4294971464, "000101xxxxxxxxxxxxxxxxxxx0xxxxxx0xxx0x1xxx"),
    (-4168, "000110xxxxx0xxx0x1xxx"),
    (-72, "0010xx0x1xxx"),
    (-8, "00111xxx"),
    (0, "01xx"),
    (4, "100xx"),
    (8, "101xxx"),
    (16, "110xx0x1xxx"),
    (80, "1110xxx0xxx0x1xxx"),
    (1104, "11110xxxxx0xxx0x1xxx"),
    (5200, "111110xxxxxxxxxxxxxxxxxxx0xxxxxx0xxx0x1xxx"),
    (4294972496, "111111xxxxxxxxxxxxxx0xxxxxxxxxxxxxxxxxxxxx0xxxxxx0xxx0x1xxx"),
)


def _label_bits(label: int) -> str:
    for lowest, pattern in _PATTERNS:
        width = pattern.count("x")
        if 0 <= label - lowest < 1 << width:
            return pattern.replace("x", "{}").format(*f"{label - lowest:0{width}b}")
    raise clr_error("hierarchyid", "24001: The label is out of range.")


def parse(text: str) -> bytes:
    """Encode a path such as /1/2.5/."""
    if not re.fullmatch(r"/(-?\d+(\.-?\d+)*/)*", text):
        raise clr_error("hierarchyid", f"24001: The input string '{text}' is not valid.")
    bits = "".join(
        _label_bits(int(label)) + "1" if end == "/" else _label_bits(int(label) + 1) + "0"
        for label, end in re.findall(r"(-?\d+)([./])", text)
    )
    size = (len(bits) + 7) // 8
    return int(bits.ljust(size * 8, "0") or "0", 2).to_bytes(size, "big")


def to_text(data: bytes) -> str:
    """Decode a value to its path."""
    bits = "".join(f"{byte:08b}" for byte in data)
    text = "/"
    while "1" in bits:
        for lowest, pattern in _PATTERNS:
            if match := re.match(pattern.replace("x", "(.)") + "(.)", bits):
                *digits, last = match.groups()
                label = lowest + int("".join(digits), 2)
                text += f"{label}/" if last == "1" else f"{label - 1}."
                bits = bits[match.end() :]
                break
        else:
            raise clr_error("hierarchyid", "24000: The binary representation is not valid.")
    return text
