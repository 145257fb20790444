"""The xml type keeps content, not the text it was given."""

import re
from xml.parsers import expat
from xml.sax.saxutils import escape

from sqlsim.contract import SqlError

_ATTRIBUTE_ESCAPES = {'"': "&quot;", "\n": "&#x0A;", "\t": "&#x09;", "\r": "&#x0D;"}


def normalize(text: str) -> str:
    """Check a document or fragment and write it as SQL Server gives it back."""
    pieces: list[str] = []
    characters: list[str] = []
    just_opened = False

    def emit(markup: str) -> None:
        nonlocal just_opened
        content = "".join(characters)
        characters.clear()
        if content.strip(" \t\r\n"):
            pieces.append(escape(content, {"\r": "&#x0D;"}))
        elif just_opened and markup.startswith("</") and len(pieces) > 1:
            pieces[-1], markup = pieces[-1][:-1], "/>"
        pieces.append(markup)
        just_opened = False

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal just_opened
        listed = "".join(f' {k}="{escape(v, _ATTRIBUTE_ESCAPES)}"' for k, v in attributes.items())
        emit(f"<{name}{listed}>")
        just_opened = True

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda name: emit(f"</{name}>")
    parser.CharacterDataHandler = characters.append
    parser.CommentHandler = lambda comment: emit(f"<!--{comment}-->")
    parser.ProcessingInstructionHandler = lambda target, data: emit(f"<?{target} {data}?>")
    body = re.sub(r"\A\ufeff?<\?xml\s[^>]*\?>", "", text)
    try:
        parser.Parse(f"<fragment>{body}</fragment>", True)
    except (expat.ExpatError, UnicodeEncodeError) as error:
        raise SqlError(9400, f"XML parsing: {error}") from None
    return "".join(pieces[1:-1])
