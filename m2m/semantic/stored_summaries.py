"""The summaries of modules in the cache, by their content. Ranges, commands and worker processes share them."""

import hashlib
from pathlib import Path

from m2m.semantic.syntax.code import Outline
from m2m.semantic.syntax.packing import pack, unpack
from m2m.semantic.syntax.summarize import outline_of
from m2m.util.cache import source_digest
from m2m.util.record_file import RecordFile


def summaries_file(cache_folder: Path) -> RecordFile:
    """Its name is a digest of the code that summarizes, which serves as the version of its format."""
    return RecordFile(cache_folder / "summaries" / source_digest(Path(__file__).with_name("syntax")))


def stored_outline(file: RecordFile, text: str) -> Outline:
    """A module's summary, which is made and stored if the file lacks it. Raises `UnreadableSource`."""
    key = hashlib.sha256(text.encode(errors="surrogatepass")).digest()
    if (data := file.get(key)) and (known := unpack(data)):
        return known
    outline = outline_of(text)
    if data := pack(outline):
        file.put(key, data)
    return outline
