"""`python -m streamfilter.locales [CODE ...]` renews every catalogue, and starts one for each new language."""

import sys

from streamfilter.locales import LANGUAGES
from streamfilter.locales.extraction import marked_messages, update

if __name__ == "__main__":
    messages = marked_messages()
    for language in dict.fromkeys([*LANGUAGES[1:], *sys.argv[1:]]):
        print(f"{language}.po: {update(language, messages)} of {len(messages)} messages to translate")
