"""Why a JSON file that a person typed cannot be read."""

from json import JSONDecodeError


def json_fault(error: JSONDecodeError) -> str:
    """The cause and the remedy, to follow the file's name."""
    if not error.doc.strip():
        return "is empty. Save or copy it again."
    before, rest, line = error.doc[: error.pos].rstrip(), error.doc[error.pos :], error.lineno
    # From Python 3.13 on, the error points at a trailing comma rather than at the bracket after it.
    if (before.endswith(",") and rest.startswith(("}", "]"))) or "trailing comma" in error.msg:
        line = line if rest.startswith(",") else before.count("\n") + 1
        cause = "there is a trailing comma after the last entry. Remove it"
    elif rest.startswith(("//", "/*", "#")):
        cause = "JSON allows no comments. Remove this one"
    elif rest.startswith(tuple("'‘’“”„")):
        cause = 'text needs straight double quotes. Type " instead'
    elif rest.startswith(("True", "False", "TRUE", "FALSE", "None")):
        cause = "write true, false and null so, in small letters"
    elif "escape" in error.msg:
        cause = "there is a single backslash. In a path, write / or a doubled backslash"
    elif not rest.strip() or error.msg.startswith("Unterminated"):
        cause = "the file ends early. Close its quotes and brackets, or copy it again"
    elif "',' delimiter" in error.msg:
        cause = "a comma or a closing bracket is missing before this point. Add it"
    else:
        cause = f"{error.msg}. Mend the file there"
    return f"is not valid JSON at line {line}: {cause}."
