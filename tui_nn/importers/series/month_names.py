"""The names of the months, in every language that Babel has."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache

type Tokens = tuple[str, ...]
type MonthNames = dict[Tokens, int]

_ENGLISH_MONTHS = (
    "january february march april may june july august september october november december"
)
# A number, a year or day suffix of Chinese, Japanese or Korean, or a word in any script
_TOKEN = re.compile(r"\d+|[年년]|[^\s\d.,/'’\-–_()،年년]+")
_MAX_NAME_TOKENS = 8
_MAX_SPELLINGS = 24


def parse_month_names(texts: Collection[str]) -> dict[str, int] | None:
    """Return the month number of each of `texts`, in the first language that has them all."""
    tokens = {text: tokenize(text) for text in texts}
    if not 0 < len(set(tokens.values())) <= _MAX_SPELLINGS:
        return None
    names = find_language(list(set(tokens.values())), allows_context=False)
    return {text: _match_name(tokens[text], names) for text in texts} if names else None


def parse_english_month(word: str) -> int:
    """Return the month number of an English name or abbreviation, or 0."""
    return _match_name(tokenize(word), next(_iter_languages()))


def may_be_month_name(text: str) -> bool:
    return len(text) <= 60 and any(map(str.isalpha, text))


@lru_cache(maxsize=4096)
def tokenize(text: str) -> Tokens:
    """Split `text` into lower-case words, and numbers in ASCII digits without leading zeros."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", text[:100]).casefold())
    return tuple(str(int(token)) if token.isdecimal() else token for token in tokens)


def find_language(samples: Sequence[Tokens], allows_context: bool = True) -> MonthNames | None:
    """Return the month names of the language that explains `samples` best.

    With `allows_context`, a sample may have a day, a year and other words around the name.
    Languages share names, so the first is taken that leaves no word unexplained or that finds
    as many months as there can be. Otherwise it is the one that finds the most.
    """
    best_names, best_score = None, (0, 0)
    for names in _iter_languages():
        matches = []
        for tokens in samples:
            match = find_name(tokens, names)
            if not match or not (allows_context or match[2] - match[1] == len(tokens)):
                break
            matches.append((match[0], tokens[match[1] : match[2]], tokens))
        else:
            months = {month for month, _, _ in matches}
            spellings = {name for _, name, _ in matches}
            is_exact = all(name in names for name in spellings)
            word_count = sum(not token.isdecimal() for *_, tokens in matches for token in tokens)
            name_length = sum(not token.isdecimal() for _, name, _ in matches for token in name)
            is_complete = word_count == name_length and len(months) == len(spellings)
            if names is _get_english_names() or ((len(months) == 12 or is_complete) and is_exact):
                return names
            score = len(months), name_length + is_exact
            if score > best_score:
                best_names, best_score = names, score
    return best_names


def find_name(tokens: Tokens, names: MonthNames) -> tuple[int, int, int] | None:
    """Return the month in `tokens`, and the start and stop index of its name.

    The longest name wins, and then the last, since a weekday comes before the month.
    """
    for length in range(min(len(tokens), _MAX_NAME_TOKENS), 0, -1):
        for start in range(len(tokens) - length, -1, -1):
            if month := _match_name(tokens[start : start + length], names):
                return month, start, start + length
    return None


def _match_name(tokens: Tokens, names: MonthNames) -> int:
    """Return the month number that `tokens` name, or 0.

    Prefixes of a name match too, as does Excel's abbreviation Mrz for März.
    """
    if tokens in names or len(tokens) != 1 or len(word := tokens[0]) < 3 or word.isdecimal():
        return names.get(tokens, 0)
    month_by_word = {name[0]: month for name, month in names.items() if len(name) == 1}
    word = word.removeprefix("ב")  # Hebrew attaches "in" to the name.
    months = {month for name, month in month_by_word.items() if name.startswith(word)}
    if not months and len(word) == 3:
        months = {
            month
            for name, month in month_by_word.items()
            if name[0] == word[0] and re.fullmatch(".?".join(map(re.escape, word)), name)
        }
    if not months:  # Basque, Kurdish and others add a case ending.
        months = {
            month
            for name, month in month_by_word.items()
            if len(name) > 4 and word.startswith(name)
        }
    return months.pop() if len(months) == 1 else 0


def _iter_languages() -> Iterator[MonthNames]:
    """Yield the month names of each language: English first, then the most common."""
    yield _get_english_names()
    from babel import core, localedata  # Slow to load

    # Regional and script variants come after all languages.
    locales = sorted(localedata.locale_identifiers(), key=lambda name: ("_" in name, name))
    common_locales = [name for name in core.LOCALE_ALIASES if name in locales]
    seen_names = set()
    for locale in dict.fromkeys(["es", "pt", "fr", "de", "ru", *common_locales, *locales]):
        names = _load_names(locale)
        if names and (key := frozenset(names.items())) not in seen_names:
            seen_names.add(key)
            yield names


@cache
def _get_english_names() -> MonthNames:
    return {(name,): month for month, name in enumerate(_ENGLISH_MONTHS.split(), 1)}


@cache
def _load_names(locale: str) -> MonthNames:
    from babel import Locale

    months = Locale.parse(locale).months
    return {
        tokenize(name): month
        for width in ("abbreviated", "wide")
        for context in ("format", "stand-alone")
        for month, name in months[context][width].items()
        if may_be_month_name(name) and not re.fullmatch(r"M\d\d", name)  # Babel's placeholder
    }
