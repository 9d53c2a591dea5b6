"""Loads the language detector's model so that only the parts which a text reaches are in memory."""

import lzma
import shutil
import tempfile
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from py3langid.langid import MODEL_DIR, MODEL_FILE, LanguageIdentifier


@cache
def identifier(languages: tuple[str, ...]) -> Any:
    """A detector that chooses among those of these languages that it knows, or else among all."""
    tables = _tables()
    made = LanguageIdentifier(
        tables["ptc"],
        tables["pc"],
        tables["classes"].tolist(),
        tables["nextmove"].data,
        tables["out_feat"].data,
        tk_row=tables["nextmove_row"].data,
    )
    if known := [language for language in languages if language in made.nb_classes]:
        made.set_languages(known)
    return made


@cache
def _tables() -> dict[str, Any]:
    """The model's arrays, mapped from files that are deleted at once. py3langid's own loader would hold 105 MB."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, tempfile.TemporaryFile() as unpacked:
        with lzma.open(MODEL_DIR / MODEL_FILE) as packed:
            shutil.copyfileobj(packed, unpacked)
        with zipfile.ZipFile(unpacked) as arrays:
            arrays.extractall(folder)
        return {file.stem: np.asarray(np.load(file, mmap_mode="r")) for file in Path(folder).iterdir()}
