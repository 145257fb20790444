"""How TDS numbers and sizes the SQL types."""

import decimal

# The size, the code when NOT NULL, and the code when nullable.
FIXED = {
    "tinyint": (1, 0x30, 0x26),
    "smallint": (2, 0x34, 0x26),
    "int": (4, 0x38, 0x26),
    "bigint": (8, 0x7F, 0x26),
    "bit": (1, 0x32, 0x68),
    "real": (4, 0x3B, 0x6D),
    "float": (8, 0x3E, 0x6D),
    "smallmoney": (4, 0x7A, 0x6E),
    "money": (8, 0x3C, 0x6E),
    "smalldatetime": (4, 0x3A, 0x6F),
    "datetime": (8, 0x3D, 0x6F),
}
STRUCT_FORMATS = {
    "tinyint": "B",
    "smallint": "h",
    "int": "i",
    "bigint": "q",
    "bit": "B",
    "real": "f",
    "float": "d",
}
DECIMALS = {"decimal": 0x6A, "numeric": 0x6C}
# The code, and the bytes that follow the time of day.
TIMES = {"time": (0x29, 0), "datetime2": (0x2A, 3), "datetimeoffset": (0x2B, 5)}
STRINGS = {"varbinary": 0xA5, "binary": 0xAD, "varchar": 0xA7, "char": 0xAF, "nvarchar": 0xE7, "nchar": 0xEF}
LEGACY_LOBS = {"image": 0x22, "text": 0x23, "ntext": 0x63}
CLR_TYPES = {"hierarchyid": "SqlHierarchyId", "geometry": "SqlGeometry", "geography": "SqlGeography"}
NULL, GUID, DATE, VARIANT, UDT, XML = 0x1F, 0x24, 0x28, 0x62, 0xF0, 0xF1

UNICODE = {"nchar", "nvarchar", "ntext", "xml"}
BINARY = {"binary", "varbinary", "image", *CLR_TYPES}

UNLIMITED = 0xFFFF  # the declared length of a max type, and the length of a NULL string
PLP_NULL = 2**64 - 1
TICKS_A_DAY = 864_000_000_000
DATETIME_TICKS_A_DAY = 25_920_000
MINUTES_A_DAY = 1440
EXACT = decimal.Context(prec=80)


def time_size(scale: int) -> int:
    return 3 if scale <= 2 else 4 if scale <= 4 else 5


def decimal_size(precision: int) -> int:
    return 5 if precision <= 9 else 9 if precision <= 19 else 13 if precision <= 28 else 17
