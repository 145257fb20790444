"""Dates and times: conversion, parsing, formatting and arithmetic.

Every type passes through a "local" pair: ticks since 0001-01-01 on the wall
clock, and the offset in minutes.
"""

import calendar
import re
import time
from collections.abc import Callable
from datetime import date
from typing import Any

from sqlsim.contract import SqlError, SqlType, unsupported

SECOND = 10_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
EPOCH_1900 = (date(1900, 1, 1).toordinal() - 1) * DAY
END = date.max.toordinal() * DAY
DATETIME_DAY = 300 * 86400
_UNIX_EPOCH = (date(1970, 1, 1).toordinal() - 1) * DAY
_DATETIME_RANGE = range(-53690 * DATETIME_DAY, 2958464 * DATETIME_DAY)
_MAX_OFFSET = 14 * 60
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August"),
    *("September", "October", "November", "December"),
)
Local = tuple[int, int]

_PART_NAMES = (
    "year yy yyyy,quarter qq q,month mm m,dayofyear dy y,day dd d,week wk ww,weekday dw w,"
    "hour hh,minute mi n,second ss s,millisecond ms,microsecond mcs,nanosecond ns,tzoffset tz"
)
PARTS = {name: names.split()[0] for names in _PART_NAMES.split(",") for name in names.split()}
_PART_TICKS = {
    "week": 7 * DAY,
    "day": DAY,
    "dayofyear": DAY,
    "weekday": DAY,
    "hour": HOUR,
    "minute": MINUTE,
    "second": SECOND,
    "millisecond": 10_000,
    "microsecond": 10,
}
_PART_MONTHS = {"year": 12, "quarter": 3, "month": 1}


def now() -> int:
    """Return the present in ticks; the simulated server keeps UTC."""
    return _UNIX_EPOCH + time.time_ns() // 100


def to_datetime(ticks: int) -> int:
    """Round ticks to a datetime value."""
    return ((ticks - EPOCH_1900) * 3 + 50_000) // 100_000


_TO_LOCAL: dict[str, Callable[[Any], Local]] = {
    "date": lambda days: (days * DAY, 0),
    "time": lambda ticks: (EPOCH_1900 + ticks, 0),
    "datetime2": lambda ticks: (ticks, 0),
    "datetimeoffset": lambda pair: (pair[0] + pair[1] * MINUTE, pair[1]),
    "datetime": lambda count: (EPOCH_1900 + (count * 100_000 + 1) // 3, 0),
    "smalldatetime": lambda minutes: (EPOCH_1900 + minutes * MINUTE, 0),
}


def to_local(type_name: str) -> Callable[[Any], Local]:
    """Return the function from a type's values to local pairs."""
    return _TO_LOCAL[type_name]


def from_local(kind: SqlType, source: str) -> Callable[[Local], Any]:
    """Return the function from local pairs to a type's values, which rounds."""
    name, unit = kind.name, 10 ** (7 - kind.scale)

    def checked(value: Any, valid: bool) -> Any:
        if not valid:
            message = (
                f"The conversion of a {source} data type to a {name} data type resulted in an "
                "out-of-range value."
            )
            raise SqlError(242, message, state=3)
        return value

    def rounded(local: Local) -> int:
        ticks = (local[0] + unit // 2) // unit * unit
        return int(checked(min(ticks, END - unit), 0 <= local[0] < END))

    def with_offset(local: Local) -> Any:
        utc = rounded(local) - local[1] * MINUTE
        return checked((utc, local[1]), 0 <= utc < END and abs(local[1]) <= _MAX_OFFSET)

    def old(local: Local) -> Any:
        count = to_datetime(local[0])
        return checked(count, count in _DATETIME_RANGE)

    def small(local: Local) -> Any:
        minutes = (to_datetime(local[0]) + 9000) // 18000
        return checked(minutes, 0 <= minutes < 65536 * 1440)

    makers: dict[str, Callable[[Local], Any]] = {
        "date": lambda local: checked(local[0] // DAY, 0 <= local[0] < END),
        "time": lambda local: min((local[0] % DAY + unit // 2) // unit * unit, DAY - unit),
        "datetime2": rounded,
        "datetimeoffset": with_offset,
        "datetime": old,
        "smalldatetime": small,
    }
    return makers[name]


def day_of(ticks: int) -> date:
    """Return the calendar day."""
    return date.fromordinal(ticks // DAY + 1)


def midnight(year: int, month: int, day: int) -> int:
    """Return the ticks at the start of a day; ValueError if there is no such day."""
    return (date(year, month, day).toordinal() - 1) * DAY


_TEXT = re.compile(
    r"""\s*(?:
        (?P<numbers>\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4})
      | (?P<packed>\d{8}|\d{6}|\d{4})(?![\d:])
      | (?P<words>[a-z]{3,9}\s+\d{1,2},?\s+\d{4}|\d{1,2}[-\s][a-z]{3,9}[-\s]\d{4})
    )?(?P<t>T)?\s*
    (?:(?P<h>\d{1,2}):(?P<m>\d{1,2})(?::(?P<s>\d{1,2})(?:(?P<dot>[.:])(?P<f>\d{1,9}))?)?
       \s*(?P<half>[ap]m)?)?
    \s*(?P<zone>Z|[-+]\d{1,2}:\d\d)?\s*""",
    re.VERBOSE | re.IGNORECASE,
)
_DAY_FIRST_STYLES = (3, 4, 5, 103, 104, 105)
_YEAR_FIRST_STYLES = (20, 21, 23, 25, 102, 111, 120, 121, 126, 127)


def _full_year(digits: str) -> int:
    year = int(digits)
    return year if digits[2:] else 1950 + (year - 50) % 100


def _parse_day(match: re.Match[str], order: str, *, old: bool) -> int:
    if match["numbers"]:
        fields = re.split("[-/.]", match["numbers"])
        if fields[0][3:]:
            # The old types read even yyyy-mm-dd by DATEFORMAT, unless a T follows.
            swapped = old and not match["t"] and order.index("d") < order.index("m")
            order = "ydm" if swapped else "ymd"
        year, month, day = (fields[order.index(letter)] for letter in "ymd")
        return midnight(_full_year(year), int(month), int(day))
    if packed := match["packed"]:
        packed = packed if packed[4:] else packed + "0101"
        return midnight(_full_year(packed[:-4]), int(packed[-4:-2]), int(packed[-2:]))
    if match["words"]:
        day, year = re.findall(r"\d+", match["words"])
        word = re.findall("[a-z]+", match["words"].lower())[0]
        number = [name.lower().startswith(word) for name in MONTHS].index(True) + 1
        return midnight(int(year), number, int(day))
    return EPOCH_1900


def parse(text: str, type_name: str, style: int, order: str) -> Local:
    """Read a string as SQL Server does for that type, style and DATEFORMAT."""
    old = type_name in ("datetime", "smalldatetime")
    failure = SqlError(241, "Conversion failed when converting date and/or time from character string.")
    match = _TEXT.fullmatch(text)
    if not match:
        raise failure
    fraction, zone = match["f"] or "", (match["zone"] or "Z").upper()
    hour, minute, second = (int(match[field] or 0) for field in "hms")
    if match["half"]:
        hour = hour % 12 + (12 if match["half"].lower() == "pm" else 0)
    in_range = hour in range(24) and minute in range(60) and second in range(60)
    if not in_range or (old and (fraction[3:] or zone != "Z")):
        raise failure
    if style:
        order = "dmy" if style in _DAY_FIRST_STYLES else "mdy"
        order = "ymd" if style in _YEAR_FIRST_STYLES else order
    try:
        ticks = _parse_day(match, order, old=old)
    except ValueError:
        if old:
            return -1, 0
        raise failure from None
    if match["dot"] == ":":
        fraction = fraction.zfill(3)
    ticks += hour * HOUR + minute * MINUTE + second * SECOND
    ticks += (int(fraction.ljust(9, "0")) + 50) // 100
    if zone == "Z":
        return ticks, 0
    offset = int(zone[1:-3]) * 60 + int(zone[-2:])
    if offset > _MAX_OFFSET:
        raise failure
    return ticks, -offset if zone[0] == "-" else offset


_STYLES = {
    100: ("{b} {d:2} {y}", " ", "{h12:2}:{mi:02}{half}"),
    101: ("{m:02}/{d:02}/{y}", "", ""),
    102: ("{y}.{m:02}.{d:02}", "", ""),
    103: ("{d:02}/{m:02}/{y}", "", ""),
    104: ("{d:02}.{m:02}.{y}", "", ""),
    105: ("{d:02}-{m:02}-{y}", "", ""),
    106: ("{d:02} {b} {y}", "", ""),
    107: ("{b} {d:02}, {y}", "", ""),
    108: ("", "", "{hms}"),
    109: ("{b} {d:2} {y}", " ", "{h12:2}:{mi:02}:{s:02}{colon_f}{half}"),
    110: ("{m:02}-{d:02}-{y}", "", ""),
    111: ("{y}/{m:02}/{d:02}", "", ""),
    112: ("{y}{m:02}{d:02}", "", ""),
    113: ("{d:02} {b} {y}", " ", "{hms}{colon_f}"),
    114: ("", "", "{hms}{colon_f}"),
    120: ("{y}-{m:02}-{d:02}", " ", "{hms}"),
    121: ("{y}-{m:02}-{d:02}", " ", "{hms}{f}"),
    123: ("{y}-{m:02}-{d:02}", "", ""),
    126: ("{y}-{m:02}-{d:02}", "T", "{hms}{f}"),
    127: ("{y}-{m:02}-{d:02}", "T", "{hms}{f}"),
}
_STYLE_SYNONYMS = {0: 100, 9: 109, 13: 113, 20: 120, 21: 121, 23: 123, 24: 108, 25: 121}
_ISO, _ISO_UTC = 126, 127


def offset_text(offset: int) -> str:
    """Write an offset as +hh:mm."""
    return f"{'-' if offset < 0 else '+'}{abs(offset) // 60:02}:{abs(offset) % 60:02}"


def formatter(kind: SqlType, style: int | None) -> Callable[[Any], str]:
    """Return the function that writes values in a style of CONVERT."""
    name = kind.name
    old = name in ("datetime", "smalldatetime")
    style = (100 if old else 121) if style is None else _STYLE_SYNONYMS.get(style, style)
    short_year = style + 100 in _STYLES
    if not short_year and style not in _STYLES:
        message = f"{style} is not a valid style number when converting from {name} to a character string."
        raise SqlError(281, message)
    day_part, joint, time_part = _STYLES[style + 100 * short_year]
    template = {"date": day_part, "time": time_part}.get(name, day_part + joint + time_part)
    digits = 3 if old else kind.scale
    iso = style in (_ISO, _ISO_UTC)

    def write(value: Any) -> str:
        ticks, offset = _TO_LOCAL[name](value)
        zone = ""
        if name == "datetimeoffset" and time_part:
            zone = ("" if iso else " ") + offset_text(offset)
            if style == _ISO_UTC:
                ticks, zone = ticks - offset * MINUTE, "Z"
        ticks += 5000 if old else 0
        day, hour = day_of(ticks), ticks // HOUR % 24
        minute, second = ticks // MINUTE % 60, ticks // SECOND % 60
        fraction = f"{ticks % SECOND:07}"[:digits]
        fraction = "" if iso and not fraction.strip("0") else fraction
        return zone.join(
            (
                template.format(
                    y=f"{day.year:04}"[2 * short_year :],
                    m=day.month,
                    d=day.day,
                    b=MONTHS[day.month - 1][:3],
                    h12=(hour + 11) % 12 + 1,
                    half=("AM", "PM")[hour // 12],
                    mi=minute,
                    s=second,
                    hms=f"{hour:02}:{minute:02}:{second:02}",
                    f=fraction and "." + fraction,
                    colon_f=fraction and (":" if old else ".") + fraction,
                ),
                "",
            )
        )

    return write


def add(part: str, count: int, ticks: int) -> int:
    """DATEADD; the result is negative if it leaves the calendar."""
    if part in _PART_TICKS:
        return ticks + count * _PART_TICKS[part]
    if part == "nanosecond":
        return ticks + (count + 50) // 100
    if part not in _PART_MONTHS:
        raise unsupported(f"adding {part}")
    day = day_of(ticks)
    year, month = divmod(day.year * 12 + day.month - 1 + count * _PART_MONTHS[part], 12)
    if not date.min.year <= year <= date.max.year:
        return -1
    last = calendar.monthrange(year, month + 1)[1]
    return midnight(year, month + 1, min(day.day, last)) + ticks % DAY


def boundaries(part: str, local: Local) -> int:
    """Count the boundaries of a date part up to an instant, for DATEDIFF."""
    ticks = local[0] - local[1] * MINUTE
    if part in _PART_MONTHS:
        day = day_of(ticks)
        return (day.year * 12 + day.month - 1) // _PART_MONTHS[part]
    if part == "nanosecond":
        return ticks * 100
    return (ticks + (DAY if part == "week" else 0)) // _PART_TICKS[part]


def extract(part: str, local: Local) -> int:
    """DATEPART, with weeks starting on Sunday."""
    ticks, offset = local
    day = day_of(ticks)
    new_year = midnight(day.year, 1, 1)
    return {
        "year": day.year,
        "quarter": (day.month + 2) // 3,
        "month": day.month,
        "dayofyear": (ticks - new_year) // DAY + 1,
        "day": day.day,
        "week": boundaries("week", (ticks, 0)) - boundaries("week", (new_year, 0)) + 1,
        "weekday": day.isoweekday() % 7 + 1,
        "hour": ticks // HOUR % 24,
        "minute": ticks // MINUTE % 60,
        "second": ticks // SECOND % 60,
        "millisecond": ticks % SECOND // 10_000,
        "microsecond": ticks % SECOND // 10,
        "nanosecond": ticks % SECOND * 100,
        "tzoffset": offset,
    }[part]
