"""The page on which an office pastes a text, to see whether it would arrive."""

import io

from fastapi import Request, Response
from pydantic import ValidationError

from streamfilter.errors import ModelError
from streamfilter.events import Document
from streamfilter.ingest import Report, Upload, read_documents
from streamfilter.web.access import SignedIn
from streamfilter.web.form_errors import in_words
from streamfilter.web.pages import Text, page_router, render
from streamfilter.web.state import State

router = page_router()


@router.get("/try")
def show_trial(request: Request, visitor: SignedIn) -> Response:
    return render(request, "try.html", title="", text="", tags="", why=None)


@router.post("/try")
def try_text(
    request: Request, state: State, visitor: SignedIn, title: Text = "", text: Text = "", tags: Text = ""
) -> Response:
    typed = {"title": title, "text": text, "tags": tags}
    try:
        document = _as_published(title, text, tags)
        with state.router() as routing:
            why = routing.why(document, visitor.ids[0])
        return render(request, "try.html", 200, why=why, title_read=not title.strip() and document.title, **typed)
    except ValidationError as error:
        return render(request, "try.html", 422, why=None, problem=in_words(error.errors()), **typed)
    except ModelError as error:
        return render(request, "try.html", 503, why=None, problem=str(error), **typed)


def _as_published(title: str, text: str, tags: str) -> Document:
    """What was pasted. Without a title it is read as a text file is, since a title weighs heavily in the score."""
    listed = tuple(filter(None, map(str.strip, tags.splitlines())))
    pasted = Document(id="pasted", title=title.strip() or None, text=text.replace("\r\n", "\n"), tags=listed)
    if pasted.title:
        return pasted
    file = Upload("upload.txt", io.BytesIO(text.encode(errors="replace")), "text", "utf-8")
    return next(read_documents([file], Report()), pasted).model_copy(update={"tags": listed})
