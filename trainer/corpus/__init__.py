"""What every method learns from: speeches grouped into debates, and the roster's corrections to them."""

from trainer.corpus.debates import DORMANT_AFTER_DAYS, Corpus, Debate

__all__ = ["DORMANT_AFTER_DAYS", "Corpus", "Debate"]
