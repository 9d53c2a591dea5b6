"""The inflected forms of a word: its plural, cases and tenses, but not the other words that share its stem.

A stemmer joins `housing` with `House`, and `casado` with `caso`. So languages with few endings have them listed here.
Those with many use their stemmer, which there removes little else.
"""

import re
from functools import cache, lru_cache

from streamfilter.text.analysis import fold, stemmer

_CONSONANT = "[b-df-hj-np-tv-z]"
_SHORT_SYLLABLE = f"^(?:qu|{_CONSONANT})*[aeiou][bdgklmnprstz]$"
"""English words such as `car`, which double their last letter: `cared` is another word's."""
_IBERIAN_GENDER = "(?:...(?:er|eir|ari|ic|iv|ad|os|an|in)|^(?:nin|hij|filh|fill|alumn|alun|maestr|abuel))$ o a os as"
_GERMAN_PLURAL_IN_ER = (
    "(?:amt|bad|bild|blatt|buch|dach|dorf|fach|feld|geld|glied|gut|haus|holz|huhn|kind|kleid|land|licht|lied|loch|mann"
    "|rad|rind|schild|schloss|tal|tum|volk|wald|wort|^ei)$"
)

# Each line is a pattern that a base must meet, then its endings, with `-` for none. A word with any of the endings
# has the others as forms. After a `>` come forms that lead back to nothing: `fish` has `fishing`, but not the reverse.
_ENDINGS = {
    "en": [
        "..[^sxz]$ - s",
        "^.[^sxz]$ - > s",
        "(?:..[sxzo]|.[cs]h)$ - es",
        f".{_CONSONANT}$ y ies",
        f".{_CONSONANT}$ y > ied ying",
        "...s$ is es",
        "(?:lea|loa|hal|cal|wol|shel|thie)$ f ves",
        "(?:li|wi|kni)$ fe ves",
        "(?:^|wo|....)m$ an en",
        "child$ - ren",
        "pe$ rson ople",
        "(?:bacteri|curricul|referend|memorand|consorti|stadi)$ um a",
        "(?:criteri|phenomen)$ on a",
        "^f$ oot eet",
        "^t$ ooth eeth",
        f"(?!{_SHORT_SYLLABLE})^..+[^e]$ - > ed ing",
        "...$ e > ed ing",
        *(f"{_CONSONANT}[aeiou]{last}$ - > {last}ed {last}ing" for last in "bdglmnprt"),
    ],
    "es": [
        "..[aeiou]$ - s",
        "^..$ - > s",
        "..[dijlnrsuxy]$ - es",
        "..$ z ces",
        _IBERIAN_GENDER,
        "...or$ - a es as",
        "...$ ar > a an ado ada ados adas ando aba aban aron ara aran",
        "...$ er > e en ido ida idos idas iendo ia ian io ieron era eran",
        "...$ ir > e en ido ida idos idas iendo ia ian io ieron ira iran",
    ],
    "pt": [
        "..[aeioun]$ - s",
        "..[rsz]$ - es",
        ".$ ao aos oes aes",
        ".[aeou]$ l is",
        "..i$ l s",
        "..$ m ns",
        _IBERIAN_GENDER,
        "...or$ - a es as",
        "...$ ar > a am an ado ada ados adas ando ou aram aron",
        "...$ er > e em en ido ida idos idas endo eu eram eron",
        "...$ ir > e em en ido ida idos idas indo iu iram iron",
    ],
    "ca": [
        "..[^sx]$ - s",
        "...$ a es",
        ".$ ca ques ces",
        ".$ ga gues",
        ".$ ja ges",
        "..[aeiou]$ - ns",
        ".(?:[sxc]|st|xt)$ - os",
        "...$ ar > at ada ats ades ant a en",
    ],
    "fr": [
        "..[^sxz]$ - s",
        ".(?:au|eu|ou)$ - x",
        "...$ al aux ale ales",
        "(?:trav|b|vitr|cor)$ ail aux",
        "...$ if ifs ive ives",
        "...$ eux euse euses",
        "...el$ - s le les",
        "...(?:ien|een)$ - s ne nes",
        "...(?:ier|ant|ent|ain)$ - s e es",
        "...$ teur teurs trice trices",
        "...$ ic ics ique iques",
        "...$ er > e es ee ees ent ant ait aient era eront",
        "...$ ir > i is ie ies it issent issant",
    ],
    "it": [
        "...$ o i",
        "...$ a e",
        "...$ e i",
        "..[cg]$ o hi",
        ".[cg]$ a he",
        "..i$ o > -",
        "...i$ - > o",
        "..[cg]$ ia e",
        "(?:ist|em|amm)$ a i",
        "...(?:ari|ic|iv|at|os|an|al)$ o a i e",
        "^uom$ o ini",
        "...$ are > a ano ato ata ati ate ando",
    ],
    "de": [
        "..[^e]$ - e en es s",
        "..e[elr]?$ - n s",
        f"{_GERMAN_PLURAL_IN_ER} - es er ern",
        "(?:lich|ig|isch|bar|al|iv|ell|sam|los|haft)$ - e em en er es",
        "...in$ - nen",
        "(?:nis|bus)$ - se sen ses",
        "...$ um ums en",
        "(?:firm|them)$ a en",
    ],
    "nl": [
        "..(?:[aeiouy]|e[lmnr])$ - s",
        "..e$ - n",
        f"(?:[aeiou][aeiouj]|{_CONSONANT}|e|i){_CONSONANT}$ - e en",
        *(f"[aeiou]{last}$ - {last}e {last}en" for last in "bdfgklmnprst"),
        *(f".$ {vowel * 2}{last} {vowel}{last}e {vowel}{last}en" for vowel in "aeou" for last in "dgklmnprt"),
        "..$ s zen",
        "..$ f ven",
        "..$ heid heden",
        "(?:kind|^ei|lied|volk)$ - eren",
    ],
}
_ENDINGS["gl"] = _ENDINGS["pt"]

_WORDS_IN_THEIR_OWN_RIGHT = {
    "en": frozenset(
        {"news", "goods", "means", "customs", "economics", "politics", "premises", "housing", "parking", "training"}
        | {"evening", "meaning", "united", "wedding", "shipping"}
    )
}
"""They look like forms of another word, and no longer mean what it does."""
_ACRONYMS_LIKE_FORMS = {"AIDS"}
_NAME_ENDINGS = dict.fromkeys(("ca", "en", "es", "fr", "gl", "it", "nl", "pt"), "") | dict.fromkeys(
    ("da", "no", "sv"), "s"
)
"""Other languages decline names as they do nouns, and German gives every noun a capital."""
_LEFT_BY_THE_STEMMER = {
    **dict.fromkeys(("et", "eu", "hu"), "(?<=....)[aeiou]$"),
    **dict.fromkeys(("cs", "pl"), "(?<=...)i?e(?=[ck]$)"),
    "tr": "(?<=...[aeiou])s$",
}
"""Letters that only some forms have, and that stay in their stems: `kool` and `kooli`, or `podatek` and `podatk`."""


class Inflections:
    """One language's inflections. Two words are forms of each other if `forms` of one meets `keys` of the other.

    An instance serves one thread at a time, as its stemmer does.
    """

    def __init__(self, language: str) -> None:
        self._language = language
        self._stem = None if language in _ENDINGS else stemmer(language)

    def forms(self, word: str, *, name: bool = False) -> frozenset[str]:
        """What to look for, given the word that somebody asked for."""
        if name and self._language in _NAME_ENDINGS:
            return frozenset((fold(word), fold(word) + _NAME_ENDINGS[self._language]))
        return frozenset(self.keys(word)) if self._stem else _listed_forms(fold(word), self._language)

    def keys(self, word: str) -> set[str]:
        """What to look a text's word up by."""
        folded = fold(word)
        if self._stem:  # a stemmer needs the accents to know an ending, but people type words without them
            keys = {folded, self._stem(folded) or folded, fold(self._stem(word.lower())) or folded}
            left = _LEFT_BY_THE_STEMMER.get(self._language)
            return keys | {re.sub(left, "", key) for key in keys} if left else keys
        return set() if word in _ACRONYMS_LIKE_FORMS else {folded}


@cache
def _by_ending(language: str) -> dict[str, list[tuple[re.Pattern[str], list[str]]]]:
    """For each ending, the bases that take it, and the other endings that they take."""
    table: dict[str, list[tuple[re.Pattern[str], list[str]]]] = {}
    for line in _ENDINGS[language]:
        base, *endings = ["" if part == "-" else part for part in line.split()]
        for ending in endings[: endings.index(">")] if ">" in endings else endings:
            table.setdefault(ending, []).append((re.compile(base), [other for other in endings if other != ">"]))
    return table


@lru_cache(2**15)
def _listed_forms(word: str, language: str) -> frozenset[str]:
    table, apart = _by_ending(language), _WORDS_IN_THEIR_OWN_RIGHT.get(language, frozenset())
    forms = {
        word[:cut] + ending
        for cut in range(len(word), len(word) - 1 if word in apart else 0, -1)
        for base, endings in table.get(word[cut:], ())
        if base.search(word[:cut])
        for ending in endings
    }
    return frozenset(forms - apart | {word})
